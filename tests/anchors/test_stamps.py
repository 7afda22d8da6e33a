"""Stamps in the vault: what they hold, and what they survive."""

import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.anchors.project import MOUNTS, TIMEOUT, change, found, move
from tests.helpers import TOPIC, ProcessApi, assert_clean, files, git, git_commit, invoke, save, settle, text
from vaultmem import NotFoundError
from vaultmem.anchors import trees
from vaultmem.base.locks import is_held
from vaultmem.text import claims, code_stamps
from vaultmem.text.code_stamps import ATTRIBUTES, Anchor, Stamp
from vaultmem.text.model import Page

CLIENT = "shop/client.py"
LESSON = f"{TOPIC}# Calls\n\n{TIMEOUT}.\n\nNothing about code.\n\n{MOUNTS}. See [[Other]].\n"


def stamp_files(vault):
    return {path: data for path, data in files(vault).items() if code_stamps.is_file(path) and path != ATTRIBUTES}


def stamps(vault, path):
    stored = [*map(code_stamps.from_file, stamp_files(vault).values())]
    return [stamp for claim in claims.claims_of(text(vault, path)) for stamp in stored if stamp.key == claim.key]


def as_release_02_had_it(memory, write):
    """Make a write, and commit its stamps in the page's frontmatter."""
    path = write().path
    page = Page(path, text(memory, path))
    save(memory, path, code_stamps.with_stamps(page.text, stamps(memory, path), page.frontmatter.end))
    git(memory, "rm", "-qr", code_stamps.FOLDER)
    git(memory, "commit", "-qa", "--amend", "--no-edit")
    return path


def test_a_stamp_is_a_folded_file_in_the_same_commit_with_no_source_text(memory):
    fact = "cookies are signed with SIGNING_SALT, which has 77 in it"
    stored = memory.remember("Shop", fact)
    line = f"- {fact} [project:: example.com/acme/shop] ^{stored.id}"
    assert text(memory, stored.path) == f"---\ntype: entity\n---\n## Facts\n\n{line}\n"
    ((file, data),) = stamp_files(memory).items()
    assert b":shop/client.py#SIGNING_SALT\n" in data
    assert not re.search("hunter|lantern", git(memory, "log", "-p"))
    assert git(memory, "show", "--name-only", "--format=", stored.commit).split("\n") == [ATTRIBUTES, file, stored.path]
    assert git(memory, "check-attr", "linguist-generated", "gitlab-generated", "--", file).count(": set") == 2
    assert memory.history().commits[0].paths == memory.diff().paths == memory.undo().paths == [stored.path]
    assert_clean(memory)


names = st.text(min_size=1, max_size=12).filter(lambda name: name.isprintable())


@given(st.lists(st.tuples(names, names), max_size=3))
def test_any_path_or_symbol_comes_back_from_a_file_and_from_a_comment(places):
    stamp = Stamp("abc123", "r3p0", "", tuple(Anchor(*place, "h4sh", "", ("*ab1+2=zz",)) for place in places))
    assert code_stamps.from_file(stamp.data) == code_stamps.from_file(stamp.data.replace(b"\n", b"\r\n")) == stamp
    page = Page("P.md", code_stamps.with_stamps(TOPIC, [stamp], TOPIC.rindex("---")))
    assert (page.frontmatter.problem, page.type, page.links) == ("", "topic", [])
    assert code_stamps.stamps_of(page.text) == [stamp]
    assert code_stamps.without_stamps(page.text) == TOPIC


def test_the_stored_hashes_never_change():
    assert len({claims.key_of(text) for text in ("15", "1.5", "-15", "< 15", "> 15")}) == 5
    assert claims.key_of("The timeout is 5 s.") == claims.key_of("the **timeout** is 5 s ^f1a2b3c4") == "ci8qqh"


