"""Loads the recordings that `eval` replays: from a corpus file, or from the user's own store."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from rolltop.agent.transfer.imports import chat
from rolltop.agent.transfer.imports.importer import jsonl_lines
from rolltop.context.calls import full_text
from rolltop.core.entries import Assistant, Notice, ToolResult, User
from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.core.requests import Message
from rolltop.store.store import Store

Recorded = User | Notice | Assistant | ToolResult
COLD_SECONDS = 300


class Recording(Record, frozen=True):
    """One recorded session. `messages` are keyed by their position in it. `cold` steps came after a long pause."""

    id: str
    messages: dict[int, Recorded]
    cold: frozenset[int] = frozenset()


def recorded_text(body: Recorded) -> str:
    if isinstance(body, Assistant):
        return full_text(Message(0, "assistant", body.text, calls=body.calls))
    if isinstance(body, Notice):
        return body.shown
    return body.disclosed if isinstance(body, ToolResult) else body.text


def corpus_recordings(path: Path) -> Iterator[Recording]:
    for number, line in enumerate(jsonl_lines(path), 1):
        if line.strip():
            try:
                session = msgspec.json.decode(line, type=chat.ChatSession)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise RolltopError(f"{path}, line {number}, is not a recorded session: {error}.") from error
            positions = [n for n, message in enumerate(session.messages) if message.role != "system"]
            pairs = zip(positions, chat.bodies(session), strict=True)
            yield Recording(
                session.id, {n: b for n, b in pairs if isinstance(b, Recorded)}, frozenset(session.cold_steps)
            )


def stored_recordings(store: Store) -> Iterator[Recording]:
    """Yields the user's sessions, oldest first, each as it would have been with no shaping and no folds."""
    for record in sorted(store.sessions.all(), key=lambda record: record.created):
        messages: dict[int, Recorded] = {}
        times = []
        for entry in store.log(record.id).branch():
            if isinstance(body := entry.body, ToolResult):
                body = msgspec.structs.replace(body, shaped=None, repeats=())
            elif isinstance(body, Assistant):
                body = msgspec.structs.replace(body, usage=None, opaque=None)
                times.append(entry.ts)
            if isinstance(body, Recorded):
                messages[len(messages)] = body
        if times:
            cold = (step for step in range(1, len(times)) if times[step] - times[step - 1] > COLD_SECONDS)
            yield Recording(record.id, messages, frozenset(cold))
