"""Floors for ranking and for the prompt hook, on a small corpus."""

import tomllib
from pathlib import Path

import pytest

from tests.helpers import save
from vaultmem.hooks import dispatch
from vaultmem.index import analysis

CORPUS = tomllib.loads(Path(__file__).with_name("corpus.toml").read_text(encoding="utf-8"))
QUESTIONS = CORPUS["question"]


@pytest.fixture
def shop(vault):
    for path, text in CORPUS["pages"].items():
        save(vault, path, text)
    vault.index()
    return vault


def injected(vault, prompt):
    return dispatch.try_prompt(prompt, None, str(vault.path))[0].context


@pytest.mark.parametrize("unit", ["recall", "search"])
def test_the_right_page_is_first_for_nearly_every_question_and_among_five_for_all(shop, unit):
    def pages(text):
        found = shop.recall(text).passages if unit == "recall" else shop.search(text).results
        return list(dict.fromkeys(hit.path for hit in found))

    ranked = [(question, pages(question["text"])) for question in QUESTIONS]
    assert [question["text"] for question, paths in ranked if question["page"] not in paths[:5]] == []
    assert len([question["text"] for question, paths in ranked if question["page"] != paths[0]]) <= 1


def test_the_hook_brings_the_right_page_or_none(shop):
    told = [(question, injected(shop, question["text"])) for question in QUESTIONS]
    assert [q["text"] for q, context in told if (context or q.get("hook")) and q["page"] not in context] == []


def test_the_hook_is_silent_for_prompts_that_only_share_words(shop):
    pages = [set(analysis.all_terms(f"{path} {text}")) for path, text in CORPUS["pages"].items()]
    shared = {text: max(len(page & set(analysis.query_terms(text))) for page in pages) for text in CORPUS["unrelated"]}
    assert {text: count for text, count in shared.items() if count < 3} == {}
    assert [text for text in CORPUS["unrelated"] if injected(shop, text)] == []


def test_the_hook_is_silent_when_two_pages_match_about_equally(vault):
    save(vault, "Blue.md", "The blue cluster restarts its workers at dawn.")
    save(vault, "Other.md", "A list of things: lamp, table, spoon.")
    prompt = "when does the cluster restart the workers for maintenance"
    assert "Blue.md" in injected(vault, prompt)
    save(vault, "Green.md", "The green cluster restarts its workers at dusk.")
    for number in range(12):
        save(vault, f"Filler {number}.md", "Nothing of note.")
    assert injected(vault, prompt) == ""


@pytest.mark.parametrize("names", [("Aa", "Bb"), ("Bb", "Aa")])
def test_a_passage_gains_from_the_rest_of_its_page(vault, names):
    page = (
        "## One\nThe valve leaks.\n\n## Two\nPaint is drying.\n\n## Three\nThe {} was serviced, long ago, by someone."
    )
    save(vault, f"{names[0]}.md", page.format("boiler"))
    save(vault, f"{names[1]}.md", page.format("garage"))
    assert vault.recall("valve of the boiler leaks badly or not").passages[0].path == f"{names[0]}.md"


def test_a_word_in_the_title_counts_for_more_than_in_the_text(vault):
    save(vault, "Boiler notes.md", "Serviced each spring by the plumber from the village.")
    save(vault, "House notes.md", "Boiler serviced each spring.")
    assert vault.search("how often was that boiler serviced").results[0].path == "Boiler notes.md"
