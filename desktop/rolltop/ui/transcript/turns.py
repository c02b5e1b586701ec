"""Groups a branch into turns, each a prompt and all up to the next, and builds a collapsed turn's summary rows."""

import time
from bisect import bisect_right, insort
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event

from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Assistant, Entry, Notice, Rewound, ToolCall, ToolResult, TurnEnd, Unreadable, User
from rolltop.core.nudges import is_nudge
from rolltop.core.text import counted, duration
from rolltop.ui.transcript.entry_cache import EntryCache
from rolltop.ui.transcript.net_diff import net_diff
from rolltop.ui.transcript.rows.diffs import diff_rows, diffs_of
from rolltop.ui.transcript.rows.expansion import EntryExpansion
from rolltop.ui.transcript.rows.row import ButtonRow, LineRow, Rows, RunCommand, Toggle, lines_in
from rolltop.ui.widgets.formatting import join_facts
from rolltop.ui.widgets.tasks import WorkerThreads

FRAME_SECONDS = 0.008
CATCH_UP_SECONDS = 0.02
PREFETCHED = 400  # entries before the one in sight


def is_prompt(entry: Entry) -> bool:
    return isinstance(entry.body, User) and not entry.body.steering


@dataclass
class TurnSpan:
    """A turn: the entries from `start` up to `stop`. Those in `kept` stay visible when it is collapsed."""

    start: int
    stop: int
    id: int
    began: float
    kept: list[int] = field(default_factory=list)
    sizes: list[float] = field(default_factory=list)
    diffs: dict[str, list[FileDiff]] = field(default_factory=dict)
    calls: tuple[ToolCall, ...] = ()  # of the latest reply
    tools: int = 0
    timed: float = 0
    elapsed: float = 0
    outcome: str = ""
    ended_at: int = 0
    steered_at: int = 0  # the last message that the user sent during the turn
    answered: bool = False
    resumed: bool = False

    def add(self, entry: Entry) -> None:
        body = entry.body
        if isinstance(body, User | Assistant | ToolResult | TurnEnd):
            self._take(body, entry.ts)
        elif (
            isinstance(body, Notice)
            and (is_nudge(body.text) or body.topic == "sent back")
            and self._ends_in_an_answer()
        ):
            self.kept.pop()  # it was not accepted, so it is one of the steps
            self.answered = False
        answer = isinstance(body, Assistant) and self.answered
        answer |= isinstance(body, Notice) and (body.topic in ("review", "prompt", "resource") or body.ran is not None)
        if self.stop == self.start or self.outcome or answer or isinstance(body, User | Rewound | Unreadable):
            self.kept.append(self.stop)
        self.sizes.append(lines_in(body.text) if isinstance(body, User | Assistant) else 1.0)
        self.stop += 1

    def _ends_in_an_answer(self) -> bool:
        return self.answered and self.kept[1:][-1:] == [self.stop - 1]

    def _take(self, body: User | Assistant | ToolResult | TurnEnd, ts: float) -> None:
        if self.outcome:  # an end that the turn went on from is one of its steps
            self.kept = [index for index in self.kept if index != self.ended_at or index == self.start]
            self.resumed |= self.outcome in ("failed", "crashed")
        self.outcome, self.elapsed = "", ts - self.began
        self.answered = isinstance(body, Assistant) and not body.calls
        if isinstance(body, TurnEnd):
            self.outcome, self.ended_at, self.timed = body.outcome, self.stop, self.timed + body.seconds
        elif isinstance(body, User):
            self.steered_at = self.stop
        elif isinstance(body, Assistant):
            self.calls = body.calls
        elif isinstance(body, ToolResult):
            self.tools += 1
            for diff in diffs_of(body, next((call for call in self.calls if call.id == body.call), None)):
                self.diffs.setdefault(diff.path, []).append(diff)

    def read_on(self, entries: EntryCache, cancelled: Callable[[], bool]) -> bool:
        """Adds entries until the turn ends or the work is cancelled, and returns whether it reached the end."""
        while self.stop < len(entries) and not (is_prompt(entry := entries[self.stop]) and self.stop > self.start):
            if cancelled():
                return False
            self.add(entry)
        return True


def read_turn(entries: EntryCache, index: int, cancelled: Callable[[], bool]) -> TurnSpan | None:
    while index and not is_prompt(entries[index]):
        if cancelled():
            return None
        index -= 1
    turn = TurnSpan(index, index, entries[index].id, entries[index].ts)
    return turn if turn.read_on(entries, cancelled) else None


def _after(seconds: float) -> Callable[[], bool]:
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() > deadline


