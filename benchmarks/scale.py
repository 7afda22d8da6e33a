"""The same work at 10,000 and at 100,000 pages, and what a session pays before it asks anything."""

import argparse
import compileall
import json
import re
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks import data
from benchmarks.common import Prose, make_vault, milliseconds, report, scratch, wait_for_packing
from tests.helpers import ROOT, Server, run
from vaultmem.base import tokens
from vaultmem.settings import config

_ROUNDS = 40
_BARE_SERVER = """
import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

async def list_tools(context, params):
    return types.ListToolsResult(tools=[])

async def main():
    server = Server("bare", on_list_tools=list_tools)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())

anyio.run(main)
"""


class Repetitive(Prose):
    """Pages made of 3,000 different sections, since embedding 100,000 that all differ takes an hour.

    A server still holds and compares a vector for each passage.
    """

    def __init__(self) -> None:
        super().__init__()
        self._sections = [
            f"## {self.words(2).title()}\n\n{' '.join(self.sentence() for _ in range(4))}\n" for _ in range(3000)
        ]

    def page(self, link: str) -> str:
        return "\n".join(self.chance.sample(self._sections, 5))


def within(what: str, figure: int, goal: int) -> bool:
    print(f"  {what:<44}{figure:7,}   goal {goal:,}{'  MISSED' * (figure > goal)}", flush=True)
    return figure <= goal


def preamble_tokens(server: Server) -> int:
    count = data.true_count() if data.DATA.is_dir() else tokens.count
    return count(
        server.hello["instructions"] + json.dumps(server.request("tools/list")["tools"], separators=(",", ":"))
    )


def peak_megabytes(server: Server) -> int:
    return (
        int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text(encoding="ascii"))[1])
        // 1024
    )


def readiness(root: Path) -> bool:
    def ready(**options: object) -> float:
        start = time.perf_counter()
        with Server(root, **options) as server:
            server.request("tools/list")
            return (time.perf_counter() - start) * 1000

    turns = [(ready(), ready(command=[sys.executable, "-c", _BARE_SERVER])) for _ in range(15)]
    return report("from start to the tool list", *map(list, zip(*turns, strict=True)), 1.1, "bare")


def measure(folder: Path, sizes: list[int]) -> bool:
    prose, roots = Repetitive(), [folder / str(size) for size in (100, *sizes)]
    paths = [make_vault(root, prose, int(root.name), 20) for root in roots]
    for root in roots:
        wait_for_packing(root)
    _, small, large = roots
    met = readiness(small)
    with ExitStack() as stack:
        servers = [stack.enter_context(Server(root)) for root in roots]
        for _ in range(3):
            time.sleep(3)
            for server in servers:
                server.call("recall", query=prose.words(6))
        pairs = [(servers[2], paths[2]), (servers[1], paths[1])]
        recalls = [
            [milliseconds(server.call, "recall", query=prose.question()) for server, _ in pairs] for _ in range(_ROUNDS)
        ]
        writes = [
            [
                milliseconds(
                    server.call,
                    "write",
                    page=f"area0/{prose.name(10**6 + number)}",
                    content=prose.page(Path(own[number]).stem),
                    summary="Write",
                )
                for server, own in pairs
            ]
            for number in range(_ROUNDS)
        ]
        met &= report("warm recall", *map(list, zip(*recalls, strict=True)), 2, small.name)
        met &= report("write", *map(list, zip(*writes, strict=True)), 2, small.name)
        for root, server, goal in zip(roots, servers, (200, 200, 500), strict=True):
            met &= within(f"tokens before the first call, {root.name} pages", preamble_tokens(server), 1800)
            met &= within(f"peak memory in MB, {root.name} pages", peak_megabytes(server), goal)
    return met & with_model([small, large], prose)


def with_model(roots: list[Path], prose: Prose) -> bool:
    met = True
    for root, megabytes in zip(roots, (350, 700), strict=True):
        config.set_user_key("semantic", False)
        with Server(root) as by_words:
            by_words.call("recall", query=prose.question())
            config.set_user_key("semantic", True)
            run("--vault", root, "index").check_returncode()
            with Server(root) as by_meaning:
                while "unavailable" in by_meaning.call("recall", query=prose.question()):
                    time.sleep(1)
                time.sleep(10)
                questions = [prose.question() for _ in range(_ROUNDS)]
                turns = [
                    [milliseconds(one.call, "recall", query=text) for one in (by_meaning, by_words)]
                    for text in questions
                ]
                met &= report(f"with the model, {root.name} pages", *map(list, zip(*turns, strict=True)), 2, "words")
                met &= within(f"peak memory in MB with the model, {root.name}", peak_megabytes(by_meaning), megabytes)
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs=2, default=[10_000, 100_000])
    options = parser.parse_args()
    compileall.compile_dir(ROOT / "vaultmem", quiet=1)
    with scratch() as home:
        config.set_user_key("sync.auto", False)
        sys.exit(not measure(home, options.pages))
