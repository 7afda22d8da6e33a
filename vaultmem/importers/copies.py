"""Retire the copies of a project's instruction files, once those are read where they are."""

from pathlib import Path

from vaultmem.git import other_repository
from vaultmem.importers import files
from vaultmem.importers.loader import PROJECTS_FOLDER, portable
from vaultmem.index import instruction_files
from vaultmem.replies.text import plural
from vaultmem.store.transaction import Transaction
from vaultmem.text import names, properties
from vaultmem.text.encoding import rev_of

_PRIVATE = ("CLAUDE.local.md", "AGENTS.override.md")


def retire(transaction: Transaction) -> tuple[str | None, list[str], list[str]]:
    """Archive those that nobody has edited. Returns the commit, their paths, and the paths of the others."""
    store, root = transaction.store, transaction.store.project.code_root
    unread = other_repository.ignored(Path(root), instruction_files.find(root), files.GIT_SECONDS)
    needed = tuple(f"/{portable(path, is_page=True)}" for path in (*unread, *_PRIVATE))
    retired, edited, history = list[str](), list[str](), store.history()
    for path in store.catalog.files():
        if not (path.startswith(f"{PROJECTS_FOLDER}/") and names.is_page(path)) or path.endswith(needed):
            continue
        page = transaction.page(path)
        is_copy = page.frontmatter.items("loaded_by") or f".{page.name}" in instruction_files.NAMES_WITHOUT_SUFFIX
        if is_copy and not page.retired and store.current_key(page.frontmatter.text("project")) == store.project_key:
            imported = {rev for commit, _, rev in history.of_page(path) if commit.operation == "import"}
            is_as_imported = rev_of(store.worktree.for_git(path, transaction.content(path) or b"")) in imported
            (retired if is_as_imported else edited).append(path)
    for path in retired:
        transaction.put(path, properties.set_keys(transaction.page(path).text, {"status": "archived"}))
    summary = f"Archive {plural(len(retired), 'page')} copied from instruction files"
    return transaction.commit("import", summary, episode=""), retired, edited
