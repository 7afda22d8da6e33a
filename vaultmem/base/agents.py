"""The name under which each client's work is committed."""

CLAUDE, CODEX, GEMINI, OPENCODE, PI = "claude-code", "codex", "gemini-cli", "opencode", "pi"
COPILOT, CURSOR, VSCODE, CLAUDE_DESKTOP = "copilot-cli", "cursor", "vscode", "claude-desktop"
