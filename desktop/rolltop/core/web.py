"""How a tool reaches the network: by the same way as the providers."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from rolltop.core.record import Record


class Page(Record, frozen=True):
    """A redirect has a `location` and no body. A `cut` body goes on past the limit."""

    body: bytes = b""
    content_type: str = ""
    location: str = ""
    cut: bool = False


class Route(Record, frozen=True):
    """`trust` is an `ssl.SSLContext`. `leave` must be awaited with each request's address and size, before it goes."""

    proxy: str | None
    trust: Any
    leave: Callable[[str, int], Awaitable[None]]


class Web(Protocol):
    """Each call raises RolltopError where the address cannot or may not be reached."""

    def admit(self, url: str) -> None:
        """Sends nothing."""

    async def start_download(self) -> dict[str, str]:
        """Before a child downloads from the model hub. Returns variables that it must be given."""

    async def get(self, url: str, accept: str, limit: int) -> Page:
        """Follows no redirect, and sends no cookie or key."""

    async def route(self, url: str) -> Route:
        """For a library that brings its own HTTP client."""
