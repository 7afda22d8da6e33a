import os
import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from tests.crashing import crash
from tests.helpers import Server, assert_clean, files, git, leftovers, run, save, slow, text
from vaultmem import Vault, VaultError


@pytest.mark.parametrize("stride", [2, slow(1)])
def test_a_move_killed_at_any_step_is_whole_or_undone(vault, stride):
    vault.write("P0", "The page.\n", "Add")
    vault.write("Index", "[[P0]]\n", "Add")
    name, outcomes = "P0", set()
    for step in count(0, stride):
        killed = crash(vault.path, step, "move", page=name, to=f"d{step}/P{step + 1}")
        Vault(vault.path).close()
        [path] = [path for path in files(vault) if "P" in path]
        outcomes.add((killed, vault.read(path).title != name))
        name = vault.read(path).title
        assert text(vault, "Index.md") == f"[[{name}]]\n"
        assert leftovers(vault) == []
        assert_clean(vault)
        if not killed:
            break
    assert outcomes == {(True, False), (True, True), (False, True)}


@pytest.mark.parametrize("stride", [9, slow(1)])
def test_a_sync_killed_at_any_step_loses_nothing(laptops, stride):
    a, b = laptops({"P.md": "- start\n"})
    for step in count(0, stride):
        a.edit("P", "x", append=f"- a{step}")
        a.write(f"A{step}", "x", "Add")
        git(a, "push")
        save(b, "P.md", text(b, "P.md") + f"- b{step}\n")
        killed = crash(b.path, step, "sync")
        assert b.sync().conflicts == []
        git(a, "pull")
        assert files(a) == files(b)
        assert len(text(b, "P.md").splitlines()) == len(set(text(b, "P.md").splitlines())) == 2 * step // stride + 3
        assert leftovers(b) == []
        assert_clean(b)
        if not killed:
            break
    assert step > 20


@pytest.mark.e2e
def test_three_servers_and_the_cli_write_at_once_and_one_is_killed(vault):
    vault.write("Log", "- start\n", "Add")
    acknowledged = []

    def serve(number):
        with Server(vault) as server, suppress(BrokenPipeError):
            for step in range(15):
                if (number, step) == (0, 5):
                    threading.Timer(0.02, server.process.kill).start()
                server.call("edit", page="Log", summary="x", append=f"- word{number}x{step}")
                acknowledged.append(f"word{number}x{step}")
            for word in list(acknowledged):
                assert "Log.md" in server.call("search", query=word)

    with ThreadPoolExecutor() as pool:
        servers = [pool.submit(serve, number) for number in range(3)]
        for step in range(6):
            assert run("--vault", vault.path, "edit", "Log", "-m", "x", "--append", f"- cli{step}").returncode == 0
            acknowledged.append(f"cli{step}")
        [server.result() for server in servers]
    Vault(vault.path).close()
    assert {f"- {word}" for word in acknowledged} <= set(git(vault, "show", "HEAD:Log.md").split("\n"))
    assert leftovers(vault) == []
    assert_clean(vault)


@pytest.mark.e2e
def test_four_servers_and_git_under_200_kills(laptops, bare):
    vault, other = laptops({"Log.md": "- start\n"})
    acknowledged, kills, serial, done = [], [], count(), threading.Event()

    def arguments():
        word = f"word{next(serial)}x"
        if int(word[4:-1]) % 2:
            return word, "write", {"page": word, "content": word, "summary": word}
        return word, "edit", {"page": "Log", "append": f"- {word}", "summary": word}

    def serve(seed):
        chance = random.Random(seed)
        for _ in range(25):
            with Server(vault) as server, suppress(BrokenPipeError):
                for number in range(2000):
                    if number == 3:  # so that the kill meets writes, however slow the machine
                        threading.Timer(chance.uniform(0, 1), server.process.kill).start()
                    word, tool, given = arguments()
                    if not server.attempt(tool, **given)[1]:
                        acknowledged.append(word)
            kills.append("timed")

    def inject():
        for step in range(5000):
            word, operation, given = arguments()
            if step % 2:
                other.write(word, word, word)
                with suppress(VaultError):
                    other.sync()
                operation, given = "sync", {}
            if crash(vault.path, step // 2 % (60 if step % 2 else 24), operation, **given):
                kills.append("injected")
            if step % 2:
                acknowledged.append(word)
            if kills.count("injected") == 100:
                return

    def commit_by_hand():
        for number in range(5000):
            if done.wait(0.2):
                return
            save(vault, f"hand/{number}.md", "x")
            subprocess.run(["git", "add", f"hand/{number}.md"], cwd=vault.path, capture_output=True)
            subprocess.run(["git", "commit", "-m", "By hand"], cwd=vault.path, capture_output=True)

    with ThreadPoolExecutor(6) as pool:
        by_hand = pool.submit(commit_by_hand)
        try:
            for job in [pool.submit(inject), *(pool.submit(serve, seed) for seed in range(4))]:
                job.result()
        finally:
            done.set()
        by_hand.result()
    for each in (other, vault, other):
        each.sync()
    everything = git(bare, "grep", "-oh", "word[0-9]*x", "main").split()
    assert len(kills) == 200
    assert set(acknowledged) <= set(everything)
    assert leftovers(vault) == []
    assert_clean(vault, other)
    print(f"{len(acknowledged)} acknowledged writes, {len(kills)} kills")
    assert len(acknowledged) > 200


def test_each_step_is_on_the_disk_before_the_next_begins(vault, monkeypatch):
    """Killing a process loses no cache, so only the order of the flushes shows what a power failure would leave."""
    vault.write("notes/Queue", "It retries.\n", "Add")
    flushed, renames, fsync, replace = [], [], os.fsync, os.replace

    def flush(descriptor):
        fsync(descriptor)
        flushed.append(os.fstat(descriptor).st_ino)

    def rename(source, target):
        if (path := Path(os.fsdecode(target))).is_relative_to(vault.path):
            journal = vault.path / ".git/vaultmem/journal"
            needed = [os.stat(source).st_ino, *([journal.stat().st_ino] if journal.exists() else [])]
            assert set(needed) <= set(flushed), f"{path} was put in place before it, or the journal, was flushed"
            renames.append((path, len(flushed), journal.exists()))
        replace(source, target)

    monkeypatch.setattr(os, "fsync", flush)
    monkeypatch.setattr(os, "replace", rename)
    vault.edit("Queue", "Add", append="It backs off.")
    *objects, page, ref, index = renames
    assert [path.parent.parent.name for path, _, _ in objects] == ["objects"] * 4
    assert [(path.name, has_journal) for path, _, has_journal in (page, ref, index)] == [
        (name, True) for name in ("Queue.md", "main", "index")
    ]
    for (path, since, _), (_, until, _) in [*((one, page) for one in objects), (page, ref), (ref, index)]:
        assert path.parent.stat().st_ino in flushed[since:until], f"the folder of {path} was not flushed in time"
