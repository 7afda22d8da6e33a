"""Accepting several inbox items is all or nothing, in one commit."""

import pytest

from tests.helpers import files, git, git_commit, save
from vaultmem.errors import InvalidInputError


def propose(vault, entity, fact, **more):
    return vault.remember(entity, fact, 0.3, auto=True, **more).id


def test_every_kind_goes_in_one_commit_which_one_undo_reverts(vault, shop):
    old, gone = vault.remember("Git: rebase first"), vault.remember("Git: tags are signed")
    propose(vault, "Queue", "retries")
    propose(vault, "queue", "is slow")
    propose(vault, "Git", "merge first", replaces=old.id)
    vault.forget("Git", gone.id, auto=True)
    for seen in ("it rains", "it pours"):
        vault.episode("observe", seen, confidence=0.3, auto=True)
    before, head = files(vault), git(vault, "rev-parse", "HEAD")
    (commit,) = vault.inbox("accept", ["all"]).commits
    assert git(vault, "rev-parse", "HEAD^") == head
    facts = [fact.text for name in ("Queue", "Git") for fact in vault.inspect(name).facts]
    assert (facts, len(vault.search(type="episode").results)) == (["retries", "is slow", "merge first"], 1)
    assert vault.remember("Git: tags are signed", confidence=0.9, auto=True).outcome == "rejected"
    vault.undo(commit)
    assert files(vault) == before


def test_two_that_replace_one_fact_stop_them_all(vault):
    old = vault.remember("Git: rebase first")
    propose(vault, "Queue", "retries")
    for words in ("merge first", "squash first"):
        propose(vault, "Git", words, replaces=old.id)
    before = files(vault)
    with pytest.raises(InvalidInputError, match="Nothing was accepted"):
        vault.inbox("accept", ["all"])
    assert (files(vault), vault.inbox().total) == (before, 3)


def test_a_fact_is_checked_against_the_code_that_it_was_proposed_for(vault, shop):
    save(shop, "jobs.py", "MAX_TRIES = 5\n")
    git_commit(shop)
    item = propose(vault, "Queue", "`MAX_TRIES` is 5")
    save(shop, "jobs.py", "MAX_TRIES = 9\n")
    git_commit(shop)
    vault.inbox("accept", [item])
    assert [memory.state for memory in vault.check().memories] == ["changed"]


def test_confirming_one_paragraph_leaves_the_others_in_doubt(vault, shop):
    save(shop, "jobs.py", "MAX_TRIES = 5\nMAX_WAIT = 30\n")
    git_commit(shop)
    vault.write("Jobs", "---\nproject: example.com/acme/shop\n---\n`MAX_TRIES` is 5.\n\n`MAX_WAIT` is 30.\n", "Add")
    save(shop, "jobs.py", "MAX_TRIES = 6\nMAX_WAIT = 40\n")
    first, second = vault.check().memories
    assert [(one.text, one.state) for one in vault.check([first.id]).memories] == [(second.text, "changed")]
    assert [one.state for one in vault.check([second.id]).memories] == ["unchanged"]
