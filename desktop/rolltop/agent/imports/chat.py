"""A session a line, as Chat Completions messages: `{"id": ..., "messages": [...]}`."""

from collections.abc import Iterator
from typing import Literal

import msgspec

from rolltop.agent.imports.recording import Recording
from rolltop.core.entries import Assistant, Body, ToolCall, ToolResult, TurnEnd, User


class Function(msgspec.Struct):
    name: str
    arguments: str = "{}"


class Call(msgspec.Struct):
    id: str
    function: Function


class ChatMessage(msgspec.Struct):
    role: Literal["system", "user", "assistant", "tool"]
    content: str | None = None
    tool_calls: list[Call] | None = None
    tool_call_id: str = ""


class ChatSession(msgspec.Struct):
    id: str
    messages: list[ChatMessage]
    source: str = ""
    cold_steps: list[int] = []


def bodies(session: ChatSession) -> Iterator[Body]:
    """One for each message, but for system messages."""
    names: dict[str, str] = {}
    for message in session.messages:
        text = message.content or ""
        if message.role == "user":
            yield User(text=text)
        elif message.role == "assistant":
            calls = tuple(ToolCall(c.id, c.function.name, c.function.arguments) for c in message.tool_calls or ())
            names.update((call.id, call.name) for call in calls)
            yield Assistant(text=text, calls=calls)
        elif message.role == "tool":
            yield ToolResult(text=text, call=message.tool_call_id, name=names.get(message.tool_call_id, "unknown"))


def read_line(line: bytes) -> Recording:
    session = msgspec.json.decode(line, type=ChatSession)
    return Recording(f"chat {session.id}", "", ((None, body) for body in _in_turns(bodies(session))))


def _in_turns(recorded: Iterator[Body]) -> Iterator[Body]:
    answered = False
    for body in recorded:
        if answered and isinstance(body, User):
            yield TurnEnd(outcome="finished")
        answered = isinstance(body, Assistant) and not body.calls
        yield body
    if answered:
        yield TurnEnd(outcome="finished")
