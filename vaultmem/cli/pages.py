"""Commands that find, read and change pages."""

import sys
from contextlib import nullcontext

import click

from vaultmem.cli.base import FREE_TEXT, TO, Output, command, native_path, open_api
from vaultmem.replies import pages as replies
from vaultmem.replies import recall as recall_replies

_summary = click.option(
    "-m", "--summary", "--message", required=True, help="What changed and why: the commit's subject."
)
_base_rev = click.option("--base-rev", metavar="REV", help="The rev that you read. Changes made since are merged.")
_as_of = click.option("--as-of", metavar="DATE", help="As the vault was at the end of that day: 2026-03-31, or 7d.")
_from = click.option(
    "--from", "vault", metavar="VAULT", help="Only this vault, or repo for the project's docs, or all."
)
_type = click.option("--type", "page_type", metavar="TYPE", help="Only this type, or semantic, episodic or procedural.")


@command("recall", **FREE_TEXT)
@click.argument("query")
@click.option("--budget", default=2000, show_default=True, metavar="N", help="The most tokens to return.")
@click.option("--keyword", "keywords", multiple=True, metavar="WORD", help="Also match this. Repeatable.")
@_type
@click.option("--entity", metavar="NAME", help="Prefer what is known about this.")
@click.option("--min-confidence", metavar="C", help="Leave out what is stated with less confidence.")
@_as_of
@_from
def recall(
    query: str,
    budget: int,
    keywords: tuple[str, ...],
    page_type: str | None,
    entity: str | None,
    min_confidence: str | None,
    as_of: str | None,
    vault: str | None,
) -> Output:
    """Get the passages that best answer a question.

    \b
    Example:
      vaultmem recall "why did we drop Redis?" --keyword valkey --budget 800
    """
    result = open_api().recall(query, keywords, page_type, entity, min_confidence, budget, as_of, vault)
    return Output(result, recall_replies.recall)


@command("search", **FREE_TEXT)
@click.argument("query", default="")
@click.option("--limit", default=10, show_default=True, metavar="N", help="The most pages to list.")
@_type
@click.option("--tag", help="Only pages with this tag, or one nested under it.")
@click.option("--folder", help="Only pages in this folder of the vault, at any depth.")
@click.option(
    "--where", multiple=True, metavar="KEY=VALUE", help="Only pages with this in their frontmatter. Repeatable."
)
@click.option("--since", metavar="DATE", help="Only pages last changed on that day or later: 2026-03-31, or 7d.")
@click.option("--until", metavar="DATE", help="Only pages last changed on that day or earlier.")
@_from
def search(
    query: str,
    limit: int,
    page_type: str | None,
    tag: str | None,
    folder: str | None,
    where: tuple[str, ...],
    since: str | None,
    until: str | None,
    vault: str | None,
) -> Output:
    """List matching pages, or recent ones.

    \b
    Examples:
      vaultmem search "retry policy"
      vaultmem search --type decision --where status=accepted --since 30d
    """
    result = open_api().search(query, page_type, tag, limit, folder, where, since, until, vault)
    return Output(result, recall_replies.search)


@command("read")
@click.argument("page")
@click.option("--section", metavar="NAME", help="Only this section.")
@click.option("--rev", metavar="REV", help="An older version, by rev or commit.")
@_as_of
def read(page: str, section: str | None, rev: str | None, as_of: str | None) -> Output:
    """Show a page with its rev, sections and links.

    PAGE is a name, a path, a [[link]], an alias or an id. VAULT:PAGE says which vault's.

    \b
    Example:
      vaultmem read "Job Queue" --section Retries
    """
    return Output(open_api().read(page, section, rev, as_of), replies.read)


@command("write")
@click.argument("page")
@_summary
@click.option(
    "--file", metavar="PATH", callback=native_path, help="Take the text from this file, not from standard input."
)
@_base_rev
@click.option(
    "--force",
    is_flag=True,
    help="Allow dropping most of a page or a conflict, a placeholder, or a name close to another.",
)
@TO
def write(page: str, summary: str, file: str | None, base_rev: str | None, force: bool, to: str | None) -> Output:
    """Create a page, or replace one (needs --base-rev).

    \b
    Example:
      vaultmem write "Job Queue" -m "Describe the queue" --file queue.md
    """
    from vaultmem import validation

    if file is None and sys.stdin.isatty():
        raise click.UsageError("Give the text on standard input, or with --file.")
    with nullcontext(sys.stdin.buffer) if file is None or file == "-" else open(file, "rb") as stream:
        content = validation.page_text(stream)
    return Output(open_api().write(page, content, summary, base_rev, force, to), replies.write)


