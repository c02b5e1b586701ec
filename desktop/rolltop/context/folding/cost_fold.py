"""Plans cost folds: old results and long arguments become stubs, in a batch that repays rewriting the cache."""

import math

from msgspec.structs import replace

from rolltop.context.config import ContextConfig
from rolltop.context.folding.file_views import files_of
from rolltop.context.folding.relevance import DOCUMENT, PATIENCE, Need, needs_of
from rolltop.context.folding.stubs import LONGER, dated_views, stub_for, with_working_names
from rolltop.context.projection import Projection
from rolltop.context.shaping.output_kinds import EDIT, FILE, kind_of
from rolltop.context.slots import Slot
from rolltop.core.entries import Fold, Stub

HORIZON = 0.35  # a session is expected to go on for this share of its steps so far,
LONGEST_HORIZON = 60  # but a fold must repay itself in so many
LEAST_GAIN = 15_000  # in input tokens: every fold also risks a reopen
LARGEST_LOSS = 0.04  # of the session's cost, should it end just after a fold
READING_AHEAD = 18  # steps of one turn for which a model may read code before it edits
LARGEST_EXAMPLE = 1_500  # tokens


def plan_cost_fold(state: Projection, config: ContextConfig, cold: bool) -> Fold | None:
    """Plans a cost fold, if one pays. `cold` says that the cache has expired, so that rewriting it costs nothing.

    A fold rewrites all that follows its first stub, so a small stale message far back is left alone.
    """
    needs = needs_of(state, config.settings.keep_steps)
    stale, pricing, usage = _stale(state, needs, config.settings.keep_steps), config.pricing, state.usage
    horizon = min(state.originals.steps * HORIZON, LONGEST_HORIZON)
    affordable = pricing.bill(usage.untouched) * (1 + LARGEST_LOSS) - pricing.bill(usage.actual)
    best_gain, count, price = float(LEAST_GAIN), 0, 0.0
    stubs: list[Stub] = []
    saved, lost = 0, usage.reusable - state.size  # `lost` tokens drop out of the cache
    for slot in reversed(state.slots):
        lost += slot.tokens
        if not slot.is_placeholder and (stub := stale.get(slot.id)):
            stubs.append(stub)
            saved += slot.tokens - slot.shortened(stub).tokens
            # The next request writes the lost tokens to the cache again, apart from the saved ones.
            rewrite = -pricing.fresh * saved if cold else (pricing.fresh - pricing.cached) * max(0, lost - saved)
            if (gain := pricing.cached * saved * horizon - rewrite) > best_gain:
                best_gain, count, price = gain, len(stubs), rewrite
    if not count or price > max(affordable, 0):  # after a lesser fold now, the best one would pay for its part again
        return None
    fold = Fold(reason="expiry" if cold else "price", stubs=tuple(reversed(stubs[:count])))
    edited = {id for id, need in needs.items() if need == Need.OUTDATED}
    return _with_dated_views(with_working_names(fold, state, edited), state)


def _with_dated_views(fold: Fold, state: Projection) -> Fold:
    """Only views after the first stub get their note, since an earlier one would cost more of the cache."""
    taken = {stub.entry for stub in fold.stubs}
    first = min(taken, default=math.inf)
    whole = (slot for slot in state.slots if slot.id > first and slot.id not in taken and slot.id not in state.pins)
    return replace(fold, stubs=tuple(sorted([*fold.stubs, *dated_views(whole, state)], key=lambda stub: stub.entry)))


def _stale(state: Projection, needs: dict[int, Need], keep: int) -> dict[int, Stub]:
    """The stub of each message that the model is unlikely to quote again."""
    held = state.pins | state.restored | state.user_words | set(state.lasting.values())
    held |= _latest_long_calls(state)
    edited = {
        file: slot.position.step
        for slot in state.slots
        if needs.get(slot.id) == Need.CHANGE
        for call in slot.message.calls
        for file in files_of(call)
    }
    stale = {}
    for slot in state.slots:
        need, age = needs.get(slot.id, Need.BRIEF), state.originals.steps - slot.position.step
        if need == Need.OUTDATED and slot.id > state.prompt and (call := slot.message.answers):
            # An edit is seldom the last to its file, and the next one is written from the same view.
            age = min([age, *(state.originals.steps - edited[file] for file in files_of(call) if file in edited)])
        is_stale = need < Need.BRIEF and slot.id not in held and age >= _wait(slot, need, keep, state.prompt)
        if is_stale and (stub := stub_for(slot, state, "outcome" if need == Need.REPLACED else "lines")):
            stale[slot.id] = stub
    return stale


def _latest_long_calls(state: Projection) -> set[int]:
    """The last reply with a long call of each kind. The next script or commit message is written after its example."""
    latest = {
        (call.name, kind_of(call)): slot
        for slot in state.slots
        for call in slot.message.calls
        if len(call.arguments) > LONGER["command"] and kind_of(call) != EDIT
    }
    return {slot.id for slot in latest.values() if slot.tokens <= LARGEST_EXAMPLE}


def _wait(slot: Slot, need: Need, keep: int, prompt: int) -> int:
    """For how many steps a message stays whole."""
    call = slot.message.answers
    if need == Need.ORDINARY and slot.id > prompt and call and kind_of(call) == FILE:
        return keep * PATIENCE if all(map(DOCUMENT.search, files_of(call))) else max(keep, READING_AHEAD)
    return keep * PATIENCE if need >= Need.CHANGE else keep
