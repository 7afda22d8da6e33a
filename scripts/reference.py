"""Print docs/reference.md from the commands, the tools and the `Vault` class themselves."""

import dataclasses
import inspect
import re
import sys
from collections.abc import Iterator

import click

import vaultmem
from vaultmem.cli import cli
from vaultmem.mcp.tools import TOOLS, input_schema
from vaultmem.results import memory as memory_results
from vaultmem.results import pages, recall

INTRODUCTION = """\
# Reference

<!-- Made by `make docs`. Edit the help texts and docstrings, not this file. -->

- [Commands](#commands)
- [MCP tools](#mcp-tools)
- [Python](#python)
- [Results](#results)

## Commands

Every command but `mcp` takes `--json`, which prints its [result](#results).
The exit code is 0 on success, 1 for a refusal or failure, and 2 for wrong usage.
"""
TOOL_NOTES = """\
## MCP tools

`vaultmem mcp` serves these over stdio, and `vaultmem serve` over HTTP. Replies are plain text, and
a refusal has `isError` set. The
client's name becomes the `Agent:` of its commits. Bold arguments are required. The one prompt,
`ingest(source)`, walks an agent through filing a source.

| Tool | Arguments | What it does |
|---|---|---|"""
PYTHON_NOTES = """\
## Python

```python
from vaultmem import Vault

with Vault("~/vault", agent="my-script") as vault:
    page = vault.read("Job Queue")
    vault.edit(page.path, "Raise the limit", old="3 tries", new="5 tries", base_rev=page.rev)
```

`Vault` and the errors are the public interface. Every submodule is internal.
"""


def commands() -> Iterator[str]:
    root = click.Context(cli, info_name="vaultmem", terminal_width=100)
    yield f"```text\n{cli.get_help(root)}\n```\n"
    for name, command in cli.commands.items():  # the help above has loaded them all
        if not command.hidden:
            text = command.get_help(click.Context(command, parent=root, info_name=name))
            yield f"### {name}\n\n```text\n" + re.sub(r"\n +--help .*", "", text) + "\n```\n"


def tools() -> Iterator[str]:
    for name, tool in TOOLS.items():
        schema = input_schema(tool)
        arguments = (
            f"**`{argument}`**" if argument in schema.get("required", ()) else f"`{argument}`"
            for argument in schema["properties"]
        )
        yield f"| `{name}`{' (read-only)' if tool.read_only else ''} | {', '.join(arguments)} | {tool.description} |"


def methods() -> Iterator[str]:
    yield "| Call | Returns | What it does |\n|---|---|---|"
    for name in [*vars(vaultmem.Vault), *vars(vaultmem.Vault.__base__)]:
        member = getattr(vaultmem.Vault, name)
        if inspect.isroutine(member) and (name == "__init__" or not name.startswith("_")):
            signature = inspect.signature(member)
            bare = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"]
            call = "Vault" if name == "__init__" else f"Vault.{name}" if inspect.ismethod(member) else name
            returned = signature.return_annotation
            result = (
                " or ".join(f"`{kind}`" for kind in re.findall(r"\.(\w+)", returned))
                if isinstance(returned, str)
                else ""
            )
            yield f"| `{call}{inspect.Signature(bare)}` | {result} | {member.__doc__} |"
    yield "\n| Error | Meaning |\n|---|---|"
    for name in vaultmem.__all__:
        if name.endswith("Error"):
            yield f"| `{name}` | {getattr(vaultmem, name).__doc__} |"


def result_fields() -> Iterator[str]:
    yield "\n## Results\n\nFrozen objects, whose fields are also the keys of `--json`. `init` and `clone` print `path`,"
    yield "`pages` and `held`. `remember`, `add`, `reject` and `supersede` print a `Stored`; `import` and `export` a"
    yield "`Transfer`.\n\n| Result | Fields |\n|---|---|"
    for name, kind in (vars(recall) | vars(pages) | vars(memory_results)).items():
        if dataclasses.is_dataclass(kind):
            fields = (
                f"`{field.name}`"
                + "".join(f" ({inner})" for inner in re.findall(r"results\.\w+\.(\w+)", str(field.type)))
                for field in dataclasses.fields(kind)
            )
            yield f"| `{name}` | {', '.join(fields)} |"


if __name__ == "__main__":
    parts = [INTRODUCTION, *commands(), TOOL_NOTES, *tools(), "", PYTHON_NOTES, *methods(), *result_fields(), ""]
    sys.stdout.buffer.write("\n".join(parts).encode())
