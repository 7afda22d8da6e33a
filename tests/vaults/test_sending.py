"""Nothing reaches a team until a person sends it, and then only the result goes."""

import random
import re
from contextlib import suppress
from functools import partial
from itertools import count

import pytest

from tests.helpers import Agent, assert_clean, everything_in, files, git, git_commit, invoke, save, slow, store_of, text
from vaultmem import Vault
from vaultmem.admin import syncing
from vaultmem.errors import VaultError
from vaultmem.sync.options import SyncOptions

WORD = re.compile(r"zq\d+x")


def automatic(vault):
    return syncing.sync(store_of(vault), SyncOptions(asked=False))


def subjects(bare, count):
    return git(bare, "log", f"-{count}", "--format=%s", "main").split("\n")[::-1]


@pytest.fixture
def mate(team, bare, tmp_path, keep_open):
    return keep_open(Vault.clone(bare, tmp_path / "mate"))


@pytest.mark.parametrize("review", [False, True])
def test_only_a_person_sends_and_is_told_what_goes(memory, team, mate, bare, review):
    mate.remember("Cache: is warm")
    mate.sync()
    if review:
        memory.review("on")
        memory.sync()
    agent = Agent(memory)
    assert "until the user sends it" in agent("remember", entity="Dana", fact="is off on Friday")
    assert "until the user" not in agent("remember", entity="Dana", fact="likes tea")
    assert automatic(team).unsent == ["entities/Dana.md"]
    assert "Waiting: team:entities/Dana.md" in agent("vault", action="sync")
    assert ("Dana" in everything_in(bare), "is warm" in text(team, "entities/Cache.md")) == (False, True)
    assert memory.status().unsent == ["team:entities/Dana.md"]
    assert "added   team:entities/Dana.md\n    + is off on Friday\n    + likes tea" in invoke("sync").output
    assert ("Friday" in everything_in(bare), memory.status().unsent) == (True, [])


def test_auto_push_needs_no_person(memory, team, bare, client):
    assert "auto-push" in invoke("vaults", "add", "team", team.path, "--project", "*", "--auto-push").output
    memory.remember("Queue: retries")
    assert "wait to be sent" not in str(client.stop())
    assert "retries" in everything_in(bare)


def test_the_user_hears_once_a_session_that_something_waits(memory, team, client):
    client.start()
    memory.undo(memory.remember("Queue: is slow").commit)
    assert client.stop() == {}
    for fact, is_told in (("retries", True), ("is fast", False)):
        memory.remember("Queue", fact)
        assert ("Changes in team wait to be sent" in str(client.stop())) == is_told
    client.session = "two"
    assert "wait to be sent" in client.send("SessionStart")["systemMessage"]
    memory.sync()
    client.session = "three"
    assert "wait to be sent" not in str(client.send("SessionStart"))


def test_pins_stay_personal(memory, team):
    assert memory.remember("Git: never force-push", pin=True).vault == "default"
    assert memory.write("Rules", "## Facts\n\n- be brief\n  - pinned\n", "Add").vault == "default"
    theirs = memory.remember("Queue: retries")
    assert memory.remember("Queue: retries twice", replaces=theirs.id, pin=True).vault == "default"
    assert ("twice" in text(team, theirs.path), "pinned" in text(team, theirs.path)) == (True, False)
    assert memory.remember("Tags: are signed", pin=True, to="team").vault == "team"


def test_an_agent_moves_the_users_facts_between_vaults_but_not_their_rules(memory, team):
    memory.remember("Queue: retries", to="default")
    memory.remember("Git: never force-push", pin=True, to="team")
    agent = Agent(memory)
    assert "Moved" in agent("move", page="Queue", to="team:")
    assert "waits in the inbox" in agent("move", page="Git", to="default:")
    assert memory.read("Git").vault == "team"
    assert len(memory.inbox("accept", ["all"]).commits) == 2
    assert memory.read("Git").vault == "default"


