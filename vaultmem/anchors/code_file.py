"""A source file without its comments, and the definitions in it.

Regular expressions and indentation serve every language, and did as well as tree-sitter at a fraction of its cost.
"""

import heapq
import re
import zlib
from bisect import bisect_right
from collections import defaultdict
from functools import cached_property, lru_cache
from typing import NamedTuple

from vaultmem.base.charsets import normalise
from vaultmem.base.hashes import short_hash
from vaultmem.base.regex import lazy

SKETCH_HASH = 3  # characters
MANIFESTS = """package.json pyproject.toml setup.cfg setup.py requirements.txt tox.ini Cargo.toml go.mod Gemfile pom.xml
    build.gradle composer.json Makefile Dockerfile"""

_SKETCH_SIZE = 10
_MIN_HASHED = 300  # characters
_STRING = r""""[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'"""
_HASH_COMMENTS = lazy(
    rf'''(?P<long>"""(?s:.*?)(?:"""|\Z)|\'\'\'(?s:.*?)(?:\'\'\'|\Z))|{_STRING}|(?P<comment>#(?<![^\s]#).*)'''
)
_REGEX = r"(?<=[=(,:!&|]) ?/(?![/*])(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.)*\])+/"
_SLASH_COMMENTS = lazy(rf"(?P<long>`[^`]{{0,4000}}`)|{_STRING}|{_REGEX}|(?P<comment>//.*|/\*(?s:.*?)(?:\*/|\Z))")
_WITH_SLASHES = (
    "c cc cjs cpp cs css dart go gradle h hpp java js jsonc jsx kt mjs mod mts php proto rs scala scss svelte"
)
_WITH_SLASHES += " swift ts tsx vue zig"
_PROSE = ("md", "mdx", "rst", "adoc", "html")

_MODIFIERS = (
    r"export|default|pub(?:\(\w+\))?|public|private|protected|static|abstract|final|async|data|declare|override"
)
_KEYWORDS = r"def|class|const enum|function\*?|func(?: \([^()\n]*\))?|fun|fn|struct|enum|trait|interface|type|module"
_NOT_METHODS = r"(?!(?:async|if|for|while|switch|catch|return|with|function|else|elif|await|super|new|match)\b)"
_PARAMETERS = r"\((?>(?:[^();]|\([^()]*\)){0,600})\)"
_FUNCTION = rf"(?:async )?(?:function\b|(?:(?:<[^\n(]*>)?{_PARAMETERS}|\w+)(?::[^=\n]+)? *=>)"
DEFINITION = lazy(
    rf"^(?P<indent>[ \t]*+)(?:module\.exports = )?(?>(?:(?:{_MODIFIERS}) )*)(?:(?:{_KEYWORDS}) +(?:self\.)?([\w$]+)"
    rf"|(?:(?:const|let|var) |(?:[\w$]+\.)+)?([\w$]+) *[:=] *{_FUNCTION}"
    r"|(?:(?:const|let|var|#define) +|(?=[A-Z_][A-Z0-9_]+ *[:=]))([\w$]+)(?!.*\b(?:require|import)\()"
    r"|([A-Za-z_][\w-]*) *(?::[^=\n]+)?=(?!=)"
    rf"|(?:[\w<>\[\],*&?]+ ){{0,4}}?#?{_NOT_METHODS}([\w$]+) ?(?:<.*>)?{_PARAMETERS}"
    rf"(?: *:[^=;{{\n]+| throws [\w, ]+)? *\{{"
    r"|(?=[^\n-]*-[^\n]*?-)(?:.*[(\[ ])?[\"'](?:-\w[,|] *)?(--[A-Za-z][\w-]+))",
    re.M,
)
_IMPORT = lazy(r"^[ \t]*(?:from \S+ import (?:\([^)]*\)|.*)|import (?:type )?(?:\{[^}]*\}.*|.*))", re.M)
_TOKEN = lazy(r"--[A-Za-z][\w-]*|[\w$]+|[^\s\w,;\"']")
_DEPENDENCY = lazy(
    r"""(?<![\w-])([A-Za-z][\w-]*+)(?:\[[\w,]+\])?["']?(?: *[<>=~!]=| *[:=,] *["'][\^~<>= ]*| v|[<>])\s*\d"""
)
_MINIFIED = lazy(r"^.{1000}.*", re.M)  # nobody cites such a line, and the patterns are slow on it
_IDENTIFIER = lazy(r"[A-Za-z]\w{2,}")


class Scope(NamedTuple):
    """A definition, or with no name the whole file."""

    name: str
    outer: str  # the name of the definition that holds it
    start: int
    end: int

    @property
    def symbol(self) -> str:
        return f"{self.outer}.{self.name}" if self.outer else self.name


