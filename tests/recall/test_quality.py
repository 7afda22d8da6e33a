"""Floors for ranking and for the prompt hook, on a small corpus."""

import tomllib
from pathlib import Path

import pytest

from tests.helpers import save
from vaultmem.context.suggestion import of_retrieval
from vaultmem.index import analysis
from vaultmem.recall.pipeline import retrieve
from vaultmem.recall.policy import PROMPT, RECALL, SEARCH, Request
from vaultmem.replies import recall as recall_replies

CORPUS = tomllib.loads(Path(__file__).with_name("corpus.toml").read_text(encoding="utf-8"))
PAGES, QUESTIONS = CORPUS["pages"], CORPUS["question"]


def pages(sources, text, policy=RECALL):
    return list(dict.fromkeys(found.page.path for found in retrieve(sources, Request(text), policy).kept))


def injected(source, prompt, project=""):
    request = Request(prompt, project=project)
    return of_retrieval(retrieve([source], request, PROMPT), request, PROMPT, "the request").context


@pytest.mark.parametrize("policy", [RECALL, SEARCH], ids=["recall", "search"])
@pytest.mark.parametrize("count", [1, 3], ids=["one source", "dealt among three"])
def test_the_right_page_is_first_for_nearly_every_question_and_among_five_for_all(source, policy, count):
    sources = [source(dict(list(PAGES.items())[start::count])) for start in range(count)]
    ranked = [(question, pages(sources, question["text"], policy)) for question in QUESTIONS]
    assert [question["text"] for question, paths in ranked if question["page"] not in paths[:5]] == []
    assert len([question["text"] for question, paths in ranked if question["page"] != paths[0]]) <= 1


def test_the_hook_brings_the_right_page_or_none(source):
    shop = source(PAGES)
    told = [(question, injected(shop, question["text"])) for question in QUESTIONS]
    assert [q["text"] for q, context in told if (context or q.get("hook")) and q["page"] not in context] == []


def test_the_hook_seldom_quotes_for_prompts_that_only_share_words(source):
    terms, shop = [set(analysis.all_terms(f"{path} {text}")) for path, text in PAGES.items()], source(PAGES)
    shared = {text: max(len(page & set(analysis.query_terms(text))) for page in terms) for text in CORPUS["unrelated"]}
    assert {text: count for text, count in shared.items() if count < 3} == {}
    assert len([text for text in CORPUS["unrelated"] if "\n> " in injected(shop, text)]) <= 1


def test_the_hook_gives_a_sentence_of_each_when_two_pages_match_about_equally(source):
    one = {"Blue.md": "The blue cluster restarts its workers at dawn."} | {f"{n}.md": "Nothing." for n in range(12)}
    prompt = "when does the cluster restart the workers for maintenance"
    assert "> The blue cluster" in injected(source(one), prompt)
    both = injected(source(one | {"Green.md": "The green cluster restarts its workers at dusk."}), prompt)
    assert ("- Blue.md" in both, "- Green.md" in both, "\n> " in both) == (True, True, False)


@pytest.mark.parametrize("names", [("Aa.md", "Bb.md"), ("Bb.md", "Aa.md")])
def test_a_passage_gains_from_the_rest_of_its_page(source, names):
    page = (
        "## One\nThe valve leaks.\n\n## Two\nPaint is drying.\n\n## Three\nThe {} was serviced, long ago, by someone."
    )
    both = source({names[0]: page.format("boiler"), names[1]: page.format("garage"), "Home.md": "Welcome."})
    ranked = retrieve([both], Request("valve of the boiler leaks badly or not"), RECALL).kept
    right, wrong = (next(one for one in ranked if (one.page.path, one.number) == (name, 0)) for name in names)
    assert right.score > wrong.score


def test_a_word_in_the_title_counts_for_more_than_in_the_text(source):
    both = {
        "Boiler notes.md": "Serviced each spring by the plumber from the village.",
        "House notes.md": "Boiler serviced each spring.",
    }
    assert pages([source(both)], "how often was that boiler serviced", SEARCH)[0] == "Boiler notes.md"


@pytest.mark.parametrize("rival", ["[confidence:: 0.1]", "[project:: elsewhere]"])
def test_a_fact_that_is_filtered_out_and_its_neighbours_do_not_hide_the_answer(source, rival):
    fact = f"## Facts\n- Written by Carol\n- the mail relay rejects large attachments {rival}\n- Checked in May\n"
    pages = {f"Relay {number}.md": fact for number in range(5)} | {f"{n}.md": "Nothing." for n in range(20)}
    pages["Mail.md"] = "Since spring our mail relay rejects attachments that are large, and says so in its reply."
    assert "Mail.md" in injected(source(pages), "does the mail relay reject large attachments?", "shop")


def test_recall_says_when_nothing_is_relevant(vault):
    for path, text in PAGES.items():
        save(vault, path, text)
    for prompt in ("ok, please go on and fix that", "make the logo of my bakery a bit more purple and check it"):
        told = recall_replies.recall(vault.recall(prompt))
        assert told.startswith("Nothing relevant found.\n\nNearest pages: ")
    assert [question["text"] for question in QUESTIONS if not vault.recall(question["text"]).passages] == []


def test_recall_never_says_nothing_where_a_search_in_chinese_has_the_answer(vault):
    for number, text in enumerate(["晚上喝咖啡会让人睡不着。", "发票每月五号寄出。", "队列失败后重试五次。"]):
        save(vault, f"p{number}.md", text)
    query = "改善睡眠质量的几种常见办法"
    assert [one.path for one in vault.recall(query).passages][:1] == [vault.search(query).results[0].path] == ["p0.md"]
