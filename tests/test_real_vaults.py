"""Vaults that people really keep. REAL_VAULTS names a folder of them, each a .tar.gz."""

import os
import random
import re
import tarfile
from collections import Counter
from pathlib import Path

import pytest

from tests.helpers import ROOT, assert_clean, files, git, save, settle
from vaultmem import Vault
from vaultmem.git.commit_guard import scanned_text
from vaultmem.merge.pages import merge_text
from vaultmem.text import frontmatter, names, secrets
from vaultmem.text.encoding import decode
from vaultmem.text.model import Page

ARCHIVES = sorted(Path(os.environ.get("REAL_VAULTS", ROOT.parent / "shared/data/vaults")).glob("*.tar.gz"))
pytestmark = [pytest.mark.e2e, pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)]


@pytest.fixture
def folder(archive, tmp_path):
    with tarfile.open(archive) as contents:
        contents.extractall(tmp_path / "real", filter="data")
    return tmp_path / "real"


def pages(folder):
    return {path: data for path, data in sorted(files(folder).items()) if names.is_page(path)}


def test_adopting_changes_no_byte_and_setting_a_key_adds_only_its_line(folder):
    before, original = files(folder), pages(folder)
    with Vault.init(folder) as vault:
        indexed = vault.index()
        assert (indexed.pages, indexed.skipped) == (len(original), [])
        vault.lint()
        assert before.items() <= files(folder).items()
        assert original.keys() <= set(git(vault, "ls-files", "-z").split("\0"))
        for path, data in original.items():
            vault.edit(path, "Mark it", set={"checked_by": "nobody"})
            after = (folder / path).read_bytes()
            assert Page(path, decode(after).text).frontmatter.text("checked_by") == "nobody"
            end = b"\r\n" if b"nobody\r\n" in after else b"\n"
            line = b"checked_by: nobody" + end
            assert data in (after.replace(line, b"", 1), after.replace(b"---" + end + line + b"---" + end, b"", 1)), (
                path
            )
        assert_clean(vault)


def test_no_false_alarm(folder):
    assert [path for path, data in files(folder).items() if secrets.find(f"{path}\n{scanned_text(data)}")] == []


def test_concurrent_edits_lose_no_word(folder):
    chance = random.Random(1)
    for path, data in pages(folder).items():
        text = decode(data).text
        start = frontmatter.parse(text).body_start
        sides = []
        for word in ("alphaword", "betaword"):
            lines = text[start:].split("\n")
            at = chance.randrange(len(lines))
            lines[at] += f" {word}one"
            lines.insert(chance.randrange(len(lines) + 1), f"- {word}two")
            sides.append(text[:start] + "\n".join(lines))
        merged = merge_text(text, *sides)
        assert merged == merge_text(text, *sides[::-1]), path
        assert not (Counter(sides[0].split()) | Counter(sides[1].split())) - Counter(merged.text.split()), path


def test_two_laptops_with_concurrent_edits_end_equal(folder, bare, tmp_path, keep_open):
    first = keep_open(Vault.init(folder))
    first.remote(bare)
    first.sync()
    second = keep_open(Vault.clone(bare, tmp_path / "second"))
    chance, written = random.Random(2), []
    for _ in range(3):
        chosen = chance.sample(sorted(pages(first.path)), 60)
        for laptop in (first, second):
            for number, path in enumerate(chosen):
                source = decode((laptop.path / path).read_bytes())
                start = frontmatter.parse(source.text).body_start
                lines = source.text[start:].split("\n")
                written += [f"edit{len(written)}x", f"line{len(written)}x"]
                lines[chance.randrange(len(lines))] += f" {written[-2]}"
                lines.insert(chance.randint(0, len(lines)), f"- {written[-1]}")
                save(laptop, path, source.encode(source.text[:start] + "\n".join(lines)))
                if laptop is first and number < 3:
                    laptop.move(path, f"Moved {len(written)}")
        settle(first, second)
    shared = git(first, "ls-files", "-z").split("\0")[:-1]
    assert files(second) == {path: (first.path / path).read_bytes() for path in shared}
    found = set(re.findall(rb"(?:edit|line)\d+x", b" ".join(pages(second.path).values())))
    assert {word.encode() for word in written} <= found
