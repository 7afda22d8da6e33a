"""The home folders that releases wrote: a vault, its remote, the user's config and the state folder."""

import shutil
import sqlite3
import time
import zlib
from contextlib import closing
from pathlib import Path

FOLDER = Path(__file__).parent
ARCHIVES = sorted(FOLDER.glob("*.tar.gz"))
NEWEST = FOLDER / "0ece04a.tar.gz"
HOME = "@HOME@"  # stands for the home folder, wherever that is
VAULTS = ("vault", "team")
WITH_PATHS = ("vault/.git/config", "team/.git/config", "own/config/config.toml")


def state_folder(home, name="vault"):
    """Where every release must look for a vault's state. Spelt out here, so that a change in the product shows."""
    path = str(home / name).encode()
    return home / f"own/state/{name}-{zlib.crc32(path):08x}{zlib.adler32(path) & 0xFFFF:04x}"


def replace_paths(usage, old, new):
    tables = {name for (name,) in usage.execute("SELECT name FROM sqlite_master")}
    for table, column in (("counts", "name"), ("transcripts", "path"), ("transcripts", "position")):
        if table in tables:
            usage.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", [old, new])


def unpack(archive, home):
    """Restore the archive in `home` and return its vault. VAULTMEM_HOME must be `home/own`."""
    shutil.unpack_archive(archive, home)
    for name in VAULTS:
        if (state := home / "own/state" / name).exists():
            state.rename(state_folder(home, name))
    for file in (home / name for name in WITH_PATHS):
        if file.exists():
            file.write_bytes(file.read_bytes().replace(HOME.encode(), home.as_posix().encode()))
    with closing(sqlite3.connect(state_folder(home) / "usage.sqlite")) as usage, usage:
        usage.execute("UPDATE episodes SET active = ?", [time.time()])  # an idle episode expires
        replace_paths(usage, HOME, str(home))
    return home / "vault"
