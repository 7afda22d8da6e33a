"""Other people's vaults and questions, read in place from the folder that `DATA` names."""

import base64
import gzip
import html
import json
import os
import re
import sys
import tarfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import nh3
import tiktoken
from tiktoken_ext import openai_public

from tests.helpers import ROOT, save

DATA = Path(os.environ.get("DATA") or ROOT.parent / "shared" / "data").resolve()
_FAQ = Path("/usr/share/doc/debian/FAQ")  # of the packages debian-faq-ja and debian-faq-zh-cn


def require() -> None:
    if not (DATA / "questions").is_dir():
        print("Skipped: set DATA to the folder that docs/benchmarks.md describes.")
        sys.exit(0)


def sets() -> list[str]:
    own = sorted(folder.name for folder in (DATA / "questions").iterdir())
    return own + [f"faq-{language}" for language in ("ja", "zh-cn") if (_FAQ / language).is_dir()]


def questions(name: str) -> list[dict]:
    return _rows(name, "questions")


def pages(name: str) -> list[dict]:
    return _rows(name, "pages")


def _rows(name: str, kind: str) -> list[dict]:
    if name.startswith("faq-"):
        return _faq(name)
    return list(map(json.loads, (DATA / "questions" / name / f"{kind}.jsonl").read_bytes().splitlines()))


def _faq(name: str) -> list[dict]:
    """Make a question of each heading of Debian's FAQ that is one, and a page of the text below it."""
    rows: list[dict] = []
    for file in sorted((_FAQ / name.removeprefix("faq-")).glob("*.html")):
        body = file.read_text(encoding="utf-8").partition('<div class="navfooter"')[0]
        parts = re.split(r'(?s)<h[23] class="title">(.*?)</h[23]>', body)
        texts = [" ".join(html.unescape(nh3.clean(part, set())).split()) for part in parts]
        for heading, text in zip(texts[1::2], texts[2::2], strict=True):
            if text and heading.endswith(("?", "？")):
                path, question = f"p{len(rows)}.md", heading.partition(" ")[2]
                rows.append({"vault": name, "path": path, "text": text, "question": question, "pages": [path]})
    return rows


def question_vaults(folder: Path, name: str) -> dict[str, Path]:
    roots = {}
    for row in pages(name):
        roots[row["vault"]] = root = folder / name / row["vault"]
        save(root, row["path"], row["text"])
    return roots


def real_vaults(folder: Path, pattern: str = "*") -> list[Path]:
    roots = []
    for archive in sorted(DATA.glob(f"vaults/{pattern}.tar.gz")):
        roots.append(folder / archive.name.removesuffix(".tar.gz"))
        with tarfile.open(archive) as files:
            files.extractall(roots[-1], filter="data")
    return roots


@cache
def true_count() -> Callable[[str], int]:
    """By o200k_base, with tiktoken's own pattern and the table from `DATA` in place of a download."""
    rows = map(bytes.split, gzip.decompress((DATA / "o200k_base.tiktoken.gz").read_bytes()).splitlines())
    ranks = {base64.b64decode(token): int(rank) for token, rank in rows}
    openai_public.load_tiktoken_bpe = lambda *_, **__: ranks
    encoding = tiktoken.Encoding(**openai_public.o200k_base())
    return lambda text: len(encoding.encode_ordinary(text))
