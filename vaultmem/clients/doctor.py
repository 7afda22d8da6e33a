"""What `doctor` says about the clients' installs and about hooks that failed."""

import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vaultmem.base import disk
from vaultmem.clients import claude, codex, config_entries, pi
from vaultmem.clients.config_entries import NAME
from vaultmem.clients.plan import Table, dig, parse_json
from vaultmem.errors import ConfigError, VaultError
from vaultmem.page.encoding import decode
from vaultmem.replies.text import lines, listed
from vaultmem.results.pages import CheckResult, Problem
from vaultmem.settings import config, project
from vaultmem.state import hook_errors

_CLIENTS = ("claude", "codex", "pi")
_TOOLS = {"claude": ("Bash", "Read", "Edit", "Write"), "codex": ("Bash", "apply_patch")}


class _Install(NamedTuple):
    """One client's files at the user's or the project's level."""

    client: str
    documents: dict[Path, Table]
    hooks_file: Path | None
    servers_file: Path
    servers_key: str = "mcpServers"

    def hooks(self) -> dict[str, list[list[str]]]:
        found: dict[str, list[list[str]]] = {}
        for event, _, _, handler in config_entries.our_handlers(self.hooks_file and self.documents[self.hooks_file]):
            found.setdefault(event, []).append(config_entries.our_words(handler))
        return found

    def is_remote(self) -> bool:
        return bool(dig(self.documents[self.servers_file], self.servers_key, NAME, "url"))

    def server(self) -> list[str]:
        entry = dig(self.documents[self.servers_file], self.servers_key, NAME)
        arguments = dig(entry, "args")
        return (
            [*map(str, [entry["command"], *(arguments if isinstance(arguments, list) else [])])]
            if dig(entry, "command")
            else []
        )


def doctor(check_vault: Callable[[], CheckResult]) -> CheckResult:
    """Check the vault and the clients. If the vault does not open, the error also has the clients' problems."""
    found = _problems(Path.cwd())
    try:
        return CheckResult(problems=[*check_vault().problems, *found])
    except VaultError as error:
        if found:
            error.args = (lines(str(error), *(f"{problem.path}: {problem.message}" for problem in found)),)
        raise


def _problems(folder: Path) -> list[Problem]:
    found = [
        _problem("hook", f"{stage} failed on {time.strftime('%Y-%m-%d %H:%M', time.localtime(when))}: {message}")
        for stage, when, message in hook_errors.recent()
    ]
    for client in _CLIENTS:
        try:
            levels = _levels(client, folder)
        except ConfigError as error:
            found.append(_problem(client, str(error).removesuffix("; nothing was changed.") + "."))
            continue
        found += [problem for level in levels for problem in _of_level(level, levels[0])]
        found += _doubled(client, levels)
    return found + installs_of_one_vault()


def installs_of_one_vault() -> list[Problem]:
    """Name the installs whose `--vault` keeps them from the added vaults. Older releases always wrote it."""
    found = []
    for client in _CLIENTS:
        with suppress(ConfigError):
            for number, level in enumerate(_levels(client, Path.cwd()) if config.load_user_config().vaults else ()):
                commands = [level.server(), *(words for own in level.hooks().values() for words in own)]
                if vault := next(filter(None, (_vault_of(tuple(words)) for words in commands)), ""):
                    again = f"`vaultmem install {client}{' --project' * number}`"
                    found.append(_problem(level.servers_file, f"{client} uses {vault} alone. For all, run {again}."))
    return found


def _levels(client: str, folder: Path) -> list[_Install]:
    local = project.checkout_of(folder) or folder
    return [_read(client, level) for level in (None, *([] if local == Path.home() else [local]))]


def plugin_file(client: str) -> Path | None:
    """Return the user's file that enables the plugin."""
    return _plugin_file([_read(client, None)])


def _problem(path: object, message: str) -> Problem:
    return Problem(path=disk.printable(str(path)), line=0, kind="agent", message=disk.printable(message))


def _read(client: str, level: Path | None) -> _Install:
    if client == "claude":
        files = claude.folder(level) / "settings.json", claude.servers_file(level)
    elif client == "codex":
        files = codex.folder(level) / "hooks.json", codex.folder(level) / "config.toml"
    else:
        return _Install(client, {pi.servers_file(level): _load(pi.servers_file(level))}, None, pi.servers_file(level))
    key = "mcp_servers" if client == "codex" else "mcpServers"
    return _Install(client, {file: _load(file) for file in files}, *files, key)


def _load(file: Path) -> Table:
    """Parse a config file, unless it does not mention vaultmem."""
    text = decode(file.read_bytes()).text if os.path.isfile(file) and os.access(file, os.R_OK) else ""
    return (codex.parse if file.suffix == ".toml" else parse_json)(text, file) if NAME in text else {}


