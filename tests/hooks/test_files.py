"""A file that is read or edited brings the memories that name it, or a symbol in it."""

import os

import pytest

from tests.helpers import git, git_commit, save

SOURCE = "MAX_DISCOUNT = 9\n\n\nclass Basket:\n    def apply_coupon(self): ...\n\n\ndef total(): ...\n"
PATCH = "*** Begin Patch\n*** Update File: src/price.py\n@@\n-a\n+b\n*** End Patch"


@pytest.fixture
def price(shop):
    return save(shop, "src/price.py", SOURCE.replace("\n", "\r\n").encode("utf-8-sig"))


@pytest.mark.parametrize(
    ("fact", "shown"),
    [
        ("src/price.py rounds half to even", True),
        ("rounding is in price.py.", True),
        ("see `/home/bob/shop/src/price.py:12`", True),
        ("src\\price.py rounds half to even", True),
        ("apply_coupon must run last", True),
        ("MAX_DISCOUNT is set by finance", True),
        ("`Basket` is not thread-safe", True),
        ("legacy/price.py is dead code", False),
        ("old_price.py and price.pyc are dead", False),
        ("the total price of a basket includes tax", False),
    ],
)
def test_what_counts_as_naming_a_file(client, memory, price, fact, shown):
    stored = memory.remember("Pricing", fact)
    assert (stored.id in client.read(price)) == shown


def test_a_name_that_many_files_have_needs_its_folder(client, memory, shop):
    memory.remember("Web", "utils.py is a mess")
    memory.remember("Web", "web/utils.py must not import the database")
    assert client.read(save(shop, "jobs/utils.py", "")) == ""
    told = client.read(save(shop, "web/utils.py", ""))
    assert ("must not import" in told, "a mess" in told) == (True, False)


@pytest.mark.parametrize(
    "touch",
    [
        lambda client: client.read("src/price.py", tool="Edit"),
        lambda client: client.read(client.folder / "src/price.py", tool="Write"),
        lambda client: client.bash("cat src/price.py"),
        lambda client: client.codex("sed -n '1,20p' src/price.py"),
        lambda client: client.codex("cd src && nl -ba price.py | head -40"),
        lambda client: client.codex("bash -lc 'rg -n total src/price.py'"),
        lambda client: client.codex(PATCH, tool="apply_patch"),
        lambda client: client.ask("tidy @src/price.py"),
    ],
)
def test_each_way_to_meet_a_file_brings_its_memory_once(client, memory, price, touch):
    memory.remember("Pricing", "src/price.py rounds half to even")
    assert "half to even" in touch(client)
    assert touch(client) == client.read(price) == ""
    client.send("PreCompact")
    assert "half to even" in client.read(price)


@pytest.mark.parametrize("command", ["ls src/price.py", "cat x > src/price.py", "grep src/price.py", "cat 'src/pri"])
def test_a_command_that_does_not_show_the_file(client, memory, price, command):
    memory.remember("Pricing", "src/price.py rounds half to even")
    assert client.codex(command) == ""


def test_an_attached_file_brings_no_memory_of_its_neighbours(client, memory, price):
    memory.remember("Pricing", "src/price.py rounds half to even")
    assert client.ask("look at @legacy/price.py") == client.ask("look at @src/tax.py") == ""


def test_a_pipe_a_binary_and_a_missing_file_go_by_their_names(client, memory, shop):
    os.mkfifo(shop / "events.pipe")
    save(shop, "logo.png", bytes(range(256)))
    for name in ("events.pipe", "logo.png", "gone.txt"):
        memory.remember("Files", f"{name} is generated")
        assert f"{name} is generated" in client.read(name)


def test_a_subagent_has_its_own_context(client, memory, price):
    memory.remember("Pricing", "src/price.py rounds half to even")
    assert client.read(price) == client.read(price, agent_id="a1") != ""
    assert client.read(price, agent_id="a1") == ""


def test_a_note_is_not_given_for_its_files_namesakes(client, memory, vault, shop, monkeypatch):
    own, blog = "packages/api/src/pricing.ts", shop.parent / "blog"
    others = ["packages/web/src/pricing.ts", "node_modules/kit/src/pricing.ts", blog / "src/pricing.ts"]
    for path in (own, *others, "lib/tax.ts", "packages/web/lib/tax.ts"):
        save(shop, path, "export const a = 1\n")
    git_commit(shop)
    git(blog, "init", "-q")
    monkeypatch.chdir(shop / "packages/api")
    memory.remember("Pricing", "src/pricing.ts rounds half to even")
    save(vault, "Tax.md", "lib/tax.ts adds VAT last.")
    assert [client.read(shop / path) for path in (*others, "packages/web/lib/tax.ts")] == [""] * 4
    assert ("half to even" in client.read(shop / own), "VAT" in client.read(shop / "lib/tax.ts")) == (True, True)


@pytest.mark.parametrize(
    ("guess", "is_given"),
    [("`price.py` computes prices", False), ("price.py must not round", True), ("src/price.py computes prices", True)],
)
def test_a_guess_that_only_describes_a_file_needs_its_path(client, memory, guess, is_given):
    memory.remember("Files", guess, 1, auto=True)
    assert bool(client.read("src/price.py")) == is_given
