"""The command for loops."""

import click

from vaultmem.cli.base import Output, command, open_api
from vaultmem.replies import memory as replies
from vaultmem.results.memory import LoopOrder
from vaultmem.state import live_sessions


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
def loop(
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
