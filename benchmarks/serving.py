"""Twenty clients read and write over HTTP. Half use MCP, and half the JSON API."""

import argparse
import random
import statistics
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

from benchmarks.common import Prose, make_vault, report, scratch
from tests.helpers import assert_clean, git
from tests.web.serving import Served

_CLIENTS, _SHARED_PAGES, _WRITE_SHARE = 20, 10, 0.25
_MCP = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


def measure(
    server: Served, paths: list[str], seconds: float, write_share: float
) -> tuple[bool, dict[str, list[float]]]:
    times, acknowledged, failures, end = defaultdict(list), [], [], time.monotonic() + seconds

    def tool(name: str, agent: dict[str, str], **arguments: str) -> bool:
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        answer = server.request("POST", "/mcp", call, _MCP | agent)
        return answer.status == 200 and not answer.json["result"].get("isError")

    def client(number: int) -> None:
        prose, chance, over_mcp = Prose(), random.Random(number), number % 2
        prose.chance.seed(number)
        agent = {"X-Vaultmem-Agent": f"client-{number}"}
        while time.monotonic() < end:
            kind = "write" if chance.random() < write_share else chance.choice(["read", "recall"])
            path, words = chance.choice(paths[:_SHARED_PAGES] if kind == "write" else paths), prose.words(6)
            line, url = f"- mark{number}x{time.monotonic_ns()} {words}", f"/api/pages/{quote(path)}"
            base = server.get(url) if kind == "write" and not over_mcp else None
            start = time.perf_counter()
            if over_mcp:
                arguments = {"write": {"page": path, "append": line, "summary": "Add"}, "read": {"page": path}}
                worked = tool(kind.replace("write", "edit"), agent, **arguments.get(kind, {"query": words}))
            elif base:
                body = {"content": f"{base['content']}{line}\n", "base_rev": base["rev"]}
                worked = server.request("PUT", url, body, agent).status == 200
            else:
                address = url if kind == "read" else f"/api/recall?q={quote(words)}"
                worked = server.request("GET", address, None, agent).status == 200
            times[kind].append((time.perf_counter() - start) * 1000)
            (failures if not worked else acknowledged if kind == "write" else []).append((path, line))

    with ThreadPoolExecutor(_CLIENTS) as pool:
        list(pool.map(client, range(_CLIENTS)))
    committed = {path: git(server.root, "show", f"HEAD:{path}").splitlines() for path in paths[:_SHARED_PAGES]}
    lost = [line for path, line in acknowledged if committed[path].count(line) != 1]
    for kind, own in sorted(times.items()):
        cuts = statistics.quantiles(own, n=20)
        print(f"  {kind:<8}{len(own):6,} requests   p50 {cuts[9]:6.0f} ms   p95 {cuts[18]:6.0f} ms")
    print(f"  {len(acknowledged):,} writes acknowledged, {len(lost)} lost or doubled, {len(failures)} requests failed")
    assert_clean(server.root)
    return not (lost or failures), times


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    with scratch() as home:
        made = make_vault(Path(home, "vault"), Prose(), options.pages, 20)
        with Served(home / "vault") as running:
            running.get("/api/search?q=warm")
            print("With no writes:")
            quiet = measure(running, made, options.seconds / 2, 0)[1]
            print("With a quarter writing:")
            is_sound, busy = measure(running, made, options.seconds, _WRITE_SHARE)
            sys.exit(not (report("recall", busy["recall"], quiet["recall"], 2, "no writes") and is_sound))
