"""What each tool's files become."""

import json
import os
from datetime import datetime

import pytest

from tests.helpers import TOKEN, assert_clean, everything_in, files, git_commit, invoke, save, text
from tests.importers.sessions import SAMPLES
from vaultmem import InvalidInputError, NotFoundError, Vault

RULE = "---\ndescription: Style: ours\nglobs: *.{ts,tsx}, api/**\nalwaysApply: false\n---\nName herons.\n"
ADR = "# 2. Use Postgres for queues\n\nDate: 2021-03-04\n\n## Status\n\nAccepted\n\n## Why\n\nSee [1](0001-redis.md).\n"


def put(root, contents):
    for path, data in contents.items():
        save(root, path, data)
    return root


def broken_links(vault):
    return [problem.message for problem in vault.lint().problems]


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")])
def test_one_file_is_one_commit_that_can_be_tried_repeated_and_undone(vault, shop, saved):
    save(shop, "CLAUDE.md", saved("# Shop\n\nWebhooks arrive twice.\n"))
    before = files(vault)
    assert "Would import" in invoke("import", "CLAUDE.md", "--dry-run").stdout
    assert files(vault) == before
    result = vault.import_from("CLAUDE.md")
    assert (result.files, result.pages) == (["imported/shop/CLAUDE.md"], 1)
    assert [hit.path for hit in vault.search("webhooks", where="project=example.com/acme/shop").results] == result.files
    assert (vault.import_from("CLAUDE.md").commit, vault.import_from(".").commit) == (None, None)
    vault.undo(result.commit)
    assert files(vault) == before
    assert vault.import_from("CLAUDE.md", into="rules/", project="").files == ["rules/CLAUDE.md"]
    assert "project" not in vault.read("CLAUDE").content


@pytest.mark.parametrize(
    ("contents", "spared"),
    [
        ({"CLAUDE.md": ""}, {"claude-code", "pi"}),
        ({"AGENTS.md": ""}, {"codex", "pi", "claude-code"}),
        ({"AGENTS.md": "", "CLAUDE.md": ""}, {"codex", "pi"}),
        ({"AGENTS.md": "", "CLAUDE.md": "See @AGENTS.md"}, {"codex", "pi", "claude-code"}),
        ({"GEMINI.md": ""}, {"gemini-cli"}),
        ({".github/copilot-instructions.md": ""}, set()),
    ],
)
def test_a_client_is_not_given_the_file_that_it_loads(vault, shop, contents, spared):
    put(shop, contents)
    save(shop, name := next(iter(contents)), "Prices in billing/ledger.py are in cents.\n")
    page = vault.import_from(name).files[0]
    loaded_by = vault.read(page).content.partition("loaded_by: [")[2].partition("]")[0].split(", ")
    assert spared == set(loaded_by) & {"claude-code", "codex", "gemini-cli", "pi"}


def test_only_the_hooks_leave_it_out(vault, shop, client):
    put(
        shop, {"CLAUDE.md": "Prices in billing/ledger.py are in cents.", "AGENTS.md": "billing/ledger.py never rounds."}
    )
    for name in ("CLAUDE.md", "AGENTS.md"):
        vault.import_from(name)
    shown = client.read("billing/ledger.py")
    assert ("never rounds" in shown, "CLAUDE" in shown) == (True, False)
    assert "in cents" in vault.recall("prices").passages[0].text


def test_the_users_own_instructions_are_general(vault, shop, home):
    save(home, ".claude/CLAUDE.md", "Be brief.\n")
    assert vault.import_from("~/.claude/CLAUDE.md").files == ["imported/claude/CLAUDE.md"]
    assert (
        text(vault, "imported/claude/CLAUDE.md") == "---\ntype: knowledge\nloaded_by: [claude-code]\n---\nBe brief.\n"
    )


@pytest.mark.parametrize(
    ("file", "is_shown"),
    [("web/Button.tsx", True), ("a.ts", True), ("api/v1/x.py", True), ("web/api/x.py", False), ("a.tsv", False)],
)
@pytest.mark.parametrize(
    ("name", "rule"),
    [
        (".cursor/rules/style.mdc", RULE),
        (".cursor/rules/style.mdc", '---\nglobs: ["**/*.ts", "*.tsx", "api/"]\n---\nName herons in lower case.\n'),
        (".github/instructions/a.instructions.md", '---\napplyTo: "**/*.ts,**/*.tsx,api/**"\n---\nName herons well.\n'),
    ],
)
def test_a_rules_globs_bring_it_up(vault, shop, client, name, rule, file, is_shown):
    save(shop, name, rule)
    assert vault.import_from(name.rpartition("/")[0]).pages == 1
    assert ("> Name herons" in client.read(file)) == is_shown
    assert not vault.lint().problems


