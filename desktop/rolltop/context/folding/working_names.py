"""Finds the identifiers that a session keeps coming back to, so that a fold leaves a line of code for each.

Without such a line the model remembers having used a function or a field, but not how it is called or what it holds.
"""

import re
from collections import Counter
from collections.abc import Container, Sequence
from functools import lru_cache
from itertools import chain

from rolltop.context.calls import full_text
from rolltop.context.projection import Projection
from rolltop.context.slots import Slot

WIDEST_LINE = 200
LONGEST_TEXT = 200_000
_NAME = re.compile(r"(?<![\w.-])[A-Za-z_]\w*(?:[.-]\w+)*")
_CALLED = re.compile(r"(?<![\w.])[\w.]+(?=\()")
_COMPOUND = re.compile(r"[_.-]|[a-z][A-Z]")
SHORTEST = 6


def lost_names(state: Projection, after: list[Slot], edited: Container[int]) -> dict[int, set[str]]:
    """For each message that is shorter `after` a fold, its working names that would then be nowhere in view.

    A working name is one that the model wrote, or that is used more than once. In the `edited` messages, which show
    files that the model is changing, every function that is called is one too.
    """
    shorter = [old for old, new in zip(state.slots, after, strict=True) if old.tokens != new.tokens]
    uses: Counter[str] = Counter()
    working: set[str] = set()
    for slot in shorter:
        uses.update(counts := _names_of(slot, state))
        if slot.message.role == "assistant":
            working.update(counts)
        elif slot.id in edited:
            working.update(names_in(" ".join(_CALLED.findall(slot.message.text[:LONGEST_TEXT]))))
    lost = working.union(name for name, count in uses.items() if count > 1)
    found = {slot.id: _names_of(slot, state).keys() for slot in shorter}
    for slot in after:
        lost.difference_update(_names_of(slot, state))
    return {id: lost.intersection(names) for id, names in found.items()}


def _names_of(slot: Slot, state: Projection) -> Counter[str]:
    """Each message is read once for as long as it stays as it is."""
    if (key := (slot.id, slot.tokens)) not in state.names:
        state.names[key] = names_in(full_text(slot.message))
    return state.names[key]


def names_in(text: str) -> Counter[str]:
    """Counts the compound names in a text, and the compound parts of dotted ones."""
    counts: Counter[str] = Counter()
    for word, count in Counter(filter(_COMPOUND.search, _NAME.findall(text[:LONGEST_TEXT]))).items():
        for name in _parts(word):
            counts[name] += count
    return counts


def lines_using(lines: Sequence[str], names: frozenset[str]) -> list[int]:
    """A few lines that between them use these names, those that use the most first."""
    if not names:
        return []
    uses = {
        at: names.intersection(chain.from_iterable(map(_parts, _NAME.findall(line))))
        for at, line in enumerate(lines)
        if len(line.strip()) <= WIDEST_LINE
    }
    chosen, left = [], set(names)
    for at in sorted(filter(uses.get, uses), key=lambda at: (len(lines[at].strip()) + 10) / len(uses[at])):
        if not left.isdisjoint(uses[at]):
            chosen.append(at)
            left -= uses[at]
    return chosen


@lru_cache(maxsize=8192)
def _parts(word: str) -> tuple[str, ...]:
    return tuple({name for name in (word, *word.split(".")) if len(name) >= SHORTEST and _COMPOUND.search(name)})
