"""Several machines on one remote, with a ledger of every line that was added or deleted.

Each line carries a unique word. The state machine test and the sync benchmark both drive it.
"""

import re
from collections import defaultdict
from itertools import count

from tests.helpers import git
from vaultmem import SyncError, Vault

WORD = re.compile(r"w\d+x")


class Fleet:
    EDITS = ("add", "add", "append", "append", "reword", "remove", "create", "move", "delete")

    def __init__(self, folder, machines, pages):
        self.bare = folder / "remote.git"
        self.added, self.deleted, self.flagged = set(), set(), set()
        self.offline, self.stops, self.conflicts = set(), 0, set()
        self._moved = defaultdict(set)  # the words that left each path in a move
        self._serial = count()
        git(folder, "init", "-q", "--bare", self.bare)
        first = Vault.clone(self.bare, folder / "m0")
        for number in range(pages):
            self._save(first.path / f"page{number}.md", [self._new_line() for _ in range(4)])
        first.sync()
        self.vaults = [first, *(Vault.clone(self.bare, folder / f"m{number}") for number in range(1, machines))]

    def _new_line(self):
        self.added.add(word := f"w{next(self._serial)}x")
        return f"- note {word}\n"

    def _save(self, file, lines):
        file.write_bytes("".join(lines).encode())

    def edit(self, machine, action, page, line):
        root = self.vaults[machine].path
        pages = sorted(root.glob("page*.md"))
        free = root / f"page{line % (len(pages) + 5)}.md"
        if action == "create" or not pages:
            if not free.exists():
                self._save(free, [self._new_line()])
            return
        file = pages[page % len(pages)]
        lines = file.read_bytes().decode().splitlines(keepends=True)
        items = [number for number, text in enumerate(lines) if text.startswith("- ")]
        at = items[line % len(items)] if items else len(lines)
        if action == "move":
            if not free.exists():
                self._moved[file.name].update(WORD.findall("".join(lines)))
                file.rename(free)
            return
        if action == "delete":
            self.deleted.update(WORD.findall("".join(lines)))
            file.unlink()
            return
        if action == "append":
            at = items[-1] + 1 if items else at
        if action in ("reword", "remove") and items:
            self.deleted.update(WORD.findall(lines.pop(at)))
        if action != "remove":
            lines.insert(at, self._new_line())
        self._save(file, lines)

    def toggle_network(self, machine):
        self.offline ^= {machine}
        url = self.bare.with_name("unreachable") if machine in self.offline else self.bare
        git(self.vaults[machine], "remote", "set-url", "origin", url)

    def sync(self, machine):
        vault = self.vaults[machine]
        try:
            result = vault.sync(allow_deletions=True)
        except SyncError:
            self.stops += machine not in self.offline
            return
        for path in result.conflicts:
            text = (vault.path / path).read_bytes().decode()
            self.conflicts.update((path, mark) if "page" in mark else mark for mark in re.findall("%%.*?%%", text))
            quoted = "".join(re.findall("^> .*", text, re.M))
            self.flagged.update(WORD.findall(text if "%%page" in text else quoted))
            if "%%page" in text:  # a move that is not sure leaves both pages, and flags the old one
                self.flagged.update(self._moved[path])

    def settle(self):
        for machine in sorted(self.offline):
            self.toggle_network(machine)
        for machine in [*range(len(self.vaults))] * 2:
            self.sync(machine)

    def present(self):
        return {word for file in self.vaults[0].path.glob("*.md") for word in WORD.findall(file.read_bytes().decode())}

    def lost(self):
        return self.added - self.deleted - self.present()

    def returned(self):
        """Deleted lines that are back, other than in a callout or in a page that was kept and flagged."""
        return (self.deleted & self.present()) - self.flagged

    def close(self):
        for vault in self.vaults:
            vault.close()
