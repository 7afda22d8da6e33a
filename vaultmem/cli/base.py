"""What every command shares: the vault, `--json`, and one clear message for a failure."""

import functools
import os
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from vaultmem import __version__
from vaultmem.base import disk
from vaultmem.cli import terminal
from vaultmem.errors import VaultError

if TYPE_CHECKING:
    from vaultmem.memory.front import Memory
    from vaultmem.vault import Vault

AGENT = "cli"
_MODULES = ("sharing", "pages", "maintenance", "review", "memories", "routines", "loops", "clients", "serving")
# So that a query such as --no-cache, or text that starts with a dash, is not taken for an option.
FREE_TEXT = {"context_settings": {"ignore_unknown_options": True}}


class Output(NamedTuple):
    result: object  # for --json
    text: str
    failed: bool = False


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        for module in _MODULES:
            import_module(f"vaultmem.cli.{module}")
        return list(self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Importing a module registers its commands. No more are imported than it takes."""
        for module in _MODULES:
            if cmd_name not in self.commands:
                import_module(f"vaultmem.cli.{module}")
        return self.commands.get(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with disk.explained():
                return super().invoke(ctx)
        except VaultError as error:
            if isinstance(error.__cause__, BrokenPipeError):
                raise error.__cause__ from None  # click leaves quietly, as after `| head`
            terminal.complain(str(error))
            ctx.exit(1)


def native_path(_: click.Context, __: click.Parameter, path: str | None) -> str | None:
    """Back from UTF-8 to what the file system takes in this locale."""
    return path and os.fsdecode(disk.to_bytes(path))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option(
    "--vault",
    metavar="PATH",
    callback=native_path,
    help="The vault. Default: $VAULTMEM_VAULT, else the first one made or cloned.",
)
@click.version_option(__version__, message="vaultmem %(version)s")
def cli(vault: str | None) -> None:
    """Memory for coding agents, kept as Markdown in a git repository.

    \b
    Examples:
      vaultmem init ~/vault
      vaultmem recall "how do we deploy?"
      vaultmem sync
    """


def chosen_vault() -> str | None:
    path: str | None = click.get_current_context().find_root().params["vault"]
    return path


def open_memory() -> "Memory":
    from vaultmem.memory.front import Memory
    from vaultmem.state import live_sessions

    vault = open_vault()
    return Memory(vault, live_sessions.of_command(vault.path))


def open_vault() -> "Vault":
    """Its commits carry no episode. For a write, use `open_memory().vault`."""
    from vaultmem.vault import Vault

    return attach(Vault(chosen_vault(), agent=AGENT))


def attach(vault: "Vault") -> "Vault":
    """Close the vault when the command ends, and show its long work."""
    context = click.get_current_context()
    context.call_on_close(vault.close)
    vault._store.index.progress = context.with_resource(terminal.progress_bar())
    for warning in vault._store.warnings() if context.command.name not in ("status", "doctor") else ():
        terminal.complain(warning, label="Warning")
    return vault


def command(name: str, **settings: Any) -> Callable[[Callable[..., Output | None]], click.Command]:
    """Register a function that returns what to print."""

    def register(function: Callable[..., Output | None]) -> click.Command:
        @functools.wraps(function)
        def run(as_json: bool, **arguments: Any) -> None:
            if output := function(**arguments):
                terminal.show(output.result, output.text, as_json=as_json)
                if output.failed:
                    click.get_current_context().exit(1)

        registered: click.Command = cli.command(name, **settings)(run)
        registered.params.append(click.Option(["--json", "as_json"], is_flag=True, help="Print the result as JSON."))
        return registered

    return register
