"""The clients that have hooks, and the `Agent:` of their commits."""

AGENTS = {"claude": "claude-code", "codex": "codex"}
HOOK_TOOL = "hook"  # over HTTP; it is not in the list of tools
