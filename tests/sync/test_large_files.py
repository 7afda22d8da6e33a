"""Files that hosts refuse are held back, and large ones are never read whole."""

import os
import random
import subprocess

import pytest

from tests.helpers import PROGRAM, TOKEN, assert_clean, files, git, git_commit, save, slow, text
from vaultmem import InvalidInputError, StorageError, SyncError, Vault
from vaultmem.base import disk
from vaultmem.git import commit_guard
from vaultmem.settings import config

MB = 2**20
OVER = bytes(MB + 1)


@pytest.fixture
def small_limit():
    config.set_user_key("sync.max_file_mb", 1)


def largest_in(repository):
    return max(map(int, git(repository, "cat-file", "--batch-all-objects", "--batch-check=%(objectsize)").split()))


def test_a_file_over_the_limit_is_named_and_the_rest_syncs(laptops, bare, small_limit):
    a, b = laptops({"grows.bin": "small", "moves.bin": "old"})
    save(a, "grows.bin", OVER)
    save(a, "new.mp4", OVER + b"1")
    (a.path / "moves.bin").unlink()
    save(a, "media/moves.bin", OVER + b"2")
    save(a, "P.md", "x")
    held = ["grows.bin", "media/moves.bin", "new.mp4"]
    assert a.sync().held == sorted(a.status().held) == held
    assert sorted(problem.path for problem in a.doctor().problems) == held
    save(b, "grows.bin", "theirs")
    b.sync()
    assert {"P.md", "moves.bin"} <= files(b).keys()
    [copy] = a.sync().conflicts
    assert text(a, copy) == "theirs"
    assert files(a)["grows.bin"] == OVER
    with pytest.raises(InvalidInputError, match="max_file_mb"):
        a.write("Long", "word " * (MB // 4), "Add")
    assert largest_in(a) < MB


def test_init_holds_a_large_file_back(tmp_path, keep_open, small_limit):
    save(tmp_path, "notes/video.mp4", OVER)
    vault = keep_open(Vault.init(tmp_path / "notes"))
    assert vault.status().held == ["video.mp4"]
    assert largest_in(vault) < MB


def test_a_large_file_that_the_remote_has_may_move(laptops, bare):
    [a] = laptops({"video.mp4": OVER}, count=1)
    config.set_user_key("sync.max_file_mb", 1)
    (a.path / "video.mp4").rename(a.path / "film.mp4")
    assert a.sync().held == []
    assert git(bare, "ls-tree", "--name-only", "main", "film.mp4", "video.mp4") == "film.mp4"


@pytest.mark.parametrize("review", [False, slow(True)])
def test_one_command_frees_a_stuck_vault(laptops, bare, small_limit, review):
    a, b = laptops({"grows.bin": "small"})
    b.write("Theirs", "x", "Add")
    b.sync()
    if review:
        a.review("on")
    for path in ("deleted.mp4", "kept.mp4", "grows.bin"):
        save(a, path, OVER + path.encode())
    save(a, "P.md", "x")
    git_commit(a)
    (a.path / "deleted.mp4").unlink()
    git_commit(a)
    first = "grows.bin" if review else "deleted.mp4"  # what was taken back never goes to a team
    with pytest.raises(SyncError, match=rf"pushed: {first}.*over the limit.*--scrub"):
        a.sync()
    before = files(a)
    assert "Theirs.md" in before
    result = a.sync(scrub=True)
    assert result.held == ["grows.bin", "kept.mp4"]
    assert files(a) == before
    assert git(bare, "show", f"{result.proposal or 'main'}:P.md", f"{result.proposal or 'main'}:grows.bin") == "xsmall"
    assert largest_in(bare) < MB


def test_a_streamed_file_is_the_same_for_git_loose_or_packed(laptops, bare, monkeypatch):
    monkeypatch.setattr(disk, "STREAM_ABOVE", 1000)
    content = random.Random(1).randbytes(200_000)
    a, b = laptops({"one.bin": content, ".gitattributes": "* text=auto\n"})
    git(b, "gc", "-q")
    (b.path / "one.bin").rename(b.path / "two.bin")
    git_commit(b)
    git(b, "push")
    git(a, "gc", "-q")
    a.sync()
    assert files(a)["two.bin"] == files(b)["two.bin"] == content
    save(a, "two.bin", content + bytes(2 * MB))
    assert a.diff().diff == "two.bin: a binary or very large file changed\n"
    a.sync()
    assert_clean(a, b)


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_a_credential_is_found_once_wherever_a_window_ends(monkeypatch, codec):
    monkeypatch.setattr(disk, "STREAM_ABOVE", 100)
    monkeypatch.setattr(commit_guard, "_OVERLAP", 60)
    data = "".join(f"{'word ' * n}{TOKEN}\n" for n in range(40)).encode(codec)
    chunks = [data[start : start + 128] for start in range(0, len(data), 128)]
    assert [line for line, _ in commit_guard.secrets_in(chunks)] == list(range(1, 41))


def test_running_out_of_memory_is_one_message():
    with pytest.raises(StorageError, match="out of memory"), disk.translate_os_errors():
        raise MemoryError


@pytest.mark.e2e
def test_large_files_sync_within_300_mb(laptops, bare):
    resource = pytest.importorskip("resource")
    a, b = laptops()
    git(bare, "config", "core.bigFileThreshold", "4m")  # this host shares the cap

    def capped(vault, *arguments):
        done = subprocess.run(
            [PROGRAM, "--vault", vault.path, *arguments],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (300 * MB, 300 * MB)),
        )
        assert done.stderr == ""
        return done.stdout

    for number in range(7):
        save(a, f"clip{number}.mp4", os.urandom(1024) * (45 * 1024))
    save(a, "log.txt", "an ordinary line of a long log\n" * (MB // 6) + TOKEN)
    with (a.path / "huge.mp4").open("wb") as file:
        file.truncate(400 * MB)
    for command in ("status", "doctor", "diff", "sync"):
        assert "huge.mp4" in capped(a, command)
    capped(b, "sync")
    assert sorted(path.name for path in b.path.glob("[!.]*.???")) == [f"clip{number}.mp4" for number in range(7)]
    config.set_user_key("sync.max_file_mb", 500)
    assert "log.txt" in capped(a, "sync")
    capped(b, "sync")
    assert "huge.mp4" in capped(b, "diff")
    assert_clean(b)


def test_a_large_file_that_both_sides_changed_is_kept_twice_unread(laptops, monkeypatch):
    a, b = laptops({"data.csv": "1\n2\n3\n"})
    monkeypatch.setattr("vaultmem.sync.files.MERGEABLE_BYTES", 4)
    monkeypatch.delattr("vaultmem.sync.files.merge_file")
    for vault, content in ((a, "0\n1\n2\n3\n"), (b, "1\n2\n3\n4\n")):
        save(vault, "data.csv", content)
        vault.sync()
    assert {data for path, data in files(b).items() if path.endswith(".csv")} == {b"0\n1\n2\n3\n", b"1\n2\n3\n4\n"}
