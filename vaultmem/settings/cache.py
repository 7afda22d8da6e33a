"""The vault, project and settings that apply in one folder. Working them out is slow, so they are cached."""

import json
import os
from contextlib import suppress

from vaultmem import __version__
from vaultmem.base import appdata
from vaultmem.errors import NotFoundError

_VAULT_CONFIG = ".vaultmem/config.toml"


class Profile:
    root: str
    projects: list[str]  # the project's key, then its earlier ones; empty outside any project
    review: bool
    auto_capture: str
    context_loading: str
    prompt_enrichment: bool
    capture_buffer: bool
    capture_review_point: str
    max_loop_stops: int

    def __init__(self, values: dict[str, object]) -> None:
        vars(self).update(values)
        self.cache, self.state = (appdata.vault_folder(kind, self.root) for kind in ("cache", "state"))


def load(vault: str | None, folder: str, *, afresh: bool = False) -> Profile:
    settings = sorted(item for item in os.environ.items() if item[0].startswith("VAULTMEM_"))
    named = vault or os.environ.get("VAULTMEM_VAULT")
    request = repr([__version__, named and os.path.realpath(named), folder, settings])
    file = os.path.join(appdata.app_folder("cache"), "profiles", appdata.checksum(request))
    with suppress(ValueError, KeyError, TypeError):
        sources, values = json.loads(appdata.load(file))
        if not afresh and sources == _sources(values["root"], folder):
            return Profile(values)
    values = _work_out(vault, folder)
    with suppress(OSError):
        appdata.save(file, json.dumps([_sources(str(values["root"]), folder), values]))
    return Profile(values)


def _sources(root: str, folder: str) -> str:
    """A checksum of every file that a profile depends on."""
    files, inner = [appdata.user_config(), os.path.join(root, _VAULT_CONFIG)], ""
    while folder != inner:
        files += [os.path.join(folder, name) for name in (".vaultmem.toml", ".git", ".git/config")]
        inner, folder = folder, os.path.dirname(folder)
    return appdata.checksum("\0".join(map(appdata.load, files)))


def _work_out(vault: str | None, folder: str) -> dict[str, object]:
    from pathlib import Path

    from vaultmem.settings import config, project, project_keys

    root = config.locate_vault(vault)
    if not (file := root / config.VAULT_CONFIG).is_file():
        raise NotFoundError(f"There is no vault at {root}. Mount its disk, or run `vaultmem install` for another.")
    shared = config.parse_vault_config(file.read_bytes(), str(file))
    found = project.detect(Path(folder), root, config.load_user_config())
    return {
        "root": str(root),
        "projects": project_keys.all_keys(found.key, shared.projects),
        "review": shared.review,
        "auto_capture": found.auto_capture,
        **vars(found.hooks),
    }
