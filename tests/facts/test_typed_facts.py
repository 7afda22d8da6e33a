"""Facts as people type them."""

import pytest

from tests.helpers import save, text
from vaultmem.text import facts
from vaultmem.text.fields import confidence_of
from vaultmem.text.model import Page

FIRST = "- retries five times [confidence:: 0.2] ^f1111111"
SECOND = "- runs on port 80 ^f2222222"
CLEAN = f"## Facts\n\n{FIRST}\n{SECOND}\n"
TYPED = {
    **{
        f"all indented {indent!r}": CLEAN.replace("- ", f"{indent}- ")
        for indent in ("  ", "   ", "    ", "\t", "\xa0\xa0")
    },
    **{f"second indented {indent!r}": CLEAN.replace("- runs", f"{indent}- runs") for indent in ("  ", "    ", "\t")},
    **{f"first indented {indent!r}": CLEAN.replace("- ret", f"{indent}- ret") for indent in ("  ", "\t")},
    **{f"marker {marker!r}": CLEAN.replace("- ", marker) for marker in ("* ", "+\t", "1. ", "1)  ", "-\xa0")},
    **{
        f"heading {heading!r}": CLEAN.replace("## Facts\n", heading)
        for heading in (
            "### facts:\n",
            "Facts\n-----\n",
            "## Facts ##\n",
            "## **Facts:**\n",
            "**Facts**\n",
            "**Facts:**",
            "##Facts",
        )
    },
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "spaces in a field": CLEAN.replace("[confidence:: 0.2]", "[ Confidence  ::  0.2 ]"),
    "a percentage": CLEAN.replace("0.2", "20 %"),
    "a field after the id": CLEAN.replace("[confidence:: 0.2] ^f1111111", "^f1111111 [confidence:: 0.2]"),
    "words after the id": CLEAN.replace("^f1111111", "^f1111111 says Ada"),
    "a line after the id": CLEAN.replace("^f1111111", "^f1111111\n  says Ada"),
    "no space before the id": CLEAN.replace(" ^", "^"),
}


def read(page):
    found = facts.facts_of(Page("P.md", page))
    return [(fact.id, fact.text, confidence_of(fact.fields.get("confidence"))) for fact in found]


@pytest.mark.parametrize("page", TYPED.values(), ids=TYPED)
def test_a_retyped_fact_is_the_same_fact(page):
    assert read(page) == [("f1111111", "retries five times", 0.2), ("f2222222", "runs on port 80", None)]


@pytest.mark.parametrize(
    "more",
    [
        "  - a detail\n",
        "  - see [[Queue#^f1111111]]\n",
        "\n```\n- quoted ^f3333333\n```\n",
        "  ```\n  - quoted ^f3333333\n  ```\n",
        "\nAn example:\n\n    hosts:\n      - one\n",
        "\n## Other\n\n- no fact\n",
    ],
)
def test_other_items_are_not_facts(more):
    assert read(CLEAN + more) == read(CLEAN)


def test_a_bold_heading_ends_at_the_next_one():
    assert read(f"**Facts**\n{FIRST}\n{SECOND}\n\n**Ideas**\n- no fact\n") == read(CLEAN)


@pytest.mark.parametrize("words", ["replaces ^f1111111 since May", "`^f3333333` is an id", "is x ^2 large"])
def test_a_mention_of_an_id_stays_text(words):
    assert read(f"{CLEAN}- {words}\n")[2] == (facts.id_for(words, ""), words, None)


@pytest.mark.parametrize(
    "name", ["all indented '\\t'", "second indented '  '", "heading '**Facts:**'", "words after the id"]
)
def test_every_operation_knows_a_retyped_fact(memory, name):
    vault = memory.vault
    save(vault, "Queue.md", TYPED[name])
    assert memory.remember("Queue", "Retries five times.").outcome == "known"
    assert [fact.id for fact in memory.inspect("Queue").facts] == ["f1111111", "f2222222"]
    assert "unsure): retries five times" in memory.context()
    recalled = " ".join(found.text for found in vault.recall("retries port", min_confidence=0.5).passages)
    assert "port 80" in recalled
    assert "five" not in recalled
    memory.remember("Queue", "retries six times", replaces="f1111111")
    assert text(vault, "Queue.md") == TYPED[name].replace("five", "six")
    added = memory.remember("Queue", "is written in Go").id
    memory.forget("Queue", "f1111111")
    assert [fact.id for fact in memory.inspect("Queue").facts] == ["f2222222", added]


def test_words_that_a_person_added_are_kept_or_named(memory):
    stored = memory.remember("Queue", "runs on port 80")
    page = text(memory.vault, stored.path)
    save(memory.vault, stored.path, page.replace("80 ", "80 behind nginx ").rstrip() + " (ask Ada)\n  - since May\n")
    hints = memory.remember("Queue", "runs on port 81", replaces=stored.id).hints
    assert hints == ["It said: runs on port 80 behind nginx", "Kept after its id: (ask Ada)"]
    assert text(memory.vault, stored.path).endswith(f"- runs on port 81 ^{stored.id} (ask Ada)\n  - since May\n")
    assert memory.inspect("Queue").facts[0].text == "runs on port 81 (ask Ada)"
    assert memory.forget("Queue", stored.id).hints == ["Removed with it: (ask Ada) - since May"]


@pytest.mark.parametrize("marker", ["-", "• "])
def test_lint_names_a_fact_without_a_list_marker(vault, marker):
    save(vault, "Queue.md", f"## Facts\n\n{marker}uses Postgres ^f1a2b3c4\n")
    assert [(found.line, found.kind) for found in vault.lint().problems if found.path == "Queue.md"] == [(3, "fact")]
