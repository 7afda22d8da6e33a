"""The command that puts vaults beside the default one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from vaultmem.api.public import manage_vaults
from vaultmem.cli.base import AGENT, Output, command, native_path
from vaultmem.replies import pages as replies
from vaultmem.settings.caller import Caller

if TYPE_CHECKING:
    from collections.abc import Sequence


def scope_options(function: Callable[..., Any]) -> Callable[..., Any]:
    projects = click.option(
        "--project",
        "projects",
        multiple=True,
        metavar="KEY",
        help="Use it in this project, or in all that match, as with 'github.com/acme/*'. Repeatable.",
    )
    read_only = click.option("--read-only", is_flag=True, help="Only read and pull it.")
    auto_push = click.option("--auto-push", is_flag=True, help="Push each write by itself, with no step by you.")
    return projects(read_only(auto_push(function)))


def managed(
    action: str, name: str | None, path: str | None, projects: "Sequence[str]", read_only: bool, auto_push: bool
) -> Output:
    from vaultmem.clients import doctor

    result = manage_vaults(Caller.of_this_process(AGENT), action, name, path, projects, read_only, auto_push)
    result.notes.extend(problem.message for problem in doctor.installs_of_one_vault())
    return Output(result, replies.vault_list)


@command("vaults")
@click.argument("action", type=click.Choice(["list", "add", "remove"]), default="list")
@click.argument("name", required=False)
@click.argument("path", required=False, callback=native_path)
@scope_options
def vaults(
    action: str, name: str | None, path: str | None, projects: tuple[str, ...], read_only: bool, auto_push: bool
) -> Output:
    """Put a team's vault beside your own.

    In its projects it is searched too, and takes the project's facts and pages. With no --project it is searched
    everywhere, and written to only with --to. Changes reach the team when you run `vaultmem sync`.
    Adding a vault again replaces its options.

    \b
    Examples:
      vaultmem vaults add team ~/team-memory --project 'github.com/acme/*'
      vaultmem vaults add default ~/vault
      vaultmem vaults remove team
    """
    return managed(action, name, path, projects, read_only, auto_push)
