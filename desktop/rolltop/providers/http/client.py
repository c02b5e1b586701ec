"""The HTTP client, with the system's trust store and proxies. httpx is slow to import, so it waits for a request."""

import asyncio
import errno
import json
import socket
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from rolltop.core.egress import EgressPurpose
from rolltop.core.tasks import uninterruptible
from rolltop.providers.http.addresses import is_loopback, origin
from rolltop.providers.http.egress import EgressPolicy
from rolltop.providers.http.failures import RequestFailure, Unreachable, http_failure
from rolltop.providers.http.proxies import proxy_for, ssl_context_for

if TYPE_CHECKING:
    import httpx

_CONNECT_SECONDS = 15
_ERROR_BYTES = 64_000
_NO_NETWORK = (errno.ENETUNREACH, errno.ENETDOWN, errno.EHOSTUNREACH)
# A connection that died while the lid was closed says nothing. Probes find that out within a minute.
_PROBES = {"TCP_KEEPIDLE": 20, "TCP_KEEPALIVE": 20, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 4}
_PROBING = [
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *((socket.IPPROTO_TCP, getattr(socket, name), value) for name, value in _PROBES.items() if hasattr(socket, name)),
]


class HttpResponse:
    """`release` gives the transport back, and is told whether the response was read to its end."""

    def __init__(self, response: "httpx.Response", release: Callable[[bool], Awaitable[None]]) -> None:
        self.status, self.headers = response.status_code, response.headers
        self._response, self._release, self._chunks = response, release, response.aiter_bytes()
        self._ended = self._broken = False

    async def read(self) -> bytes:
        """The next bytes, or none at the end."""
        was_broken, self._broken = self._broken, True  # stays so if the read fails or is cancelled
        with _as_failures():
            chunk = await anext(self._chunks, b"")
        self._broken, self._ended = was_broken, not chunk
        return chunk

    async def aclose(self) -> None:
        reusable = self._ended and not self._broken
        try:
            await self._response.aclose()
            # Runs httpx's nested generators to their end, as Qt's event loop does not finalise abandoned ones.
            with suppress(RequestFailure):
                while await self.read():
                    pass
        finally:
            await self._release(reusable)

    async def read_up_to(self, limit: int) -> bytes:
        body = bytearray()
        try:
            while len(body) < limit and (chunk := await self.read()):
                body += chunk
        finally:
            await self.aclose()
        return bytes(body)


