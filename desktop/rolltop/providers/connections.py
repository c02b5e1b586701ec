"""The entry point to the providers: resolves a model and connects to it. Local models are imported on first use."""

import asyncio
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from rolltop.core.errors import RolltopError
from rolltop.core.home import Home
from rolltop.core.models import Model, ModelChoice
from rolltop.core.processes import Launcher
from rolltop.core.requests import Provider, Request
from rolltop.core.tools import Blobs
from rolltop.providers.catalog.model_info import cloud_host
from rolltop.providers.catalog.resolving import locate_server, model_info_for, resolve_model
from rolltop.providers.endpoints import Endpoint, ExternalServer
from rolltop.providers.http.client import HttpClient
from rolltop.providers.http.egress import EgressPolicy
from rolltop.providers.http.web import WebClient
from rolltop.providers.keys import Keys, LoginEnvironment
from rolltop.providers.presets import LOCAL, Preset, preset_for
from rolltop.providers.streaming import HOSTED_TIMEOUTS, StreamingClient, Timeouts
from rolltop.providers.wires.wire import wire_for

if TYPE_CHECKING:
    from rolltop.providers.accounts import Accounts
    from rolltop.providers.local.server import LlamaServerPool


class Connections:
    """Owns the HTTP client, the keys and the built-in server. `login_environment` is where keys are looked for last."""

    def __init__(
        self,
        home: Home,
        launcher: Launcher,
        blobs: Blobs,
        egress: EgressPolicy,
        login_environment: LoginEnvironment | None = None,
    ) -> None:
        self._home, self._launcher, self._blobs = home, launcher, blobs
        self._http = HttpClient(egress)
        self._keys, self._login_environment = Keys(home, login_environment), login_environment
        self._servers: LlamaServerPool | None = None
        self.egress = egress
        self.web = WebClient(self._http)

    @cached_property
    def accounts(self) -> "Accounts":
        from rolltop.providers.accounts import Accounts

        return Accounts(self._http, self._keys, self._built_in(), self._launcher)

    async def resolve(self, choice: ModelChoice) -> Model:
        if choice.provider == LOCAL:
            return await asyncio.to_thread(self._built_in().resolve, choice)
        preset, url = locate_server(choice)
        self._http.egress.check_allowed(url)  # before anyone is sent to find a key
        address = await ExternalServer(preset, url, self._keys).address()
        return await resolve_model(choice, preset, address, self._http)

    async def load_client(self, choice: ModelChoice) -> None:
        """Loads the code that the first request to a server needs. It makes no connection."""
        if choice.provider not in ("", LOCAL):
            preset, url = locate_server(choice)
            await self._http.load(url)
            await asyncio.to_thread(wire_for, preset)

    async def stated_window(self, model: Model) -> int | None:
        """Returns the window that the server or the model's file states, whatever the user has set."""
        if model.provider == LOCAL:
            from rolltop.providers.local.gguf_header import read_shape

            file = await asyncio.to_thread(self._built_in().model_store.path, model.name)
            return (await asyncio.to_thread(read_shape, file)).trained_window
        preset = _preset_of(model)
        address = await ExternalServer(preset, model.base_url, self._keys).address()
        return (await model_info_for(model.name, preset, address, self._http)).window

    def connect(self, model: Model, timeouts: Timeouts | None = None, waits_offline: bool = True) -> Provider:
        timeouts = timeouts or replace(
            HOSTED_TIMEOUTS if _preset_of(model).hosted else Timeouts(), waits_offline=waits_offline
        )
        if model.provider != LOCAL:
            if model.local and (host := cloud_host(model.name)):  # as an older Rolltop stored it
                model = replace(model, remote_host=host)
            preset = _preset_of(model)
            return self._client(model, ExternalServer(preset, model.base_url, self._keys), timeouts)
        from rolltop.providers.local.prompt_cache import PromptCachingProvider

        server = self._built_in().server(model)
        return PromptCachingProvider(self._client(model, server, timeouts), server, self._http)

    async def prepare(self, request: Request) -> None:
        model = request.setup.model
        if model.provider != LOCAL or self._built_in().is_busy:  # A draft must not hold up a real request.
            return
        from rolltop.providers.local.prompt_cache import prefill_request

        with suppress(RolltopError):  # The real request will meet the same fault, and report it.
            async for _ in self.connect(model).stream(prefill_request(request)):
                pass

    async def aclose(self) -> None:
        await self._http.aclose()
        if self._servers:
            await self._servers.unload()

    def _client(self, model: Model, endpoint: Endpoint, timeouts: Timeouts) -> Provider:
        preset = _preset_of(model)
        client = StreamingClient(wire_for(preset)(model, preset, self._blobs), endpoint, self._http, timeouts)
        if model.traits.native_calls:
            return client
        from rolltop.providers.small.wire import SmallModelProvider

        return SmallModelProvider(client)

    def _built_in(self) -> "LlamaServerPool":
        from rolltop.providers.local.model_store import ModelStore
        from rolltop.providers.local.server import LlamaServerPool

        cache = self._home.data / "cache" / "openings"
        self._servers = self._servers or LlamaServerPool(
            ModelStore(self._home.models),
            cache,
            self._launcher,
            lambda: self.egress.settings().llama_server,
            self._login_environment,
        )
        return self._servers


def _preset_of(model: Model) -> Preset:
    return replace(preset_for(model.provider, model.base_url), account=model.account)
