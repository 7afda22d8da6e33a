"""Quote a hook's command for the client's shell, and split it again."""

import re
import shlex
import sys
from contextlib import suppress

from vaultmem.clients.plan import Table

_WINDOWS_WORD = re.compile(r"""'((?:[^']|'')*)'|"([^"]*)"|(\S+)""")


def handler_fields(words: list[str], client: str) -> Table:
    if sys.platform != "win32":
        return {"command": shlex.join(words)}
    if client == "claude":  # with `args` it uses no shell, which could be Git Bash or PowerShell
        return {"command": words[0], "args": words[1:]}
    quoted = [_powershell_quote(word) for word in words]
    return {"command": " ".join(words if quoted == words else ["&", *quoted])}


def _powershell_quote(word: str) -> str:
    """Quote a word for PowerShell, which treats typographic quotes as plain ones."""
    return word if re.fullmatch(r"[\w./:-]+", word) else "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"


def possible_splits(command: str) -> list[list[str]]:
    """The command's words as each kind of shell would split them, this system's first."""
    windows = [
        re.sub(r"(['‘’‚‛])\1", r"\1", single) or double or bare
        for single, double, bare in _WINDOWS_WORD.findall(command.removeprefix("& "))
    ]
    with suppress(ValueError):
        return [windows, shlex.split(command)] if sys.platform == "win32" else [shlex.split(command), windows]
    return [windows]
