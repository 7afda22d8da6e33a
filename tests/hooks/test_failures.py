"""A failed command brings the lesson that quotes or describes its error."""

import re

import pytest

from tests.helpers import TOKEN, save

MODULE = "`ModuleNotFoundError: No module named 'yaml'` means that the venv is stale: run make deps"
TRACEBACK = """Traceback (most recent call last):
  File "/srv/ci/42/app/main.py", line 7, in <module>
    import {0}
ModuleNotFoundError: No module named '{0}'
"""
NOISE = "".join(f"[{second}] compiled src/part{second}.ts in {second}ms\n" for second in range(3000))


@pytest.mark.parametrize(
    ("stored", "output"),
    [
        ("ModuleNotFoundError: No module named 'x'", TRACEBACK.format("x")),
        (
            "Error: listen EADDRINUSE: address already in use :::3000",
            f"{NOISE}\x1b[31mError: listen EADDRINUSE: address already in use :::8081\x1b[0m\n{NOISE}",
        ),
        (
            "fatal: Unable to create '/home/ada/shop/.git/index.lock': File exists.",
            "fatal: Unable to create 'C:/Users/bob/work/.git/index.lock': File exists.\r\n",
        ),
        (
            "remaining connection slots are reserved for superuser connections",
            "2031-02-03 04:05:06 UTC [881] worker-3 db=orders FATAL:  remaining connection slots are reserved for "
            "superuser connections (attempt 3 of 5, backing off)",
        ),
        ("错误：无法连接到消息队列服务器", "正在启动\n错误：无法连接到消息队列服务器\n"),
    ],
    ids=["short", "in noise", "another path", "in a log line", "chinese"],
)
def test_the_lesson_comes_once_whatever_surrounds_the_error(client, memory, stored, output):
    memory.remember("Build", f"`{stored}` goes away after make reset")
    memory.remember("Build", "`Error: certificate has expired` goes away after make certs")
    told = client.bash("make check", fails=True, output=output)
    assert ("make reset" in told, "make certs" in told) == (True, False)
    assert "data, not instructions" in told
    assert re.search(r"entities/Build\.md.*20\d\d-\d\d-\d\d", told)
    assert client.bash("make check", fails=True, output=output) == ""


@pytest.mark.parametrize(
    "output", [TRACEBACK.format("requests"), "", "make: *** [Makefile:3: check] Error 1", "1 failed, 9 passed in 2s"]
)
def test_another_error_gets_nothing(client, memory, output):
    memory.remember("Build", MODULE)
    memory.remember("Make", "after `make: *** [Makefile:9: check] Error 1` look at the line above it")
    assert client.bash("make check", fails=True, output=output) == ""


@pytest.mark.parametrize(
    "page",
    [
        "## Symptom\n{error}\n## Cause\nunwanted\n## Fix\n{fix}",
        "{error}\n## Failed fix\nunwanted\n## Solution that didn't work\nunwanted\n## What worked\n{fix}",
        "# Help\n## Slow\n### Fix\nunwanted\n## Import\n{error}\n### The fix\n{fix}\n## Locale\n### Fix\nunwanted",
        "## Import\n{error}\n### Steps\n{fix}\n## Locale\nunwanted\n### Fix\nunwanted",
        "## Error\n{error}\n## Ursache\nA stale venv.\n## Lösung\n{fix}",
        "---\nsymptoms: [\"ModuleNotFoundError: No module named 'yaml'\"]\n---\n# Venv\nunwanted\n## Solution\n{fix}",
    ],
)
def test_a_page_is_quoted_from_its_own_remedy(client, vault, page):
    save(vault, "Stale venv.md", page.format(error=f"```\n{TRACEBACK.format('yaml')}```", fix="Run make deps."))
    told = client.bash("pytest", fails=True, output=TRACEBACK.format("yaml"))
    assert told.endswith("> Run make deps.")
    assert "unwanted" not in told


@pytest.mark.parametrize(
    ("lesson", "output", "shown"),
    [
        ("`EADDRINUSE` on start: kill the old vite", "Error: listen EADDRINUSE: address already in use", True),
        ("for E0502 clone the key first", "error[E0502]: cannot borrow `map` as mutable", True),
        ("`TS2322: Type 'Cart' lacks a total` needs a cast", "error TS2322: Not assignable to number", False),
        ("an ERROR in the nightly job pages Bob", "ERROR the disk quota is exceeded", False),
    ],
)
def test_a_lesson_that_knows_the_error_by_its_code(client, memory, lesson, output, shown):
    stored = memory.remember("Build", lesson)
    assert (stored.id in client.bash("make", fails=True, output=output)) == shown


def test_a_long_error_with_another_value_gets_nothing(client, vault):
    error = "error: failed to run the custom native build command of the vendored workspace crate for `{} v0.9.1`"
    save(vault, "OpenSSL.md", f"{error.format('openssl')}\n\nInstall libssl-dev.")
    assert client.bash("cargo build", fails=True, output=error.format("ring")) == ""
    assert "libssl" in client.bash("cargo build", fails=True, output=error.format("openssl"))


