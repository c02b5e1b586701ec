"""Computes the unified diff between two versions of a file, in time that grows with their size and no faster.

This is patience diff, extended to files whose lines repeat, where a plain one reports nearly every line as changed.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Literal, NamedTuple

from rolltop.core.diffs import FileDiff
from rolltop.core.text import well_formed
from rolltop.workspace.files.encoding import decode

CONTEXT = 3
PATCH_LIMIT = 400_000
LINE_LIMIT = 4_000
# difflib finds the neatest differences, but is cubic at worst: it gets only stretches of this many pairs of lines.
_SMALL = 10_000
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


class LineChange(NamedTuple):
    """The lines at the indices `old` were replaced by those at `new`."""

    old: range
    new: range


def split_lines(text: str) -> list[str]:
    """Splits text into lines, keeping their ends. Unlike in `str.splitlines`, a form feed or U+2028 ends none."""
    return _LINE.findall(text)


def file_diff(path: str, before: bytes | str | None, after: bytes | str | None, legacy: str = "") -> FileDiff:
    """Compares two versions of a file, where None means that it does not exist. Large ones need a worker thread."""
    if before == after:
        return FileDiff(path, "unchanged")
    kind: Literal["created", "deleted", "modified"]
    kind = "created" if before is None else "deleted" if after is None else "modified"
    old, new = _lines(before, legacy), _lines(after, legacy)
    if old is None or new is None:
        return FileDiff(path, kind, note="Binary file")
    found = changes(old, new)
    patch, note = _truncated(_patch(old, new, found))
    if not found and kind == "modified":
        note = "Only the encoding changed"
    return FileDiff(path, kind, sum(len(c.new) for c in found), sum(len(c.old) for c in found), patch, note)


def changes(old: Sequence[str], new: Sequence[str]) -> list[LineChange]:
    """Returns the changed ranges. Lines that occur once on each side split the rest into parts to compare."""
    found = []
    pending = [(LineChange(range(len(old)), range(len(new))), 0)]
    while pending:
        stretch, depth = pending.pop()
        left, right = stretch = _trim(old, new, stretch)
        if not left or not right or len(left) == len(right) == 1:
            found += [stretch] if left or right else []
        elif len(left) * len(right) <= _SMALL:
            found += _difflib_changes(old, new, stretch)
        elif depth < 4 and (parts := _between_anchors(old, new, stretch, by_rank=depth > 1)):
            pending += [(part, depth + 1) for part in reversed(parts)]
        elif depth < 2:
            pending.append((stretch, 2))
        else:
            found.append(stretch)
    return found


def _trim(old: Sequence[str], new: Sequence[str], stretch: LineChange) -> LineChange:
    a, a_end, b, b_end = stretch.old.start, stretch.old.stop, stretch.new.start, stretch.new.stop
    while a < a_end and b < b_end and old[a] == new[b]:
        a, b = a + 1, b + 1
    while a < a_end and b < b_end and old[a_end - 1] == new[b_end - 1]:
        a_end, b_end = a_end - 1, b_end - 1
    return LineChange(range(a, a_end), range(b, b_end))


def _difflib_changes(old: Sequence[str], new: Sequence[str], stretch: LineChange) -> list[LineChange]:
    left, right = stretch
    matcher = SequenceMatcher(None, old[left.start : left.stop], new[right.start : right.stop], autojunk=False)
    return [LineChange(left[a:b], right[c:d]) for tag, a, b, c, d in matcher.get_opcodes() if tag != "equal"]


def _between_anchors(old: Sequence[str], new: Sequence[str], stretch: LineChange, by_rank: bool) -> list[LineChange]:
    """Splits a range at its unique lines. `by_rank` also pairs lines that occur equally often, first with first."""
    left, right = stretch
    counts = Counter(old[left.start : left.stop])
    places: dict[str, list[int]] = {}
    for index in reversed(right):
        places.setdefault(new[index], []).append(index)
    usable = {line for line, at in places.items() if counts[line] == len(at) and (by_rank or len(at) == 1)}
    anchors = _longest_increasing([(index, places[old[index]].pop()) for index in left if old[index] in usable])
    if not anchors:
        return []
    edges = [(left.start - 1, right.start - 1), *anchors, (left.stop, right.stop)]
    gaps = pairwise(edges)
    return [LineChange(range(a + 1, c), range(b + 1, d)) for (a, b), (c, d) in gaps if c - a > 1 or d - b > 1]


def _longest_increasing(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    tails: list[int] = []
    lengths = []
    for _, value in pairs:
        length = bisect_left(tails, value)
        tails[length : length + 1] = [value]
        lengths.append(length)
    chosen: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tails) - len(chosen) - 1:
            chosen.append(pair)
    return chosen[::-1]


def _lines(content: bytes | str | None, legacy: str) -> list[str] | None:
    if isinstance(content, bytes):
        decoded = decode(content, legacy)
        return split_lines(decoded.exact) if decoded else None
    return split_lines(content or "")


def hunks_of(found: list[LineChange]) -> list[list[LineChange]]:
    """Groups the changes whose context would meet."""
    hunks: list[list[LineChange]] = []
    for change in found:
        if not hunks or change.old.start - hunks[-1][-1].old.stop > 2 * CONTEXT:
            hunks.append([])
        hunks[-1].append(change)
    return hunks


def _patch(old: list[str], new: list[str], found: list[LineChange]) -> Iterator[str]:
    for hunk in hunks_of(found):
        first, last = hunk[0], hunk[-1]
        lead, trail = min(CONTEXT, first.old.start), min(CONTEXT, len(old) - last.old.stop)
        at = first.old.start - lead
        yield f"@@ -{_span(at, last.old.stop + trail)} +{_span(first.new.start - lead, last.new.stop + trail)} @@\n"
        for change in hunk:
            yield from _signed(" ", old, range(at, change.old.start))
            yield from _signed("-", old, change.old)
            yield from _signed("+", new, change.new)
            at = change.old.stop
        yield from _signed(" ", old, range(at, at + trail))


def _span(start: int, stop: int) -> str:
    return f"{start + 1}" if stop - start == 1 else f"{start + (stop > start)},{stop - start}"


def _signed(sign: str, lines: list[str], indices: range) -> Iterator[str]:
    for index in indices:
        bare = lines[index].rstrip("\r\n")
        yield f"{sign}{bare}\n"
        if bare == lines[index]:
            yield "\\ No newline at end of file\n"


def _truncated(lines: Iterator[str]) -> tuple[str, str]:
    kept, size, note = [], 0, ""
    for line in lines:
        if len(line) > LINE_LIMIT:
            line, note = line[:LINE_LIMIT] + "…\n", "Very long lines are cut"
        size += len(line)
        if size > PATCH_LIMIT:
            note = "Too large to show in full"
            break
        kept.append(line)
    return well_formed("".join(kept)), note