def test_each_write_keeps_its_commit_unless_it_was_taken_back(memory, team, bare):
    memory.remember("Queue: retries")
    wrong = memory.remember("Queue: Carol broke it while drunk")
    memory.remember("Queue: is fast")
    memory.write("Plan", "We use Postgres\n", "Start the plan")
    memory.edit("Plan", "Say since when", old="Postgres", new="Postgres since May")
    memory.remember("Queue: broke in March", replaces=wrong.id)
    before = files(team)
    memory.sync()
    assert subjects(bare, 5) == [
        "Remember Queue: retries",
        "Remember Queue: is fast",
        "Start the plan",
        "Say since when",
        "Update Queue",
    ]
    assert ("drunk" in everything_in(bare), files(team)) == (False, before)
    assert "drunk" in git(team, "log", "-p", "refs/vaultmem/before-sending")
    assert memory.remember("Queue", "Carol broke it while drunk", 0.9, auto=True).outcome == "rejected"


def test_a_change_that_was_undone_leaves_no_trace(memory, team, bare):
    memory.remember("Queue: retries")
    memory.sync()
    tip = git(bare, "rev-parse", "main")
    memory.undo(memory.edit("Queue", "Blame Carol", old="retries", new="was broken").commit)
    memory.sync()
    assert git(bare, "rev-parse", "main") == tip


def test_a_page_that_was_archived_unsent_stays_here_and_can_be_restored(memory, team, bare):
    memory.remember("Bob: is on sick leave")
    memory.forget("Bob")
    name = re.search(r"review restore (\w+)", "\n".join(memory.sync().notes))[1]
    assert "Bob" not in everything_in(bare)
    memory.review("restore", name)
    assert "is on sick leave" in text(team, "entities/Bob.md")
    memory.edit("Bob", "Bring back", set={"status": None})
    memory.sync()
    assert "sick leave" in everything_in(bare)


@pytest.mark.parametrize("way", ["set aside", "moved", "edited", "restored"])
def test_archived_text_stays_here_whatever_became_of_its_page(memory, team, bare, way):
    memory.write("Vendors", "We buy from Acme.\n", "Add")
    memory.sync()
    memory.edit("Vendors", "Add", old="buy", new="order", append="## Kickbacks\n\n```\nkickbacks\n```")
    memory.forget(memory.write("Firing", "---\ndescription: kickbacks\n---\nWe buy from Acme.\n", "Add").address)
    memory.forget("Vendors")
    memory.remember("Dana: is interviewing")
    memory.edit("Dana", "Hide", set={"status": "archived"}) if way == "edited" else memory.forget("Dana")
    if way == "set aside":
        memory.remember("Dana: runs the queue")
    elif way == "moved":
        memory.move("Dana", "archive/")
    elif way == "restored":
        memory.sync()
        memory.review("restore")
    memory.write("Old idea", "---\nstatus: archived\n---\nIt came archived.\n", "Add")
    memory.sync()
    sent = everything_in(bare)
    assert [word in sent for word in ("interviewing", "kickbacks", "It came archived")] == [False, False, True]
    assert "We buy from Acme." in git(bare, "show", "main:Vendors.md")


def test_a_deletion_that_was_reversed_takes_its_subject_with_it(memory, team, bare):
    memory.write("Rota", "- Ann\n- Carl\n", "Add")
    memory.sync()
    before = text(team, "Rota.md")
    for is_idle in (True, False):
        memory.edit("Rota", "Drop Carl, who is in rehab", old="- Carl\n", new="")
        save(team, "Rota.md", before + "- Dana\n" * (not is_idle))
        assert (memory.sync().pushed == 0, "rehab" in everything_in(bare)) == (is_idle, False)


