"""Teams at work through a real Gitea on loopback."""

import json

import pytest

from tests.helpers import PROGRAM, TOPIC, Server, eventually, everything_in, git, git_commit, run, save
from tests.review.gitea import PASSWORD, number
from tests.review.team import notes, propose
from vaultmem import SyncError, Vault
from vaultmem.sync.review import request_state

pytestmark = pytest.mark.e2e


def test_the_whole_round(gitea, vault, tmp_path, home, keep_open, monkeypatch):
    gitea.log_in(home, "ann", "bob")
    ann = vault
    save(ann, "P.md", f"{TOPIC}## Notes\n\n- an old note\n")
    ann.remote(gitea.url("ann"))
    ann.sync()
    gitea.repo("POST", "/branch_protections", rule_name="main")

    with pytest.raises(SyncError, match="vaultmem review on"):
        propose(ann, "keep\n- cut\n- clumsy")
    ann.review("on")
    first = ann.review("open")
    assert gitea.repo("GET", f"/pulls/{number(first.url)}")["body"] == first.description
    gitea.edit(first.branch, b"- cut\n- clumsy", b"- better")
    ann.edit("P", "Later", append="- later")
    gitea.merge(first.url, "squash", delete=True)
    second = ann.review("open")
    assert "merged with changes" in second.notes[0]
    assert notes(ann) == ["better", "keep", "later"]

    bob = keep_open(Vault.clone(gitea.url("bob"), tmp_path / "bob"))
    propose(bob, "bananas")
    third = bob.review("open")
    propose(ann, "more")
    assert ann.review("open").url == second.url
    gitea.merge(second.url, "merge", delete=False)
    bob.sync()
    gitea.merge(third.url, "rebase", delete=False)
    assert (bob.sync().proposal, ann.sync().proposal) == (None, None)
    accepted = ["bananas", "better", "keep", "later", "more"]
    assert notes(ann) == notes(bob) == accepted

    monkeypatch.setenv("GITEA_TOKEN", gitea.token("ann"))
    propose(ann, "unwanted")
    fourth = ann.review("open")
    gitea.close(fourth.url)
    with monkeypatch.context() as patch:
        patch.setenv("GITEA_TOKEN", "0" * 40)
        ann.edit("P", "Unseen", append="- unseen")
        with pytest.raises(SyncError, match="token was refused"):
            ann.review("open")
    assert "was rejected" in ann.sync().notes[0]
    assert notes(ann) == [*accepted, "unseen"]


class Teammate:
    """A person with a home folder, a personal vault and a checkout of the project, who runs the real program."""

    def __init__(self, name, folder, gitea):
        self.home, self.shop = folder / name, folder / name / "shop"
        self.env = {"HOME": str(self.home), "VAULTMEM_HOME": str(self.home / "vaultmem")}
        login = gitea.root.replace("//", f"//{name}:{PASSWORD}@")
        save(self.home, ".git-credentials", f"{login}\n")
        save(
            self.home,
            ".gitconfig",
            f"[user]\nname = {name}\nemail = {name}@example.com\n[credential]\nhelper = store\n",
        )
        save(self.shop, "billing/ledger.py", "SEAL_AFTER_DAYS = 14\n")
        git(self.shop, "init", "-q")
        git(self.shop, "remote", "add", "origin", "git@example.com:acme/shop.git")
        git_commit(self.shop)
        self("setup", "--yes", "--no-model")
        self("clone", gitea.url(name), self.home / "team", "--project", "example.com/acme/*")

    def __call__(self, *arguments, input=b""):
        done = run(*arguments, input=input, env=self.env, cwd=self.shop)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def briefing(self):
        event = {"hook_event_name": "SessionStart", "source": "startup", "session_id": "s", "cwd": str(self.shop)}
        return self("hook", input=json.dumps(event).encode())


