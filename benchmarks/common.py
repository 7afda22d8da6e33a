"""A scratch home, a generated vault, and timing."""

import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path

from benchmarks import data
from tests.helpers import PROGRAM, Server, eventually
from vaultmem import Vault
from vaultmem.base.locks import exclusive
from vaultmem.settings import config
from vaultmem.text import secrets

_SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvwz" for vowel in "aeiou"]
_VOCABULARY = 30_000


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder that is also HOME, so that no setting of this machine is read or written."""
    folder = Path(tempfile.mkdtemp(prefix="vaultmem-bench-"))
    for name in [name for name in os.environ if name.startswith(("XDG_", "VAULTMEM_"))]:
        del os.environ[name]
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))  # models are downloaded once
    os.environ.update(HOME=str(folder), VAULTMEM_HOME=str(folder / "home"), GIT_CONFIG_NOSYSTEM="1")
    settings = "[user]\nname = Bench\nemail = bench@example.com\n[pull]\nrebase = false\n[gc]\nauto = 0\n"
    (folder / ".gitconfig").write_text(settings, encoding="utf-8")
    config.set_user_key("semantic", False)  # unless a benchmark asks for the model
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def serving_hooks(root: Path, *, with_model: bool = True) -> Iterator[Server]:
    """Run the MCP server that a session has, and wait until it is warm."""
    trial = [PROGRAM, "--vault", root, "hook", "--prompt", "Is the model loaded yet?", "--explain"]
    with Server(root) as server:
        server.call("search", query="warm")
        eventually(lambda: not with_model or b"by meaning" in subprocess.run(trial, capture_output=True).stdout, 60)
        time.sleep(3)
        yield server


class Prose:
    """Invented words with the frequencies of real ones (Zipf's law)."""

    def __init__(self, seed: int = 1) -> None:
        self.chance = chance = random.Random(seed)
        self.vocabulary = ["".join(chance.choices(_SYLLABLES, k=chance.randint(2, 4))) for _ in range(_VOCABULARY)]
        self._weights = list(accumulate(1 / rank for rank in range(10, _VOCABULARY + 10)))

    def words(self, count: int) -> str:
        return " ".join(self.chance.choices(self.vocabulary, cum_weights=self._weights, k=count))

    def sentence(self) -> str:
        return self.words(self.chance.randint(8, 16)).capitalize() + "."

    def question(self) -> str:
        return self.words(6)

    def name(self, number: int) -> str:
        return f"{self.words(3).title()} {number}"

    def page(self, link: str) -> str:
        sections = (
            f"## {self.words(2).title()}\n\n{' '.join(self.sentence() for _ in range(4))}\n\n- {self.sentence()}\n"
            for _ in range(3)
        )
        return f"---\ntype: topic\ntags: [{self.words(1)}]\n---\nSee [[{link}]].\n\n" + "\n".join(sections)


class RealProse(Prose):
    """Pages of real paragraphs, from the lessons and LoCoMo, and those sets' whole questions."""

    def __init__(self) -> None:
        super().__init__()
        texts = (row["text"] for name in ("lessons", "locomo") for row in data.pages(name))
        found = [part for text in texts for part in text.split("\n\n") if 200 < len(part) < 600 and "```" not in part]
        self._paragraphs = [part for part in found if not (part.startswith("---") or secrets.find(part))]
        self._questions = [row["question"][:300] for name in ("lessons", "locomo") for row in data.questions(name)]

    def question(self) -> str:
        return self.chance.choice(self._questions)

    def page(self, link: str) -> str:
        sections = (
            f"## Part {number}\n\n{text}\n" for number, text in enumerate(self.chance.sample(self._paragraphs, 4))
        )
        return f"---\ntype: topic\nup: '[[{link}]]'\n---\n" + "\n".join(sections)


def make_vault(root: Path, prose: Prose, pages: int, folders: int) -> list[str]:
    """An indexed vault. Returns the paths of its pages."""
    names = [prose.name(number) for number in range(pages)]
    paths = [f"area{number % folders}/{name}.md" for number, name in enumerate(names)]
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(prose.page(prose.chance.choice(names)).encode())
    with Vault.init(root) as vault:
        vault.index()
    return paths


def append(file: Path, line: str) -> None:
    with file.open("ab") as stream:
        stream.write(f"{line}\n".encode())


def wait_for_packing(root: Path) -> None:
    time.sleep(3)  # the packer starts after a pause, in a process of its own
    with exclusive(root / ".git" / "vaultmem" / "pack.lock", "packing"):
        pass


def milliseconds(work: Callable[..., object], *arguments: object, **named: object) -> float:
    start = time.perf_counter()
    work(*arguments, **named)
    return (time.perf_counter() - start) * 1000


def report(what: str, ours: list[float], theirs: list[float], goal: float | None, peer: str = "git") -> bool:
    mine, other = statistics.median(ours), statistics.median(theirs)
    met = goal is None or mine <= goal * other
    verdict = f"goal {goal}x" * bool(goal) + "  MISSED" * (not met)
    print(f"  {what:<28}{mine:7.1f} ms   {peer} {other:7.1f} ms   {mine / other:5.2f}x   {verdict}", flush=True)
    return met
