"""Every operation, for one caller. The CLI, MCP, web and hooks call only this.

Each method imports its operation on use, so that a command starts sooner and a hook loads almost nothing.
"""
