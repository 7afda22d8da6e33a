"""What a release stored opens whole."""

import json

import pytest
from click.testing import CliRunner

from tests.helpers import files, git, text
from tests.released import stored
from vaultmem import Vault
from vaultmem.cli import cli


@pytest.fixture(params=stored.ARCHIVES, ids=lambda archive: archive.name)
def old(request, home, monkeypatch, keep_open):
    monkeypatch.setenv("VAULTMEM_HOME", str(home / "own"))
    root = stored.unpack(request.param, home)
    vault = keep_open(Vault())
    assert vault.path == root
    return vault


def printed(*arguments):
    result = CliRunner().invoke(cli, [*arguments, "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_the_vault_reads_as_it_did_and_no_byte_changes(old):
    before = files(old)
    assert "runs on port 6380" in old.recall("redis port").passages[0].text
    redis = printed("inspect", "Redis")
    [fact] = redis["facts"]
    assert fact.items() >= {"id": "f05c3f5b", "text": "runs on port 6380", "confidence": 0.9}.items()
    assert fact["by"]["machine"] == "ash"
    assert [(seen["text"], seen["source"]) for seen in redis["episodes"]] == [("evicts keys at night", "Pat")]
    assert old.history("Queue").commits[-1].summary == "Describe the queue"
    assert old.status().uncommitted == ["Draft.md"]
    assert files(old) == before


def test_its_conflict_can_be_settled_and_it_syncs(old, home):
    [conflict] = old.conflicts().conflicts
    assert conflict.text == "- the timeout is 20 s"
    assert conflict.other == "- the timeout is 45 s"
    old.resolve("Queue", "callout")
    assert text(old, "topics/Queue.md").endswith("- five tries\n- the timeout is 45 s\n\nSee [[Redis]].\n")
    assert old.sync().conflicts == []
    assert git(home / "remote.git", "rev-parse", "main") == git(old, "rev-parse", "HEAD")


def test_the_state_folder_keeps_the_inbox_counts_loops_episodes_and_revs(old):
    assert [item["text"] for item in printed("inbox")["items"]] == ["may need a replica"]
    assert printed("stats", "deploy")["use_count"] == 5
    assert [(loop["title"], loop["bound"]) for loop in printed("loop", "status")["loops"]] == [("Tidy the cache", True)]
    assert old.write("Draft", "First.\n\nSecond, revised.\n", "Revise", base_rev="f6bf38bdcf90").merged
    assert text(old, "Draft.md") == "First, revised.\n\nSecond, revised.\n"
    assert "Sam" in text(old, printed("episode", "observe", "still open")["path"])
