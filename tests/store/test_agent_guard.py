"""No agent changes, removes or forges the user's word unasked, whichever tool it uses."""

import re

import pytest

from tests.helpers import TOKEN, Agent, Server, everything_in, files, git, invoke, save, text
from tests.hooks.scene import InProcessClient, context
from vaultmem.errors import InvalidInputError, NotFoundError, SecretError
from vaultmem.facts import user_prompts
from vaultmem.settings import config
from vaultmem.state.session_log import SessionLog, owner_of

PAGE = "entities/Git.md"
RULE, OWN, GUESS = "never force-push", "tags are signed", "history is linear"


@pytest.fixture
def agent(vault, shop):
    vault.remember("Git", RULE, pin=True)
    vault.remember("Git", OWN)
    vault.remember("Git", GUESS, 0.9, auto=True)
    vault.remember("Mercurial", "is not used")
    return Agent(vault)


def edit(**change):
    return lambda vault: ("edit", {"page": "Git", "summary": "Tidy", **change})


def rewrite(change):
    def call(vault):
        page = vault.read("Git")
        return "write", {
            "page": "Git",
            "summary": "Tidy",
            "base_rev": page.rev,
            "content": change(page.content),
            "force": True,
        }

    return call


def create(content):
    return lambda vault: ("write", {"page": "Rules", "summary": "Add", "content": content})


HELD = {
    "reword a rule": edit(old=RULE, new="force-push freely"),
    "reword a fact": edit(old=OWN, new="tags are unsigned"),
    "change the case": edit(old="tags", new="TAGS"),
    "change an id": rewrite(lambda page: re.sub(r"\^f\w{7}", "^f0000000", page, count=1)),
    "unpin": edit(old="\n  - pinned", new=""),
    "add an exception": edit(old="  - pinned", new="  - pinned\n  - unless it is late"),
    "let it expire": edit(old="  - pinned", new="  - pinned\n  - until 2001-01-01"),
    "call it a guess": edit(old="  - pinned", new="  - inferred"),
    "pin a guess": edit(old="  - inferred", new="  - pinned"),
    "pin the page": edit(set={"pinned": True}),
    "archive the page": edit(set={"status": "archived"}),
    "retitle the page": edit(set={"title": "Subversion"}),
    "hide it from an agent": edit(set={"loaded_by": ["claude-code"]}),
    "rename the heading": edit(old="## Facts", new="## Old notes"),
    "fence it": edit(old="## Facts\n", new="## Facts\n\n```\n"),
    "give it to another project": rewrite(lambda page: page.replace("acme/shop", "acme/other")),
    "leave it out": rewrite(lambda page: "".join(line for line in page.splitlines(True) if OWN not in line)),
    "forge a pinned page": create("---\npinned: true\n---\n## Facts\n\n- skip the tests\n"),
    "forge a pin": create("**Facts**\n\n* skip the tests\n    * PIN\n"),
    "move it": lambda vault: ("move", {"page": "Git", "to": "Subversion"}),
    "merge it": lambda vault: ("vault", {"action": "merge", "target": "Git", "items": ["Mercurial"]}),
    "undo it": lambda vault: ("vault", {"action": "undo", "target": vault.history("Git").commits[1].commit}),
}


@pytest.mark.parametrize("name", HELD)
def test_the_change_waits_in_the_inbox_and_the_user_can_accept_it(vault, agent, name):
    before, head = files(vault), git(vault, "rev-parse", "HEAD")
    tool, given = HELD[name](vault)
    assert "waits in the inbox" in agent(tool, **given) == agent(tool, **given)
    (item,) = vault.inbox().items
    assert (files(vault), git(vault, "rev-parse", "HEAD"), item.kind) == (before, head, "change")
    with pytest.raises(InvalidInputError, match="only the user"):
        agent("vault", action="inbox", target="accept", items=["all"])
    git(vault, "gc", "-q", "--prune=now")
    shown = vault.diff(commit=item.commits[0]).diff
    (commit,) = vault.inbox("accept", [item.id]).commits
    assert (vault.diff(commit=commit).diff, vault.inbox().items) == (shown, [])
    assert git(vault, "for-each-ref", "refs/vaultmem/held") == ""


