from itertools import count

import pytest

from tests.crashing import crash
from tests.helpers import TOKEN, TOPIC, assert_clean, files, git, git_commit, save, slow, text
from tests.review.team import notes, propose, protect, sync_automatically
from vaultmem import SecretError, SyncError, Vault
from vaultmem.git.transport import GitProgram
from vaultmem.sync.review.proposal import Proposal

# A squash leaves the least trace of the proposal, so it is the one that always runs.
STYLES = pytest.mark.parametrize("style", ["squash", slow("merge"), slow("rebase")])
DELETED = pytest.mark.parametrize("delete", [slow(False), True], ids=["left", "deleted"])


def branches(bare):
    return git(bare, "for-each-ref", "--format=%(refname:short)", "refs/heads/vaultmem").split()


@STYLES
@DELETED
def test_two_authors_on_one_page_are_both_merged(team, bare, style, delete):
    ann, bob, reviewer = team
    protect(bare)
    first, second = propose(ann, "apples"), propose(bob, "bananas")
    assert (first[:13], second[:13], reviewer.sees("main")) == ("vaultmem/ann-", "vaultmem/bob-", [])
    assert propose(ann, "apricots") == first
    ann.edit("P", "Later", append="- avocados")
    reviewer.merge(first, style, delete=delete)
    assert bob.sync().proposal == second
    reviewer.merge(second, style, delete=delete)
    result = ann.sync()
    assert result.notes == [f"The proposal {first} was merged."]
    assert [change.summaries for change in ann.review().changes] == [["Later"]]
    reviewer.merge(result.proposal, style, delete=delete)
    for author in (ann, bob):
        assert author.sync().proposal is None
        assert notes(author) == ["apples", "apricots", "avocados", "bananas"]
        assert git(author, "rev-parse", "HEAD") == git(bare, "rev-parse", "main")
        assert (author.review().state, author.review().withdrawn) == ("none", [])
    assert branches(bare) == []
    assert_clean(ann, bob)


@STYLES
@DELETED
@pytest.mark.parametrize("seen", [False, True], ids=["unseen", "fetched"])
def test_what_a_reviewer_cut_or_reworded_does_not_return(team, style, delete, seen):
    ann, bob, reviewer = team
    branch = propose(ann, "keep this\n- cut this\n- clumsy words")
    other = propose(bob, "bananas")
    reviewer.edit(branch, "- cut this\n- clumsy words", "- better prose\n- an addition")
    expected = ["an addition", "better prose", "keep this"]
    if seen:
        ann.sync()
        assert notes(ann) == expected
    ann.edit("P", "Later", append="- later work")
    reviewer.merge(branch, style, delete=delete)
    sync_automatically(ann)
    result = ann.sync()
    assert notes(ann) == reviewer.sees(result.proposal) == [*expected, "later work"]
    assert "rejected" not in " ".join(result.notes)
    assert reviewer.sees(bob.sync().proposal) == reviewer.sees(other) == sorted([*expected, "bananas"])


@pytest.mark.parametrize("style", ["merge", "squash"])
@DELETED
def test_a_cut_made_while_merging_by_hand(team, style, delete):
    ann, _, reviewer = team
    branch = propose(ann, "keep this\n- cut that")
    reviewer.merge(branch, style, delete=delete, change=("- cut that\n", ""))
    assert ann.sync().proposal is None
    assert notes(ann) == ["keep this"]


def test_a_line_removed_after_the_squash_stays_removed(team):
    ann, _, reviewer = team
    reviewer.merge(propose(ann, "apples"), "squash")
    reviewer.edit("main", "- apples\n", "")
    assert (ann.sync().proposal, notes(ann)) == (None, [])


def test_another_authors_identical_line_is_no_verdict(team):
    ann, bob, reviewer = team
    branch = propose(ann, "the same news\n- apples")
    reviewer.merge(propose(bob, "the same news\n- bananas"), "squash", delete=True)
    assert ann.sync().proposal == branch
    assert reviewer.sees(branch) == ["apples", "bananas", "the same news"]


