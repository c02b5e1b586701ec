"""Prints the progress and the answer of `rolltop run`, as text or as JSON lines."""

import sys
import time
from abc import ABC, abstractmethod
from typing import TextIO

import msgspec

from rolltop.agent.session import Session
from rolltop.cli.entry_json import entry_json
from rolltop.cli.terminal import print_error, strip_controls
from rolltop.context.cost.meter import MeterReading
from rolltop.core.commands import Stop
from rolltop.core.entries import Assistant, Body, Fold, Notice, Rewound, ToolCall, ToolResult, TurnEnd
from rolltop.core.events import Activity, Appended, Event, Idle, Retrying, TextDelta, Trouble
from rolltop.core.text import json_line
from rolltop.core.verdicts import Verdict
from rolltop.render.headlines import subject


class TurnPrinter(ABC):
    def __init__(self, session: Session) -> None:
        self._session = session
        self._end: TurnEnd | None = None
        self._error = ""
        self._write_error: OSError | None = None
        self._finished = False

    def on_event(self, event: Event) -> None:
        if isinstance(event, Trouble):
            self._error = event.text
            if self._finished:  # it came while the session was being closed
                print_error(event.text)
        elif isinstance(event, Appended) and isinstance(event.entry.body, TurnEnd):
            self._end = event.entry.body
        try:
            self._show(event)
        except OSError as error:  # the reader is gone, or the disk is full
            self._write_error = error
            self._session.tell(Stop())

    def finish(self) -> int:
        """Prints the turn's error, if there was one, and returns the exit code."""
        self._finished = True
        if self._write_error:
            raise self._write_error
        if self._end and self._end.outcome == "finished":
            if self._error:
                print_error(self._error)
            return 0
        print_error(self._error or (self._end and self._end.text) or "Stopped.")
        return 1

    @abstractmethod
    def show_meter(self, meter: MeterReading) -> None: ...

    @abstractmethod
    def _show(self, event: Event) -> None: ...


class JsonTurnPrinter(TurnPrinter):
    def show_meter(self, meter: MeterReading) -> None:
        if not self._write_error:
            self._print({"type": "meter", **msgspec.to_builtins(meter)})

    def _show(self, event: Event) -> None:
        self._print({"type": "entry", **entry_json(event.entry)} if isinstance(event, Appended) else event)
        if isinstance(event, Appended) and isinstance(end := event.entry.body, TurnEnd) and end.verdict:
            self._print({"type": "verdict", "line": end.verdict.line, **msgspec.structs.asdict(end.verdict)})

    def _print(self, fields: object) -> None:
        line = {"ts": time.time(), **msgspec.to_builtins(fields), "session": self._session.id}
        print(json_line(line), end="", flush=True)


class TextTurnPrinter(TurnPrinter):
    """Prints the answer to stdout and all else to stderr. On a terminal, replies show as they stream."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._streams = sys.stdout.isatty()
        self._mid_line = False
        self._calls: dict[str, ToolCall] = {}
        self._activity = ""
        self._answer = ""  # it is held back until it is clear that the model is not sent back to work

    def show_meter(self, meter: MeterReading) -> None:
        self._line(f"· {meter.line}", sys.stderr)

    def _show(self, event: Event) -> None:
        match event:
            case TextDelta(text) if self._streams:
                print(strip_controls(text), end="", flush=True)
                self._mid_line = True
            case Activity(text) if text and text != self._activity:
                self._activity = text
                self._line(f"{text}…", sys.stderr)
            case Retrying(reason, attempt, attempts, delay) if attempts > 1:  # a change of model has its own notice
                self._line(
                    f"{reason.rstrip('.')}. Trying again in {delay:.0f} s ({attempt} of {attempts}).", sys.stderr
                )
            case Idle():
                self._print_answer(sys.stdout)
            case Appended(entry):
                self._entry(entry.body)

    def _entry(self, body: Body) -> None:
        match body:
            case Assistant():
                self._calls = {call.id: call for call in body.calls}
                self._print_answer(sys.stdout)
                self._answer = "" if self._streams else body.text
                if body.calls:
                    self._print_answer(sys.stderr)
            case ToolResult():
                self._line(_result_line(self._calls.get(body.call), body), sys.stderr)
            case Notice(topic="review"):
                self._line(body.text.partition("\n")[2], sys.stdout)
            case Notice():
                if body.topic == "sent back":
                    self._print_answer(sys.stderr)
                self._line(f"· {body.title}", sys.stderr)
            case Rewound():
                self._line(f"· {body.text}", sys.stderr)
            case Fold():
                self._line(f"· Folded the context from {body.before:,} to {body.after:,} tokens", sys.stderr)
            case TurnEnd():
                missed = body.outcome != "finished" and self._session.checks and self._session.checks.goal.command
                self._print_answer(sys.stderr if missed else sys.stdout)
                self._print_verdict(body.verdict)
                if missed and self._session.checks and self._session.checks.goal.attempts and body.text:
                    self._line(f"· {body.text}", sys.stderr)
                self._line(f"· Session {self._session.id}, {body.outcome} in {body.seconds:.1f} s", sys.stderr)

    def _print_answer(self, stream: TextIO) -> None:
        answer, self._answer = self._answer, ""
        if answer.strip():
            self._line(answer, stream)

    def _print_verdict(self, verdict: Verdict | None) -> None:
        if verdict:
            self._line(f"· Verdict: {verdict.line}", sys.stderr)
            for fact in verdict.evidence():
                if fact not in verdict.line:
                    self._line(f"    {fact}", sys.stderr)

    def _line(self, text: str, stream: TextIO) -> None:
        if self._mid_line:
            print(flush=True)
            self._mid_line = False
        print(strip_controls(text), file=stream, flush=True)


def _result_line(call: ToolCall | None, result: ToolResult) -> str:
    outcome = result.summary or result.status
    if result.status == "refused" and outcome != "blocked":
        outcome = "denied by a rule" if "deny rule" in result.text else "refused; --mode or --allow can permit it"
    return f"· {result.name} {subject(call, '') if call else ''} ({outcome})"
