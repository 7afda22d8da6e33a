"""Commands for routines."""

from pathlib import Path

import click

from vaultmem.cli.base import Output, command, native_path, open_api
from vaultmem.replies import memory as replies


@command("add")
@click.argument("file", callback=native_path)
def add(file: str) -> Output:
    """Check a routine's card and file it.

    \b
    Example:
      vaultmem add deploy-staging.md
    """
    result = open_api().add_routine(Path(file))
    return Output(result, replies.stored(result))


@command("reject")
@click.argument("routine", metavar="ID")
def reject(routine: str) -> Output:
    """Retire a routine that is wrong.

    \b
    Example:
      vaultmem reject deploy-staging
    """
    result = open_api().retire_routine(routine)
    return Output(result, replies.stored(result))


@command("supersede")
@click.argument("routine", metavar="ID")
@click.option("--by", required=True, metavar="ID", help="The routine that takes its place.")
def supersede(routine: str, by: str) -> Output:
    """Retire a routine in favour of another.

    \b
    Example:
      vaultmem supersede deploy-staging --by deploy-staging-v2
    """
    result = open_api().retire_routine(routine, by)
    return Output(result, replies.stored(result))


@command("stats")
@click.argument("routine", metavar="[ID]", required=False)
def stats(routine: str | None) -> Output:
    """Show the routines' uses and rejections.

    \b
    Example:
      vaultmem stats deploy-staging
    """
    result = open_api().routine_stats(routine)
    return Output(result, replies.stats(result))


@command("promote")
@click.argument("routine", metavar="ID")
@click.option(
    "--client", type=click.Choice(["claude", "codex"]), default="claude", help="Whose skills. Default: claude."
)
@click.option(
    "--to", "folder", metavar="PATH", callback=native_path, help="Another skills folder, such as a project's."
)
def promote(routine: str, client: str, folder: str | None) -> Output:
    """Write a well-used routine out as a SKILL.md.

    \b
    Example:
      vaultmem promote deploy-staging --client codex
    """
    result = open_api().promote(routine, client, folder)
    return Output(result, replies.promoted(result))