def test_a_reviewer_who_rewrites_the_branch(team):
    ann, _, reviewer = team
    branch = propose(ann, "keep\n- cut")
    reviewer.edit(branch, "- cut\n", "", amend=True)
    assert propose(ann, "more") == branch
    assert notes(ann) == reviewer.sees(branch) == ["keep", "more"]


def test_a_rejection_withdraws_keeps_and_can_be_restored(team):
    ann, bob, reviewer = team
    ann.write("New", f"{TOPIC}A rejected page.\n", "Add")
    branch = propose(ann, "rejected")
    reviewer.merge(propose(bob, "bananas"), "squash")
    ann.edit("P", "Later", append="- later work")
    save(ann, "Typed.md", "Uncommitted.")
    reviewer.reject(branch)
    assert ann.review().state == "rejected"
    result = ann.sync()
    assert notes(ann) == reviewer.sees(result.proposal) == ["bananas", "later work"]
    assert files(ann) == files(reviewer)
    assert "Typed.md" in files(ann)
    assert ann.recall("rejected").passages == []
    assert "rejected" not in git(reviewer, "log", "-p")
    [name] = ann.review().withdrawn
    assert (
        f"in other words. What was not accepted is withdrawn from this vault and kept as refs/vaultmem/withdrawn/{name}"
        in result.notes[0]
    )
    ann.review("restore", name)
    assert notes(ann) == ["bananas", "later work", "rejected"]
    assert ann.read("New").unreviewed


def test_later_work_on_a_rejected_page_survives_without_it(team):
    ann, _, reviewer = team
    ann.write("New", "- rejected\n", "Add")
    reviewer.reject(ann.sync().proposal)
    ann.edit("New", "Later", append="- later")
    ann.sync()
    assert text(ann, "New.md") == "- later\n"


def test_a_conflict_between_authors_is_a_callout_in_a_mergeable_branch(team):
    ann, bob, reviewer = team
    for author, value in ((ann, "20"), (bob, "45")):
        author.edit("P", "Raise it", old="10", new=value)
    first, second = ann.sync().proposal, bob.sync().proposal
    reviewer.merge(first, "squash")
    assert bob.sync().conflicts == ["P.md"]
    assert [problem.kind for problem in bob.lint(base="origin/main").problems] == ["conflict"]
    bob.resolve("P", "callout")
    bob.sync()
    reviewer.merge(second, "rebase")
    ann.sync()
    assert notes(ann) == []
    assert "45 s" in text(ann, "P.md")


def test_a_host_that_forbids_rewriting_any_branch(team, bare):
    ann, bob, reviewer = team
    git(bare, "config", "receive.denyNonFastForwards", "true")
    first, second = propose(ann, "apples"), propose(bob, "bananas")
    reviewer.merge(first, "squash")
    bob.sync()
    reviewer.merge(second, "squash")
    assert reviewer.sees("main") == ["apples", "bananas"]


@STYLES
@pytest.mark.parametrize("deleted", ["never", "before", "after"])
def test_a_merge_just_before_a_push_loses_nothing(team, monkeypatch, style, deleted):
    ann, _, reviewer = team
    branch = propose(ann, "apples")
    replace = GitProgram.replace

    def racing(*arguments):
        monkeypatch.setattr(GitProgram, "replace", replace)
        reviewer.merge(branch, style, delete=deleted == "before")
        replace(*arguments)
        if deleted == "after":
            reviewer.reject(branch)

    monkeypatch.setattr(GitProgram, "replace", racing)
    following = propose(ann, "later")
    assert following != branch
    assert notes(ann) == reviewer.sees(following) == ["apples", "later"]


def test_automatic_sync_only_pulls(team, bare):
    ann, bob, reviewer = team
    ann.write("Draft", "x", "Add")
    sync_automatically(ann)
    assert branches(bare) == []
    branch = propose(ann, "apples")
    tip = git(bare, "rev-parse", branch)
    ann.edit("P", "More", append="- more")
    sync_automatically(ann)
    assert git(bare, "rev-parse", branch) == tip
    reviewer.edit(branch, "- apples\n", "")
    sync_automatically(ann)
    reviewer.reject(branch)
    reviewer.merge(propose(bob, "bananas"), "merge")
    assert "was rejected" in sync_automatically(ann).notes[0]
    assert notes(ann) == ["apples", "bananas", "more"]
    ann.sync()
    assert notes(ann) == ["bananas", "more"]


