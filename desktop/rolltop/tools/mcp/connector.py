"""Opens connections to one MCP server: fills in its entry's variables, picks its transport and adds its sign-in."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rolltop.core.egress import Web
from rolltop.core.settings import ExtensionSettings
from rolltop.providers.saved_secrets import SavedSecrets
from rolltop.tools.mcp.config import ServerConfig
from rolltop.tools.mcp.open_requests import Elicit
from rolltop.tools.mcp.server_log import ServerLog
from rolltop.workspace.processes.supervisor import Supervisor

if TYPE_CHECKING:
    from rolltop.tools.mcp.connection import McpConnection
    from rolltop.tools.mcp.oauth import ServerSignIn

ServerOrigin = Literal["project", "personal"]


@dataclass(frozen=True)
class McpServices:
    """The services that all MCP servers share. `variables` returns the environment that a config may refer to."""

    supervisor: Supervisor
    web: Web
    cache_folder: Path
    tokens: SavedSecrets
    variables: Callable[[ServerOrigin], Awaitable[dict[str, str]]]
    settings: Callable[[], ExtensionSettings]
    changed: Callable[[], None]


class Connector:
    """`url` and `secrets`, which are the entry's variables and headers, are known once it has first been used."""

    def __init__(self, config: ServerConfig, origin: ServerOrigin, services: McpServices, log: ServerLog) -> None:
        self.url = ""
        self.secrets: dict[str, str] = {}
        self._config, self._origin, self._services, self._log = config, origin, services, log
        self._challenge_file = services.cache_folder / f"{config.digest}.challenge"

    async def failure(self, error: BaseException, name: str) -> tuple[Literal["signed-out", "failed"], str]:
        """Returns the state that an error leaves the server in, and what to tell the user."""
        from rolltop.tools.mcp.oauth import explain, keep_challenge, sign_in_advice

        if advice := sign_in_advice(error := first_error(error), name):
            await asyncio.to_thread(keep_challenge, error, self._challenge_file)
            return "signed-out", advice
        late = f"It did not start within {self._services.settings().mcp_seconds:g} s."
        return "failed", f"{late if isinstance(error, TimeoutError) else explain(error)} {self._log.tail()}".strip()

    async def sign_in(self) -> ServerSignIn:
        await asyncio.to_thread(import_module, "rolltop.tools.mcp.oauth")
        from rolltop.tools.mcp.oauth import ServerSignIn

        return ServerSignIn(
            await self._resolved(), self._services.web, self._services.tokens, self._log.tokens, self._challenge_file
        )

    @asynccontextmanager
    async def connected(self, changed: Callable[[], None], elicit: Elicit) -> AsyncIterator[McpConnection]:
        from rolltop.tools.mcp.connection import connected, is_refusal

        # The handshake comes first, because servers on early SDKs crash when probed for the protocol that has none.
        for handshake in (True, False):
            connection = None
            try:
                async with (
                    self._transport(await self._resolved()) as transport,
                    connected(transport, handshake, self._log.add, changed, elicit) as connection,
                ):
                    yield connection
                return
            except Exception as error:
                if connection or not handshake or not is_refusal(first_error(error)):
                    raise

    @asynccontextmanager
    async def _transport(self, config: ServerConfig) -> AsyncIterator[object]:
        from rolltop.tools.mcp.transports import launched, over_http, over_stdio

        if config.url:
            self._services.web.check_allowed(config.url)
            yield over_http(config, self._services.web, (await self.sign_in()).auth if config.uses_oauth else None)
        else:
            async with launched(config, self._services.supervisor) as child:
                yield over_stdio(child, self._log.add)

    async def _resolved(self) -> ServerConfig:
        config = self._config.expanded(await self._services.variables(self._origin), strict_variables=True)
        self.secrets |= config.env | {f"{name}_token": text.split(" ")[-1] for name, text in config.headers.items()}
        self.url = config.url
        return config


def first_error(error: BaseException) -> BaseException:
    return first_error(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
