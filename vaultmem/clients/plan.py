"""Changes to a client's files. All are planned before any is applied, so an error leaves nothing half done."""

import json
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vaultmem.base import appdata, disk, renaming
from vaultmem.clients import json_edit
from vaultmem.errors import ConfigError, StorageError
from vaultmem.page.encoding import decode

Table = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class FileChange:
    path: str
    change: str  # created, changed or removed
    what: str


class Plan:
    def __init__(self, *, removing: bool) -> None:
        self.removing = removing
        self.notes: list[str] = []
        self._files: dict[Path, tuple[bytes | None, bytes | None, str]] = {}

    def text(self, path: Path, what: str, change: Callable[[str], str | None]) -> None:
        """Plan an edit that keeps the file's encoding and line ends. `change` returns None to remove the file."""
        before = path.read_bytes() if path.exists() else None
        source = decode(before or b"")
        if (text := change(source.text)) != source.text and (text is not None or before is not None):
            self._files[path] = before, None if text is None else source.encode(text), what

    def settings(self, path: Path, what: str, add: Callable[[Table], None], drop: Callable[[Table], None]) -> None:
        """Plan an edit of a JSON file. A receipt lists what was already empty, so uninstalling prunes only ours."""
        receipt = _receipt(path)

        def change(text: str) -> str | None:
            old, new = parse_json(text, path), parse_json(text, path)
            try:
                (drop if self.removing else add)(new)
            except _ShapeError as error:
                raise ConfigError(f"{path}: {error}. Fix that and run this again; nothing was changed.") from None
            if new == old:
                return text
            if self.removing:
                spared = json.loads(appdata.load(str(receipt)) or "[]") + _empty_paths(old)
                self.text(receipt, "", lambda _: None)
                if not _pruned(new, spared, []) and [] not in spared and not path.is_symlink():
                    return None
            elif not receipt.exists() and path.exists() and (empties := _empty_paths(old)):
                self.text(receipt, "", lambda _: json.dumps(empties))
            return json_edit.rewritten(text, new)

        self.text(path, what, change)

    def changes(self) -> list[FileChange]:
        return [
            FileChange(
                path=disk.printable(str(path)),
                change="created" if before is None else "removed" if after is None else "changed",
                what=what,
            )
            for path, (before, after, what) in self._files.items()
            if what
        ]

    def apply(self) -> None:
        for path, (before, _, _) in self._files.items():
            if before is not None and not os.access(path, os.W_OK):
                raise StorageError(f"{path} is read-only. Make it writable and run this again; nothing was changed.")
        for path, (before, after, _) in self._files.items():
            if (path.read_bytes() if path.exists() else None) != before:
                raise StorageError(f"Another program has just changed {path}. Run this again.")
            if after is None:
                path.unlink()
                if path.name == "SKILL.md" or path.parent.name == "vaultmem":
                    with suppress(OSError):
                        path.parent.rmdir()
            else:
                _replace(path.resolve(), after)  # a link into a dotfiles folder stays a link


def _replace(path: Path, data: bytes) -> None:
    """Replace a file atomically. It may hold keys, so the temporary file is private from the start."""
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    temporary = path.with_name(f"{path.name}.{os.urandom(4).hex()}")
    try:
        disk.write_file(temporary, data, 0o600 if mode or path.name == ".claude.json" else 0o666)
        if mode:
            temporary.chmod(mode)
        renaming.replace(temporary, path, unless_changed=True)
    finally:
        temporary.unlink(missing_ok=True)


def _receipt(path: Path) -> Path:
    return Path(appdata.app_folder("state"), "installs", appdata.file_name(path.name, str(path)))


def parse_json(text: str, path: Path) -> Table:
    try:
        value = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid JSON ({error}). Fix that line; nothing was changed.") from None
    if not isinstance(value, dict):
        raise ConfigError(f"{path} must hold a JSON object. Fix that; nothing was changed.")
    return value


class _ShapeError(Exception):
    pass


def inner(table: Table, key: str, kind: type) -> Any:
    """The object or list under `key`, made if it is missing."""
    if table.get(key) is None:
        table[key] = kind()
    if not isinstance(table[key], kind):
        raise _ShapeError(f'"{key}" must be {"a list" if kind is list else "an object"}')
    return table[key]


def dig(table: object, *keys: str) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def _empty_paths(table: Table, trail: tuple[str, ...] = ()) -> list[list[str]]:
    found = [] if table else [list(trail)]
    for key, value in table.items():
        if isinstance(value, dict):
            found += _empty_paths(value, (*trail, key))
        elif value == []:
            found.append([*trail, key])
    return found


def _pruned(table: Table, spared: list[list[str]], trail: list[str]) -> Table:
    for key, value in list(table.items()):
        rest = _pruned(value, spared, [*trail, key]) if isinstance(value, dict) else value
        if rest in ({}, []) and [*trail, key] not in spared:
            del table[key]
    return table
