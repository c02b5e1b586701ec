"""Builds each entry's message as it is first sent, and builds it again when a folded one is restored."""

from collections.abc import Callable, Collection

from msgspec.structs import replace

from rolltop.context.calls import portable
from rolltop.context.slots import Slot, SlotPosition, slot_for
from rolltop.core.entries import Assistant, Body, Entry, Fold, Notice, Stub, ToolCall, ToolResult, User
from rolltop.core.requests import Message

NO_RESULT = "The call was interrupted, and may or may not have taken effect."
NO_OUTPUT = "(no output)"
AHEAD, BEHIND = -0.25, 1e-6  # of a rank: a notice before its prompt, and a fold's text after what it replaced


class Originals:
    """Pairs calls with results and gives each message its position. `read` fetches an earlier entry of the log."""

    def __init__(self, read: Callable[[int], Entry | None]) -> None:
        self.positions: dict[int, SlotPosition] = {}
        self.steps = 0
        self._read = read
        self._call_ids: set[str] = set()
        self._sent_ids: dict[int, tuple[str, ...]] = {}  # by reply
        self._answers: dict[
            int, tuple[tuple[int, int], ...]
        ] = {}  # by reply: each result, and the call that it answers
        self._open: list[tuple[int, str, ToolCall]] = []  # calls with no result yet: position, id in the log, as sent
        self._caller = 0

    @property
    def running(self) -> int:
        """The id of the reply that still waits for results, or -1."""
        return self._caller if self._open else -1

    def body(self, id: int) -> Body | None:
        entry = self._read(id)
        return entry.body if entry else None

    def missing_results(self) -> list[Message]:
        return [_placeholder(self._caller, call) for _, _, call in self._open]

    def admit(self, id: int, body: Body, prompt: Slot | None) -> list[Slot]:
        """Returns the slots that a new entry adds. `prompt` is the last message, if that is the user's."""
        match body:
            case User() if body.text.strip() or body.images:
                return self._add(Message(id, "user", body.shown, body.images), id)
            case Notice() if body.text.strip():
                rank = prompt.position.rank + AHEAD - 0.1 / id if body.ahead and prompt else id
                return self._add(Message(id, "notice", body.shown, body.images), rank)
            case Assistant() if body.text.strip() or body.calls:
                return self._reply(id, body)
            case ToolResult():
                return self._result(id, body)
        return []

    def fold_slots(self, id: int, fold: Fold) -> list[Slot]:
        """The messages that stand for what a fold removed, each where that was."""
        slots = []
        for part in fold.parts or ([Stub(fold.at, fold.text)] if fold.text else []):
            at = self.positions.get(part.entry, SlotPosition(0, 0, 0))
            last = max((result for result, _ in self._answers.get(at.group, ())), default=0)
            position = SlotPosition(max(at.rank, last) + BEHIND, id, at.step)
            slots.append(slot_for(Message(id, "notice", part.text), position))
        return slots

    def restored(self, slots: list[Slot], ids: Collection[int], whole: bool = False) -> list[Slot]:
        """Returns `slots` with these entries as first sent, or `whole`. Other results of their steps come as stubs."""
        wanted = {id for id in ids if id in self.positions}
        in_view = {(slot.id, slot.position.rank, slot.message.answers): slot for slot in slots}
        groups = {self.positions[id].group for id in wanted}
        kept = [slot for slot in slots if slot.position.group not in groups]
        for original in (slot for group in sorted(groups) for slot in self._group(group)):
            now = in_view.get((original.id, original.position.rank, original.message.answers))
            if original.id in wanted and whole and (full := self._whole(original)):
                kept.append(full)
            elif original.id in wanted:
                kept.append(now if now and now.form == "sent" else original)
            else:
                kept.append(now or (original.with_stub(_note(original.id)) if original.message.answers else original))
        return kept

    def _add(self, message: Message, rank: float) -> list[Slot]:
        closing = [self._placeholder_slot(self._caller, call) for _, _, call in self._open]
        self._open = []
        self.steps += message.role == "assistant"
        place = self.positions[message.entry] = SlotPosition(rank, message.entry, self.steps)
        return [*closing, slot_for(message, place)]

    def _reply(self, id: int, reply: Assistant) -> list[Slot]:
        calls = []
        for position, call in enumerate(reply.calls):
            calls.append(portable(call, self._call_ids, f"call_{id}_{position}"))
            self._call_ids.add(calls[-1].id)
        text = reply.text if reply.text.strip() else ""
        message = Message(id, "assistant", text, calls=tuple(calls), reasoning=reply.reasoning, opaque=reply.opaque)
        slots = self._add(message, id)
        self._open = [(n, logged.id, sent) for n, (logged, sent) in enumerate(zip(reply.calls, calls, strict=True))]
        self._caller, self._sent_ids[id] = id, tuple(call.id for call in calls)
        return slots

    def _result(self, id: int, result: ToolResult) -> list[Slot]:
        waiting = next((waiting for waiting in self._open if waiting[1] == result.call), None)
        if waiting is None:
            return []
        self._open.remove(waiting)
        self.positions[id] = SlotPosition(id, self._caller, self.steps)
        self._answers[self._caller] = (*self._answers.get(self._caller, ()), (id, waiting[0]))
        return [self._answer(id, result, waiting[2])]

    def _answer(self, id: int, result: ToolResult, call: ToolCall) -> Slot:
        text = result.shown if result.shown.strip() else NO_OUTPUT
        message = Message(id, "tool", text, result.images, answers=call, failed=result.status != "ok")
        return slot_for(message, self.positions[id], frozenset(repeat.source for repeat in result.repeats))

    def _placeholder_slot(self, caller: int, call: ToolCall) -> Slot:
        last = max((result for result, _ in self._answers.get(caller, ())), default=caller)
        return slot_for(_placeholder(caller, call), replace(self.positions[caller], rank=last))

    def _group(self, id: int) -> list[Slot]:
        match body := self.body(id):
            case User():
                return [slot_for(Message(id, "user", body.shown, body.images), self.positions[id])]
            case Fold():
                return self.fold_slots(id, body)
            case Notice():
                return [slot_for(Message(id, "notice", body.shown, body.images), self.positions[id])]
            case Assistant():
                return self._step(id, body)
        return []

    def _step(self, id: int, reply: Assistant) -> list[Slot]:
        pairs = zip(reply.calls, self._sent_ids[id], strict=True)
        calls = tuple(replace(portable(call, (), sent), id=sent) for call, sent in pairs)
        text = reply.text if reply.text.strip() else ""
        slots, waiting = (
            [slot_for(Message(id, "assistant", text, calls=calls), self.positions[id])],
            dict(enumerate(calls)),
        )
        for result, position in self._answers.get(id, ()):
            if isinstance(body := self.body(result), ToolResult):
                slots.append(self._answer(result, body, waiting.pop(position)))
        return slots if id == self.running else slots + [self._placeholder_slot(id, call) for call in waiting.values()]

    def _whole(self, slot: Slot) -> Slot | None:
        result = self.body(slot.id)
        if not isinstance(result, ToolResult) or result.shaped is None or not result.disclosed.strip():
            return None
        return replace(slot.with_message(text=result.disclosed), form="whole", sources=frozenset())


def _placeholder(caller: int, call: ToolCall) -> Message:
    return Message(caller, "tool", NO_RESULT, answers=call, failed=True)


def _note(id: int) -> Stub:
    return Stub(id, f"[folded; recall id={id}]")
