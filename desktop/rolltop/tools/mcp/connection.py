"""A connection to an MCP server through the SDK's client, with results and errors in Rolltop's own terms."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.client import MCPMessage, SendNext
from mcp.client.client import Client
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import BaseModel, ValidationError

from rolltop.core.entries import ToolSpec
from rolltop.core.errors import RolltopError
from rolltop.core.text import one_line
from rolltop.tools.mcp.catalog import PromptArgument, PromptSpec, ResourceSpec
from rolltop.tools.mcp.oauth import explain
from rolltop.tools.mcp.open_requests import Elicit

MOST_LISTED, MOST_PAGES = 5000, 200
LIST_CHANGES = (
    types.ToolListChangedNotification,
    types.PromptListChangedNotification,
    types.ResourceListChangedNotification,
)


class McpConnection:
    """A server's requests. Each returns the protocol's result object, and raises ConnectionError if it is gone."""

    def __init__(self, client: Client, log: Callable[[str], None]) -> None:
        self._client, self._log = client, log
        self._offers = client.server_capabilities
        self.instructions = client.instructions or ""

    async def tools(self) -> tuple[ToolSpec, ...]:
        listed = await _pages(self._client.list_tools, "tools") if self._offers.tools else []
        return tuple({one.name: ToolSpec(one.name, one.description or "", one.input_schema) for one in listed}.values())

    async def prompts(self) -> tuple[PromptSpec, ...]:
        def spec(prompt: types.Prompt) -> PromptSpec:
            arguments = tuple(PromptArgument(one.name, bool(one.required)) for one in prompt.arguments or ())
            return PromptSpec(prompt.name, one_line(prompt.description or prompt.title or "", 200), arguments)

        return tuple(map(spec, await self._optional(self._client.list_prompts, "prompts", self._offers.prompts)))

    async def resources(self) -> tuple[ResourceSpec, ...]:
        client, offered = self._client, self._offers.resources
        fixed = await self._optional(client.list_resources, "resources", offered)
        templates = await self._optional(client.list_resource_templates, "resource_templates", offered)
        pairs = [(str(one.uri), one) for one in fixed] + [(one.uri_template, one) for one in templates]
        return tuple(ResourceSpec(uri, one_line(one.title or one.name, 200)) for uri, one in pairs)

    async def call(self, name: str, arguments: dict[str, Any], progress: Callable[[str], None]) -> dict[str, Any]:
        async def tell(progress_: float, total: float | None, message: str | None) -> None:
            progress(message or (f"{progress_:g} of {total:g}" if total else f"{progress_:g}"))

        return await _result(self._client.call_tool(name, arguments, progress_callback=tell))  # type: ignore[arg-type]

    async def read(self, uri: str) -> dict[str, Any]:
        return await _result(self._client.read_resource(uri))

    async def prompt(self, name: str, arguments: dict[str, str]) -> dict[str, Any]:
        return await _result(self._client.get_prompt(name, arguments))

    async def _optional(self, lister: Callable[..., Awaitable[Any]], field: str, offered: object) -> list[Any]:
        """Lists what a server can do without. Many declare a list that they then refuse."""
        try:
            return await _pages(lister, field) if offered else []
        except (MCPError, OAuthError, ValidationError) as error:
            if isinstance(error, ConnectionClosedError):
                raise
            self._log(f"Its {field.replace('_', ' ')} are left out: {one_line(str(error), 300)}")
            return []


async def _pages(lister: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
    found, cursor = [], None
    for _ in range(MOST_PAGES):
        page = await lister(cursor=cursor)
        found += getattr(page, field)
        if not (cursor := page.next_cursor) or len(found) >= MOST_LISTED:
            break
    return found[:MOST_LISTED]


async def _result(request: Awaitable[BaseModel]) -> dict[str, Any]:
    """Awaits a request. The server's refusal comes back as a result with `isError`, as a tool's own failure does.

    Raises PermissionError for want of a sign-in, and ConnectionRefusedError if the server has dropped the session.
    """
    try:
        return _plain(await request)
    except AuthorizationRequiredError as error:
        raise PermissionError from error
    except OAuthError as error:
        raise RolltopError(explain(error)) from None
    except SessionNotFoundError as error:
        raise ConnectionRefusedError from error
    except ConnectionClosedError as error:
        raise ConnectionError(str(error)) from error
    except (MCPError, ValidationError) as error:
        return {"isError": True, "content": [{"type": "text", "text": str(error)}], "pages": _pages_to_open(error)}


def _pages_to_open(error: Exception) -> list[dict[str, Any]]:
    """Returns the elicitation requests of a server that refuses until the user has been to its web page."""
    if isinstance(error, MCPError) and error.code == types.URL_ELICITATION_REQUIRED:
        with suppress(ValidationError):
            return list(map(_plain, types.ElicitationRequiredErrorData.model_validate(error.data).elicitations[:5]))
    return []


def _plain(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def is_refusal(error: BaseException) -> bool:
    """Whether an error is the server's own answer, and not a lost connection."""
    return isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError)


@asynccontextmanager
async def connected(
    transport: Any, handshake: bool, log: Callable[[str], None], changed: Callable[[], None], elicit: Elicit
) -> AsyncIterator[McpConnection]:
    """Opens a connection over a transport. `changed` is called when one of the server's lists changes."""

    async def hear(message: object) -> None:
        if isinstance(message, LIST_CHANGES):
            changed()
        elif isinstance(message, types.LoggingMessageNotification):
            log(f"{message.params.level}: {message.params.data}")

    async def ask(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        return types.ElicitResult.model_validate(await elicit(_plain(params)))

    async def mend(message: MCPMessage[Any], send: SendNext) -> dict[str, Any]:
        result = await send(message)
        if message.method == "tools/list" and isinstance(tools := result.get("tools"), list):
            return result | {"tools": [mended for tool in tools if (mended := _mended(tool, log))]}
        return result

    info = types.Implementation(name="Rolltop", version=version("rolltop"))
    mode = "legacy" if handshake else "auto"
    async with Client(
        transport,
        mode=mode,
        message_handler=hear,
        elicitation_callback=ask,
        client_info=info,
        middleware=[mend],
        cache=None,
        validate_tool_results=False,
    ) as client:
        yield McpConnection(client, log)


def _mended(tool: Any, log: Callable[[str], None]) -> dict[str, Any] | None:
    """Returns the fields of a listed tool that are used, in a valid form. One fault makes the SDK refuse the list."""
    if not isinstance(tool, dict) or not isinstance(tool.get("name"), str):
        log("A tool with no name is left out.")
        return None
    given, description = tool.get("inputSchema"), tool.get("description")
    schema: dict[str, Any] = (given if isinstance(given, dict) else {}) | {"type": "object"}
    for key, kind in (("$schema", str), ("properties", dict), ("required", list)):
        if not isinstance(schema.get(key), kind):
            schema.pop(key, None)
    if "properties" in schema:
        schema["properties"] = {
            name: part if isinstance(part, dict) else {"type": part} if isinstance(part, str) else {}
            for name, part in schema["properties"].items()
            if part is not False
        }
    if "required" in schema:
        schema["required"] = [name for name in schema["required"] if isinstance(name, str)]
    if schema != given:
        log(f"The schema of {tool['name']} is not in the usual form, so it was mended.")
    return {
        "name": tool["name"],
        "description": description if isinstance(description, str) else "",
        "inputSchema": schema,
    }
