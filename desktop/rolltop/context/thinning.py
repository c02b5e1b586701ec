"""Folds that save money: stale results and arguments become stubs, in a batch that repays rewriting the cache."""

import re
from collections.abc import Iterator
from functools import lru_cache

from rolltop.context.calls import paths_of
from rolltop.context.kinds import FILE, kind_of, reports_failure
from rolltop.context.projection import Projection
from rolltop.context.stubs import long_arguments, stub_for
from rolltop.context.terms import Terms
from rolltop.context.tokens import tokens
from rolltop.context.view import Slot, shared_start, size
from rolltop.core.entries import Fold, ToolCall
from rolltop.core.requests import Message

SMALLEST = 35  # tokens of a message
LEFT_SHARE, LEFT_TOKENS = 0.12, 20  # what a stub is expected to keep
PATIENCE = 2  # times `keep_steps`, for what is often quoted, and for a file from when it was last used
HORIZON = 0.5  # a session is expected to go on for this share of its steps so far,
LONGEST_HORIZON = 30  # but a fold must repay itself in so many
LEAST_GAIN = 20_000  # in input tokens: every fold also risks a reopen
FILE_NAME = re.compile(r"[\w.-]{1,100}\.[A-Za-z]\w{0,9}\b")


def thin(state: Projection, terms: Terms, cold: bool) -> Fold | None:
    """`cold` says that the provider's cache has expired, so that rewriting it costs nothing."""
    stale = dict(_stale(state, terms.settings.keep_steps))
    horizon = min(state.originals.steps * HORIZON, LONGEST_HORIZON)
    start = _best_start(state, stale, terms, horizon, cold)
    chosen = [slot for slot in state.slots[start:] if slot.id in stale and not slot.stands_in]
    if not chosen:
        return None
    ids = {slot.id for slot in chosen}
    known = state.names.known(slot.message for slot in state.slots if slot.id not in ids)
    stubs = [(slot, stub_for(slot, known)) for slot in reversed(chosen)]
    shorter = tuple(stub for slot, stub in reversed(stubs) if slot.shortened(stub).tokens < slot.tokens)
    fold = Fold(reason="expiry" if cold else "price", at=chosen[-1].id, stubs=shorter)
    after = state.after(fold)
    lost = state.ledger.reusable - state.preamble - size(after[: shared_start(state.slots, after)])
    return fold if _gain(state.tokens - size(after), lost, terms, horizon, cold) > 0 else None


def _gain(saved: float, lost: float, terms: Terms, horizon: float, cold: bool) -> float:
    """`lost` tokens drop out of the cache, and all but the `saved` ones among them are written to it again."""
    tariff = terms.tariff
    rewrite = -tariff.fresh * saved if cold else (tariff.fresh - tariff.cached) * max(0, lost - saved)
    return tariff.cached * saved * horizon - rewrite - LEAST_GAIN


def _best_start(state: Projection, stale: dict[int, float], terms: Terms, horizon: float, cold: bool) -> int:
    """A fold rewrites all that follows its first stub, so a small stale message far back is left alone."""
    best, best_gain, saved = len(state.slots), 0.0, 0.0
    lost = state.ledger.reusable - state.size
    for place in reversed(range(len(state.slots))):
        slot = state.slots[place]
        lost += slot.tokens
        if slot.id in stale:
            saved += stale[slot.id]
            if (gain := _gain(saved, lost, terms, horizon, cold)) > best_gain:
                best, best_gain = place, gain
    return best


def _stale(state: Projection, keep: int) -> Iterator[tuple[int, float]]:
    """Each message that the model is unlikely to quote again, with the tokens that its stub would save."""
    now, held = state.originals.steps, state.pins | state.restored | set(state.lasting.values())
    lately = now - keep * PATIENCE
    in_use = {name for slot in state.slots if slot.place.step > lately for name in _files(slot.message)}
    for slot in state.slots:
        if now - slot.place.step < keep or slot.form != "sent" or slot.tokens < SMALLEST or slot.id in held:
            continue
        if (slot.place.step > lately and _is_quoted(slot.message)) or not in_use.isdisjoint(_files(slot.message)):
            continue
        if (bulk := _bulk(slot)) >= SMALLEST:
            yield slot.id, bulk * (1 - LEFT_SHARE) - LEFT_TOKENS


def _is_quoted(message: Message) -> bool:
    """The model comes back to its own arguments, to errors and to diffs."""
    call = message.answers
    return call is None or message.failed or kind_of(call) == "diff" or reports_failure(message.text)


def _bulk(slot: Slot) -> int:
    """What people and the model said is not folded for its price."""
    if slot.message.answers:
        return slot.tokens
    return sum(tokens(text) for call in slot.message.calls for text in long_arguments(call).values())


def _files(message: Message) -> list[str]:
    return [name for call in ([message.answers] if message.answers else message.calls) for name in _files_of(call)]


@lru_cache(maxsize=256)
def _files_of(call: ToolCall) -> list[str]:
    """By their last names, since a path is spelt in many ways."""
    return FILE_NAME.findall(" ".join(paths_of(call)) or call.arguments[:1000]) if kind_of(call) == FILE else []
