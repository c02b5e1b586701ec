"""How a tool reaches the network: by the same way as the providers."""

from typing import Any, Protocol

from rolltop.core.record import Record


class Page(Record, frozen=True):
    """A redirect has a `location` and no body. A `cut` body goes on past the limit."""

    body: bytes = b""
    content_type: str = ""
    location: str = ""
    cut: bool = False


class Route(Record, frozen=True):
    """`trust` is an `ssl.SSLContext`."""

    proxy: str | None
    trust: Any


class Web(Protocol):
    """Both calls raise RolltopError where the address cannot or may not be reached."""

    async def get(self, url: str, accept: str, limit: int) -> Page:
        """Follows no redirect, and sends no cookie or key."""

    async def route(self, url: str) -> Route:
        """For a library that brings its own HTTP client."""
