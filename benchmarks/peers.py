"""vaultmem beside qmd and basic-memory, where those are on PATH. All of it runs in a namespace with only loopback."""

import argparse
import compileall
import json
import os
import random
import shutil
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

from benchmarks import data
from benchmarks.cases import REPORTING
from benchmarks.common import milliseconds, report, scratch
from benchmarks.peer_tools import BasicMemory, Qmd, Tool, Vaultmem
from benchmarks.quality import asked, hits
from tests.helpers import ROOT

_QUERIES, _COLD_QUERIES = 60, 15


def speed(folder: Path, source: Path, peer: type[Tool], goals: tuple[float | None, ...], indexings: int) -> bool:
    """The queries are page names that hold only letters and spaces."""
    print(f"{source.name}, beside {peer.name}")
    tools = [kind(source, folder / source.name) for kind in (Vaultmem, peer)]
    names = sorted(
        {page.stem for page in source.rglob("*.md") if page.stem.replace(" ", "").isalpha() and len(page.stem) < 30}
    )
    queries = random.Random(1).choices(names, k=_QUERIES)

    def compared(what: str, turns: list[list[float]], goal: float | None) -> bool:
        return report(what, *map(list, zip(*turns, strict=True)), goal, peer.name)

    met = compared("full index", [[milliseconds(tool.index) for tool in tools] for _ in range(indexings)], goals[0])
    cold = [[milliseconds(tool.search, query) for tool in tools] for query in queries[:_COLD_QUERIES]]
    met &= compared("search from a new process", cold, goals[1])
    with ExitStack() as stack:
        pairs = [(tool, stack.enter_context(tool.server())) for tool in tools]
        for query in random.Random(2).choices(names, k=_QUERIES * 2):
            for tool, server in pairs:
                tool.ask(server, query)
        warm = [[milliseconds(tool.ask, server, query) for tool, server in pairs] for query in queries]
        for tool, server in pairs:
            told = server.hello.get("instructions", "") + json.dumps(
                server.request("tools/list")["tools"], separators=(",", ":")
            )
            print(f"  {tool.name}: {data.true_count()(told):,} tokens of instructions and tools")
    return met & compared("warm search over MCP", warm, goals[2])


def quality(folder: Path, kind: type[Tool], name: str, models: Path | None) -> None:
    """Each tool's own page search over MCP, in each of its modes, on the questions of `benchmarks.quality`."""
    sources, found = data.question_vaults(folder, name), {}
    for label, own in asked(name, REPORTING).items():
        tool = kind(sources[label], folder / "quality" / name / label, models)
        tool.index()
        with tool.server() as server:
            for case in own:
                for mode, paths in tool.rankings(server, case.question, 5).items():
                    # A path that the tool has respelled would count as a miss.
                    assert all((tool.root / path).is_file() for path in paths), paths
                    found.setdefault(mode, []).append((case, paths))
    for mode, rankings in found.items():
        told = "  ".join(f"{field} {value:.1f}" for field, value in hits(rankings).items())
        print(f"  {name}, {len(rankings)} questions  {f'{kind.name}, {mode}':<42}{told}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=["qmd", "basic-memory", "quality"])
    parser.add_argument("--sets", nargs="+", default=["locomo", "lessons"])
    parser.add_argument("--tools", nargs="+", default=["vaultmem", "qmd", "basic-memory"], help="for quality")
    parser.add_argument("--models", type=Path, help="the folder of `benchmarks.peer_models`; without it, words only")
    options = parser.parse_args()
    data.require()
    if not (installed := [kind for kind in (Qmd, BasicMemory) if shutil.which(kind.program)]):
        sys.exit(print("Skipped: neither qmd nor basic-memory is on PATH."))
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        unshare = ["unshare", "-rn" if os.geteuid() else "-n", sys.executable, "-m", __spec__.name, *sys.argv[1:]]
        kept = {name: os.environ[name] for name in ("PATH", "HOME", "HF_HOME") if name in os.environ}
        os.execvpe(unshare[0], unshare, kept | {"DATA": str(data.DATA), "LANG": "C.UTF-8", "HF_HUB_OFFLINE": "1"})
    compileall.compile_dir(ROOT / "vaultmem", quiet=1)
    met = True
    with scratch() as home:
        if Qmd in installed and "qmd" in options.parts:
            met = speed(home / "run", data.real_vaults(home, "knowledge-garden")[0], Qmd, (0.75, 0.5, 0.7), 3)
        if BasicMemory in installed and "basic-memory" in options.parts:  # it is too slow to index the larger vault
            speed(home / "run", data.real_vaults(home, "kepano*")[0], BasicMemory, (None,) * 3, 1)
        for set_name in options.sets if "quality" in options.parts else ():
            for tool_kind in (kind for kind in (Vaultmem, *installed) if kind.name in options.tools):
                quality(home, tool_kind, set_name, options.models and options.models.resolve())
    sys.exit(not met)
