"""Model set-up: finds running servers, lists models, tests and saves keys, and downloads local models."""

import asyncio
from collections.abc import AsyncGenerator, Mapping, Sequence

from rolltop.core.models import ModelChoice
from rolltop.core.processes import Launcher
from rolltop.core.record import Record
from rolltop.core.requests import ProviderError
from rolltop.providers.catalog.listing import ModelLister
from rolltop.providers.catalog.model_info import ModelInfo
from rolltop.providers.catalog.resolving import locate_server
from rolltop.providers.diagnosis import user_error
from rolltop.providers.endpoints import ExternalServer
from rolltop.providers.http.addresses import Address, base_url, origin
from rolltop.providers.http.client import HttpClient
from rolltop.providers.http.failures import RequestFailure
from rolltop.providers.keys import Keys, clean_key
from rolltop.providers.local.catalogue import find_in_catalogue
from rolltop.providers.local.downloads import DownloadProgress, download
from rolltop.providers.local.server import LlamaServerPool
from rolltop.providers.local.starter import STARTER
from rolltop.providers.presets import COMPATIBLE, HOSTED, LOCAL, PRESETS, Preset, preset_for

USUAL_PORTS: Mapping[str, Sequence[int]] = {name: preset.ports for name, preset in PRESETS.items() if preset.ports}
_PROBE_SECONDS = 1.5


class FoundServer(Record, frozen=True):
    """A model server that answered on loopback. `models` has the one to preselect first, and may be empty."""

    provider: str
    title: str
    base_url: str
    models: tuple[ModelInfo, ...]

    def choice(self, model: str = "") -> ModelChoice:
        return ModelChoice(self.provider, model, self.base_url)


class Accounts:
    """What the set-up screens and `rolltop model` call. Every failure is a `RolltopError` that can be shown as it is.

    `hosted` are the providers that take a key, each with a `name`, a `title` and a `key_page`. `starter` has the
    starter's `name` and `size`.
    """

    hosted = HOSTED
    starter = STARTER

    def __init__(self, http: HttpClient, keys: Keys, servers: LlamaServerPool, launcher: Launcher) -> None:
        self._http, self._keys, self._launcher = http, keys, launcher
        self.model_store, self.unused_gpu = servers.model_store, servers.unused_gpu

    async def find_servers(self, ports: Mapping[str, Sequence[int]] = USUAL_PORTS) -> list[FoundServer]:
        """Looks on loopback, without a key, at the ports listed for each provider."""
        probes = [self._probe(PRESETS[provider], port) for provider, usual in ports.items() for port in usual]
        return [found for found in await asyncio.gather(*probes) if found]

    async def has_key(self, provider: str, address: str = "") -> bool:
        """Whether a hosted provider's key is saved, or is in the environment or the login shell's."""
        return bool(await self._keys.find(preset_for(provider), base_url(address) if address else ""))

    async def models(self, choice: ModelChoice, key: str = "") -> list[ModelInfo]:
        """What a provider has, with a strong coding model first. This tests `key`, or else the key that is known."""
        if choice.provider == LOCAL:
            return [ModelInfo(name) for name in await asyncio.to_thread(self.model_store.sizes)]
        preset, url = locate_server(choice)
        self._http.egress.check_allowed(url)
        address = Address(url, clean_key(key)) if key else await ExternalServer(preset, url, self._keys).address()
        lister = ModelLister(self._http, preset, address)
        try:
            await lister.check_key()
            return await lister.choices()
        except RequestFailure as failure:
            raise user_error(failure, preset, address) from None

    async def models_at(self, typed: str, key: str = "", provider: str = COMPATIBLE) -> tuple[str, list[ModelInfo]]:
        """Returns a typed address's base URL and models. A bare host is tried under `/v1`, and then as it is."""
        url = base_url(typed)
        if url.lower() != origin(url):
            return url, await self.models(ModelChoice(provider, base_url=url), key)
        try:
            return await self.models_at(f"{url}/v1", key, provider)
        except ProviderError as usual:
            try:
                return url, await self.models(ModelChoice(provider, base_url=url), key)
            except ProviderError:
                raise usual from None

    async def save_key(self, choice: ModelChoice, key: str) -> None:
        """Keeps a key for this choice's address: in the system's keyring, else in a file only its owner can read."""
        preset, url = locate_server(choice)
        await self._keys.save(url, key, preset.account)

    def download(self, source: str = "") -> AsyncGenerator[DownloadProgress, None]:
        """Gets the starter, a model of the catalogue, or `OWNER/REPOSITORY[:FORMAT]` from the hub.

        Disk and memory are checked first. Each `DownloadProgress` has a `share` and a `text`. Iterate under
        `contextlib.aclosing`, and cancel the task to stop; the next download carries on from there.
        """
        source = listed.source if (listed := find_in_catalogue(source)) else source.strip()
        return download(self._launcher, self._http.egress, self.model_store.folder, source)

    async def _probe(self, preset: Preset, port: int) -> FoundServer | None:
        url = f"http://127.0.0.1:{port}{preset.base_url.removeprefix(origin(preset.base_url))}"
        try:
            models = await ModelLister(self._http, preset, Address(url), _PROBE_SECONDS).choices()
        except RequestFailure:
            return None
        return FoundServer(preset.name, preset.title, url, tuple(models))
