"""Fetches the MCP prompt and resources that the user's message names, and appends each after it as a notice."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from typing import Any

from rolltop.agent.journal import Journal
from rolltop.agent.mcp import references
from rolltop.context.projection import result_limit
from rolltop.core.entries import Notice, User
from rolltop.core.errors import RolltopError
from rolltop.core.events import Activity
from rolltop.core.models import Model
from rolltop.core.text import counted, cut_middle, fenced, first_few, one_line, well_formed
from rolltop.core.tools import Blobs
from rolltop.tools.mcp.content import bounded, read_blocks, with_pdfs_read
from rolltop.tools.mcp.server import McpServer
from rolltop.workspace.workspace import Workspace

MOST_RESOURCES = 20
Blocks = list[dict[str, Any]]


class McpAttachments:
    """Attaches what one message names. `told` are the notices after it, so that a continued turn repeats none."""

    def __init__(self, journal: Journal, workspace: Workspace, blobs: Blobs, model: Model, told: Sequence[str]) -> None:
        self._journal, self._workspace, self._blobs, self._model, self._told = journal, workspace, blobs, model, told

    async def attach(self, message: User, typed: str, servers: Sequence[McpServer]) -> None:
        """`typed` is the part of the message that the user wrote. A prompt that fails ends the turn that it opens."""
        named = {server.name: server for server in sorted(servers, key=lambda server: server.usable)}
        command, arguments = ("", "") if message.expansion else references.typed_command(message.text)
        room = result_limit(self._model.window)
        fetch: Callable[[], Awaitable[Blocks]]
        for server in named.values():
            if command.startswith(references.command_name(server.name).lower()):
                fetch = partial(_prompt, server, command, arguments, named)
                await self._append(f"/{command}", "prompt", server, fetch, room, fatal=not message.steering)
                break
        mentioned = references.mentions(typed, named)
        for place, (name, address) in enumerate(mentioned[: MOST_RESOURCES + 1]):
            fetch = partial(_resource, named[name], address) if place < MOST_RESOURCES else _too_many
            await self._append(
                f"@{name}:{address}", "resource", named[name], fetch, room // len(mentioned[:MOST_RESOURCES])
            )

    async def _append(
        self,
        label: str,
        topic: str,
        server: McpServer,
        fetch: Callable[[], Awaitable[Blocks]],
        room: int,
        fatal: bool = False,
    ) -> None:
        label = one_line(label, 300)
        if any(text.startswith(f"[{label} ") for text in self._told):
            return
        self._journal.emit(Activity(f"Fetching {label}"))
        try:
            blocks = await with_pdfs_read(await fetch(), self._workspace.supervisor)
        except RolltopError as error:
            fault = f"{label} could not be fetched. {await asyncio.to_thread(self._masked, str(error)[:1000], server)}"
            if fatal:
                raise RolltopError(fault) from None
            await self._journal.append(
                Notice(text=f"[{fault.rstrip('.')}. Tell the user.]", topic="resource", title=fault)
            )
            return
        texts, images = await asyncio.to_thread(read_blocks, blocks, self._blobs, self._model.vision)
        whole = await asyncio.to_thread(lambda: self._masked(bounded(texts), server))

        def notice(id: int) -> Notice:
            def headed(text: str) -> str:
                if topic == "prompt":
                    return f"[{label} stands for this request of the user's:]\n{text}"
                return f"[{label} is a resource that the user attached.]\n{fenced(text, '') * bool(text or not images)}"

            cut = cut_middle(whole, room, f"recall id={id}")
            sizes = [counted(len(whole.splitlines()), "line")] * bool(whole or not images)
            sizes += [counted(len(images), "image")] * bool(images) + ["shortened for the model"] * (cut != whole)
            title, shaped = f"{label}: {', '.join(sizes)}", None if cut == whole else headed(cut)
            return Notice(text=headed(whole), shaped=shaped, images=images, topic=topic, title=title)

        await self._journal.append(notice)

    def _masked(self, text: str, server: McpServer) -> str:
        self._workspace.scan_secrets()
        self._workspace.masks.learn_environment(server.secrets)
        return self._workspace.masks.apply(well_formed(text))


async def _prompt(server: McpServer, command: str, typed: str, servers: Collection[str]) -> Blocks:
    prompts = {references.command_name(server.name, one.name).lower(): one for one in (await server.listed()).prompts}
    if (prompt := prompts.get(command)) is None:
        raise RolltopError(f"{server.name} has no such prompt. It has: {first_few(list(prompts)) or 'none'}.")
    arguments = references.prompt_arguments(prompt, typed, servers)
    messages = _accepted(await server.request(lambda connection: connection.prompt(prompt.name, arguments)))["messages"]
    if all(message["role"] == "user" for message in messages):
        return [message["content"] for message in messages]
    return [part for one in messages for part in ({"type": "text", "text": f"[{one['role']}]"}, one["content"])]


async def _resource(server: McpServer, typed: str) -> Blocks:
    catalog = server.catalog if "://" in typed else await server.listed()  # only a name waits for the list
    address = references.resource_address(typed, catalog.resources if catalog else ())
    contents = _accepted(await server.request(lambda connection: connection.read(address)))["contents"]
    blocks: Blocks = []
    for part in contents:  # a folder comes as its files
        blocks += [{"type": "text", "text": f"==> {part['uri']} <=="}] * (len(contents) > 1)
        blocks.append({"type": "resource", "resource": part})
    return blocks


async def _too_many() -> Blocks:
    raise RolltopError(f"A message takes {MOST_RESOURCES} resources, so this and any later ones are left out.")


def _accepted(result: dict[str, Any]) -> dict[str, Any]:
    if result.get("isError"):
        raise RolltopError(f"The server says: {result['content'][0]['text']}")
    return result
