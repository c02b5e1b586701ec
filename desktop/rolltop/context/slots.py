"""The messages of the next request, each in a slot with its position and size, and pure functions that change them."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Literal

import msgspec
from msgspec.structs import replace

from rolltop.context.tokens import message_tokens
from rolltop.core.entries import Body, Repeat, Stub, ToolResult
from rolltop.core.requests import Message

Form = Literal["sent", "stub", "whole"]
CHANGED_FILES = "[Changed since this was read: "  # opens a stub that keeps all of a view
TENTH_NUMBER = re.compile(r"^\d{0,8}0\t", re.MULTILINE)


class SlotPosition(msgspec.Struct, frozen=True, gc=False):
    """Where a message stands in a request. Messages are sent in the order of their `rank`.

    A reply and its results share a `group`, the reply's id. `step` counts the replies up to this message.
    """

    rank: float
    group: int
    step: int


class Slot(msgspec.Struct, frozen=True, gc=False):
    """One message of the request, with its position and its size.

    `sources` are the results that its pointers lead to. `expanded` are those of them that are out of view, whose lines
    it therefore holds itself.
    """

    message: Message
    position: SlotPosition
    tokens: int
    form: Form = "sent"
    sources: frozenset[int] = frozenset()
    expanded: frozenset[int] = frozenset()

    @property
    def id(self) -> int:
        return self.message.entry

    @property
    def is_placeholder(self) -> bool:
        """Whether this is the error sent for a call that got no result. Such a slot has the id of the reply."""
        return self.message.role == "tool" and self.id == self.position.group

    def with_message(self, **changes: object) -> "Slot":
        message = replace(self.message, **changes)
        return replace(self, message=message, tokens=message_tokens(message))

    def without_reasoning(self) -> "Slot":
        return self.with_message(reasoning="", opaque=None) if self.message.reasoning or self.message.opaque else self

    def shortened(self, stub: Stub) -> "Slot":
        if self.message.answers and stub.text.startswith(CHANGED_FILES):
            return self.with_message(text=stub.text)
        calls = self.message.calls
        if len(stub.arguments) == len(calls):
            calls = tuple(replace(call, arguments=short) for call, short in zip(calls, stub.arguments, strict=True))
        slot = self.with_message(text=stub.text, calls=calls, images=(), reasoning="", opaque=None)
        return replace(slot, form="stub", sources=frozenset())

    def with_stub(self, stub: Stub | None) -> "Slot":
        return self if stub is None or self.is_placeholder else self.shortened(stub)


def slot_for(message: Message, place: SlotPosition, sources: frozenset[int] = frozenset()) -> Slot:
    return Slot(message, place, message_tokens(message), sources=sources)


def folded(slots: Iterable[Slot], gone: Collection[int], stubs: Iterable[Stub]) -> list[Slot]:
    """Removes the groups that are `gone`, so that a call and its result leave together, and applies the stubs."""
    by_entry = {stub.entry: stub for stub in stubs}
    return [slot.with_stub(by_entry.get(slot.id)) for slot in slots if slot.position.group not in gone]


def with_pointers_resolved(slots: list[Slot], body_of: Callable[[int], Body | None]) -> list[Slot]:
    """Replaces each pointer whose target is out of view by the lines that it stood for."""
    in_view = {slot.id for slot in slots if slot.form != "stub"}

    def shown(id: int) -> str:
        return body.shown if isinstance(body := body_of(id), ToolResult) else ""

    def mend(slot: Slot) -> Slot:
        missing = slot.sources - in_view
        if missing == slot.expanded or not isinstance(result := body_of(slot.id), ToolResult):
            return slot
        repeats = [repeat for repeat in result.repeats if repeat.source in missing]
        return replace(slot.with_message(text=_expanded(result.shown, repeats, shown)), expanded=missing)

    return [mend(slot) if slot.sources else slot for slot in slots]


def _expanded(text: str, repeats: list[Repeat], shown: Callable[[int], str]) -> str:
    """Only results stored by 0.1.0 have pointers. Their lines come back without a file view's numbers."""
    lines = text.split("\n")
    sources = {id: TENTH_NUMBER.sub("", shown(id)).split("\n") for id in {repeat.source for repeat in repeats}}
    for repeat in sorted(repeats, key=lambda repeat: -repeat.at):
        lines[repeat.at : repeat.at + 1] = sources[repeat.source][repeat.start : repeat.start + repeat.count]
    return "\n".join(lines)


def shared_start(before: list[Slot], after: list[Slot]) -> int:
    """Counts the messages that two requests start with alike, which the provider's cache still holds."""
    pairs = enumerate(zip(before, after, strict=False))
    return next((n for n, (old, new) in pairs if old.message != new.message), min(len(before), len(after)))


def without_signatures(slots: list[Slot], start: int) -> list[Slot]:
    """Drops signed reasoning from `start` on: a signature is valid only after the prefix that it was written for."""
    return slots[:start] + [slot.with_message(opaque=None) if slot.message.opaque else slot for slot in slots[start:]]


def size(slots: Iterable[Slot]) -> int:
    return sum(slot.tokens for slot in slots)
