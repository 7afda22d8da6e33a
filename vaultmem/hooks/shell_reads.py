"""The files that a shell command shows. Codex has no tool for reading, so it runs `sed -n 1,20p FILE`."""

import os
import shlex
from collections.abc import Iterator

from vaultmem.hooks.tool_results import READERS

_WITH_SCRIPT = ("sed", "awk", "grep", "rg")  # their first argument is no file
_MAX_CHARACTERS = 4000


def files_read_by(command: str, folder: str) -> list[str]:
    """Return their paths. With no `folder`, they are on another machine, and a word with an extension counts."""
    found, here = [], ""
    for program, *arguments in _commands(command):
        name, words = os.path.basename(program), [word for word in arguments if not word.startswith("-")]
        if name == "cd" and words:
            here = os.path.join(here, os.path.expanduser(words[0]))
        elif name in ("bash", "sh", "zsh") and words and arguments[0].startswith("-"):
            found += [
                os.path.join(here, path) for path in files_read_by(words[0], folder and os.path.join(folder, here))
            ]
        elif name in READERS.split():
            paths = (os.path.join(here, word) for word in words[name in _WITH_SCRIPT :])
            found += [path for path in paths if _is_file(path, folder)]
    return found


def _is_file(path: str, folder: str) -> bool:
    if folder:
        return os.path.isfile(os.path.join(folder, os.path.expanduser(path)))
    return os.path.splitext(path)[1][1:].isalnum() and not set(path) & set("*?$")


def _commands(command: str) -> Iterator[list[str]]:
    """Yield the words of each simple command, without what it writes to, and up to any here-document."""
    words = shlex.shlex(command[:_MAX_CHARACTERS].replace("\\\n", " "), posix=True, punctuation_chars="();<>|&\n")
    words.whitespace, words.whitespace_split, words.commenters = " \t\r", True, ""
    if os.name == "nt":
        words.escape = ""
    own: list[str] = []
    try:
        for word in words:
            if word.startswith("<<"):
                break
            if word.strip("();<>|&\n") or word == "<":
                own.append(word)
            elif ">" in word:
                words.get_token()
            elif own:
                yield own
                own = []
    except ValueError:  # an open quote
        pass
    if own:
        yield own
