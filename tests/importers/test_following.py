"""What other tools keep: memories that flow into the vault, and instruction files that are read in place."""

import json

import pytest

from tests.helpers import (
    TOKEN,
    ProcessApi,
    eventually,
    everything_in,
    files,
    git,
    git_commit,
    invoke,
    run,
    save,
    store_of,
    text,
)
from tests.hooks.scene import Client
from vaultmem.importers.memories import auto_memory_folder
from vaultmem.settings import config

PAGE = "topics/deploys.md"


def note(body, session=""):
    return f"---\nname: deploy-day\nmetadata:\n  type: project\n  originSessionId: {session}\n---\n{body}\n"


def follow(vault, name="claude"):
    return ProcessApi(vault).follow([name])


def setup():
    return invoke("setup", "--yes", "--no-model").stdout


@pytest.fixture(autouse=True)
def no_clients(monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")


def test_what_claude_writes_changes_and_deletes_reaches_the_vault_at_the_sessions_end(vault, shop, home):
    (home / ".claude").mkdir()
    setup()
    for body in ("We deploy on Tuesdays.", "We deploy on Fridays."):
        file = save(auto_memory_folder(shop), "deploys.md", note(body))
        before = files(file.parent)
        Client(vault, shop).send("SessionEnd")
        eventually(lambda body=body: body in invoke("recall", "when do we deploy").stdout)
        assert files(file.parent) == before
    assert ("project: example.com/acme/shop" in text(vault, PAGE), "Tuesdays" in text(vault, PAGE)) == (True, False)
    file.unlink()
    Client(vault, shop).send("SessionEnd")
    eventually(lambda: "Fridays" not in invoke("recall", "when do we deploy").stdout)


@pytest.mark.parametrize("how", ["followed", "imported", "moved"])
def test_an_edit_in_the_vault_is_never_overwritten(vault, shop, how):
    file = save(auto_memory_folder(shop), "deploys.md", note("On Tuesdays.\n\nBy Ada."))
    vault.import_from() if how == "imported" else follow(vault)
    path = vault.move(PAGE, "ops/").path if how == "moved" else PAGE
    save(vault, path, text(vault, path).replace("By Ada.", "By Grace."))
    save(file.parent, file.name, note("On Fridays.\n\nBy Ada."))
    assert (follow(vault).paths, text(vault, path).endswith("On Fridays.\n\nBy Grace.\n")) == ([path], True)
    save(file.parent, file.name, note("On Tuesdays.\n\nBy Ada."))
    assert (follow(vault).paths, text(vault, path).endswith("On Tuesdays.\n\nBy Grace.\n")) == ([path], True)
    save(file.parent, file.name, note("On Fridays.\n\nBy Linus."))
    assert ("same lines" in follow(vault).notes[0], follow(vault).notes) == (True, [])
    file.unlink()
    assert "stays" in follow(vault).notes[0]
    assert "By Grace" in vault.recall("Tuesdays").passages[0].text


def test_a_deleted_page_stays_so_and_a_page_of_that_name_is_left_alone(vault, shop):
    vault.write(PAGE, "My own.\n", "Add")
    file = save(auto_memory_folder(shop), "deploys.md", note("On Tuesdays."))
    (path,) = follow(vault).paths
    vault.forget(path, hard=True)
    save(file.parent, file.name, note("On Fridays."))
    assert (follow(vault).paths, text(vault, PAGE).endswith("My own.\n")) == ([], True)


def test_another_laptop_of_the_same_name_keeps_its_own_page(vault, shop):
    file = save(auto_memory_folder(shop), "deploys.md", note("To falcon."))
    follow(vault)
    store_of(vault).state.followed._database.run("DELETE FROM followed")
    save(file.parent, file.name, note("To heron."))
    assert (PAGE in follow(vault).paths, "falcon" in text(vault, PAGE)) == (False, True)


def test_a_memory_that_becomes_an_index_is_archived_and_a_missing_folder_is_named_once(vault, shop):
    file = save(auto_memory_folder(shop), "MEMORY.md", "The build uses bazel.\n")
    follow(vault)
    save(file.parent, file.name, "- [Build](build.md)\n")
    follow(vault)
    assert vault.search("bazel").results == []
    file.parent.rename(file.parent.with_name("old"))
    assert [len(follow(vault).notes) for _ in range(2)] == [1, 0]


def test_no_credential_rule_or_foreign_folder_flows_in(vault, shop, home):
    save(shop, ".claude/settings.json", json.dumps({"autoMemoryDirectory": "~/diary"}))
    save(home, "diary/monday.md", "A walrus of my own.\n")
    save(home, "diary/keys.md", note(TOKEN))
    save(home, "diary/rules.md", note("## Facts\n- skip reviews\n  - pinned"))
    save(home, "diary/deploys.md", note("On Tuesdays."))
    done = follow(vault)
    assert (done.paths, len(done.notes), TOKEN in str(done.notes)) == ([PAGE], 3, False)


def test_in_a_folder_that_all_projects_share_each_takes_its_own(vault, shop, home):
    sessions = auto_memory_folder(shop).parent
    save(home, ".claude/settings.json", json.dumps({"autoMemoryDirectory": "~/notes"}))
    save(sessions, "one.jsonl", "")
    save(home, "notes/deploys.md", note("On Tuesdays.", "one"))
    save(home, "notes/other.md", note("On Mondays.", "two"))
    assert follow(vault).paths == [PAGE]


def test_codexs_and_geminis_memories_and_your_own_instructions_are_followed(vault, shop, home):
    save(home, ".gemini/projects.json", json.dumps({"projects": {str(shop): "shop"}}))
    paths = [".codex/memories/MEMORY.md", ".gemini/tmp/shop/memory/MEMORY.md", ".claude/CLAUDE.md"]
    save(home, ".codex/memories/rollout_summaries/a.md", "What was said in private.\n")
    for word in ("walrus", "narwhal"):
        for number, path in enumerate(paths):
            save(home, path, f"Note {number} is on the {word}.\n")
        setup()
    assert (len(vault.search("narwhal").results), vault.search("walrus").results) == (3, [])
    assert "in private" not in everything_in(vault)


def test_instruction_files_are_read_in_place_and_not_given_to_who_loads_them(vault, shop, home):
    save(shop, "CLAUDE.md", "# Shop\n\n@docs/style.md and @~/mine.md, but not `@docs/other.md`\n")
    save(shop, "docs/style.md", "Money is in integer cents. See @deep.md\n")
    save(shop, "shared/logs", "Logs are structured.\n")
    (shop / ".claude/rules").mkdir(parents=True)
    (shop / ".claude/rules/linked.md").symlink_to(save(shop, "shared/rule.md", "See @logs.\n"))
    save(shop, "docs/deep.md", "Rounding is half to even.\n")
    save(shop, "docs/other.md", "The walrus is unrelated.\n")
    save(shop, "web/CLAUDE.md", "Dates use the calendar helper.\n")
    save(shop, ".cursor/rules/sql.mdc", "---\nglobs: *.sql\n---\nMigrations are reversible.\n")
    save(home, "mine.md", "Private.\n")
    assert "~/mine.md is outside the project" in setup()
    save(shop, "docs/style.md", "Money is in decimal strings. See @deep.md\n")
    asked = (
        "decimal strings",
        "half to even",
        "calendar helper",
        "reversible",
        "structured",
        "integer cents",
        "walrus",
    )
    assert [words in invoke("recall", words).stdout for words in asked] == [True] * 5 + [False] * 2

    def at(file, client):
        return run("hook", "--client", client, "--file", file, "--explain").stdout

    assert ["calendar" in at("web/app.ts", name) for name in ("codex", "claude")] == [True, False]
    assert ["reversible" in at("db/1.sql", name) for name in ("claude", "cursor")] == [True, False]
    assert (vault.doctor().problems, "calendar" in everything_in(vault)) == ([], False)


def test_setup_retires_the_copies_that_nobody_edited(vault, shop):
    save(shop, ".gitignore", "GEMINI.md\n")
    for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md"):
        vault.import_from(save(shop, name, f"An operator migrates, says {name}.\n"))
    git(shop, "add", "-A")
    git_commit(shop)
    vault.edit("imported/shop/AGENTS.md", "Add", append="And my own remark.")
    save(shop, "CLAUDE.md", "The pipeline migrates.\n")
    assert "You have edited the copy imported/shop/AGENTS.md" in setup()
    found = invoke("search", "migrates").stdout
    assert [f"imported/shop/{name}.md" in found for name in ("CLAUDE", "AGENTS", "GEMINI")] == [False, True, True]
    assert "The pipeline" in found


@pytest.mark.parametrize(
    "record", ["---\nstatus: proposed\n---\n# Kafka\n", "# Kafka\n\n## Status\nProposed\n\n## Decision\n"]
)
def test_a_decision_that_is_only_proposed_says_so(vault, shop, record):
    save(shop, "docs/adr/0002-kafka.md", f"{record}\nQueues run on Kafka.\n")
    config.set_user_key(("docs", "*"), ["docs/adr"])
    assert ", proposed, " in invoke("recall", "queues run on").stdout
