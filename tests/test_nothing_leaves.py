"""Only the remote is contacted, and only vaultmem's own folders are written to."""

import json
import os
import re
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from tests.helpers import MODELS, PROGRAM, ROOT, Server, eventually, git, git_commit, run, save, use_models
from tests.servers import PASSWORD, http_remote
from vaultmem.index.vectors import download
from vaultmem.settings import config

_CHANGES = "creat|mkdir|mkdirat|mknod|mknodat|rename|renameat2?|link|linkat|symlink|symlinkat|truncate|unlink|unlinkat"
_WRITE = re.compile(rf"^(?:(?:{_CHANGES})\(.*|open(?:at2?)?\(.*O_(?:WRONLY|RDWR|CREAT).*) = \d", re.M)
_PATH = re.compile(r'(?:<([^<>]*)>, )?"([^"]*)"')


@pytest.mark.parametrize("library", ["onnxruntime", "huggingface_hub"])
def test_a_librarys_telemetry_is_off_before_it_loads(vault, home, tmp_path, library):
    report = (
        "import os, sys\nprint(os.environ.get('ORT_DISABLE_TELEMETRY'), os.environ.get('HF_HUB_DISABLE_TELEMETRY'))"
    )
    save(tmp_path, f"stand-in/{library}.py", f"{report}\nsys.stdout.flush()\nos._exit(0)\n")
    for name in ("model.onnx", "tokenizer.json"):
        save(tmp_path, f"model/{name}", "")
    vault.remember("Queue: retries five times")
    if library == "onnxruntime":
        config.set_user_key("semantic", str(tmp_path / "model"))
    on = {"PYTHONPATH": str(tmp_path / "stand-in"), "ORT_DISABLE_TELEMETRY": "0", "HF_HUB_DISABLE_TELEMETRY": "0"}
    assert run("index", env=on).stdout == "1 1\n"


def working_day(url):
    """What a person, an agent and its hooks do. It runs as a program of its own, under strace."""

    def command(*arguments, input=b""):
        done = run(*arguments, input=input)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def hook(event, **fields):
        payload = {"hook_event_name": event, "session_id": "day", "cwd": os.getcwd(), **fields}
        return command("hook", input=json.dumps(payload).encode())

    for step in (["init", "../vault"], ["remote", url], ["remember", "Queue: `MAX_TRIES` is 5"], ["sync"], ["index"]):
        command(*step)
    with Server(None, "claude-code", command=[PROGRAM, "mcp"]) as agent:
        hook("SessionStart", source="startup")
        agent.call("remember", entity="Garage", fact="the automobile is parked underground")
        eventually(lambda: "automobile" in agent.call("recall", query="where is the car?"), 120)
        hook("UserPromptSubmit", prompt="how often does the queue retry a job?")
        hook("PostToolUse", tool_name="Read", tool_input={"file_path": "jobs.py"})
        agent.call("vault", action="sync")
        hook("Stop")
    hook("SessionEnd")
    for step in ("status", "check", "consolidate", "doctor", "sync"):
        command(step)


@pytest.mark.e2e
def test_a_working_day_with_the_model(home, shop, bare, tmp_path, tmp_path_factory, monkeypatch):
    strace = shutil.which("strace") or pytest.skip("strace is not on PATH; `make e2e` installs it")
    use_models(monkeypatch)
    download.download(config.DEFAULT_MODEL)
    save(shop, "jobs.py", "MAX_TRIES = 5\n")
    git_commit(shop)
    temporary = tmp_path_factory.mktemp("t")  # short, so that a socket fits
    (tmp_path / "trace").mkdir()
    env = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name and name != "VAULTMEM_HOME"}
    env |= {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1", "TMPDIR": str(temporary)}
    with http_remote(bare) as url:
        day = f"from tests.test_nothing_leaves import working_day; working_day({url!r})"
        git(
            home,
            "config",
            "--global",
            "credential.helper",
            f"!f() {{ echo username=ada; echo password={PASSWORD}; }}; f",
        )
        options = ["-ff", "-y", "-s", "500", "-o", tmp_path / "trace/process", "-e", "trace=%network,%file"]
        subprocess.run([strace, *options, sys.executable, "-c", day], env=env, check=True, timeout=900)
    trace = "".join(file.read_text(errors="replace") for file in (tmp_path / "trace").iterdir())
    assert "onnxruntime_pybind11_state" in trace and "automobile" in git(bare, "log", "-p", "main")

    calls = re.findall(r"^(?:connect|sendto|sendmsg|sendmmsg)\(.*sa_family=AF_INET.*", trace, re.M)
    contacted = {re.search(r'htons\((\d+)\).*?"([^"]+)"', call).groups() for call in calls}
    assert contacted == {(str(urlsplit(url).port), "127.0.0.1")}

    own = [shop.parent / "vault", *(home / one / "vaultmem" for one in (".config", ".cache", ".local/state"))]
    allowed = tuple(f"{folder}/" for folder in (*own, MODELS, temporary, "/dev"))
    written = {os.path.join(*found) for call in _WRITE.findall(trace) for found in _PATH.findall(call)}
    outside = {path for path in written if os.path.isabs(path) and not f"{os.path.normpath(path)}/".startswith(allowed)}
    assert (len(written) > 50, os.listdir(temporary)) == (True, [])
    assert {path for path in outside if not any(folder.is_relative_to(path) for folder in own)} == set()
