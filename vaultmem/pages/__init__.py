"""The operations on pages: read, write, move, merge, undo, lint, and their history and conflicts."""