class HttpClient:
    """Sends requests over kept connections. It follows no redirect, as that could take a key elsewhere."""

    def __init__(self, egress: EgressPolicy) -> None:
        self.egress = egress
        self._idle: defaultdict[str, list[httpx.AsyncHTTPTransport]] = defaultdict(list)
        self._answered: set[str] = set()

    def has_answered(self, url: str) -> bool:
        return origin(url) in self._answered

    async def send(
        self, url: str, purpose: EgressPurpose, headers: Mapping[str, str], body: bytes | None = None, relay: str = ""
    ) -> HttpResponse:
        """Sends a POST if there is a body, else a GET. Raises `RequestFailure` on failure. Close the response.

        `relay` is where the server will pass the request on to.
        """
        self.egress.check_allowed(url)
        if relay:
            self.egress.check_allowed(relay, relayed=True)
        transport = await self._take_transport(origin(url))
        release = partial(self._release, origin(url), transport)
        try:
            response = HttpResponse(await self._open(transport, url, purpose, headers, body, relay), release)
        except BaseException:
            await release(False)
            raise
        if response.status >= 300:
            raise http_failure(response.status, await response.read_up_to(_ERROR_BYTES), response.headers)
        return response

    async def load(self, url: str) -> None:
        """Has a transport ready for a server. It does not connect."""
        self._idle[origin(url)].append(await self._take_transport(origin(url)))

    async def fetch_json(self, url: str, headers: Mapping[str, str], seconds: float, body: Any = None) -> Any:
        """Requests a JSON document and parses it, within `seconds`."""
        await self.load(url)  # Setting up is not the server's time.
        try:
            async with asyncio.timeout(seconds):
                response = await self.send(url, "listing", headers, None if body is None else json.dumps(body).encode())
                return await asyncio.to_thread(json.loads, await response.read_up_to(32_000_000))
        except TimeoutError:
            raise Unreachable(f"no answer in {seconds:g} s") from None
        except ValueError:
            raise RequestFailure("its answer is not JSON", 404) from None

    async def aclose(self) -> None:
        while self._idle:
            for transport in self._idle.popitem()[1]:
                await transport.aclose()

    async def _open(
        self,
        transport: "httpx.AsyncHTTPTransport",
        url: str,
        purpose: EgressPurpose,
        headers: Mapping[str, str],
        body: bytes | None,
        relay: str,
    ) -> "httpx.Response":
        async def trace(event: str, about: Mapping[str, Any]) -> None:
            """Logs the request as it goes: a try that finds no connection has sent nothing."""
            if event.endswith("connect_tcp.complete"):
                connected.append(about["return_value"])
            elif event.endswith(("start_tls.failed", "socks5_connection.failed")) and connected:  # httpx leaves it open
                await connected.pop().aclose()
            elif event.endswith("send_request_headers.started") and about["request"].method != b"CONNECT":
                await self.egress.before_send(url, purpose, len(body or b""))
                if relay:
                    await self.egress.before_send(relay, purpose, len(body or b""), relayed=True)

        import httpx

        connected: list[Any] = []
        server, plain = origin(url), is_loopback(url) and url.startswith("http:") and not relay
        with _as_failures():
            request = httpx.Request(
                "GET" if body is None else "POST",
                url,
                headers={"User-Agent": "Rolltop", "Content-Type": "application/json", **headers},
                content=body,
                extensions={"timeout": {"connect": _CONNECT_SECONDS}, "trace": None if plain else trace},
            )
            try:
                response = await transport.handle_async_request(request)
            except (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError):
                if server not in self._answered:
                    raise
                # The server closed a kept connection just as it was used again.
                response = await transport.handle_async_request(request)
        self._answered.add(server)
        return response

    async def _take_transport(self, server: str) -> "httpx.AsyncHTTPTransport":
        idle = self._idle[server]
        return idle.pop() if idle else await asyncio.to_thread(_new_transport, server)

    async def _release(self, server: str, transport: "httpx.AsyncHTTPTransport", reusable: bool) -> None:
        """Each request has a transport to itself, as httpx keeps for good the connection of one that is cancelled."""
        if not reusable:
            await uninterruptible(transport.aclose())
        self._idle[server].append(transport)


def _new_transport(server: str) -> "httpx.AsyncHTTPTransport":
    import httpx

    with suppress(ImportError):  # httpx would import this on the event loop, as it first connects
        import_module("anyio._backends._asyncio")
    trust, limits = ssl_context_for(server), httpx.Limits(keepalive_expiry=120)
    try:
        return httpx.AsyncHTTPTransport(trust, proxy=proxy_for(server), limits=limits, socket_options=_PROBING)
    except (ValueError, httpx.InvalidURL):
        raise Unreachable("the proxy in the system's settings is neither an HTTP nor a SOCKS5 proxy") from None


@contextmanager
def _as_failures() -> Iterator[None]:
    import httpx

    try:
        yield
    except httpx.ConnectTimeout:
        raise Unreachable("the connection timed out", offline=True) from None
    except (httpx.ConnectError, httpx.ProxyError, httpx.InvalidURL) as error:
        raise _unreachable(error) from None
    except (httpx.RequestError, OSError) as error:
        raise RequestFailure(f"the connection was lost ({str(error) or type(error).__name__})") from None


def _unreachable(error: BaseException) -> Unreachable:
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, socket.gaierror):
            return Unreachable("its name was not found", offline=True)
        if isinstance(cause, OSError) and cause.errno in _NO_NETWORK:
            return Unreachable("there is no network", offline=True)
        if isinstance(cause, ConnectionRefusedError):
            return Unreachable("the connection was refused")
        cause = cause.exceptions[0] if isinstance(cause, ExceptionGroup) else cause.__cause__ or cause.__context__
    return Unreachable(str(error) or "the connection failed")
