import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.helpers import eventually, git, run, save
from tests.web.serving import TOKEN, Served
from vaultmem.base.locks import exclusive
from vaultmem.mcp.tools import TOOLS
from vaultmem.web.auth import SESSION_SECONDS, Access

PAGE = {"content": "---\ntype: topic\n---\nFirst.\n\nSecond.\n", "summary": "Add"}
READS = [
    "pages/Home",
    "search",
    "recall?q=home",
    "history",
    "diff",
    "graph",
    "settings",
    "ui/page?name=Home",
    "ui/dashboard",
    "ui/journal",
    "ui/activity",
    "ui/timeline",
    "ui/history?name=Home",
    "ui/given",
    "ui/poll",
    *(f"ui/needs/{kind}" for kind in ("conflicts", "inbox", "code", "pairs")),
]


def test_the_sdks_client_writes_and_recalls(served):
    async def session():
        headers = {"Authorization": f"Bearer {TOKEN}", "X-Vaultmem-Agent": "sandbox", "X-Vaultmem-Project": "acme/shop"}
        async with (
            httpx2.AsyncClient(headers=headers) as http,
            Client(streamable_http_client(f"{served.url}/mcp", http_client=http)) as client,
        ):
            assert [tool.name for tool in (await client.list_tools()).tools] == list(TOOLS)
            assert not (await client.call_tool("remember", {"entity": "Walrus", "fact": "sleeps on ice"})).is_error
            return (await client.call_tool("recall", {"query": "where does the walrus sleep?"})).content[0].text

    assert "- sleeps on ice ^" in anyio.run(session)
    assert served.get("/api/history?page=Walrus")["commits"][0]["agent"] == "sandbox"


def test_put_merges_against_its_base(served):
    def put(content, **fields):
        return served.request(
            "PUT",
            "/api/pages/Caf%C3%A9",
            {"content": content, "summary": "x"} | fields,
            {"X-Vaultmem-Agent": "写手".encode()},
        )

    rev = put(PAGE["content"]).json["rev"]
    assert (put("Other").status, put("Other").json["rev"]) == (409, rev)
    assert put(PAGE["content"].replace("First", "One"), base_rev=rev).status == 200
    assert put(PAGE["content"].replace("Second", "Two"), base_rev=rev).json["merged"]
    assert put(PAGE["content"].replace("First", "Uno"), base_rev=rev).status == 409
    assert "baserev" in put("x", baserev=rev).json["error"]
    assert served.get("/api/pages/topics/Caf%C3%A9.md")["content"].endswith("One.\n\nTwo.\n")
    assert served.get("/api/history?limit=1")["commits"][0]["agent"] == "写手"


def test_writers_at_once_lose_nothing(served):
    text = "".join(f"Line {number} is here.\n\n" for number in range(12))
    rev = served.request("PUT", "/api/pages/Shared", {"content": text}).json["rev"]

    def change(number):
        body = {"content": text.replace(f"Line {number} is here", f"Line {number} is done"), "base_rev": rev}
        return served.request("PUT", "/api/pages/Shared", body).status

    with ThreadPoolExecutor(12) as pool:
        assert set(pool.map(change, range(12))) == {200}
    assert served.get("/api/pages/Shared")["content"] == text.replace("here", "done")


def test_a_recall_waits_only_for_its_own_callers_writes(served):
    def recall(agent):
        answer = served.request("GET", "/api/recall?q=narwhal", None, {"X-Vaultmem-Agent": agent})
        return [passage["text"] for passage in answer.json["passages"]]

    def write(name):
        served.request("PUT", f"/api/pages/{name}", {"content": f"A {name} narwhal."}, {"X-Vaultmem-Agent": "writer"})

    write("grey")
    eventually(lambda: recall("reader") == ["A grey narwhal."])
    with ThreadPoolExecutor(1) as pool:
        with exclusive(next(served.root.parent.rglob("index.lock")), "indexing"):
            write("white")
            own = pool.submit(recall, "writer")
            time.sleep(0.5)
            assert (recall("reader"), own.done()) == (["A grey narwhal."], False)
        assert len(own.result()) == 2


