import json
from contextlib import closing

import pytest

from tests.helpers import ProcessApi, git, run, save
from tests.hooks.scene import Client
from vaultmem import AmbiguousError, InvalidInputError, NotFoundError, SecretError
from vaultmem.api.hooks import HookApi, call_of
from vaultmem.clients.claude import CLIENT
from vaultmem.clients.events import Payload
from vaultmem.hooks import dispatch
from vaultmem.mcp.tools import loop_order
from vaultmem.results.memory import LoopOrder
from vaultmem.settings.caller import Caller
from vaultmem.state.session_log import owner_of
from vaultmem.text import loops
from vaultmem.text.model import Page

TASKS = ["Port the API tests", "Port the CLI tests", "Remove nose"]


@pytest.fixture(autouse=True)
def no_jobs(monkeypatch):
    monkeypatch.setattr("vaultmem.server.launcher.start_job", lambda *_, **__: "")


def start(memory, title="Port", tasks=TASKS, session="one", **brief):
    return memory.loop(LoopOrder("start", title, tasks, **brief), session and owner_of(session)).path


def stop(vault, session="one", **fields):
    payload = Payload({"hook_event_name": "Stop", "session_id": session, "stop_hook_active": True} | fields)
    caller = Caller.of_this_process(CLIENT.agent, owner_of(session))._replace(context=owner_of(session))
    with closing(HookApi(call_of(str(vault.path), caller, caller.folder, None), None)) as api:
        return dispatch.handle(CLIENT.event(payload), api)


def tick(vault, path, task, mark="x"):
    vault.edit(path, "Tick", old=f"[ ] {task}\n", new=f"[{mark}] {task}\n")


@pytest.mark.e2e
def test_a_loop_from_start_to_end_through_the_program(vault, shop):
    def loop(*arguments, **options):
        return run("--vault", vault.path, "loop", *arguments, **options).stdout

    client = Client(vault, shop)
    tasks = [part for task in TASKS for part in ("--task", task)]
    brief = ["--assume", "All fixtures are in conftest", "--assume", "CI has pytest", "--json"]
    path = json.loads(loop("start", "Port", *tasks, *brief, env={"CLAUDE_CODE_SESSION_ID": "one"}))["path"]
    assert Client(vault, shop, "two").stop() == {}
    for task, mark in zip(TASKS, "x!x", strict=True):
        held = client.stop(active=True)
        assert held["decision"] == "block"
        assert task in held["reason"]
        tick(vault, path, task, mark)
    assert "decision" not in client.stop(active=True)
    assert "2 of 3 tasks done, 1 blocked" in loop("status")
    vault.edit(path, "Note", section="Findings", append="- Two fixtures are not in conftest\n- The CLI needs a tty")
    ended = json.loads(loop("end", "--json"))
    assert ended["lessons"] == [
        {"finding": "Two fixtures are not in conftest", "assumption": "All fixtures are in conftest"},
        {"finding": "The CLI needs a tty", "assumption": ""},
    ]
    assert (ended["untested"], ended["loops"][0]["outcome"]) == (["CI has pytest"], "blocked")


def test_three_stops_with_no_progress_let_go_and_progress_starts_the_count_again(vault, memory):
    path = start(memory)
    assert all(stop(vault).block for _ in range(3))
    tick(vault, path, TASKS[0])
    assert stop(vault).block
    vault.edit(path, "Untick", old="[x]", new="[ ]")
    assert stop(vault).block
    tick(vault, path, TASKS[0])  # again, which is no progress
    assert stop(vault).block
    last = stop(vault)
    assert not last.block
    assert "no progress" in last.notice
    assert not stop(vault).notice


def test_waiting_for_a_subagent_is_no_stall(vault, memory):
    start(memory)
    for _ in range(5):
        assert not stop(vault, background_tasks=[{"type": "subagent", "status": "running"}]).block
    assert stop(vault, background_tasks=[{"type": "shell", "status": "running"}]).block