def test_two_teammates_each_with_a_personal_vault(gitea, tmp_path, monkeypatch):
    ann = Teammate("ann", tmp_path, gitea)
    ann("review", "on")
    ann("sync")
    monkeypatch.chdir(ann.shop)
    with Server(None, "claude-code", ann.env, command=[PROGRAM, "mcp"]) as agent:
        agent.call("episode", action="start", participants=["Quokka"])
        fact = "`SEAL_AFTER_DAYS` in billing/ledger.py seals a period after 14 days"
        assert "Stored in team:" in agent.call("remember", entity="Ledger", fact=fact)
        assert "Stored in default:" in agent.call("remember", entity="Me", fact="prefers quokka jokes", general=True)
        agent.call("episode", action="end", summary="A quokka of a day", todo="ask the quokka for a raise")
        assert "Stored in default:" in agent.call("remember", entity="Style", fact="no quokka emoji", pin=True)
        guess = agent.call("remember", entity="Ledger", fact="a quokka wrote it", auto=True, confidence=0.9)
        assert ("Stored in team:" in guess, "Waiting: " in agent.call("vault", action="sync")) == (True, True)
        assert "Ledger" not in everything_in(gitea.storage)
        agent.call("vault", action="undo")
    opened = json.loads(ann("review", "open", "--json"))
    pages = (gitea.repo("GET", f"/pulls/{number(opened['url'])}/files?limit=1&page={page}") for page in range(1, 6))
    sent = [file["filename"] for files in pages for file in files]
    assert [path for path in sent if not path.startswith(".vaultmem/stamps/")] == ["entities/Ledger.md"]
    request = gitea.repo("GET", f"/pulls/{number(opened['url'])}")
    assert (
        "seals a period after 14 days ``; said by `ann` through `claude-code`; cites `billing/ledger.py"
        in request["body"]
    )

    bob = Teammate("bob", tmp_path, gitea)
    bob("remember", "Me: prefers wombat jokes", "--general")
    assert "14 days" not in bob.briefing()
    gitea.merge(opened["url"], "squash", delete=True)
    bob("sync")
    briefing = bob.briefing()
    assert [word in briefing for word in ("Ledger (team, ", "14 days", "wombat", "quokka")] == [True, True, True, False]

    bob("write", "Refunds", "-m", "Draft", "--to", "default", input=f"{TOPIC}A wombat draft.\n".encode())
    bob("edit", "Refunds", "-m", "Drop the wombat", "--old", "A wombat draft", "--new", "Refunds reopen the period")
    bob("move", "Refunds", "team:")
    gitea.merge(json.loads(bob("review", "open", "--json"))["url"], "rebase")
    ann("sync")
    recalled = ann("recall", "refunds period, and quokka jokes")
    assert [address in recalled for address in ("[team:topics/Refunds.md", "[default:entities/Me.md")] == [True, True]

    on_the_host = everything_in(gitea.storage) + json.dumps(request)
    assert [word in on_the_host.lower() for word in ("14 days", "reopen", "quokka", "wombat")] == [
        True,
        True,
        False,
        False,
    ]


def test_a_closed_request_is_noticed_with_git_alone(gitea, vault, monkeypatch):
    save(vault, "P.md", f"{TOPIC}## Notes\n\n- an old note\n")
    git(vault, "config", "http.extraHeader", f"Authorization: token {gitea.token('ann')}")  # for git; the API has none
    vault.remote(f"{gitea.root}/owner/memory.git")
    vault.sync()
    gitea.wait_for_first_push()
    vault.review("on")
    branch = propose(vault, "unwanted")
    url = gitea.repo("POST", "/pulls", head=branch, base="main", title="By hand")["html_url"]
    propose(vault, "also unwanted")
    eventually(
        lambda: git(gitea.storage, "rev-parse", f"refs/pull/{number(url)}/head") == git(vault, "rev-parse", "HEAD")
    )
    gitea.close(url)
    assert "`vaultmem review withdraw`" in " ".join(vault.status().notes)
    assert propose(vault, "later") == branch
    monkeypatch.setattr(request_state, "_LAG_SECONDS", -1)
    assert "was rejected" in vault.sync().notes[0]
    assert notes(vault) == ["later"]
