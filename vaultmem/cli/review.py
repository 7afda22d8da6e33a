"""The command for teams that review memory as pull requests."""

from typing import TYPE_CHECKING

import click

from vaultmem.cli.base import Output, command, open_api
from vaultmem.replies import pages as replies

if TYPE_CHECKING:
    from vaultmem.results.pages import ReviewAction


@command("review")
@click.argument(
    "action", type=click.Choice(["status", "on", "off", "open", "withdraw", "restore", "workflow"]), default="status"
)
@click.argument("target", required=False)
def review(action: "ReviewAction", target: str | None) -> Output:
    """Propose changes as pull requests.

    It acts on the project's team vault, if there is one.

    \b
    status             What is pending, and its state. The default.
    on, off            Whether sync proposes changes or pushes them.
    open               Sync, then create or update the pull request.
    withdraw           End the proposal as rejected, as when its request was closed.
    restore [ID]       Bring back changes that a review withdrew; by default the latest.
    workflow [SOURCE]  Write a CI job that lints proposals. pip installs vaultmem from SOURCE.

    \b
    Examples:
      vaultmem review on
      vaultmem review open
    """
    result = open_api().review(action, target)
    if action == "status":
        return Output(result, replies.review(result))
    return Output(result, replies.review_opened(result) if action == "open" else "\n".join(result.notes))
