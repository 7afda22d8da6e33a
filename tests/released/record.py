"""Record what the installed vaultmem stores and offers: `python -m tests.released.record COMMIT`, run at a release.

It writes COMMIT.tar.gz, a home folder that was really used, and adds the release's surface to surface.txt.
"""

import json
import os
import re
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.helpers import git, run, save
from tests.released import stored, surface

ROUTINE = "---\nid: {0}\ntitle: {0}\ntype: runbook\ntrigger_phrases: [{0} the shop]\n---\n1. Run `make {0}`.\n"
QUEUE = "---\ntype: topic\ntags: [ops]\n---\n## Retries\n\n- five tries\n- the timeout is 30 s\n\nSee [[Redis]].\n"


def use(home: Path) -> None:
    """Leave something of every kind in the vault and in the state folder."""

    def vaultmem(*arguments: object, vault: str = "vault", input: str = "") -> dict:
        done = run("--vault", home / vault, *arguments, "--json", input=input.encode(), cwd=home)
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
    vaultmem("remember", "Redis", "may need a replica", "--confidence", "0.3", "--auto")
    vaultmem("loop", "start", "Tidy the cache", "--task", "drop old keys", "--session", "one")
    vaultmem("episode", "start", "--participant", "Sam")
    save(home, "vault/Draft.md", "First.\n\nSecond.\n")
    vaultmem("read", "Draft")
    save(home, "vault/Draft.md", "First, revised.\n\nSecond.\n")


def pack(home: Path, archive: Path) -> None:
    """Archive the home folder without its caches, and without any path of this machine."""
    for unwanted in ("other", "own/cache", "remote.git/hooks", *home.glob("own/state/other-*")):
        shutil.rmtree(home / unwanted, ignore_errors=True)
    (home / "vault/.git/FETCH_HEAD").unlink(missing_ok=True)
    stored.state_folder(home).rename(home / stored.STATE)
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
        os.environ.update(GIT_AUTHOR_NAME="Pat", GIT_AUTHOR_EMAIL="pat@example.com")
        os.environ.update(GIT_COMMITTER_NAME="Pat", GIT_COMMITTER_EMAIL="pat@example.com")
        use(Path(first))
        pack(Path(first), stored.FOLDER / f"{commit}.tar.gz")
        os.environ.update(HOME=second, VAULTMEM_HOME=f"{second}/own")
        os.chdir(second)
        lines = surface.current(stored.unpack(stored.FOLDER / f"{commit}.tar.gz", Path(second)))
    surface.FILE.write_text("".join(f"{line}\n" for line in sorted(lines | surface.released())), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