def test_a_page_has_a_stamp_for_each_paragraph_that_cites_code_and_its_body_is_untouched(memory, code):
    path = memory.write("Calls", LESSON, "Add").path
    assert text(memory, path).endswith("\n---\n" + LESSON.removeprefix(TOPIC))
    assert [stamp.anchors[0].symbol for stamp in stamps(memory, path)] == ["DEFAULT_TIMEOUT", "build_mounts"]
    change(code, CLIENT, "5.0", "30.0")
    (one,) = memory.check().memories
    assert (one.id, one.text, one.state) == (path, f"{TIMEOUT}.", "changed")


def test_only_an_edit_of_the_claim_itself_stamps_it_again(memory, code):
    save(memory, "Other.md", "x\n")
    path = memory.write("Calls", LESSON, "Add").path
    before = stamps(memory, path)
    change(code, CLIENT, "5.0", "30.0")
    memory.edit(path, "More", append="Another paragraph.")
    memory.move("Other", "Renamed")
    rewritten = LESSON.replace("Nothing", "Little").replace("Other", "Renamed")
    memory.write(path, rewritten, "Without the stamps", memory.read(path).rev)
    assert (stamps(memory, path), found(memory)[0]) == (before, "changed")
    memory.edit(path, "Correct it", "5 seconds", "30 seconds")
    assert (len(stamp_files(memory)), found(memory)[0]) == (2, "unchanged")


def test_a_correction_is_stamped_again_and_a_forgotten_fact_leaves_no_stamp(memory, code):
    stored = memory.remember("Shop", TIMEOUT)
    change(code, CLIENT, "5.0", "30.0")
    memory.remember("Shop", TIMEOUT.replace("5", "30"), replaces=stored.id)
    assert (len(stamp_files(memory)), found(memory)[0]) == (1, "unchanged")
    memory.forget("Shop", stored.id)
    assert stamp_files(memory) == {}
    memory.undo()
    assert len(stamps(memory, stored.path)) == 1


def test_a_general_fact_a_journal_and_another_projects_page_are_not_stamped(memory):
    paths = [
        memory.remember("Habits", TIMEOUT, general=True).path,
        memory.write("Day", f"---\ntype: journal\n---\n{TIMEOUT}", "Add").path,
        memory.write("Blog", f"---\ntype: topic\nproject: blog\n---\n{TIMEOUT}", "Add").path,
    ]
    assert (len(set(paths)), stamp_files(memory)) == (3, {})


def test_a_stamp_that_obsidian_dropped_is_found_in_the_history(memory, code):
    save(code, "shop/tax.py", "VAT_RATE = 19\n")  # never committed, so the code's history cannot stand in
    path = as_release_02_had_it(memory, lambda: memory.remember("Shop", "VAT_RATE is 19"))
    save(memory, path, code_stamps.without_stamps(text(memory, path)).replace("---\n", "---\ntags:\n  - tax\n", 1))
    git_commit(memory)
    save(code, "shop/tax.py", "VAT_RATE = 21\n")
    assert found(memory)[0] == "changed"


def test_rewording_a_stale_fact_by_hand_keeps_its_warning_and_correcting_it_does_not(memory, code):
    path = memory.remember("Shop", TIMEOUT).path
    change(code, CLIENT, "5.0", "30.0")
    git_commit(code, env={"GIT_COMMITTER_DATE": "2024-01-01T00:00:00"})
    change(memory.path, path, "5 seconds", "5 seconds, mind you")
    assert found(memory)[0] == "changed"
    change(memory.path, path, "5 seconds", "30 seconds, up from 5")
    assert found(memory)[0] == "unchanged"


def test_the_stamps_of_release_02_count_and_stay_until_their_claims_go(memory, code):
    path = as_release_02_had_it(memory, lambda: memory.write("Calls", LESSON, "Add"))
    change(code, CLIENT, "5.0", "30.0")
    memory.write(path, LESSON.replace("Nothing", "Little"), "Without the stamps", memory.read(path).rev)
    assert (text(memory, path).count("vaultmem-code"), found(memory)[0]) == (2, "changed")
    memory.edit(path, "Rename", "DEFAULT_TIMEOUT", "SIGNING_SALT")
    assert (text(memory, path).count("vaultmem-code"), len(stamp_files(memory))) == (1, 1)
    with pytest.raises(NotFoundError):
        memory.edit(path, "Break it", "client.py#", "x")


