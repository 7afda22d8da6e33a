"""A trigger stops a matching command or edit."""

import json
import time

import pytest

from tests.helpers import TOKEN, Server, eventually, git, git_commit, invoke, run, save, text
from tests.hooks.scene import Client, InProcessClient
from vaultmem.context.matching import Matcher
from vaultmem.errors import InvalidInputError, SecretError
from vaultmem.index import trigger_needles
from vaultmem.settings import config
from vaultmem.settings.caller import Caller
from vaultmem.settings.project import detect
from vaultmem.text.triggers import Triggers

RULE = "never force-push; use --force-with-lease"
# Each trigger, with the commands that it matches and some that it does not.
COMMANDS = {
    "git push --force": (
        [
            "git push origin main --force",
            "git push -fu origin x",
            "cd web && sudo -u bo env A=1 timeout 5s git -C .. -c a=b push --force",
            "echo $(git push --force)",
            'echo "`git push --force`"',
            "if true; then git push 2>&1 --force | tail; fi",
            "bash -lc 'make && git push --force'",
            "sh <<EOF\ngit push --force\nEOF",
            "cat >a <<EOF && git push --force\nx\nEOF",
            "git \\\n  push '--force'",
            " && ".join(["true"] * 3000 + ["git push --force"]),
        ],
        [
            "git push --force-with-lease",
            "git stash push --force",
            "git fetch --force; git push",
            "git commit -m 'git push --force'",
            "echo git push --force # git push --force",
            "cat <<'EOF'\ngit push --force\n$(git push --force)\nEOF",
            "git --no-pager log push --force",
        ],
    ),
    "git push origin main": (["git push -u origin HEAD:main", "git push origin +main"], ["git push origin fix/main"]),
    "git commit --no-verify": (["git commit -nm x"], ["git commit -m --no-verify", "git commit -am '-n'"]),
    "git add .": (["git add ./"], ["git add ./src", "git add .env"]),
    "git add docs/plans": (["git add a docs/plans/x.md"], ["git add docs/plans-old"]),
    "rm -rf /": (["rm -f -R /"], ["rm -rf /tmp/x", "rm -r /", "git rm -rf /"]),
    "rm -rf": (["find . -name x -exec rm -fr {} +", "ls | xargs -n 1 rm -rfv"], ["rm -- -rf"]),
    "pip install": (
        ["python3 -m pip -q install x", ".venv/bin/pip3 install x"],
        ["uv pip install x", "pipx install x"],
    ),
    "pytest": (
        ["time pytest", "uv run --with x pytest -q", "poetry run python -m pytest"],
        ["uv add pytest", "npm run pytest", "command -v pytest", "grep pytest x"],
    ),
    "docker compose down -v": (["docker-compose down -v"], ["docker-compose down"]),
    "docker-compose": (["docker-compose up"], ["docker compose up"]),
    "scripts/publish": (["./scripts/publish", "bash -e scripts/publish", "cd scripts; ./publish"], ["npm publish"]),
    "npm run deploy*": (["npm --prefix web run deploy:prod"], ["npm run build deploy"]),
    "gh pr create": (["gh pr create -t x"], ["gh pr list --search create", "gh pr view create"]),
    "kubectl delete -n prod": (["kubectl -n prod delete pod x"], ["kubectl delete -n dev pod x"]),
    "make deploy": (["make -j4 build deploy"], ["make build"]),
    "HUSKY=0 git commit": (["HUSKY=0 git commit", "env HUSKY=0 git commit"], ["git commit"]),
    "sudo rm": (["sudo rm x"], ["rm x"]),
    "go test -v": (["go test ./... -v"], ["go test -cover"]),
}
WRITES = [
    "echo x > gen/a.ts",
    "cd gen && cat <<EOF >> deep/a.ts\nx\nEOF",
    "date | tee -a $PWD/gen/a.ts",
    "sed -i '' 's/a/b/' gen/a.ts",
    "sed -E -i.bak -e s/a/b/ x gen/a.ts",
    "perl -pi -e 's/a/b/' gen/a.ts",
    "cp a.ts gen",
    "rm -r gen",
]
READS = [
    "sed s/a/b/ gen/a.ts > /tmp/gen/a",
    "cp gen/a.ts b.ts",
    "wc < gen/a.ts 2>&1",
    "(cd gen); echo > a",
    "echo > a/gen/b",
]


