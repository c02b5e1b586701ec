"""What the reader of a format is, and what it writes to."""

import hashlib
import os
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, Protocol

from msgspec import Meta

from rolltop.store.graft import Graft
from rolltop.store.sessions import SessionRecord

LATEST = 32_000_000_000  # about the year 3000; some systems cannot show a later time
Seconds = Annotated[float, Meta(ge=0, le=LATEST)]
Line = dict[str, Any]
OpenGraft = Callable[[SessionRecord], Graft]


class Reader(Protocol):
    """Reads one session, from its first line on."""

    def __init__(self, first: Line, open_graft: OpenGraft) -> None: ...

    @staticmethod
    def recognises(line: Line) -> bool: ...

    def owns(self, line: Line) -> bool:
        """Whether the line is still of this session."""

    def take(self, line: Line) -> None:
        """Raises ValueError for a line that makes no sense."""

    def finish(self) -> None: ...


def id_for(key: str) -> str:
    """The same key gives the same session, so importing it again adds nothing."""
    return hashlib.sha256(key.encode()).hexdigest()[:10]


def record_for(id: str, folder: str, created: float | None) -> SessionRecord:
    """Nothing else is taken from a file: no mode, and no message that waits to be sent."""
    on_a_share = folder.replace("\\", "/").startswith("//")  # merely looking there would contact the host
    usable = os.path.isabs(folder) and "\0" not in folder and not on_a_share  # noqa: PTH117
    created = time.time() if created is None else created
    return SessionRecord(id, os.path.realpath(folder) if usable else "", created, created)


def seconds(moment: datetime | None) -> float | None:
    if moment is None:
        return None
    ts = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return ts if 0 <= ts <= LATEST else None
