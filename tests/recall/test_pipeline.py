"""The pipeline's stages under each policy, on sources without a repository."""

import pytest

from tests.helpers import TOKEN
from vaultmem.index.vectors import Neighbours
from vaultmem.recall.pipeline import retrieve
from vaultmem.recall.policy import BRIEFING_FACTS, PROMPT, RECALL, SEARCH, Request

SHOP = "example.com/acme/shop"
FACT = "retries a failed delivery five times"
QUESTION = Request("How often does the job queue retry a failed delivery?", project=SHOP)
STRICT_RECALL = RECALL._replace(min_confidence=PROMPT.min_confidence, other_projects=0)


def facts(fields="", frontmatter=""):
    return {"Job Queue.md": f"---\ntype: entity\n{frontmatter}\n---\n## Facts\n- {FACT} {fields}\n"}


def paths(result):
    return [found.page.path for found in result.kept]


@pytest.mark.parametrize(
    ("fields", "frontmatter", "why"),
    [
        ("", "", ""),
        ("", "confidence: low", "confidence"),
        ("[confidence:: high]", "confidence: low", ""),
        ("[confidence:: 0,2]", "", "confidence"),
        ("[ Confidence :: 90 %]", "", ""),
        ("[project:: git@example.com:acme/shop.git]", "", ""),
        ("[project:: https://example.com/Acme/Shop]", "", ""),
        ("[project:: [[Shop]]]", "", ""),
        ("[project:: old-shop]", "", ""),
        ("[project:: elsewhere]", "", "project elsewhere"),
        ("", "project: elsewhere", "project elsewhere"),
        (f"[project:: {SHOP}]", "project: elsewhere", ""),
        ("[about:: [[Gone]]]", "", "forgotten"),
    ],
)
def test_the_hook_recall_and_the_briefing_filter_alike(source, fields, frontmatter, why):
    vault = source(facts(fields, frontmatter) | {"Gone.md": "---\nstatus: archived\n---\n"}, renamed={"old-shop": SHOP})
    briefing = BRIEFING_FACTS._replace(min_confidence=PROMPT.min_confidence)
    for request, policy in ((QUESTION, PROMPT), (QUESTION, STRICT_RECALL), (Request(project=SHOP), briefing)):
        result = retrieve([vault], request, policy)
        assert any(FACT in found.text for found in result.kept) == (not why)
        assert all(why in found.dropped_because for found in result.candidates if FACT in found.text)


def test_recall_lowers_and_labels_another_projects_fact(source):
    vault = source({"Aa.md": f"- {FACT} [project:: elsewhere]", "Bb.md": f"- {FACT} [project:: {SHOP}]"})
    excerpts = retrieve([vault], QUESTION, RECALL._replace(budget=500)).excerpts
    assert [(found.page.path, found.other_project) for found in excerpts] == [("Bb.md", ""), ("Aa.md", "elsewhere")]


def test_outside_any_project_only_the_briefing_keeps_to_general_facts(source):
    vault = source({"Job Queue.md": f"## Facts\n- {FACT} [project:: {SHOP}]\n- is old\n"})
    assert FACT in retrieve([vault], QUESTION._replace(project=""), PROMPT).kept[0].text
    assert [found.text for found in retrieve([vault], Request(), BRIEFING_FACTS).kept] == ["- is old"]


@pytest.mark.parametrize(
    ("more", "why"),
    [(f"\nThe key is {TOKEN}\n", "credential"), ("\n<<<<<<< a\none\n=======\ntwo\n>>>>>>> b\n", "conflict")],
)
def test_what_recall_may_show_and_the_hook_may_not(source, more, why):
    vault = source({path: text + more for path, text in facts().items()})
    assert why in retrieve([vault], QUESTION, PROMPT).candidates[0].dropped_because
    shown = "".join(found.text() for found in retrieve([vault], QUESTION, RECALL._replace(budget=500)).excerpts)
    assert FACT in shown
    assert TOKEN not in shown


def routine(project):
    return f"---\ntype: runbook\nproject: {project}\ntrigger_phrases: [deploy to staging]\n---\nDeploy it.\n"


