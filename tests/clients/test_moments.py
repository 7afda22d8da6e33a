"""In the real clients, memory is in the model's next request."""

from pathlib import Path

import pytest

from tests.clients.laptop import say, shell
from tests.helpers import PROGRAM, save

pytestmark = pytest.mark.e2e


@pytest.mark.parametrize("by_url", [False, True], ids=["local", "url"])
@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_failing_command_and_a_file_read(laptop, client, by_url):
    # As pages, which a briefing leaves out.
    save(laptop.vault, "Venv.md", "`ModuleNotFoundError: No module named 'walrus'` goes away after make deps.")
    save(laptop.vault, "Rounding.md", "src/price.py rounds half to even.")
    laptop.vaultmem("remember", "Git: never force-push", "--pin", *["--general"] * by_url)
    laptop.vaultmem("index", "--no-model")
    file = save(laptop.project, "src/price.py", "import walrus\n")
    if by_url:
        laptop.env["VAULTMEM_TOKEN"], laptop.beside = "a-token-for-the-tests", [PROGRAM, "serve"]
    laptop.vaultmem("install", client, *["--url", "http://127.0.0.1:7878"] * by_url)
    read = {"tool": "Read", "input": {"file_path": str(file)}}
    steps = shell(client, "python3 -c 'import walrus'"), read if client == "claude" else shell(client, f"cat {file}")
    requests = laptop.session(client, "Hello", *steps, *steps, say())
    assert [request.count("never force-push") for request in requests] == [1] * 5
    assert [request.count("after make deps") for request in requests] == [0, 1, 1, 1, 1]
    assert [request.count("half to even") for request in requests] == [0, 0, 1, 1, 1]


def test_a_subagent_of_claude_code_starts_with_the_pinned_rules(laptop):
    laptop.vaultmem("remember", "Git: never force-push", "--pin")
    laptop.vaultmem("install", "claude")
    task = {"description": "Count", "prompt": "Count the walruses", "subagent_type": "general-purpose"}
    requests = laptop.session("claude", "Hello", {"tool": "Agent", "input": task})
    (own,) = [request for request in requests if "Ask it before you start, or when stuck" in request]
    assert "never force-push" in own
    assert "Count the walruses" in own


@pytest.mark.parametrize("server", ["late", "killed", "absent"])
@pytest.mark.parametrize("client", ["claude", "codex"])
def test_memory_comes_whatever_becomes_of_the_server(laptop, client, server):
    save(laptop.vault, "Venv.md", "`ModuleNotFoundError: No module named 'walrus'` goes away after make deps.")
    save(laptop.vault, "Rounding.md", "src/price.py rounds half to even.")
    file = save(laptop.project, "src/price.py", "import walrus\n")
    save(laptop.vault, "Queue.md", "The job queue retries five times with backoff.")
    laptop.vaultmem("remember", "Git: never force-push", "--pin")
    laptop.vaultmem("index", "--no-model")
    laptop.vaultmem("install", client)
    pid = laptop.project / "server.pid"
    start = {"late": "time.sleep(9)", "killed": "", "absent": "os._exit(1)"}[server]
    script = f"""import os, sys, time
if sys.argv[-1] == "mcp":
    open({str(pid)!r}, "w").write(str(os.getpid()))
    {start}"""
    folder = save(laptop.project.parent, "startup/sitecustomize.py", script).parent
    if client == "codex":  # which passes its servers only a few variables
        with Path(laptop.env["HOME"], ".codex/config.toml").open("a", encoding="utf-8") as config:
            config.write(f'\n[mcp_servers.vaultmem.env]\nPYTHONPATH = "{folder}"\n')
    laptop.env["PYTHONPATH"] = str(folder)
    first = shell(client, f"kill -9 $(cat {pid})" if server == "killed" else "true")
    failing = shell(client, "python3 -c 'import walrus'")
    read = {"tool": "Read", "input": {"file_path": str(file)}} if client == "claude" else shell(client, f"cat {file}")
    requests = laptop.session(client, "Does the job queue retry with backoff?", first, failing, read, say())
    assert pid.exists()
    assert [requests[0].count(words) for words in ("never force-push", "five times")] == [1, 1]
    assert requests[-1].count("after make deps") == 1
    assert requests[-1].count("half to even") == ((client, server) != ("claude", "absent"))
