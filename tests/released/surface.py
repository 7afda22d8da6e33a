"""What the manual shows, as lines of text: commands, MCP tools, Python calls, routes and the JSON that they give."""

import contextlib
import inspect
import json
import shlex
from pathlib import Path

import click
from click.testing import CliRunner

import vaultmem
from tests.helpers import TOPIC, git, save
from tests.web.serving import Served
from vaultmem.cli import cli

FILE = Path(__file__).with_name("surface.txt")
ROUTINE = "---\nid: backup\ntitle: Back up\ntype: runbook\ntrigger_phrases: [back up the shop]\n---\n1. Copy it.\n"
# In an order that gives every list an item.
SESSION = """\
status | conflicts | lint | doctor | map | index | recall redis | search redis | read Queue | history | diff
inspect Redis | inspect | inbox | vaults | stats | loop status | consolidate --dry-run | bench questions.jsonl | upgrade
resolve Queue | write Cache -m Add --file page.md | edit Cache -m More --append text | move Cache Store | undo
remember Redis 'runs on port 6381' | episode observe slow | episode end --outcome done
inbox accept --kind lesson | inbox drop all | remember Redis lasts --auto | inbox accept all
write Spare -m Add --file page.md | merge Spare Cache | forget Cache
add card.md | promote deploy --to skills | reject restart | supersede reboot --by backup | loop end --session one
loop start Clean --task sweep --session two | export exported | import wiki | remote | sync | review on
edit Queue -m More --append text | review | install claude --dry-run | uninstall claude --dry-run
serve --print-service systemd | clone remote.git cloned | init new"""
READS = (
    *("pages/Queue", "search?q=redis&type=entity&limit=1", "search?tag=ops", "history", "diff"),
    *("recall?q=redis", "recall?q=redis&keywords=port&entity=Redis&min_confidence=0.1&budget=900&visit=false"),
    *("pages/Queue?section=Retries", "history?page=Queue&limit=1", "diff?commit=HEAD~1", "graph", "settings"),
)
# Their keys or items are the user's data, or depend on the day.
OPEN_ENDED = ("types", "by_type", "by_agent", "by_project", "agents", "projects")


def released():
    return set(FILE.read_text(encoding="utf-8").splitlines()) if FILE.exists() else set()


def current(vault):
    """Every line of today's surface. It changes the vault, which is one that `stored.unpack` gave."""
    save(vault, "Broken.md", "---\na: [\n---\n[[Nowhere]]\n")
    return {*_commands(), *_python(), *_served(vault), *_printed(vault)}


def _commands():
    context = click.Context(cli)
    commands = {"vaultmem": cli} | {name: cli.get_command(context, name) for name in cli.list_commands(context)}
    for name, command in commands.items():
        if command.hidden:
            continue
        yield f"command {name}"
        arguments = [param for param in command.params if isinstance(param, click.Argument)]
        for param in (param for param in command.params if not getattr(param, "hidden", False)):
            spellings = [f"argument {arguments.index(param) + 1}"] if param in arguments else param.opts
            kind = "flag" if getattr(param, "is_flag", False) else "value"
            for spelling in spellings:
                yield f"command {name}: {spelling} ({kind})"
                yield from (f"command {name}: {spelling} = {choice}" for choice in getattr(param.type, "choices", ()))
                if param.multiple or param.nargs == -1:
                    yield f"command {name}: {spelling} repeats"
                if isinstance(param.default, str | int) and param.default:
                    yield f"command {name}: {spelling} defaults to {param.default}"
            if param.required:
                yield f"command {name}: requires {spellings[0]}"


def _python():
    for name in vaultmem.__all__:
        yield from (f"python {name}: is a {base.__name__}" for base in getattr(vaultmem, name).__mro__[:-1])
    for name, member in inspect.getmembers(vaultmem.Vault):
        if not name.startswith("_") or name in ("__init__", "__enter__", "__exit__"):
            yield f"python Vault.{name}"
            if inspect.isroutine(member) and name != "__exit__":
                yield from (f"python Vault.{name}: {line}" for line in _parameters(member))


def _parameters(function):
    parameters = [found for found in inspect.signature(function).parameters.values() if found.name != "self"]
    for position, parameter in enumerate(parameters, 1):
        yield f"takes {parameter.name}"
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"{parameter.name} is argument {position}"
        if parameter.default is parameter.empty:
            yield f"requires {parameter.name}"
        else:
            yield f"{parameter.name} defaults to {parameter.default!r}"


def _served(vault):
    with Served(vault) as server:

        def mcp(method):
            message = {"jsonrpc": "2.0", "id": 1, "method": method}
            headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
            return server.request("POST", "/mcp", message, headers).json["result"]

        for tool in mcp("tools/list")["tools"]:
            yield f"tool {tool['name']}"
            yield from (f"tool {tool['name']}: {line}" for line in _schema(tool["inputSchema"]))
        for prompt in mcp("prompts/list")["prompts"]:
            yield from (f"prompt {prompt['name']}: takes {argument['name']}" for argument in prompt["arguments"])
        calls = [
            *(("GET", f"/api/{path}", None) for path in (*READS, "session", "pages/Nowhere")),
            ("PUT", "/api/pages/Put", {"content": TOPIC, "summary": "Add", "base_rev": None, "force": False}),
            ("PUT", "/api/pages/Put", {"content": TOPIC}),
            ("PUT", "/api/settings", {}),
            ("POST", "/api/session", {"token": server.token}),
            ("DELETE", "/api/session", None),
        ]
        for method, path, body in calls:
            answer = server.request(method, path, body)
            yield f"route {method} {path}: answers {answer.status}"
            if "json" in answer.headers.get("Content-Type", ""):
                yield from (f"route {method} {path.partition('?')[0]}: gives {key}" for key in _keys(answer.json))


def _schema(schema):
    yield from (f"requires {name}" for name in schema.get("required", ()))
    for name, field in schema["properties"].items():
        yield f"takes {name} ({field['type']})"
        yield from (f"{name} = {choice}" for choice in field.get("enum", ()))
        if "default" in field:
            yield f"{name} defaults to {field['default']}"


def _printed(vault):
    home = vault.parent
    save(home, "questions.jsonl", json.dumps({"question": "How many tries?", "pages": ["Queue"]}))
    save(home, "page.md", f"{TOPIC}Keys last an hour.\n")
    save(home, "card.md", ROUTINE)
    save(home, "wiki/Imported.md", "From elsewhere.\n")
    git(vault, "config", "user.name", "Pat")
    for line in SESSION.replace("\n", " | ").split(" | "):
        result = CliRunner().invoke(cli, [*shlex.split(line), "--json"], catch_exceptions=False)
        assert result.stdout, f"{line}: {result.stderr}"
        yield from (f"json {line.split()[0]}: gives {key}" for key in _keys(json.loads(result.stdout)))
    with contextlib.chdir(home / "shop"):
        result = CliRunner().invoke(cli, ["check", "--json"], catch_exceptions=False)
    yield from (f"json check: gives {key}" for key in _keys(json.loads(result.stdout)))


def _keys(value, prefix=""):
    """The path of every key, such as `passages[].path`, with the kind of its value unless that is null."""
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{prefix}[]")
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield (path := f"{prefix}.{key}".lstrip("."))
            if inner is not None:
                yield f"{path} ({'number' if type(inner) in (int, float) else type(inner).__name__})"
            if key not in OPEN_ENDED:
                yield from _keys(inner, path)
