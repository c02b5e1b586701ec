"""A running child process: its output, its exit, and stopping it together with its descendants."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from rolltop.workspace.processes.pipes import CAPACITY, CHUNK, Pipe, watch_exit
from rolltop.workspace.processes.reaper import kill_marked

# Long enough for git to drop its lock, and short enough for Stop to feel instant.
GRACE = 0.025


class OutputStream:
    """A child's output, which ends when the child exits even if a descendant keeps the pipe open."""

    def __init__(self, file: IO[bytes], exited: asyncio.Event) -> None:
        self.pipe = Pipe(file)
        self._exited = exited
        self._ended = False

    async def read(self) -> bytes:
        while not self._ended:
            self._ended = self._exited.is_set()
            if not self._ended:
                await self.pipe.ready()
            data = self.pipe.take(CAPACITY if self._ended else CHUNK)
            if data:
                return data
            if data is not None:
                await self._exited.wait()
                self._ended = True
        return b""

    async def read_all(self) -> bytes:
        chunks = []
        while chunk := await self.read():
            chunks.append(chunk)
        return b"".join(chunks)


class ChildProcess:
    """A process and its group. `output` includes stderr, unless the process was started with `errors`."""

    def __init__(
        self, process: subprocess.Popen[bytes], mark: tuple[str, str], on_gone: Callable[["ChildProcess"], None]
    ):
        assert process.stdout
        self._process = process
        self._on_gone = on_gone
        self._exited = asyncio.Event()
        self._finished = False
        self.mark = mark
        self.output = OutputStream(process.stdout, self._exited)
        self.errors = OutputStream(process.stderr, self._exited) if process.stderr else None
        watch_exit(process, self._on_exit)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def code(self) -> int | None:
        return self._process.returncode

    async def read(self) -> bytes:
        return await self.output.read()

    async def write(self, data: bytes, *, close: bool = False) -> None:
        """Writes to a child that was started with `stdin`. Does nothing once it has exited."""
        await asyncio.to_thread(self._write, data, close)

    def feed(self, data: bytes) -> None:
        """Writes the child's whole input and closes it. The data must fit in an empty pipe."""
        self._write(data, close=True)

    async def wait(self) -> int:
        await self._exited.wait()
        return self._process.returncode

    def alive(self) -> bool:
        """Whether the process or any other in its group still runs."""
        if not self._finished and self._exited.is_set() and not self._signal(0):
            # From here on the group's number may be someone else's.
            self._finished = True
            self._on_gone(self)
        return not self._finished

    def kill(self) -> None:
        self._kill_group()
        asyncio.get_running_loop().run_in_executor(None, kill_marked, *self.mark)

    async def stop(self) -> None:
        """Sends SIGTERM, kills the group a moment later, and returns once the process is gone."""
        try:
            self._signal(signal.SIGTERM)
            with suppress(TimeoutError):
                await asyncio.wait_for(self.settled(), GRACE)
        finally:
            self._kill_group()
        # On a busy machine the search for strays can take longer than Stop may. It then ends by itself.
        sweeping = asyncio.get_running_loop().run_in_executor(None, kill_marked, *self.mark)
        await asyncio.wait([sweeping], timeout=2 * GRACE)
        await self.wait()

    async def settled(self, interval: float = 0.005) -> None:
        """Returns once the whole group has ended."""
        await self.wait()
        while self.alive():
            await asyncio.sleep(interval)

    def close(self) -> None:
        """Closes the child's pipes."""
        self.alive()
        for stream in filter(None, (self.output, self.errors)):
            stream.pipe.close()
        if self._process.stdin:
            self._process.stdin.close()

    async def aclose(self) -> None:
        """Stops the child if it still runs, and closes its pipes."""
        if self.code is None:
            await self.stop()
        self.close()

    def _kill_group(self) -> None:
        if sys.platform == "win32":
            self._process.kill()
        else:
            self._signal(signal.SIGKILL)
        self._finished = True
        self._on_gone(self)

    def _signal(self, number: int) -> bool:
        if sys.platform != "win32" and not self._finished:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, number)
                return True
        return False

    def _write(self, data: bytes, close: bool) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):
            rest = memoryview(data)
            while rest:
                rest = rest[self._process.stdin.write(rest) :]
            if close:
                self._process.stdin.close()

    def _on_exit(self, code: int) -> None:
        self._exited.set()
        for stream in filter(None, (self.output, self.errors)):
            stream.pipe.wake()
        self.alive()
