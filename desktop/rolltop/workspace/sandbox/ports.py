"""Carries TCP connections between the machine's loopback and the sandbox's, in either direction."""

import asyncio
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress

from rolltop.workspace.processes.child import Child
from rolltop.workspace.processes.supervisor import Supervisor, module_command, module_environment

_LOOPBACK = ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"))
_Source = Callable[[socket.AddressFamily], Awaitable[socket.socket]]


class Ports:
    """`enter` gives the start of a command line that runs a program in the sandbox's network."""

    def __init__(self, supervisor: Supervisor, owner: str, enter: Callable[[], list[str]]) -> None:
        self._supervisor = supervisor
        self._owner = owner
        self._enter = enter
        self._lender: tuple[Child, socket.socket] | None = None
        self._lending = asyncio.Lock()
        self._exposed: dict[int, asyncio.Server] = {}
        self._admitted: dict[int, asyncio.Server] = {}
        self._carrying: set[asyncio.StreamWriter] = set()

    async def expose(self, port: int) -> int:
        """Opens a port on the machine that leads to `port` inside. It has the same number, if that is free."""
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError:
            listener = socket.create_server(("127.0.0.1", 0))
        self.withdraw(port)
        self._exposed[port] = await self._serve(listener, port, self._inside)
        return int(listener.getsockname()[1])

    def withdraw(self, port: int) -> None:
        if server := self._exposed.pop(port, None):
            server.close()

    async def admit(self, port: int) -> None:
        """Lets commands reach the machine's `port` under the same number."""
        if port not in self._admitted:
            listener = await self._inside(socket.AF_INET)
            try:
                listener.bind(("127.0.0.1", port))
            except BaseException:
                listener.close()
                raise
            self._admitted[port] = await self._serve(listener, port, _outside)

    def close(self) -> None:
        for server in (*self._exposed.values(), *self._admitted.values()):
            server.close()
        for writer in self._carrying:
            writer.close()
        for end in self._lender or ():
            end.close()
        self._exposed, self._admitted, self._lender = {}, {}, None

    async def _serve(self, listener: socket.socket, port: int, source: _Source) -> asyncio.Server:
        async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            writers = {writer}
            try:
                far_reader, far_writer = await _connect(source, port)
                writers.add(far_writer)
                self._carrying |= writers
                await asyncio.gather(_pump(reader, far_writer), _pump(far_reader, writer))
            except OSError:
                pass
            finally:
                self._carrying -= writers
                for end in writers:
                    end.close()

        return await asyncio.start_server(carry, sock=listener)

    async def _inside(self, family: socket.AddressFamily) -> socket.socket:
        async with self._lending:
            self._lender = self._lender or self._start_lender()
            return await asyncio.to_thread(_borrow, self._lender[1], family)

    def _start_lender(self) -> tuple[Child, socket.socket]:
        ours, theirs = socket.socketpair()
        ours.settimeout(30)
        argv = [*self._enter(), *module_command("rolltop.workspace.sandbox.lender")]
        with theirs:
            child = self._supervisor.start(argv, None, module_environment(), stdin=theirs.fileno(), owner=self._owner)
        return child, ours


def _borrow(line: socket.socket, family: socket.AddressFamily) -> socket.socket:
    if sys.platform == "linux":
        line.send(bytes([family]))
        if descriptors := socket.recv_fds(line, 1, 1)[1]:
            return socket.socket(fileno=descriptors[0])
    raise OSError("The sandbox has no such network.")


async def _outside(family: socket.AddressFamily) -> socket.socket:
    return socket.socket(family)


async def _connect(source: _Source, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    for family, address in _LOOPBACK:
        end = await source(family)
        end.setblocking(False)
        with suppress(OSError):
            await asyncio.get_running_loop().sock_connect(end, (address, port))
            return await asyncio.open_connection(sock=end)
        end.close()
    raise ConnectionRefusedError(port)


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while data := await reader.read(1 << 16):
        writer.write(data)
        await writer.drain()
    writer.write_eof()
