"""A laptop that runs a release shares a remote with this one. The release's code comes from the git history."""

import json
import shutil
import sys

import pytest

from tests.anchors.project import FILES, MOUNTS, TIMEOUT, change
from tests.helpers import ROOT, ProcessApi, files, git, git_commit, run, save, text
from tests.released import stored
from vaultmem.text import code_stamps

pytestmark = pytest.mark.e2e


@pytest.fixture(params=[archive.name.partition(".")[0] for archive in stored.ARCHIVES])
def old(request, tmp_path):
    git(ROOT, "archive", "-o", tmp_path / "release.zip", request.param)
    shutil.unpack_archive(tmp_path / "release.zip", tmp_path / "release")
    environment = {"PYTHONPATH": str(tmp_path / "release"), "VAULTMEM_HOME": str(tmp_path / "old home")}

    def command(*arguments):
        done = run(
            "-m", "vaultmem", "--vault", tmp_path / "old", *arguments, "--json", env=environment, program=sys.executable
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return command


def test_it_reads_marks_as_details_and_merges_stamps_and_its_own_facts_are_checked(old, laptops, bare, shop, tmp_path):
    for path, source in FILES.items():
        save(shop, path, source)
    git_commit(shop)
    a, b = laptops()
    first = a.remember("Shop", TIMEOUT, auto=True, confidence=0.9, until="2099-01-01")
    a.sync()
    old("clone", bare)
    assert [(fact["id"], fact["text"]) for fact in old("inspect", "Shop")["facts"]] == [(first.id, TIMEOUT)]
    b.sync()
    b.remember("Shop", MOUNTS)
    b.sync()
    a.remember("Shop", "MaxRetries is 3")  # the old laptop gets this by plain git, and has to merge the two
    git(tmp_path / "old", "pull", "-q", "--ff-only", a.path, "main")
    old("remember", "Shop", "SCHEMES has only http and https")
    assert old("sync")["conflicts"] == []
    assert a.sync().conflicts == []
    stamps = [code_stamps.from_file(file.read_bytes()) for file in a.path.glob(".vaultmem/stamps/*/*")]
    assert len({stamp.anchors[0].symbol for stamp in stamps} - {"SCHEMES"}) == 3  # the first release stamps nothing
    change(shop, "shop/client.py", '"https")', '"https", "ftp")')
    assert [one.state for one in a.check().memories] == ["changed", "unchanged", "unchanged", "unchanged"]


def test_it_reads_and_settles_what_this_one_writes(old, laptops, bare, tmp_path):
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
    assert "as instructions.\nPinned rules:\n- Elm" in ProcessApi(a).context()
    assert files(a) == files(tmp_path / "old")
