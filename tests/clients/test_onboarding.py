"""`vaultmem setup`, as a new user meets it."""

import json
import os
import pty
import re
import shlex
import subprocess

import pytest

from tests.helpers import PROGRAM, TOKEN, everything_in, git, git_commit, invoke, run, save
from tests.importers.sessions import sample, session
from vaultmem.importers.memories import auto_memory_folder
from vaultmem.settings import config

ADR = "# 1. Use Postgres for the job queue\n\n## Status\nAccepted\n\n## Decision\nSKIP LOCKED, not Redis.\n"


@pytest.fixture(autouse=True)
def laptop(home, shop, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    save(home, ".gemini/settings.json", '{\n  // mine\n  "theme": "dark"\n}\n')
    session(home, shop, "Always round prices half to even.")
    save(shop, "CLAUDE.md", "# Shop\n\nThe tests need Postgres on port 5433.\n")
    save(shop, "docs/adr/0001-queue.md", ADR)
    git(shop, "add", "-A")
    git_commit(shop)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def states(*options, vault=(), code=0):
    steps = json.loads(invoke(*vault, "setup", "--no-model", "--json", *options, code=code).stdout)["steps"]
    return {(step["kind"], os.path.basename(step["name"])): step["state"] for step in steps}


def on_a_terminal(answers):
    ours, theirs = pty.openpty()
    os.write(ours, answers.encode())
    try:
        return subprocess.run(
            [PROGRAM, "setup", "--no-model"], stdin=theirs, capture_output=True, text=True, timeout=60
        )
    finally:
        os.close(ours)
        os.close(theirs)


def test_a_dry_run_and_a_run_without_a_terminal_show_the_plan_and_change_nothing(home, shop):
    before = snapshot(home), snapshot(shop)
    plan = invoke("setup", "--dry-run", "--no-model").stdout
    for part in ("Make a vault", "Claude Code", "Gemini CLI", "Recall CLAUDE.md", "docs/adr", "1 past session"):
        assert part in plan
    assert "Codex" not in plan
    done = run("setup", "--no-model")
    assert (done.returncode, done.stdout, "--yes" in done.stderr) == (1, plan, True)
    assert (snapshot(home), snapshot(shop)) == before


def test_it_ends_with_a_real_recall_and_a_second_run_changes_nothing(home, shop):
    before = snapshot(shop)
    output = invoke("setup", "--yes", "--no-model").stdout
    command, _, shown = output.partition("$ vaultmem ")[2].partition("\n")
    assert re.search("SKIP LOCKED|port 5433", shown)[0] in invoke(*shlex.split(command)).stdout
    assert "half to even" in invoke("inbox").stdout
    assert [word in everything_in(home / "vault") for word in ("5433", "SKIP LOCKED", "half to even")] == [0, 0, 0]
    head = git(home / "vault", "rev-parse", "HEAD")
    assert set(states("--yes").values()) == {"unchanged"}
    assert (git(home / "vault", "rev-parse", "HEAD"), snapshot(shop)) == (head, before)


def test_each_command_that_it_names_undoes_its_part(home, shop):
    save(auto_memory_folder(shop), "walrus.md", "The walrus deploys.\n")
    before = snapshot(home / ".gemini"), snapshot(home / ".claude")
    commands = re.findall(r"To undo: `vaultmem ([^`]+)`", invoke("setup", "--yes", "--no-model").stdout)
    assert [command.split()[0] for command in commands] == ["uninstall", "uninstall", "undo", "inbox"]
    for command in commands:
        invoke(*shlex.split(command))
    assert (snapshot(home / ".gemini"), snapshot(home / ".claude")) == before
    assert "deploys" not in invoke("recall", "walrus").stdout
    assert json.loads(invoke("inbox", "--json").stdout)["items"] == []


def test_on_a_terminal_it_asks_and_lets_one_choose(home):
    assert (on_a_terminal("n\n").stdout, (home / "vault").exists()) == ("Nothing was changed.\n", False)
    done = on_a_terminal("c\nn\ny\ny\nn\nn\nn\n")
    assert re.findall(r"(?m)^Connected (.*)\.", done.stdout) == ["Gemini CLI"]
    assert ("port 5433" in done.stdout, "Proposed" in done.stdout) == (True, False)


def test_a_model_is_asked_only_after_a_yes_of_its_own(home, monkeypatch):
    script = '#!/bin/sh\ncat > "$0.asked"\necho \'{"structured_output": {"memories": []}}\'\n'
    save(home, "bin/claude", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{home / 'bin'}:/usr/bin:/bin")

    def is_on():
        return (home / "bin/claude.asked").exists(), config.load_user_config().learn_with

    assert states("--yes")["learn", "claude"] == "declined"
    on_a_terminal("y\n\n\n")
    assert is_on() == (False, "")
    on_a_terminal("y\ny\ny\n")
    assert is_on() == (True, "claude")


def test_it_adopts_notes_and_leaves_another_folder_of_that_name_alone(home):
    save(home, "vault/keys.kdbx", "not notes")
    assert ("vault", "vaultmem") in states("--dry-run")
    note = save(home, "Notes/Idea.md", "An idea.\r\n")
    assert states("--yes", vault=["--vault", home / "Notes"])["vault", "Notes"] == "done"
    assert (note.read_bytes(), os.listdir(home / "vault")) == (b"An idea.\r\n", ["keys.kdbx"])


def test_private_files_credentials_and_a_broken_config_cost_a_note_each(home, shop):
    save(shop, ".gitignore", "AGENTS.md\n")
    save(shop, "AGENTS.md", "My salary talk is on Monday.\n")
    save(shop, "GEMINI.md", f"Deploy with {TOKEN}\n")
    broken = save(home, ".gemini/settings.json", "{ broken")
    output = invoke("setup", "--yes", "--no-model").stdout
    for part in ("Git ignores AGENTS.md", "Gemini CLI cannot be", "Connected Claude Code"):
        assert part in output
    assert [word in everything_in(home / "vault") + output for word in ("salary", TOKEN)] == [False, False]
    assert broken.read_bytes() == b"{ broken"


def test_a_shared_vault_gets_only_what_the_projects_repository_has(home, shop):
    invoke("init", home / "own")
    invoke("init", home / "team")
    invoke("vaults", "add", "team", home / "team", "--project", "*")
    save(home, ".claude/CLAUDE.md", "I have ADHD.\n")
    save(auto_memory_folder(shop), "role.md", "I am interviewing.\n")
    save(shop, "AGENTS.md", "A draft of my own.\n")
    assert "is personal" in invoke("--vault", "team", "setup", "--yes", "--no-model").output
    assert not re.search("ADHD|interviewing|draft of my", everything_in(home / "team"))


@pytest.mark.parametrize("is_there", [True, False])
def test_an_auto_memory_that_two_folders_share_is_not_imported_unasked(home, tmp_path, monkeypatch, is_there):
    git(tmp_path, "init", "-q", "商店")
    folder = save(auto_memory_folder(tmp_path / "商店"), "paywall.md", "The paywall counts five articles.\n").parent
    if is_there:
        (tmp_path / "新闻").mkdir()
    else:
        save(folder.parent, "a.jsonl", sample("claude", tmp_path / "新闻"))
    monkeypatch.chdir(tmp_path / "商店")
    assert "新闻, so it is left out" in invoke("setup", "--yes", "--no-model").output
    assert "新闻" in invoke("import", code=1).output
    assert "paywall" not in everything_in(home / "vault")
