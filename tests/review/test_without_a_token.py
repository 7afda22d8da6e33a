"""A closed request, as the refs that hosts keep show it to plain git."""

import pytest

from tests.helpers import git
from tests.review.team import notes, propose
from vaultmem import NotFoundError
from vaultmem.sync.review import request_state


def set_refs(bare, request, **refs):
    for name, tip in refs.items():
        git(bare, "update-ref", *([f"refs/{request}/{name}", tip] if tip else ["-d", f"refs/{request}/{name}"]))


@pytest.mark.parametrize("request_", ["pull/7", "merge-requests/7"])
def test_a_head_that_no_longer_follows_the_branch(team, bare, monkeypatch, request_):
    ann, _, reviewer = team
    branch = propose(ann, "unwanted")
    set_refs(bare, request_, head=branch)
    propose(ann, "later")
    assert ann.sync().proposal == branch  # the host may only be slow
    monkeypatch.setattr(request_state, "_LAG_SECONDS", -1)
    result = ann.sync()
    assert "was rejected" in result.notes[0]
    assert notes(ann) == reviewer.sees(result.proposal) == ["later"]


def test_a_head_that_follows_or_no_request_at_all_is_still_pending(team, bare, monkeypatch):
    ann, bob, _ = team
    set_refs(bare, "pull/6", head=propose(bob, "his"))
    branch = propose(ann, "one")
    assert ann.sync().proposal == branch
    set_refs(bare, "pull/7", head=branch)  # closed, and then opened anew
    propose(ann, "two")
    set_refs(bare, "pull/10", head=branch)
    monkeypatch.setattr(request_state, "_LAG_SECONDS", -1)
    assert (ann.sync().proposal, notes(ann)) == (branch, ["one", "two"])


@pytest.mark.parametrize(("conflicts", "left"), [(False, []), (True, ["his", "mine"])])
def test_github_drops_the_merge_ref_on_closing_but_also_on_a_conflict(team, bare, conflicts, left):
    ann, bob, reviewer = team
    branch = propose(ann, "mine")
    set_refs(bare, "pull/7", head=branch, merge=branch)
    assert ann.sync().proposal == branch
    if conflicts:
        reviewer.merge(propose(bob, "his"), "merge")
    set_refs(bare, "pull/7", merge=None)
    ann.sync()
    assert notes(ann) == left
    ann.sync()
    assert notes(ann) == left


def test_gitlab_deletes_the_refs_of_a_closed_request(team, bare):
    ann, _, _ = team
    branch = propose(ann, "unwanted")
    set_refs(bare, "merge-requests/7", head=branch)
    assert ann.sync().proposal == branch
    set_refs(bare, "merge-requests/7", head=None)
    assert (ann.sync().proposal, notes(ann)) == (None, [])


def test_otherwise_status_says_how_to_settle_it(team, bare):
    ann, _, _ = team
    with pytest.raises(NotFoundError, match="No proposal is open"):
        ann.review("withdraw")
    propose(ann, "unwanted")
    for result in (ann.status(), ann.review()):
        assert "`vaultmem review withdraw`" in " ".join(result.notes)
    ann.edit("P", "Not pushed yet", append="- later")
    ann.review("withdraw")
    assert (notes(ann), git(bare, "branch", "--list", "vaultmem/*")) == (["later"], "")
    ann.review("restore")
    assert notes(ann) == ["later", "unwanted"]