def test_undo_after_sending_still_reverts_the_latest_write(memory, team):
    memory.remember("Deploy: is on Fridays")
    memory.sync()
    fact = memory.remember("Queue: retries 3 times")
    for change in (
        partial(memory.remember, "Queue: retries 5 times", replaces=fact.id),
        partial(memory.forget, "Queue", fact.id),
    ):
        change()
        memory.sync()
        memory.undo()
        assert [one.text for name in ("Deploy", "Queue") for one in memory.inspect(name).facts] == [
            "is on Fridays",
            "retries 3 times",
        ]


def test_undo_after_a_squash_merge_reverts_no_older_write(memory, team, mate, bare):
    memory.review("on")
    memory.sync()
    memory.remember("Queue: has metrics")
    branch = memory.sync().proposal
    git(mate, "pull", "-q")
    git(mate, "merge", "--squash", f"origin/{branch}")
    git(mate, "commit", "-qm", "Squashed")
    git(mate, "push", "-q", "origin", "main", f":{branch}")
    memory.sync()
    assert memory.undo().summary == "Undo: Remember Queue: has metrics"


def test_the_teams_text_of_an_archived_page_stays_when_the_page_is_set_aside(memory, team, bare):
    memory.remember("Dana: runs the queue")
    memory.sync()
    memory.remember("Dana: is interviewing")
    memory.forget("Dana")
    memory.remember("Dana: is a new hire")
    memory.sync()
    final = b"".join(files(team).values())
    assert (b"runs the queue" in final, b"a new hire" in final, "interviewing" in everything_in(bare)) == (
        True,
        True,
        False,
    )


def test_the_teams_history_reaches_a_new_remote_as_it_is(memory, team, tmp_path):
    fact = memory.remember("Queue: retries 3 times")
    memory.sync()
    memory.remember("Queue: retries 5 times", replaces=fact.id)
    memory.sync()
    head = git(team, "rev-parse", "HEAD")
    git(tmp_path, "init", "-q", "--bare", "new.git")
    team.remote(tmp_path / "new.git")
    memory.sync()
    assert git(tmp_path / "new.git", "rev-parse", "main") == head


def test_a_stamp_names_only_code_that_the_team_has(memory, team, shop, bare):
    save(shop, "jobs.py", "def run_jobs():\n    return 1\n")
    save(shop, "payroll.py", "def cut_wages():\n    return 2\n")
    git_commit(shop)
    save(shop, "scratch/interview.py", "def retry_jobs():\n    return 5\n\n\ndef plan_exit():\n    return 6\n")
    for name in ("run_jobs", "retry_jobs", "cut_wages"):
        memory.remember("Queue", f"`{name}` is slow")
    memory.remember("Exit: `plan_exit` is slow", to="default")
    memory.move("Exit", "team:")
    page = "entities/Queue.md"
    save(team, page, "".join(line for line in text(team, page).splitlines(True) if "`cut_wages`" not in line))
    memory.sync()
    assert [name in everything_in(bare) for name in ("jobs.py", "interview", "payroll")] == [True, False, False]
    save(shop, "scratch/interview.py", "")
    assert [one.text for one in memory.check().memories if one.state == "changed"] == [
        "`plan_exit` is slow",
        "`retry_jobs` is slow",
    ]


def test_the_description_gives_a_paragraph_with_its_heading(memory, team):
    memory.review("on")
    memory.write("Queue", "# Queue\n\nJobs go to Postgres.\n\n## Rejected\n\nMove to Redis.\n", "Decide")
    description = memory.review("open").description
    assert ("Says: `Jobs go to Postgres.`" in description, "Under `Rejected`: `Move to" in description) == (True, True)