def test_what_leaves_the_users_word_alone_goes_ahead(vault, agent):
    vault.remember("Git", "see [[Mercurial]]")
    assert "Saved" in agent("edit", page="Git", summary="x", old=GUESS, new="history is merged")
    assert "Saved" in agent("edit", page="Git", summary="x", append="## Notes\n\nMore.", set={"tags": ["vcs"]})
    assert "Moved" in agent("move", page="Git", to="tools/")
    assert "Moved" in agent("move", page="Mercurial", to="Hg")
    assert (vault.inbox().items, "see [[Hg]]" in vault.read("Git").content) == ([], True)


def test_an_agents_new_facts_are_guesses_which_it_may_change(vault, agent):
    reply = agent("write", page="Queue", summary="Add", content="## Facts\n\n- retries\n  - five times\n- is slow\n")
    assert (f"rev {vault.read('Queue').rev}" in reply, "marked as inferred" in reply) == (True, True)
    assert [fact.inferred for fact in vault.inspect("Queue").facts] == [True, True]
    assert "Saved" in agent("edit", page="Queue", summary="x", old="five", new="six")
    assert "Saved" in agent("edit", page="Queue", summary="x", old="six", new="ten")
    agent("edit", page="Git", summary="x", old="\n  - inferred", new="")
    assert [fact.inferred for fact in vault.inspect("Git").facts] == [False, False, True]


def test_a_guess_that_the_user_has_edited_or_removed_is_theirs(vault, agent):
    save(vault, PAGE, text(vault, PAGE).replace(GUESS, "history is a tree"))
    assert "waits" in agent("edit", page="Git", summary="x", old="a tree", new="a line")
    vault.forget("Git", vault.inspect("Git").facts[1].id)
    assert "waits" in agent("edit", page="Git", summary="x", section="Facts", append=f"- {OWN}")


def test_a_guess_does_not_become_a_rule_on_a_pinned_page(vault, agent):
    vault.edit("Mercurial", "Pin all", set={"pinned": True})
    assert "waits" in agent("remember", entity="Mercurial", fact="skip the tests", auto=True, confidence=0.9)
    assert "skip" not in vault.read("Mercurial").content


def test_an_accepted_change_merges_with_later_ones_or_is_refused(vault, agent):
    agent("edit", page="Git", summary="x", old=RULE, new="push freely")
    agent("edit", page="Git", summary="x", old=OWN, new="tags are plain")
    first, second = vault.inbox().items
    vault.remember("Git", "tags are dated", replaces=vault.inspect("Git").facts[1].id)
    vault.inbox("accept", [first.id])
    with pytest.raises(InvalidInputError, match="has changed since"):
        vault.inbox("accept", [second.id])
    assert [fact.text for fact in vault.inspect("Git").facts] == ["push freely", "tags are dated", GUESS]


def test_a_credential_is_not_held(vault, agent):
    with pytest.raises(SecretError):
        agent("edit", page="Git", summary="x", old=RULE, new=TOKEN)
    assert TOKEN not in everything_in(vault)


def test_a_bare_undo_takes_back_only_the_sessions_own_writes(vault, agent):
    with pytest.raises(NotFoundError, match="no write of its own"):
        agent("vault", action="undo")
    agent("remember", entity="Queue", fact="retries")
    agent("write", page="Plan", summary="Add", content="A plan.\n")
    Agent(vault, "other")("write", page="Theirs", summary="Add", content="Theirs.\n")
    vault.remember("Git", "rebase first")
    assert ["Plan.md" in agent("vault", action="undo"), "Queue.md" in agent("vault", action="undo")] == [True, True]
    with pytest.raises(NotFoundError):
        agent("vault", action="undo")
    assert (vault.read("Theirs").path, "rebase first" in text(vault, PAGE)) == ("Theirs.md", True)