@command("edit")
@click.argument("page")
@_summary
@click.option("--old", metavar="TEXT", help="The exact text to replace. It must occur once.")
@click.option("--new", metavar="TEXT", help="What to put in its place.")
@click.option("--section", metavar="NAME", help="The section to append to, or to look for --old in.")
@click.option("--append", metavar="TEXT", help="Add this at the end of the section, or of the page.")
@click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="Set a frontmatter key; a list is [a, b]. Repeatable."
)
@click.option("--unset", multiple=True, metavar="KEY", help="Remove a frontmatter key. Repeatable.")
@_base_rev
def edit(
    page: str,
    summary: str,
    old: str | None,
    new: str | None,
    section: str | None,
    append: str | None,
    settings: tuple[str, ...],
    unset: tuple[str, ...],
    base_rev: str | None,
) -> Output:
    """Change part of a page.

    \b
    Examples:
      vaultmem edit "Job Queue" -m "Raise the limit" --old "3 tries" --new "5 tries"
      vaultmem edit "Job Queue" -m "Note a trap" --section Retries --append "- not idempotent"
      vaultmem edit "Job Queue" -m "Retire it" --set status=archived
    """
    from vaultmem.text.properties import typed_value

    if not all("=" in setting for setting in settings):
        raise click.UsageError("--set takes KEY=VALUE, as in --set status=archived.")
    pairs = (setting.partition("=") for setting in settings)
    keys = {key.strip(): typed_value(value) for key, _, value in pairs} | dict.fromkeys(unset)
    return Output(open_api().edit(page, summary, old, new, section, append, keys, base_rev), replies.write)


@command("move")
@click.argument("page")
@click.argument("to", required=False)
@click.option("-m", "--summary", "--message", help="The commit's subject.")
@click.option("--to", "vault", metavar="VAULT", help="Move it to this vault.")
@click.option("--force", is_flag=True, help="Share even a personal record, mixed facts, or a link to a personal page.")
def move(page: str, to: str | None, summary: str | None, vault: str | None, force: bool) -> Output:
    """Rename a page and update the links to it, or share it.

    TO is a new name, a path, or a folder ending in /.

    \b
    Examples:
      vaultmem move Queue "Job Queue"
      vaultmem move "Job Queue" --to team
    """
    if to is None and not vault:
        raise click.UsageError("Give the new name, or --to VAULT.")
    return Output(open_api().move(page, to or "", summary, force=force, vault=vault), replies.move)


@command("merge")
@click.argument("page")
@click.argument("into")
def merge(page: str, into: str) -> Output:
    """Join a page into another.

    Its facts keep their ids, links to it follow, and its name becomes an alias.

    \b
    Example:
      vaultmem merge Queue "Job Queue"
    """
    return Output(open_api().merge(page, into), replies.merge)


@command("history")
@click.argument("page", required=False)
@click.option("--limit", default=20, show_default=True, metavar="N", help="The most commits to list.")
def history(page: str | None, limit: int) -> Output:
    """List who changed what, when and why.

    \b
    Example:
      vaultmem history "Job Queue"
    """
    return Output(open_api().history(page, limit=limit), replies.history)


@command("diff")
@click.argument("target", metavar="[PAGE|COMMIT]", required=False)
@click.option("--commit", metavar="COMMIT", help="What this commit changed.")
@click.option("--rev", metavar="REV", help="What changed in PAGE since this rev.")
def diff(target: str | None, commit: str | None, rev: str | None) -> Output:
    """Show a commit's changes, or uncommitted ones.

    With no commit or rev it shows what is uncommitted, or if nothing is, the latest commit.

    \b
    Examples:
      vaultmem diff 3f2a9c1
      vaultmem diff "Job Queue" --rev 8c1d07b2e6aa
    """
    return Output(open_api().diff(target, commit=commit, rev=rev), replies.diff)


@command("undo")
@click.argument("commit", required=False)
@click.option("--episode", is_flag=True, help="Revert a whole episode: COMMIT's, the one with that id, or the latest.")
def undo(commit: str | None, episode: bool) -> Output:
    """Revert a commit, keeping what came after it.

    The default is the latest write through vaultmem on this machine, even if that was an undo.

    \b
    Example:
      vaultmem undo 3f2a9c1
    """
    return Output(open_api().undo(commit, episode=episode), replies.undo)
