"""Tools called as models call them, in this process."""

import json
import re
from functools import partial

import pytest
from pydantic import ValidationError

from tests.helpers import TOPIC, ProcessApi, call_tool, save, text
from vaultmem.base import tokens
from vaultmem.errors import InvalidInputError
from vaultmem.mcp import tools
from vaultmem.mcp.tools import TOOLS

REQUIRED = {"episode": {"action": "start"}, "vault": {"action": "status"}}


@pytest.fixture
def call(vault):
    return partial(call_tool, ProcessApi(vault))


@pytest.mark.parametrize("empty", ["", [], {}, None], ids=repr)
@pytest.mark.parametrize("name", TOOLS)
def test_an_empty_argument_is_an_unused_one(name, empty):
    fields = TOOLS[name].model_fields
    needed = REQUIRED.get(name) or {key: "x" for key, field in fields.items() if field.is_required()}
    unused = dict.fromkeys(fields.keys() - needed.keys() - {"fact"}, empty)
    assert tools.parse(TOOLS[name], needed | unused) == TOOLS[name](**needed)


@pytest.mark.parametrize(
    ("tool", "name", "given", "meant"),
    [
        ("recall", "keywords", '["a", "b"]', ["a", "b"]),
        ("recall", "keywords", "[[2026]]", ["[[2026]]"]),
        ("recall", "budget", 0, 2000),
        ("recall", "query", '["a"]', '["a"]'),
        ("episode", "todo", "[ ] add an alert", ["[ ] add an alert"]),
        ("episode", "todo", [""], []),
        ("episode", "confidence", 0, 0),
        ("episode", "content", "{}", "{}"),
        ("vault", "items", "[]", []),
        ("vault", "brief", '{"goal": "g", "context": "[\\"c\\"]"}', {"goal": "g", "context": ["c"]}),
        ("edit", "set", '{"status": null, "n": 1}', {"status": None, "n": 1}),
        ("edit", "set", {"tags": '["a"]', "title": "[1]"}, {"tags": ["a"], "title": "[1]"}),
        ("edit", "set", '{"version": 1.10, "share": 0.5}', {"version": "1.10", "share": 0.5}),
        ("edit", "set", "null", None),
        ("edit", "append", "[]", "[]"),
    ],
)
def test_json_text_is_read_only_where_a_list_or_an_object_belongs(tool, name, given, meant):
    needed = REQUIRED.get(tool) or {key: "x" for key, field in TOOLS[tool].model_fields.items() if field.is_required()}
    assert getattr(tools.parse(TOOLS[tool], needed | {name: given}), name) == meant


def test_an_empty_new_deletes_only_a_real_old(vault, call):
    save(vault, "P.md", "one  two three\n")
    blank = {"page": "P", "summary": "x"} | dict.fromkeys(("old", "new", "section", "append", "set", "base_rev"), "")
    call("edit", **blank | {"old": " three"})
    call("edit", **blank | {"old": "  ", "new": " "})
    call("edit", **blank | {"append": "four"})
    with pytest.raises(InvalidInputError, match="go together"):
        call("edit", **blank | {"new": "five"})
    assert text(vault, "P.md") == "one two\n\nfour\n"


@pytest.mark.parametrize("fact", ["", " ", [], {}], ids=repr)
def test_an_empty_fact_never_removes_the_page(vault, call, fact):
    before = text(vault, "Home.md")
    for hard in (False, True):
        with pytest.raises((InvalidInputError, ValidationError), match="fact"):
            call("forget", page="Home", fact=fact, hard=hard)
    assert text(vault, "Home.md") == before


def test_a_placeholder_is_refused_unless_forced(vault, call):
    steps = "".join(f"- Step {number}\n" for number in range(30))
    rev = vault.write("P.md", TOPIC + steps, "Add").rev
    lazy = TOPIC + steps[:200] + "\n[rest unchanged]\n"
    with pytest.raises(InvalidInputError, match=r"placeholder.*`force`"):
        call("write", page="P", content=lazy, summary="x", base_rev=rev)
    with pytest.raises(InvalidInputError, match="placeholder"):
        call("edit", page="P", old="- Step 1\n- Step 2\n", new="<!-- as before -->\n", summary="x")
    assert text(vault, "P.md") == TOPIC + steps
    call("write", page="P", content=lazy, summary="x", base_rev=rev, force=True)
    assert text(vault, "P.md") == lazy


def read_parts(call, **given):
    parts = []
    while True:
        reply = call("read", page="P", **given)
        assert tokens.count(reply) < 15_000
        assert "`edit`" in reply.partition("\n\n")[0]
        part, _, notice = reply.partition("\n\n")[2].partition("\n(Cut short.")
        parts.append(part)
        if not notice:
            return parts
        given = {name: json.loads(value) for name, value in re.findall(r'(\w+)=("[^"]*")', notice)}


@pytest.mark.parametrize(
    "body",
    ["".join(f"Line {n} of a log.\n" for n in range(5000)), "缓存过期" * 9000, "x" * 100_000],
    ids=["lines", "cjk", "one word"],
)
def test_the_parts_of_a_long_page_or_section_add_up_to_it(vault, call, body):
    save(vault, "P.md", f"Intro\n## Log\n{body}")
    assert "".join(read_parts(call)) == vault.read("P").content == f"Intro\n## Log\n{body}"
    assert "".join(read_parts(call, section="Log")) == f"## Log\n{body}"


def test_a_write_from_the_first_part_alone_is_refused(vault, call):
    page = "".join(f"Worked on the importer on day {n}.\n" for n in range(1500))
    rev = vault.write("P.md", page, "Add").rev
    first, _ = read_parts(call)
    with pytest.raises(InvalidInputError, match="later parts"):
        call("write", page="P", content=f"{first}One more line.\n", summary="x", base_rev=rev)
    call("write", page="P", content=page.replace("day 1499", "the last day"), summary="x", base_rev=rev)
    assert text(vault, "P.md").endswith("the last day.\n")


def test_other_long_replies_are_cut_and_say_so(vault, call):
    commit = vault.write("P.md", "缓存过期\n" * 9000, "Add").commit
    for reply in (call("history", commit=commit), call("recall", query="缓存", budget=10**6)):
        assert tokens.count(reply) < 15_000
        assert "`read`" in reply.rpartition("Cut short")[2]
