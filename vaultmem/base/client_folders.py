"""Where the clients keep the user's own files."""

import os
import sys


def home(*parts: str) -> str:
    return os.path.join(os.path.expanduser("~"), *parts)


def of_app(*parts: str) -> str:
    """Return a desktop program's folder for its settings."""
    usual = os.environ.get("APPDATA" if sys.platform == "win32" else "XDG_CONFIG_HOME") or home(".config")
    return os.path.join(home("Library", "Application Support") if sys.platform == "darwin" else usual, *parts)


def claude() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or home(".claude")


def codex() -> str:
    return os.environ.get("CODEX_HOME") or home(".codex")


def gemini() -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or home(), ".gemini")