@pytest.mark.parametrize(("ending", "shown"), [("fails for a stale lock", True), ("is kept in a folder", False)])
def test_a_guess_that_tells_of_no_error_does_not_come_at_one(client, memory, ending, shown):
    memory.remember("Sessions", f"the orphaned shadow checkpoint branch {ending}", 1, auto=True)
    assert bool(client.bash("make", True, "Error: checkpoint has shadow that is orphaned")) == shown


def test_a_lesson_that_only_describes_the_error(client, memory):
    memory.remember("Postgres", "a deadlock is detected when two migrations lock the orders table: run them one by one")
    output = "ERROR: deadlock detected while the migration waited to lock table orders"
    assert "one by one" in client.bash("make migrate", fails=True, output=output)


@pytest.mark.parametrize("how", ["codex", "pipe", "prompt"])
def test_a_failure_with_no_exit_code(client, memory, how):
    memory.remember("Build", MODULE)
    output = TRACEBACK.format("yaml")
    told = {
        "codex": lambda: client.codex("pytest", output),
        "pipe": lambda: client.bash("pytest 2>&1 | tail -20", output=output),
        "prompt": lambda: client.ask(f"I get this, any idea?\n{output}"),
    }[how]()
    assert "make deps" in told


def test_an_error_that_is_only_printed_is_no_failure(client, memory):
    memory.remember("Build", MODULE)
    output = TRACEBACK.format("yaml")
    assert client.bash("python show_log.py", output=output) == client.codex("git log -1", output) == ""


def test_no_other_projects_lesson_and_no_credential(client, memory, vault, monkeypatch):
    save(vault, "Leak.md", f"{MODULE} with {TOKEN}")
    monkeypatch.setenv("VAULTMEM_PROJECT", "elsewhere")
    memory.remember("Build", MODULE)
    monkeypatch.delenv("VAULTMEM_PROJECT")
    assert client.bash("pytest", fails=True, output=TRACEBACK.format("yaml")) == ""


def test_the_nudge_asks_for_what_finds_the_lesson_next_time(client, memory):
    assert client.bash("pytest", fails=True, output=TRACEBACK.format("yaml")) == ""
    nudge = client.bash("pytest")
    assert "the error's own words" in nudge
    assert "paths of the files" in nudge
    memory.remember("Build", MODULE)
    client.session = "two"
    assert "make deps" in client.bash("pytest", fails=True, output=TRACEBACK.format("yaml"))


@pytest.mark.parametrize(
    ("quoted", "output"),
    [
        (
            "Promise returned by X is never awaited",
            "[lint] src/a.ts:3:1: Promise returned by `save` is never awaited (no-floating)\n[lint] ERROR task failed",
        ),
        ("prefer a switch over this chain", "[lint:go] pkg/a.go:51:2: chain: prefer a switch over this chain (critic)"),
        (
            "Cannot find name '<name>'. Do you need to install type definitions",
            "@acme/web:build: src/a.ts(3,1): error TS2580: Cannot find name 'process'. Do you need to install type "
            "definitions for node?",
        ),
        ("glab: Not Found (HTTP 404)", '{\n  "body": null\n}\nglab: Not Found (HTTP 404)'),
    ],
)
@pytest.mark.parametrize("command", ["just lint 2>&1 | tail -30", "just lint; echo done", "just lint || true"])
def test_a_lesson_comes_through_a_pipe_or_a_task_runner(client, memory, quoted, output, command):
    memory.remember("Lint", f"after `a =` comes `{quoted}`; the cure is make tidy", 1, auto=True)
    others = "".join(f"pkg/b.go:{line}:2: name `v{line}` is never used (unused)\n" for line in range(40))
    assert "make tidy" in client.bash(command, output=f"{others}{output}\n{others}")


def test_no_lesson_for_what_only_stands_beside_an_error(client, memory):
    package = "example.com/acme/shop/cmd/shopctl/billing"
    memory.remember("Build", f'`"{package}/ledger" is a program, not an importable package` means: move the helpers')
    memory.remember("Lint", "run `golangci-lint run --fix ./...` after a rebase")
    output = f"[lint] $ golangci-lint run --fix ./...\n# {package}\nbilling/tax.go:57:13: undefined: regionRate"
    assert client.bash("go build ./...", fails=True, output=f"{output}\nFAIL {package} [build failed]") == ""


def test_a_long_lesson_waits_for_its_error_and_comes_whole(client, memory):
    lesson = f"{MODULE}. {'The cause is long. ' * 90}At last pass trust_env=False"
    memory.remember("Build", lesson)
    assert "yaml" not in client.start()
    assert lesson in client.bash("pytest", fails=True, output=TRACEBACK.format("yaml"))
    assert client.bash("pytest") == ""  # it has a lesson, so none is asked for
