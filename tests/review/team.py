"""What a reviewer and a host do to proposals, with plain git and no merge driver."""

from tests.helpers import git, git_commit, save, store_of, text
from vaultmem.admin import syncing
from vaultmem.sync.options import SyncOptions

PROTECTION = '#!/bin/sh\n[ "$1" != refs/heads/main ] || [ -n "$REVIEWER" ] || { echo protected >&2; exit 1; }\n'


def protect(bare):
    save(bare, "hooks/update", PROTECTION).chmod(0o755)


def propose(vault, line):
    vault.edit("P", f"Add {line}", section="Notes", append=f"- {line}")
    return vault.sync().proposal


def sync_automatically(vault):
    return syncing.sync(store_of(vault), SyncOptions(asked=False))


def notes(vault_or_text):
    page = vault_or_text if isinstance(vault_or_text, str) else text(vault_or_text, "P.md")
    assert "[!conflict]" not in page
    return sorted(line[2:] for line in page.split("\n") if line.startswith("- ") and line != "- an old note")


class Reviewer:
    def __init__(self, path):
        self.path = path

    def check_out(self, branch):
        git(self, "fetch", "-p")
        git(self, "checkout", "-B", branch, f"origin/{branch}")

    def push(self, *arguments):
        git(self, "push", "origin", *arguments, env={"REVIEWER": "1"})

    def change(self, old, new):
        assert old in text(self, "P.md")
        save(self, "P.md", text(self, "P.md").replace(old, new))

    def edit(self, branch, old, new, *, amend=False):
        self.check_out(branch)
        self.change(old, new)
        git(self, "commit", "-am", "Review", *["--amend"] * amend)
        self.push(f"+{branch}")

    def merge(self, branch, style, *, delete=False, change=None):
        self.check_out("main")
        if style == "rebase":
            git(self, "checkout", "--detach", f"origin/{branch}")
            git(self, "-c", "user.name=Host", "rebase", "--force-rebase", "main")
        else:
            git(self, "merge", "--no-commit", "--squash" if style == "squash" else "--no-ff", f"origin/{branch}")
            if change:
                self.change(*change)
            git_commit(self, "Accept the proposal")
        self.push("HEAD:refs/heads/main")
        if delete:
            self.reject(branch)

    def reject(self, branch):
        self.push(f":{branch}")

    def sees(self, branch):
        self.check_out(branch)
        return notes(self)
