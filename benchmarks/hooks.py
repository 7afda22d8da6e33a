"""Each hook on a large vault, in turns with `python -c pass`: beside a running server, and with none."""

import argparse
import compileall
import itertools
import json
import os
import subprocess
import sys
import time
from contextlib import nullcontext
from functools import partial

from benchmarks import data
from benchmarks.common import (
    Prose,
    RealProse,
    make_vault,
    milliseconds,
    report,
    scratch,
    serving_hooks,
    wait_for_packing,
)
from tests.helpers import PROGRAM, ROOT, git, git_commit, save
from vaultmem import Vault
from vaultmem.settings import config

_ROUNDS, _ROUNDS_ALONE = 40, 9
_GOALS = {"a command that passes": 1.2, "before a call, no trigger": 1.2, "the briefing": 4}
_ROUTINES, _ENTITIES, _FACTS, _PINS = 50, 20, 100, 5


def measure(pages: int, modes: list[str]) -> bool:
    with scratch() as folder:
        del os.environ["VAULTMEM_HOME"]  # which would spare a hook some work
        root, project, invented = folder / "vault", folder / "shop", Prose()
        prose = RealProse() if data.DATA.is_dir() else invented
        triggers = [f"rotate the {prose.words(2)} keys" for _ in range(_ROUTINES)]
        for number, trigger in enumerate(triggers):
            card = f"---\ntype: runbook\ntrigger_phrases: [{trigger}]\nchecklist: [{prose.words(5)}]\n---\n"
            save(root, f"runbooks/Routine {number}.md", card)
        error = f"KeyError: '{prose.words(1)}' in the tenant's settings"
        save(root, "Lesson.md", f"`{error}` comes from src/price.py.")
        file = str(save(project, "src/price.py", "".join(f"def get_{prose.words(1)}(): ...\n" for _ in range(30))))
        config.set_user_key("semantic", False)
        make_vault(root, prose, pages, 20)
        git(project, "init", "-q")
        git_commit(project)
        os.chdir(project)
        facts = [invented.sentence() for _ in range(_FACTS)]
        with Vault() as vault:
            for number, fact in enumerate(facts):
                vault.remember(f"Part {number % _ENTITIES}", fact, pin=number < _PINS)
            for trigger in ("git push --force", "git stash", "pip install", "rm -rf", "terraform apply"):
                vault.remember(invented.sentence(), before=trigger, before_edit=f"{invented.words(1)}/**")
        wait_for_packing(root)
        sessions = map(str, itertools.count())

        def compare(what: str, send, event: str, fields, answer: str, goal: float | None, rounds: int) -> bool:
            ours, bare, answered = [], [], 0
            for _ in range(rounds):
                payload = {"hook_event_name": event, "session_id": next(sessions), "cwd": str(project)} | fields()
                start = time.perf_counter()
                output = send(payload)
                ours.append((time.perf_counter() - start) * 1000)
                answered += answer in output
                time.sleep(0.05 if goal else 1)  # what follows a reply must not slow the other side
                bare.append(milliseconds(subprocess.run, [sys.executable, "-c", "pass"], capture_output=True))
            assert answered >= 0.8 * rounds, f"{what}: only {answered} answers were as expected"
            return report(what, ours, bare, goal, "python")

        command = {"tool_name": "Bash", "tool_input": {"command": "pytest -q"}}
        log = "".join(f"{invented.sentence()}\n" for _ in range(40))
        push = {"tool_name": "Bash", "tool_input": {"command": "git add -A && git push --force"}}
        read = {"tool_name": "Read", "tool_input": {"file_path": file}}
        moments = {
            "prompt, a real question": ("UserPromptSubmit", lambda: {"prompt": prose.question()}, "{"),
            "prompt, a fact": ("UserPromptSubmit", lambda: {"prompt": prose.chance.choice(facts)}, "recalled"),
            "prompt, a routine": ("UserPromptSubmit", lambda: {"prompt": prose.chance.choice(triggers)}, "routine"),
            "a failed command": ("PostToolUseFailure", lambda: command | {"error": log + error}, "Lesson"),
            "a file": ("PostToolUse", lambda: read, "Lesson"),
            "a command that passes": ("PostToolUse", lambda: command | {"tool_response": {"stdout": log}}, "{}"),
            "before a call, no trigger": ("PreToolUse", lambda: command, "{}"),
            "before a call, a stop": ("PreToolUse", lambda: push, "deny"),
            "the briefing": ("SessionStart", lambda: {"source": "startup"}, "the user's rules"),
        }
        met = []
        for mode in modes:
            config.set_user_key("semantic", mode == "model")
            with Vault(root) as vault:
                assert not vault.index().failed
            print({"words": "By words:", "model": "With the model:", "alone": "With no server:"}[mode])
            with nullcontext() if mode == "alone" else serving_hooks(root, with_model=mode == "model") as server:
                for what, moment in moments.items():
                    goal = _GOALS.get(what, 2.5 if mode == "model" else 2)
                    limits = (goal, _ROUNDS) if server else (None, _ROUNDS_ALONE)
                    met.append(compare(what, _as_process, *moment, *limits))
                if server:
                    fields = {"tool_name": "Read", "file_path": file}
                    by_tool = partial(_as_tool, server)
                    met.append(
                        compare("a file, with no process", by_tool, "PostToolUse", fields.copy, "Lesson", 0.6, _ROUNDS)
                    )
        return all(met)


def _as_process(payload: dict[str, object]) -> str:
    done = subprocess.run([PROGRAM, "hook"], input=json.dumps(payload).encode(), capture_output=True)
    assert not done.stderr, done.stderr
    return done.stdout.decode()


def _as_tool(server, payload: dict[str, object]) -> str:
    return server.call("hook", **payload)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=10_000)
    parser.add_argument("--modes", nargs="+", default=["alone", "words", "model"])
    options = parser.parse_args()
    compileall.compile_dir(ROOT / "vaultmem", quiet=1)  # as pip does when it installs a wheel
    sys.exit(not measure(options.pages, options.modes))