def test_a_short_file_is_not_hashed_since_that_could_be_guessed(memory, code):
    save(code, "pin.py", "ADMIN_PIN = 739184\n")
    (stamp,) = stamps(memory, memory.remember("Shop", "ADMIN_PIN is in pin.py").path)
    assert (stamp.anchors[0].content, found(memory)[0]) == ("", "unchanged")
    (code / "pin.py").unlink()
    assert found(memory)[0] == "changed"


def test_stamps_from_two_laptops_merge(laptops, code):
    a, b = map(ProcessApi, laptops())
    first = a.remember("Shop", TIMEOUT)
    a.write("Calls", LESSON, "Add")
    settle(a.vault, b.vault)
    change(code, CLIENT, "5.0", "30.0")
    a.remember("Shop", MOUNTS)
    a.check(first.id)
    a.edit("Calls", "One", "5 seconds", "30 seconds")
    git_commit(code)
    b.remember("Shop", "MaxRetries is 3")
    b.check(first.id)
    b.edit("Calls", "Other", "pooled connection", "pooled link")
    assert settle(a.vault, b.vault).conflicts == []
    assert [one.state for one in a.check().memories] == ["unchanged"] * 4
    assert len(stamps(a, "topics/Calls.md")) == 2


def test_confirming_restamps_where_the_code_is_now_and_changes_no_word(memory, code):
    stored = memory.remember("Shop", "ask Dana before touching shop/cli.py")
    before = text(memory, stored.path)
    move(code, "shop/cli.py", "tools/billing.py")
    report = memory.check(f"^{stored.id}")
    assert (report.confirmed, [one.state for one in report.memories]) == ([stored.id], ["unchanged"])
    assert (text(memory, stored.path), len(stamp_files(memory))) == (before, 1)
    git_commit(code)
    git(code, "rm", "-q", "tools/billing.py")
    assert found(memory)[2] == "tools/billing.py no longer exists"
    assert "cites no code that is left" in invoke("check", "--confirm", "Shop").output
    assert memory.check().memories == []
    with pytest.raises(NotFoundError, match="No memory 'f0000000' cites code"):
        memory.check("f0000000")


@pytest.mark.parametrize(
    "head", ['---\n{"type": "topic"}\n---\n', "---\ntype: [broken\n---\n", "---\nA rule, and prose\n---\n"]
)
def test_a_page_with_odd_frontmatter_is_stamped_too(memory, head):
    save(memory, "Odd.md", f"{head}Text.\n")
    memory.edit("Odd", "More", append=TIMEOUT)
    assert text(memory, "Odd.md") == f"{head}Text.\n\n{TIMEOUT}\n"
    assert len(stamp_files(memory)) == 1


def test_upgrade_moves_the_stamps_of_release_02_out_of_the_pages(memory, code):
    save(code, "shop/tax.py", "VAT_RATE = 19\n")  # never committed, so the code's history cannot stand in
    path = as_release_02_had_it(memory, lambda: memory.remember("Shop", "VAT_RATE is 19"))
    bare = code_stamps.without_stamps(text(memory, path))
    assert "Would move the code stamps out of 1 page" in invoke("upgrade", "--dry-run").output
    assert text(memory, path) != bare
    memory.upgrade()
    save(code, "shop/tax.py", "VAT_RATE = 21\n")
    assert (text(memory, path), len(stamps(memory, path)), found(memory)[0]) == (bare, 1, "changed")


