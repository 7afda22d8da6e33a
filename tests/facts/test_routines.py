import json

import pytest
import yaml

from tests.facts.scenes import commits
from tests.helpers import invoke, save, text
from vaultmem import InvalidInputError
from vaultmem.recall.matcher import match
from vaultmem.text.types import Card

CARD = """\
---
id: rotate-keys
title: "Rotate keys: the safe way"
type: runbook
status: active
confidence: high
trigger_phrases:
  - rotate the signing keys
  - 轮换签名密钥
cwd_hints: ['C:\\work\\auth']
checklist:
  - Publish the new key, then wait
  - Retire the old one
---
Both keys must overlap for a day. See [[Auth]].
"""


@pytest.fixture
def add(memory, tmp_path):
    return lambda card: memory.add_routine(save(tmp_path, "card.md", card))


def fired(memory, prompt):
    before = memory.routine_stats().use_count
    memory.vault.recall(prompt)
    return memory.routine_stats().use_count > before


def test_the_life_of_a_routine(memory, add):
    path = add(CARD.replace("\n", "\r\n").encode("utf-16")).path
    assert (path, text(memory.vault, path)) == ("runbooks/Rotate keys - the safe way.md", CARD)
    assert (add(CARD).outcome, commits(memory)) == ("known", 2)
    assert [
        fired(memory, prompt) for prompt in ("Please rotate our signing keys", "帮我轮换一下签名密钥", "list the keys")
    ] == [True, True, False]
    memory.remember("Auth", "Signs tokens")
    assert [routine.id for routine in memory.inspect("Auth").routines] == ["rotate-keys"]
    memory.retire_routine("rotate-keys")
    assert not fired(memory, "rotate the signing keys")
    for status in ("active", "rejected", "active"):
        memory.vault.edit("rotate-keys", "x", set={"status": status})
    counts = json.loads(invoke("--vault", memory.vault.path, "stats", "rotate-keys", "--json").stdout)
    assert (counts["use_count"], counts["reject_count"]) == (2, 2)
    heir = add(CARD.replace("id: rotate-keys", "id: rotate-keys-2")).path
    memory.retire_routine("rotate-keys", by="rotate-keys-2")
    assert "status: superseded\n" in text(memory.vault, path)
    assert "superseded_by: rotate-keys-2\n" in text(memory.vault, path)
    assert memory.vault.recall("rotate the signing keys").passages[0].path == heir
    with pytest.raises(InvalidInputError, match="live routine"):
        memory.retire_routine("rotate-keys-2", by="rotate-keys")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("id: rotate-keys\n", "", "line 1: `id` is missing"),
        ("rotate-keys", "rotate keys!", "line 2: `id` must"),
        ("type: runbook", "type: topic", "line 4: `type` must"),
        ("status: active", "status: live", "line 5: `status` must"),
        ("confidence: high", "confidence: 7", "line 6: `confidence` must"),
        ("轮换签名密钥", "42", "line 9: `trigger_phrases` has"),
        ("'C:\\work\\auth'", '"C:\\work\\auth"', "line 10: `cwd_hints` is not valid YAML"),
        ("Retire the old one", "Retire: the old one", "line 13: `checklist` must"),
    ],
)
def test_a_bad_card_is_refused_with_the_key_and_the_line(memory, add, old, new, message):
    with pytest.raises(InvalidInputError, match=f"card.md, {message}"):
        add(CARD.replace(old, new))
    assert commits(memory) == 1


def test_an_id_is_not_taken_twice(add):
    add(CARD)
    with pytest.raises(InvalidInputError, match=r"line 2: `id` rotate-keys is taken"):
        add(CARD + "More.")


@pytest.mark.parametrize(("client", "folder"), [("claude", ".claude"), ("codex", ".agents")])
def test_promote_writes_a_skill_and_overwrites_no_edit(memory, add, home, client, folder):
    add(CARD)
    file = home / folder / "skills/rotate-keys/SKILL.md"
    assert [memory.promote("rotate-keys", client).path for _ in range(2)] == [str(file)] * 2
    _, head, body = file.read_text(encoding="utf-8").split("---\n")
    assert yaml.safe_load(head) == {
        "name": "rotate-keys",
        "description": "Rotate keys: the safe way. Use when the user asks to: rotate the signing keys; 轮换签名密钥",
    }
    assert "overlap for a day" in body
    assert "- [ ] Publish the new key, then wait\n" in body
    file.write_bytes(file.read_bytes().replace(b"a day", b"a week"))
    with pytest.raises(InvalidInputError, match="did not write"):
        memory.promote("rotate-keys", client)


@pytest.mark.parametrize(
    ("prompt", "folder", "fires"),
    [
        ("rebuild the search index", "/anywhere", True),
        ("Bitte die Datenbank sichern!", "/anywhere", True),
        ("rename this variable", "/home/ada/work/shop", False),
        ("when you are done with the header, deploy", "/anywhere", False),
        ("when you are done with the header, deploy", "/home/ada/work/shop/src", True),
        ("when you are done with the header, deploy", "D:\\Work\\Shop", True),
        ("when you are done with the header, deploy", "/home/ada/work/shopping", False),
    ],
)
def test_a_hint_only_strengthens(prompt, folder, fires):
    card = Card("x", "x.md", "X", ["rebuild search index", "deploy", "Datenbank sichern"], [], ["~/work/shop"], [])
    assert bool(match([card], prompt, folder)) == fires


def test_a_tie_is_silence_unless_the_folder_breaks_it():
    cards = [Card(name, name, name, ["seed the database"], [], [f"/srv/{name}"], []) for name in "ab"]
    assert match(cards, "seed the database", "/tmp") is None
    assert match(cards, "seed the database", "/srv/b").id == "b"


def test_a_bad_card_that_is_written_as_a_page_gets_a_hint(vault):
    assert "`confidence` must" in " ".join(vault.write("R", CARD.replace("high", "huge"), "Add").hints)
