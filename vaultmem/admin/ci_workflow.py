"""`review workflow`: the CI job that lints a proposal, for GitHub, Gitea and Forgejo Actions."""

import json
import re
from collections.abc import Iterator
from importlib import metadata
from urllib.parse import urlsplit

from vaultmem.errors import InvalidInputError
from vaultmem.results.pages import Problem
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction
from vaultmem.text import secrets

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

_DISTRIBUTION = "vaultmem-git"
_EXAMPLE = "`vaultmem review workflow git+https://HOST/PATH@COMMIT`"
_NAME = r"(?P<name>[A-Za-z0-9][\w.-]*) *(?:\[[\w, -]*\])? *"
_URL = rf"(?:{_NAME}@ *)?(?P<url>(?:git\+(?:https?|ssh)|https?)://[\w.~:/@#&=%+\[\]?-]+)"
_COMMIT = r"[0-9a-f]{7,64}"
# A branch cannot be told from a tag by its name, so a tag has to look like a version or be given in full.
_VERSION = r"(?:[\w-]+[-_/])?(?:v\d+(?:\.\d+)*|\d+(?:\.\d+)+)(?:[-.]?(?:a|b|rc|alpha|beta|post|dev)\.?\d*)?"


def write(transaction: Transaction, source: str | None) -> list[str]:
    """Commit the workflow. `source` is what pip installs from; the default is where this install came from."""
    store = transaction.store
    # Gitea and Forgejo read .github only where they find no folder of their own.
    existing = (folder for folder in _FOLDERS if store.worktree.folder.lstat(folder))
    path = f"{next(existing, _FOLDERS[-1])}/{_FILE}"
    before = store.worktree.read(path)
    if before is not None and _HEADER.strip().encode() not in before:
        raise InvalidInputError(f"{path} exists, and vaultmem did not write it. Move it aside, or keep it.")
    pinned = checked_source(source) if source else source_of_this_install()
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
            if match and _is_unpublished(match[1]):
                message = (
                    "It installs vaultmem by a name that is not vaultmem's on the package index, so whoever holds "
                    "the name can run code in your CI. Run `vaultmem review workflow git+https://HOST/PATH@COMMIT`, "
                    "or delete the file."
                )
                yield Problem(path=path, line=number, kind="workflow", message=message)


# Where CI may install vaultmem from: one exact version, at an address that is safe to commit.


def checked_source(source: str) -> str:
    """Return a source that the user named, or refuse it. No refusal repeats it, as it may hold a credential."""
    source = source.strip()
    if _is_unpublished(source):
        raise InvalidInputError(
            f"vaultmem is not on the public package index: `vaultmem` there is another project, and anyone could "
            f"register `{_DISTRIBUTION}`. Give its repository and a commit or tag: {_EXAMPLE}."
        )
    if re.fullmatch(rf"{_NAME}===? *\d[\w.!+]*", source, re.A):
        return source
    match = re.fullmatch(_URL, source, re.A)
    if not match:
        raise InvalidInputError(
            f"CI cannot install one exact version from that. Give an address that it can reach, as in {_EXAMPLE}, "
            "or NAME==VERSION of a package that you publish."
        )
    if _may_hold_credential(match["url"]):
        raise InvalidInputError(
            "That address has a login, a token or a query, and would be committed. Give it without; "
            "for a private repository, add a step to the workflow that signs in with a CI secret."
        )
    if not _is_pinned(match["url"]):
        raise InvalidInputError(
            "What is at that address can change. End a `git+` address with @COMMIT, @v1.2.3 or @refs/tags/TAG, "
            "and an archive's with #sha256=HASH."
        )
    return source


def source_of_this_install() -> str:
    """Return the repository and commit, or the archive and hash, that the installer recorded."""
    try:
        origin = json.loads(metadata.distribution(_DISTRIBUTION).read_text("direct_url.json") or "{}")
        url = re.sub(r"(?<=://)(?!git@)[^/]*@", "", origin["url"])
        options = [f"subdirectory={origin['subdirectory']}"] if "subdirectory" in origin else []
        if "vcs_info" in origin:
            url = f"git+{url}@{origin['vcs_info']['commit_id']}"
        elif digest := origin["archive_info"].get("hashes", {}).get("sha256"):
            options.insert(0, f"sha256={digest}")
        return checked_source(f"{url}#{'&'.join(options)}" if options else url)
    except (metadata.PackageNotFoundError, KeyError, ValueError, InvalidInputError):
        raise InvalidInputError(
            "This vaultmem was not installed from an address that CI can reach, so nothing was written. "
            f"Give its repository and a commit or tag: {_EXAMPLE}."
        ) from None


def _is_unpublished(source: str) -> bool:
    """Whether pip would look for one of vaultmem's own names in the package index."""
    match = re.fullmatch(rf"{_NAME}(?:[=<>!~(;].*)?", source.strip())
    return bool(match and re.sub(r"[-_.]+", "-", match["name"]).lower() in ("vaultmem", _DISTRIBUTION))


def _may_hold_credential(url: str) -> bool:
    login = url.split("/")[2].rpartition("@")[0]
    is_ssh_user = url.startswith("git+ssh:") and ":" not in login
    return bool((login and not is_ssh_user) or "?" in url or secrets.find(url))


def _is_pinned(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    if url.startswith("git+"):
        return bool(re.fullmatch(rf".+@(?:{_COMMIT}|{_VERSION}|refs/tags/.+)", parts.path))
    has_version = re.fullmatch(rf".*(?:\.whl|/(?:{_COMMIT}|{_VERSION})\.(?:tar\.gz|zip))", parts.path)
    return bool(has_version or re.search(r"sha256=[0-9a-f]{64}", parts.fragment))
