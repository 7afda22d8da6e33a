"""What a tool call can bring memory for: the files that it read or edited, and a failed command's output."""

import os
import shlex
from collections.abc import Iterator

from vaultmem.base import commands
from vaultmem.clients.events import TOOL_FAILED, Event

READERS = "cat head tail sed nl less more bat awk grep rg Get-Content"


_WITH_SCRIPT = ("sed", "awk", "grep", "rg")  # their first argument is no file
_MAX_CHARACTERS = 4000


def touched_files(event: Event) -> list[str]:
    call = event.call
    if event.name == TOOL_FAILED or not any(name in call.command for name in READERS.split()):
        return call.read + call.edited

    return _files_read_by(call.command, event.folder)


def failure_output(event: Event) -> str:
    """Return the output of a command that failed, or that may have. Empty for any other call."""
    call = event.call
    if call.code or not call.command:
        return call.output
    # What a command that only reads prints may look like an error, and be none.
    runs = commands.command_words(call.command)[:1] not in ([], ["vaultmem"])
    return call.output if runs and (call.code is None or commands.has_failed(call.command, call.output, 0)) else ""


# The files that a shell command shows. Codex has no tool for reading, so it runs `sed -n 1,20p FILE`.


def _files_read_by(command: str, folder: str) -> list[str]:
    """Return their paths. With no `folder`, they are on another machine, and a word with an extension counts."""
    found, here = [], ""
    for program, *arguments in _commands(command):
        name, words = os.path.basename(program), [word for word in arguments if not word.startswith("-")]
        if name == "cd" and words:
            here = os.path.join(here, os.path.expanduser(words[0]))
        elif name in ("bash", "sh", "zsh") and words and arguments[0].startswith("-"):
            found += [
                os.path.join(here, path) for path in _files_read_by(words[0], folder and os.path.join(folder, here))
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
