"""Pages are generated as lines that each carry a unique word, so every line can be followed."""

from itertools import count

from hypothesis import given
from hypothesis import strategies as st

from vaultmem.merge.pages import merge_text
from vaultmem.text import callouts
from vaultmem.text.model import Page

SHAPES = [
    "## Section {}\n",
    "### Part {}\n",
    "- item {}\n",
    "- item {}\n",
    "  - sub-item {}\n",
    "1. step {}\n",
    "Sentence {} stands alone.\n",
    "\nParagraph {} opens here.\n",
    "\n> quoted {}\n\n",
    "\n```sh\nrun {}\n```\n\n",
    "\n| key | value |\n|---|---|\n| row | {} |\n\n",
]
NOISE = ["---\n", "a: 1\n", "a: [x, y]\n", "b:\n", "  - z\n", "\n", "# H\n", "- x\n", "  ", "```\n", "> ", "Hi. ", "Yo",
         "| a |\n", "|---|\n", "> [!conflict] c\n",
         "===\n", "$$\n", "<div>\n", "好。", "1. ", "\t", "{", "}\n", "#c\n"]  # fmt: skip
noise = st.lists(st.sampled_from(NOISE), max_size=14).map("".join)


@st.composite
def histories(draw, actions=("add", "remove", "reword", "move")):
    serial = count()

    def line(owner):
        return draw(st.sampled_from(SHAPES)), f"{owner}{next(serial)}x"

    base = [line("base") for _ in range(draw(st.integers(0, 10)))]
    versions = [base]
    for owner in ("left", "right"):
        side = list(base)
        for action in draw(st.lists(st.sampled_from(actions), min_size=1, max_size=4)):
            at = draw(st.integers(0, len(side)))
            if action == "add":
                side.insert(at, line(owner))
            elif at < len(side):
                shape, word = side.pop(at)
                if action == "reword":
                    side.insert(at, (shape, f"{owner}{next(serial)}x"))
                elif action == "move":
                    side.insert(draw(st.integers(0, len(side))), (shape, word))
        versions.append(side)
    return versions


def text_of(lines):
    return "".join(shape.format(word) for shape, word in lines)


def words_of(lines):
    return {word for _, word in lines}


@given(histories().map(lambda versions: [text_of(lines) for lines in versions]) | st.tuples(noise, noise, noise))
def test_the_result_does_not_depend_on_which_machine_merges(texts):
    base, a, b = texts
    assert merge_text(base, a, b).text == merge_text(base, b, a).text


@given(noise, noise)
def test_merging_with_an_unchanged_side_is_the_identity(base, side):
    assert merge_text(base, side, base).text == merge_text(base, base, side).text == side


@given(histories())
def test_a_change_far_away_leaves_a_side_byte_for_byte(versions):
    base, side, _ = (f"# Body\n\n{text_of(lines)}" for lines in versions)
    old, new = "# Top\n\nOld.\n\n", "# Top\n\nNew.\n\n"
    assert merge_text(old + base, old + side, new + base).text == new + side


@given(histories())
def test_no_added_line_is_lost_or_doubled(versions):
    base, a, b = versions
    merged = merge_text(*map(text_of, versions)).text
    for shape, word in a + b:
        if word not in words_of(base):
            [line] = [line.strip() for line in shape.format(word).split("\n") if word in line]
            assert merged.count(line) == 1


@given(histories())
def test_a_line_that_both_kept_stays(versions):
    _, a, b = versions
    merged = merge_text(*map(text_of, versions)).text
    assert all(word in merged for word in words_of(a) & words_of(b))


@given(histories(actions=("add", "remove")))
def test_a_removed_line_comes_back_only_with_a_callout(versions):
    base, a, b = versions
    merged = merge_text(*map(text_of, versions))
    removed = words_of(base) - (words_of(a) & words_of(b))
    assert merged.collisions or not [word for word in removed if word in merged.text]


@given(histories())
def test_every_collision_is_a_callout_that_can_be_settled_either_way(versions):
    merged = merge_text(*map(text_of, versions))
    page = Page("Page.md", merged.text)
    assert bool(page.conflicts) == bool(merged.collisions)
    for callout in page.conflicts:
        assert len(Page("Page.md", callouts.settle(page.text, callout, "text")).conflicts) == len(page.conflicts) - 1
        if callout.other:
            assert callout.other in callouts.settle(page.text, callout, "callout")


@given(histories())
def test_merging_a_result_again_with_a_side_adds_no_callout(versions):
    base, a, b = map(text_of, versions)
    merged = merge_text(base, a, b).text
    again = merge_text(a, merged, f"# Elsewhere\n\n# Rest\n\n{a}").text
    assert again.count("[!conflict]") == merged.count("[!conflict]")


@given(noise, noise, noise)
def test_new_words_survive_any_markup(base, a, b):
    merged = merge_text(base, f"{a}\nleftword\n{base}", f"{base}\nrightword\n{b}").text
    assert "leftword" in merged
    assert "rightword" in merged