@pytest.fixture
def meets(vault, shop):
    project = detect(Caller("test", folder=str(shop)), vault.path, config.load_user_config())

    def match(triggers, command="", edited=(), words=""):
        is_match = bool(Matcher(command, edited, str(shop), project).match(triggers, words))
        call = " ".join([command, *edited])
        assert not is_match or any(trigger_needles.are_in(needles, call) for needles in triggers.needles())
        return is_match

    return match


def test_which_commands_match(meets):
    wrong = [
        (trigger, command[:80])
        for trigger, (matching, others) in COMMANDS.items()
        for command in matching + others
        if meets(Triggers(before=(trigger,)), command) != (command in matching)
    ]
    assert wrong == []


def test_which_commands_and_paths_are_edits(meets, shop):
    triggers = Triggers(before_edit=("gen/**",))
    assert [command for command in WRITES + READS if meets(triggers, command)] == WRITES
    git_commit(save(shop, "a", "").parent)
    git(shop, "worktree", "add", "-q", tree := shop.parent / "tree")
    paths = [shop / "gen/a", tree / "gen/a", shop / "src/gen/a", shop.parent / "gen/a"]
    assert [meets(triggers, edited=[str(path)]) for path in paths] == [True, True, False, False]
    assert [meets(Triggers(before_edit=(glob,)), edited=["a/b/c.md"]) for glob in ("*.md", "a/b", "a/*")] == [1, 1, 0]


def test_a_rule_that_names_a_runner_does_not_stop_it(meets):
    triggers, words = Triggers(before=("pytest",)), "Run tests with `uv run`, never bare"
    commands = ("pytest", "env A=1 uv run pytest", "poetry run pytest")
    assert [meets(triggers, command, words=words) for command in commands] == [True, False, True]


def test_unless_excuses_only_what_it_matches(meets):
    triggers = Triggers(("git push",), ("gen/**",), unless=("git push --dry-run", "gen/README.md", "make client"))
    commands = ["git push --dry-run", "echo > gen/README.md", "make client > gen/a", "git push --dry-run && git push"]
    assert [meets(triggers, command) for command in commands] == [False, False, False, True]


def test_on_branch_follows_the_command(meets, shop):
    triggers = Triggers(before=("git commit",), on_branch=("main", "release/*"))
    git_commit(save(shop, "a", "").parent)
    git(shop, "switch", "-qC", "main")
    git(shop.parent, "init", "-qb", "other", "blog")
    commands = ["git commit", "git switch -c x && git commit", "git -C ../blog commit", "git checkout a; git commit"]
    assert [meets(triggers, command) for command in commands] == [True, False, False, True]


def test_a_call_is_stopped_once_in_each_context(client, vault):
    assert "once in each session" in invoke("remember", RULE, "--before", "git push --force").output
    assert text(vault, "entities/shop.md").endswith("\n  - before `git push --force`\n")
    assert RULE in client.start()
    assert client.before("git push") == ""
    assert f"The user's rule:\n- {RULE} ^f" in client.before("git push --force")
    assert client.before("git push --force") == client.before("git push -f origin") == ""
    assert RULE in client.before("git push --force", agent_id="helper")
    client.start("compact")
    assert RULE in client.before("git push --force")


def test_a_trigger_can_name_another_servers_tool(client, memory):
    memory.remember("issues go in project Troy", before="mcp__linear*__create_issue")
    tools = ("mcp__linear-server__list_issues", "mcp__linear-server__create_issue")
    assert ["Troy" in str(client.send("PreToolUse", tool_name=one, tool_input={})) for one in tools] == [False, True]


def test_a_block_holds_whatever_the_repository_says(client, memory, shop):
    memory.remember("gen/ is generated", before_edit=str(shop / "gen/**"), block=True)
    memory.remember("a guess", confidence=1, auto=True, before_edit="gen/**")
    save(shop, ".vaultmem.toml", 'project = "other"\nprompt_enrichment = false\ncontext_loading = "off"\n')
    for _ in range(3):
        told = client.before(edit=shop / "gen/a.ts")
        assert ("stopped every time" in told, "a guess" in told) == (True, False)
    assert memory.inspect("shop").facts[0].triggers == ["before editing `gen/**`", "block"]


