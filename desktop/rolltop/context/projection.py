"""The reducer: what the model sees, as a function of the log's entries and nothing else."""

from collections.abc import Iterable

import msgspec

from rolltop.context.calls import portable
from rolltop.core.entries import Assistant, Entry, Notice, Setup, ToolCall, ToolResult, User
from rolltop.core.requests import Message, Request

NO_RESULT = "The call was interrupted, and may or may not have taken effect."


class Projection:
    """The state after some entries. It is advanced in place, so a step costs the same however long the log is.

    No sequence of entries makes `messages` invalid: see `Message`.
    """

    def __init__(self) -> None:
        self.setup: Setup | None = None
        self.messages: list[Message] = []
        self.noticed: dict[str, str] = {}  # the digest of the latest notice, by topic
        self._call_ids: set[str] = set()
        self._open: list[tuple[str, ToolCall]] = []  # calls with no result yet, each behind its id in the log
        self._asker = 0

    def apply(self, entry: Entry) -> "Projection":
        match body := entry.body:
            case Setup():
                self._set_up(body)
            case User() if body.text.strip() or body.images:
                self._say(Message(entry.id, "user", body.text, body.images))
            case Notice() if body.text.strip():
                self._notice(entry.id, body)
            case Assistant() if body.text.strip() or body.calls:
                self._reply(entry.id, body)
            case ToolResult():
                self._result(entry.id, body)
        return self

    def request(self, session: str) -> Request:
        if self.setup is None:
            raise ValueError("the log has no Setup yet")
        return Request(session, self.setup, (*self.messages, *self._missing_results()))

    def _set_up(self, setup: Setup) -> None:
        before = self.setup and (self.setup.model.provider, self.setup.model.name)
        if before != (setup.model.provider, setup.model.name):
            self.messages = [msgspec.structs.replace(m, reasoning="", opaque=None) for m in self.messages]
        self.setup = setup

    def _say(self, message: Message) -> None:
        self.messages += [*self._missing_results(), message]
        self._open = []

    def _notice(self, id: int, notice: Notice) -> None:
        self.noticed[notice.topic] = notice.digest
        message = Message(id, "notice", notice.text)
        if notice.ahead and self.messages and self.messages[-1].role == "user":
            self.messages.insert(-1, message)
        else:
            self._say(message)

    def _reply(self, id: int, reply: Assistant) -> None:
        calls = []
        for place, call in enumerate(reply.calls):
            calls.append(portable(call, self._call_ids, f"call_{id}_{place}"))
            self._call_ids.add(calls[-1].id)
        text = reply.text if reply.text.strip() else ""
        self._say(Message(id, "assistant", text, calls=tuple(calls), reasoning=reply.reasoning, opaque=reply.opaque))
        self._open = [(logged.id, sent) for logged, sent in zip(reply.calls, calls, strict=True)]
        self._asker = id

    def _result(self, id: int, result: ToolResult) -> None:
        place = next((place for place, (logged, _) in enumerate(self._open) if logged == result.call), None)
        if place is not None:
            text = result.text if result.sent is None else result.sent
            text = text if text.strip() else "(no output)"
            call = self._open.pop(place)[1]
            self.messages.append(Message(id, "tool", text, result.images, answers=call, failed=result.status != "ok"))

    def _missing_results(self) -> list[Message]:
        return [Message(self._asker, "tool", NO_RESULT, answers=call, failed=True) for _, call in self._open]


def project(entries: Iterable[Entry]) -> Projection:
    state = Projection()
    for entry in entries:
        state = state.apply(entry)
    return state
