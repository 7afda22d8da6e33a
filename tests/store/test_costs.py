"""What each call of a warm server may do, by count. Unlike times, counts are the same on every machine."""

import os
import subprocess
import threading
import time
from collections import Counter

import pytest

from tests.helpers import TOPIC, Agent, git_commit, save
from vaultmem.api.hooks import HookApi
from vaultmem.git.worktree import WorkTree
from vaultmem.index.scan import Scanner
from vaultmem.settings import call, config
from vaultmem.store.store import OpenVault
from vaultmem.text import frontmatter, markdown

COUNTED = {
    "user's config": (config, "load_user_config"),
    "vault's config": (OpenVault, "read_settings"),
    "project": (call, "detect"),
    "scans": (Scanner, "scan"),
    "parses": (markdown, "scan"),
    "frontmatters": (frontmatter, "parse"),
    "processes": (subprocess.Popen, "__init__"),
}
ONCE = {"user's config": 1, "vault's config": 1, "project": 1}
PARSED = ONCE | {"parses": 1, "frontmatters": 1}


@pytest.fixture
def counts(monkeypatch):
    """Of what this thread does. Background work is left out."""
    found = Counter()

    def counting(name, function):
        def counted(*arguments, **named):
            found[name] += threading.current_thread() is threading.main_thread()
            return function(*arguments, **named)

        return counted

    for name, (owner, attribute) in COUNTED.items():
        monkeypatch.setattr(owner, attribute, counting(name, getattr(owner, attribute)))
    return found


@pytest.fixture
def agent(vault, shop):
    save(shop, "src/price.py", "def round_price(amount): ...\ndef add_tax(amount): ...\ndef ship_free(cart): ...\n")
    git_commit(shop)
    config.set_user_key("sync.auto", False)
    agent = Agent(vault)
    agent.api.start_background()
    agent("write", page="Queue", content=f"{TOPIC}The job queue retries five times.\n", summary="Add")
    agent("remember", entity="Prices", fact="`round_price` in src/price.py rounds half to even")
    agent("recall", query="job queue")
    return agent


@pytest.mark.parametrize(
    ("tool", "given", "most"),
    [
        ("search", {"query": "job queue"}, ONCE),
        ("recall", {"query": "does the job queue retry?"}, ONCE),
        ("read", {"page": "Queue"}, ONCE),
        ("edit", {"page": "Queue", "append": "It backs off.", "summary": "Add"}, PARSED),
        ("remember", {"entity": "Prices", "fact": "`add_tax` in src/price.py adds a fifth"}, PARSED),
        (
            "write",
            {"page": "Tax", "content": f"{TOPIC}`add_tax` is first.\n\n`ship_free` is next.\n", "summary": "Add"},
            PARSED | {"frontmatters": 5, "processes": 1},  # it is given its project
        ),
    ],
)
def test_a_tool(agent, counts, tool, given, most):
    agent(tool, **given)
    assert counts - Counter(most) == {}
    assert counts["vault's config"] == 1


def test_a_hook(agent, counts):
    hook = HookApi.of_server(agent.api, agent.api.caller._replace(context="session-one"))
    assert "half to even" in hook.for_files(["src/price.py"]).context
    assert counts - Counter(ONCE) == {}


def test_a_sync_reads_files_that_were_only_touched_once(laptops, monkeypatch):
    (vault,) = laptops({f"P{number}.md": f"Page {number}" for number in range(5)}, count=1)
    for file in vault.path.glob("P*.md"):
        os.utime(file, (time.time() - 60,) * 2)
    read, find = [], WorkTree._find
    monkeypatch.setattr(WorkTree, "_find", lambda self, path, *rest: read.append(path) or find(self, path, *rest))
    vault.sync(), vault.sync()
    assert sorted(path for path in read if path.startswith("P")) == [f"P{number}.md" for number in range(5)]
    save(vault, "P1.md", "Page X")
    assert vault.sync().pushed == 1


def test_accepting_facts_parses_their_page_no_more_often_than_accepting_three(vault, shop, counts):
    def parses(entity, count):
        for number in range(count):
            vault.remember(entity, f"shelf {number} is `{entity}`", auto=True, confidence=0.1)
        vault.remember(entity, f"Shelf 0 is `{entity}`.", auto=True, confidence=0.1)
        counts.clear()
        vault.inbox("accept", ["all"])
        made = counts["parses"]
        assert [fact.text for fact in vault.inspect(entity).facts] == [f"shelf {n} is `{entity}`" for n in range(count)]
        return made

    assert parses("Few", 3) == parses("Many", 20)
