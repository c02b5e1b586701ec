"""A session's events and entries as updates for an editor."""

import base64
from collections.abc import Iterator
from typing import Any

from acp import schema

from rolltop.agent.session import Session
from rolltop.cli.acp import cards
from rolltop.core.entries import Assistant, Entry, Notice, ToolResult, User
from rolltop.core.events import Activity, Event, ReasoningDelta, Retrying, TextDelta, ToolStarted
from rolltop.tools.plan import steps_of

PLAN_STATES: dict[str, Any] = {"todo": "pending", "done": "completed"}


class Updates:
    def __init__(self, session: Session) -> None:
        self._session, self.workspace = session, session.record.workspace
        self._reply = 0
        self._text_streamed = self._reasoning_streamed = False
        self._activity = ""

    def card_id(self, call: str) -> str:
        """Some servers give the calls of every reply the same ids."""
        return f"{self._reply}-{call}"

    def of_event(self, event: Event) -> Iterator[Any]:
        match event:
            case TextDelta(text):
                self._text_streamed = True
                yield _said(text)
            case ReasoningDelta(text):
                self._reasoning_streamed = True
                yield _thought(text)
            case ToolStarted(call):
                yield cards.running(self.card_id(call.id))
            case Activity(text) if text != self._activity:
                self._activity = text
                yield _thought(f"{text}…\n\n")
            case Retrying(reason):  # the protocol cannot take back what has streamed
                self._text_streamed = self._reasoning_streamed = False
                yield _thought(f"\n\n{reason} Starting this reply again.\n\n")

    def of_entry(self, entry: Entry) -> Iterator[Any]:
        """Blocks for a prompt with images."""
        match body := entry.body:
            case User():
                yield from self._prompt(body)
            case Assistant():
                yield from self._replied(entry.id, body)
            case ToolResult():
                yield cards.finished(self.card_id(body.call), body, self.workspace)
            case Notice(topic="warning"):
                yield _thought(f"{body.title}\n\n")
        if (steps := steps_of(body)) is not None:
            states = [PLAN_STATES.get(step.state, "in_progress") for step in steps]
            entries = [
                schema.PlanEntry(content=step.text, priority="medium", status=state)
                for step, state in zip(steps, states, strict=True)
            ]
            yield schema.AgentPlanUpdate(session_update="plan", entries=entries)

    def _prompt(self, prompt: User) -> Iterator[schema.UserMessageChunk]:
        yield schema.UserMessageChunk(session_update="user_message_chunk", content=cards.text_block(prompt.text))
        for image in prompt.images:
            data = base64.b64encode(self._session.blobs.get(image.blob)).decode()
            picture = schema.ImageContentBlock(type="image", data=data, mime_type=image.mime)
            yield schema.UserMessageChunk(session_update="user_message_chunk", content=picture)

    def _replied(self, id: int, reply: Assistant) -> Iterator[Any]:
        if reply.reasoning and not self._reasoning_streamed:
            yield _thought(reply.reasoning)
        if reply.text and not self._text_streamed:
            yield _said(reply.text)
        self._reply, self._text_streamed, self._reasoning_streamed = id, False, False
        for call in reply.calls:
            yield cards.announced(self.card_id(call.id), call, self.workspace)


def _said(text: str) -> schema.AgentMessageChunk:
    return schema.AgentMessageChunk(session_update="agent_message_chunk", content=cards.text_block(text))


def _thought(text: str) -> schema.AgentThoughtChunk:
    return schema.AgentThoughtChunk(session_update="agent_thought_chunk", content=cards.text_block(text))
