"""One MCP server's life cycle. It starts on first use, and restarts on the next use after a failure."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from msgspec.structs import replace

from rolltop.core.approvals import matches
from rolltop.core.egress import Sender, current_sender, sending_for
from rolltop.core.entries import ToolSpec
from rolltop.core.errors import RolltopError
from rolltop.tools.mcp.catalog import Catalog, read_catalog, write_catalog
from rolltop.tools.mcp.config import ServerConfig
from rolltop.tools.mcp.connector import Connector, McpServices, ServerOrigin
from rolltop.tools.mcp.open_requests import Elicit, OpenRequests
from rolltop.tools.mcp.server_log import ServerLog

if TYPE_CHECKING:
    from rolltop.tools.mcp.connection import McpConnection

ServerState = Literal["untrusted", "off", "idle", "starting", "ready", "failed", "signed-out"]


class McpServer:
    """An MCP server. `catalog` is None until its first run. The constructor reads the disk, so call it in a thread."""

    def __init__(
        self, name: str, config: ServerConfig, origin: ServerOrigin, trusted: bool, services: McpServices
    ) -> None:
        self.name, self.config, self.origin = name, config, origin
        self.fault = ""
        self.log = ServerLog()
        self._connector = Connector(config, origin, services, self.log)
        self.tokens, self.secrets = self.log.tokens, self._connector.secrets
        self._state: ServerState = "off" if config.disabled else "idle" if trusted else "untrusted"
        self._services = services
        self._requests = OpenRequests()
        self._cache_file = services.cache_folder / f"{config.digest}.json"
        self.catalog = read_catalog(self._cache_file)
        self._task: asyncio.Task[None] | None = None
        self._connection: McpConnection | None = None
        self._settled, self._listed, self._stale = asyncio.Event(), asyncio.Event(), asyncio.Event()

    @property
    def state(self) -> ServerState:
        return "off" if any(matches(one, self.name) for one in self._services.settings().mcp_off) else self._state

    @property
    def usable(self) -> bool:
        return self.state not in ("untrusted", "off")

    @property
    def tools(self) -> tuple[ToolSpec, ...]:
        """The tools that are on."""
        off, tools = self.tools_off, self.catalog.tools if self.catalog else ()
        return tuple(tool for tool in tools if tool.name not in off) if off else tools

    @property
    def tools_off(self) -> frozenset[str]:
        named = (one.partition("/") for one in self._services.settings().mcp_off)
        off = {tool for server, _, tool in named if tool and matches(server, self.name)}
        patterns = [one for one in off if "*" in one]
        names = (tool.name for tool in self.catalog.tools) if self.catalog and off else ()
        return frozenset(name for name in names if name in off or any(matches(one, name) for one in patterns))

    @property
    def trouble(self) -> str:
        """A sentence on why it is not running."""
        verb = {"failed": "failed", "signed-out": "needs a sign-in"}.get(self.state, f"is {self.state}")
        return f"The MCP server {self.name} {verb}. {self.fault}".strip()

    @property
    def can_sign_in(self) -> bool:
        return self.usable and self.config.uses_oauth

    def start(self) -> None:
        """Starts the server in the background, unless it is running or may not run."""
        if self.state in ("idle", "failed", "signed-out"):
            self._settled.clear()
            self._listed.clear()
            self._set_state("starting")
            with sending_for(self._sender):
                self._task = asyncio.create_task(self._run())

    async def ready(self) -> McpConnection:
        self.start()
        if self.usable:
            await self._settled.wait()
        if self._connection is None or not self.usable:
            raise RolltopError(self.trouble)
        return self._connection

    async def listed(self) -> Catalog:
        """Starts the server, and returns its catalog once that has its prompts and resources too."""
        await self.ready()
        await self._listed.wait()
        assert self.catalog
        return self.catalog

    async def request(
        self,
        send: Callable[[McpConnection], Awaitable[dict[str, Any]]],
        elicit: Elicit | None = None,
        again: bool = False,
    ) -> dict[str, Any]:
        """Sends a request. One whose connection is lost is not retried, since it may have had its effect."""
        if self._connector.url:  # refused any later, a call would end the connection for other sessions too
            self._services.web.check_allowed(self._connector.url)
        connection, seconds = await self.ready(), self._services.settings().mcp_seconds
        try:
            async with self._requests.within(seconds, elicit):
                return await self.tokens.hide_in_result(await send(connection))
        except TimeoutError:
            raise RolltopError(f"{self.name} did not answer in {seconds:g} s (extensions.mcp_seconds).") from None
        except PermissionError as error:
            await self._end(*await self._connector.failure(error.__cause__ or error, self.name))
            raise RolltopError(self.trouble) from None
        except ConnectionError as error:
            if self._connection is connection:
                await self._end("failed", f"The connection was lost. {self.log.tail()}".strip())
            if isinstance(error, ConnectionRefusedError) and not again:  # its session had expired, so it did nothing
                return await self.request(send, elicit, again=True)
            lost = f"{self.name} went away during the call, which may have had its effect. {self.fault}"
            raise RolltopError(f"{lost} The next call starts it again.") from None

    async def sign_in(self, open_url: Callable[[str], object]) -> None:
        """Signs the user in at the address that `open_url` is given for the browser, and restarts the server."""
        if not self.can_sign_in:
            own = f"{self.name} takes no sign-in: its entry has a command, or credentials of its own."
            raise RolltopError(own if self.usable else self.trouble)
        with sending_for(self._sender):
            await (await self._connector.sign_in()).sign_in(open_url)
        await self.restart()

    async def sign_out(self) -> None:
        await self.stop()
        with sending_for(self._sender):
            await (await self._connector.sign_in()).sign_out()
        if self.catalog:  # they were the account's
            await self._keep(replace(self.catalog, prompts=(), resources=(), complete=False))
        self._services.changed()

    async def signed_in(self) -> bool:
        may_be = self.config.uses_oauth and self._services.tokens.file.exists()
        return may_be and await (await self._connector.sign_in()).signed_in()

    async def retire(self) -> None:
        """Stops the server for good, even for a session that still holds it."""
        await self._end("off")

    async def stop(self) -> None:
        if self._state not in ("untrusted", "off", "idle"):
            await self._end("idle")

    async def restart(self) -> None:
        await self.stop()
        self.start()

    @property
    def _sender(self) -> Sender:
        """A folder's own server obeys that folder's local-only, even when it is started outside a session."""
        sender = current_sender()
        return Sender(workspace=self.config.cwd) if self.origin == "project" and not sender.workspace else sender

    async def _end(self, state: ServerState, fault: str = "") -> None:
        task, self._task = self._task, None
        self._set_state(state, fault)
        if task:
            task.cancel()
            await asyncio.wait([task])

    async def _run(self) -> None:
        seconds = self._services.settings().mcp_seconds
        try:
            await asyncio.to_thread(import_module, "rolltop.tools.mcp.connection")
            connecting = self._connector.connected(self._stale.set, self._requests.elicit)
            async with asyncio.timeout(seconds) as deadline, connecting as connection:
                while True:
                    self._stale.clear()
                    tools, instructions = await connection.tools(), connection.instructions
                    await self._keep(replace(self.catalog or Catalog(), tools=tools, instructions=instructions))
                    deadline.reschedule(None)
                    self._connection = connection
                    self._set_state("ready")
                    await self._list_the_rest(connection, seconds)
                    await self._stale.wait()
        except Exception as error:
            failure = await self._connector.failure(error, self.name)
            if self._task is asyncio.current_task():  # else it was being ended, and another may have its place
                self._set_state(*failure)

    async def _list_the_rest(self, connection: McpConnection, seconds: float) -> None:
        """Lists the prompts and resources, which can be slow, while the tools are in use already."""
        assert self.catalog
        try:
            async with asyncio.timeout(seconds):
                await self._keep(replace(self.catalog, prompts=await connection.prompts()))
                await self._keep(replace(self.catalog, resources=await connection.resources(), complete=True))
        except TimeoutError:
            self.log.add(f"It did not list its prompts and resources within {seconds:g} s.")
        self._listed.set()
        self._services.changed()

    async def _keep(self, catalog: Catalog) -> None:
        if catalog != self.catalog:
            self.catalog = catalog
            await asyncio.to_thread(write_catalog, self._cache_file, catalog)

    def _set_state(self, state: ServerState, fault: str = "") -> None:
        self._state, self.fault = state, self.tokens.hide(fault)
        if state != "ready":
            self._connection = None
        if state != "starting":
            self._settled.set()
        if state not in ("starting", "ready"):
            self._listed.set()
        self._services.changed()