def test_the_cap(vault, memory, shop):
    save(shop, ".vaultmem.toml", "max_loop_stops = 2")
    path = start(memory)
    for task in TASKS[:2]:
        assert stop(vault).block
        tick(vault, path, task)
    assert "max_loop_stops" in stop(vault).notice
    memory.loop(LoopOrder("resume"), owner_of("one"))
    assert TASKS[2] in stop(vault).block


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.unlink(),
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(b"\0\xff" * 100),
        lambda file: file.write_bytes(file.read_bytes().replace(b"type: loop", b"type: [loop")),
        lambda file: file.write_bytes(file.read_bytes().replace(b"## Tasks", b"Tasks")),
        lambda file: file.write_bytes(file.read_bytes().replace(b"type: loop", b"type: loop\nstatus: archived")),
        lambda file: (file.unlink(), file.mkdir()),
    ],
)
def test_a_damaged_page_lets_the_session_stop(vault, memory, damage):
    damage(vault.path / start(memory))
    reply = stop(vault)
    assert not reply.block
    assert "stopped the loop" in reply.notice


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_page_saved_on_windows_or_moved_still_holds(vault, memory, encoding):
    file = vault.path / vault.move(start(memory), "Renamed").path
    file.write_bytes(file.read_bytes().decode().replace("[ ]", "[X]", 1).replace("\n", "\r\n").encode(encoding))
    assert f"> {TASKS[1]}\n" in stop(vault).block


def test_resume_takes_it_from_one_session_and_end_lets_go(vault, memory):
    start(memory)
    memory.loop(LoopOrder("resume", "port"), owner_of("two"))
    assert not stop(vault).block
    assert stop(vault, "two").block
    with pytest.raises(InvalidInputError, match="Another session"):
        memory.loop(LoopOrder("end"), owner_of("one"))
    assert memory.loop(LoopOrder("end")).loops[0].outcome == "stopped"
    assert not stop(vault, "two").block
    memory.loop(LoopOrder("resume", "Port"), owner_of("one"))
    assert stop(vault).block


def test_a_loop_of_no_known_session_holds_none(vault, memory):
    assert "No session is bound" in memory.loop(LoopOrder("start", "Port", TASKS)).hints[0]
    assert not stop(vault).block


def test_it_goes_on_on_another_laptop(laptops, memory):
    one, two = laptops()
    tick(one, start(memory), TASKS[0])
    one.sync()
    two.sync()
    assert "Port: 1 of 3 tasks done" in ProcessApi(two).context()
    assert not stop(two).block
    ProcessApi(two).loop(LoopOrder("resume"), owner_of("one"))
    assert TASKS[1] in stop(two).block


def test_what_was_typed_stays_text(vault, memory):
    tasks = ["[x] not done", "two\n## Findings\nlines", "```", "<!-- open", "%% open", "$$", "修复登录", "same", "same"]
    path = start(memory, "a/b: [[c]]?", tasks, goal="# ```", assumptions=["- [ ] no task"])
    found = memory.loop(LoopOrder("status")).loops[0]
    assert (found.path, found.title, found.open) == (path, "a/b: [[c]]?", len(tasks))


def test_refusals(vault, memory):
    head = git(vault.path, "rev-parse", "HEAD")
    for error, order in [
        (InvalidInputError, LoopOrder("start", "Port")),
        (InvalidInputError, LoopOrder("start", "Port", [" "])),
        (InvalidInputError, LoopOrder("resume", "Port", TASKS)),
        (InvalidInputError, LoopOrder("end", "Home")),
        (SecretError, LoopOrder("start", "Port", ["use ghp_" + "a1B2c3D4e5F6" * 3])),
        (NotFoundError, LoopOrder("resume")),
    ]:
        with pytest.raises(error):
            memory.loop(order)
    assert git(vault.path, "rev-parse", "HEAD") == head
    start(memory, "One", session="")
    start(memory, "Two", session="")
    with pytest.raises(AmbiguousError):
        memory.loop(LoopOrder("end"))


@pytest.mark.parametrize(
    ("line", "state"),
    [
        ("- [ ] Unblock the blocked users page", "open"),
        ("1. [/] begun", "open"),
        ("- [] typed in haste", "open"),
        ("* [X] done", "done"),
        ("- [x] a\n\t- [x] nested", "done"),
        ("- [-] dropped", "blocked"),
        ("- [ ] Deploy (blocked: no key)", "blocked"),
        ("- [ ] BLOCKED Deploy", "blocked"),
        ("- [ ] Deploy — blocked on Ada", "blocked"),
        ("- [x] a\n\n```\n- [ ] an example\n```\n%%\n- [ ] hidden\n%%", "done"),
    ],
)
def test_tasks_as_people_mark_them(line, state):
    page = Page("loop.md", f"## Goal\n- [ ] no task\n## Tasks\n{line}\n")
    assert {task.state for task in loops.tasks_of(page)} == {state}


@pytest.mark.parametrize(
    ("target", "items", "meant"),
    [
        (None, [], ("status", "")),
        ("start Port", ["a"], ("start", "Port")),
        ("End of year", ["a"], ("start", "End of year")),
        ("resume: Port", [], ("resume", "Port")),
        ("end", [], ("end", "")),
    ],
)
def test_the_tools_target(target, items, meant):
    assert loop_order(target, items, {})[:2] == meant
