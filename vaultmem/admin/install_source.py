"""Where CI may install vaultmem from: one exact version, at an address that is safe to commit."""

import json
import re
from importlib import metadata
from urllib.parse import urlsplit

from vaultmem.errors import InvalidInputError
from vaultmem.text import secrets

_DISTRIBUTION = "vaultmem-git"
_EXAMPLE = "`vaultmem review workflow git+https://HOST/PATH@COMMIT`"
_NAME = r"(?P<name>[A-Za-z0-9][\w.-]*) *(?:\[[\w, -]*\])? *"
_URL = rf"(?:{_NAME}@ *)?(?P<url>(?:git\+(?:https?|ssh)|https?)://[\w.~:/@#&=%+\[\]?-]+)"
_COMMIT = r"[0-9a-f]{7,64}"
# A branch cannot be told from a tag by its name, so a tag has to look like a version or be given in full.
_VERSION = r"(?:[\w-]+[-_/])?(?:v\d+(?:\.\d+)*|\d+(?:\.\d+)+)(?:[-.]?(?:a|b|rc|alpha|beta|post|dev)\.?\d*)?"


def checked(source: str) -> str:
    """Return a source that the user named, or refuse it. No refusal repeats it, as it may hold a credential."""
    source = source.strip()
    if is_unpublished(source):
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


def of_this_install() -> str:
    """Return the repository and commit, or the archive and hash, that the installer recorded."""
    try:
        origin = json.loads(metadata.distribution(_DISTRIBUTION).read_text("direct_url.json") or "{}")
        url = re.sub(r"(?<=://)(?!git@)[^/]*@", "", origin["url"])
        options = [f"subdirectory={origin['subdirectory']}"] if "subdirectory" in origin else []
        if "vcs_info" in origin:
            url = f"git+{url}@{origin['vcs_info']['commit_id']}"
        elif digest := origin["archive_info"].get("hashes", {}).get("sha256"):
            options.insert(0, f"sha256={digest}")
        return checked(f"{url}#{'&'.join(options)}" if options else url)
    except (metadata.PackageNotFoundError, KeyError, ValueError, InvalidInputError):
        raise InvalidInputError(
            "This vaultmem was not installed from an address that CI can reach, so nothing was written. "
            f"Give its repository and a commit or tag: {_EXAMPLE}."
        ) from None


def is_unpublished(source: str) -> bool:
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
