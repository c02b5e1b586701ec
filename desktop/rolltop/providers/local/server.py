"""The llama.cpp server that Rolltop runs itself: started when needed, again after a crash, and unloaded when idle."""

import asyncio
import os
import re
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from rolltop.core.events import Activity
from rolltop.core.models import Model, ModelChoice
from rolltop.core.processes import Child, Launcher
from rolltop.core.requests import ProviderError
from rolltop.providers.catalog.model_info import is_small
from rolltop.providers.http.addresses import Address
from rolltop.providers.local import gpu
from rolltop.providers.local.child_output import lines
from rolltop.providers.local.gguf_header import read_shape
from rolltop.providers.local.model_store import ModelStore
from rolltop.providers.local.ram import check_room, fitting_window, machine_ram
from rolltop.providers.presets import LOCAL

KEY_VARIABLE = "ROLLTOP_LLAMA_KEY"
READY = "Listening at "
_SMALL_WINDOW, _WINDOW = 16_384, 131_072
_LOAD_SECONDS = 900
_OLD_PROGRAM = "Your llama-server is too old for these options. Update it, or name another as `llama_server`."
_BAD_FILE = "The file may be damaged or too new for this Rolltop; remove it and get it again, or choose another model."
# Threads spin while they wait for each other. On a busy machine a long spin starves the one that is waited for.
_BRIEF_SPIN = {"GOMP_SPINCOUNT": "5000"}


class LlamaServerPool:
    """`program` gives the user's setting for a `llama-server`, and `login_environment` the PATH to look for one on."""

    def __init__(
        self,
        model_store: ModelStore,
        cache: Path,
        launcher: Launcher,
        program: Callable[[], str] = str,
        login_environment: Callable[[], Awaitable[Mapping[str, str]]] | None = None,
        idle_seconds: float = 1200,
    ) -> None:
        self.model_store, self.cache, self.idle_seconds = model_store, cache, idle_seconds
        self._launcher, self._program, self._login_environment = launcher, program, login_environment
        self._servers: dict[tuple[str, int], LlamaServer] = {}

    def resolve(self, choice: ModelChoice) -> Model:
        """Resolves a choice of an installed model. It reads the file's header, so call it from a worker thread."""
        file = self.model_store.path(choice.name)
        small = is_small(file.stem)
        shape = read_shape(file)
        window = choice.window or fitting_window(shape, machine_ram(), _SMALL_WINDOW if small else _WINDOW)
        profile = choice.profile or ("small" if small else "standard")
        return Model(LOCAL, file.stem, min(window, shape.trained_window), "", profile, choice.thinking, local=True)

    async def launch(self, module: str, arguments: list[str], env: Mapping[str, str]) -> Child:
        """Starts a module of this package, with the user's `llama-server` as its last argument."""
        login = await self._login_environment() if self._login_environment else {}
        path = {"PATH": login["PATH"]} if "PATH" in login else {}
        return await self._launcher.launch_module(
            f"{__package__}.{module}", [*arguments, self._program()], {**path, **env}
        )

    async def unused_gpu(self) -> bool:
        """Whether this machine has a GPU that the models would not run on."""
        if not gpu.has_gpu():
            return False
        child = await self.launch("gpu", [], {})
        try:
            return "used" not in [line async for line in lines(child)]
        finally:
            child.kill()

    @property
    def is_busy(self) -> bool:
        return any(server.users for server in self._servers.values())

    def server(self, model: Model) -> "LlamaServer":
        return self._servers.setdefault((model.name, model.window), LlamaServer(self, model.name, model.window))

    async def unload(self, keep_busy: bool = False) -> None:
        for server in list(self._servers.values()):
            if not (keep_busy and server.users):
                await server.unload()


class LlamaServer:
    """The server process of one model at one window, shared by every session that uses it.

    `prefilled` has the address of the process that has read each fixed start; `prefilling` is held while it does.
    """

    def __init__(self, pool: LlamaServerPool, name: str, window: int) -> None:
        self._pool, self._name, self._window = pool, name, window
        self._running: asyncio.Task[None] | None = None
        self._address: asyncio.Future[Address] | None = None
        self._idle: asyncio.TimerHandle | None = None
        self.users = 0
        self.prefilling = asyncio.Lock()
        self.prefilled: dict[str, Address] = {}

    @property
    def prompt_cache_file(self) -> Path:
        """Where the prompt cache is saved. It is named for the model's file, since another model cannot use it."""
        facts = self._pool.model_store.path(self._name).stat()
        return self._pool.cache / f"{facts.st_size}-{facts.st_mtime_ns}.opening"

    @property
    def delay(self) -> Activity | None:
        return None if self._address and self._address.done() else Activity(f"Loading {self._name}")

    @asynccontextmanager
    async def use(self) -> AsyncIterator[Address]:
        if self._address is None:
            self._address = asyncio.get_running_loop().create_future()
            self._running = asyncio.create_task(self._run(self._address))
        self.users += 1
        try:
            yield await asyncio.shield(self._address)
        finally:
            self.users -= 1
            self._restart_idle_timer()

    async def unload(self) -> None:
        if self._idle:
            self._idle.cancel()
        self._stop()
        if self._running:
            await asyncio.wait([self._running])

    def _restart_idle_timer(self) -> None:
        if self._idle:
            self._idle.cancel()
        self._idle = asyncio.get_running_loop().call_later(self._pool.idle_seconds, self._stop_if_idle)

    def _stop_if_idle(self) -> None:
        if not self.users:
            self._stop()

    def _stop(self) -> None:
        if self._running and self._address:
            self._running.cancel()
            self._address.cancel()
        self._address = None

    async def _run(self, address: asyncio.Future[Address]) -> None:
        """Runs for as long as the process does. An error before it is ready goes to those who wait for its address."""
        try:
            await self._serve(address)
        except Exception as error:
            if not address.done():
                address.set_exception(error)
        finally:
            if self._address is address:
                self._address = None

    async def _serve(self, address: asyncio.Future[Address]) -> None:
        await self._pool.unload(keep_busy=True)
        file, key = await asyncio.to_thread(self._checked_file), os.urandom(24).hex()
        arguments = [str(file), str(self._window), str(self._pool.cache)]
        child = await self._pool.launch("server_process", arguments, {**_BRIEF_SPIN, KEY_VARIABLE: key})
        try:
            last = await _watch(child, address, key)
        finally:
            child.kill()
            code = await child.wait()
        advice = _OLD_PROGRAM if re.search("(?i)(invalid|unknown) argument", last) else _BAD_FILE
        raise ProviderError(f"{self._name} could not be loaded (exit {code}): {last} {advice}")

    def _checked_file(self) -> Path:
        file = self._pool.model_store.path(self._name)
        check_room(self._name, read_shape(file), self._window, machine_ram())
        return file


async def _watch(child: Child, address: asyncio.Future[Address], key: str) -> str:
    """Reads all of the server's output, so that the pipe never fills, and returns the last lines."""
    last: deque[str] = deque(maxlen=4)
    overdue = asyncio.get_running_loop().call_later(_LOAD_SECONDS, child.kill)
    try:
        async for line in lines(child):
            if line.startswith(READY) and not address.done():
                overdue.cancel()
                address.set_result(Address(f"{line.removeprefix(READY)}/v1", key))
            elif line:
                last.append(line[:200])
    finally:
        overdue.cancel()
    return " ".join(last)
