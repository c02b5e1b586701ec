"""A branch as a reader takes it in: turns, each with its work apart from its answer."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Assistant, Entry, Fold, Notice, ToolCall, ToolResult, TurnEnd, Unreadable, User
from rolltop.core.record import Record
from rolltop.core.text import counted, duration

ENDINGS = {"stopped": "Stopped", "failed": "Failed", "crashed": "Cut short"}


class Card(Record, frozen=True):
    """A call with its result, if it got one."""

    call: ToolCall
    result: ToolResult | None = None
    pinned: bool = False


class Said(Record, frozen=True):
    body: User | Assistant
    ts: float
    pinned: bool


class Remark(Record, frozen=True):
    title: str
    text: str = ""


Item = Said | Card | Remark


@dataclass
class Turn:
    prompt: Said | None = None
    items: list[Item] = field(default_factory=list)
    end: TurnEnd | None = None
    seconds: float = 0
    _waiting: dict[str, int] = field(default_factory=dict)  # the place of each call that has no result yet

    def add(self, entry: Entry, pinned: bool) -> None:
        match body := entry.body:
            case User():
                self.items.append(Said(body, entry.ts, pinned))
            case Assistant():
                self.items.append(Said(body, entry.ts, pinned))
                self._waiting = {call.id: len(self.items) + place for place, call in enumerate(body.calls)}
                self.items += map(Card, body.calls)
            case ToolResult():
                self._answer(body, pinned)
            case Notice():
                self.items.append(Remark(body.title, body.text))
            case Fold():
                self.items.append(Remark(f"Context folded from {body.before:,} to {body.after:,} tokens", body.text))
            case Unreadable():
                self.items.append(Remark(body.fault, body.text))
            case TurnEnd():
                self.end, self.seconds = body, self.seconds + body.seconds

    def parts(self) -> tuple[list[Item], list[Item]]:
        """The work, and then the answer with whatever came after it."""
        last = max((place for place, item in enumerate(self.items) if not isinstance(item, Remark)), default=-1)
        answer = self.items[last] if last >= 0 else None
        answered = isinstance(answer, Said) and isinstance(answer.body, Assistant)
        cut = last if answered else last + 1
        return self.items[:cut], self.items[cut:]

    @property
    def cards(self) -> list[Card]:
        return [item for item in self.items if isinstance(item, Card)]

    @property
    def diffs(self) -> list[FileDiff]:
        found = (diff for card in self.cards if card.result for diff in card.result.diffs)
        return [diff for diff in found if diff.change != "unchanged"]

    @property
    def trouble(self) -> str:
        """Empty for a turn that finished."""
        ending = ENDINGS.get(self.end.outcome, "") if self.end else ""
        return f"{ending}: {self.end.text}" if self.end and ending and self.end.text else ending

    def summary(self) -> str:
        took = f" for {took}" if (took := duration(self.seconds)) else ""
        counts = {"tool call": len(self.cards), "changed file": len({diff.path for diff in self.diffs})}
        return " · ".join([f"Worked{took}", *(counted(n, noun) for noun, n in counts.items() if n)])

    def _answer(self, result: ToolResult, pinned: bool) -> None:
        place = self._waiting.pop(result.call, None)
        if place is not None and isinstance(card := self.items[place], Card):
            self.items[place] = Card(card.call, result, pinned)
        else:
            self.items.append(Card(ToolCall(result.call, result.name, "{}"), result, pinned))


def turns_of(entries: Iterable[Entry], pins: Iterable[int]) -> Iterator[Turn]:
    turn, pinned = Turn(), set(pins)
    for entry in entries:
        if isinstance(entry.body, User) and not entry.body.steering:
            if turn.prompt or turn.items:
                yield turn
            turn = Turn(Said(entry.body, entry.ts, entry.id in pinned))
        else:
            turn.add(entry, entry.id in pinned)
    if turn.prompt or turn.items:
        yield turn


def moment(ts: float) -> str:
    return datetime.fromtimestamp(ts).strftime("%d %b %Y, %H:%M").lstrip("0")
