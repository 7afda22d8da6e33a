"""What a reviewer cut is not stored again unasked."""

import time

import pytest

from tests.helpers import git, save, text

CUT, KEPT = "the queue loses jobs on Sundays", "is owned by Dana"
SURE = {"auto": True, "confidence": 0.9}


@pytest.mark.parametrize("ending", ["merge", "squash", "rebase", "rejected"])
def test_the_reply_says_who_cut_it_and_when(team, ending):
    ann, _, reviewer = team
    ann.remember("Queue", KEPT, **SURE)
    path = ann.remember("Queue", CUT, **SURE).path
    branch = ann.sync().proposal
    if ending == "rejected":
        reviewer.reject(branch)
    else:
        git(reviewer, "config", "user.name", "Rae")
        reviewer.check_out(branch)
        save(reviewer, path, text(reviewer, path).partition(f"- {CUT}")[0])
        git(reviewer, "commit", "-qam", "Not true")
        reviewer.push(branch)
        reviewer.merge(branch, ending, delete=True)
    ann.sync()
    again = ann.remember("Queue", "The queue loses its jobs on Sunday.", **SURE)
    said = {"rejected": "A reviewer rejected it", "merge": f"Rae removed it from {path}"}
    who = said.get(ending, "Rae cut it in review")
    assert (again.outcome, again.hints) == ("rejected", [f"{who} on {time.strftime('%Y-%m-%d')}."])
    assert ann.remember("Queue", KEPT, **SURE).outcome == ("rejected" if ending == "rejected" else "known")
    assert ann.remember("Queue", CUT).outcome == "stored"
