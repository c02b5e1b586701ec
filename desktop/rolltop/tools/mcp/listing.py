"""Describes MCP tools to the model: a short list in the prompt, and full schemas on request."""

import json
import re
from collections.abc import Callable, Sequence

from rolltop.core.entries import ToolSpec
from rolltop.core.text import one_line
from rolltop.tools.mcp.server import McpServer

ROOM = 3600  # characters
MOST_SCHEMAS = 5
GUIDE = 'Call one as mcp(tool="server/name", arguments={...}). mcp(find="words") gives schemas.'


def overview(servers: Sequence[McpServer]) -> str:
    """Lists the servers' tools in as much detail as fits. It omits their state, so that the prompt is stable."""
    if not servers:
        return ""
    for show, separator in ((_described, "\n- "), (_signature, "; "), (_name, ", ")):
        parts = [_part(server, show, separator) for server in servers]
        if sum(map(len, parts)) <= ROOM:
            return "\n".join([GUIDE, *parts])
    return "\n".join([GUIDE, *_shared_out(servers, parts)])


def find_tools(words: str, servers: Sequence[McpServer]) -> str:
    """Answers `find`: a server's name lists its tools, and other words give the schemas that match best."""
    if server := next((server for server in servers if server.name.lower() == words.strip().lower()), None):
        instructions = server.catalog.instructions[:2000] if server.catalog else ""
        return "\n".join(filter(None, [instructions, _part(server, _described, "\n- ")]))
    tools = [(server, tool) for server in servers for tool in server.tools]
    named = set(re.split(r"[\s,]+", words))
    exact = [(server, tool) for server, tool in tools if named & {tool.name, f"{server.name}/{tool.name}"}]
    terms = set(re.findall(r"[^\W_]{2,}", words.lower()))
    scored = sorted(((_score(terms, *pair), pair) for pair in tools), key=lambda item: -item[0])
    best = exact or [pair for score, pair in scored if score]
    more = ", ".join(f"{server.name}/{tool.name}" for server, tool in best[MOST_SCHEMAS : MOST_SCHEMAS + 30])
    parts = [schema(*pair) for pair in best[:MOST_SCHEMAS]] + [f"Also: {more}"] * bool(more)
    return "\n\n".join(parts) or f"No tool fits. Find a server by name: {', '.join(s.name for s in servers)}."


def schema(server: McpServer, tool: ToolSpec) -> str:
    parameters = {key: value for key, value in tool.parameters.items() if key not in ("$schema", "title")}
    arguments = json.dumps(parameters, separators=(",", ":"), ensure_ascii=False)
    return f"{server.name}/{tool.name}: {tool.description.strip()}\nArguments: {arguments}"


def _score(terms: set[str], server: McpServer, tool: ToolSpec) -> int:
    name, description = f"{server.name}/{tool.name}".lower(), tool.description.lower()
    return sum(3 * (term in name) + (term in description) for term in terms)


def _part(server: McpServer, show: Callable[[ToolSpec], str], separator: str) -> str:
    if server.catalog is None:
        return f'{server.name}: list its tools with find="{server.name}"'
    return f"{server.name}:{separator.lstrip(',;')}{separator.join(map(show, server.tools)) or 'no tools'}"


def _shared_out(servers: Sequence[McpServer], parts: list[str]) -> list[str]:
    """Cuts the servers' lists to fit: short lists stay whole, and long ones share the rest."""
    left, cut = ROOM, list(parts)
    for done, place in enumerate(sorted(range(len(parts)), key=lambda place: len(parts[place]))):
        share = left // (len(parts) - done)
        if len(parts[place]) > share:
            start = parts[place][: max(share - 20, 0)].rpartition(", ")[0] or f"{servers[place].name}:"
            cut[place] = f"{start} … ({len(servers[place].tools)} in all)"
        left -= len(cut[place])
    return cut


def _name(tool: ToolSpec) -> str:
    return one_line(tool.name, 128)


def _signature(tool: ToolSpec) -> str:
    properties, required = tool.parameters.get("properties"), tool.parameters.get("required")
    names = properties if isinstance(properties, dict) else ()
    marked = (name if isinstance(required, list) and name in required else f"{name}?" for name in names)
    return f"{_name(tool)}({one_line(', '.join(marked), 200)})"


def _described(tool: ToolSpec) -> str:
    first_sentence = re.split(r"(?<=\.)\s|\n", tool.description.strip(), maxsplit=1)[0]
    return f"{_signature(tool)} {one_line(first_sentence, 120)}".strip()
