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
    return Output(open_api().add_routine(Path(file)), replies.stored)


@command("reject")
@click.argument("routine", metavar="ID")
def reject(routine: str) -> Output:
    """Retire a routine that is wrong.

    \b
    Example:
      vaultmem reject deploy-staging
    """
    return Output(open_api().retire_routine(routine), replies.stored)


@command("supersede")
@click.argument("routine", metavar="ID")
@click.option("--by", required=True, metavar="ID", help="The routine that takes its place.")
def supersede(routine: str, by: str) -> Output:
    """Retire a routine in favour of another.

    \b
    Example:
      vaultmem supersede deploy-staging --by deploy-staging-v2
    """
    return Output(open_api().retire_routine(routine, by), replies.stored)


@command("stats")
@click.argument("routine", metavar="[ID]", required=False)
def stats(routine: str | None) -> Output:
    """Show the routines' uses and rejections.

    \b
    Example:
      vaultmem stats deploy-staging
    """
    return Output(open_api().routine_stats(routine), replies.stats)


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
    return Output(open_api().promote(routine, client, folder), replies.promoted)
