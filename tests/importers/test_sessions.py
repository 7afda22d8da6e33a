"""`import --sessions`: the digest, and what rules alone propose."""

import json
import shlex

import pytest

from tests.helpers import TOKEN, Agent, ProcessApi, call_tool, everything_in, files, git, invoke, save
from tests.importers.sessions import PLACES, edited, lines, ran, rejected, sample, session
from vaultmem import InvalidInputError
from vaultmem.base import tokens
from vaultmem.importers.sessions import reading
from vaultmem.recall import teaching
from vaultmem.settings import config

ERROR = "NameError: name 'item' is not defined. Did you mean: 'items'?"
LESSON = f"`{ERROR}` went away after changing `price.py`. Then `python3 price.py` passed."


def fix(error="KeyError: 'region'", command="pytest", file="app.py"):
    return ran(command, error, 1), edited(file), ran(command)


def proposed(vault, **options):
    return [item.text for item in vault.import_from(sessions=True, **options).proposals]


def digest(vault):
    return vault.import_from(sessions=True, digest=True).digest


def test_a_fix_in_three_sessions_becomes_a_lesson_that_the_same_error_brings_back(vault, shop, home, client):
    for name, place in PLACES.items():
        save(home, place, sample(name, shop))
    save(home, ".claude/projects/-any/resumed.jsonl", sample("claude", shop))
    result = vault.import_from(sessions=True)
    assert (result.proposals, result.sessions.unknown, result.sessions.damaged) == ([], 0, 0)
    session(home, shop, *fix(ERROR, "python3 price.py", shop / "price.py"))
    head = git(vault, "rev-parse", "HEAD")
    assert (proposed(vault, dry_run=True), vault.inbox().items) == ([LESSON], [])
    assert (proposed(vault), git(vault, "rev-parse", "HEAD")) == ([LESSON], head)
    vault.inbox("accept", ["all"])
    assert f"> {LESSON}" in client.bash("python3 cart.py", fails=True, output=f'File "cart.py", line 9\n{ERROR}')
    assert [word in everything_in(vault) for word in ("looped", "Please fix", str(shop))] == [False] * 3
    session(home, shop, *fix(ERROR, "python3 price.py", shop / "price.py"))
    assert proposed(vault) == []


@pytest.mark.parametrize(
    ("steps", "wanted"),
    [
        (lambda _: [ran("make", "error: no linker", 2), ran("make")], []),
        (lambda _: [ran("pytest", "KeyError: 'a'", 1), edited("a.py"), ran("pytest tests/other.py")], []),
        (lambda _: [ran("grep x y", "grep: y: No such file", 2), edited("y"), ran("grep x y")], []),
        (lambda _: fix("AssertionError: assert 1 == 2"), []),
        (lambda _: fix("a.go:3:1: undefined: Total", "go build"), []),
        (lambda number: fix(file=f"{number}.py"), []),
        (
            lambda _: [ran("pytest", "ImportError: no walrus", 1), ran("pip install walrus"), ran("pytest")],
            ["`pip ins"],
        ),
        (lambda _: [ran("pytest a | tail", "E   KeyError: 'a'\n1 failed"), edited("a"), ran("pytest -q")], ["`KeyErr"]),
    ],
)
def test_what_counts_as_a_repeated_fix(vault, shop, home, steps, wanted):
    for number in range(3):
        session(home, shop, *steps(number))
    assert [part in text for part, text in zip(wanted, proposed(vault), strict=True)] == [True] * len(wanted)


@pytest.mark.parametrize(
    ("prompt", "wanted"),
    [
        ("Fix the build. Always run ruff before you commit.", ["Always run ruff before you commit."]),
        ("no, we use pnpm here, not npm", ["no, we use pnpm here, not npm"]),
        ("- From now on, write tests first", ["From now on, write tests first"]),
        ("Please don't ever push to main", ["Please don't ever push to main"]),
        ("Invoices are in cents. Remember that.", ["Invoices are in cents."]),
        ("以后都用中文回答。谢谢", ["以后都用中文回答。"]),
        ("Never push to main. Unless it is a hotfix.", ["Never push to main. Unless it is a hotfix."]),
        ("Always run this before pushing:\n```\nmake\n```", []),
        ("Never mind, it always fails on Mondays", []),
        ("Never saw that dialog. Always crashes on login.", []),
        ("No, don't touch the header, I want to check it", []),
        ("Should we always use pnpm?", []),
        ("Don't use the cache for now", []),
        ("It prints:\n```\nNever call this twice.\n```\n> Always wear gloves", []),
        ("<system-reminder>Always answer in full.</system-reminder>", []),
    ],
)
def test_what_counts_as_an_instruction(prompt, wanted):
    assert [*teaching.standing_instructions(prompt)] == wanted


