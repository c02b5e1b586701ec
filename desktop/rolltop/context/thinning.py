"""Folds that save money: stale results and arguments become stubs, in a batch that repays rewriting the cache."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache

from rolltop.context.calls import paths_of, said
from rolltop.context.kinds import FILE, kind_of, reports_failure
from rolltop.context.names import Known
from rolltop.context.projection import Projection
from rolltop.context.stubs import long_arguments, stub_for
from rolltop.context.terms import Terms
from rolltop.context.tokens import tokens
from rolltop.context.view import shared_start, size
from rolltop.core.entries import Fold, ToolCall
from rolltop.core.requests import Message

SMALLEST = 35  # tokens of a message
LEFT_SHARE, LEFT_TOKENS = 0.12, 20  # what a stub is expected to keep
# How long a message stays, in multiples of `keep_steps`:
READ, EDITED = 2, 3  # a file's text, from when the file was last looked at, and last changed
QUOTED = 2  # an error or a diff
WRITTEN = 2  # the model's own long arguments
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
    known = Known(said(slot.message) for slot in state.slots if slot.id not in ids)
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
    read, edited = _last_uses(state)
    for slot in state.slots:
        if now - slot.place.step < keep or slot.form != "sent" or slot.tokens < SMALLEST or slot.id in held:
            continue
        message, wanted_until = slot.message, slot.place.step + _patience(slot.message) * keep
        for name in _files(message):
            wanted_until = max(
                wanted_until, read.get(name, 0) + READ * keep, edited.get(name, -math.inf) + EDITED * keep
            )
        bulk = (
            slot.tokens
            if message.answers
            else sum(tokens(t) for c in message.calls for t in long_arguments(c).values())
        )
        if now >= wanted_until and bulk >= SMALLEST:
            yield slot.id, bulk * (1 - LEFT_SHARE) - LEFT_TOKENS


def _patience(message: Message) -> float:
    if message.answers is None:
        return WRITTEN
    return QUOTED if message.failed or kind_of(message.answers) == "diff" or reports_failure(message.text) else 1


def _last_uses(state: Projection) -> tuple[dict[str, int], dict[str, int]]:
    """The step at which each file was last looked at or changed, and last changed."""
    read: dict[str, int] = {}
    edited: dict[str, int] = {}
    for slot in state.slots:
        for call in slot.message.calls:
            uses = dict.fromkeys(_files_of(call), slot.place.step)
            read.update(uses)
            if call.name in ("edit", "write"):
                edited.update(uses)
    return read, edited


def _files(message: Message) -> list[str]:
    return [name for call in ([message.answers] if message.answers else message.calls) for name in _files_of(call)]


@lru_cache(maxsize=1024)
def _files_of(call: ToolCall) -> list[str]:
    """By their last names, since a path is spelt in many ways."""
    return FILE_NAME.findall(" ".join(paths_of(call)) or call.arguments[:1000]) if kind_of(call) == FILE else []