class Day:
    """Random work in a team's vault. Every text and name has a word of its own."""

    def __init__(self, seed, memory, team, mate):
        self.random, self.memory, self.team, self.mate = random.Random(seed), memory, team, mate
        self.words = (f"zq{number}x" for number in count())

    def page(self):
        return self.random.choice([path for path in sorted(files(self.team)) if WORD.search(path) and ".md" in path])

    def fact(self):
        return self.random.choice(re.findall(r"\^(f\w{7})", text(self.team, page := self.page()))), f"team:{page}"

    def remember(self):
        self.memory.remember(next(self.words), f"has {next(self.words)}", pin=self.random.random() < 0.3, to="team")

    def add(self):
        self.memory.remember(f"team:{self.page()}", f"also {next(self.words)}", 0.9, auto=self.random.random() < 0.5)

    def correct(self):
        fact, page = self.fact()
        self.memory.remember(page, f"rather {next(self.words)}", replaces=fact)

    def forget(self):
        self.memory.forget(*self.fact()[::-1])

    def archive(self):
        self.memory.forget(f"team:{self.page()}", hard=self.random.random() < 0.5)

    def write(self):
        word = next(self.words)
        self.memory.write(next(self.words), f"One {word}.\n\nTwo {next(self.words)}.\n", f"About {word}", to="team")

    def edit(self):
        old, new = self.random.choice(WORD.findall(text(self.team, page := self.page()))), next(self.words)
        self.memory.edit(f"team:{page}", f"Say {new}, not {old}", old=old, new=new)

    def retag(self):
        self.memory.edit(f"team:{self.page()}", "Tag", set={"tags": [next(self.words)]})

    def rename(self):
        self.memory.move(f"team:{self.page()}", next(self.words))

    def merge(self):
        self.memory.merge(f"team:{self.page()}", f"team:{self.page()}")

    def take_home(self):
        self.memory.move(f"team:{self.page()}", "default:")

    def undo(self):
        self.memory.undo()

    def by_hand(self):
        lines = text(self.team, page := self.page()).splitlines(True)
        line = self.random.choice([line for line in lines if WORD.search(line)])
        save(self.team, page, "".join(lines).replace(line, self.random.choice(["", f"- {next(self.words)}\n"])))
        if self.random.random() < 0.5:
            git_commit(self.team, f"Drop {line}")

    def attach(self):
        for old in self.team.path.glob("*.png"):
            old.unlink()
        save(self.team, f"{next(self.words)}.png", f"\0{next(self.words)}")
        automatic(self.team)

    def pull(self):
        self.mate.sync()
        self.mate.remember(self.page().rpartition("/")[2][:-3], f"is {next(self.words)}")
        self.mate.sync()
        automatic(self.team)

    def step(self):
        steps = (
            "remember add add correct forget archive write edit retag rename merge take_home undo by_hand attach pull"
        )
        with suppress(VaultError, IndexError):
            getattr(self, self.random.choice(steps.split()))()


@pytest.mark.parametrize("seed", [1, 2, 3, 4, *map(slow, range(5, 41))])
def test_the_remotes_whole_history_holds_only_what_was_final_when_it_was_sent(memory, team, mate, bare, seed):
    if seed % 4 == 0:
        memory.review("on")
        memory.sync()
    day = Day(seed, memory, team, mate)
    for _ in range(3):
        day.remember()
        for _ in range(12):
            day.step()
        known, before = set(WORD.findall(everything_in(bare))), files(team)
        memory.sync()
        final = set(WORD.findall(repr(files(team))))
        assert final <= set(WORD.findall(everything_in(bare))) <= known | final
        live = {path: data for path, data in before.items() if b"status: archived" not in data}
        assert set(WORD.findall(repr(live))) <= final
    assert_clean(team)
    git(bare, "fsck", "--strict")


def test_a_shared_page_takes_no_stamp_that_its_words_have_in_another_project(memory, team, shop, bare, monkeypatch):
    for folder, path in ((shop.with_name("side"), "takeover.py"), (shop, "billing.py")):
        save(folder, path, "def charge_card():\n    return 1\n")
        git(folder, "init", "-q")
        git_commit(folder)
        monkeypatch.chdir(folder)
        memory.remember(folder.name.title(), "`charge_card` must be idempotent", to="default")
    memory.move("Shop", "team:")
    memory.sync()
    assert [name in everything_in(bare) for name in ("billing.py", "takeover")] == [True, False]