def _of_level(level: _Install, user: _Install) -> Iterator[Problem]:
    again = f"Run `vaultmem install {level.client}{'' if level is user else ' --project'}`."
    hooks, server = level.hooks(), level.server()
    commands = {tuple(words): level.hooks_file for handlers in hooks.values() for words in handlers if words}
    commands |= {tuple(server): level.servers_file} if server else {}
    for command, file in commands.items():
        if not shutil.which(command[0]):
            yield _problem(file, f"The program {command[0]} is gone. {again}")
        elif (vault := _vault_of(command)) and not os.path.isfile(Path(vault, config.VAULT_CONFIG).expanduser()):
            yield _problem(file, f"There is no vault at {vault}. Mount its disk, or name another. {again}")
    if len(set(map(_vault_of, commands))) > 1:
        yield _problem(level.servers_file, f"The server and the hooks name different vaults. {again}")
    if missing := _missing_hooks(level):
        rerun = again.replace("`.", " --url URL`.") if level.is_remote() else again
        yield _problem(level.hooks_file, f"There is no vaultmem hook for {', '.join(missing)}. {rerun}")
    if any(len(handlers) > 1 for handlers in hooks.values()):
        yield _problem(level.hooks_file, f"A vaultmem hook is there twice. {again}")
    settings = level.documents[level.hooks_file] if level.hooks_file else {}
    if hooks and settings.get("disableAllHooks"):
        yield _problem(level.hooks_file, 'No hook runs while "disableAllHooks" is set. Remove that key.')
    if dig(settings, "mcpServers", NAME):
        yield _problem(level.hooks_file, f"A server in this file is ignored. Remove it. {again}")
    if hooks and level.client == "codex" and not _is_trusted(level):
        yield _problem(level.hooks_file, codex.TRUST)
    if level.client == "codex":
        yield from _of_codex(level, again)


def _missing_hooks(level: _Install) -> list[str]:
    """List the events, and the tools of an event, that an older or a damaged install has no hook for."""
    present = config_entries.our_handlers(level.hooks_file and level.documents[level.hooks_file])
    if not (present or (level.hooks_file and level.is_remote())):
        return []
    missing = []
    for event, wanted in config_entries.hook_groups(level.client, remote=level.is_remote()).items():
        matchers = [str(group.get("matcher") or "*") for name, _, group, _ in present if name == event]
        named = {tool for matcher in matchers for tool in re.findall(r"\w+|^\.?\*$", matcher)}
        tools = set(re.findall(r"\w+", wanted.get("matcher", ""))) & set(_TOOLS.get(level.client, ()))
        if not matchers:
            missing.append(event)
        elif not named & {"*", ".*"}:
            missing += [f"{event} of {tool}" for tool in sorted(tools - named)]
    return missing


def _of_codex(level: _Install, again: str) -> Iterator[Problem]:
    entry = dig(level.documents[level.servers_file], level.servers_key, NAME)
    if level.server() and (missing := codex.missing_variables(entry)):
        names = listed(sorted(missing, key=lambda name: name not in os.environ), 3)
        yield _problem(level.servers_file, f"Codex does not pass {names} to the server, so sync may fail. {again}")
    handlers = config_entries.our_handlers(level.hooks_file and level.documents[level.hooks_file])
    if sys.platform == "win32" and any(handler.get("command", "").startswith(("'", '"')) for *_, handler in handlers):
        yield _problem(level.hooks_file, f"PowerShell does not run a hook that starts with a quote. {again}")


def _is_trusted(level: _Install) -> bool:
    """Whether Codex has a record for each of our hooks. Only Codex can tell if its hash still fits."""
    file = codex.folder(None) / "config.toml"
    states = dig(codex.parse(decode(file.read_bytes()).text, file), "hooks", "state") if file.is_file() else None
    return all(
        dig(
            states,
            f"{level.hooks_file}:{_snake(event)}:{groups.index(group)}:{group['hooks'].index(own)}",
            "trusted_hash",
        )
        for event, groups, group, own in config_entries.our_handlers(
            level.hooks_file and level.documents[level.hooks_file]
        )
    )


def _snake(event: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()


def _vault_of(command: tuple[str, ...]) -> str:
    found = re.search(r"\0--vault[=\0]([^\0]*)", "\0".join(command))
    return found[1] if found else ""


def _plugin_file(levels: list[_Install]) -> Path | None:
    for file, document in (item for level in levels for item in level.documents.items()):
        plugins = document.get("plugins" if file.suffix == ".toml" else "enabledPlugins")
        for name, state in plugins.items() if isinstance(plugins, dict) else ():
            if name.partition("@")[0] == NAME and (state.get("enabled", True) if isinstance(state, dict) else state):
                return file
    return None


def _doubled(client: str, levels: list[_Install]) -> Iterator[Problem]:
    if (file := _plugin_file(levels)) and any(level.hooks() or level.server() for level in levels):
        yield _problem(
            file,
            "The plugin and a manual install are both present, so hooks run twice and the tools are offered twice. "
            f"Run `vaultmem uninstall {client}`, or remove the plugin.",
        )
    if sum(bool(level.hooks()) for level in levels) > 1:
        yield _problem(
            levels[1].hooks_file,
            f"Your own settings have the hooks too, so both run here. Run `vaultmem uninstall {client} --project`.",
        )
