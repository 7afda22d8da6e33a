"""Commands for routines and loops."""

from pathlib import Path

import click

from vaultmem.cli.base import Output, command, native_path, open_api
from vaultmem.replies import memory as replies
from vaultmem.results.memory import LoopOrder
from vaultmem.state import live_sessions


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


# The command for loops.


@command("loop")
@click.argument("action", type=click.Choice(["start", "status", "resume", "end"]), default="status")
@click.argument("title", default="")
@click.option("--task", "tasks", multiple=True, metavar="TEXT", help="start: a task. Repeatable.")
@click.option("--goal", default="", metavar="TEXT", help="start: what is true when it is done. Default: the title.")
@click.option("--context", multiple=True, metavar="TEXT", help="start: something that was agreed. Repeatable.")
@click.option(
    "--assume", "--assumption", "assumptions", multiple=True, metavar="TEXT", help="start: an assumption. Repeatable."
)
@click.option("--session", metavar="ID", help="The agent's session. Default: the one whose shell runs this.")
def _loop(
    action: str,
    title: str,
    tasks: tuple[str, ...],
    goal: str,
    context: tuple[str, ...],
    assumptions: tuple[str, ...],
    session: str | None,
) -> Output:
    """Keep a session at a list of tasks until they are done.

    \b
    Examples:
      vaultmem loop start "Port the tests" --task "Port the API tests" --task "Remove nose"
      vaultmem loop status
      vaultmem loop resume "Port the tests" --session ID
      vaultmem loop end
    """
    order = LoopOrder(action, title, tasks, goal, context, assumptions)
    api = open_api()
    result = api.loop(order, live_sessions.claimed_by_command(api.path, session))
    return Output(result, replies.loop(result, action))
