"""The settings that apply to one caller, cached for the hooks, which have no time to parse TOML."""

import json
import os
from collections import namedtuple
from contextlib import suppress

from vaultmem.base import appdata
from vaultmem.errors import NotFoundError, VaultError
from vaultmem.settings.caller import Caller
from vaultmem.settings.vault_names import DOCS

_VERSION = 6  # raise it with any change to the values
_VAULT_CONFIG = ".vaultmem/config.toml"


class Place(namedtuple("Place", "name prefix root renamed_projects review docs")):
    """A vault, or the project's docs."""

    name: str
    prefix: str  # of its pages' addresses
    root: str
    renamed_projects: dict[str, str]
    review: bool
    docs: list[str]  # the folders; empty for a vault


class Settings:
    root: str  # of the default vault, or the one that is used alone
    is_alone: bool
    places: list[Place]  # that are there
    roots: list[str]  # of the vaults in play, also the missing ones
    project: str  # its key; empty outside any project
    code_root: str
    repository: str
    is_unnamed: bool
    auto_capture: str
    context_loading: str
    prompt_enrichment: bool
    capture_buffer: bool
    capture_review_point: str
    max_loop_stops: int
    max_unasked_tokens: int

    def __init__(self, values: dict[str, object]) -> None:
        vars(self).update(values)
        self.places = [Place(*place) for place in self.places]
        self.state = appdata.vault_folder("state", self.root)


def folder() -> str:
    return os.path.join(appdata.app_folder("cache"), "profiles")


def load(vault: str | None, caller: Caller, *, refresh: bool = False) -> Settings:
    """Return the cached settings, unless a file that they came from has changed."""
    named = vault or caller.environment.get("VAULTMEM_VAULT")
    place = [bool(vault), named and os.path.realpath(named), caller.folder, caller.project]
    request = repr([_VERSION, *place, sorted(caller.environment.items())])
    file = os.path.join(folder(), appdata.checksum(request))
    with suppress(ValueError, KeyError, TypeError):
        checksum, values = json.loads(appdata.load(file))
        if not refresh and checksum == _checksum_of_files(values["roots"], caller.folder):
            return Settings(values)
    values = _read_files(vault, caller)
    settings = Settings(values)
    with suppress(OSError):
        appdata.save(file, json.dumps([_checksum_of_files(settings.roots, caller.folder), values]))
    return settings


def _checksum_of_files(roots: list[str], parent: str) -> str:
    files, inner = [appdata.user_config(), *(os.path.join(root, _VAULT_CONFIG) for root in roots)], ""
    while parent != inner:
        files += [os.path.join(parent, name) for name in (".vaultmem.toml", ".git", ".git/config")]
        inner, parent = parent, os.path.dirname(parent)
    return appdata.checksum("\0".join(map(appdata.load, files)))


def _read_files(vault: str | None, caller: Caller) -> dict[str, object]:
    from vaultmem.settings import config, project

    root, user = config.locate_vault(vault or caller.environment.get("VAULTMEM_VAULT")), config.load_user_config()
    found, is_alone = project.detect(caller, root, user), config.is_alone(vault, root)
    roots = dict.fromkeys([root, *(one.root for one in user.vaults if not is_alone and one.applies_in(found.own_key))])
    places, faults = [], []
    for one in roots:
        try:
            if not (file := one / config.VAULT_CONFIG).is_file():
                raise NotFoundError(
                    f"There is no vault at {one}. Mount its disk, or run `vaultmem install` for another."
                )
            shared, name = config.parse_vault_config(file.read_bytes(), str(file)), user.name_of(one)
            places.append(Place(name, f"{name}:" * (len(roots) > 1), str(one), shared.projects, shared.review, []))
        except (VaultError, OSError) as error:  # the briefing tells of it
            faults.append(error)
    if not places:
        raise faults[0]
    places += [Place(DOCS, f"{DOCS}:", found.code_root, {}, False, found.docs)] if found.docs else []
    values = {key: getattr(found.settings, key) for key in (*config.CHOICES, *config.LIMITS)}
    return values | {
        "root": str(root),
        "is_alone": is_alone,
        "places": places,
        "roots": [*map(str, roots)],
        "project": found.key,
        "code_root": found.code_root,
        "repository": found.repository,
        "is_unnamed": found.is_unnamed,
    }