def test_only_an_agents_read_is_a_visit(served):
    def visits():
        with closing(sqlite3.connect(next(served.root.parent.rglob("usage.sqlite")))) as database:
            return database.execute("SELECT count FROM counts WHERE kind = 'visit' AND name = 'Seal.md'").fetchall()

    served.request("PUT", "/api/pages/Seal", {"content": "A seal."})
    for path in ("/api/pages/Seal?", "/api/recall?q=seal&"):
        served.get(f"{path}visit=false")
        served.request("GET", path, headers=served.cookie(), token=False)
    assert visits() == []
    served.get("/api/pages/Seal")
    assert visits() == [(1,)]


def test_a_page_that_has_moved_or_gone_still_opens(served):
    for name in ("Moved", "Gone"):
        served.request("PUT", f"/api/pages/{name}", {"content": f"The text of {name}."})
    git(served.root, "mv", "Moved.md", "New.md")
    git(served.root, "rm", "-q", "Gone.md")
    git(served.root, "commit", "-qm", "Tidy")
    moved, gone = (served.get(f"/api/ui/page?name={name}.md") for name in ("Moved", "Gone"))
    assert (moved["page"]["path"], moved["deleted"], gone["deleted"]) == ("New.md", False, True)
    assert "The text of Gone." in gone["html"]


def test_a_mistyped_address_leads_to_a_view(served):
    answers = [served.request("GET", path, None, {"Accept": "text/html"}, token=False) for path in ("/nope", "/graph/")]
    assert [answer.headers["location"] for answer in answers] == ["/", "/graph"]


def test_what_the_views_are_given(served):
    served.request("PUT", "/api/pages/Ant", {"content": "[[Bee]] [[Nowhere]] [[Ant]]"}, {"X-Vaultmem-Agent": "ants"})
    served.request("PUT", "/api/pages/Bee", {"content": "---\ntype: incident\n---\nBee"})
    save(served.root, "Typed.md", "by hand")
    assert [edge for edge in served.get("/api/graph")["edges"] if edge["source"] == "Ant.md"] == [
        {"source": "Ant.md", "target": "incidents/Bee.md"}
    ]
    activity, dashboard = served.get("/api/ui/activity?days=7"), served.get("/api/ui/dashboard")
    assert (len(activity["days"]), activity["agents"]["ants"], activity["types"]["incident"]) == (7, 1, 1)
    assert (dashboard["status"]["uncommitted"], dashboard["map"]["types"]["incident"]) == (["Typed.md"], 1)


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Authorization": f"Bearer {TOKEN}x"},
        {"Authorization": "Bearer é"},
        {"Cookie": "vaultmem_session=9999999999.00"},
    ],
)
def test_no_token_or_a_wrong_one(served, headers):
    attempts = [
        *(("GET", f"/api/{path}") for path in READS),
        ("PUT", "/api/pages/X"),
        ("PUT", "/api/settings"),
        ("POST", "/mcp"),
        ("POST", "/api/ui/actions/sync"),
        ("GET", "/api/files/a.png"),
    ]
    assert {served.request(method, path, {}, headers, token=False).status for method, path in attempts} == {401}


def test_without_an_origin_the_cookie_reads_and_saves_only_the_settings(served):
    cookie, head = served.cookie(), git(served.root, "rev-parse", "HEAD")

    def status(method, path, body=None):
        return served.request(method, path, body, cookie, token=False).status

    assert {status("GET", f"/api/{path}") for path in READS} == {200}
    assert (status("PUT", "/api/pages/X", PAGE), status("POST", "/mcp", {})) == (403, 403)
    assert status("PUT", "/api/settings", {"search": {"budget": 500}}) == 200
    assert [status("PUT", "/api/settings", body) for body in ({"a": "x" * 16384}, b"[]", b'{"a": NaN}')] == [
        413,
        400,
        400,
    ]
    assert served.get("/api/settings") == {"search": {"budget": 500}}
    assert (git(served.root, "rev-parse", "HEAD"), list(served.root.rglob("web-settings*"))) == (head, [])


def test_the_cookies_attributes(served):
    plain = served.sign_in().headers["set-cookie"]
    assert all(part in plain for part in ("HttpOnly", "SameSite=strict", "Max-Age=2592000"))
    assert "Secure" not in plain
    assert TOKEN not in plain
    assert "Secure" in served.sign_in(headers={"X-Forwarded-Proto": "https"}).headers["set-cookie"]
    assert "Max-Age=0" in served.request("DELETE", "/api/session", token=False).headers["set-cookie"]


