"""The command that a new user runs first."""

import sys

import click

from vaultmem.cli import terminal
from vaultmem.cli.base import AGENT, Output, chosen_vault, command
from vaultmem.settings.caller import Caller


@command("setup")
@click.option("--yes", "-y", is_flag=True, help="Do it without asking.")
@click.option("--dry-run", is_flag=True, help="Only show the plan.")
@click.option("--no-model", is_flag=True, help="Do not download the embedding model.")
def setup(yes: bool, dry_run: bool, no_model: bool) -> Output:
    """Make a vault, connect your agents, and bring in what you have.

    Run it in a project. It shows its plan and asks first, says how to undo each part, and can be run again.

    \b
    Examples:
      vaultmem setup
      vaultmem --vault ~/Documents/Notes setup --yes
    """
    from vaultmem.clients import planning, report, running

    caller = Caller.of_this_process(AGENT)
    plan, answer = planning.plan(chosen_vault(), caller, model=not no_model), "y"
    if dry_run:
        return Output(plan, report.plan)
    if not (yes or sys.stdin.isatty()):
        terminal.print_error("Nothing was changed, since there is no terminal to ask on. Add --yes to go ahead.")
        return Output(plan, report.plan, failed=True)
    if not yes:
        click.echo(report.plan(plan), err=True)
        choices = click.Choice(["y", "n", "c"], case_sensitive=False)
        answer = click.prompt("\nGo ahead? Yes, no, or choose the steps", "y", type=choices, err=True)
    if answer == "n":
        return Output(plan, "Nothing was changed.")
    with terminal.progress_bar() as progress:
        done = running.run(
            plan, caller, lambda step: answer == "y" or click.confirm(f"{step.plan}?", True, err=True), progress
        )
    return Output(done, report.outcome, failed=any(step.state == "failed" for step in done.steps))
