"""A conversation with a provider, with no session around it."""

from contextlib import aclosing

from rolltop.core.entries import Setup, ToolSpec
from rolltop.core.requests import Message, Request

PATH = {"path": {"type": "string"}}
TOOLS = (
    ToolSpec("read", "Read a file.", {"type": "object", "properties": PATH, "required": ["path"]}),
    ToolSpec("write", "Write a file.", {"type": "object", "properties": {**PATH, "content": {"type": "string"}}}),
)


class Talk:
    """`events` are those of the last reply."""

    def __init__(self, provider, model, tools=TOOLS):
        self.provider, self.setup = provider, Setup(text="Be brief.", model=model, tools=tools)
        self.messages, self.events = [], []

    @property
    def request(self):
        return Request("session", self.setup, list(self.messages))

    def add(self, role, text, **fields):
        self.messages.append(Message(len(self.messages) + 1, role, text, **fields))

    async def ask(self, text="Hello", images=()):
        self.add("user", text, images=images)
        return await self.reply()

    async def answer(self, text="ok", images=()):
        """Gives each call of the last reply its result."""
        for call in self.messages[-1].calls:
            self.add("tool", text, answers=call, images=images)
        return await self.reply()

    async def reply(self):
        self.events = []
        async with aclosing(self.provider.stream(self.request)) as stream:
            async for event in stream:
                self.events.append(event)
        reply = self.events[-1]
        self.add("assistant", reply.text, calls=reply.calls, reasoning=reply.reasoning, opaque=reply.opaque)
        return reply

    def heard(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def streamed(self, kind):
        return "".join(event.text for event in self.heard(kind))
