"""Groups a branch's entries into turns for the Markdown and HTML exports, with each call beside its result."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Assistant, Entry, Fold, Notice, ToolCall, ToolResult, TurnEnd, Unreadable, User
from rolltop.core.record import Record
from rolltop.core.text import counted, duration, on_screen

ENDINGS = {"stopped": "Stopped", "failed": "Failed", "crashed": "Cut short"}


class ExportedCall(Record, frozen=True):
    """A tool call with its result, if it got one."""

    call: ToolCall
    result: ToolResult | None = None
    pinned: bool = False


class ExportedMessage(Record, frozen=True):
    body: User | Assistant
    ts: float
    pinned: bool


class ExportedNote(Record, frozen=True):
    title: str
    text: str = ""
    is_command: bool = False  # the user's own, with its output as the text


ExportedItem = ExportedMessage | ExportedCall | ExportedNote


@dataclass
class ExportedTurn:
    prompt: ExportedMessage | None = None
    items: list[ExportedItem] = field(default_factory=list)
    end: TurnEnd | None = None
    seconds: float = 0
    _waiting: dict[str, int] = field(default_factory=dict)  # the place of each call that has no result yet

    def add(self, entry: Entry, pinned: bool) -> None:
        match body := entry.body:
            case User():
                self.items.append(ExportedMessage(body, entry.ts, pinned))
            case Assistant():
                self.items.append(ExportedMessage(body, entry.ts, pinned))
                self._waiting = {call.id: len(self.items) + place for place, call in enumerate(body.calls)}
                self.items += map(ExportedCall, body.calls)
            case ToolResult():
                self._answer(body, pinned)
            case Notice():
                self.items.append(ExportedNote(body.title, on_screen(body.text), body.ran is not None))
            case Fold():
                self.items.append(
                    ExportedNote(f"Context folded from {body.before:,} to {body.after:,} tokens", body.text)
                )
            case Unreadable():
                self.items.append(ExportedNote(body.fault, body.text))
            case TurnEnd():
                self.end, self.seconds = body, self.seconds + body.seconds
                if body.verdict:
                    self.items.append(ExportedNote(f"Verdict: {body.verdict.line}", "\n".join(body.verdict.evidence())))

    def parts(self) -> tuple[list[ExportedItem], list[ExportedItem]]:
        """Splits the items into the work, and the answer with whatever came after it."""
        last = max((place for place, item in enumerate(self.items) if not isinstance(item, ExportedNote)), default=-1)
        answer = self.items[last] if last >= 0 else None
        answered = isinstance(answer, ExportedMessage) and isinstance(answer.body, Assistant)
        cut = last if answered else last + 1
        return self.items[:cut], self.items[cut:]

    @property
    def calls(self) -> list[ExportedCall]:
        return [item for item in self.items if isinstance(item, ExportedCall)]

    @property
    def diffs(self) -> list[FileDiff]:
        found = (diff for exported in self.calls if exported.result for diff in exported.result.diffs)
        return [diff for diff in found if diff.change != "unchanged"]

    @property
    def failure(self) -> str:
        """Says why the turn did not finish, or is empty if it did."""
        ending = ENDINGS.get(self.end.outcome, "") if self.end else ""
        return f"{ending}: {self.end.text}" if self.end and ending and self.end.text else ending

    def summary(self) -> str:
        took = f" for {took}" if (took := duration(self.seconds)) else ""
        counts = {"tool call": len(self.calls), "changed file": len({diff.path for diff in self.diffs})}
        return " · ".join([f"Worked{took}", *(counted(n, noun) for noun, n in counts.items() if n)])

    def _answer(self, result: ToolResult, pinned: bool) -> None:
        place = self._waiting.pop(result.call, None)
        if place is not None and isinstance(exported := self.items[place], ExportedCall):
            self.items[place] = ExportedCall(exported.call, result, pinned)
        else:
            self.items.append(ExportedCall(ToolCall(result.call, result.name, "{}"), result, pinned))


def turns_of(entries: Iterable[Entry], pins: Iterable[int]) -> Iterator[ExportedTurn]:
    turn, pinned = ExportedTurn(), set(pins)
    for entry in entries:
        if isinstance(entry.body, User) and not entry.body.steering:
            if turn.prompt or turn.items:
                yield turn
            turn = ExportedTurn(ExportedMessage(entry.body, entry.ts, entry.id in pinned))
        else:
            turn.add(entry, entry.id in pinned)
    if turn.prompt or turn.items:
        yield turn


def date_and_time(ts: float) -> str:
    return datetime.fromtimestamp(ts).strftime("%d %b %Y, %H:%M").lstrip("0")
