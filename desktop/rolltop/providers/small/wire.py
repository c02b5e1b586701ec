"""The `small` profile. Small models fail at native calls, but follow examples and a schema.

So each reply is one JSON object, a call or the answer. The loop and the log see ordinary calls all the same.
"""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import cache
from string import Template
from typing import Any

from msgspec.structs import replace

from rolltop.core.entries import Assistant, Setup, ToolSpec
from rolltop.core.events import Retrying, TextDelta
from rolltop.core.nudges import without_calls
from rolltop.core.requests import Message, Provider, Request, StreamEvent
from rolltop.core.resources import RESOURCES
from rolltop.providers.small.reply import ANSWER, SmallReply
from rolltop.providers.small.schema import reply_schema

LONGEST_REPLY = 500  # tokens, of one that writes no whole file


class SmallModelProvider:
    def __init__(self, client: Provider) -> None:
        self._client = client

    def encode(self, request: Request) -> bytes:
        return self._client.encode(_as_text(request))

    async def stream(self, request: Request) -> AsyncGenerator[StreamEvent, None]:
        tools = [tool.name for tool in request.setup.tools]
        reply = SmallReply(tools)
        async with aclosing(self._client.stream(_as_text(request))) as events:
            async for event in events:
                if tools and isinstance(event, TextDelta):
                    if shown := reply.add(event.text):
                        yield shown
                    if (mended := reply.mended) or reply.is_repeating:
                        yield reply.whole(Assistant(text=mended or reply.raw, cut=not mended))
                        return
                    continue
                if isinstance(event, TextDelta) and request.limit:
                    reply.raw += event.text
                    if reply.is_repeating or (request.ending and request.ending in reply.raw):
                        yield Assistant(text=reply.raw, cut=reply.is_repeating)
                        return
                if isinstance(event, Retrying):
                    reply = SmallReply(tools)
                yield reply.whole(event) if tools and isinstance(event, Assistant) else event


def _as_text(request: Request) -> Request:
    """Rewrites a request's tools and calls as prompt text and a schema. One with no tools stays as it is."""
    if not request.setup.tools:
        return request
    messages = list(map(_message, request.messages))
    schema = reply_schema(request)
    may_write = any(call["properties"]["name"]["const"] == "write" for call in schema["anyOf"])
    limit = request.limit or (None if may_write else LONGEST_REPLY)
    return replace(request, setup=_setup(request.setup), messages=messages, schema=schema, limit=limit)


@cache
def _guide() -> Template:
    return Template(RESOURCES.joinpath("prompts/small.md").read_text(encoding="utf-8").strip())


def _setup(setup: Setup) -> Setup:
    guide = _guide().substitute(tools="\n".join(map(_signature, setup.tools)))
    return replace(setup, text=f"{guide}\n\n{setup.text}", tools=())


def _signature(tool: ToolSpec) -> str:
    required = tool.parameters.get("required", ())
    names = (name if name in required else f"{name}?" for name in tool.parameters.get("properties", ()))
    return f"{tool.name}({', '.join(names)}): {tool.description}"


def _message(message: Message) -> Message:
    if message.role == "tool":
        return Message(message.entry, "user", f"Result: {message.text}", message.images)
    if message.role != "assistant":
        return replace(message, text=without_calls(message.text)) if message.role == "notice" else message
    calls = [_written(call.name, json.loads(call.arguments)) for call in message.calls]
    lines = [message.text, *calls] if calls else [_written(ANSWER, {"text": message.text})]
    return Message(message.entry, "assistant", "\n".join(filter(None, lines)))


def _written(name: str, arguments: Any) -> str:
    return json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
