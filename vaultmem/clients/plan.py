"""Changes to a client's files. All are planned before any is applied, so an error leaves nothing half done."""

import json
import os
import stat
import tomllib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vaultmem.base import appdata, disk, renaming
from vaultmem.clients import json_edit
from vaultmem.errors import ConfigError, StorageError
from vaultmem.text.encoding import decode

Table = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class FileChange:
    path: str
    change: str  # created, changed or removed
    what: str


class Plan:
    def __init__(self, *, removing: bool, top: Path) -> None:
        """`top` is the home folder or the project, which stays even if it is left empty."""
        self.removing, self._top = removing, top
        self.notes: list[str] = []
        self._files: dict[Path, tuple[bytes | None, bytes | None, str]] = {}
        self._removals: dict[Path, list[Callable[[str], str | None]]] = {}

    def text(self, path: Path, what: str, change: Callable[[str], str | None]) -> None:
        """Plan an edit that keeps the file's encoding and line ends. `change` returns None to remove the file."""
        before = path.read_bytes() if path.exists() else None
        _, planned, earlier = self._files.get(path, (None, before, ""))
        source = decode(planned if planned is not None else before or b"")
        present = "" if planned is None else source.text
        text = change(present)
        text = "" if text is None and path.is_symlink() else text
        if text != present and (text is not None or planned is not None):
            whats = ", ".join(dict.fromkeys(filter(None, [earlier, what])))
            self._files[path] = before, None if text is None else source.encode(text), whats

    def edit(self, path: Path, what: str, add: Callable[[str], str], remove: Callable[[str], str | None]) -> None:
        """Plan to add our part to a file of the user's, or to remove it."""
        self._removals.setdefault(path, []).append(remove)
        self.text(path, what, remove if self.removing else add)

    def settings(
        self,
        path: Path,
        what: str,
        add: Callable[[Table], None],
        drop: Callable[[Table], object],
        *,
        allows_comments: bool,
    ) -> None:
        """Plan an edit of a JSON file. A receipt lists what was already empty, so uninstalling prunes only ours."""
        receipt = _receipt_file(path)

        def changed(text: str, change: Callable[[Table], object]) -> tuple[Table, Table]:
            old, new = (parse_json(text, path, allows_comments=allows_comments) for _ in range(2))
            try:
                change(new)
            except _ShapeError as error:
                raise ConfigError(f"{path}: {error}. Fix that and run this again; nothing was changed.") from None
            return old, new

        def with_ours(text: str) -> str:
            old, new = changed(text, add)
            if new != old and path.exists() and not receipt.exists() and (empties := _empty_paths(old)):
                self.text(receipt, "", lambda planned: planned or json.dumps(empties))
            return text if new == old else json_edit.rewritten(text, new)

        def without_ours(text: str) -> str | None:
            old, new = changed(text, drop)
            if new == old:
                return text
            planned = self._files.get(receipt, (None, None, ""))[1]
            spared = (json.loads(planned) if planned else _load_receipt(receipt) or []) + _empty_paths(old)
            rest = json_edit.rewritten(text, _pruned(new, spared, []))
            return None if rest.strip() == "{}" and [] not in spared else rest

        self.edit(path, what, with_ours, without_ours)

    def finish(self) -> None:
        """Plan the receipts, once all the edits are known."""
        for path in [path for path in self._removals if path in self._files]:
            (before, after, what), receipt = self._files[path], _receipt_file(path, ".undo")
            original = decode(before or b"").text
            if self.removing:
                text = _restored(None if after is None else decode(after).text, receipt)
                self._files[path] = before, None if text is None else decode(before or b"").encode(text), what
                for used in (receipt, _receipt_file(path)):
                    self.text(used, "", lambda _: None)
            elif before is not None and self._without_ours(path, original) == original:
                rest = self._without_ours(path, decode(after or b"").text)
                self._put(receipt, None if rest == original else _difference(rest, original))
        for path, (before, _, what) in [*self._files.items()] if not self.removing else ():
            folder = next(parent for parent in path.parents if parent.exists())
            if what and before is None and not any(folder.iterdir()):
                self._put(_receipt_file(folder, ".was-empty"), "true")

    def _put(self, receipt: Path, text: str | None) -> None:
        self.text(receipt, "", lambda _: text)

    def _without_ours(self, path: Path, text: str) -> str | None:
        rest: str | None = text
        for remove in self._removals[path]:
            rest = rest and remove(rest)
        return rest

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
            else:
                _replace(path.resolve(), after)  # a link into a dotfiles folder stays a link
        for path, (_, after, what) in self._files.items():
            if what and after is None:
                self._remove_empty_folders(path)

    def _remove_empty_folders(self, path: Path) -> None:
        """Remove those above a removed file, except one that was there, and empty, before the install."""
        with suppress(OSError):
            for folder in path.parents:
                if folder == self._top or _receipt_file(folder, ".was-empty").exists():
                    return
                folder.rmdir()


def _replace(path: Path, data: bytes) -> None:
    """Replace a file atomically. It may hold keys, so the temporary file is private from the start."""
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    temporary = path.with_name(f"{path.name}.{os.urandom(4).hex()}")
    try:
        disk.write_file(temporary, data, 0o600 if mode or path.name.endswith((".claude.json", ".undo")) else 0o666)
        if mode:
            temporary.chmod(mode)
        renaming.replace(temporary, path, unless_changed=True)
    finally:
        temporary.unlink(missing_ok=True)


def parse_toml(text: str, path: Path) -> Table:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML ({error}). Fix that line; nothing was changed.") from None


def parse_json(text: str, path: Path, *, allows_comments: bool) -> Table:
    text = json_edit.without_comments(text) if allows_comments else text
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


# What `install` notes about a file, so that `uninstall` can leave it exactly as it was.


def _receipt_file(path: Path, kind: str = "") -> Path:
    return Path(appdata.app_folder("state"), "installs", appdata.file_name(path.name, str(path)) + kind)


def _load_receipt(receipt: Path) -> Any:
    with suppress(ValueError):
        return json.loads(appdata.load(str(receipt)))
    return None


def _difference(removed: str | None, original: str) -> str:
    """Return how to get the original from what removing our entries would leave, such as `{ }` from `{}`."""
    removed = removed or ""
    start = _common_length(removed, original)
    end = _common_length(removed[start:][::-1], original[start:][::-1])
    return json.dumps([appdata.checksum(removed), start, end, original[start : len(original) - end]])


def _restored(removed: str | None, receipt: Path) -> str | None:
    """Apply that difference, unless the file has been changed since."""
    with suppress(TypeError, ValueError):
        checksum, start, end, middle = _load_receipt(receipt)
        if checksum == appdata.checksum(text := removed or ""):
            return f"{text[:start]}{middle}{text[len(text) - end :]}"
    return removed


def _common_length(one: str, other: str) -> int:
    return next(
        (at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), min(len(one), len(other))
    )
