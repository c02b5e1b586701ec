"""Supplies a session's rows to the list: a section for each entry, and a last one for the running turn."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import lru_cache

from msgspec.structs import replace

from rolltop.agent.rewind.versions import Versions
from rolltop.agent.session import Session
from rolltop.core.entries import Assistant, Entry, Notice, Pin, Rewound, TurnEnd
from rolltop.ui.transcript.entry_cache import EntryCache
from rolltop.ui.transcript.rows.entries import entry_rows
from rolltop.ui.transcript.rows.expansion import TURN, EntryExpansion, Expansion
from rolltop.ui.transcript.rows.folds import FoldMap, fold_rows
from rolltop.ui.transcript.rows.live import UNFINISHED, LiveRows
from rolltop.ui.transcript.rows.row import LineRow, Rows, Toggle, VersionsRow
from rolltop.ui.transcript.turns import TurnIndex, TurnSpan, summary_rows
from rolltop.ui.transcript.virtual_list.source import UNSEEN_LINES, HeightEstimates, RowIndex, RowSource
from rolltop.ui.widgets.tasks import WorkerThreads

KEPT_SECTIONS = 200
LOOK_AHEAD = 200


class SessionRows(RowSource):
    """The row source of a session. An entry's own rows lead its section, so their indexes do not depend on its turn."""

    def __init__(self, session: Session, expansion: Expansion, workers: WorkerThreads, changed: Callable[[], None]):
        self.expansion = expansion
        self.folds = FoldMap()
        self.versions: Versions = {}
        self.entries = EntryCache(session.branch())
        self.heights = HeightEstimates(len(self.entries) + 1)
        self.turns = TurnIndex(self.entries, workers, self._prefetched)
        self._session, self._changed = session, changed
        self._live = LiveRows(session, expansion)
        self._only: list[int] | None = None
        self._made = lru_cache(KEPT_SECTIONS)(self._make)
        self._summary = lru_cache(KEPT_SECTIONS)(self._summarise)
        self._fold_rows = lru_cache(KEPT_SECTIONS)(self._make_folds)
        self._frame: dict[int, Rows] = {}
        self._estimated: dict[int, tuple[int, bool]] = {}
        self._stale = False
        self._outcome, self._settled = "", 0
        self._read_state()

    def note(self, entry: Entry | None) -> None:
        """Records that the log or the state of the run has changed, for the next frame to act on."""
        self._stale = True
        if entry:
            self.entries.keep(entry)

    def refresh(self) -> None:
        self._frame.clear()
        self.turns.new_frame()
        if not self._stale:
            return
        self._stale, length = False, len(self.entries)
        self.entries.branch = self._session.branch()
        self.heights.set(length, [UNSEEN_LINES] * (len(self.entries) + 1 - length))
        self.turns.catch_up(length)
        self._read_state()

    def prefetch_above(self, section: int) -> None:
        """Starts reading the turns above a section before the user scrolls to them."""
        ahead = max(0, min(section, len(self.entries)) - LOOK_AHEAD)
        if self.entries and self._only is None and not self.turns.known(ahead):
            self.turns.prefetch(min(section, len(self.entries) - 1))

    def show_only(self, indexes: list[int] | None) -> None:
        """Filters to the entries at these ascending positions, with no turn collapsed. None ends the filter."""
        self._only = indexes
        self.heights = HeightEstimates(len(self.entries) + 1)
        self._estimated.clear()
        self._frame.clear()
        if indexes is not None:
            shown = set(indexes)
            self.heights.set(0, [UNSEEN_LINES * (index in shown) for index in range(len(self.entries))])

    def show_folds(self, folds: FoldMap) -> None:
        self.folds = folds
        self.forget()
        self._changed()

    def show_versions(self, versions: Versions) -> None:
        if versions != self.versions:
            self.versions = versions
            self.forget()
            self._changed()

    def unseen(self, place: RowIndex) -> str:
        """Says why the model does not see a row. A turn's summary counts as folded when all of its results are."""
        index = place.section
        # Until the next frame, a place in sight may be one whose row has gone.
        exists = self.folds.unseen and index < len(self.entries) and place.row < len(self.rows(index))
        if not exists or self.row(place).look == "fold":
            return ""
        if place.row < len(self._made(index)[0]):
            return self.folds.unseen.get(index, "")
        turn = self.turns.known(index)
        return "folded" if turn and self.folds.results_between(turn.start, turn.stop) == turn.tools else ""

    def toggle(self, toggle: Toggle) -> None:
        self.expansion.set(toggle)
        self.forget()

    def forget(self) -> None:
        """Drops the cached rows, after something has been expanded, collapsed or folded."""
        self._made.cache_clear()
        self._summary.cache_clear()
        self._fold_rows.cache_clear()
        self._frame.clear()

    def reveal(self, index: int, whole: bool) -> None:
        """Expands the turn around an entry, which must have been read, and with `whole` all of the entry's parts."""
        turn = self.turns.known(index)
        step = turn.id if turn and not _has(turn.kept, index) else -1
        self.expansion.reveal(self.entries.branch.ids[index] if whole else -1, step)
        self.forget()

    def close(self) -> None:
        """Frees the entries now. Left to the collector they would stay for minutes, since this is part of a cycle."""
        self.turns.close()
        self.forget()
        self.entries.drop()

    def keep_open(self, lowest_in_sight: int) -> None:
        """Keeps the last turn expanded as it ends, if the user has scrolled up into it."""
        turn = self.turns.known(len(self.entries) - 1)
        if turn and turn.start < lowest_in_sight:
            self.toggle(Toggle(turn.id, TURN, True))

    def hides(self, index: int) -> bool:
        turn = self._collapsed(index)
        return not _has(turn.kept, index) if turn else self._only is not None and not _has(self._only, index)

    def rows(self, section: int) -> Rows:
        if section not in self._frame:
            rows, lines = self._section(section)
            self._frame[section] = rows
            self.heights.set(section, [lines])
        return self._frame[section]

    def beside(self, section: int, step: int) -> int:
        wanted, live = section + step, len(self.entries)
        if not 0 <= wanted < live:
            return wanted
        if self._only is not None:
            return _next_of(self._only, wanted, step, live)
        turn = self._collapsed(wanted)
        if turn is None:
            return wanted
        places = (_next_of(kept, wanted, step, turn.stop) for kept in (turn.kept, self.folds.prominent))
        return min(places) if step > 0 else max(places)

    def read_through(self, section: int) -> None:
        if self._only is None and (turn := self.turns.require(section)):
            self.turns.require(turn.stop)

    def _read_state(self) -> None:
        self._outcome = self._session.record.outcome
        if not self._session.running:
            self._settled = len(self.entries)

    def _answered(self) -> bool:
        last = self.entries[len(self.entries) - 1].body if self.entries else None
        if isinstance(last, Notice) and last.ran:
            return self._outcome != "running"
        return isinstance(last, TurnEnd) or (isinstance(last, Assistant) and not last.calls)

    def _section(self, index: int) -> tuple[Rows, float]:
        if index == len(self.entries):
            rows = self._live.rows(self._outcome, self._answered()) if self._only is None else Rows()
            return rows, rows.size()
        if self.hides(index):
            return self._fold_rows(index) if self._only is None and _has(self.folds.prominent, index) else (Rows(), 0)
        rows, lines = self._made(index)
        after = self._after_rewind(index)
        if (
            after
            and _is_uneventful(self.entries[index])
            and (isinstance(after.body, Rewound) or after.id in self.versions)
        ):
            rows, lines = Rows(), 0  # the next rewind, or the switch between versions, says all that it would
        elif after and isinstance(after.body, Rewound):  # of a run of rewinds, only the last shows its Undo
            rows = Rows(*(replace(row, on_hover=True) if isinstance(row, LineRow) else row for row in rows))
        if index in self.folds.after:
            folds, more = self._fold_rows(index)
            rows, lines = Rows().extend(rows).extend(folds), lines + more
        turn = self.turns.at(index) if self._only is None else None
        if turn and index in (turn.start, turn.steered_at, turn.ended_at) and self._has_summary(turn):
            summary = self._summary(turn.start, turn.stop).get(index, Rows())
            return Rows().extend(rows).extend(summary), lines + summary.size()
        return rows, lines

    def _after_rewind(self, index: int) -> Entry | None:
        """If an entry is a rewind, returns what was done next."""
        if not isinstance(self.entries[index].body, Rewound):
            return None
        later = (self.entries[place] for place in range(index + 1, len(self.entries)))
        return next((entry for entry in later if not isinstance(entry.body, Notice | Pin)), None)

    def _make(self, index: int) -> tuple[Rows, float]:
        rows = entry_rows(self.entries[index], self.expansion, self.entries.call_of(index))
        if versions := self.versions.get(id := self.entries.branch.ids[index]):
            rows.add(VersionsRow(versions=versions, number=versions.index(id) + 1, gap=3))
        return rows, rows.size()

    def _make_folds(self, index: int) -> tuple[Rows, float]:
        rows = Rows()
        for standing in self.folds.after[index]:
            rows.extend(fold_rows(standing, EntryExpansion(self.expansion, standing.id), self._session))
        return rows, rows.size()

    def _summarise(self, start: int, stop: int) -> dict[int, Rows]:
        turn = self.turns.known(stop - 1)
        assert turn and turn.start == start
        unseen = self.folds.results_between(start, stop)
        record = self._session.record
        reviewable = bool(record.workspace) and not record.owner  # a sub-agent's changes are in its parent's review
        return summary_rows(turn, self._turn_toggle(turn), EntryExpansion(self.expansion, turn.id), unseen, reviewable)

    def _has_summary(self, turn: TurnSpan) -> bool:
        """Returns whether a turn is over and has steps to sum up. An imported one ends at its answer or next prompt."""
        over = turn.outcome or turn.stop < len(self.entries) or (turn.answered and turn.stop <= self._settled)
        return bool((turn.tools or turn.resumed) and over)

    def _turn_toggle(self, turn: TurnSpan) -> Toggle:
        return EntryExpansion(self.expansion, turn.id).toggle(TURN, default=turn.outcome in UNFINISHED)

    def _collapsed(self, index: int) -> TurnSpan | None:
        turn = self.turns.at(index) if self._only is None else None
        if turn is None:
            return None
        collapsed = self._has_summary(turn) and self._turn_toggle(turn).open
        if self._estimated.get(turn.start) != (turn.stop, collapsed):
            self._estimated[turn.start] = (turn.stop, collapsed)
            self.heights.set(turn.start, [0.0] * len(turn.sizes) if collapsed else turn.sizes)
            for kept in turn.kept if collapsed else ():
                self.heights.set(kept, [turn.sizes[kept - turn.start]])
        return turn if collapsed else None

    def _prefetched(self, turns: list[TurnSpan]) -> None:
        for turn in turns:
            self._collapsed(turn.start)
        self._changed()


def _is_uneventful(entry: Entry) -> bool:
    """Returns whether a rewind moved only the conversation, and has nothing to say about files."""
    body = entry.body
    moved = isinstance(body, Rewound) and body.previous is not None and not body.restored
    return moved and body.text.partition(". ")[2] in ("", "No file needed to change.")


def _has(indexes: list[int], index: int) -> bool:
    return bisect_left(indexes, index) < bisect_right(indexes, index)


def _next_of(indexes: list[int], wanted: int, step: int, end: int) -> int:
    """Returns the nearest of `indexes` from `wanted` on in the direction of `step`, or else -1 or `end`."""
    if step > 0:
        place = bisect_left(indexes, wanted)
        return indexes[place] if place < len(indexes) else end
    place = bisect_right(indexes, wanted)
    return indexes[place - 1] if place else -1
