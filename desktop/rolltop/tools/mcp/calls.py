"""Carries out a call of the `mcp` tool: finds a server's tool, or calls it."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any

from rolltop.core.entries import Image, ToolSpec
from rolltop.core.errors import RolltopError
from rolltop.core.text import counted
from rolltop.tools.mcp.content import bounded, read_blocks, with_pdfs_read
from rolltop.tools.mcp.elicitation import Elicitation
from rolltop.tools.mcp.listing import find_tools, schema
from rolltop.tools.mcp.server import McpServer
from rolltop.tools.tool import CallOutput, ToolContext, ToolError
from rolltop.workspace.secrets.placeholder import PLACEHOLDER_REFUSAL, holds_placeholder

UsableServers = Callable[[], Awaitable[list[McpServer]]]
AFTER_PAGE = "[Call it again when the user says that they are done on that page.]"


async def find_or_call(usable: UsableServers, tool: str, arguments: object, find: str, call: ToolContext) -> CallOutput:
    if (find and (tool or arguments)) or (arguments and not tool):
        raise ToolError("Nothing was done. Give `tool` with its `arguments` to call one, or `find` alone.")
    servers = await usable()
    if not servers:
        raise ToolError("No MCP server is set up, or trusted. Use the other tools.")
    try:
        if _is_call(tool, arguments, servers):
            return await _call(usable, *await _locate(tool, servers), _given(arguments), call)
        words = tool or find
        faults = await _start([s for s in servers if s.name == words] or [s for s in servers if s.catalog is None])
        return CallOutput("\n".join([find_tools(words, servers), *faults]), "listed")
    finally:
        for server in servers:
            call.workspace.masks.learn_environment(server.secrets)


async def meant_call(usable: UsableServers, tool: str, arguments: object) -> tuple[str, str, dict[str, Any]] | None:
    """Returns the server, the tool and the arguments that a call means, or None if it only lists tools."""
    servers = await usable()
    if not (servers and _is_call(tool, arguments, servers)):
        return None
    server, found = await _locate(tool, servers)
    return server.name, found.name, _given(arguments)


def _is_call(tool: str, arguments: object, servers: list[McpServer]) -> bool:
    return bool(tool and (arguments or all(server.name != tool for server in servers)))


async def _start(servers: list[McpServer]) -> list[str]:
    """Starts servers, and returns the errors of those that failed."""
    outcomes = await asyncio.gather(*(server.ready() for server in servers), return_exceptions=True)
    return [str(outcome) for outcome in outcomes if isinstance(outcome, RolltopError)]


async def _locate(typed: str, servers: list[McpServer]) -> tuple[McpServer, ToolSpec]:
    """Finds a tool by `server/tool`, by `mcp__server__tool`, or by a name that only one server has."""
    typed = typed.strip().removeprefix("mcp__")
    named = [(s, typed.removeprefix(s.name + mark)) for s in servers for mark in ("/", "__", ".", ":")]
    candidates = [pair for pair in named if pair[1] != typed] or [(server, typed) for server in servers]

    def matches() -> list[tuple[McpServer, ToolSpec]]:
        return [(server, tool) for server, name in candidates for tool in server.tools if tool.name == name]

    if off := [server.name for server, name in candidates if name in server.tools_off and not matches()]:
        raise ToolError(f"The user has turned this tool of {off[0]} off. Go on without it.")
    faults = [] if matches() else await _start([s for s, _ in candidates if s.catalog is None or len(candidates) == 1])
    if len(matches()) != 1:
        raise ToolError("\n".join(faults) or f"{typed[:200]} does not name one tool.\n{find_tools(typed, servers)}")
    return matches()[0]


def _given(arguments: object) -> dict[str, Any]:
    try:
        given = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
    except ValueError:
        given = None
    if not isinstance(given, dict):
        raise ToolError("`arguments` must be a JSON object.")
    return given


async def _call(
    usable: UsableServers, server: McpServer, tool: ToolSpec, given: dict[str, Any], call: ToolContext
) -> CallOutput:
    name = f"{server.name}/{tool.name}"
    subject = f"{name} {json.dumps(given, indent=2, ensure_ascii=False)}"
    if holds_placeholder(subject):  # a server may write it to a file
        raise ToolError(PLACEHOLDER_REFUSAL)
    reason = "An MCP server works outside the sandbox."
    await call.gate.other(f"mcp:{name.replace('*', '_')}", "Call this MCP tool?", subject, reason)
    if server not in await usable() or tool.name in server.tools_off:  # the question may have been open for long
        raise ToolError(f"The server {server.name} was changed meanwhile. Call it again.")
    await call.host.before_change()

    def mask(text: str) -> str:
        call.workspace.masks.learn_environment(server.secrets)
        return call.gate.mask(server.tokens.hide(text))

    def progress(text: str) -> None:
        call.host.show(call.id, mask(text) + "\n")

    questions = Elicitation(server.name, call, mask)
    result = await server.request(lambda connection: connection.call(tool.name, given, progress), questions.answer)
    blocks = await with_pdfs_read(result.get("content", ()), call.workspace.supervisor)
    text, images = await asyncio.to_thread(_contents, result | {"content": blocks}, call)
    if result.get("isError"):
        opened = [(await questions.answer(page))["action"] == "accept" for page in result.get("pages", ())]
        advice = AFTER_PAGE * all(opened) if opened else f"\n{schema(server, tool)}"
        return CallOutput(text, f"{name} failed", "error").with_note(*questions.notes, advice)
    summary = f"{name}: {counted(text.count(chr(10)) + 1, 'line')}"
    return CallOutput(text, summary, images=images).with_note(*questions.notes)


def _repeats(structured: Any, texts: list[str]) -> bool:
    """Whether the texts hold all of a result's structured content, which most servers send both ways."""

    def parsed(text: str) -> Any:
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return text

    values = list(map(parsed, texts))
    forms = [*texts, *values, texts, values] if texts else []
    wrapped = list(structured.values()) if isinstance(structured, dict) and len(structured) == 1 else []
    return any(data in forms for data in [structured, *wrapped])  # SDKs wrap a plain value, as in {"result": 3}


def _contents(result: dict[str, Any], call: ToolContext) -> tuple[str, tuple[Image, ...]]:
    texts, images = read_blocks(result.get("content", ()), call.blobs, call.host.model.vision)
    if "structuredContent" in result and not _repeats(result["structuredContent"], texts):
        texts.append(json.dumps(result["structuredContent"], ensure_ascii=False))
    return bounded(texts) or ("[An image]" if images else "[No output]"), images
