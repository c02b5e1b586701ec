"""Every way to a model, behind one door."""

import asyncio
from contextlib import suppress

from rolltop.core.errors import RolltopError
from rolltop.core.home import Home
from rolltop.core.models import Model, ModelChoice
from rolltop.core.processes import Launcher
from rolltop.core.requests import Provider, Request
from rolltop.core.tools import Blobs
from rolltop.providers.accounts import Accounts
from rolltop.providers.endpoints import RunningServer
from rolltop.providers.keys import Keys, LoginEnvironment
from rolltop.providers.line import HOSTED_PATIENCE, Line, Patience
from rolltop.providers.local.embedded import Embedded
from rolltop.providers.local.opening import Opened, read_ahead
from rolltop.providers.local.shelf import Shelf
from rolltop.providers.network import Network
from rolltop.providers.presets import LOCAL, preset_for
from rolltop.providers.resolving import located, resolved
from rolltop.providers.small import SmallProfile
from rolltop.providers.web import Pages
from rolltop.providers.wires.formats import WIRES


class Connections:
    """`login_environment` is where keys are looked for last. `accounts` is for setting a model up."""

    def __init__(
        self, home: Home, launcher: Launcher, blobs: Blobs, login_environment: LoginEnvironment | None = None
    ) -> None:
        shelf = Shelf(home.models)
        self._blobs = blobs
        self._network = Network()
        self.web = Pages(self._network)
        self._keys = Keys(home, login_environment)
        self._embedded = Embedded(shelf, home.data / "cache" / "openings", launcher)
        self.accounts = Accounts(self._network, self._keys, shelf, launcher)

    async def resolve(self, choice: ModelChoice) -> Model:
        if choice.provider == LOCAL:
            return await asyncio.to_thread(self._embedded.resolve, choice)
        preset, url = located(choice)
        return await resolved(choice, preset, await RunningServer(preset, url, self._keys).address(), self._network)

    def connect(self, model: Model, patience: Patience | None = None) -> Provider:
        preset = preset_for(model.provider, model.base_url)
        wire = WIRES[preset.wire](model, preset, self._blobs)
        patience = patience or (HOSTED_PATIENCE if preset.hosted else Patience())
        server = self._embedded.server(model) if model.provider == LOCAL else None
        endpoint = server or RunningServer(preset, model.base_url, self._keys)
        line: Provider = Line(wire, endpoint, self._network, patience)
        line = SmallProfile(line) if model.profile == "small" else line
        return Opened(line, server, self._network) if server else line

    async def prepare(self, request: Request) -> None:
        if request.setup.model.provider == LOCAL:
            with suppress(RolltopError):  # The real request will meet the same fault, and report it.
                async for _ in self.connect(request.setup.model).stream(read_ahead(request)):
                    pass

    async def aclose(self) -> None:
        await self._network.aclose()
        await self._embedded.unload()
