"""What every format is read into."""

from collections.abc import Iterable
from dataclasses import dataclass

from rolltop.core.entries import Body


@dataclass(frozen=True)
class Recording:
    """`key` names it at its source, so that importing it again adds nothing. A body comes with its time, if known."""

    key: str
    workspace: str
    entries: Iterable[tuple[float | None, Body]]
