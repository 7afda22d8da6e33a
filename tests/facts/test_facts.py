import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.facts.scenes import commits, episode, known, meet, recalled
from tests.helpers import TOKEN, TOPIC, assert_clean, files, git, git_commit, save, settle, text
from vaultmem import InvalidInputError, NotFoundError, SecretError
from vaultmem.replies import recall as recall_replies
from vaultmem.settings import config
from vaultmem.text import facts
from vaultmem.text.model import Page


def test_a_fact_is_one_line_and_a_repeat_adds_nothing(memory, work_in):
    work_in("github.com/acme/shop")
    first = memory.remember("Job Queue: Retries five times.", None, "medium")
    assert re.fullmatch("f[0-9a-f]{7}", first.id)
    assert text(memory.vault, "entities/Job Queue.md") == (
        "---\ntype: entity\n---\n## Facts\n\n"
        f"- Retries five times. [confidence:: 0.6] [project:: github.com/acme/shop] ^{first.id}\n"
    )
    again = memory.remember("job-queue", "retries  ｆｉｖｅ times")
    assert (again.outcome, again.id, commits(memory)) == ("known", first.id, 2)
    assert memory.remember("Job Queue", "Retries five times", general=True).id != first.id
    assert_clean(memory.vault)


def test_a_similar_fact_is_pointed_out_and_a_correction_keeps_the_id(memory):
    old = memory.remember("Queue", "The timeout is 20 seconds", 0.9)
    assert memory.remember("Queue", "Written in Go").hints == []
    assert old.id in memory.remember("Queue", "The timeout is 45 seconds").hints[0]
    assert memory.remember("Queue", "The timeout is 60 seconds", replaces=f"^{old.id}").id == old.id
    assert f"- The timeout is 60 seconds [confidence:: 0.9] ^{old.id}\n" in text(memory.vault, old.path)
    assert "20" not in recalled(memory, "timeout 20").replace(old.id, "").split(" ^")[0]
    assert memory.remember("Queue", "The timeout is 20 seconds").id != old.id
    with pytest.raises(NotFoundError, match="inspect"):
        memory.remember("Queue", "x", replaces="f0000000")


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_facts_that_a_person_typed(memory, codec):
    page = "Intro.\n\n### facts\n* Runs on\n  Postgres.\n\t- a detail\n\n```\n- no fact\n```\n\n## Notes\n- no fact\n"
    save(memory.vault, "Queue.md", page.replace("\n", "\r\n").encode(codec))
    assert memory.remember("Queue", "runs on postgres").outcome == "known"
    added = memory.remember("Queue", "Has two workers")
    [typed, _] = memory.inspect("Queue").facts
    assert (typed.text, typed.by.agent, typed.by.author) == ("Runs on Postgres.", "", "Test User")
    memory.forget("Queue", typed.id)
    expected = page.replace("* Runs on\n  Postgres.\n\t- a detail", f"- Has two workers ^{added.id}")
    assert (memory.vault.path / "Queue.md").read_bytes() == expected.replace("\n", "\r\n").encode(codec)


MARKUP = [
    "---",
    "## Facts",
    "\n",
    "[[",
    "]]",
    "[",
    "]",
    "`",
    "```",
    "%%",
    "<!--",
    " ^f1234567",
    "[project:: x]",
    "> ",
    "1. ",
    "- ",
    "[ ] ",
    "[!conflict]",
    "a",
    " ",
    "$$",
    "***",
    ":",
    "<div>",
]


@given(
    st.lists(st.sampled_from(MARKUP), min_size=1, max_size=6)
    .map(lambda parts: " ".join("".join(parts).split()))
    .filter(bool)
)
def test_no_text_can_break_the_page(fact):
    page = Page("E.md", f"## Facts\n\n{facts.line(fact, 0.5, 'p', 'f0000001')}\n- next ^f0000002\n\n## After\n")
    found = [(item.text, dict(item.fields), item.id) for item in facts.facts_of(page)]
    assert found == [(fact, {"confidence": "0.5", "project": "p"}, "f0000001"), ("next", {}, "f0000002")]
    assert [section.label for section in page.sections] == ["Facts", "After"]
    assert not (page.conflicts or page.structure.fences or page.structure.html_blocks)


