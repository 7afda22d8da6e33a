"""The settings that apply to one caller, cached for the hooks, which have no time to parse TOML."""

import json
import os
from contextlib import suppress

from vaultmem.base import appdata
from vaultmem.errors import NotFoundError
from vaultmem.settings.caller import Caller

_VERSION = 4  # raise it with any change to the values
_VAULT_CONFIG = ".vaultmem/config.toml"


class Settings:
    root: str
    project: str  # its key; empty outside any project
    code_root: str
    repository: str
    is_unnamed: bool
    renamed_projects: dict[str, str]
    review: bool
    auto_capture: str
    context_loading: str
    prompt_enrichment: bool
    capture_buffer: bool
    capture_review_point: str
    max_loop_stops: int
    max_unasked_tokens: int

    def __init__(self, values: dict[str, object]) -> None:
        vars(self).update(values)
        self.state = appdata.vault_folder("state", self.root)


def folder() -> str:
    return os.path.join(appdata.app_folder("cache"), "profiles")


def load(vault: str | None, caller: Caller, *, refresh: bool = False) -> Settings:
    """Return the cached settings, unless a file that they came from has changed."""
    named = vault or caller.environment.get("VAULTMEM_VAULT")
    place = [named and os.path.realpath(named), caller.folder, caller.project]
    request = repr([_VERSION, *place, sorted(caller.environment.items())])
    file = os.path.join(folder(), appdata.checksum(request))
    with suppress(ValueError, KeyError, TypeError):
        checksum, values = json.loads(appdata.load(file))
        if not refresh and checksum == _checksum_of_files(values["root"], caller.folder):
            return Settings(values)
    values = _read_files(named, caller)
    with suppress(OSError):
        appdata.save(file, json.dumps([_checksum_of_files(str(values["root"]), caller.folder), values]))
    return Settings(values)


def _checksum_of_files(root: str, parent: str) -> str:
    files, inner = [appdata.user_config(), os.path.join(root, _VAULT_CONFIG)], ""
    while parent != inner:
        files += [os.path.join(parent, name) for name in (".vaultmem.toml", ".git", ".git/config")]
        inner, parent = parent, os.path.dirname(parent)
    return appdata.checksum("\0".join(map(appdata.load, files)))


def _read_files(vault: str | None, caller: Caller) -> dict[str, object]:
    from vaultmem.settings import config, project

    root = config.locate_vault(vault)
    if not (file := root / config.VAULT_CONFIG).is_file():
        raise NotFoundError(f"There is no vault at {root}. Mount its disk, or run `vaultmem install` for another.")
    shared = config.parse_vault_config(file.read_bytes(), str(file))
    found = project.detect(caller, root, config.load_user_config())
    values = {key: getattr(found.settings, key) for key in (*config.CHOICES, *config.LIMITS)}
    return values | {
        "root": str(root),
        "project": found.key,
        "code_root": found.code_root,
        "repository": found.repository,
        "is_unnamed": found.is_unnamed,
        "renamed_projects": shared.projects,
        "review": shared.review,
    }
