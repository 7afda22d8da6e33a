import shutil
import sys

import pytest

from tests.helpers import eventually, save
from vaultmem.base.disk import Folder
from vaultmem.index import watcher


@pytest.mark.parametrize("kind", [watcher._Watchfiles, *[watcher._Inotify] * (sys.platform == "linux")])
def test_it_tells_of_saves_and_of_folders_that_come_move_and_go(tmp_path, kind):
    save(tmp_path, "old/Page.md", "Text")
    watching, seen = kind(Folder(tmp_path)), set()

    def tells_of(path):
        eventually(lambda: seen.update(watching.take()) or path in seen)
        seen.clear()

    try:
        eventually(lambda: watching.live)
        save(tmp_path, "old/Page.md", "Other text")
        tells_of("old/Page.md")
        (tmp_path / "old").rename(tmp_path / "new")
        tells_of("new")
        save(tmp_path, "new/Ünï.md", "Text")
        tells_of("new/Ünï.md")
        shutil.rmtree(tmp_path / "new")
        tells_of("new")
    finally:
        watching.stop()