class TurnIndex:
    """Finds the turn around an entry, reading turns as they come into view. Work too long for a frame uses a thread."""

    def __init__(self, entries: EntryCache, workers: WorkerThreads, found: Callable[[list[TurnSpan]], None]) -> None:
        self._entries, self._workers, self._found = entries, workers, found
        self._starts: list[int] = []
        self._known: dict[int, TurnSpan] = {}
        self._closed = Event()
        self._prefetching = self._overdue = False
        self._time_left = FRAME_SECONDS

    def close(self) -> None:
        self._closed.set()

    def new_frame(self) -> None:
        self._time_left = 0 if self._overdue else FRAME_SECONDS

    def catch_up(self, length: int) -> None:
        """Extends the last turn after the branch grew from `length`. If that is slow, it is left to a thread."""
        turn = self.known(length - 1)
        if turn and not turn.read_on(self._entries, _after(CATCH_UP_SECONDS)):
            self._starts.remove(turn.start)
            del self._known[turn.start]

    def known(self, index: int) -> TurnSpan | None:
        place = bisect_right(self._starts, index)
        turn = self._known[self._starts[place - 1]] if place else None
        return turn if turn and index < turn.stop else None

    def at(self, index: int) -> TurnSpan | None:
        """Returns the turn around an entry, or None while a thread is still reading it."""
        if turn := self.known(index):
            return turn
        if self._time_left > 0:
            began = time.monotonic()
            turn = read_turn(self._entries, index, _after(self._time_left))
            self._time_left -= time.monotonic() - began
        if turn:
            self._keep(turn)
        else:
            self._overdue = True
            self.prefetch(index)
        return turn

    def require(self, index: int) -> TurnSpan | None:
        """Returns the turn around an entry, however long reading it takes. It is None past the last entry."""
        turn = self.known(index)
        if turn is None and index < len(self._entries) and (turn := read_turn(self._entries, index, lambda: False)):
            self._keep(turn)
        return turn

    def prefetch(self, index: int) -> None:
        """Reads the turn at `index`, and some before it so that the scroll bar knows their size."""
        if self._prefetching:
            return
        self._prefetching = True
        entries = EntryCache(self._entries.branch, in_bulk=True)

        def read() -> list[TurnSpan]:
            turns, next = [], index
            while next >= max(0, index - PREFETCHED) and (turn := read_turn(entries, next, self._closed.is_set)):
                turns.append(turn)
                next = turn.start - 1
            return turns

        self._workers.run(read, self._prefetched)

    def learn(self, turns: list[TurnSpan]) -> None:
        """Adds turns that a thread has read, and extends the last if the branch has grown meanwhile."""
        fresh = [turn for turn in turns if turn.start not in self._known]
        for turn in fresh:
            if turn.stop not in self._known:
                turn.read_on(self._entries, self._closed.is_set)
            self._keep(turn)
        self._found(fresh)

    def _prefetched(self, turns: list[TurnSpan]) -> None:
        self._prefetching = self._overdue = False
        if not self._closed.is_set():
            self.learn(turns)

    def _keep(self, turn: TurnSpan) -> None:
        insort(self._starts, turn.start)
        self._known[turn.start] = turn


OPEN_FILES = 3
OUTCOMES = {"failed": "Failed", "stopped": "Stopped", "crashed": "Interrupted"}


def summary_rows(
    turn: TurnSpan, toggle: Toggle, parts: EntryExpansion, unseen: int, reviewable: bool
) -> dict[int, Rows]:
    """Builds the rows that sum up a turn, by the position of the entry that they follow.

    The summary follows the prompt. While the turn is collapsed, its diffs follow the user's last message in it. A
    button to its review ends it. `unseen` counts results the model no longer sees.
    """
    files = [file for file in map(net_diff, turn.diffs.values()) if file.change != "unchanged"]
    took = duration(turn.timed or turn.elapsed)
    if turn.outcome in OUTCOMES:
        outcome = OUTCOMES[turn.outcome] + (took and f" after {took}")
    else:
        outcome = f"Worked for {took}" if took else "Worked"
    changed = f"{counted(len(files), 'file')} changed" if files else ""
    summary = LineRow(
        icon="steps",
        title=join_facts(outcome, counted(turn.tools, "tool call") if turn.tools else "", changed),
        counts=(sum(file.added for file in files), sum(file.removed for file in files)) if files else None,
        detail=f"{unseen:,} folded" if unseen else "",
        click=toggle,
        gap=10,
    )
    rows = {turn.start: Rows(summary)}
    for file in files if toggle.open else ():
        after = rows.setdefault(max(turn.start, turn.steered_at), Rows())
        after.extend(diff_rows(file, parts, open=len(files) <= OPEN_FILES))
    if files and turn.outcome and reviewable:
        review = RunCommand("Review the changes", "changes", str(turn.id))
        rows.setdefault(turn.ended_at, Rows()).add(ButtonRow(text=review.word, action=review, gap=10))
    return rows