@pytest.mark.parametrize("policy", [RECALL, PROMPT], ids=["recall", "hook"])
def test_only_the_callers_projects_routine_matches(source, policy):
    vault = source({"Ours.md": routine(SHOP), "Theirs.md": routine("elsewhere")})
    asked = Request("deploy to staging", project=SHOP)
    assert retrieve([vault], asked, policy).routine.card.path == "Ours.md"
    assert retrieve([vault], asked._replace(project="third"), policy).routine is None


def test_every_candidate_says_why_it_was_kept_or_dropped(source):
    filler = "and much more is said of it here, at length " * 9
    vault = source(
        facts()
        | {"Long.md": f"The job queue may retry a failed delivery, {filler}", "Low.md": f"- {FACT} [confidence:: low]"}
    )
    result = retrieve([vault], QUESTION, STRICT_RECALL._replace(budget=60))
    said = {found.page.path: found.explain() for found in result.candidates}
    assert said["Job Queue.md"].startswith("Job Queue.md > Facts scores 1.")
    assert said["Job Queue.md"].endswith("Kept: nothing ruled it out.")
    assert said["Long.md"].endswith("Dropped: it does not fit in the budget.")
    assert said["Low.md"].endswith("Dropped: its confidence of 0.3 is below 0.4.")
    assert [sum(found.parts.values()) for found in result.candidates] == pytest.approx(
        [found.score for found in result.candidates]
    )


@pytest.mark.parametrize("policy", [RECALL, SEARCH], ids=["recall", "search"])
def test_a_page_scores_the_same_in_a_small_source_as_in_a_large_one(source, policy):
    text = "The walrus cache is flushed."
    large = source({"Aa.md": text} | {f"P{n}.md": f"The seal{n} pool is drained." for n in range(40)})
    small = source({"Bb.md": text, "Cc.md": "The otter cache is warmed."})
    scores = {
        found.page.path: found.score for found in retrieve([large, small], Request("walrus cache"), policy).candidates
    }
    assert scores["Bb.md"] == pytest.approx(scores["Aa.md"], rel=0.03)
    assert scores["Cc.md"] < 0.6 * scores["Aa.md"]


def test_one_path_in_two_sources_gives_two_results(source):
    sources = [source({"P.md": f"The walrus is {word}."}) for word in ("here", "there")]
    excerpts = retrieve(sources, Request("walrus"), RECALL._replace(budget=500)).excerpts
    assert sorted(found.text() for found in excerpts) == ["The walrus is here.", "The walrus is there."]


def with_cosines(vault, **cosines):
    by_place = {(vault.numbers[f"{name}.md"], 0): cosine for name, cosine in cosines.items()}
    vault.neighbours = Neighbours(by_place, by_place, 0.05)
    return vault


def test_meaning_finds_what_shares_no_word_and_breaks_a_tie_of_words(source):
    pages = {"Pets.md": "My puppy is asleep.", "Food.md": "A hot dog costs little.", "Walk.md": "A wet dog smells bad."}
    vault = with_cosines(source(pages | {"Tax.md": "Due in May."}), Pets=0.6, Walk=0.55, Food=0.21, Tax=0.02)
    assert paths(retrieve([vault], Request("dog"), RECALL)) == ["Walk.md", "Food.md", "Pets.md"]
    assert "Pets.md" not in paths(retrieve([vault], Request("dog"), RECALL._replace(semantic=False)))
    assert paths(retrieve([vault], Request("dog", types=["decision"]), RECALL)) == []


def test_cosines_of_two_sources_are_on_one_scale(source):
    near = with_cosines(source({"Pets.md": "My puppy is asleep."}), Pets=0.7)
    far = with_cosines(source({"Zoo.md": "The wolves are fed at noon.", "Tax.md": "Due in May."}), Zoo=0.4, Tax=0.02)
    best, second = retrieve([far, near], Request("dog"), RECALL).kept
    assert best.page.path == "Pets.md"
    assert second.score < 0.7 * best.score


def test_a_page_that_changed_under_a_read_only_source_is_left_out(source):
    vault = source(facts())
    vault.pages["Job Queue.md"] = "Something else entirely, and longer than the fact was, to fill its place."
    assert retrieve([vault], QUESTION, RECALL).candidates == []
