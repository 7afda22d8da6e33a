import json
import os
import subprocess

import pytest

from tests.helpers import C_LOCALE, PROGRAM, TOKEN, TOPIC, invoke, run, save, text
from vaultmem.cli import cli, terminal
from vaultmem.text import secrets


def fields(*arguments, **options):
    return json.loads(invoke(*arguments, "--json", **options).stdout)


def test_a_session_gives_the_documented_json(tmp_path, bare):
    assert fields("init", tmp_path / "v")["path"] == str(tmp_path / "v")
    written = fields("write", "Queue", "-m", "Add", input=f"{TOPIC}## Retries\n\n- use --no-cache\n")
    assert written.keys() == {"vault", "address", "path", "rev", "commit", "merged", "hints"}
    invoke("edit", "Queue", "-m", "More", "--section", "Retries", "--append", "- back off", "--set", "tags=[a, b]")
    invoke("edit", "Queue", "-m", "More", "--old", "back off", "--new", "wait", "--unset", "type")
    assert fields("read", "Queue")["content"] == "---\ntags: [a, b]\n---\n## Retries\n\n- use --no-cache\n- wait\n"
    assert fields("read", "Queue").keys() >= {"path", "title", "type", "rev", "sections", "links", "backlinks"}
    recalled = fields("recall", "--no-cache", "--budget", 200, "--keyword", "wait")
    assert recalled.keys() == {"passages", "related", "tokens", "matches", "notes"}
    assert recalled["passages"][0].keys() >= {"path", "title", "section", "rev", "text", "score"}
    assert fields("search", "--tag", "a")["results"][0].keys() >= {"path", "title", "snippet"}
    assert fields("history", "Queue")["commits"][0].items() >= {"agent": "cli", "paths": ["topics/Queue.md"]}.items()
    assert fields("move", "Queue", "Jobs")["path"] == "topics/Jobs.md"
    assert fields("undo")["paths"] == ["topics/Jobs.md", "topics/Queue.md"]
    assert fields("remote", bare)["url"] == str(bare)
    synced = {"pulled": 0, "pushed": 6, "proposal": None, "conflicts": [], "held": [], "notes": []}
    assert fields("sync") == synced | {"vault": "default", "vaults": [], "sent": [], "unsent": []}
    assert fields("clone", bare, tmp_path / "w")["pages"] == fields("status")["pages"] > 2
    pages, moved = fields("status")["pages"], "rename from topics/Jobs.md\nrename to topics/Queue.md\n"
    clean = {"branch": "main", "remote": str(bare), "ahead": 0, "behind": 0, "uncommitted": [], "conflicts": []}
    for name, expected, start in (
        ("status", clean | {"path": str(tmp_path / "w")}, f"Vault: {tmp_path / 'w'} ({pages} pages, branch main)\n"),
        ("map", {"pages": 1, "most_linked": [], "recent": ["Queue"]}, "Memory holds 1 page"),
        (
            "index --no-model",
            {"pages": pages, "skipped": [], "notes": []},
            f"The index is current: {pages} pages, 0 updated.\n",
        ),
        ("lint", {"problems": []}, "No problems found.\n"),
        ("doctor", {"problems": []}, "No problems found.\n"),
        ("diff", {"paths": ["topics/Queue.md"], "diff": moved}, moved),
        ("conflicts", {"conflicts": []}, "No open conflicts.\n"),
    ):
        found = fields("--vault", tmp_path / "w", *name.split())
        assert {key: found[key] for key in expected} == expected, name
        assert invoke("--vault", tmp_path / "w", *name.split()).stdout.startswith(start), name


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["read", "Nope"], 1, "No page"),
        (["edit", "Home", "-m", "x"], 1, "Nothing to change"),
        (["write", "P", "-m", "x", "--file", "missing.md"], 1, "missing.md"),
        (["--vault", "nowhere", "status"], 1, "no vault"),
        (["allow", "0123456789"], 1, "terminal"),
        (["write", "P"], 2, "--summary"),
        (["edit", "Home", "-m", "x", "--set", "x"], 2, "KEY=VALUE"),
        (["recall", "x", "--budgit", "5"], 2, "--budgit"),
    ],
)
def test_a_failure_is_one_message_on_standard_error(vault, arguments, code, message):
    result = invoke(*arguments, code=code)
    assert (result.stdout, result.stderr.count("Error")) == ("", 1)
    assert message in result.stderr


def test_lint_fails_when_it_finds_something(vault):
    save(vault, "P.md", "[[Nope]]")
    assert invoke("lint", code=1).stdout.startswith("P.md:1: ")


def test_a_file_to_write_may_be_saved_in_any_way(vault, tmp_path):
    invoke(
        "write",
        "P",
        "-m",
        "Add",
        "--file",
        save(tmp_path, "in.md", f"{TOPIC}Größe\n".replace("\n", "\r\n").encode("utf-16")),
    )
    assert text(vault, "topics/P.md") == f"{TOPIC}Größe\n"


def test_text_survives_a_locale_that_is_not_utf8(tmp_path):
    words = "Größe 缓存 ✓"
    assert run("init", tmp_path / words, env=C_LOCALE).returncode == 0
    assert run("write", words, "-m", words, input=words.encode(), env=C_LOCALE).returncode == 0
    assert json.loads(run("search", "缓存", "--json", env=C_LOCALE).stdout)["results"][0]["snippet"] == words
    assert run("history", words, env=C_LOCALE).stdout.count(words) == 1
    assert (tmp_path / words / f"{words}.md").read_bytes() == words.encode()


def at_a_terminal(*arguments, typed=b"", **environment):
    if not hasattr(os, "openpty"):
        pytest.skip("needs a pseudo-terminal")
    ours, theirs = os.openpty()
    os.write(ours, typed)
    subprocess.run([PROGRAM, *arguments], stdin=theirs, stdout=theirs, env=os.environ | environment, check=True)
    output = os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    return output


def test_colour_only_on_a_terminal(vault):
    assert b"\x1b[" in at_a_terminal("history", TERM="xterm", NO_COLOR="")
    assert b"\x1b[" not in at_a_terminal("history", TERM="xterm", NO_COLOR="1")
    assert "\x1b[" not in run("history").stdout


def test_a_person_can_allow_a_false_alarm(vault):
    fingerprint = secrets.find(TOKEN)[0].fingerprint
    assert fingerprint in invoke("write", "P", "-m", "Add", input=TOKEN, code=1).stderr
    at_a_terminal("allow", fingerprint, typed=b"y\n")
    assert vault.write("P", TOKEN, "Add").commit


def test_long_work_shows_a_bar_on_a_terminal(vault, monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    cli.main(["index"], standalone_mode=False)
    assert "Reading pages [" in capsys.readouterr().err
