"""The line that a doubtful memory gets in recall, the briefing, the hooks and `check`."""

import json

import pytest

from tests.anchors.project import MOUNTS, TIMEOUT, change, move
from tests.helpers import call_tool, git, git_commit, invoke, save
from tests.hooks.scene import CARD, Client

CLIENT = "shop/client.py"
LINE = f"(code check: `5` is no longer in {CLIENT})"


def test_recall_tells_of_it_and_ranks_it_lower_but_hides_nothing(memory, code):
    memory.remember("Client", "the default timeout is 5 seconds, by DEFAULT_TIMEOUT")
    memory.remember(
        "Gateway", "the default timeout is a few seconds longer here, and no `DEFAULT_TIMEOUT` applies", general=True
    )
    assert [one.title for one in memory.recall("default timeout seconds").passages] == ["Client", "Gateway"]
    assert "code check" not in call_tool(memory, "recall", query="default timeout seconds")
    change(code, CLIENT, "5.0", "30.0")
    passages = json.loads(invoke("recall", "default timeout seconds", "--json").output)["passages"]
    assert [one["code"] for one in passages] == [None, {"state": "changed", "now": None, "note": LINE[13:-1]}]
    assert "is 5 seconds" in passages[1]["text"]
    assert call_tool(memory, "recall", query="default timeout seconds").endswith(f"\n{LINE}")


def test_of_two_facts_on_a_page_only_the_doubtful_one_is_marked(memory, code):
    memory.remember("Shop", TIMEOUT)
    memory.remember("Shop", MOUNTS)
    change(code, CLIENT, "5.0", "30.0")
    passages = memory.recall("what is in shop/client.py").passages
    assert {one.text.split()[1]: one.code.state for one in passages} == {
        "build_mounts": "unchanged",
        "`DEFAULT_TIMEOUT`": "changed",
    }
    older, newer = (line for line in memory.context().split("\n") if line.startswith("- Shop"))
    assert ("code check" in older, newer.endswith(LINE)) == (False, True)


def test_each_passage_of_a_page_gets_its_own_line_and_a_hook_tells_of_the_rest(memory, code, client):
    sections = {"Waits": TIMEOUT, "Mounts": MOUNTS, "Cart": "web/cart.ts is Dana's", "Lunch": "Lunch is at noon"}
    memory.write("Notes", "".join(f"## {name}\n\n{words}.\n\n" for name, words in sections.items()), "Add")
    change(code, CLIENT, "5.0", "30.0")
    change(code, CLIENT, "build_mounts", "_build_mounts")
    states = [memory.recall(query).passages[0].code for query in ("waits", "mounts", "cart", "lunch")]
    assert [one and one.state for one in states] == ["changed", "moved", "unchanged", None]
    assert [(one.text, one.state) for one in memory.check().memories] == [
        (f"{TIMEOUT}.", "changed"),
        (f"{MOUNTS}.", "moved"),
    ]
    assert "(code check: elsewhere on the page, `5` is no" in client.read(code / "web/cart.ts")


def test_the_briefing_marks_pins_and_decisions(memory, code, client):
    memory.remember("Rule", f"never raise it: {TIMEOUT}", pin=True)
    memory.write("Short waits", f"---\ntype: decision\n---\nWe fail fast.\n\n{TIMEOUT}.\n", "Add")
    change(code, CLIENT, "5.0", "30.0")
    git_commit(code)
    assert [line.split()[1] for line in client.start().split("\n") if line.endswith(LINE)] == ["Rule:", "Short"]


def test_the_prompt_the_error_and_the_routine_hooks_mark_it(memory, code, client):
    error = "ShopTimeoutError: gateway did not answer the capture request"
    memory.remember("Gateway", f"`{error}` comes because {TIMEOUT}")
    memory.write("Deploy", f"{CARD}\nFirst see that {TIMEOUT}.\n", "Add")
    change(code, CLIENT, "5.0", "30.0")
    assert LINE in client.bash("make test", fails=True, output=error)
    assert LINE in client.ask("deploy to staging")
    client.session = "two"
    assert LINE in client.ask("why does the gateway not answer the capture request in DEFAULT_TIMEOUT?")


