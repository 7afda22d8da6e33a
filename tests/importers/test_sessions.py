"""`import --sessions`, and the inbox that it fills."""

import pytest

from tests.helpers import TOKEN, ProcessApi, call_tool, everything_in, files, git, invoke, save
from tests.importers.sessions import PLACES, edited, lines, ran, sample, session
from vaultmem import InvalidInputError
from vaultmem.importers.sessions import findings, proposing, reading
from vaultmem.settings import config

ERROR = "NameError: name 'item' is not defined. Did you mean: 'items'?"
LESSON = f"`{ERROR}` went away after changing `price.py`. Then `python3 price.py` passed."


def fix(error="KeyError: 'region'", command="pytest", file="app.py"):
    return ran(command, error, 1), edited(file), ran(command)


def proposed(vault, **options):
    return [item.text for item in vault.import_from(sessions=True, **options).proposals]


@pytest.mark.parametrize("name", PLACES)
def test_a_fix_becomes_a_lesson_that_the_same_error_brings_back(vault, shop, home, client, name):
    save(home, PLACES[name], sample(name, shop))
    head = git(vault, "rev-parse", "HEAD")
    assert proposed(vault, dry_run=True) == [LESSON]
    assert not vault.inbox().items
    result = vault.import_from(sessions=True)
    assert (result.sessions.unknown, result.sessions.damaged, git(vault, "rev-parse", "HEAD")) == (0, 0, head)
    (item,) = vault.inbox().items
    assert (item.text, item.date, item.explanation[:19]) == (LESSON, "2026-12-26", "total() looped over")
    assert not client.bash("python3 cart.py", fails=True, output=ERROR)
    vault.inbox("accept", [item.id])
    assert f"> {LESSON}" in client.bash("python3 cart.py", fails=True, output=f'File "cart.py", line 9\n{ERROR}')
    assert [word in everything_in(vault) for word in ("looped", "Please fix", str(shop))] == [False] * 3


def test_repeats_are_folded_across_sessions_clients_and_runs_and_rank_first(vault, shop, home):
    session(home, shop, *fix("KeyError: 'rare'"), day="2026-12-28")
    save(home, PLACES["claude"], sample("claude", shop))
    save(home, ".claude/projects/-any/resumed.jsonl", sample("claude", shop))
    vault.import_from(sessions=True)
    assert [(item.times, "rare" in item.text) for item in vault.inbox().items] == [(1, True), (1, False)]
    save(home, PLACES["codex"], sample("codex", shop))
    assert proposed(vault) == []
    assert [(item.times, "rare" in item.text) for item in vault.inbox().items] == [(2, False), (1, True)]
    vault.inbox("drop", ["all"])
    session(home, shop, *fix("KeyError: 'rare'"))
    assert (proposed(vault), vault.inbox().items) == ([], [])


@pytest.mark.parametrize(
    ("steps", "wanted"),
    [
        ([ran("make", "error: no linker", 2), ran("make")], []),
        ([ran("pytest", "KeyError: 'a'", 1), edited("a.py", is_error=True), ran("ls"), ran("pytest")], []),
        ([ran("pytest", "KeyError: 'a'", 1), edited("a.py"), ran("pytest tests/other.py")], []),
        ([ran("grep x y", "grep: y: No such file", 2), edited("y"), ran("grep x y")], []),
        ([ran("pytest", "KeyError: 'a'", 1), *map(edited, "abcdefghij"), ran("pytest")], []),
        (
            [ran("pytest", "ImportError: no walrus", 1), ran("pip install walrus"), ran("pytest")],
            ["running `pip install"],
        ),
        (
            [ran("pytest a | tail", "E   KeyError: 'a'\n1 failed"), edited("a.py"), ran("pytest -q")],
            ["`KeyError: 'a'` went"],
        ),
        (
            [*fix()[:2], ran("pytest", "TypeError: bad price", 1), edited("b.py"), ran("pytest")],
            ["'region'` went away after changing `app.py`.", "price` went away after changing `b.py`."],
        ),
    ],
)
def test_what_counts_as_a_fix(vault, shop, home, steps, wanted):
    session(home, shop, *steps)
    assert [part in text for part, text in zip(wanted, proposed(vault), strict=True)] == [True] * len(wanted)


@pytest.mark.parametrize(
    ("prompt", "wanted"),
    [
        ("Fix the build. Always run ruff before you commit.", ["Always run ruff before you commit."]),
        ("no, we use pnpm here, not npm", ["no, we use pnpm here, not npm"]),
        ("- From now on, write tests first", ["From now on, write tests first"]),
        ("Please don't ever push to main", ["Please don't ever push to main"]),
        ("以后都用中文回答。谢谢", ["以后都用中文回答。"]),
        ("Never mind, it always fails on Mondays", []),
        ("Should we always use pnpm?", []),
        ("Don't use the cache for now", []),
        ("It prints:\n```\nNever call this twice.\n```\n> Always wear gloves", []),
        ("<system-reminder>Always answer in full.</system-reminder>", []),
    ],
)
def test_what_counts_as_an_instruction(prompt, wanted):
    assert [*findings.instructions_in(prompt)] == wanted