def test_a_new_remote_is_no_rejection(team, tmp_path, bare):
    ann, _, _ = team
    propose(ann, "apples")
    git(tmp_path, "clone", "--bare", "--single-branch", bare, "moved.git")
    ann.remote(tmp_path / "moved.git")
    assert ann.sync().proposal
    assert notes(ann) == ["apples"]


def test_a_credential_is_not_proposed(team, bare):
    ann, _, _ = team
    save(ann, "Key.md", TOKEN)
    git_commit(ann)
    with pytest.raises(SecretError):
        ann.sync()
    assert branches(bare) == []


def test_the_setting_goes_alone_and_the_rest_is_proposed(laptops, bare):
    a, b = laptops()
    a.write("Pending", "x", "Add")
    a.review("on")
    b.write("Theirs", "x", "Add")
    assert a.sync().proposal
    assert git(bare, "show", "--name-only", "--format=%s", "main") == "Turn review on\n\n.vaultmem/config.toml"
    assert [change.summaries for change in a.review().changes] == [["Add"]]
    assert b.sync().proposal
    a.review("off")
    assert a.sync().proposal is None
    assert git(bare, "ls-tree", "--name-only", "main").split()[-2:] == ["Home.md", "Pending.md"]
    sync_automatically(b)
    assert "Theirs.md" not in git(bare, "ls-tree", "main")
    assert "pushed directly" in b.sync().notes[0]


def test_only_the_setting_proposes_nothing(laptops, bare):
    a, _ = laptops()
    a.review("on")
    result = a.sync()
    assert (result.pulled, result.pushed, result.proposal, a.status().ahead, branches(bare)) == (0, 1, None, 0, [])


def test_an_empty_remote_gets_only_the_setting(vault, bare):
    vault.review("on")
    vault.remote(bare)
    branch = vault.sync().proposal
    assert git(bare, "ls-tree", "-r", "--name-only", "main") == ".vaultmem/config.toml"
    assert git(bare, "rev-list", "--max-parents=0", branch) == git(bare, "rev-parse", "main")


@pytest.mark.parametrize("style", ["merge", "squash"])
def test_a_protected_branch_suggests_review_and_gets_the_setting_proposed(team, bare, style):
    ann, _, reviewer = team
    protect(bare)
    for action, mode in (("off", "direct"), ("on", "review")):
        ann.review(action)
        result = ann.sync()
        assert "protected" in result.notes[0]
        assert ann.sync().notes == []
        reviewer.merge(result.proposal, style)
        assert (ann.sync().proposal, ann.review().mode) == (None, mode)
        if mode == "direct":
            with pytest.raises(SyncError, match="vaultmem review on"):
                propose(ann, "apples")
    assert reviewer.sees("main") == ["apples"]


@pytest.mark.e2e
@pytest.mark.parametrize("outcome", ["rejected", "rebuilt"])
def test_a_sync_killed_at_any_step_of_a_review(team, outcome):
    ann, bob, reviewer = team
    accepted = []
    for step in count():
        branch = propose(ann, f"first{step}")
        reviewer.merge(propose(bob, f"bob{step}"), "squash", delete=True)
        ann.edit("P", "Later", append=f"- later{step}")
        accepted += [f"bob{step}", f"later{step}"]
        reviewer.reject(branch) if outcome == "rejected" else accepted.append(f"first{step}")
        killed = crash(ann.path, step, "sync")
        reviewer.merge(ann.sync().proposal, "rebase", delete=True)
        assert reviewer.sees("main") == sorted(accepted), step
        if not killed:
            break
    assert step > 30