def test_the_file_hook_follows_a_move(memory, code):
    memory.remember("Billing", "ask Dana before touching shop/cli.py")
    move(code, "shop/cli.py", "tools/billing.py")
    save(code, "web/cli.py", "print('another file of that name')\n")
    client = Client(memory.vault, code)
    assert client.read(code / "web/cli.py") == ""
    shown = client.read(code / "tools/billing.py")
    assert "ask Dana" in shown
    assert "(code check: moved to tools/billing.py)" in shown


def test_the_file_hook_follows_a_symbol_that_became_private(memory, code, client):
    memory.remember("Shop", MOUNTS)
    move(code, CLIENT, "shop/net.py")
    save(code, CLIENT, "from shop.net import Client\n")
    change(code, "shop/net.py", "build_mounts", "_build_mounts")
    assert "moved to shop/net.py#_build_mounts" in client.read(code / "shop/net.py")


def test_a_session_stamps_older_memories_so_that_its_hooks_can_check_them(memory, code, client):
    save(memory, "entities/Shop.md", f"## Facts\n- {TIMEOUT} [project:: example.com/acme/shop]\n")
    git_commit(memory)
    client.env = {"VAULTMEM_CONTEXT_LOADING": "off"}
    client.start()
    change(code, CLIENT, "5.0", "30.0")
    assert LINE in client.read(code / CLIENT)


def test_an_agent_lists_and_confirms(memory, code):
    stored = memory.remember("Shop", TIMEOUT)
    memory.remember("Shop", MOUNTS)
    change(code, CLIENT, "5.0", "30.0")
    listed = call_tool(memory, "vault", action="check")
    assert "1 changed, 1 unchanged" in listed
    assert f"- entities/Shop.md ^{stored.id}: {TIMEOUT}\n  changed: `5` is no longer in {CLIENT}" in listed
    assert call_tool(memory, "vault", action="check", items=[stored.id]).endswith(": 2 unchanged.")


def test_ci_is_told_only_what_this_change_makes_doubtful_and_a_memory_adds_no_command(memory, code):
    memory.remember("Shop", "MaxRetries is 3")
    change(code, "pay/retry.go", "= 3", "= 6")
    git_commit(code)
    stored = memory.remember("Shop", f"{TIMEOUT}%0A::error::for 100%")
    git(code, "switch", "-qc", "slower")
    assert invoke("check", "--base", "main", "--format", "github").output == "No memory is made doubtful.\n"
    change(code, CLIENT, "5.0", "30.0")
    assert invoke("check", "--base", "main", "--format", "github").output == (
        f"::warning file={CLIENT},title=This change makes a memory doubtful::`5` is no longer in {CLIENT}%0A"
        f"entities/Shop.md ^{stored.id}: {TIMEOUT}%250A::error::for 100%25\n"
    )
    assert invoke("check", "--format", "github").output.count("::warning") == 2
    assert "has no commit '--all'" in invoke("check", "--base=--all", code=1).output


@pytest.mark.parametrize("named", ["fails tests/test_main.py", "comes from click"])
def test_a_name_in_a_quoted_error_is_not_cited(memory, shop, named):
    save(shop, "tests/test_main.py", "def test_download(): ...\n")
    save(shop, "client.py", "def connect(proxies):\n    warn('gone', DeprecationWarning)\n")
    git_commit(shop)
    memory.remember("Tests", f"`DeprecationWarning: 'isolated' is deprecated` {named}; pin it")
    save(shop, "client.py", "def connect(): ...\n")
    git_commit(shop)
    assert "client.py" not in invoke("check").output