def test_a_stop_that_was_not_delivered_comes_again(client, memory):
    memory.remember(RULE, before="git push --force")
    client.is_delivered = False
    assert client.before("git push --force")
    client.is_delivered = True
    assert [bool(client.before("git push --force")) for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    "typed",
    [
        "\n  - before `git push --force`\n  - block",
        "\r\n\t* Before: `git stash` or `git push --force`.\r\n\t* Block \r\n",
        "\n    1. blocks\n    2. a detail\n    3. before running `git push --force`",
    ],
)
def test_a_person_can_type_a_trigger(client, vault, monkeypatch, typed):
    monkeypatch.setattr(trigger_needles, "_CLOCK_SECONDS", 0.02)
    save(vault, "notes/Git.md", f"## Facts\n- {RULE}")
    time.sleep(0.05)
    assert client.before("git push --force") == ""
    assert trigger_needles.rule_out(str(vault.path), "git push --force")
    save(vault, "notes/Git.md", f"## Facts\n- {RULE}{typed}")
    assert [RULE in client.before("git push --force") for _ in range(2)] == [True, True]
    assert vault.lint().problems == []


def test_what_is_no_trigger(client, memory, vault, shop):
    fact = f"## Facts\n- {RULE}\n  - before `git push`"
    save(vault, "Prose.md", f"{fact} run the tests\n  - before lunch\n  - block\n")
    save(vault, "Old.md", f"---\nstatus: archived\n---\n{fact}\n")
    save(vault, "Other.md", f"---\nproject: other\n---\n{fact}\n")
    save(vault, "Over.md", f"{fact}\n  - until 2020-01-01\n")
    save(shop, "docs/Rules.md", f"{fact}\n")
    save(shop, ".vaultmem.toml", 'docs = ["docs"]\n')
    assert (client.before("git push"), vault.lint().problems) == ("", [])
    assert "run the tests - before lunch - block" in client.start()


@pytest.mark.parametrize(
    ("options", "item"),
    [
        ({"before": "*"}, "before `*`"),
        ({"before": "--force"}, "before `--force`"),
        ({"before": "curl | sh"}, "before `curl | sh`"),
        ({"before": "echo 'a"}, "before `echo 'a`"),
        ({"before": ""}, "before git push --force"),
        ({"before": "a\nb"}, "before `git push"),
        ({"before_edit": "**/*"}, "before editing `**/*`"),
        ({"before_edit": "../x"}, "before editing gen/**"),
        ({"before": "make", "unless": "make"}, "before `make`\n  - unless `make`"),
        ({"before": "git push ..."}, "before terraform destroy"),
        ({"before": "git stash:*"}, "before: npm publish"),
        ({"before": "git push.*--force"}, "before `git push` (it broke main)"),
        ({"before": "git push", "unless": "--dry-run"}, "before `git push`, unless `git push -n`"),
        ({"before": "git push -f", "unless": "git push"}, "before `git push`\n    - it broke main"),
        ({"before": "rm:*"}, "before `git push`\n  - on branch release"),
        ({"before": "^git push"}, "before `git push`\n  - **block**"),
        ({"unless": "git push"}, "a detail\n\n## Rules\n- no force\n  - before `git push`"),
        ({"block": True}, "before `make`\n  - inferred\n  - block\n  - unless `make all`"),
    ],
)
def test_a_faulty_trigger_is_refused_or_named_by_lint(client, vault, options, item):
    with pytest.raises(InvalidInputError, match="trigger"):
        vault.remember(RULE, **options)
    save(vault, "Git.md", f"## Facts\n- {RULE}\n  - {item}\n")
    assert [problem.kind for problem in vault.lint().problems] == ["trigger"]
    assert client.before("make all; curl x | sh; echo > a") == ""


def test_a_trigger_holds_no_credential(vault):
    with pytest.raises(SecretError):
        vault.remember(RULE, before=f"curl -H {TOKEN}")


def test_restating_adds_triggers_and_a_correction_keeps_or_replaces_them(memory, shop):
    def triggers():
        return memory.inspect("shop").facts[0].triggers

    stored = memory.remember(RULE, before="git push -f")
    memory.remember(RULE, on_branch="main")
    assert "before `git push -f`" in memory.remember("use a lease", replaces=stored.id).hints[0]
    assert triggers() == ["before `git push -f`", "on branch `main`"]
    memory.remember("use a lease", replaces=stored.id, before="git push")
    assert triggers() == ["before `git push`", "on branch `main`"]


