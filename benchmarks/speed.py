"""Writes, recall and sync on a large vault, in turns with the git commands that do the nearest thing."""

import argparse
import compileall
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import data
from benchmarks.common import Prose, RealProse, append, make_vault, milliseconds, report, scratch, wait_for_packing
from tests.helpers import ROOT, Server, eventually, git, run
from vaultmem import Vault
from vaultmem.settings import config

_ROUNDS = 40
_SYNC_ROUNDS = 11


def shell(root: Path, command: str, *arguments: str) -> None:
    subprocess.run(["sh", "-c", command, "sh", *arguments], cwd=root, check=True, capture_output=True)


def make_project(folder: Path) -> list[str]:
    """Make a repository of this package's code the working folder, and return some facts that cite it."""
    shutil.copytree(ROOT / "vaultmem", folder / "src", ignore=shutil.ignore_patterns("__pycache__", "static"))
    git(folder, "init", "-q")
    shell(folder, "git add -A && git commit -m Start")
    os.chdir(folder)
    found = (
        (file, re.findall(r"(?m)^def (\w+_\w+)", file.read_text("utf-8"))) for file in sorted(folder.rglob("*.py"))
    )
    return [f"`{names[0]}` in {file.relative_to(folder)} is called first" for file, names in found if names]


def writes(server: Server, plain: Path, paths: list[str], prose: Prose, facts: list[str]) -> bool:
    created, edited, remembered, git_created, git_edited = [], [], [], [], []
    commit = 'git add "$1" && git commit -m Write'
    for number in range(_ROUNDS):
        old, new = prose.chance.choice(paths), f"area0/{prose.name(len(paths) + number)}.md"
        text, line = prose.page(Path(old).stem), f"- {prose.sentence()}"
        created.append(milliseconds(server.call, "write", page=new, content=text, summary="Write"))
        append(plain / new, text)
        git_created.append(milliseconds(shell, plain, commit, new))
        edited.append(milliseconds(server.call, "edit", page=old, append=line, summary="Write"))
        append(plain / old, line)
        git_edited.append(milliseconds(shell, plain, commit, old))
        remembered.append(milliseconds(server.call, "remember", entity=f"Part {number % 8}", fact=facts[number]))
    met = report("write a new page over MCP", created, git_created, 1.2)
    met &= report("edit a page over MCP", edited, git_edited, 0.45)
    return met & report("remember, with a code stamp", remembered, git_edited, 0.45)


def recalls(server: Server, plain: Path, prose: Prose) -> bool:
    ours, theirs = [], []
    server.call("recall", query=prose.words(3))
    for _ in range(_ROUNDS):
        question = prose.question()
        ours.append(milliseconds(server.call, "recall", query=question))
        theirs.append(milliseconds(git, plain, "grep", "-il", "-F", "-e", max(question.split(), key=len), check=False))
    return report("warm recall over MCP", ours, theirs, 0.15)


def noticing(server: Server, root: Path) -> bool:
    def find(word: str) -> None:
        eventually(lambda: word in server.call("search", query=word))

    delays = []
    for number in range(10):
        append(root / "area0" / f"Typed {number}.md", word := f"zebra{number}x")
        delays.append(milliseconds(find, word))
    print(f"  {'find a page saved outside':<28}{max(delays):7.1f} ms at worst, goal 1000 ms")
    return max(delays) <= 1000


def syncs(folder: Path, paths: list[str], prose: Prose) -> bool:
    """One change here and one on the remote, each time."""
    root, bare = folder / "vault", folder / "remote.git"
    git(folder, "init", "-q", "--bare", bare)
    with Vault(root) as vault:
        vault.remote(bare)
        vault.sync()
    for clone in ("other", "by-hand"):
        git(folder, "clone", "-q", bare, clone)
    other, by_hand = folder / "other", folder / "by-hand"
    wait_for_packing(root)

    os.chdir(folder)

    def timed(where: Path, sync: Callable[[], object]) -> float:
        sync() if where == root else git(where, "pull")
        git(other, "pull")
        theirs, mine = prose.chance.sample(paths, 2)
        append(other / theirs, f"- {prose.sentence()}")
        shell(other, "git commit -am Edit && git push")
        append(where / mine, f"- {prose.sentence()}")
        time.sleep(0.3)
        return milliseconds(sync)

    def compared(what: str, sync: Callable[[], object]) -> bool:
        by_git = partial(shell, by_hand, "git add -A && git commit -m Edit && git pull && git push")
        ours, theirs = zip(*((timed(root, sync), timed(by_hand, by_git)) for _ in range(_SYNC_ROUNDS)), strict=True)
        return report(what, list(ours), list(theirs), 3.0)

    with Server(root) as server:
        met = compared("sync over MCP", partial(server.call, "vault", action="sync"))
    return met & compared("sync as a command", lambda: run("--vault", root, "sync").check_returncode())


def measure(pages: int, folders: int) -> bool:
    print(f"{pages:,} pages in {folders} folder(s)")
    with scratch() as folder:
        config.set_user_key("sync.auto", False)
        root, plain, prose = folder / "vault", folder / "plain", RealProse() if data.DATA.is_dir() else Prose()
        paths = make_vault(root, prose, pages, folders)
        git(folder, "clone", "-q", root, plain)
        wait_for_packing(root)
        git(plain, "status")  # or git would reread every freshly cloned file
        facts = make_project(folder / "project")
        with Server(root) as server:
            server.call("search", query="warm")
            time.sleep(2)
            server.call("search", query="warm")
            met = recalls(server, plain, prose) & writes(server, plain, paths, prose, facts) & noticing(server, root)
        return met & syncs(folder, paths, prose)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=10_000)
    parser.add_argument("--folders", type=int, nargs="+", default=[20])
    options = parser.parse_args()
    compileall.compile_dir(ROOT / "vaultmem", quiet=1)  # as pip does when it installs a wheel
    results = [measure(options.pages, folders) for folders in options.folders]
    sys.exit(not all(results))