def test_a_vault_that_joins_comes_under_review(team, bare, tmp_path, keep_open):
    before = git(bare, "rev-parse", "main")
    save(tmp_path, "newcomer/Mine.md", "x")
    newcomer = keep_open(Vault.init(tmp_path / "newcomer"))
    newcomer.remote(bare)
    assert newcomer.sync().conflicts == []
    assert [change.path for change in newcomer.review().changes] == ["Mine.md"]
    assert git(bare, "rev-parse", "main") == before


def test_only_the_command_turns_review_off(team, bare):
    ann, _, _ = team
    before = git(bare, "rev-parse", "main")
    propose(ann, "apples")
    ann.undo(before)
    assert ann.sync().proposal
    assert git(bare, "rev-parse", "main") == before


@pytest.mark.parametrize("by_hand", ["rebase", slow("amend")])
@pytest.mark.parametrize("verdict", ["reject", "cut", "cut and squash"])
def test_a_rebase_or_an_amend_by_hand_brings_nothing_back(team, by_hand, verdict):
    ann, bob, reviewer = team
    branch = propose(ann, "keep\n- cut")
    reviewer.merge(propose(bob, "bananas"), "squash", delete=True)
    save(ann, "P.md", text(ann, "P.md") + "- later\n")
    git(ann, "commit", "-a", *(["--amend", "--no-edit"] if by_hand == "amend" else ["-m", "Later"]))
    git(ann, "pull", "--rebase")
    if verdict == "reject":
        reviewer.reject(branch)
    else:
        reviewer.edit(branch, "- cut\n", "")
    if verdict == "cut and squash":
        git(reviewer, "checkout", "main")
        save(reviewer, "P.md", text(reviewer, "P.md") + "- keep\n")
        git_commit(reviewer)
        reviewer.push("main", f":{branch}")
    assert reviewer.sees(ann.sync().proposal) == ["bananas", *["keep"] * (verdict != "reject"), "later"]


def test_a_branch_can_be_rebased_though_its_change_to_a_page_was_cut(team):
    ann, bob, reviewer = team
    ann.write("Z", "x", "Add")
    branch = propose(ann, "cut")
    reviewer.edit(branch, "- cut\n", "")
    reviewer.merge(propose(bob, "bananas"), "squash")
    reviewer.merge(ann.sync().proposal, "rebase")
    assert reviewer.sees("main") == ["bananas"]
    assert "Z.md" in files(reviewer)


def test_a_branch_with_a_commit_from_after_the_merge_is_left(team, bare):
    ann, _, reviewer = team
    branch = propose(ann, "keep\n- cut")
    reviewer.merge(branch, "squash")
    reviewer.edit(branch, "- cut\n", "")
    ann.sync()
    assert branches(bare) == [branch]


def test_a_mention_or_a_cherry_pick_ends_no_proposal(team):
    ann, _, reviewer = team
    ann.edit("P", "Urgent", append="- urgent")
    branch = propose(ann, "the rest")
    reviewer.check_out("main")
    git(reviewer, "-c", "user.name=Host", "cherry-pick", f"origin/{branch}~1")
    reviewer.change("10 s", "11 s")
    git_commit(reviewer, f"Fix what I saw while reading {branch}")
    reviewer.push("main")
    assert ann.sync().proposal == branch
    assert notes(ann) == ["the rest", "urgent"]


def test_a_rewritten_history_does_not_bring_a_rejected_proposal_back(team):
    ann, _, reviewer = team
    reviewer.reject(propose(ann, "rejected"))
    git(reviewer, "commit", "--amend", "-m", "Purged")
    reviewer.push("+main")
    ann.edit("P", "Later", append="- later")
    assert reviewer.sees(ann.sync(accept_rewrite=True).proposal) == ["later"]


def test_a_withdrawal_that_was_cut_off_is_finished_cleanly(team, monkeypatch):
    ann, _, reviewer = team
    reviewer.reject(propose(ann, "rejected"))
    ann.edit("P", "Later", append="- later")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Proposal, "drop", lambda _: 1 / 0)
        ann.sync()
    assert reviewer.sees(ann.sync().proposal) == ["later"]
