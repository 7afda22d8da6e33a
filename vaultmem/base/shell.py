"""Parse a shell command into its simple commands, with the folder that each runs in and the files that it writes."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
_MAX_DEPTH = 4  # of scripts inside commands
_SHELLS = ("bash", "sh", "zsh", "dash", "ksh")
# The programs that run the rest of their arguments, each with its options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D --user --group", "doas": "-u", "env": "-u -C --unset --chdir", "nice": "-n",
    "time": "-f -o", "timeout": "-k -s --signal --kill-after", "gtimeout": "-k -s", "watch": "-n --interval",
    "xargs": "-a -d -E -I -J -L -n -P -s", "stdbuf": "-i -o -e", "ionice": "-c -n", "exec": "-a", "caffeinate": "-t -w",
    "npx": "-p --package", "bunx": "-p --package", "nohup": "", "setsid": "", "command": "", "builtin": "", "rtk": "",
}  # fmt: skip
# The programs that do so in a project's environment, after `run` or `exec`.
RUNNERS = {
    "uv": "run", "poetry": "run", "pipenv": "run", "pdm": "run", "pixi": "run", "conda": "run",
    "pnpm": "exec", "npm": "exec", "yarn": "exec", "bundle": "exec",
}  # fmt: skip
_RUNNER_VALUED = "--with --python --project --directory --package --group --extra --env-file --name -n -p -e"
_OWN_FOLDER = ("subshell", "command_substitution", "process_substitution")
_VARIABLE = re.compile(r"[A-Za-z_]\w*=")
_HERE, _HOME = re.compile(r"^(?:\$PWD\b|\$\{PWD\}|\$\(pwd\))"), re.compile(r"^(?:\$HOME\b|\$\{HOME\})")


class SimpleCommand(NamedTuple):
    forms: list[list[str]]  # its words as they are written, and then without each wrapper
    variables: list[str]  # each NAME=VALUE that goes before it
    folder: str  # absolute, or from where the whole command starts
    written: list[str]  # likewise


def parse(command: str, folder: str = "", depth: int = 0) -> list[SimpleCommand]:
    """Return the simple commands in order. Comments, quoted text and here-documents are data, and give none."""
    found: list[SimpleCommand] = []
    waiting: list[Node | str] = [Parser(_BASH).parse(command.encode(errors="replace")).root_node]
    while waiting:  # a long list nests too deeply for recursion
        if isinstance(node := waiting.pop(), str):
            folder = node
            continue
        if node.type == "command":
            found.append(simple := _simple_command(node, folder))
            for script in _scripts(simple.forms[-1], node) if depth < _MAX_DEPTH else ():
                found += parse(script, folder, depth + 1)
            program, *arguments = simple.forms[-1] or [""]
            if program in ("cd", "pushd"):
                folder = joined(folder, next(iter(operands(arguments)), "~"))
        elif node.type == "file_redirect" and (target := _target(node)):
            found = found or [SimpleCommand([[]], [], folder, [])]
            found[-1].written.append(joined(folder, target))
        waiting += [folder] * (node.type in _OWN_FOLDER) + node.named_children[::-1]
    return found


def joined(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(_HOME.sub("~", _HERE.sub(".", path)))))


def operands(arguments: list[str], valued: str = "") -> list[str]:
    """Return the arguments that are no options, nor the values of the options in `valued`."""
    pairs = zip(["", *arguments], arguments, strict=False)
    return [word for before, word in pairs if word[:1] not in ("", "-") and before not in valued.split()]


def _simple_command(node: Node, folder: str) -> SimpleCommand:
    parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    redirects = node.parent.children_by_field_name("redirect") if node.parent else []
    parts += [word for one in redirects for word in one.children_by_field_name("destination")[1:]]  # as in `a >f b`
    forms = [[_word(part) for part in parts]]
    variables = [_word(child) for child in node.children if child.type == "variable_assignment"]
    while inner := _wrapped(forms[-1]):
        variables += filter(_VARIABLE.match, forms[-1][: -len(inner)])
        forms.append(inner)
    return SimpleCommand(forms, variables, folder, [joined(folder, path) for path in _written_by(forms[-1])])


def _word(node: Node) -> str:
    """Return a word without its quotes. Nothing is expanded."""
    text = (node.text or b"").decode(errors="replace")
    if node.type in ("command_name", "concatenation", "variable_assignment"):
        return "".join(map(_word, node.children))
    if node.type in ("raw_string", "ansi_c_string"):
        return text.removeprefix("$")[1:-1]
    if node.type == "string":
        return re.sub(r'\\(["$`\\])', r"\1", text[1:-1])
    return re.sub(r"\\(\W|^\w)", r"\1", text.removeprefix("\\")) if "\\" in text else text


def _target(redirect: Node) -> str:
    """Return the file that a redirect writes to, or ""."""
    is_writing = any(child.type in (">", ">>", "&>", "&>>", ">|") for child in redirect.children)
    return _word(target) if is_writing and (target := redirect.child_by_field_name("destination")) else ""


def _wrapped(words: list[str]) -> list[str]:
    """Return the command that this one runs, if it is a wrapper."""
    name, rest = os.path.basename(words[0]) if words else "", words[1:]
    if name == "find":
        return next((rest[at + 1 :] for at, word in enumerate(rest) if word in ("-exec", "-execdir")), [])
    if re.fullmatch(r"python[\d.]*|py", name):
        return rest[rest.index("-m") + 1 :] if "-m" in rest and not operands(rest[: rest.index("-m")], "-W -X") else []
    if name in (*_SHELLS, "source", "."):  # with a script's file
        return rest[rest.index(files[0]) :] if (files := operands(rest, "-o")) and not _inline_script(rest) else []
    if name == "docker-compose":
        return ["docker", "compose", *rest]
    if name in RUNNERS and rest[:1] == [RUNNERS[name]]:
        return _after_options(rest[1:], _RUNNER_VALUED)
    if name not in _WRAPPERS or (name == "command" and rest[:1] in (["-v"], ["-V"])):
        return []
    return _after_options(rest, _WRAPPERS[name])


def _after_options(rest: list[str], valued: str) -> list[str]:
    for at, (before, word) in enumerate(zip(["", *rest], rest, strict=False)):
        if not (before in valued.split() or _VARIABLE.match(word) or re.fullmatch(r"-.*|[\d.]+[smhd]?", word)):
            return rest[at:]
    return []


def _inline_script(arguments: list[str]) -> list[str]:
    return [word for flag, word in pairwise(arguments) if re.fullmatch(r"-[a-z]*c", flag)][:1]


def _scripts(words: list[str], node: Node) -> Iterator[str]:
    """Yield the shell code that a command is given as text."""
    name = os.path.basename(words[0]) if words else ""
    if name == "eval":
        yield " ".join(words[1:])
    elif name in _SHELLS:
        yield from _inline_script(words[1:])
        for redirect in node.parent.children_by_field_name("redirect") if node.parent else ():
            yield from ((one.text or b"").decode() for one in redirect.children if one.type == "heredoc_body")


def _written_by(words: list[str]) -> list[str]:
    name, arguments = os.path.basename(words[0]) if words else "", words[1:]
    if name in ("sed", "gsed", "perl") and any(re.match(r"-[nEprsulaz0]*i|--in-place", word) for word in arguments):
        scripts = " ".join(word for word in arguments if re.fullmatch(r"-[nEpla0]*e|-f|--expression", word))
        return operands(arguments, scripts)[0 if scripts else 1 :]
    if name in ("tee", "rm", "truncate"):
        return operands(arguments, "-s" * (name == "truncate"))
    if name in ("cp", "mv", "install") and len(paths := operands(arguments, "-m")) > 1:
        target = arguments[arguments.index("-t") + 1] if "-t" in arguments[:-1] else paths[-1]
        sources = [path for path in paths if path != target]
        is_folder = "." not in os.path.basename(target)[1:]
        inside = [os.path.join(target, os.path.basename(path)) for path in sources if is_folder]
        return [target, *inside, *(sources if name == "mv" else ())]
    return [word[3:] for word in arguments if name == "dd" and word.startswith("of=")]
