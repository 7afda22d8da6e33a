"""The MCP server, and running it over stdio."""

import gc
import json
import os
import signal
import threading
from typing import TYPE_CHECKING, Any

import anyio
from mcp import MCPError, types
from mcp.server import Server
from pydantic import ValidationError

from vaultmem import __version__
from vaultmem.background.manager import Background
from vaultmem.errors import VaultError
from vaultmem.mcp import arguments, instructions, stdio
from vaultmem.mcp.callers import Callers
from vaultmem.mcp.tools import TOOLS, Tool, input_schema
from vaultmem.replies import parts
from vaultmem.vault import Vault

if TYPE_CHECKING:
    from vaultmem.memory.front import Memory

_HANDSHAKE_SECONDS = 0.5  # background work waits this long, unless a request comes first
_INGEST = types.Prompt(
    name="ingest",
    description="File a source (a path, a URL or pasted text) in the vault.",
    arguments=[types.PromptArgument(name="source", description="What to file", required=False)],
)


def build_server(callers: Callers, background: Background) -> Server[Any]:
    def call_as(context: Any, params: types.CallToolRequestParams) -> tuple[str, bool]:
        client, meta = context.session.client_params, context.meta or {}
        agent = client.client_info.name if client and client.client_info else "mcp"
        request = context.request
        with callers.over_http(request.headers, meta, agent) if request else callers.over_stdio(meta, agent) as memory:
            return _call(memory, background, params)

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_definition(tool) for tool in TOOLS.values()])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        text, failed = await anyio.to_thread.run_sync(call_as, context, params)
        content: list[types.ContentBlock] = [
            types.TextContent(type="text", text=part) for part in (text, *background.take_news())
        ]
        return types.CallToolResult(content=content, is_error=failed)

    async def list_prompts(context: Any, params: Any) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[_INGEST])

    async def get_prompt(context: Any, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name != _INGEST.name:
            raise MCPError(types.INVALID_PARAMS, f"No prompt {params.name!r}. The only one is ingest.")
        text = types.TextContent(type="text", text=instructions.ingest((params.arguments or {}).get("source", "")))
        return types.GetPromptResult(
            description=_INGEST.description, messages=[types.PromptMessage(role="user", content=text)]
        )

    return Server(
        "vaultmem",
        version=__version__,
        instructions=instructions.instructions(background.known_map(), background.capture_mode()),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )


def preamble(vault: Vault) -> str:
    """What every session pays for: the instructions, the map and the tools' definitions."""
    tools = [_definition(tool).model_dump(by_alias=True, exclude_none=True) for tool in TOOLS.values()]
    return instructions.instructions(vault.map()) + json.dumps(tools, separators=(",", ":"))


def _definition(tool: type[Tool]) -> types.Tool:
    # A write is not destructive: it is merged, refuses to drop text unasked, and can be undone.
    hints: dict[str, Any] = {
        "read_only_hint": tool.read_only,
        "destructive_hint": tool.removes,
        "open_world_hint": tool.reaches_network,
    }
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=input_schema(tool),
        annotations=types.ToolAnnotations(**hints),
    )


def _call(memory: "Memory", background: Background, params: types.CallToolRequestParams) -> tuple[str, bool]:
    """The reply, and whether it is a refusal."""
    background.start()
    tool = TOOLS.get(params.name)
    if tool is None:
        return f"No tool {params.name!r}. The tools are: {', '.join(TOOLS)}.", True
    try:
        call = arguments.parse(tool, params.arguments or {})
    except ValidationError as error:
        faults = {str(fault["loc"][0]) if fault["loc"] else "arguments": fault["msg"] for fault in error.errors()}
        listed = "; ".join(f"`{name}`: {message}" for name, message in faults.items())
        return f"Wrong arguments. {listed}. `{tool.name}` takes: {', '.join(tool.model_fields)}.", True
    try:
        reply = call.reply(memory)
    except VaultError as error:
        return parts.capped(str(error)), True
    if call.writes:
        background.after_write()
    return reply, False


def serve(vault: Vault) -> None:
    """Until the input closes, or the client ends the process."""
    background = Background(vault._store)
    server = build_server(Callers(vault), background)

    def leave(*_: object) -> None:
        # The thread that reads the input cannot be interrupted. A write that is cut off recovers itself.
        background.stop()
        os._exit(0)

    async def run() -> None:
        async with stdio.streams() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, leave)
    gc.freeze()  # or every full collection would walk the SDK's thousands of classes
    gc.enable()
    starter = threading.Timer(_HANDSHAKE_SECONDS, background.start)
    starter.start()
    try:
        anyio.run(run)
    finally:
        starter.cancel()
        background.stop()
