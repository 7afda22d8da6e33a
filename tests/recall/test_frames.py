"""What is shown is true, and stays in its frame."""

import sys
from urllib.parse import quote

import pytest

from tests.helpers import ProcessApi, git_commit, invoke, save
from tests.hooks.scene import InProcessClient

BREAKS = ["\n", "\r", "\x0b", "\x85", "\u2028"]
BODY = "## Facts\n\n- sign every walrus tag\n  - pinned\n- see [[Walrus]]\n"


def pages(gap):
    planted, escaped = f"Tags{gap}MARKER", f"Tags\\u{ord(gap):04x}MARKER"
    found = {
        f"entities/Git___{quote(planted)}.md": BODY,
        "entities/Titled.md": f'---\ntitle: "{escaped}"\ntype: decision\naliases: ["{escaped}"]\n---\n{BODY}',
        "entities/Typed.md": f'---\ntype: "{escaped}"\nproject: "{escaped}"\n---\n{BODY}',
        "entities/Walrus.md": f"A walrus.\n\n{planted}\n======\n\nAnother walrus tag.\n" if gap == "\n" else BODY,
    }
    found["entities/Walrus.md"] += f"\nSee [[{planted}]].\n" * (gap > "\r")
    return found | ({} if sys.platform == "win32" else {f"entities/{planted}.md": BODY})


@pytest.mark.parametrize("gap", BREAKS)
def test_no_name_starts_a_line_of_its_own(vault, shop, gap):
    for path, content in pages(gap).items():
        save(vault, path, content)
    shown = [invoke("status").output]
    shown += [line for line in invoke("diff").output.split("\n") if line.startswith(("+++", "MARKER"))]
    git_commit(vault, f"Add{gap}MARKER" if gap != "\r" else "Add")
    client = InProcessClient(vault, shop)
    shown += [client.start(), client.ask("how do we sign a walrus tag?"), ProcessApi(vault).context("full")]
    for command in ("search walrus", "search", "recall sign", "map", "inspect", "history", "consolidate"):
        shown.append(invoke(*command.split()).output)
    shown += [invoke("read", "Walrus").output.partition("\n\n")[0], str(vault.doctor().problems[0].path)]
    assert "MARKER" in shown[1]
    assert [line for text in shown for line in text.splitlines() if line.startswith("MARKER")] == []


def test_an_expired_fact_never_reads_as_current(vault):
    frozen = f"are frozen for the audit, {'and nobody may deploy ' * 12}at all"
    fact = vault.remember("Releases", frozen, until="2020-01-31")
    vault.remember("Releases", "go out on Tuesdays")
    assert vault.search("frozen").results[0].snippet.startswith("Expired on 2020-01-31: ")
    for query in ("Tuesdays", "releases", ""):
        snippet = next(hit.snippet for hit in vault.search(query).results if hit.path == fact.path)
        assert ("Tuesdays" in snippet, "deploy" in snippet) == (True, False)
    assert "frozen" not in invoke("recall", "are releases frozen for the audit?").output
    assert "EXPIRED" in invoke("inspect", "Releases").output
    assert f"Expired, and no longer true: ^{fact.id}" in invoke("read", "Releases").output