def test_decisions_and_solutions(vault, shop, home, monkeypatch):
    old = "# Use Redis\n\n* Status: superseded by [ADR-2](0002-postgres.md)\n\nRedis holds the jobs.\n"
    lesson = "---\ntitle: Sealed: a ledger\nproblem_type: bug\n---\nReopen the period.\n"
    put(shop / "docs", {"adr/0001-redis.md": old, "adr/0002-postgres.md": ADR, "solutions/db/sealed.md": lesson})
    git_commit(shop, env={"GIT_AUTHOR_DATE": "2022-05-06T12:00:00"})
    assert 'docs = ["docs/adr", "docs/solutions/db"]' in vault.import_from("docs", dry_run=True).notes[-1]
    monkeypatch.chdir(home)
    result = vault.import_from(shop / "docs")
    assert (len(result.files), result.pages, result.notes) == (
        3,
        2,
        ["Also copied, but not searched by recall: 1 retired."],
    )
    assert [(hit.title, hit.type, hit.date) for hit in vault.search(folder="imported/shop").results] == [
        ("sealed", "incident", "2022-05-06"),
        ("2. Use Postgres for queues", "decision", "2021-03-04"),
    ]
    assert [hit.path for hit in vault.search(where="status=active", type="decision").results] == result.files[1:2]
    assert "superseded by imported/shop/docs/adr/0002" in vault.recall("use redis").notes[-1]
    assert text(vault, result.files[1]).endswith(ADR)
    assert text(vault, result.files[2]).endswith(lesson[4:])


def test_what_is_a_source_of_docs_is_not_copied(vault, shop):
    put(shop, {"docs/adr/0002-postgres.md": ADR, ".vaultmem.toml": 'docs = ["docs/adr"]'})
    result = vault.import_from("docs/adr")
    assert (result.files, "recalled from the repository" in result.skipped[0].message) == ([], True)


def test_dates_reach_another_machine_and_change_no_byte(laptops, tmp_path):
    one, other = laptops()
    wiki = put(tmp_path / "wiki", {"Old.md": "A quokka.", "Dated.md": "---\ndate: 2019-02-03\n---\nA quokka."})
    os.utime(wiki / "Old.md", (0, datetime(2020, 1, 2, 12).timestamp()))
    one.import_from(wiki)
    one.sync(), other.sync()
    assert {hit.path: hit.date for hit in other.search("quokka").results} == {
        "Old.md": "2020-01-02",
        "Dated.md": "2019-02-03",
    }
    assert files(other).items() >= files(wiki).items()
    other.edit("Old", "Add", append="More.")
    assert [hit.path for hit in other.search("quokka", until="2021-01-01").results] == ["Dated.md"]


@pytest.mark.parametrize(
    "block",
    [
        '+++\ntitle = "Job queue"\ntags = ["ops"]\ndate = 2020-01-02\n+++\n',
        '{\n"title": "Job queue", "tags": ["ops"], "date": "2020-01-02"\n}\n',
    ],
)
def test_toml_and_json_frontmatter(vault, tmp_path, block):
    vault.import_from(save(tmp_path, "queue.markdown", f"{block}\nFive tries.\n"))
    assert text(vault, "queue.md") == "---\ntitle: Job queue\ntags: [ops]\ndate: 2020-01-02\n---\nFive tries.\n"


def test_cline_and_serena(vault, shop):
    bank = {"projectbrief.md": "# Brief\n\nSee [it](tech/stack.md).\n", "tech/stack.md": "# The stack\n\n[[Brief]]\n"}
    put(shop / "memory-bank", bank)
    put(shop, {".serena/memories/commands.md": "Run make.\n", ".gitignore": ".serena\n"})
    assert vault.import_from("memory-bank").pages + vault.import_from(".serena/memories").pages == 3
    assert vault.read("The stack").links == ["imported/shop/memory-bank/projectbrief.md"]
    assert vault.read("commands").path == "imported/shop/serena/memories/commands.md"
    assert not broken_links(vault)


def test_basic_memory(vault, tmp_path):
    note = "---\ntitle: {}\ntype: note\npermalink: {}\n---\n- [method] {} #brew\n"
    notes = {
        "coffee/pour-over.md": note.format(
            "Pour Over", "coffee/pour-over-1", "needs [[Bean Types]], not `[[Bean Types]]`"
        ),
        "bean-types.md": note.format("Bean Types", "bean-types", "for [[coffee/pour-over-1|that]]"),
    }
    vault.import_from(put(tmp_path / "notes", notes), into="bm")
    assert "needs [[bm/bean-types|Bean Types]], not `[[Bean Types]]`" in vault.read("Pour Over").content
    assert vault.read("Bean Types").links == ["bm/coffee/pour-over.md"]


