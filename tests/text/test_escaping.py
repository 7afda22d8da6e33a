"""What an agent stores reads as it was given: in the file's rendering, and back from recall."""

import pyromark
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import save, text
from tests.hooks.scene import InProcessClient
from tests.web.words import text_of
from vaultmem.base.lines import one_line
from vaultmem.text import entries, escaping, facts
from vaultmem.text.model import Page
from vaultmem.web.views.rendering import Targets, to_html

MARKS = ["a", "b1", " ", " ", "<b>", "&amp;", "[by:: x]", "](", "1.", "文", *r"""\*_~=$%<>&[]()!#^-+|:."""]
SAID = r"__init__.py returns Promise<User> for *.py and *.md in $HOME/$USER, \\host and a[i](x)"


def lines(marks):
    return st.lists(st.sampled_from(marks), min_size=1, max_size=14).map("".join).map(one_line).filter(bool)


@given(lines([*MARKS, "`", "`", "[[P]]", "[a](https://b.example)"]), st.sampled_from(["", "[ ] "]))
def test_any_text_comes_back(words, box):
    line = entries.render(words, {"project": "p"}, "f0000000", marker=f"- {box}")
    assert entries.parse(line).text == box + words
    assert escaping.as_given(line) == f"- {box}{words} [project:: p] ^f0000000"


@given(lines(MARKS).filter(lambda words: "[[" not in words))
def test_any_text_reads_as_it_was_given(words):
    line = entries.render(words, {})
    assert text_of(pyromark.html(line, options=pyromark.Options.ENABLE_MATH)).strip() == words
    assert text_of(to_html(Page("P.md", line), Targets(lambda *_: None))).strip() == words


@pytest.mark.parametrize(
    "words",
    ["snake_case, 2 * 3, a < b, *.py", r"C:\Users and \d+", "`a*b*<c>` in [[My_page_]], [docs](https://a.example/_b_)"],
)
def test_plain_text_code_and_links_get_no_backslash(words):
    assert escaping.escape(words) == words


@pytest.mark.parametrize(
    "words", [r"matches \d+\.\d+", r"opens \\.\pipe", r"prints \$a and \$b", r"is \*x\*", "a <b> **c**"]
)
def test_a_fact_that_was_stored_unescaped_reads_as_it_did(vault, words):
    save(vault, "Old.md", f"## Facts\n\n- {words} ^{facts.id_for(words, '')}\n")
    assert vault.inspect("Old").facts[0].text == words
    assert words in vault.recall("Old").passages[0].text


@pytest.mark.parametrize(
    "words", ["test [[ -f x ]] first", 'df[["a", "b"]]', "is [[1, 2]] or y[[a|b]]", "embeds ![[Home]]"]
)
def test_double_brackets_in_code_are_no_link(words):
    assert text_of(to_html(Page("P.md", entries.render(words, {})), Targets(lambda *_: None))).strip() == words


def test_facts_summaries_and_to_dos_come_back_from_recall_and_the_hooks(vault, shop):
    path = vault.remember("Walrus", f"fact {SAID}").path
    vault.episode("end", summary=f"summary {SAID}", todo=[f"todo {SAID}"])
    assert r"\_\_init\_\_.py returns Promise\<User>" in text(vault, path)
    client = InProcessClient(vault, shop)
    briefing = client.start()
    for kind in ("fact", "summary", "todo"):
        assert f"{kind} {SAID}" in briefing
        assert any(f"{kind} {SAID}" in found.text for found in vault.recall(f"{kind} Promise").passages)
    assert vault.remember("Walrus", f"fact {SAID}").outcome == "known"
    vault.edit("Scratchpad", "Tick it", old="[ ] todo __init__.py", new="[x] todo __init__.py")
    assert f"- [x] todo {SAID}" in escaping.as_given(text(vault, "Scratchpad.md"))
    vault.remember("Package", "src/shop/__init__.py must stay empty")
    vault.index()
    assert "src/shop/__init__.py must stay" in client.read(save(shop, "src/shop/__init__.py", ""))


@pytest.mark.parametrize(
    "words",
    [
        "postgres://app:<password>@db/x",
        "set password=$DB_PASSWORD or token=${API_TOKEN}",
        "api_key = <your_api_key_here>",
    ],
)
def test_an_escaped_placeholder_is_no_credential(vault, words):
    assert vault.remember("Database", words).commit
    assert words in vault.recall("Database").passages[0].text
