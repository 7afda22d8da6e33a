"""Each hook as a whole process on a large vault, in turns with `python -c pass`."""

import argparse
import compileall
import itertools
import json
import os
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path

from benchmarks.common import Prose, make_vault, milliseconds, report, scratch, serving_hooks, wait_for_packing
from tests.helpers import PROGRAM, ROOT, git, save
from vaultmem import Vault
from vaultmem.settings import config

_ROUNDS = 40
_ROUTINES = 50


def measure(pages: int, modes: list[str]) -> bool:
    with scratch() as folder:
        del os.environ["VAULTMEM_HOME"]  # which would spare a hook some work
        root, project, prose = folder / "vault", folder / "shop", Prose()
        triggers = [f"rotate the {prose.words(2)} keys" for _ in range(_ROUTINES)]
        (root / "runbooks").mkdir(parents=True)
        for number, trigger in enumerate(triggers):
            card = f"---\ntype: runbook\ntrigger_phrases: [{trigger}]\nchecklist: [{prose.words(5)}]\n---\n"
            (root / "runbooks" / f"Routine {number}.md").write_text(card, encoding="utf-8")
        error = f"KeyError: '{prose.words(1)}' in the tenant's settings"
        save(root, "Lesson.md", f"`{error}` comes from src/price.py.")
        file = str(save(project, "src/price.py", "".join(f"def get_{prose.words(1)}(): ...\n" for _ in range(30))))
        config.set_user_key("semantic", False)
        paths = make_vault(root, prose, pages, 20)
        git(folder, "init", "-q", project)
        wait_for_packing(root)
        sessions = map(str, itertools.count())

        def known_sentence() -> str:
            return (root / prose.chance.choice(paths)).read_text(encoding="utf-8").splitlines()[-1][2:]

        def compare(what: str, event: str, fields, goal: float, answer: str) -> bool:
            ours, bare, answered = [], [], 0
            for _ in range(_ROUNDS):
                payload = {"hook_event_name": event, "session_id": next(sessions), "cwd": str(project)} | fields()
                start = time.perf_counter()
                output = _hook(root, payload)
                ours.append((time.perf_counter() - start) * 1000)
                answered += answer in output
                bare.append(milliseconds(subprocess.run, [sys.executable, "-c", "pass"], capture_output=True))
            assert answered >= 0.8 * _ROUNDS, f"{what}: only {answered} answers were as expected"
            return report(what, ours, bare, goal, "python")

        command = {"tool_name": "Bash", "tool_input": {"command": "pytest -q"}}
        log = "".join(f"{prose.sentence()}\n" for _ in range(40))
        moments = {
            "prompt, no match": ("UserPromptSubmit", lambda: {"prompt": "Please fix the failing test for me"}, "{}"),
            "prompt, a match": ("UserPromptSubmit", lambda: {"prompt": known_sentence()}, "recalled"),
            "prompt, a routine": ("UserPromptSubmit", lambda: {"prompt": prose.chance.choice(triggers)}, "routine"),
            "a failed command": ("PostToolUseFailure", lambda: command | {"error": log + error}, "Lesson"),
            "a file": ("PostToolUse", lambda: {"tool_name": "Read", "tool_input": {"file_path": file}}, "Lesson"),
            "a command that passes": ("PostToolUse", lambda: command | {"tool_response": {"stdout": log}}, "{}"),
        }
        met = []
        for mode in modes:
            config.set_user_key("semantic", mode == "model")
            with Vault(root) as vault:
                assert not vault.index().failed
            print(f"By {mode}:")
            with serving_hooks(root) if mode == "model" else nullcontext():
                goal = 6 if mode == "model" else 4
                met += [compare(what, event, fields, goal, answer) for what, (event, fields, answer) in moments.items()]
        return all(met)


def _hook(root: Path, payload: dict[str, object]) -> str:
    done = subprocess.run([PROGRAM, "--vault", root, "hook"], input=json.dumps(payload).encode(), capture_output=True)
    assert not done.stderr, done.stderr
    return done.stdout.decode()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=10_000)
    parser.add_argument("--modes", nargs="+", default=["words", "model"])
    options = parser.parse_args()
    compileall.compile_dir(ROOT / "vaultmem", quiet=1)  # as pip does when it installs a wheel
    sys.exit(not measure(options.pages, options.modes))
