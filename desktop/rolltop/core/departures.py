"""What leaves the machine, and for whom."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from rolltop.core.record import Record

Purpose = Literal["model", "listing", "fetch", "mcp", "download"]


class Sender(Record, frozen=True):
    """Work that belongs to no session, such as a download, has neither."""

    session: str = ""
    workspace: str = ""


class Departure(Record, frozen=True):
    """One request. `destination` is only the host, since the rest of an address can hold a secret."""

    ts: float
    destination: str
    purpose: Purpose
    size: int
    session: str


_sender: ContextVar[Sender] = ContextVar("sender")


def current_sender() -> Sender:
    return _sender.get(Sender())


@contextmanager
def sending_for(sender: Sender) -> Iterator[None]:
    """Holds for the tasks that are started within it too."""
    token = _sender.set(sender)
    try:
        yield
    finally:
        _sender.reset(token)
