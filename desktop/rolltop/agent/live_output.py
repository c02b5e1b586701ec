"""Holds the reply and the tool output that are still streaming, until each becomes an entry."""

import time
from collections import defaultdict

from rolltop.core.entries import Assistant, Body, ToolCall, ToolResult, TurnEnd
from rolltop.core.events import (
    Activity,
    Appended,
    Event,
    Idle,
    ReasoningDelta,
    Retrying,
    TextDelta,
    ToolOutput,
    ToolStarted,
)
from rolltop.store.log import REASONING, TEXT, output_of

KEPT_OUTPUT = 2_000_000  # characters of a running call; its result has the rest


class LiveOutput:
    """Built up from the session's events, for a view that attaches during a run and for a turn that is cut short."""

    def __init__(self) -> None:
        self.calls: dict[str, ToolCall] = {}  # those that are running
        self.activity: Activity | Retrying | None = None
        self.reasoning_seconds = 0.0
        self._reasoning_since = 0.0
        self._streams: defaultdict[str, list[str]] = defaultdict(list)
        self._sizes: defaultdict[str, int] = defaultdict(int)
        self._saved: dict[str, int] = {}  # how many of each stream's pieces

    @property
    def text(self) -> str:
        return "".join(self._streams.get(TEXT, ()))

    @property
    def reasoning(self) -> str:
        return "".join(self._streams.get(REASONING, ()))

    def output(self, call: str) -> str:
        return "".join(self._streams.get(output_of(call), ()))

    def streams(self) -> dict[str, str]:
        return {stream: "".join(pieces) for stream, pieces in self._streams.items()}

    def take_unsaved(self) -> list[tuple[str, str]]:
        fresh = [(stream, "".join(pieces[self._saved.get(stream, 0) :])) for stream, pieces in self._streams.items()]
        self._saved = {stream: len(pieces) for stream, pieces in self._streams.items()}
        return [(stream, text) for stream, text in fresh if text]

    def apply(self, event: Event) -> None:
        match event:
            case TextDelta(text):
                self.activity = None
                self._streams[TEXT].append(text)
            case ReasoningDelta(text):
                self._reason(text)
            case ToolOutput(call, text) if self._sizes[output_of(call)] < KEPT_OUTPUT:
                self._sizes[output_of(call)] += len(text)
                self._streams[output_of(call)].append(text)
            case ToolStarted(call):
                self.calls[call.id] = call
            case Activity(text):
                self.activity = event if text else None
            case Retrying():
                self._drop(TEXT, REASONING)
                self.activity = event
            case Appended(entry):
                self._replace(entry.body)
            case Idle():
                self._clear()

    def _reason(self, text: str) -> None:
        if REASONING not in self._streams:
            self._reasoning_since = time.monotonic()
        self.activity = None
        self.reasoning_seconds = time.monotonic() - self._reasoning_since
        self._streams[REASONING].append(text)

    def _replace(self, body: Body) -> None:
        match body:
            case Assistant():
                self._drop(TEXT, REASONING)
            case ToolResult(call=call):
                self.calls.pop(call, None)
                self._drop(output_of(call))
            case TurnEnd():
                self._clear()

    def _clear(self) -> None:
        self.calls.clear()
        self._drop(*self._streams)

    def _drop(self, *streams: str) -> None:
        self.activity, self.reasoning_seconds = None, 0
        for stream in streams:
            for table in (self._streams, self._sizes, self._saved):
                table.pop(stream, None)