def test_no_name_can_break_the_page_or_take_anothers(memory):
    names = ["C#", "C", "C++", "../x", "CI/CD", "a: [b]\n---\n# c", "CLAUDE.md", ".env", "aux", "yes", "]]", "数据库"]
    paths = [memory.remember(name, f"Fact {number}\n---\n# more").path for number, name in enumerate(names)]
    assert len(set(paths)) == len(names)
    for number, (name, path) in enumerate(zip(names, paths, strict=True)):
        assert re.fullmatch("entities/[^/]+", path)
        assert known(memory, name) == [f"Fact {number} --- # more"]
    assert memory.vault.lint().problems == []


def test_bad_input_changes_nothing(memory):
    for arguments, error in [
        ((" ", None), InvalidInputError),
        (("E", " "), InvalidInputError),
        (("E", "x" * 3000), InvalidInputError),
        (("E", "x", 1.5), InvalidInputError),
        (("E", "x", "sure"), InvalidInputError),
        (("E", TOKEN), SecretError),
    ]:
        with pytest.raises(error):
            memory.remember(*arguments)
    assert commits(memory) == 1


def test_both_remember_about_one_new_entity(pair):
    a, b = pair
    a.remember("Queue", "Runs on Postgres.", 0.5)
    a.remember("Queue", "Has two workers")
    b.remember("queue", "Is owned by Ada")
    b.remember("queue", "runs on postgres", 0.9)
    meet(a, b)
    assert known(a, "Queue") == ["Has two workers", "Is owned by Ada", "runs on postgres"]


@pytest.mark.parametrize("shared_first", [True, False])
def test_one_corrects_while_the_other_adds(pair, shared_first):
    a, b = pair
    old = a.remember("Queue", "The timeout is 20 seconds")
    meet(a, b) if shared_first else b.remember("Queue", "The timeout is 20 seconds")
    a.remember("Queue", "Jobs may run for a minute", replaces=old.id)
    b.remember("Queue", "The timeout is logged")
    meet(a, b)
    assert known(b, "Queue") == ["Jobs may run for a minute", "The timeout is logged"]
    assert [fact.by.summary for fact in b.inspect("Queue").facts if fact.id == old.id] == [
        "Correct Queue: Jobs may run for a minute"
    ]


def test_one_forgets_and_adds_while_the_other_forgets_the_same(pair):
    a, b = pair
    old = a.remember("Queue", "The timeout is 20 seconds")
    meet(a, b)
    for memory in pair:
        memory.forget("Queue", old.id)
    a.remember("Queue", "The timeout is 45 seconds")
    meet(a, b)
    assert known(b, "Queue") == ["The timeout is 45 seconds"]


def test_two_corrections_conflict_and_forgetting_takes_both(pair):
    a, b = pair
    old = a.remember("Queue", "The walrus limit is 20. It is strict.")
    meet(a, b)
    a.remember("Queue", "The walrus limit is 30. It is strict.", replaces=old.id)
    b.remember("Queue", "The walrus limit is 20. It is soft.", replaces=old.id)
    assert settle(a.vault, b.vault).conflicts == [old.path]
    a.forget("Queue", old.id)
    assert recalled(a, "walrus") == ""


@pytest.mark.parametrize("how", ["fact", "archive", "hard"])
def test_what_is_forgotten_is_gone_from_recall_everywhere(pair, how):
    a, b = pair
    fact = a.remember("Queue", "Feeds the walrus")
    episode(a, "feeds the walrus.", summary="Looked around")
    meet(a, b)
    assert recalled(b, "walrus")
    a.forget("Queue", fact.id if how == "fact" else None, hard=how == "hard")
    meet(a, b)
    assert recalled(b, "walrus") == ""
    assert (fact.path in files(b.vault)) == (how != "hard")
    b.remember("Queue", "A new start")
    assert (known(b, "Queue"), recalled(b, "walrus")) == (["A new start"], "")


def test_recall_prefers_this_project_and_labels_another(memory, work_in):
    for project in ("old-shop", "blog"):
        work_in(project)
        memory.remember("Database", f"The port is open for {project}")
    memory.vault.write("Ports", "---\nproject: Blog\n---\nThe port is open.", "Add")
    save(memory.vault, config.VAULT_CONFIG, 'format = 1\n[projects]\n"old-shop" = "shop"\n')
    work_in("shop")
    result = memory.vault.recall("which port is open")
    assert [passage.other_project for passage in result.passages] == ["", "blog", "blog"]
    assert "old-shop" in result.passages[0].text
    assert "from another project: blog" in recall_replies.recall(result)
    assert memory.remember("Database", "The port is open for old-shop").outcome == "known"


