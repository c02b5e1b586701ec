"""Puts another agent's messages into the shape of a log: turns that end, each reply followed by its results."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from rolltop.agent.imports.recording import OpenGraft, id_for, record_for
from rolltop.agent.imports.titles import gist
from rolltop.core.entries import Assistant, Body, Image, Notice, Outcome, ToolCall, ToolResult, TurnEnd, User
from rolltop.core.errors import RolltopError
from rolltop.core.images import keep_image
from rolltop.core.models import Usage
from rolltop.core.text import one_line
from rolltop.store.database import StoreError
from rolltop.store.graft import Graft

TITLE_WIDTH = 200


@dataclass
class Step:
    """A reply, which some agents write a piece at a time and between its results."""

    key: object
    ts: float | None
    pieces: list[Assistant] = field(default_factory=list)
    usage: Usage | None = None
    calls: dict[str, ToolCall] = field(default_factory=dict)
    results: list[tuple[float | None, ToolResult]] = field(default_factory=list)

    def reply(self) -> Assistant:
        return Assistant(
            text=paragraphs(piece.text for piece in self.pieces),
            reasoning=paragraphs(piece.reasoning for piece in self.pieces),
            calls=tuple(call for piece in self.pieces for call in piece.calls),
            usage=self.usage,
        )


def paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(text for text in texts if text.strip())


class Conversation:
    """A reader sets `now` to the time of each line. `turn` numbers the prompts, from 1; 0 is before the first."""

    def __init__(self, key: str, open_graft: OpenGraft) -> None:
        self.key, self.folder, self.title = key, "", ""
        self.now: float | None = None
        self.turn = 0
        self._open_graft = open_graft
        self._tips, self._earlier = [0], [0]  # by turn: its last entry, and the turn that it follows
        self._first_prompt = self._gist = ""
        self._step: Step | None = None
        self._unknown: dict[str, bool] = {}  # whether each type has been reported
        self._began: float | None = None
        self._latest: float | None = None
        self._ending: Outcome | None = None  # what the open turn's outcome is, if it goes no further

    @property
    def working(self) -> bool:
        """Whether the agent has made calls and not answered yet."""
        return self._ending == "stopped"

    def prompt(self, text: str, images: Sequence[str] = (), steering: bool = False) -> None:
        if not text.strip() and not images:
            return
        if steering and self._ending:
            self._close_step()
        else:
            self.end()
            self._tips.append(self._tips[self.turn])
            self._earlier.append(self.turn)
            self.turn, self._began, steering = len(self._tips) - 1, self.now, False
        self._first_prompt, self._gist = self._first_prompt or text.strip(), self._gist or gist(text)
        text, kept = self._with_images(text, images)
        self._add(self.now, User(text=text, images=kept, steering=steering))

    def reply(self, key: object, piece: Assistant) -> None:
        """Pieces with the same key are one reply."""
        if not (piece.text.strip() or piece.reasoning.strip() or piece.calls):
            return
        if self._step is None or self._step.key != key:
            self._close_step()
            self._step = Step(key, self.now)
        self._step.pieces.append(piece)
        self._step.calls.update((call.id, call) for call in piece.calls)
        self._step.usage = piece.usage or self._step.usage
        self._ending = "stopped" if self._step.calls else "finished"

    def left_out(self, kind: str) -> str:
        """What stands for a block of a type that is not known."""
        self._unknown.setdefault(kind := one_line(kind, 40), False)
        return f"[A block of type {kind} was left out.]"

    def report_left_out(self) -> None:
        """Raises ValueError once for each type, after the rest of its line has been taken."""
        if kinds := [kind for kind, reported in self._unknown.items() if not reported]:
            self._unknown |= dict.fromkeys(kinds, True)
            raise ValueError(f"Blocks of type {', '.join(kinds)} cannot be imported, so a note stands for each")

    def charge(self, usage: Usage) -> None:
        if self._step:
            self._step.usage = usage

    def call(self, id: str) -> ToolCall | None:
        return self._step.calls.get(id) if self._step else None

    def result(self, result: ToolResult, images: Sequence[str] = ()) -> None:
        """It takes the name of its call."""
        text, kept = self._with_images(result.text, images)
        call = self.call(result.call)
        result = replace(result, text=text, images=kept, name=call.name if call else result.name or "unknown")
        if self._step:
            self._step.results.append((self.now, result))
        else:
            self._add(self.now, result)

    def notice(self, title: str, text: str) -> None:
        if text.strip():
            self._close_step()
            self._add(self.now, Notice(text=text, topic="imported", title=title))

    def end(self, outcome: Outcome | None = None, text: str = "") -> None:
        """With no outcome, the turn ends as it stands, at the time of its last entry."""
        self._close_step()
        if ending := outcome or self._ending:
            ts = self.now if outcome else self._latest
            took = max(0, round(ts - self._began, 3)) if ts and self._began else 0
            self._add(ts, TurnEnd(text=text, outcome=ending, seconds=took))
        self._ending = self._began = None

    def go_to(self, turn: int) -> None:
        """What comes next follows that turn, as a new branch."""
        if turn != self.turn:
            self.end()
            self.turn = turn

    def go_back(self, turns: int) -> None:
        for _ in range(min(turns, len(self._tips))):
            self.go_to(self._earlier[self.turn])

    def finish(self) -> None:
        """A turn that is still at work stays open: its file may yet grow."""
        self._close_step()
        if not self.working:
            self.end()
        if any(self._tips):
            title = self.title or ("" if self._gist == self._first_prompt else self._gist.partition("\n")[0])
            self._graft.finish(self._tips[self.turn], one_line(title, TITLE_WIDTH))

    @cached_property
    def _graft(self) -> Graft:
        return self._open_graft(record_for(id_for(self.key), self.folder, self.now))

    def _add(self, ts: float | None, body: Body) -> None:
        self._tips[self.turn] = self._graft.add(self._tips[self.turn], ts, body)
        self._latest = ts

    def _close_step(self) -> None:
        step, self._step = self._step, None
        if step:
            self._add(step.ts, step.reply())
            for ts, result in step.results:
                self._add(ts, result)

    def _with_images(self, text: str, images: Sequence[str]) -> tuple[str, tuple[Image, ...]]:
        kept = []
        for encoded in images:
            try:
                kept.append(keep_image(self._graft.blobs, encoded))
            except StoreError:
                raise
            except RolltopError as error:
                text = paragraphs([text, f"[An image was left out. {error}]"])
        return text, tuple(kept)
