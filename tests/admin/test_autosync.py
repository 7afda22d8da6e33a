import signal
import subprocess

from tests.helpers import PROGRAM, eventually, git, save, store_of
from vaultmem.admin.syncing import why_not_automatic
from vaultmem.server.autosync import AutoSync
from vaultmem.settings import config


def test_it_runs_only_once_asked_for_and_only_on_the_shared_branch(vault, bare):
    def synced():
        auto = AutoSync(vault.path)
        auto.stop()
        return auto._sync_once() is not None

    git(vault, "remote", "add", "origin", bare)
    assert "off until" in why_not_automatic(store_of(vault))
    assert not synced()
    assert git(bare, "branch") == ""
    vault.sync()
    assert synced()
    git(vault, "switch", "-c", "experiment")
    assert "paused" in vault.status().notes[0]
    assert not synced()
    git(vault, "switch", "main")
    config.set_user_key("sync.auto", False)
    assert not synced()


def test_watch_pushes_what_an_editor_saves(laptops, bare):
    a, b = laptops()
    config.set_user_key("sync.delay", 1)
    b.write("Theirs", "x", "Add")
    b.sync()
    # A shell's background job ignores SIGINT. A child inherits that, but not a handler.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    watcher = subprocess.Popen([PROGRAM, "--vault", a.path, "sync", "--watch"], stdout=subprocess.PIPE)
    signal.signal(signal.SIGINT, inherited)
    with watcher:
        try:
            assert b"Pulled 1 commit" in watcher.stdout.readline()
            save(a, "Typed.md", "x")
            eventually(lambda: "Typed.md" in git(bare, "ls-tree", "main"))
        finally:
            watcher.send_signal(signal.SIGINT)
    assert watcher.returncode == 0
