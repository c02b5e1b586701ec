"""A change to one file."""

from typing import Literal

from rolltop.core.record import Record


class FileDiff(Record, frozen=True):
    """`patch` holds unified hunks from the first `@@` on, with no file header.

    The counts are always whole. `note` says why the patch is not: the file is binary, or the patch was cut.
    """

    path: str
    change: Literal["created", "modified", "deleted", "unchanged"]
    added: int = 0
    removed: int = 0
    patch: str = ""
    note: str = ""
