"""Every way to a model, behind one door."""

import asyncio

from rolltop.core.home import Home
from rolltop.core.models import Model, ModelChoice
from rolltop.core.processes import Launcher
from rolltop.core.requests import Provider
from rolltop.core.tools import Blobs
from rolltop.providers.accounts import Accounts
from rolltop.providers.endpoints import Endpoint, RunningServer
from rolltop.providers.keys import Keys, LoginEnvironment
from rolltop.providers.line import HOSTED_PATIENCE, Line, Patience
from rolltop.providers.local.embedded import Embedded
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
        self._embedded = Embedded(shelf, launcher)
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
        line = Line(wire, self._endpoint(model), self._network, patience)
        return SmallProfile(line) if model.profile == "small" else line

    async def aclose(self) -> None:
        await self._network.aclose()
        await self._embedded.unload()

    def _endpoint(self, model: Model) -> Endpoint:
        if model.provider == LOCAL:
            return self._embedded.server(model)
        return RunningServer(preset_for(model.provider, model.base_url), model.base_url, self._keys)