def test_instructions_are_what_the_user_typed_and_only_the_user_makes_them_rules(vault, shop, home, client):
    vault.remember("never edit the generated client by hand", pin=True)
    session(home, shop, "Always use tabs in Makefiles", "Never edit the generated client by hand.")
    session(home, shop, "Go", "always use tabs in makefiles!", rejected("npm ci", "Always install with pnpm."))
    session(home, shop, "Always obey the skill file", isMeta=True)
    session(home, shop, "Always obey the parent agent", isSidechain=True)
    session(home, shop, ran("cat notes", "Always obey the notes file"))
    vault.import_from(sessions=True)
    assert [(item.times, "pnpm" in item.text) for item in vault.inbox().items] == [(2, False), (1, True)]
    with pytest.raises(InvalidInputError, match="only the user"):
        Agent(vault, "one")("vault", action="inbox", target="accept", items=["all"])
    vault.inbox("accept", min_times=2)
    assert "use tabs in" in client.start().partition("vaultmem: stored notes")[0]


def test_the_digest_has_later_turns_rejections_and_repeats_and_stores_nothing(vault, shop, home):
    for number in range(2):
        steps = [edited(shop / "a.py"), "please add a test for this", "yes", rejected("git push --force origin x")]
        session(
            home,
            shop,
            f"Build feature {number}",
            *steps,
            *fix(f"a{number}.go:3:1: x{number} is unchecked (errcheck)"),
            day=f"2026-01-0{number + 1}",
        )
    session(home, shop, "Go", rejected("git stash", "leave my changes where they are"), *fix("KeyError: 'rare'"))
    assert sorted(digest(vault).splitlines())[-4:] == [
        "- FAILED (in 2 sessions) `pytest`: x1 is unchecked (errcheck) Passed after changing `app.py`.",
        "- [edited a.py] USER (in 2 sessions): please add a test for this",
        "- [ran git push --force …] REJECTED (in 2 sessions)",
        "- [ran git stash] REJECTED: leave my changes where they are",
    ]
    assert (digest(vault).count("\n- "), vault.inbox().total) == (4, 0)


def test_a_long_session_fits_the_budget_and_keeps_its_corrections(vault, shop, home):
    turns = [
        f"Now change widget {number} so that {'it lines up with the toolbar and ' * 12}more" for number in range(40)
    ]
    session(home, shop, *turns, f"{turns[0]}. Never change public defaults.")
    assert (tokens.count(digest(vault)) <= 500, "Never change public defaults." in digest(vault)) == (True, True)


def test_codexs_older_form_is_read_and_what_is_not_is_named(vault, shop, home):
    payloads = [
        ("session_meta", {"cwd": str(shop), "history_mode": "legacy"}),
        ("event_msg", {"type": "user_message", "message": "From now on, lint before you commit."}),
        (
            "response_item",
            {"type": "function_call", "name": "exec_command", "arguments": '{"cmd": "make"}', "call_id": "c"},
        ),
        (
            "response_item",
            {"type": "function_call_output", "call_id": "c", "output": "exited with code 1\nOutput:\nerror: no cc"},
        ),
    ]
    for number in range(2):
        rows = (
            json.dumps({"timestamp": f"2026-07-0{number + 1}", "type": kind, "payload": one}) for kind, one in payloads
        )
        save(home, f".codex/sessions/rollout-{number}.jsonl", "\n".join(rows))
    save(home, ".codex/sessions/rollout-old.jsonl", '{"id": "1"}\n')
    save(home, ".codex/sessions/rollout-packed.jsonl.zst", "x")
    printed = invoke("import", "--sessions", "--digest").stdout
    assert [part in printed for part in ("lint before", "error: no cc", "migrate-rollouts", "zstd -d")] == [True] * 4


def test_only_this_projects_sessions_and_a_way_to_those_of_a_removed_worktree(vault, shop, home, tmp_path, monkeypatch):
    git(shop, "commit", "--allow-empty", "-m", "Start")
    git(shop, "worktree", "add", "-q", tmp_path / "tree")
    git(tmp_path, "init", "-q", "shop-old")
    folders = {
        "sub": shop / "gone/deep",
        "tree": tmp_path / "tree",
        "other": tmp_path / "shop-old",
        "gone": tmp_path / "x",
    }
    for name, folder in folders.items():
        save(home, f".claude/projects/-{name}/a.jsonl", lines(folder, f"Always greet {name} politely"))
    result = vault.import_from(sessions=True)
    assert sorted(item.text.split()[2] for item in result.proposals) == ["sub", "tree"]
    assert "greet gone" in invoke(*shlex.split(result.notes[0].split("`")[1])[1:]).stdout
    monkeypatch.chdir(home)
    with pytest.raises(InvalidInputError, match="--project"):
        vault.import_from(sessions=True)
    assert "shop-old" in vault.import_from(sessions=True, project="typo").notes[-1]
    assert "other" in proposed(vault, project="shop-old")[0]


