"""Where the clients keep the user's own files. Light enough for a hook."""

import os


def home(*parts: str) -> str:
    return os.path.join(os.path.expanduser("~"), *parts)


def claude() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or home(".claude")


def codex() -> str:
    return os.environ.get("CODEX_HOME") or home(".codex")


def gemini() -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or home(), ".gemini")
