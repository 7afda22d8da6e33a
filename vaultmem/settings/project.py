"""The project that an agent works in, and the settings that apply there."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vaultmem.base import checkout
from vaultmem.base.regex import lazy
from vaultmem.settings import config
from vaultmem.settings.caller import Caller
from vaultmem.settings.config import CHOICES, LIMITS, UserConfig
from vaultmem.settings.project_keys import from_url, normal

PROJECT_CONFIG = ".vaultmem.toml"

_KEYS: dict[str, type] = {"project": str, **dict.fromkeys(LIMITS, int), **dict.fromkeys(CHOICES, object)}
_REMOTE = lazy(r"""^\s*\[remote "(.*)"\][^\[]*?^\s*url\s*=\s*"?([^"\r\n]+)""", re.M | re.I)


@dataclass(frozen=True)
class Project:
    key: str  # empty outside any project
    root: Path
    branch: str
    settings: UserConfig  # as they apply in this project
    warnings: list[str]

    @property
    def writes_unasked(self) -> bool:
        return self.settings.auto_capture in ("tiered", "full")


def detect(caller: Caller, vault: Path, user: UserConfig) -> Project:
    """Find the caller's project. The user's settings apply first, then the project's, then the caller's variables."""
    folder, environment = Path(caller.folder or vault), caller.environment
    folders = [folder, *folder.parents]
    repository = checkout_of(folder)
    inside = folders[: folders.index(repository) + 1] if repository else folders
    file = next((path for parent in inside if os.path.isfile(path := parent / PROJECT_CONFIG)), None)
    values, warnings = config.read_shared(file.read_bytes(), _KEYS, str(file)) if file else ({}, [])
    chosen: dict[str, Any] = {
        key: _layered(environment, key, getattr(user, key), values.get(key), str(file)) for key in CHOICES
    }
    chosen |= {key: _limit(environment, key, getattr(user, key), values.get(key)) for key in LIMITS}
    root, url, branch = _main_checkout(repository) if repository else (file.parent if file else folder, "", "")
    named = caller.project or environment.get("VAULTMEM_PROJECT") or values.get("project", "")
    nowhere = root in (vault, Path.home(), root.parent)
    key = normal(named) if named else "" if nowhere else from_url(url) or _hyphenated(root.name)
    return Project(key, root, branch, replace(user, **chosen), warnings)


def checkout_of(folder: Path) -> Path | None:
    return Path(root) if (root := checkout.root_of(str(folder))) else None


def _layered(environment: Mapping[str, str], key: str, own: str | bool, projects: object, where: str) -> str | bool:
    """Choose a setting's value. A project can only capture less, and cannot turn on what the user has turned off."""
    if given := environment.get(name := f"VAULTMEM_{key.upper()}"):
        return config.choice(key, given, name)
    wanted = own if projects is None else config.choice(key, projects, where)
    is_free = key in ("context_loading", "capture_review_point") and own != "off"
    return wanted if is_free else min(own, wanted, key=CHOICES[key].index)


def _limit(environment: Mapping[str, str], key: str, own: int, projects: int | None) -> int:
    if given := environment.get(name := f"VAULTMEM_{key.upper()}"):
        return config.whole_number(given, name)
    return max(own if projects is None else min(own, projects), 0)


def _hyphenated(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower()).strip("-")


def _main_checkout(repository: Path) -> tuple[Path, str, str]:
    """Return the main checkout's folder, its remote's URL and our branch, without loading a git library."""
    git, branch = repository / ".git", ""
    with suppress(OSError, ValueError):
        if git.is_file():  # a worktree or a submodule
            git = repository / git.read_text(encoding="utf-8").partition("gitdir:")[2].strip()
        if (git / "HEAD").is_file():
            branch = (git / "HEAD").read_text(encoding="utf-8", errors="replace").partition("refs/heads/")[2].strip()
        if (git / "commondir").is_file():
            git = (git / (git / "commondir").read_text(encoding="utf-8").strip()).resolve()
            repository = git.parent if git.name == ".git" else git.with_name(git.stem)
        urls = dict(_REMOTE.findall((git / "config").read_text(encoding="utf-8", errors="replace")))
        return repository, urls.get("origin", next(iter(urls.values()), "")).strip(), branch
    return repository, "", branch