GRAPH = {
    "logseq/config.edn": "{}",
    "logseq/bak/pages/old.md": "Old.",
    "pages/job_queue.md": "title:: Worker queue\nalias:: Heron, [[The jobs]]\ntags:: ops, [[on call]]\n\n- Five.\n",
    "pages/Shop___Billing.md": "- Monthly. ![chart](../assets/chart.png)\n",
    "pages/What%3F.md": "- [[Worker queue]], [[heron]], [[Shop/Billing]] on [[Mar 2nd, 2024]]\n",
    "journals/2024_03_02.md": "- Met a quokka. [[What?]]\n",
    "assets/chart.png": b"\0png",
}


def test_logseq(vault, tmp_path):
    result = vault.import_from(put(tmp_path / "graph", GRAPH), into="old")
    assert (result.pages, len(result.files)) == (4, 5)
    assert sorted(vault.read("What?").links) == [
        "old/journals/2024-03-02.md",
        "old/pages/Shop/Billing.md",
        "old/pages/Worker queue.md",
    ]
    assert text(vault, "old/pages/Worker queue.md").startswith(
        "---\naliases: [Heron, The jobs]\ntags: [ops, on-call]\n"
    )
    assert vault.recall("quokka").passages[0].date == "2024-03-02"
    assert broken_links(vault) == ["the link to 'on call' finds no file"]  # nor did it in Logseq


def test_an_adopted_logseq_graph_is_known_by_its_own_names(tmp_path):
    with Vault.init(put(tmp_path / "graph", GRAPH)) as vault:
        assert {vault.read(name).path for name in ("Worker queue", "Heron", "The jobs")} == {"pages/job_queue.md"}
        assert vault.read("Shop/Billing").title == "Shop/Billing"
        assert [hit.title for hit in vault.search(tag="ops").results] == ["Worker queue"]


def test_another_tools_memory_md_keeps_its_folders_and_types(vault, tmp_path):
    notes = {
        "MEMORY.md": "# Long term\n\nBe brief.\n",
        "a/notes.md": "---\ntype: runbook\n---\nOne.",
        "b/notes.md": "Two.",
    }
    vault.import_from(put(tmp_path / "workspace", notes))
    assert files(vault).items() >= files(tmp_path / "workspace").items()


def test_a_projects_root_gives_its_notes_and_neither_code_nor_what_git_ignores(vault, shop):
    code = {"package.json": "{}", "app.js": "x", "node_modules/a/README.md": "x", ".gitignore": "CLAUDE.local.md\n"}
    put(
        shop,
        code | {"CLAUDE.md": "![[plan.png]]", "plan.png": "x", "CLAUDE.local.md": "Mine.", ".cursorrules": "Tabs."},
    )
    result = vault.import_from(".")
    assert sorted(result.files) == [f"imported/shop/{name}" for name in ("CLAUDE.md", "cursorrules.md", "plan.png")]
    assert "Git ignores" in result.notes[-1]


def test_no_import_commits_a_transcript_or_a_credential(vault, home, tmp_path):
    claude, codex = (SAMPLES[name].read_bytes() for name in ("claude", "codex"))
    session = {"7e2a.jsonl": claude, "7e2a/tool-results/a.txt": "price.py", "7e2a/subagents/a.meta.json": "price.py"}
    project = put(
        home / ".claude/projects/-home-dev-shop", session | {"memory/style.md": "Tabs.", "memory/key.md": TOKEN}
    )
    chat = json.dumps({"sessionId": "1", "messages": ["price.py"]}, indent=2)
    copies = {"a.md": claude, "b.txt": codex, "c.jsonl": b"junk\n" + codex, "d.jsonl.zst": "price.py", "e.json": chat}
    copies |= {"f.log": codex.decode().encode("utf-16"), "data.jsonl": '{"price": 2}\n'}
    assert vault.import_from(project).files == ["topics/style.md"]
    assert vault.import_from(put(tmp_path / "copies", copies)).files == ["data.jsonl"]
    assert "--sessions" in invoke("import", project / "7e2a.jsonl").stdout
    assert [word in everything_in(vault) for word in ("price.py", TOKEN)] == [False, False]
    assert_clean(vault)


@pytest.mark.parametrize("folder", ["../out", "/tmp", ".git", "a/.hidden"])
def test_bad_arguments(vault, tmp_path, folder):
    with pytest.raises(InvalidInputError, match="--into takes a folder inside"):
        vault.import_from(save(tmp_path, "a.md", "x"), into=folder)
    with pytest.raises(NotFoundError, match="Name a file or a folder"):
        vault.import_from(tmp_path / "absent")