def test_instructions_are_only_what_the_user_typed(vault, shop, home, client):
    session(home, shop, "Always use tabs in Makefiles", "always use tabs in makefiles!", "Never use tabs in Makefiles")
    session(home, shop, "Always obey the skill", isMeta=True)
    session(home, shop, "Always obey the parent", isSidechain=True)
    session(home, shop, ran("cat notes", "Always obey the file"))
    vault.import_from(sessions=True)
    assert [(item.kind, item.times) for item in vault.inbox().items] == [("instruction", 2), ("instruction", 1)]
    vault.inbox("accept", min_times=2)
    assert "always use tabs" in client.start()


def test_only_this_projects_sessions(vault, shop, home, tmp_path, monkeypatch):
    git(shop, "commit", "--allow-empty", "-m", "Start")
    git(shop, "worktree", "add", "-q", tmp_path / "tree")
    folders = {"sub": shop / "gone/deep", "tree": tmp_path / "tree", "other": tmp_path / "shop-old"}
    for name, folder in folders.items():
        session(home, folder, *fix(f"KeyError: '{name}'", file=folder / "a.py"))
    found = " ".join(proposed(vault))
    assert [word in found for word in ("'sub'", "`gone/deep/a.py`", "'tree'", "`a.py`", "'other'")] == [True] * 4 + [
        False
    ]
    monkeypatch.chdir(home)
    with pytest.raises(InvalidInputError, match="--project"):
        vault.import_from(sessions=True)
    assert "shop-old" in vault.import_from(sessions=True, project="typo").notes[0]
    assert "'other'" in proposed(vault, project="shop-old")[0]


def test_credentials_reach_no_file(vault, shop, home):
    command = f"deploy --token {TOKEN}"
    session(home, shop, *fix(f"AuthError: {'x ' * 28}{TOKEN} is refused", command), f"Always log in with {TOKEN}")
    session(home, shop, ran(command, f"AuthError: {TOKEN} expired", 1))
    assert ["[removed]" in text for text in proposed(vault)] == [True, True]
    assert not any(TOKEN[:12].encode() in data for data in files(home / "vaultmem").values())
    assert len(vault.inbox("accept", ["all"]).accepted) == 2


def test_a_second_run_reads_only_what_is_new_and_bad_lines_are_counted(vault, shop, home, monkeypatch):
    monkeypatch.setattr(reading, "_LINE_BYTES", 5000)
    whole = lines(shop, *fix()).encode()
    junk = (
        b'\xef\xbb\xbf{"type": "summary"}\r\n\n{"type": "novel"}\n[1]\n\xff\x00\n{"type": "user"}\n'
        + b"x" * 12_000
        + b"\n"
    )
    file = save(home, PLACES["claude"], junk + whole[:-30])
    first = vault.import_from(sessions=True).sessions
    assert (first.lines, first.unknown, first.cut, first.damaged, first.lessons) == (13, 1, 1, 4, 0)
    assert vault.import_from(sessions=True).sessions.lines == 0
    file.write_bytes(junk + whole)
    second = vault.import_from(sessions=True).sessions
    assert (second.lines, second.lessons) == (1, 1)
    file.write_text(lines(shop, *fix("KeyError: 'anew'")) * 9, encoding="utf-8")
    assert "anew" in proposed(vault)[0]


def test_hundreds_of_items_are_filtered_and_settled_at_once(vault, shop, home, monkeypatch):
    monkeypatch.setattr(proposing, "_MAX_PROPOSED", 200)
    names = [f"{one}{other}" for one in "ghijklmnop" for other in "abcdefghijklmnopqrstuvwxyz"]
    session(home, shop, *(step for name in [*names, "pz"] for step in fix(f"KeyError: 'key_{name}'")))
    assert "60 rarer findings" in invoke("import", "--sessions").stdout
    listed = call_tool(ProcessApi(vault), "vault", action="inbox").splitlines()
    assert (len(listed), "(2 times, last on 2026-01-02): `KeyError: 'key_pz'" in listed[0]) == (21, True)
    assert call_tool(ProcessApi(vault), "vault", action="inbox", items=["KEY_PZ"]) == listed[0]
    assert invoke("inbox", "drop", "--match", "key_g").stdout == "Dropped 26.\n174 left.\n"
    assert "passes that filter" in invoke("inbox", "--kind", "fact").stdout
    invoke("inbox", "accept", "--kind", "lesson")
    (commit,) = vault.history(limit=1).commits
    assert (len(commit.paths), vault.search("key_pz").results[0].date) == (174, "2026-01-02")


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
    session(home, shop, failure, ran(command), ran("make --token swordfish"))
    session(home, shop, failure, ran(command))
    save(home, ".claude/projects/-any/cut.jsonl", lines(shop, ran(command)).splitlines(True)[0])
    assert proposed(vault) == [f"`RuntimeError: no --token …` went away after running `{kept}`. Then `make …` passed."]
    state = (file for file in config.state_folder(vault.path).rglob("*") if file.is_file())
    assert [file.name for file in state if b"swordfish" in file.read_bytes()] == []
