"""Converts a session's events and log entries to ACP session updates."""

import base64
import os
from collections.abc import Iterator
from typing import Any

from acp import schema

from rolltop.agent.session import Session
from rolltop.cli.acp import tool_calls
from rolltop.core.approvals import Approval
from rolltop.core.entries import Assistant, Entry, Notice, ToolResult, TurnEnd, User
from rolltop.core.events import Activity, Event, ReasoningDelta, Retrying, TextDelta, ToolStarted
from rolltop.core.text import fenced
from rolltop.core.verdicts import Verdict
from rolltop.tools.plan import steps_of

PLAN_STATES: dict[str, Any] = {"todo": "pending", "done": "completed"}


class UpdateConverter:
    def __init__(self, session: Session) -> None:
        self._session, self.workspace = session, session.record.workspace
        self._reply = 0
        self._text_streamed = self._reasoning_streamed = False
        self._activity = ""
        self._unfinished: set[str] = set()
        self._own_cards: dict[str, str] = {}

    def tool_call_id(self, call: str) -> str:
        """Returns an id for a tool call that is unique in the session; some servers reuse ids in every reply."""
        return f"{self._reply}-{call}"

    def question_id(self, call: str) -> str:
        return self._own_cards.get(call) or self.tool_call_id(call)

    def of_question(self, approval: Approval) -> Iterator[schema.ToolCallStart]:
        """A job can ask about a host after its call has finished. That question gets a card of its own."""
        if approval.call not in self._unfinished:
            id = self._own_cards[approval.call] = f"question-{os.urandom(4).hex()}"
            yield schema.ToolCallStart(session_update="tool_call", tool_call_id=id, title=approval.title, kind="fetch")

    def of_answer(self, call: str) -> Iterator[schema.ToolCallProgress]:
        if id := self._own_cards.pop(call, ""):
            yield schema.ToolCallProgress(session_update="tool_call_update", tool_call_id=id, status="completed")
        elif call in self._unfinished:
            yield tool_calls.running(self.tool_call_id(call))

    def of_event(self, event: Event) -> Iterator[Any]:
        match event:
            case TextDelta(text):
                self._text_streamed = True
                yield _message_chunk(text)
            case ReasoningDelta(text):
                self._reasoning_streamed = True
                yield _thought_chunk(text)
            case ToolStarted(call):
                yield tool_calls.running(self.tool_call_id(call.id))
            case Activity(text) if text and text != self._activity:
                self._activity = text
                yield _thought_chunk(f"{text}…\n\n")
            case Retrying(reason):  # the protocol cannot take back what has streamed
                self._text_streamed = self._reasoning_streamed = False
                yield _thought_chunk(f"\n\n{reason} Starting this reply again.\n\n")

    def of_entry(self, entry: Entry) -> Iterator[Any]:
        """Yields the updates for a log entry. It reads the store when a prompt has images."""
        match body := entry.body:
            case User():
                yield from self._prompt(body)
            case Assistant():
                yield from self._replied(entry.id, body)
            case ToolResult():
                self._unfinished.discard(body.call)
                yield tool_calls.finished(self.tool_call_id(body.call), body, self.workspace)
            case TurnEnd(verdict=Verdict() as verdict) | Notice(verdict=Verdict() as verdict):
                evidence = "\n".join([verdict.line, *verdict.evidence()])
                yield _message_chunk(f"\n\nRolltop's verdict:\n{fenced(evidence)}\n")
            case Notice(topic="review"):
                yield _message_chunk(body.text.partition("\n")[2])
            case Notice(topic="warning" | "sent back" | "prompt" | "resource"):
                yield _thought_chunk(f"{body.title}\n\n")
        if (steps := steps_of(body)) is not None:
            states = [PLAN_STATES.get(step.state, "in_progress") for step in steps]
            entries = [
                schema.PlanEntry(content=step.text, priority="medium", status=state)
                for step, state in zip(steps, states, strict=True)
            ]
            yield schema.AgentPlanUpdate(session_update="plan", entries=entries)

    def _prompt(self, prompt: User) -> Iterator[schema.UserMessageChunk]:
        yield schema.UserMessageChunk(session_update="user_message_chunk", content=tool_calls.text_block(prompt.text))
        for image in prompt.images:
            data = base64.b64encode(self._session.blobs.get(image.blob)).decode()
            picture = schema.ImageContentBlock(type="image", data=data, mime_type=image.mime)
            yield schema.UserMessageChunk(session_update="user_message_chunk", content=picture)

    def _replied(self, id: int, reply: Assistant) -> Iterator[Any]:
        if reply.reasoning and not self._reasoning_streamed:
            yield _thought_chunk(reply.reasoning)
        if reply.text and not self._text_streamed:
            yield _message_chunk(reply.text)
        self._reply, self._text_streamed, self._reasoning_streamed = id, False, False
        self._unfinished = {call.id for call in reply.calls}
        for call in reply.calls:
            yield tool_calls.announced(self.tool_call_id(call.id), call, self.workspace)


def _message_chunk(text: str) -> schema.AgentMessageChunk:
    return schema.AgentMessageChunk(session_update="agent_message_chunk", content=tool_calls.text_block(text))


def _thought_chunk(text: str) -> schema.AgentThoughtChunk:
    return schema.AgentThoughtChunk(session_update="agent_thought_chunk", content=tool_calls.text_block(text))
