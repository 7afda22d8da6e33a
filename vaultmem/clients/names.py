"""The clients that have hooks, and the `Agent:` of their commits."""

AGENTS = {"claude": "claude-code", "codex": "codex"}