class CodeFile:
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.is_manifest = path, path.rpartition("/")[2] in MANIFESTS.split()
        self._text = normalise(data.decode("utf-8-sig", "replace"))

    @cached_property
    def hash(self) -> str:
        return short_hash(self._text, 6)

    @property
    def public_hash(self) -> str:
        """The hash, unless the file is so short that someone could guess its text from that."""
        return self.hash if len(self._text) >= _MIN_HASHED else ""

    @cached_property
    def code(self) -> str:
        """The text without comments and docstrings, which keep dead names alive."""
        extension = self.path.rpartition(".")[2].lower()
        if extension in _PROSE:
            return self._text
        return (_SLASH_COMMENTS if extension in _WITH_SLASHES.split() else _HASH_COMMENTS).sub(
            _kept, _MINIFIED.sub("", self._text)
        )

    @cached_property
    def lowered(self) -> str:
        """The code in lower case, with the same positions."""
        return self.code.encode("ascii", "replace").lower().decode()

    @cached_property
    def whole(self) -> Scope:
        return Scope("", "", 0, len(self.code))

    def definitions(self, name: str | None = None) -> list[Scope]:
        """Return the definitions of that name, or all."""
        if name is None:
            return self._definitions
        return [scope for scope in self._definitions if scope.name == name] if name in self.code else []

    def scope_at(self, position: int) -> Scope:
        """Return the innermost definition that holds the position."""
        before = self._definitions[: bisect_right(self._definitions, position, key=lambda scope: scope.start)]
        return next((scope for scope in reversed(before) if position < scope.end), self.whole)

    def contexts(self, name: str) -> set[tuple[int, str]]:
        """Return the pairs of tokens before and after each use of the name, which a rename leaves as they are."""
        return self._contexts.get(name, set())

    @property
    def tokens(self) -> set[str]:
        return set(self._contexts)

    @cached_property
    def _contexts(self) -> dict[str, set[tuple[int, str]]]:
        tokens = _TOKEN.findall(self.code)
        found: dict[str, set[tuple[int, str]]] = defaultdict(set)
        for at, token in enumerate(tokens):
            found[token] |= {(-1, " ".join(tokens[max(at - 3, 0) : at])), (1, " ".join(tokens[at + 1 : at + 4]))}
        return found

    @cached_property
    def dependencies(self) -> set[str]:
        """The names of the packages that a manifest gives with a version, in lower case."""
        return {name.lower() for name in _DEPENDENCY.findall(self.code)} - {"version", "python", "node", "go"}

    def kind_of(self, scope: Scope) -> str:
        """Return "class", "function" or "value"."""
        head = self.code[scope.start : scope.start + 200].partition("\n")[0]
        if re.search(r"\b(?:class|struct|enum|interface|trait)\b", head):
            return "class"
        return "value" if re.match(r"[^(]*=(?!.*(?:=>|function))", head) else "function"

    def uses(self, name: str) -> bool:
        """Whether the name is in the code, other than in an import."""
        return bool(re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", _IMPORT.sub("", self.code)))

    def identifiers(self, scope: Scope) -> set[str]:
        found = _IDENTIFIER.findall(_IMPORT.sub("", self.code[scope.start : scope.end]))
        return set(found) - {scope.name.lstrip("_")}

    def sketch(self, scope: Scope) -> str:
        """Return the hashes of a sample of the scope's identifiers. Similar scopes have similar samples."""
        sample = heapq.nsmallest(_SKETCH_SIZE, self.identifiers(scope), key=lambda name: zlib.crc32(name.encode()))
        return "".join(short_hash(name, SKETCH_HASH) for name in sample)

    def share_of(self, sketch: str, scope: Scope) -> float:
        """Return how much of a sketch's sample the scope holds."""
        own = {short_hash(name, SKETCH_HASH) for name in self.identifiers(scope)}
        sample = re.findall("." * SKETCH_HASH, sketch)
        return sum(name in own for name in sample) / len(sample) if sample else 0.0

    def likeness(self, sketch: str, scope: Scope) -> float:
        """Like `share_of`, but lower for a much larger scope, which holds any sample by chance."""
        theirs, own = (set(re.findall("." * SKETCH_HASH, one)) for one in (sketch, self.sketch(scope)))
        return (self.share_of(sketch, scope) + len(theirs & own) / len(theirs | own)) / 2 if theirs & own else 0.0

    @cached_property
    def _definitions(self) -> list[Scope]:
        code, found = self.code, []
        enclosing: list[Scope] = []
        for match in DEFINITION.finditer(code) if self.path.rpartition(".")[2] not in _PROSE else ():
            enclosing = [scope for scope in enclosing if scope.end > match.start()]
            name, indent = match[match.lastindex or 0], len(match["indent"])
            is_in_class = bool(enclosing) and self.kind_of(enclosing[-1]) == "class"
            if match.lastindex in (4, 5) and indent and not (is_in_class or name.isupper()):
                continue  # a local variable
            # A flag's line may be the first of a call's arguments, which are indented alike.
            same = r"(?![ \t]*(?:[)\]}{]|end\b))" if not name.startswith("--") else r"(?=.*[\"']--\w|[ \t]*[@.]\w)"
            less = rf"|\n[ \t]{{0,{indent - 1}}}[^\s]" if indent else ""
            ending = re.compile(rf"\n[ \t]{{{indent}}}{same}\S{less}").search(code, match.end())
            scope = Scope(
                name, enclosing[-1].name if enclosing else "", match.start(), ending.start() if ending else len(code)
            )
            found.append(scope)
            enclosing.append(scope)
        return found


@lru_cache(4096)
def defined_in(line: str) -> str:
    """Return the name that the line defines, or ""."""
    match = DEFINITION.match(line)
    return match[match.lastindex or 0] if match else ""


def _kept(token: re.Match[str]) -> str:
    if token["comment"]:
        return "\n" * token[0].count("\n")
    if not token["long"]:
        return token[0]
    before = token.string[token.string.rfind("\n", 0, token.start()) + 1 : token.start()]
    is_docstring = token[0][0] != "`" and before.strip() in ("", "r")
    return ("" if is_docstring else token[0].replace("\n", " ")) + "\n" * token[0].count("\n")