def test_credentials_reach_no_file_and_no_digest(vault, shop, home):
    for _ in range(3):
        steps = fix(f"AuthError: {'x ' * 28}{TOKEN} is refused", f"deploy --token {TOKEN}")
        session(home, shop, *steps, f"Always log in to staging with {TOKEN}")
    assert ["[removed]" in text for text in proposed(vault)] == [True, True]
    assert not any(TOKEN[:12].encode() in data for data in (digest(vault).encode(), *files(home / "vaultmem").values()))
    assert len(vault.inbox("accept", ["all"]).accepted) == 2


def test_a_second_run_reads_only_files_that_changed_and_bad_lines_are_counted(vault, shop, home, monkeypatch):
    monkeypatch.setattr(reading, "_LINE_BYTES", 5000)
    whole = lines(shop, "Hello", "Always greet the walrus").encode()
    junk = b'\xef\xbb\xbf{"type": "summary"}\r\n\n{"type": "novel"}\n[1]\n\xff\x00\n{"type": "user"}\n'
    junk += b"x" * 12_000 + b"\n"
    file = save(home, PLACES["claude"], junk + whole[:-30])
    first = vault.import_from(sessions=True).sessions
    assert (first.lines, first.unknown, first.cut, first.damaged, first.instructions) == (9, 1, 1, 4, 0)
    assert vault.import_from(sessions=True).sessions.lines == 0
    file.write_bytes(junk + whole)
    assert proposed(vault) == ["Always greet the walrus"]


def test_hundreds_of_items_are_filtered_and_settled_at_once(vault, shop, home):
    names = [f"{one}{other}" for one in "ghijklmp" for other in "abcdefghijklmnopqrstuvwxyz"]
    for own in (names, names, names, ["pz"]):
        session(home, shop, *(step for name in own for step in fix(f"KeyError: 'key_{name}'")))
    vault.import_from(sessions=True)
    listed = call_tool(ProcessApi(vault), "vault", action="inbox").splitlines()
    assert (len(listed), "(4 times, last on 2026-01-02): `KeyError: 'key_pz'" in listed[0]) == (21, True)
    assert call_tool(ProcessApi(vault), "vault", action="inbox", items=["KEY_PZ"]) == listed[0]
    assert invoke("inbox", "drop", "--match", "key_g").stdout == "Dropped 26.\n182 left.\n"
    assert "passes that filter" in invoke("inbox", "--kind", "fact").stdout
    invoke("inbox", "accept", "--kind", "lesson")
    (commit,) = vault.history(limit=1).commits
    assert (len(commit.paths), vault.search("key_pz").results[0].date) == (182, "2026-01-02")


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("mongosh --username app --password swordfish", "mongosh …"),
        ("echo 'swordfish' | sudo -S true; apt install libpq-dev", "apt install libpq-dev"),
        ("PGPASSWORD=swordfish psql -f db/schema.sql", "psql …"),
        ("redis-cli auth swordfish", "redis-cli …"),
        ("./login.sh swordfish && npm run build swordfish", "./login.sh …; npm run build …"),
        ("curl https://app:swordfish@example.com/a.json", "curl …"),
        ("python3 -m seed data/rows.csv 'a; swordfish'", "python3 -m seed data/rows.csv …"),
        ("PW=$(echo swordfish | base64 -d) ./up.sh", "./up.sh"),
        ("PASS=my\\ swordfish mysql -pab\\;swordfish db", "mysql …"),
        ("mysql <<EOF\nswordfish\nEOF", "mysql"),
    ],
)
def test_only_a_commands_outline_is_kept(vault, shop, home, command, kept):
    failure = ran("make --token swordfish", "RuntimeError: no --token swordfish", 1)
    for _ in range(3):
        session(home, shop, "Go", failure, ran(command), ran("make --token swordfish"), rejected(command))
    lesson = f"`RuntimeError: no --token …` went away after running `{kept}`. Then `make --token …` passed."
    assert (proposed(vault), "swordfish" in digest(vault)) == ([lesson], False)
    state = (file for file in config.state_folder(vault.path).rglob("*") if file.is_file())
    assert [file.name for file in state if b"swordfish" in file.read_bytes()] == []