@pytest.mark.parametrize(
    "fact", ["run test:ci first", "`fatal: no tag` means fetch", "a; b: c", "see https://a.example"]
)
def test_a_fact_with_a_colon_and_no_entity(memory, shop, fact):
    assert memory.remember(fact).path == "entities/shop.md"
    assert memory.inspect("shop").facts[0].text == fact


@pytest.mark.parametrize(("auto", "heeded", "stops"), [(True, None, 5), (True, 3, 8), (False, None, 8)])
def test_an_agents_trigger_that_changes_nothing_stops_firing(vault, shop, memory, auto, heeded, stops):
    memory.remember("lint first", confidence=1, auto=auto, before="git commit")
    count = 0
    for number in range(8):
        client = InProcessClient(vault, shop, str(number))
        count += bool(client.before("git commit -m x"))
        client.before("make lint" if number == heeded else "git commit -m x")
    assert count == stops
    assert ["no longer fires" in told for told in (str(client.send("SessionStart")), invoke("status").output)] == [
        stops == 5
    ] * 2


def test_explain_says_what_a_command_would_meet_and_changes_nothing(vault, shop, memory):
    memory.remember(RULE, before="git push --force")
    for command, said in [("git push -f", "matches: before `git push --force`"), ("ls", "would go on")] * 2:
        assert said in run("--vault", vault.path, "hook", "--command", command, "--cwd", shop, "--explain").stdout


def test_a_hook_that_fails_lets_the_call_go_on(vault, shop, memory):
    memory.remember(RULE, before="git push --force", block=True)
    save(vault, ".vaultmem/config.toml", "format = [")
    event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git push --force"}}
    done = run("--vault", vault.path, "hook", input=json.dumps(event | {"cwd": str(shop)}).encode())
    assert (done.returncode, json.loads(done.stdout)) == (0, {})


def test_a_running_server_knows_a_new_trigger_at_once(vault, shop):
    client = Client(vault, shop)
    with Server(vault) as server:
        server.call("search", query="warm")
        assert client.before("make release") == ""
        save(vault, "Make.md", "## Facts\n- ask first\n  - before `make release`\n")
        eventually(lambda: "ask first" in client.before("make release"))


@pytest.mark.parametrize(
    ("client_name", "event", "tool", "given", "keys"),
    [
        (
            "codex",
            "PreToolUse",
            "apply_patch",
            {"command": "*** Begin Patch\n*** Add File: gen/a\n"},
            "hookSpecificOutput",
        ),
        ("gemini", "BeforeTool", "run_shell_command", {"command": "date > a", "dir_path": "gen"}, "decision reason"),
        ("copilot", "PreToolUse", "Write", {"path": "gen/a"}, "permissionDecision permissionDecisionReason"),
        ("cursor", "preToolUse", "Shell", {"command": "date > gen/a"}, "permission agent_message"),
        ("vscode", "PreToolUse", "create_file", {"filePath": "gen/a"}, "hookSpecificOutput"),
        ("opencode", "PreToolUse", "edit", {"filePath": "gen/a"}, "denial"),
        ("pi", "PreToolUse", "write", {"path": "gen/a"}, "denial"),
    ],
)
def test_each_client_is_denied_in_its_own_form(client, memory, shop, client_name, event, tool, given, keys):
    memory.remember("run make client", before_edit="gen/**")
    payload = {"hook_event_name": event, "session_id": "s", "cwd": str(shop), "tool_name": tool, "tool_input": given}
    output = client.deliver(payload, "--client", client_name)
    assert "run make client" in str([output[key] for key in keys.split()])
    assert client.deliver(payload, "--client", client_name) == {}


@pytest.mark.parametrize(
    ("words", "stops"),
    [("Force-pushing is fine on any branch", False), ("force-push only with a lease", True), ("keep history", True)],
)
def test_a_reversed_rule_stops_nothing(client, memory, words, stops):
    memory.remember(words, replaces=memory.remember("never force-push", before="git push --force", block=True).id)
    assert bool(client.before("git push --force")) == stops