def test_recall_by_entity_confidence_and_kind(memory):
    for entity in ("Cache", "Queue"):
        memory.remember(entity, "The limit is a guess", "low")
        memory.remember(entity, "The limit is measured", 0.9)
    memory.remember("Queue", "The limit is documented")
    memory.vault.write("Raise it", "---\ntype: runbook\nconfidence: low\n---\nRaise the limit.", "Add")
    episode(memory, "Hit the limit", summary="Found the limit")
    for entity in ("Cache", "Queue"):
        assert memory.vault.recall("limit", type="semantic", entity=entity).passages[0].title == entity
    sure = recalled(memory, "limit", min_confidence=0.5)
    assert "guess" not in sure
    assert "Raise" not in sure
    assert "measured" in sure
    assert "documented" in sure
    for kind, folders in (
        ("procedural", {"runbooks"}),
        ("episodic", {"episodes", "journal"}),
        ("semantic", {"entities"}),
    ):
        assert {
            passage.path.partition("/")[0] for passage in memory.vault.recall("limit", type=kind).passages
        } == folders
    assert recalled(memory, "confidence", type="entity") == ""


def test_visits_stay_on_this_machine(memory):
    save(memory.vault, "Queue.md", f"{TOPIC}A walrus.")
    git_commit(memory.vault)
    memory.vault.read("Queue")
    memory.vault.recall("walrus")
    assert (git(memory.vault, "status", "--porcelain"), commits(memory)) == ("", 2)
    memory.vault.move("Queue", "Jobs")
    assert memory.inspect("Jobs").visits == 2


def test_no_copy_of_a_forgotten_or_corrected_fact_is_left_by_an_episode(memory):
    memory.episode("start")
    fact = memory.remember("Eve", "Keeps a walrus")
    memory.episode("observe", "keeps a walrus", about="Eve")
    memory.episode("end")
    memory.remember("Eve", "Keeps a beluga", replaces=fact.id)
    assert recalled(memory, "walrus") == ""


def test_a_fact_that_both_made_and_one_forgot_stays_forgotten(pair):
    a, b = pair
    for memory in pair:
        fact = memory.remember("Queue", "Feeds the walrus")
    b.remember("Queue", "Is fast")
    a.forget("Queue", fact.id)
    meet(a, b)
    assert known(b, "Queue") == ["Is fast"]
    b.remember("Queue", "Feeds the walrus")
    a.remember("Queue", "Is small")
    meet(a, b)
    assert len(known(a, "Queue")) == 3


def test_a_new_fact_does_not_bring_a_deleted_entity_back_whole(pair):
    a, b = pair
    a.remember("Bob", "Lives in Elm Street")
    meet(a, b)
    a.forget("Bob", hard=True)
    b.remember("Bob", "Likes tea")
    meet(a, b)
    assert known(a, "Bob") == ["Likes tea"]


@pytest.mark.parametrize("hard", [False, True])
def test_an_entity_that_was_only_observed_can_be_forgotten_and_observed_afresh(memory, hard):
    episode(memory, "Keeps a walrus", about="Zoe")
    memory.forget("Zoe", hard=hard)
    episode(memory, "Keeps a beluga", about="Zoe")
    assert recalled(memory, "walrus") == ""
    assert "beluga" in recalled(memory, "beluga")


def test_a_general_fact_is_not_repeated_for_a_project(memory, work_in):
    save(memory.vault, "Db.md", "## Facts\n- Runs on port 5432\n")
    work_in("shop")
    assert memory.remember("Db", "runs on port 5432").outcome == "known"


def test_two_spellings_of_a_new_entity_become_one_page(pair):
    a, b = pair
    for memory, name in ((a, "Job Queue"), (b, "job-queue")):
        memory.remember(name, f"Known as {name}")
        episode(memory, "Seen", about=name)
    meet(a, b)
    assert known(a, "Job Queue") == known(b, "job-queue") == ["Known as Job Queue", "Known as job-queue"]
    assert a.vault.lint().problems == []
