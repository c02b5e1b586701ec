"""The MCP SDK's transports: over a supervised process's stdio, and over streamable HTTP under the egress policy."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
import httpx2
import mcp_types as types
from mcp.client._transport import TransportStreams
from mcp.client.oauth import Challenge
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from rolltop.core.egress import HttpRoute, Web
from rolltop.core.errors import RolltopError
from rolltop.tools.mcp.config import ServerConfig
from rolltop.workspace.processes.child import ChildProcess, OutputStream
from rolltop.workspace.processes.supervisor import Supervisor

LONGEST_MESSAGE = 32 << 20
LONGEST_LOG_LINE = 4000


class RoutedTransport(httpx2.AsyncBaseTransport):
    """Checks and logs each request, and sends it by the proxy for its host: a sign-in reaches several hosts."""

    def __init__(self, web: Web) -> None:
        self._web = web
        self._hosts: dict[tuple[str, bytes], tuple[HttpRoute, httpx2.AsyncHTTPTransport]] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        host = request.url.scheme, request.url.netloc
        if host not in self._hosts:
            route = await self._web.route(str(request.url))
            direct = httpx2.AsyncHTTPTransport(verify=route.trust, proxy=route.proxy, trust_env=False)
            self._hosts.setdefault(host, (route, direct))
        route, direct = self._hosts[host]
        await route.before_send(str(request.url), int(request.headers.get("content-length", 0)))
        return await direct.handle_async_request(request)

    async def aclose(self) -> None:
        for _, direct in self._hosts.values():
            await direct.aclose()


@asynccontextmanager
async def over_http(config: ServerConfig, web: Web, auth: httpx2.Auth | None) -> AsyncIterator[TransportStreams]:
    async def check(response: httpx2.Response) -> None:
        left_to_oauth = auth and Challenge.from_response(response, config.url)
        if response.status_code in (401, 403) and response.request.method == "POST" and not left_to_oauth:
            raise RolltopError(f"It answered HTTP {response.status_code}. Check its token, and what that may do.")

    client = httpx2.AsyncClient(
        headers=config.headers,
        auth=auth,
        timeout=httpx2.Timeout(30, read=None),
        transport=RoutedTransport(web),
        trust_env=False,
        event_hooks={"response": [check]},
    )
    async with (
        client,
        streamable_http_client(config.url, http_client=client, max_sse_event_size=LONGEST_MESSAGE) as both,
    ):
        yield both


@asynccontextmanager
async def launched(config: ServerConfig, supervisor: Supervisor) -> AsyncIterator[ChildProcess]:
    """Runs a server's command for the length of the block. If the process exits first, the block ends in an error."""
    env = await supervisor.environment() | config.env
    command, *arguments = map(os.path.expanduser, (config.command, *config.args))
    # On Windows, npx is npx.cmd.
    program = command if os.sep in command else shutil.which(command, path=env.get("PATH")) or command
    child = supervisor.start([program, *arguments], Path(config.cwd), env, stdin=True, errors=True)
    try:
        async with asyncio.TaskGroup() as group:
            watch = group.create_task(_exit_of(child))
            try:
                yield child
            finally:
                watch.cancel()
    finally:
        await child.stop()
        child.close()


async def _exit_of(child: ChildProcess) -> None:
    code = await child.wait()
    await asyncio.sleep(0.05)  # its last answer and its last log lines are still in the pipes
    raise RolltopError(f"It exited with code {code}.")


@asynccontextmanager
async def over_stdio(child: ChildProcess, log: Callable[[str], None]) -> AsyncIterator[TransportStreams]:
    """A transport over a running child. The SDK's own would start the process out of the supervisor's sight."""
    arriving, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](0)
    outgoing, leaving = anyio.create_memory_object_stream[SessionMessage](0)

    async def read() -> None:
        with arriving, suppress(anyio.BrokenResourceError):
            async for line in _lines(child.output, LONGEST_MESSAGE):
                if len(line) > LONGEST_MESSAGE:
                    log(f"It sent a message of over {LONGEST_MESSAGE >> 20} MB.")
                    break
                if message := _message(line, log):
                    await arriving.send(message)

    async def write() -> None:
        with leaving:
            async for item in leaving:
                await child.write(item.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    async def keep_log() -> None:
        assert child.errors
        async for line in _lines(child.errors, LONGEST_LOG_LINE):
            log(line.decode(errors="replace"))

    tasks = [asyncio.create_task(work()) for work in (read, write, keep_log)]
    try:
        with incoming, outgoing:
            yield incoming, outgoing
    finally:
        for task in tasks:
            task.cancel()


def _message(line: bytearray, log: Callable[[str], None]) -> SessionMessage | None:
    text = line.decode("utf-8-sig", "replace")
    try:
        return SessionMessage(types.jsonrpc_message_adapter.validate_json(text, by_name=False))
    except ValueError:  # many servers print a banner
        log(text)
        return None


async def _lines(stream: OutputStream, limit: int) -> AsyncIterator[bytearray]:
    """Yields a stream's lines. A line longer than `limit` comes in pieces."""
    pending = bytearray()
    while chunk := await stream.read():
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            for line in lines:
                yield line
        if len(pending) > limit:
            yield pending
            pending = bytearray()
    yield pending