def test_a_cookie_ends_with_its_token_or_its_time(monkeypatch):
    access, now = Access(TOKEN), time.time()
    cookie = access.new_cookie()
    assert (access.is_cookie(cookie), Access(f"{TOKEN}2").is_cookie(cookie), access.is_cookie(f"9{cookie}")) == (
        True,
        False,
        False,
    )
    monkeypatch.setattr(time, "time", lambda: now + SESSION_SECONDS + 5)
    assert not access.is_cookie(cookie)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "evil.example"}, 403),
        ({"Host": "evil.example", "Origin": "http://evil.example"}, 403),
        ({"Host": "localhost.evil.example"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "Memory.example.com", "Origin": "https://memory.example.com"}, 200),
        ({"Origin": "https://memory.example.com"}, 200),
    ],
)
def test_host_and_origin(served, headers, status):
    assert served.request("GET", "/api/search", headers=headers).status == status
    assert (served.request("POST", "/mcp", {}, headers).status == 403) == (status == 403)


@pytest.mark.parametrize(
    "path",
    [
        "../outside.md",
        "%2e%2e%2foutside.md",
        "..%5Coutside.md",
        ".git/config",
        ".git/x.md",
        "a/../.git/x.md",
        ".vaultmem/config.toml",
        "link/outside.md",
        "link/outside.png",
        "../outside.png",
        "a%00b",
    ],
)
def test_no_path_leaves_the_vault_or_enters_git(served, path):
    outside = [save(served.root.parent, f"outside.{suffix}", "private") for suffix in ("md", "png")]
    if not (served.root / "link").exists():
        (served.root / "link").symlink_to(served.root.parent)
    head = git(served.root, "rev-parse", "HEAD")
    for route in ("/api/pages/", "/api/files/", "/api/ui/page?name=", "/api/diff?page=", "/static/"):
        assert served.request("GET", route + path).status in (400, 404)
    assert served.request("PUT", f"/api/pages/{path}", PAGE | {"force": True}).status == 400
    assert ([file.read_bytes() for file in outside], git(served.root, "rev-parse", "HEAD")) == ([b"private"] * 2, head)


@pytest.mark.parametrize(
    "path", ["search?limit=x", "search?limit=0", "recall", "recall?q=a&type=nope", "ui/activity?days=-1", "ui/page"]
)
def test_bad_arguments(served, path):
    answer = served.request("GET", f"/api/{path}")
    assert answer.status == 400
    assert answer.json["error"]


def test_body_limits(served):
    for method, path in (("PUT", "/api/pages/Big"), ("POST", "/mcp"), ("POST", "/api/session")):
        assert served.request(method, path, None, {"Content-Length": "99999999"}).status == 413
    assert served.request("PUT", "/api/settings", iter([b" " * 9000] * 2)).status == 413


def test_a_generated_token_automatic_sync_and_the_limit_on_signing_in(vault, bare, home):
    save(home, "vaultmem/config/config.toml", "[sync]\ndelay = 1\n")
    vault.remote(bare)
    with Served(vault, token=None) as server:
        file = home / "vaultmem/config/token"
        server.token = file.read_bytes().decode().strip()
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert server.token not in str(server.said)
        server.request("PUT", "/api/pages/Walrus", PAGE)
        eventually(lambda: "Walrus" in git(bare, "log", "--all", "--name-only"))
        assert [server.sign_in("wrong").status for _ in range(6)] == [401] * 5 + [429]
        assert (server.sign_in().status, server.request("GET", "/api/search").status) == (429, 200)
    assert server.process.returncode == 0


@pytest.mark.e2e
def test_what_stops_it_from_starting(served, vault):
    def refusal(listen, token=TOKEN):
        done = run("--vault", vault.path, "serve", "--listen", listen, env={"VAULTMEM_TOKEN": token})
        assert done.returncode == 1
        return done.stderr

    assert "16 characters" in refusal("127.0.0.1:0", "short")
    assert "HOST:PORT" in refusal("nonsense")
    assert "in use" in refusal(served.url.removeprefix("http://"))
