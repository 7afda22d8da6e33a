"""What an agent's shell command does, and whether it failed."""

import os
import re

from vaultmem.base.regex import lazy

# Commands that only inspect. Their failure teaches nothing.
_READ_ONLY = """cd ls ll dir pwd echo printf cat head tail less wc grep egrep rg ag find fd tree sed awk sort uniq cut
    tr tee which type file stat du df date env export source . sleep true false test [ diff jq nl mkdir touch xargs"""
_GIT_READ_ONLY = "status diff log show branch blame grep ls-files rev-parse add remote"
_WRAPPERS = ("sudo", "time", "env", "npx", "uvx", "exec", "timeout")
_WITH_SUBCOMMANDS = """git gh make just npm pnpm yarn bun deno pip pip3 uv poetry conda cargo go docker kubectl apt
    apt-get dnf brew gem bundle composer dotnet mvn gradle gradlew terraform mise task turbo nx"""
_QUOTED = lazy(r"""'[^']*(?:'|\Z)|"(?:[^"\\]|\\.)*(?:"|\Z)|\\.|\$\((?:.*\)|.*)|`[^`]*`?""", re.S)
_PROGRAM, _NAME = lazy(r"[\w./~][\w./~+-]*"), lazy(r"[a-z][a-z0-9_.-]*")
_FILE = lazy(r"(?:[\w.~-]*/)+[a-z0-9_.-]*|[\w./~-]+\.[a-z]{1,4}")
_FLAG = lazy(r"--[a-z][a-z-]*|-[A-Za-z]{1,2}")
_HIDES_CODE = lazy(r"[|;\n]")
# Wider than _FAILED: a prefix, a linter's finding, or a warning.
_TROUBLE = lazy(
    r"(?i)(?<!\b0 )(?<![\w/.-])(?:error|fail(?:ed|ure)?|fatal|panic|warning|not found|cannot|unable to"
    r"|denied|unknown)\b|\w(?:Error|Exception):|\.\w{1,5}:\d+:\d+: |错误|失败"
)
_FAILED = lazy(
    r"^(?:FAIL(?:ED)?\b|Traceback \(most|(?:[\w.]*Error|error|ERROR|fatal|panic)(?:\[\w+\]| TS\d+)?:|npm (?:ERR!|error)"
    r"|make.*\*\*\*|--- FAIL|BUILD FAIL|Exit code:? [1-9])|\bERROR\b.{0,80} failed|: error\b"
    r"|\b[1-9]\d* (?:failed|failing|errors?)\b|: command not found|: No such file or directory",
    re.M,
)


def command_words(command: str) -> list[str]:
    """Return its words without flags, redirections and read-only parts, so that a rerun has the same words."""
    words: list[str] = []
    for separator in ("&&", "||", "|", "\n"):
        command = command[:2000].replace(separator, ";")
    for part in command.split(";"):
        own = [word.strip("()") for word in part.split()]
        own = own[: next((n for n, word in enumerate(own) if word.lstrip("12&")[:1] in ("<", ">")), None)]
        own = [word for word in own if not word.startswith("-")]
        while own and (own[0] in _WRAPPERS or "=" in own[0] or own[0].isdigit()):
            del own[0]
        program = os.path.basename(own[0]) if own else "true"
        if program not in _READ_ONLY.split() and not (
            program == "git" and set(own[1:2]) <= set(_GIT_READ_ONLY.split())
        ):
            words += [program, *own[1:]]
        if "<<" in part:  # the rest is a document
            break
    return words


def has_failed(command: str, output: str, code: int | None) -> bool:
    """`code` is None if unknown. A pipe or a list hides the exit code of all but its last command."""
    return bool(code) or bool(_FAILED.search(_unjudged(command, output, code)))


def may_have_failed(command: str, output: str, code: int | None) -> bool:
    return bool(code) or bool(_TROUBLE.search(_unjudged(command, output, code)))


def _unjudged(command: str, output: str, code: int | None) -> str:
    """Return the ends of the output, unless the exit code speaks for the whole command."""
    return f"{output[:2000]}\n{output[-4000:]}" if code is None or _HIDES_CODE.search(command.strip()) else ""


def outline(command: str, known: str = "", *, with_flags: bool = False) -> str:
    """Return what may be kept of a command: each program, its subcommand and its files. An ellipsis is for the rest.

    Any other word could be a password, unless the text `known`, which is kept anyway, has it too.
    """
    parts = []
    for part in re.split(r"&&|\|\|?|[;\n]", _QUOTED.sub("…", command[:2000].partition("<<")[0])):
        words = part.split()
        while words and (words[0] in _WRAPPERS or "=" in words[0] or words[0].isdigit()):
            del words[0]
        if not words or not _PROGRAM.fullmatch(words[0]) or os.path.basename(words[0]) in _READ_ONLY.split():
            continue
        count = 3 if words[1:2] == ["-m"] and "python" in words[0] else 1
        count += bool(os.path.basename(words[0]) in _WITH_SUBCOMMANDS.split() and _NAME.fullmatch("".join(words[1:2])))
        count += bool(words[0] == "gh" and count == 2 and _NAME.fullmatch("".join(words[2:3])))
        takes_names = words[count - 1] in ("install", "add", "run") and count > 1
        for word in words[count:]:
            if not (_FILE.fullmatch(word) or (_NAME.fullmatch(word) and (takes_names or word in known))):
                break
            count, takes_names = count + 1, takes_names and words[count - 1] != "run"
        flags = [word for word in words[count:] if with_flags and _FLAG.fullmatch(word)]
        parts.append(" ".join(words[:count] + flags + ["…"] * (count + len(flags) < len(words))))
    return "; ".join(parts) or "…"
