"""Tie a memory to the code that it cites, and notice when that code changes."""
