"""A session a line, as Chat Completions messages: `{"id": ..., "messages": [...]}`."""

from collections.abc import Iterator
from typing import Literal

import msgspec

from rolltop.agent.imports.claude import notice_title
from rolltop.agent.imports.conversation import Conversation
from rolltop.agent.imports.recording import Line, OpenGraft
from rolltop.agent.imports.titles import command_in
from rolltop.core.entries import Assistant, Body, ToolCall, ToolResult, User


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


class ChatReader:
    def __init__(self, first: Line, open_graft: OpenGraft) -> None:
        self._talk = Conversation(f"chat {first.get('id')}", open_graft)

    @staticmethod
    def recognises(line: Line) -> bool:
        return "messages" in line and "type" not in line

    def owns(self, line: Line) -> bool:
        return False

    def take(self, line: Line) -> None:
        for number, body in enumerate(bodies(msgspec.convert(line, ChatSession))):
            match body:
                case User() if title := notice_title(body.text):
                    self._talk.notice(title, body.text)
                case User():
                    self._talk.prompt(command_in(body.text) or body.text)
                case Assistant():
                    self._talk.reply(number, body)
                case ToolResult():
                    self._talk.result(body)

    def finish(self) -> None:
        self._talk.finish()
