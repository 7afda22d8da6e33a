"""The name under which each client's work is committed."""

CLAUDE, CODEX, GEMINI, OPENCODE, PI = "claude-code", "codex", "gemini-cli", "opencode", "pi"
COPILOT, CURSOR, VSCODE, CLAUDE_DESKTOP = "copilot-cli", "cursor", "vscode", "claude-desktop"
CLI = "cli"

SHOW_NOTICES = (CLAUDE, CODEX, GEMINI, PI, VSCODE)  # whose hooks can show the user a line
