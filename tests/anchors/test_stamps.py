"""Stamps in the vault: what they hold, and what they survive."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.anchors.project import MOUNTS, TIMEOUT, change, found, move
from tests.helpers import TOPIC, ProcessApi, git, git_commit, invoke, save, settle, text
from vaultmem import NotFoundError
from vaultmem.text import claims, code_stamps
from vaultmem.text.code_stamps import Anchor, Stamp
from vaultmem.text.model import Page

CLIENT = "shop/client.py"
LESSON = f"{TOPIC}# Calls\n\n{TIMEOUT}.\n\nNothing about code.\n\n{MOUNTS}. See [[Other]].\n"


def stamps(vault, path):
    return code_stamps.stamps_of(text(vault, path))


def test_a_stamp_is_one_comment_in_the_frontmatter_in_the_same_commit_with_no_source_text(memory):
    stored = memory.remember("Shop", "cookies are signed with SIGNING_SALT, which has 77 in it")
    head, _, body = text(memory, stored.path).rpartition("---\n")
    assert re.fullmatch(r"---\ntype: entity\n# vaultmem-code \S+ shop/client.py#SIGNING_SALT;\S+\n", head)
    fact = "cookies are signed with SIGNING_SALT, which has 77 in it"
    assert body == f"## Facts\n\n- {fact} [project:: example.com/acme/shop] ^{stored.id}\n"
    assert not re.search("hunter|lantern", git(memory, "log", "-p"))
    assert git(memory, "show", "--name-only", "--format=", stored.commit) == stored.path
    assert "vaultmem-code" not in str(memory.recall("SIGNING_SALT vaultmem code client"))


names = st.text(min_size=1, max_size=12).filter(lambda name: name.isprintable())


@given(st.lists(st.tuples(names, names), max_size=3))
def test_any_path_or_symbol_stays_inside_its_comment(places):
    stamp = Stamp("abc123", "r3p0", "", tuple(Anchor(*place, "h4sh", "", ("*ab1+2=zz",)) for place in places))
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
    assert (len(stamps(memory, path)), found(memory)[0]) == (2, "unchanged")


def test_a_correction_is_stamped_again_and_a_forgotten_fact_leaves_no_stamp(memory, code):
    stored = memory.remember("Shop", TIMEOUT)
    change(code, CLIENT, "5.0", "30.0")
    memory.remember("Shop", TIMEOUT.replace("5", "30"), replaces=stored.id)
    assert (len(stamps(memory, stored.path)), found(memory)[0]) == (1, "unchanged")
    memory.forget("Shop", stored.id)
    assert "vaultmem-code" not in text(memory, stored.path)


def test_a_general_fact_a_journal_and_another_projects_page_are_not_stamped(memory):
    paths = [
        memory.remember("Habits", TIMEOUT, general=True).path,
        memory.write("Day", f"---\ntype: journal\n---\n{TIMEOUT}", "Add").path,
        memory.write("Blog", f"---\ntype: topic\nproject: blog\n---\n{TIMEOUT}", "Add").path,
    ]
    assert [stamps(memory, path) for path in paths] == [[], [], []]


def test_a_stamp_that_obsidian_dropped_is_found_in_the_history(memory, code):
    save(code, "shop/tax.py", "VAT_RATE = 19\n")  # never committed, so the code's history cannot stand in
    path = memory.remember("Shop", "VAT_RATE is 19").path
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


def test_an_edit_never_matches_a_stamp(memory):
    path = memory.write("Calls", LESSON, "Add").path
    memory.edit(path, "Rename", "DEFAULT_TIMEOUT", "SIGNING_SALT")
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
    before = code_stamps.without_stamps(text(memory, stored.path))
    move(code, "shop/cli.py", "tools/billing.py")
    report = memory.check(f"^{stored.id}")
    assert (report.confirmed, [one.state for one in report.memories]) == ([stored.id], ["unchanged"])
    assert code_stamps.without_stamps(text(memory, stored.path)) == before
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
def test_a_page_whose_frontmatter_cannot_take_a_stamp_is_edited_without_one(memory, head):
    save(memory, "Odd.md", f"{head}Text.\n")
    memory.edit("Odd", "More", append=TIMEOUT)
    assert text(memory, "Odd.md") == f"{head}Text.\n\n{TIMEOUT}\n"


def test_a_stamp_keeps_the_encoding_and_follows_a_block_of_text(memory):
    save(memory, "Old.md", b"---\r\nnote: |\r\n  caf\xe9\r\ntags:\r\n- a\r\n---\r\nText.\r\n")
    memory.edit("Old", "More", append=TIMEOUT)
    memory.edit("Old", "Tag", set={"tags": ["a", "b"], "status": "draft"})
    data = (memory.path / "Old.md").read_bytes()
    assert data.startswith(b"---\r\nnote: |\r\n  caf\xe9\r\ntags:\r\n- a\r\n- b\r\n# vaultmem-code ")
    assert data.count(b"\n") == data.count(b"\r\n")
    assert found(memory)[0] == "unchanged"
