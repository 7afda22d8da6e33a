"""A laptop that runs a release shares a remote with this one. The release's code comes from the git history."""

import json
import shutil
import sys

import pytest

from tests.helpers import ROOT, ProcessApi, files, git, run, save, text
from tests.released import stored

pytestmark = pytest.mark.e2e


@pytest.mark.parametrize("commit", [archive.name.partition(".")[0] for archive in stored.ARCHIVES])
def test_it_reads_and_settles_what_this_one_writes(commit, laptops, bare, tmp_path):
    git(ROOT, "archive", "-o", tmp_path / "release.zip", commit)
    shutil.unpack_archive(tmp_path / "release.zip", tmp_path / "release")
    environment = {"PYTHONPATH": str(tmp_path / "release"), "VAULTMEM_HOME": str(tmp_path / "old home")}

    def old(*arguments):
        command = ["-m", "vaultmem", "--vault", tmp_path / "old", *arguments, "--json"]
        done = run(*command, env=environment, program=sys.executable)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    page = "---\nowner: {0}\n---\n- ash is up\n- elm is {0}\n"
    a, b = laptops({"P.md": page.format("new")})
    old("clone", bare)
    for laptop, word in ((a, "down"), (b, "gone")):
        save(laptop, "P.md", page.format(word))
        laptop.sync()
    run("--vault", b.path, "remember", "Elm", "has two disks", "--confidence", "60%", "--pin")
    b.sync()
    assert old("sync")["conflicts"] == ["P.md"]
    assert [(fact["text"], fact["confidence"]) for fact in old("inspect", "Elm")["facts"]] == [("has two disks", 0.6)]
    assert [found["other"] for found in old("conflicts")["conflicts"]] == ["owner: gone", "- elm is gone"]
    for _ in range(2):
        old("resolve", "P", "--keep", "callout", "--number", "1")
    old("sync")
    assert a.sync().conflicts == []
    assert text(a, "P.md") == page.format("gone")
    assert "Pinned rules:\n- Elm" in ProcessApi(a).context()
    assert files(a) == files(tmp_path / "old")
