"""`setup`'s plan and its outcome, as text."""

import shlex

from vaultmem.clients.planning import Setup
from vaultmem.replies import recall
from vaultmem.replies.text import lines

_NOTHING_YET = 'There is nothing of your own to recall yet. Try: vaultmem remember "Tests: run with make test"'


def plan(setup: Setup) -> str:
    steps = (f"{number}. {step.plan}" for number, step in enumerate(setup.steps, 1))
    return lines(f"The plan{setup.project and f' for {setup.project}'}:", *steps, *setup.notes)


def outcome(setup: Setup) -> str:
    done = (lines(step.outcome, step.undo and f"  To undo: {step.undo}") for step in setup.steps if step.outcome)
    shown = setup.recall and f"$ vaultmem recall {shlex.quote(setup.query)}\n{recall.recall(setup.recall)}"
    return "\n\n".join(filter(None, [lines(*done), lines(*setup.notes), shown or _NOTHING_YET]))
