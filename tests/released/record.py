"""Record what the installed vaultmem stores and offers: `python -m tests.released.record COMMIT`, run at a release.

It writes COMMIT.tar.gz, a home folder that was really used, and the release's surface in surface.txt.
"""

import json
import os
import re
import shutil
import sqlite3
import sys
import tarfile
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from pytest import MonkeyPatch

from tests.helpers import git, git_commit, run, save, use_models
from tests.importers.sessions import ran, session
from tests.released import stored, surface

ROUTINE = "---\nid: {0}\ntitle: {0}\ntype: runbook\ntrigger_phrases: [{0} the shop]\n---\n1. Run `make {0}`.\n"
QUEUE = "---\ntype: topic\ntags: [ops]\n---\n## Retries\n\n- five tries\n- the timeout is 30 s\n\nSee [[Redis]].\n"


def use(home: Path) -> None:
    """Leave something of every kind in the vault and in the state folder."""

    def vaultmem(*arguments: object, vault: str = "vault", input: str = "", cwd: Path = home) -> dict:
        alone = ["--vault", home / vault] if vault else []
        done = run(*alone, *arguments, "--json", input=input.encode(), cwd=cwd)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    save(home, "own/config/config.toml", 'machine = "ash"\n\n[sync]\nauto = false\n')
    git(home, "init", "-q", "--bare", "remote.git")
    vaultmem("init")
    vaultmem("write", "Queue", "-m", "Describe the queue", input=QUEUE)
    vaultmem("episode", "start", "--participant", "Pat")
    vaultmem("remember", "Redis", "runs on port 6380", "--confidence", "0.9")
    vaultmem("episode", "observe", "evicts keys at night", "--about", "Redis", "--from", "Pat")
    vaultmem("episode", "end", "--outcome", "success", "-m", "Moved the cache", "--todo", "raise the memory limit")
    for name in ("deploy", "restart", "reboot"):
        vaultmem("add", save(home, "card.md", ROUTINE.format(name)))
    (home / "card.md").unlink()
    for _ in range(5):
        vaultmem("recall", "deploy the shop")
    vaultmem("remote", home / "remote.git")
    vaultmem("sync")
    vaultmem("clone", home / "remote.git", vault="other")
    for vault, seconds in (("other", 45), ("vault", 20)):
        vaultmem("edit", "Queue", "-m", f"Wait {seconds} s", "--old", "30 s", "--new", f"{seconds} s", vault=vault)
        vaultmem("sync", vault=vault)
    use_in_a_project(home, partial(vaultmem, vault="", cwd=home / "shop"))
    vaultmem("remember", "Redis", "may need a replica", "--confidence", "0.3", "--auto")
    vaultmem("loop", "start", "Tidy the cache", "--task", "drop old keys", "--session", "one")
    vaultmem("episode", "start", "--participant", "Sam")
    save(home, "vault/Draft.md", "First.\n\nSecond.\n")
    vaultmem("read", "Draft")
    save(home, "vault/Draft.md", "First, revised.\n\nSecond.\n")


def use_in_a_project(home: Path, vaultmem: Callable[..., dict]) -> None:
    """Leave a team's vault with an unpushed fact, marks, a stamp, and each kind of inbox item."""
    shop = save(home, "shop/jobs.py", "MAX_TRIES = 5\n").parent
    git(shop, "init", "-q")
    git(shop, "remote", "add", "origin", "git@example.com:acme/shop.git")
    git_commit(shop)
    git(home, "init", "-q", "--bare", "--template=", "team.git")
    vaultmem("clone", home / "team.git", home / "team", "--project", "example.com/acme/*")
    vaultmem("sync")
    vaultmem("remember", "Jobs", "`MAX_TRIES` in jobs.py is 5", "--until", "2099-01-01")
    rule = vaultmem("remember", "Git", "never use `push -F`", "--pin", "--general")["id"]
    vaultmem("remember", "Git", "push as you like", "--replaces", rule, "--auto")
    vaultmem("forget", "Git", "--fact", rule, "--auto")
    vaultmem("remember", "Git", "tags are signed", "--general", "--auto", "--confidence", "0.9")
    vaultmem("inbox", "drop", vaultmem("remember", "Git", "history is linear", "--general", "--auto")["id"])
    failure = ran("make jobs", "ModuleNotFoundError: No module named 'redis_lock'", 1)
    session(home, shop, failure, ran("pip install redis-lock"), ran("make jobs"))
    vaultmem("import", "--sessions")


def pack(home: Path, archive: Path) -> None:
    """Archive the home folder without its caches, and without any path of this machine."""
    for unwanted in ("other", ".claude", "own/cache", *home.glob("**/hooks"), *home.glob("own/state/other-*")):
        shutil.rmtree(home / unwanted, ignore_errors=True)
    for name in stored.VAULTS:
        (home / name / ".git/FETCH_HEAD").unlink(missing_ok=True)
        if (state := stored.state_folder(home, name)).exists():
            state.rename(state.with_name(name))
    with closing(sqlite3.connect(home / "own/state/vault/usage.sqlite", isolation_level=None)) as usage:
        stored.replace_paths(usage, str(home), stored.HOME)
        usage.execute("VACUUM")
    for name in stored.WITH_PATHS:
        text = (home / name).read_text(encoding="utf-8").replace(str(home), stored.HOME)
        save(home, name, re.sub(re.escape(sys.prefix) + r"\S*", "python", text))

    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    with tarfile.open(archive, "w:gz") as contents:
        contents.add(home, ".", filter=anonymous)


def main(commit: str) -> None:
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=first, VAULTMEM_HOME=f"{first}/own", GIT_CONFIG_NOSYSTEM="1")
        use_models(MonkeyPatch(), Path(second, "models"), offline=True)
        os.environ.update(GIT_AUTHOR_NAME="Pat", GIT_AUTHOR_EMAIL="pat@example.com")
        os.environ.update(GIT_COMMITTER_NAME="Pat", GIT_COMMITTER_EMAIL="pat@example.com")
        use(Path(first))
        pack(Path(first), stored.FOLDER / f"{commit}.tar.gz")
        os.environ.update(HOME=second, VAULTMEM_HOME=f"{second}/own")
        os.chdir(second)
        lines = surface.current(stored.unpack(stored.FOLDER / f"{commit}.tar.gz", Path(second)))
    surface.FILE.write_text("".join(f"{line}\n" for line in sorted(lines)), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
