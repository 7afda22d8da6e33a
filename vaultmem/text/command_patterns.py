"""A trigger's command, such as `git push --force`: a program, words in order, and flags anywhere."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from posixpath import basename, join, normpath
from typing import NamedTuple

COMMON_PROGRAMS = frozenset(
    re.findall(
        r"\w+",
        """git gh ls cd cat grep rg npm npx pnpm yarn bun pip uv poetry python python3 pytest cargo docker kubectl helm
        terraform aws gcloud psql curl rm mv cp mkdir sudo ssh""",
    )
)
# The programs whose first word is no subcommand, and those whose long options have one dash.
_PLAIN = "rm rmdir cat cp mv ls cd mkdir chmod chown kill pkill killall make just grep rg sed tee curl wget ssh sudo"
_SINGLE_DASH = ("go", "find", "terraform", "tofu", "java", "xcodebuild")
_GROUPS = ("run", "compose", "stash", "remote", "worktree", "submodule")  # subcommands that have their own
_GIT_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_GIT_WITH_PATHS = ("add", "rm", "mv", "restore")
_MESSAGE = re.compile(r"--(?:message|body|title|notes|description|grep|search)|-[asqn]*m")
_SAME_FLAGS = {
    "git push": {"--force": "-f", "--delete": "-d"},
    "git commit": {"--no-verify": "-n", "--all": "-a"},
    "git add": {"--all": "-A", "--force": "-f"},
    "rm": {"--recursive": "-r", "-R": "-r", "--force": "-f"},
}
# A regular expression, or the `git stash:*` of a client's permissions. The names of tasks do hold colons.
_FOREIGN_SYNTAX = re.compile(r"^\^|\\[sbwd]\b|\.[*+] ?-|^(?:(?:git|gh|docker|kubectl|terraform) .*|\S+|.* -\S+):\*$")
_VARIABLE = re.compile(r"[A-Za-z_]\w*=.*")
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9:_*-]*")


class _Operand(NamedTuple):
    text: str
    may_be_value: bool  # of the flag before it


class _Words(NamedTuple):
    program: str
    flags: set[str]
    operands: list[_Operand]


class CommandPattern(NamedTuple):
    variables: list[str]
    words: _Words

    @property
    def needles(self) -> list[str]:
        """Texts that every matching command holds."""
        ordered = [one.text for one in self.words.operands if _SUBCOMMAND.fullmatch(one.text)]
        words = (basename(self.words.program), *ordered[:1])
        return [max(re.split(r"\[.*\]|[*?\s]", word), key=len) for word in words]

    def matches(self, words: Sequence[str], variables: Sequence[str], folder: str) -> bool:
        """Whether it matches a simple command that runs in `folder`."""
        if not (words and _is_program(self.words.program, words[0], folder)):
            return False
        given = _read(words)
        flags = [*given.flags, *variables]
        if not all(any(fnmatchcase(flag, one) for flag in flags) for one in (*self.words.flags, *self.variables)):
            return False
        name, wanted, rest = basename(given.program), self.words.operands, given.operands
        by_folders = name != "git" or any(one.text in _GIT_WITH_PATHS for one in wanted[:1])
        if not all(any(_is(one.text, other.text, by_folders) for other in rest) for one in wanted if one.may_be_value):
            return False
        path = [name]
        for word in (one.text for one in wanted if not one.may_be_value):
            is_subcommand = _SUBCOMMAND.fullmatch(word) and _takes_subcommand(path)
            for at, other in enumerate(rest):
                if _is(word, other.text, by_folders and not is_subcommand):
                    rest = rest[at + 1 :]
                    break
                if is_subcommand and not other.may_be_value:
                    return False
            else:
                return False
            path.append(word)
        return True


def covers(wide: str, narrow: str) -> bool:
    """Whether the first pattern matches all that the second does."""
    with suppress(ValueError):
        variables = parse(narrow).variables
        return parse(wide).matches(shlex.split(narrow)[len(variables) :], variables, "")
    return False


@lru_cache(1024)
def parse(text: str) -> CommandPattern:
    """Raises ValueError, which says what is wrong and what to write."""
    lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        raise ValueError("it has an open quote. Close it") from None
    if any(word and not word.strip("();<>|&") for word in words):
        raise ValueError("it is more than one simple command. Give each as a trigger of its own, without redirects")
    if {"...", "…"} & set(words) or _FOREIGN_SYNTAX.search(text):
        raise ValueError("it is no plain command. Give the program, words and flags, such as git push --force")
    count = next((at for at, word in enumerate(words) if not _VARIABLE.fullmatch(word)), len(words))
    program = basename(words[count]) if words[count:] else ""
    if program.startswith("-") or not any(map(str.isalnum, re.sub(r"\[.*\]", "", program))):
        raise ValueError("it names no program, so it would match every command or none. Start with one, such as git")
    read = _read(words[count:])
    # `--env=prod` is `--env prod`, and `-rf` is `-r -f`.
    flags = {flag for flag in read.flags if not (_joined_letters(flag, program) and f"-{flag[1]}" in read.flags)}
    return CommandPattern(words[:count], read._replace(flags=flags - _SAME_FLAGS.get(_kind(read), {}).keys()))


def _read(words: Sequence[str]) -> _Words:
    name, flags, operands = basename(words[0]), set[str](), list[_Operand]()
    open_flag, has_ended = "", False
    for word in words[1:]:
        before, open_flag = open_flag, ""
        if name == "git" and before in _GIT_VALUED and not operands:
            continue
        if name in ("git", "gh", "glab", "jj", "hg") and _MESSAGE.fullmatch(before) and not _is_branching(operands):
            continue
        if word == "--" or has_ended or not re.match(r"-[-\w*?]", word):
            has_ended |= word == "--" and name in ("git", "rm", "grep")  # others pass the rest to what they run
            is_refspec = name == "git" and any(one.text == "push" for one in operands[:1])
            flags |= {"-f"} if is_refspec and word.startswith("+") else set()
            text = re.sub(r"^\+?(?:[^:]*:)?", "", word) if is_refspec else word  # the branch that is pushed to
            operands += [_Operand(text, bool(before) and name != "git")] * (word != "--")
            continue
        flag, equals, value = word.partition("=")
        flags.add(flag)
        operands += [_Operand(value, may_be_value=True)] * bool(equals and not _MESSAGE.fullmatch(flag))
        open_flag = "" if equals else flag
        if joined := _joined_letters(flag, name):
            flags |= {f"-{letter}" for letter in joined}
    read = _Words(words[0], flags, operands)
    return read._replace(flags=flags | {same for one, same in _SAME_FLAGS.get(_kind(read), {}).items() if one in flags})


def _is_branching(operands: list[_Operand]) -> bool:
    return any(one.text in ("branch", "checkout", "switch") for one in operands[:1])  # whose -m takes no message


def _joined_letters(flag: str, program: str) -> str:
    """Return the letters of short flags that are joined, as in `-rf` or `-i.bak`; else ""."""
    found = None if program in _SINGLE_DASH or len(flag) < 3 else re.match(r"-([A-Za-z]{1,6})(?![A-Za-z*?-])", flag)
    return found[1] if found else ""


def _kind(words: _Words) -> str:
    name = basename(words.program)
    return f"git {words.operands[0].text}" if name == "git" and words.operands else name


def _takes_subcommand(path: list[str]) -> bool:
    if len(path) == 1:
        return path[0] not in _PLAIN.split()
    return len(path) == 2 and (path[1] in _GROUPS or (path[0] in ("gh", "glab", "aws") and path[1] != "api"))


def _is_program(wanted: str, given: str, folder: str) -> bool:
    """`python` is also `python3`. A name with a folder needs that folder."""
    if "/" in (wanted := normpath(wanted)):
        path = normpath(join(folder, given).replace("\\", "/"))
        return fnmatchcase(path, wanted) or fnmatchcase(path, f"*/{wanted}")
    name = basename(given).removesuffix(".exe").partition("@")[0]  # as in `npx prisma@latest`
    return fnmatchcase(name, wanted) or name.rstrip("0123456789.") == wanted


def _is(wanted: str, given: str, by_folders: bool) -> bool:
    """With `by_folders`, a path also matches whatever has it among its folders."""
    if fnmatchcase(given, wanted):
        return True
    if not given or not wanted or " " in given.strip():
        return False
    wanted, given = normpath(wanted), normpath(given.partition("?")[0])
    is_inside = by_folders and wanted.strip("./~*") and fnmatchcase(f"/{given}/", f"*/{wanted}/*")
    return wanted == given or bool(is_inside)
