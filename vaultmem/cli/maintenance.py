"""Commands that report on a vault or keep it in order."""

from pathlib import Path

import click

from vaultmem.cli.base import Output, command, native_path, open_api
from vaultmem.replies import pages as replies


@command("status")
def status() -> Output:
    """Show what is uncommitted, unsynced or in conflict.

    \b
    Example:
      vaultmem status --json
    """
    return Output(open_api().status(), replies.status)


@command("map")
def memory_map() -> Output:
    """Show the map of memory that agents start with.

    \b
    Example:
      vaultmem map
    """
    return Output(open_api().map(), replies.memory_map)


@command("index")
@click.option("--rebuild", is_flag=True, help="Throw the index away first.")
@click.option("--no-model", is_flag=True, help="Do not download the embedding model, or embed any page.")
def index(rebuild: bool, no_model: bool) -> Output:
    """Update the search index now, not at the next search.

    With the extra `semantic`, it downloads the embedding model once, and embeds the pages.

    \b
    Example:
      vaultmem index --rebuild
    """
    result = open_api().update_index(rebuild=rebuild, model=not no_model)
    return Output(result, replies.index, failed=result.failed)


@command("bench")
@click.argument("questions", callback=native_path)
@click.option("--budget", default=2000, show_default=True, metavar="N", help="The most tokens for each reply.")
@click.option("--only", metavar="NAME", help="Only the lines whose `vault` is this.")
def bench(questions: str, budget: int, only: str | None) -> Output:
    """Score recall on your own questions.

    QUESTIONS has a JSON object on each line, with `question`, the right `pages`, and optionally `evidence`.

    \b
    Example:
      vaultmem bench questions.jsonl
    """
    from vaultmem.mcp.server import preamble

    api = open_api()
    return Output(api.bench(Path(questions), only, budget, preamble(api.map())), replies.bench)


@command("upgrade")
@click.option("--add", is_flag=True, help="Also add those that are missing, as in an adopted vault.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
def upgrade(add: bool, dry_run: bool) -> Output:
    """Refresh the built-in pages, keeping your edits.

    It also moves the code stamps that release 0.2 wrote out of the pages.

    \b
    Example:
      vaultmem upgrade --add
    """
    return Output(open_api().upgrade(add=add, dry_run=dry_run), replies.upgrade)


@command("lint")
@click.option("--base", metavar="REV", help="Only what was brought in since this commit or branch.")
@click.option(
    "--format", "style", type=click.Choice(["text", "github"]), default="text", help="github: annotations for Actions."
)
def lint(base: str | None, style: str) -> Output:
    """Find broken links, bad frontmatter, conflict markers and unportable names.

    With --base, also credentials and open conflicts. Exits with 1 if it finds any.

    \b
    Examples:
      vaultmem lint
      vaultmem lint --base origin/main --format github
    """
    result = open_api().lint(base=base)
    show = replies.github_annotations if style == "github" else replies.problems
    return Output(result, show(result), failed=bool(result.problems))


@command("doctor")
def doctor() -> Output:
    """Check the settings, the repository, the index and the clients' installs.

    Also lists pages that are skipped or not read as meant. Exits with 1 if the vault itself has a fault.

    \b
    Example:
      vaultmem doctor
    """
    from vaultmem.clients import doctor

    result = doctor.doctor(lambda: open_api().doctor())
    return Output(result, replies.problems(result), failed=any(problem.kind == "git" for problem in result.problems))