def test_a_page_of_no_project_keeps_its_stamps_through_a_move_and_a_merge(vault, memory, code):
    save(memory, "Calls.md", f"{TOPIC}Text.\n")
    save(memory, "Client.md", f"{TOPIC}Other text.\n")
    memory.edit("Calls", "More", append=TIMEOUT)
    change(code, CLIENT, "5.0", "30.0")
    for step in (lambda: None, lambda: memory.move("Calls", "Requests"), lambda: memory.merge("Requests", "Client")):
        step()
        assert found(memory)[0] == "changed"
        assert "code check:" in invoke("recall", "DEFAULT_TIMEOUT seconds").output


def test_plain_git_merges_whatever_two_laptops_do_to_stamps(laptops, code):
    """Stamps of one symbol are much alike, and git would take the old and the new one for a rename."""
    a, b = map(ProcessApi, laptops())
    fact = a.remember("Shop", TIMEOUT)
    settle(a.vault, b.vault)
    for laptop, old, new in ((a, "5.0", "6.0"), (b, "6.0", "7.0")):
        change(code, CLIENT, old, new)
        laptop.check(fact.id)
    a.sync()
    git(b, "pull", "--no-edit", "-X", "find-renames=20%")
    assert (len(stamp_files(b)), found(b)[0]) == (2, "unchanged")


def test_a_vault_that_keeps_its_stamps_from_git_is_written_to_all_the_same(memory):
    save(memory, ".git/info/exclude", ".vaultmem/stamps/\n")
    assert memory.remember("Shop", TIMEOUT).commit
    assert stamp_files(memory) == {}


def test_the_code_is_searched_once_and_not_under_the_write_lock(memory, monkeypatch):
    def git_output(root, *arguments, **options):
        calls.append((arguments[3], is_held(memory.path / ".git/vaultmem/write.lock")))
        return original(root, *arguments, **options)

    calls, original = [], trees.git_output
    monkeypatch.setattr(trees, "git_output", git_output)
    memory.write("Names", f"{TOPIC}`build_mounts` pools.\n\n`ChargeCard` retries.\n\nSIGNING_SALT is old.\n", "Add")
    memory.edit("Names", "More", "pools.", "pools, as `DEFAULT_TIMEOUT` allows.")
    memory.remember("Shop", "MaxRetries is 3")
    assert len(stamp_files(memory)) == 4
    assert ([name for name, _ in calls].count("grep"), any(locked for _, locked in calls)) == (3, False)


@pytest.mark.parametrize("indexed", [False, True])
def test_a_stamp_stays_while_another_page_has_its_words(memory, indexed):
    first, second = (memory.remember(entity, TIMEOUT) for entity in ("Billing", "Payments"))
    if indexed:
        memory.index()
    memory.forget(first.path, first.id)
    assert len(stamps(memory, second.path)) == 1
    memory.forget(second.path, second.id)
    assert stamp_files(memory) == {}


def test_words_that_are_written_again_lose_the_stamp_that_an_editors_deletion_left(memory, code):
    path = memory.remember("Shop", TIMEOUT).path
    save(memory, path, "---\ntype: entity\n---\n## Facts\n")
    git_commit(memory)
    change(code, CLIENT, "5.0", "7.0")
    memory.remember("Shop", TIMEOUT)
    change(code, CLIENT, "7.0", "5.0")
    assert (len(stamp_files(memory)), found(memory)[0]) == (1, "changed")


def test_the_same_words_in_two_projects_are_checked_and_confirmed_apart(memory, code, tmp_path, monkeypatch):
    other = shutil.copytree(code, tmp_path / "other")
    git(other, "remote", "set-url", "origin", "git@example.com:acme/other.git")
    ours = memory.remember("Shop", TIMEOUT)
    monkeypatch.chdir(other)
    memory.remember("Other", TIMEOUT)
    change(other, CLIENT, "5.0", "99.0")
    monkeypatch.chdir(code)
    memory.check([ours.id])
    assert found(memory)[0] == "unchanged"
    monkeypatch.chdir(other)
    assert found(memory)[0] == "changed"
