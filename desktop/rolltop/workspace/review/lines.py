"""Splits a file into lines that keep their bytes, finds a diff's changes in a third version, and splices them."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from rolltop.core.record import Record
from rolltop.workspace.files.diffing import LineChange, changes, split_lines
from rolltop.workspace.files.encoding import decode

_MOST_READINGS = 16


class Lines(Record, frozen=True):
    """A text file's lines, with their ends. `raw` has a character for each byte, and `text` is for reading.

    `keys` are compared: they are `raw`, but with LF for CRLF where git converts. Lines can move between two files of
    the same `family`.
    """

    raw: list[str]
    text: list[str]
    keys: list[str]
    bom: bytes = b""
    family: str = ""
    converted: bool = False

    def spliced(self, edits: Iterable[tuple[range, Sequence[str]]]) -> bytes:
        """Returns the file's bytes with each range of lines replaced."""
        raw = list(self.raw)
        for place, lines in sorted(edits, key=lambda edit: (edit[0].start, edit[0].stop), reverse=True):
            raw[place.start : place.stop] = lines
        return self.bom + "".join(raw).encode("latin-1")


class Located(NamedTuple):
    """Whether a third version has a change's `new` lines, its `old` ones or `other` ones, and where, if known."""

    state: Literal["new", "old", "other"]
    place: range | None


def lines_of(data: bytes, legacy: str = "", converted: bool = False) -> Lines | None:
    """Returns None for binary data."""
    if (decoded := decode(data, legacy)) is None:
        return None
    wide = decoded.encoding.startswith(("utf_16", "utf_32"))
    body = data[len(decoded.bom) :]
    if wide:
        text = split_lines(decoded.exact)
        raw = [line.encode(decoded.encoding).decode("latin-1") for line in text]
    else:
        raw = [line.decode("latin-1") for line in body.splitlines(keepends=True)]
        text = raw if body.isascii() else split_lines(decoded.text)
    keys = [line.replace("\r\n", "\n") for line in raw] if converted else raw
    family = decoded.bom.hex() + decoded.encoding * wide
    return Lines(raw, text if len(text) == len(raw) else raw, keys, decoded.bom, family, converted)


def part(lines: list[str], place: range) -> list[str]:
    return lines[place.start : place.stop]


def touching(one: range, other: range) -> bool:
    """Whether two ranges share a line. An empty one touches what it stands beside."""
    if one and other:
        return one.start < other.stop and other.start < one.stop
    return one.start <= other.stop and other.start <= one.stop


def locate(old: list[str], new: list[str], found: Sequence[LineChange], third: list[str]) -> list[Located]:
    """Finds each of the changes from `old` to `new` in a third version, such as the index's."""
    if third == new:
        return [Located("new", change.new) for change in found]
    if third == old:
        return [Located("old", change.old) for change in found]
    return _as_a_selection(old, new, found, third) or _by_comparing(old, new, found, third)


def _as_a_selection(old: list[str], new: list[str], found: Sequence[LineChange], third: list[str]) -> list[Located]:
    """Reads `third` as `old` with some of the changes made. Among equal lines, a second diff could misplace one."""
    readings: dict[int, tuple[object, ...]] = {0: ()}  # by how far each has got; a linked list of what it found
    done = 0
    for change in found:
        gap, done = old[done : change.old.start], change.old.stop
        sides: tuple[tuple[Literal["new", "old"], list[str]], ...]
        sides = ("new", part(new, change.new)), ("old", part(old, change.old))
        further: dict[int, tuple[object, ...]] = {}
        for at, reading in readings.items():
            start = at + len(gap)
            for state, lines in sides if third[at:start] == gap else ():
                if third[start : start + len(lines)] == lines and len(further) < _MOST_READINGS:
                    further.setdefault(start + len(lines), (Located(state, range(start, start + len(lines))), reading))
        readings = further
    at = len(third) - (len(old) - done)
    link: object = readings.get(at) if third[at:] == old[done:] else None
    result: list[Located] = []
    while isinstance(link, tuple) and link:
        result.append(link[0])
        link = link[1]
    return result[::-1]


def _by_comparing(old: list[str], new: list[str], found: Sequence[LineChange], third: list[str]) -> list[Located]:
    since = changes(new, third)
    ends = [edit.old.stop for edit in since]
    shifts = list(accumulate((len(edit.new) - len(edit.old) for edit in since), initial=0))
    result, taken = [], 0
    for change in found:
        span, first = change.new, bisect_left(ends, change.new.start)
        while first < len(since) and since[first].old.start < span.start and not touching(since[first].old, span):
            first += 1
        last = first
        while last < len(since) and touching(since[last].old, span):
            last += 1
        place = range(span.start + shifts[first], span.stop + shifts[last])
        straddled = any(edit.old.start < span.start or edit.old.stop > span.stop for edit in since[first:last])
        if straddled or place.start < taken:
            result.append(Located("other", None))
            continue
        taken, lines = place.stop, part(third, place)
        is_new, is_old = lines == part(new, span), lines == part(old, change.old)
        result.append(Located("new" if is_new else "old" if is_old else "other", place))
    return result
