"""A branch in turns: each is a prompt and all that follows it, up to the next prompt."""

import math
import time
from bisect import bisect_right, insort
from collections.abc import Callable
from dataclasses import dataclass, field

from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Assistant, Entry, ToolResult, TurnEnd, Unreadable, User
from rolltop.ui.transcript.background import Background
from rolltop.ui.transcript.pages import Pages
from rolltop.ui.transcript.rows import lines_in

FRAME_SECONDS = 0.008
SURVEYED = 400  # entries before the one in sight


def is_prompt(entry: Entry) -> bool:
    return isinstance(entry.body, User) and not entry.body.steering


@dataclass
class Turn:
    """Of the entries from `start` up to `stop`, those in `kept` stay in sight when the turn is collapsed."""

    start: int
    stop: int
    id: int
    began: float
    kept: list[int] = field(default_factory=list)
    sizes: list[float] = field(default_factory=list)
    diffs: dict[str, list[FileDiff]] = field(default_factory=dict)
    tools: int = 0
    timed: float = 0
    elapsed: float = 0
    outcome: str = ""
    answered: bool = False

    def add(self, entry: Entry) -> None:
        body, size, kept = entry.body, 0.0, self.stop == self.start or bool(self.outcome)
        match body:
            case User() | Assistant():
                self.answered = isinstance(body, Assistant) and not body.calls
                size, self.outcome, self.elapsed = lines_in(body.text) * bool(body.text), "", entry.ts - self.began
                kept = isinstance(body, User) or self.answered
            case ToolResult():
                size, self.tools, self.elapsed = 1.4, self.tools + 1, entry.ts - self.began
                for diff in body.diffs:
                    self.diffs.setdefault(diff.path, []).append(diff)
            case TurnEnd():
                kept, self.outcome, self.timed = True, body.outcome, self.timed + body.seconds
            case Unreadable():
                kept = True
        if kept:
            self.kept.append(self.stop)
        self.sizes.append(size)
        self.stop += 1

    def read_on(self, pages: Pages, deadline: float = math.inf) -> bool:
        """Whether the turn was read to its end in time."""
        while self.stop < len(pages) and not (is_prompt(entry := pages[self.stop]) and self.stop > self.start):
            if time.monotonic() > deadline:
                return False
            self.add(entry)
        return True


def read_turn(pages: Pages, index: int, deadline: float = math.inf) -> Turn | None:
    while index and not is_prompt(pages[index]):
        if time.monotonic() > deadline:
            return None
        index -= 1
    turn = Turn(index, index, pages[index].id, pages[index].ts)
    return turn if turn.read_on(pages, deadline) else None


class Turns:
    """Turns are read as they come into sight. What does not fit into a frame is left to a thread."""

    def __init__(self, pages: Pages, background: Background, found: Callable[[list[Turn]], None]) -> None:
        self._pages, self._background, self._found = pages, background, found
        self._starts: list[int] = []
        self._known: dict[int, Turn] = {}
        self._surveying = False
        self._time_left = FRAME_SECONDS

    def new_frame(self) -> None:
        self._time_left = FRAME_SECONDS

    def catch_up(self, length: int) -> None:
        """The branch has grown from this length."""
        if turn := self.known(length - 1):
            turn.read_on(self._pages)

    def known(self, index: int) -> Turn | None:
        place = bisect_right(self._starts, index)
        turn = self._known[self._starts[place - 1]] if place else None
        return turn if turn and index < turn.stop else None

    def at(self, index: int) -> Turn | None:
        """None while it is not known yet."""
        if (turn := self.known(index)) or self._time_left <= 0:
            return turn
        began = time.monotonic()
        turn = read_turn(self._pages, index, began + self._time_left)
        self._time_left -= time.monotonic() - began
        if turn:
            self._keep(turn)
        if turn is None or self._time_left <= 0:
            self.survey(index)
        return turn

    def survey(self, index: int) -> None:
        """Reads the turn at `index`, and some before it so that the scroll bar knows their size."""
        if self._surveying:
            return
        self._surveying = True
        pages = Pages(self._pages.branch)

        def read() -> list[Turn]:
            turns, next = [], index
            while next >= max(0, index - SURVEYED) and (turn := read_turn(pages, next)):
                turns.append(turn)
                next = turn.start - 1
            return turns

        self._background.run(read, self._surveyed)

    def _surveyed(self, turns: list[Turn]) -> None:
        self._surveying = False
        self.learn(turns)

    def learn(self, turns: list[Turn]) -> None:
        """Takes in turns that a thread has read."""
        fresh = [turn for turn in turns if turn.start not in self._known]
        for turn in fresh:
            turn.read_on(self._pages)
            self._keep(turn)
        self._found(fresh)

    def _keep(self, turn: Turn) -> None:
        insort(self._starts, turn.start)
        self._known[turn.start] = turn
