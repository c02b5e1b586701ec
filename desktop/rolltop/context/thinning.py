"""Folds that save money: stale results and arguments become stubs, in a batch that repays rewriting the cache."""

import re
from collections.abc import Iterator

from rolltop.context.calls import paths_of, said
from rolltop.context.kinds import FILE, kind_of, reports_failure
from rolltop.context.names import Known
from rolltop.context.projection import Projection
from rolltop.context.stubs import long_arguments, stub_for
from rolltop.context.terms import Terms
from rolltop.context.tokens import tokens
from rolltop.context.view import shared_start, size
from rolltop.core.entries import Fold, ToolCall

SMALLEST = 60  # tokens of a message
LEFT_SHARE, LEFT_TOKENS = 0.12, 20  # what a stub is expected to keep
FILE_PATIENCE = 3  # times `keep_steps`, counted from when the file was last touched
HORIZON = 0.5  # a session is expected to go on for this share of its steps so far,
LONGEST_HORIZON = 30  # but a fold must repay itself in so many
LEAST_GAIN = 3_000  # in input tokens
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
    cached = 0 if cold else state.ledger.reusable - state.preamble
    lost = max(0, cached - size(after[: shared_start(state.slots, after)]))
    return fold if _gain(state.tokens - size(after), lost, terms, horizon) > 0 else None


def _gain(saved: float, lost: float, terms: Terms, horizon: float) -> float:
    """`lost` tokens drop out of the cache, and all but the `saved` ones among them are written to it again."""
    tariff = terms.tariff
    rewrite = (tariff.fresh - tariff.cached) * max(0, lost - saved)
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
            if (gain := _gain(saved, 0 if cold else lost, terms, horizon)) > best_gain:
                best, best_gain = place, gain
    return best


def _stale(state: Projection, keep: int) -> Iterator[tuple[int, float]]:
    """Each message that the model is unlikely to quote again, with the tokens that its stub would save."""
    now, held = state.originals.steps, state.pins | state.restored | set(state.lasting.values())
    touched: dict[str, int] = {}
    for slot in reversed(state.slots):
        message, step = slot.message, slot.place.step
        calls = [message.answers] if message.answers else message.calls
        files = [name for call in calls if kind_of(call) == FILE for name in _files(call)]
        for name in files:
            touched.setdefault(name, step)
        if now - step < keep or slot.form != "sent" or slot.tokens < SMALLEST or slot.id in held or not calls:
            continue
        lingers = files or message.failed or (message.answers and reports_failure(message.text))
        if lingers and now - max((touched[name] for name in files), default=step) < keep * FILE_PATIENCE:
            continue
        bulk = slot.tokens if message.answers else sum(tokens(t) for c in calls for t in long_arguments(c).values())
        if bulk >= SMALLEST:
            yield slot.id, bulk * (1 - LEFT_SHARE) - LEFT_TOKENS


def _files(call: ToolCall) -> list[str]:
    return FILE_NAME.findall(" ".join(paths_of(call)) or call.arguments[:1000])
