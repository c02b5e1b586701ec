"""Every way to a model, behind one door."""

from rolltop.core.home import Home
from rolltop.core.models import Model, ModelChoice
from rolltop.core.processes import Launcher
from rolltop.core.requests import Provider
from rolltop.core.tools import Blobs
from rolltop.providers.endpoints import RunningServer
from rolltop.providers.keys import Keys, LoginEnvironment
from rolltop.providers.line import HOSTED_PATIENCE, Line, Patience
from rolltop.providers.network import Network
from rolltop.providers.presets import preset_for
from rolltop.providers.resolving import located, resolved
from rolltop.providers.wires.formats import wire_class


class Connections:
    def __init__(
        self, home: Home, launcher: Launcher, blobs: Blobs, login_environment: LoginEnvironment | None = None
    ) -> None:
        self._blobs = blobs
        self._network = Network()
        self._keys = Keys(home, login_environment)

    async def resolve(self, choice: ModelChoice) -> Model:
        preset, url = located(choice)
        return await resolved(choice, preset, await RunningServer(preset, url, self._keys).address(), self._network)

    def connect(self, model: Model) -> Provider:
        preset = preset_for(model.provider, model.base_url)
        wire = wire_class(preset.wire)(model, preset, self._blobs)
        endpoint = RunningServer(preset, model.base_url, self._keys)
        return Line(wire, endpoint, self._network, HOSTED_PATIENCE if preset.hosted else Patience())

    async def aclose(self) -> None:
        await self._network.aclose()
