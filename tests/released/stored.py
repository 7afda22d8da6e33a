"""The home folders that releases wrote: a vault, its remote, the user's config and the state folder."""

import shutil
import sqlite3
import time
import zlib
from contextlib import closing
from pathlib import Path

FOLDER = Path(__file__).parent
ARCHIVES = sorted(FOLDER.glob("*.tar.gz"))
HOME, STATE = "@HOME@", "own/state/vault"  # stand-ins for what depends on where the home folder is
WITH_PATHS = ("vault/.git/config", "own/config/config.toml")


def state_folder(home):
    """Where every release must look for the vault's state. Spelt out here, so that a change in the product shows."""
    path = str(home / "vault").encode()
    return home / f"own/state/vault-{zlib.crc32(path):08x}{zlib.adler32(path) & 0xFFFF:04x}"


def unpack(archive, home):
    """Restore the archive in `home` and return its vault. VAULTMEM_HOME must be `home/own`."""
    shutil.unpack_archive(archive, home)
    (home / STATE).rename(state_folder(home))
    for name in WITH_PATHS:
        (home / name).write_bytes((home / name).read_bytes().replace(HOME.encode(), home.as_posix().encode()))
    with closing(sqlite3.connect(state_folder(home) / "usage.sqlite")) as usage, usage:
        usage.execute("UPDATE episodes SET active = ?", [time.time()])  # an idle episode expires
    return home / "vault"
