"""`review workflow`: the CI job that lints a proposal, for GitHub, Gitea and Forgejo Actions."""

import json
import re
from collections.abc import Iterator

from vaultmem.admin import install_source
from vaultmem.errors import InvalidInputError
from vaultmem.results.pages import Problem
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction

_FOLDERS = (".forgejo/workflows", ".gitea/workflows", ".github/workflows")
_FILE = "vaultmem.yml"
_HEADER = "# Written by `vaultmem review workflow`. Remove this line to keep your own edits.\n"
_WORKFLOW = """\
name: vaultmem
on: pull_request
permissions:
  contents: read
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install vaultmem
        # -I, so that no file in the proposal can stand in for pip.
        run: python -I -m pip install -- "$SOURCE"
        env:
          SOURCE: @SOURCE@
      - name: Check what this proposal changes
        run: vaultmem --vault . lint --base "origin/$BASE" --format github
        env:
          BASE: ${{ github.base_ref }}
"""


def write(transaction: Transaction, source: str | None) -> list[str]:
    """Commit the workflow. `source` is what pip installs from; the default is where this install came from."""
    store = transaction.store
    # Gitea and Forgejo read .github only where they find no folder of their own.
    existing = (folder for folder in _FOLDERS if store.worktree.folder.lstat(folder))
    path = f"{next(existing, _FOLDERS[-1])}/{_FILE}"
    before = store.worktree.read(path)
    if before is not None and _HEADER.strip().encode() not in before:
        raise InvalidInputError(f"{path} exists, and vaultmem did not write it. Move it aside, or keep it.")
    pinned = install_source.checked(source) if source else install_source.of_this_install()
    data = (_HEADER + _WORKFLOW.replace("@SOURCE@", json.dumps(pinned))).encode()
    if before != data:
        transaction.put_file(path, before, data)
        transaction.commit("workflow", "Lint proposals in CI", episode="")
    return [
        f"Wrote {path}. Run `vaultmem sync` to share it. On GitHub, a token needs the `workflow` scope to push it.",
        f"It installs {pinned}, which CI must be able to read. For another, run `vaultmem review workflow SOURCE`.",
    ]


def workflow_problems(store: Store) -> Iterator[Problem]:
    """Find generated workflows that install vaultmem by a name that anyone could register."""
    for path in (f"{folder}/{_FILE}" for folder in _FOLDERS):
        lines = (store.worktree.read(path) or b"").decode(errors="replace").splitlines()
        for number, line in enumerate(lines, 1):
            match = re.match(r"""\s*SOURCE: *["']?([^"'#]*)""", line)
            if match and install_source.is_unpublished(match[1]):
                message = (
                    "It installs vaultmem by a name that is not vaultmem's on the package index, so whoever holds "
                    "the name can run code in your CI. Run `vaultmem review workflow git+https://HOST/PATH@COMMIT`, "
                    "or delete the file."
                )
                yield Problem(path=path, line=number, kind="workflow", message=message)