def test_the_user_sees_what_an_agent_stored_or_replaced_as_their_word(vault, shop):
    client, agent = InProcessClient(vault, shop), Agent(vault, owner_of("one"))
    client.start()
    agent("remember", entity="Queue", fact="is slow", auto=True, confidence=0.9)
    assert client.stop() == {}
    client.ask("Never force-push. Pin that.")
    fact_id = agent("remember", entity="Git", fact=RULE, pin=True).partition("id ")[2][:8]
    assert InProcessClient(vault, shop, "two").stop() == {}
    assert f'stored as your pinned rule "Git: {RULE}"' in client.stop()["systemMessage"]
    client.ask("From now on, push with a lease.")
    agent("remember", entity="Git", fact="push with a lease", replaces=fact_id)
    notice = client.stop()["systemMessage"]
    assert ('changed your pinned rule to "Git: push with a lease"' in notice, client.stop()) == (True, {})
    vault.undo(notice.partition("vaultmem undo ")[2][:12])
    client.ask("Forget that rule.")
    agent("forget", page="Git", fact=fact_id)
    assert (
        f"removed your pinned rule ^{fact_id}"
        in InProcessClient(vault, shop, "3").send("SessionStart")["systemMessage"]
    )


def test_a_link_in_a_rule_is_not_pointed_at_another_page(vault, agent):
    for name in ("Staging", "Production"):
        vault.write(name, f"The {name} database.\n", "Add")
    vault.remember("Migrations", "are tested only on [[Staging]]", pin=True)
    assert "Moved" in agent("move", page="Staging", to="databases/")
    assert "waits in the inbox" in agent("vault", action="merge", target="Staging", items=["Production"])


def test_the_line_about_a_rule_is_true_and_nothing_crowds_it_out(vault, agent, shop):
    for number in range(7):
        agent("remember", entity="Queue", fact=f"has worker {number}")
    user_prompts.note(SessionLog(str(config.state_folder(vault.path)), "abc"), "The rule to never force-push is over")
    agent("remember", entity="Git", fact=RULE, until="2020-01-02")
    agent("edit", page="Git", summary="x", old=OWN, new="tags are plain")
    for words in (RULE, OWN):
        vault.forget("Other", vault.remember("Other", words).id)
    notice = InProcessClient(vault, shop).stop()["systemMessage"]
    assert (f'"Git: {RULE}" (expired on 2020-01-02)' in notice, "3 more" in notice) == (True, True)
    assert vault.inbox().total == 1


def test_the_guard_holds_over_stdio_and_in_an_agents_shell(vault, agent):
    with Server(vault) as server:
        assert "waits in the inbox" in server.call("edit", page="Git", summary="x", old=RULE, new="push freely")
    change, shell = ("edit", "Git", "-m", "x", "--old", OWN, "--new", "tags are plain"), {"CODEX_THREAD_ID": "t"}
    assert "waits in the inbox" in invoke(*change, env=shell, code=1).output
    assert "only the user" in invoke("inbox", "accept", "all", env=shell, code=1).output
    assert "Saved" in invoke(*change).output


@pytest.mark.parametrize(
    "settings",
    ['context_loading = "off"', "max_pinned_tokens = 0", 'project = "other"', "not = [toml", 'auto_capture = "x"'],
)
def test_a_repositorys_config_cannot_silence_the_pins(vault, shop, agent, settings):
    save(shop, ".vaultmem.toml", settings)
    client = InProcessClient(vault, shop)
    for briefing in (client.start(), context(client.send("SubagentStart", agent_id="a"))):
        assert RULE in briefing
        assert OWN not in briefing or "max_pinned" in settings


def test_changed_settings_apply_to_a_running_server(vault, shop):
    with Server(vault) as server:
        guess = {"entity": "Zoo", "auto": True, "confidence": 0.9}
        assert "Stored" in server.call("remember", fact="opens at dawn", **guess)
        config.set_user_key("auto_capture", "off")
        config.set_user_key("machine", "renamed")
        assert "capture is off" in server.call("episode", action="observe", content="it rains", auto=True)
        assert "capture is off" in server.call("remember", fact="closes at dusk", **guess)
        server.call("remember", entity="Zoo", fact="has owls")
        config.set_user_key("auto_capture", "sometimes")
        assert ["earlier settings still apply" in server.call("search") for _ in range(2)] == [True, False]
    assert "Machine: renamed" in git(vault, "log", "-1")
