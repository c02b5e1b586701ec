"""The reducer that computes what the model sees from the log's entries and nothing else."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from rolltop.context.originals import Originals
from rolltop.context.slots import Slot, folded, shared_start, size, with_pointers_resolved, without_signatures
from rolltop.context.token_usage import TokenUsage
from rolltop.context.tokens import BYTES_A_TOKEN, setup_tokens
from rolltop.core.entries import Assistant, Body, Entry, Fold, Notice, Pin, Restore, Setup, Stub, ToolResult, User
from rolltop.core.models import Model
from rolltop.core.requests import Message, Request

CHARACTERS_A_TOKEN = 3
LARGEST_ROOM = 60_000
CHANGES = {"drop": "a message was dropped", "clear": "the context was cleared"}


def result_limit(window: int) -> int:
    """The most characters that one result may take: a fifth of the window, so that a few results never fill it."""
    return min(window * CHARACTERS_A_TOKEN // 5, LARGEST_ROOM)


def file_limit(window: int, used: int, calls: int) -> int:
    """The same for a file that one of a reply's `calls` shows: up to two fifths, as far as that brings on no fold."""
    free = (window * 3 // 4 - used) * CHARACTERS_A_TOKEN // max(calls, 1)
    return max(result_limit(window), min(free, result_limit(2 * window)))


class Projection:
    """The state after some entries. It is advanced in place, so a step costs the same however long the log is.

    No sequence of entries makes `messages` invalid: see `Message`. What is folded is not kept in memory; `read` gives
    an earlier entry of the same log when one is brought back.
    """

    def __init__(self, read: Callable[[int], Entry | None]) -> None:
        self.setup: Setup | None = None
        self.slots: list[Slot] = []
        self.messages: list[Message] = []
        self.originals = Originals(read)
        self.usage = TokenUsage()
        self.file_room = 0  # the `file_limit` for the last reply's calls
        self.drafts: dict[tuple[int, str, frozenset[str]], Stub] = {}  # planned stubs, by entry, depth and names kept
        self.names: dict[tuple[int, int], Counter[str]] = {}  # that planning has counted, by entry and size
        self.changed: dict[int, tuple[str, ...]] = {}  # the files that each call changed, by its result
        self.last_job = 0  # the highest number that the model was given for a job
        self.pins: set[int] = set()
        self.restored: set[int] = set()  # the user asked for these, so saving money is no reason to fold them
        self.user_words: set[int] = set()  # what can hold the user's own words: refusals, answers, MCP prompts
        self.folds: dict[int, int] = {}  # those that stand, each with the entry that it stands after
        self.lasting: dict[str, int] = {}  # the entry that outlives folds, by topic
        self.noticed: dict[str, str] = {}  # the digest of the latest notice, by topic
        self.prompt = 0  # the current request
        self.preamble = 0  # the setup's tokens
        self.tokens = 0  # the messages'

    @property
    def model(self) -> Model | None:
        return self.setup.model if self.setup else None

    @property
    def size(self) -> int:
        return self.preamble + self.tokens

    @property
    def used(self) -> int:
        """The next request's tokens, as the provider will count them."""
        return round(self.size * self.usage.scale)

    def apply(self, entry: Entry) -> "Projection":
        match body := entry.body:
            case Setup():
                self._set_up(body)
            case Fold() | Restore() | Pin():
                self._rearrange(entry, body)
            case User() | Notice() | Assistant() | ToolResult():
                self._add_message(entry, body)
        return self

    def request(self, session: str) -> Request:
        if self.setup is None:
            raise ValueError("the log has no Setup yet")
        return Request(session, self.setup, (*self.messages, *self.originals.missing_results()))

    def after(self, body: Fold | Restore | Pin, id: int = 0) -> list[Slot]:
        """Returns the slots as they would be after this entry, without changing anything."""
        match body:
            case Fold():
                slots = self._fold(body, id)
            case Restore():
                slots = self.originals.restored(self.slots, [n for n in body.entries if n not in self.pins])
                slots = folded(slots, {body.fold}, [stub for stub in body.stubs if stub.entry not in self.pins])
            case Pin():
                slots = self.originals.restored(self.slots, body.entries, whole=True) if body.pinned else self.slots
        slots = with_pointers_resolved(sorted(slots, key=lambda slot: slot.position.rank), self.originals.body)
        return without_signatures(slots, shared_start(self.slots, slots))

    def held_groups(self) -> set[int]:
        """The groups that no fold may remove: they hold a pin, or their calls are still running."""
        places = self.originals.positions
        return {places[id].group for id in self.pins if id in places} | {self.originals.running}

    def _fold(self, fold: Fold, id: int) -> list[Slot]:
        gone = set(fold.gone) - self.held_groups()
        slots = folded(self.slots, gone, [stub for stub in fold.stubs if stub.entry not in self.pins])
        return slots + self.originals.fold_slots(id, fold)

    def _set_up(self, setup: Setup) -> None:
        old, self.setup = self.setup, setup
        self.usage.entered(setup_tokens(setup) - self.preamble)
        self.preamble = setup_tokens(setup)
        if old is None or (old.model.provider, old.model.name) != (setup.model.provider, setup.model.name):
            self._set_slots([slot.without_reasoning() for slot in self.slots])
            self.usage.changed(0, "the model changed")
            self.usage.switched()
        elif (old.text, old.tools) != (setup.text, setup.tools):
            self._set_slots(without_signatures(self.slots, 0))
            self.usage.changed(0, "the system prompt or the tools changed")
        else:
            return
        for topic in setup.told:  # the prompt now says what their notices did
            self.noticed.pop(topic, None)
            self.lasting.pop(topic, None)

    def _add_message(self, entry: Entry, body: User | Notice | Assistant | ToolResult) -> None:
        if isinstance(body, Assistant):
            self.usage.replied(entry, body, self.model, max(1, self.size))
            self.file_room = file_limit(self.model.window, self.used, len(body.calls)) if self.model else 0
        elif isinstance(body, ToolResult) and self.setup:
            self.usage.delegated(body.spent_on or self.setup.model, body.spent)
            self.usage.has_cut |= body.shaped is not None
            if job := re.match(r"job (\d{1,9})\b", body.summary):
                self.last_job = max(self.last_job, int(job[1]))
            if body.diffs:
                self.changed[entry.id] = tuple(diff.path for diff in body.diffs if diff.change != "unchanged")
        elif isinstance(body, Notice) and self.setup:
            self.usage.delegated(body.spent_on or self.setup.model, body.spent)
        ahead_of = self.slots[-1] if self.slots and self.slots[-1].message.role == "user" else None
        slots = self.originals.admit(entry.id, body, ahead_of)
        for slot in slots:
            at = len(self.slots) - (bool(self.slots) and slot.position.rank < self.slots[-1].position.rank)
            self.slots.insert(at, slot)
            self.messages.insert(at, slot.message)
            self.tokens += slot.tokens
        if slots:
            self.usage.entered(size(slots) + self._tokens_shaped_away(body))
            self._track(entry.id, body)

    def _tokens_shaped_away(self, body: Body) -> int:
        if not isinstance(body, ToolResult) or body.shaped is None or self.setup is None:
            return 0
        unshaped = min(len(body.disclosed), result_limit(self.setup.model.window))
        return max(0, int((unshaped - len(body.shaped)) / BYTES_A_TOKEN))

    def _track(self, id: int, body: Body) -> None:
        match body:
            case User(steering=False):
                self.prompt = id
            case ToolResult(topic=topic) if topic:
                self.lasting[topic] = id
            case ToolResult(status="refused") | ToolResult(name="ask") | Notice(topic="prompt"):
                self.user_words.add(id)
            case Notice(topic=topic):
                self.noticed[topic] = body.digest
                if body.lasting or body.digest or topic in self.lasting or (self.setup and topic in self.setup.told):
                    self.lasting[topic] = id

    def _rearrange(self, entry: Entry, body: Fold | Restore | Pin) -> None:
        slots = self.after(body, entry.id)
        shared = shared_start(self.slots, slots)
        if shared < len(self.slots):
            change = CHANGES.get(body.reason, "of a fold") if isinstance(body, Fold) else "a message was brought back"
            self.usage.changed(self.preamble + size(slots[:shared]), change)
        self._set_slots(slots)
        match body:
            case Pin():
                self.pins = self.pins.union(body.entries) if body.pinned else self.pins.difference(body.entries)
            case Restore():
                self.restored.update(body.entries)
                self.folds.pop(body.fold, None)
            case Fold():
                self._record_fold(entry.id, body)

    def _record_fold(self, id: int, fold: Fold) -> None:
        self.folds[id], self.usage.has_cut = fold.at, True
        if fold.text:
            self.originals.positions[id] = self.originals.fold_slots(id, fold)[0].position
        unavoidable = fold.reason in ("clear", "window", "overflow")  # so it counts as neither a saving nor a loss
        if fold.usage and self.setup and unavoidable:
            self.usage.charge(self.setup.model, fold.usage)
        elif fold.usage and self.setup:
            self.usage.summarised(self.setup.model, fold.usage)
        if unavoidable:
            self.usage.restarted(self.size)
        in_view = {slot.id for slot in self.slots if slot.form != "stub"}
        for topic in [topic for topic, entry in self.lasting.items() if entry not in in_view]:
            del self.lasting[topic]
            self.noticed.pop(topic, None)  # so that what still holds is told again

    def _set_slots(self, slots: list[Slot]) -> None:
        self.slots, self.messages, self.tokens = slots, [slot.message for slot in slots], size(slots)
        in_view = {slot.id for slot in slots}
        self.drafts = {key: stub for key, stub in self.drafts.items() if stub.entry in in_view}
        self.names = {key: self.names[key] for slot in slots if (key := (slot.id, slot.tokens)) in self.names}


def project(entries: Iterable[Entry], read: Callable[[int], Entry | None] | None = None) -> Projection:
    """Applies the entries to a new projection. With no `read`, it keeps them in memory."""
    kept: dict[int, Entry] = {}
    state = Projection(read or kept.get)
    for entry in entries:
        if read is None:
            kept[entry.id] = entry
        state = state.apply(entry)
    return state
