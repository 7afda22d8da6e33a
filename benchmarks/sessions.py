"""`import --sessions` on 1 GB of transcripts: its time against a plain `json.loads` pass, and its memory."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.common import Prose, report, scratch
from tests.helpers import PROGRAM, git
from tests.importers.sessions import edited, lines, ran, sample
from vaultmem import Vault

_BYTES, _FILE_BYTES, _MAX_MEGABYTES = 1 << 30, 2 << 20, 200
_PLAIN = """import json, pathlib, sys
for file in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    for line in open(file, "rb"):
        json.loads(line)"""


def make_transcripts(home: Path, project: Path) -> None:
    """Repeat each client's real session. Between Claude Code's go file reads, and a fix of one of 2,000 errors."""
    prose = Prose()
    errors = [f"KeyError: no {prose.words(3)} in the table" for _ in range(2000)]
    texts = ["\n".join(prose.sentence() for _ in range(size)) for size in (5, 20, 60, 200)]
    for number in range(_BYTES // _FILE_BYTES):
        client, place = ("codex", ".codex/sessions/2026/12/26") if number % 3 else ("claude", ".claude/projects/-shop")
        (file := home / place / f"rollout-{number}.jsonl").parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as stream:
            while stream.tell() < _FILE_BYTES:
                stream.write(sample(client, project))
                if client == "claude":
                    reads = [("Read", {"file_path": "a.py"}, text, False) for text in texts]
                    failure = ran("pytest", f"{texts[0]}\n{prose.chance.choice(errors)}", 1)
                    stream.write(lines(project, *reads, failure, edited("a.py"), ran("pytest")).encode())


def measured(*command: str | Path, cwd: Path) -> tuple[float, float, bytes]:
    """Return a command's milliseconds, its peak memory in MB, and its output."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return (time.perf_counter() - start) * 1000, usage.ru_maxrss / 1024, output


def main() -> bool:
    with scratch() as home:
        git(home, "init", "-q", project := home / "shop")
        make_transcripts(home, project)
        Vault.init(home / "vault").close()
        os.sync()
        plain = measured(sys.executable, "-c", _PLAIN, home, cwd=home)[0]
        first, memory, output = measured(PROGRAM, "import", "--sessions", "--json", cwd=project)
        second = measured(PROGRAM, "import", "--sessions", cwd=project)[0]
        print(f"  {json.loads(output)['sessions']}\n  peak memory {memory:.0f} MB   goal {_MAX_MEGABYTES}")
        met = report("first run", [first], [plain], 2, "json.loads")
        report("second run", [second], [plain], None, "json.loads")
    return met and memory < _MAX_MEGABYTES


if __name__ == "__main__":
    sys.exit(not main())
