"""The interface that supplies the list with sections of rows, and with height estimates for its scroll bar."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from rolltop.ui.transcript.rows.row import Rows, Toggle, TranscriptRow

GROUP = 512
UNSEEN_LINES = 2.0


class RowIndex(NamedTuple):
    section: int
    row: int


class HeightEstimates:
    """Each section's estimated height in lines. Sums are kept by group, so that a frame need not add up all."""

    def __init__(self, count: int = 0) -> None:
        self._lines = [UNSEEN_LINES] * count
        self._sums = [UNSEEN_LINES * min(GROUP, count - start) for start in range(0, count, GROUP)]

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, section: int) -> float:
        return self._lines[section]

    def set(self, start: int, lines: Sequence[float]) -> None:
        """Sets the heights of the sections from `start` on, adding sections if they reach past the end."""
        stop = start + len(lines)
        if self._lines[start:stop] != lines:
            self._lines[start:stop] = lines
            groups = range(start // GROUP, (stop - 1) // GROUP + 1)
            self._sums[groups.start : groups.stop] = [sum(self._lines[g * GROUP : (g + 1) * GROUP]) for g in groups]

    def before(self, section: int) -> float:
        group = section // GROUP
        return sum(self._sums[:group]) + sum(self._lines[group * GROUP : section])

    def find(self, lines: float) -> tuple[int, float]:
        """Returns the section that lies `lines` down, and the share of it that lies above that point."""
        start = bisect_right(list(accumulate(self._sums)), lines) * GROUP
        within = list(accumulate(self._lines[start : start + GROUP]))
        section = min(start + bisect_right(within, lines - self.before(start)), len(self) - 1)
        return section, min(1, (lines - self.before(section)) / (self[section] or 1))

    def copy(self) -> "HeightEstimates":
        copy = HeightEstimates()
        copy.set(0, self._lines)
        return copy


class RowSource:
    """The base class of row sources. By itself it has no rows."""

    def __init__(self) -> None:
        self.heights = HeightEstimates()

    def refresh(self) -> None:
        """Brings the source up to date; the list calls it before each frame."""

    def rows(self, section: int) -> Rows:
        return Rows()

    def toggle(self, toggle: Toggle) -> None:
        """Expands or collapses a part of a section."""

    def unseen(self, place: RowIndex) -> str:
        """Returns why the model does not see a row, "folded" or "shortened", or "" if it does."""
        return ""

    def beside(self, section: int, step: int) -> int:
        """Returns the next section in the direction of `step` that may have rows. It may lie past either end."""
        return section + step

    def read_through(self, section: int) -> None:
        """Reads at once what a frame would leave to a thread, as far as the next section with rows."""

    def row(self, place: RowIndex) -> TranscriptRow:
        return self.rows(place.section)[place.row]

    def first(self) -> RowIndex | None:
        return self.step(RowIndex(-1, 0), 1)

    def last(self) -> RowIndex | None:
        return self.step(RowIndex(len(self.heights), 0), -1)

    def step(self, place: RowIndex, step: int) -> RowIndex | None:
        section, sections = place.section, range(len(self.heights))
        if section in sections and 0 <= place.row + step < len(self.rows(section)):
            return RowIndex(section, place.row + step)
        while (section := self.beside(section, step)) in sections:
            if count := len(self.rows(section)):
                return RowIndex(section, 0 if step > 0 else count - 1)
        return None

    def nearest(self, place: RowIndex) -> RowIndex | None:
        """Returns `place` if its row still exists, and otherwise the nearest row."""
        if place.section >= len(self.heights):
            return self.last()
        if count := len(self.rows(place.section)):
            return RowIndex(place.section, min(place.row, count - 1))
        return self.step(place, 1) or self.last()

    def between(self, start: RowIndex, stop: RowIndex) -> Iterator[RowIndex]:
        """Yields the rows from `start` to `stop`, both included."""
        self.read_through(start.section)
        place = self.nearest(start)
        while place is not None and place <= stop:
            yield place
            self.read_through(place.section)
            place = self.step(place, 1)
