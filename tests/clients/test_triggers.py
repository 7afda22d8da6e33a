"""In the six real clients, a trigger stops a command or an edit before it runs."""

import pytest

from tests.clients.laptop import say, shell, tool
from tests.clients.test_other_clients import WAYS, run_in
from tests.helpers import PROGRAM

pytestmark = pytest.mark.e2e
CLIENTS = ["claude", "codex", *WAYS]


def command(client, text):
    return (run_in if client in WAYS else shell)(client, text)


def write(client, file):
    if client == "codex":
        return shell(client, f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {file}\n+x\n*** End Patch\nEOF")
    name, path, content = {
        "claude": ("Write", "file_path", "content"),
        "gemini": ("write_file", "file_path", "content"),
        "opencode": ("write", "filePath", "content"),
        "copilot": ("create", "path", "file_text"),
        "pi": ("write", "path", "content"),
    }[client]
    return {"tool": name, "input": {path: str(file), content: "x"}}


@pytest.mark.parametrize(("client", "by_url"), [*((one, False) for one in CLIENTS), ("claude", True), ("codex", True)])
def test_a_call_is_stopped_once_or_every_time(laptop, client, by_url):
    laptop.add_client(client)
    laptop.vaultmem("remember", "mind the tally", "--before", "tee tally", "--auto", "--confidence=1", "--general")
    laptop.vaultmem("remember", "gen is generated", "--before-edit", "gen.txt", "--block", "--general")
    if by_url:
        laptop.env["VAULTMEM_TOKEN"], laptop.beside = "a-token-for-the-tests", [PROGRAM, "serve"]
    laptop.vaultmem("install", client, *["--url", "http://127.0.0.1:7878"] * by_url)
    count, edit = command(client, "true && echo 1 | tee -a tally"), write(client, laptop.project / "gen.txt")
    requests = laptop.session(client, "Hello", count, count, edit, edit, say())
    assert ["mind the tally" in request for request in requests] == [False, True, True, True, True]
    assert ["stopped every time" in request for request in requests] == [False, False, False, True, True]
    assert (laptop.project / "tally").read_text(encoding="utf-8") == "1\n"
    assert not (laptop.project / "gen.txt").exists()


@pytest.mark.parametrize("client", CLIENTS)
def test_a_rule_is_the_users_only_if_their_prompt_says_it(laptop, client):
    laptop.add_client(client)
    laptop.vaultmem("install", client)
    steps = [
        tool("remember", fact=fact, before=[trigger], block=True)
        | ({"tool": f"{WAYS[client][1]}remember"} if client in WAYS else {})
        for fact, trigger in (("Never force-push", "git push --force"), ("Never run the linter", "make lint"))
    ]
    laptop.session(client, "Never force-push here. Remember that.", *steps, say())
    explained = [laptop.vaultmem("hook", "--command", one, "--explain") for one in ("git push -f", "make lint")]
    assert [("every time" in told, "once in a context" in told) for told in explained] == [(True, False), (False, True)]
