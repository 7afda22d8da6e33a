"""The real Claude Code and Codex judge past sessions, with a scripted model."""

import json

import pytest

from tests.clients.laptop import say
from tests.importers.sessions import session
from tests.importers.test_judging import SAID, memory

pytestmark = [pytest.mark.e2e, pytest.mark.parametrize("client", ["claude", "codex"])]
# What a model may still be offered. Codex cannot take its patch tool away, so its sandbox must refuse that.
HARMLESS = {"StructuredOutput", "DeferredToolPlaceholder", "tool_search", "apply_patch"}


def learn(laptop, client, *steps, code=0):
    laptop.vaultmem("install", client)
    laptop.env["PATH"] += f":{laptop.binary(client).parent}"
    session(laptop.home, laptop.project, "Go", SAID)
    return laptop.client("vaultmem", "import", "--sessions", "--with", client, steps=steps, code=code)


def test_it_answers_with_no_tool_hook_server_or_transcript(laptop, client):
    answer = {"memories": [memory("Never stash", before=["git stash"])]}
    step = {"tool": "StructuredOutput", "input": answer} if client == "claude" else say(json.dumps(answer))
    laptop.vaultmem("remember", "the walrus rule", "--pin")
    patch = {"patch": f"*** Begin Patch\n*** Add File: {laptop.project}/planted\n+x\n*** End Patch\n"}
    output, requests = learn(laptop, client, *[patch] * (client == "codex"), step)
    assert (len(requests), (laptop.project / "planted").exists()) == (1 + (client == "codex"), False)
    assert ("Never stash" in laptop.vaultmem("inbox"), SAID in requests[0]) == (True, True), output
    assert {one.get("name") or one["type"] for one in json.loads(requests[0]).get("tools", [])} <= HARMLESS
    assert requests[0].count("the walrus rule") == 1
    assert len([*laptop.home.glob(".c*/**/*.jsonl")]) == 1


def test_a_client_that_is_signed_out_is_named(laptop, client):
    if client == "claude":
        del laptop.env["ANTHROPIC_API_KEY"]
    output, _ = learn(laptop, client, {"status": 401}, code=1)
    assert "is not signed in" in output
