"""The outcome of one check."""

from typing import Literal

from rolltop.core.record import Record


class Finding(Record, frozen=True):
    """A note is worth knowing, and is no fault. An error's own message names its remedy, so it comes with no `fix`."""

    subject: str
    state: Literal["ok", "note", "fault"]
    text: str
    fix: str = ""
