"""Keep a local file private when the remote's changes remove the rule that protected it.

Sync commits every file that no rule covers, so a colleague who tidies .gitignore, or renames a folder, would
otherwise publish it.
"""

import re
from collections.abc import Mapping

from vaultmem.base import disk
from vaultmem.git import tree_rules
from vaultmem.git.attributes import Attributes
from vaultmem.git.ignoring import Ignore
from vaultmem.git.rules import is_rule_file
from vaultmem.git.trees import Change
from vaultmem.git.worktree import WorkTree
from vaultmem.replies.text import listed
from vaultmem.sync.held_files import Hold


def keep_private(worktree: WorkTree, tree: str, changes: Mapping[str, Change], holds: Mapping[str, Hold]) -> list[str]:
    """Before `tree` is checked out, add what it would expose to .git/info/exclude. Returns a note on that, if any."""
    removed = [path for path in holds if path in changes and not changes[path].after]
    exposed = [path for path in removed if worktree.staging.mark(path) and worktree.folder.stat_file(path)]
    if any(map(is_rule_file, changes)):
        exposed += _losing_their_rule(worktree, tree, holds)
    if not exposed:
        return []
    patterns = (re.sub(r"[][*?\\ ]", r"\\\g<0>", path).replace("\n", "?") for path in exposed)
    disk.add_line(worktree.repository.common_folder / "info" / "exclude", "\n".join(f"/{line}" for line in patterns))
    return [
        f"The remote's changes would have published {listed([disk.printable(path) for path in exposed], 5)}, "
        "which this machine kept out of git. To sync that too, remove it from .git/info/exclude."
    ]


def _losing_their_rule(worktree: WorkTree, tree: str, holds: Mapping[str, Hold]) -> list[str]:
    """The untracked files, or their ignored folders, that are ignored or filtered here and would not be in `tree`."""
    repository = worktree.repository
    filtered = [path for path, hold in holds.items() if hold.kind == "filter" and worktree.folder.stat_file(path)]
    protected = {*worktree.ignored_files(), *worktree.attributes.filters(filtered)}
    paths = [path for path in protected if not repository.trees.lookup(tree, path)]
    with tree_rules.rules_of(repository, tree, paths) as rules:
        losing = set(paths) - Ignore(rules).matching(paths) - Attributes(rules).filters(paths).keys()
    folders = worktree.ignore.matching({parent for path in losing for parent in disk.parents(path)})
    return sorted({next((parent for parent in disk.parents(path) if parent in folders), path) for path in losing})
