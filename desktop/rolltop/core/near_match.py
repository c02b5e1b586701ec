"""Explains why a passage is not in a file: finds the nearest block, and names differences that cannot be seen."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby, islice

from rolltop.core.line_numbers import numbered

_TOKEN = re.compile(r"\w+|\S")
_WIDTH = 240
_SHOWN_LINES, _SHOWN_DIFFERENCES = 30, 4
_NEEDLES, _PLACES, _CANDIDATES, _COMPARED = 60, 300, 40, 400
_LEAST_SIMILARITY = 0.35
_LOOKALIKES = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", "")
)
_NAMES = {" ": "space", "\t": "tab", "'": "straight quote", '"': "straight double quote", "-": "hyphen"}


def fold_lookalikes(text: str) -> str:
    """Replaces curly quotes, dashes and unusual spaces by their ASCII forms, and drops zero-width characters."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text.translate(_LOOKALIKES))


def explain_mismatch(text: str, wanted: str, name: str = "`old`", with_numbers: bool = True) -> str:
    """Returns the differences from the nearest block of `text`, and then that block. Both texts have LF line ends."""
    lines, passage = text.split("\n"), wanted.removesuffix("\n").split("\n")
    start = _nearest_start(fold_lookalikes(text), fold_lookalikes("\n".join(passage)))
    if start is None:
        return "Nothing in it is similar. Read the file, and copy the text exactly." if text else "The file is empty."
    slack = min(len(passage) // 2, 10)
    start, end, differences = _compare(lines, max(start - slack, 0), start + len(passage) + slack, passage, name)
    if rewrapped := _rewrapped(lines, max(start - len(passage), 0), end + len(passage), wanted):
        start, end = rewrapped
        differences = [(start + 1, f"starts the same words as {name}, but the lines break at other places")]
    if not differences and wanted.endswith("\n") and end == len(lines):
        differences = [(end, f"is the last and has no line end, but {name} has one")]
    notes = [f"{f'Line {number}' if with_numbers else 'A line'} {what}." for number, what in differences]
    # In a long block, the part around the first difference matters most.
    focus = differences[0][0] - 1 if differences else start
    first = max(min(focus - 3, end - _SHOWN_LINES), start - 1, 0)
    shown = lines[first : min(end + 1, first + _SHOWN_LINES + 2)]
    block = "\n".join(_clipped(line, passage[0]) for line in shown).removesuffix("\n")
    return "\n".join(
        [*notes, "The nearest text:", numbered(block, first + 1, every_line=True) if with_numbers else block]
    )


def _nearest_start(text: str, wanted: str) -> int | None:
    """Returns the index of the line at which the most similar block starts."""
    lines, height = text.split("\n"), wanted.count("\n") + 1
    split = list if len(wanted) <= _COMPARED else _TOKEN.findall
    matcher: SequenceMatcher[str] = SequenceMatcher(None, b=split(" ".join(wanted.split()))[:_COMPARED], autojunk=False)
    best, best_score = None, (_LEAST_SIMILARITY, False)
    for start, position in _candidates(text, wanted):
        block = "\n".join(lines[start : start + height])
        if height == 1 and len(block) > len(wanted) + _WIDTH:  # a part of a long line
            block = text[max(position - len(wanted), 0) : position + len(wanted)]
        flat = " ".join(block[: 20 * _COMPARED].split())
        matcher.set_seq1(split(flat)[:_COMPARED])
        if " ".join(wanted.split()) in " ".join(block.split()):
            similarity = 2.0
        else:
            similarity = matcher.ratio() if matcher.quick_ratio() >= best_score[0] else 0
        if (score := (similarity, block.startswith(wanted.partition("\n")[0]))) > best_score:
            best, best_score = start, score
    return best


def _candidates(text: str, wanted: str) -> list[tuple[int, int]]:
    """Each line and word of the passage votes for where it would start, a rare one with more weight.

    Returns the likeliest line indexes, each with the position in `text` of a word that voted for it.
    """
    passage = list(enumerate(wanted.split("\n")))
    needles = {word: offset for offset, line in reversed(passage) for word in (line.strip(), *_TOKEN.findall(line))}
    chosen = sorted(filter(None, needles), key=len, reverse=True)[:_NEEDLES]
    if not any(len(needle) > 2 and needle in text for needle in chosen):  # every word is misspelt
        needles = {line[at : at + 3]: offset for offset, line in passage[:5] for at in range(len(line[:_WIDTH]) - 2)}
        chosen = list(needles)[:_NEEDLES]
    hits = []
    for needle in chosen:
        places = [found.start() for found in islice(re.finditer(re.escape(needle), text), _PLACES)]
        hits += [(place, needles[needle], 1 / len(places)) for place in places]
    votes: Counter[int] = Counter()
    positions: dict[int, tuple[float, int]] = {}
    line = counted_to = 0
    for place, offset, weight in sorted(hits):
        line, counted_to = line + text.count("\n", counted_to, place), place
        start = max(line - offset, 0)
        votes[start] += round(weight * _PLACES)
        positions[start] = max(positions.get(start, (0, 0)), (weight, place))
    return [(start, positions[start][1]) for start, _ in votes.most_common(_CANDIDATES)]


def _compare(
    lines: list[str], low: int, high: int, passage: list[str], name: str
) -> tuple[int, int, list[tuple[int, str]]]:
    """Aligns the passage within `lines[low:high]`. Returns its start, its end, and differences by line number."""
    keys = [["".join(fold_lookalikes(line).split()) for line in some] for some in (lines[low:high], passage)]
    blocks = SequenceMatcher(None, keys[0], keys[1], autojunk=len(passage) > 500).get_matching_blocks()[:-1]
    pairs = {b + step: low + a + step for a, b, size in blocks for step in range(size)}
    first = min(pairs, default=0)
    at = start = max(pairs[first] - first, 0) if pairs else max(high - len(passage) - min(len(passage) // 2, 10), 0)
    taken, differences = set(pairs.values()), []
    for index, wanted in enumerate(passage):
        if index in pairs and pairs[index] > at:
            blank = "is blank, and " * (not lines[at].strip())
            differences.append((at + 1, f"{blank}is missing from {name}"))
            at = pairs[index]
        if at >= len(lines) or (index not in pairs and at in taken):
            extra = f"the line {wanted.strip()[:60]!r}" if wanted.strip() else "a blank line"
            differences.append((at, f"is not followed by {extra}, as it is in {name}"))
            continue
        differences += [(at + 1, what) for what in _differences(lines[at], wanted, index, len(passage), name)]
        at += 1
    return start, at, differences[:_SHOWN_DIFFERENCES]


def _rewrapped(lines: list[str], low: int, high: int, wanted: str) -> tuple[int, int] | None:
    """The start and the end, within `lines[low:high]`, of the passage's words if they are wrapped differently."""
    words, near = wanted.split(), "\n".join(line[: 20 * _COMPARED] for line in lines[low:high])
    if not (0 < len(words) <= _COMPARED and (found := re.search(r"\s+".join(map(re.escape, words)), near))):
        return None
    ours, theirs = ([line.split() for line in text.split("\n") if line.strip()] for text in (found[0], wanted))
    return (
        None
        if ours == theirs
        else (low + near.count("\n", 0, found.start()), low + near.count("\n", 0, found.end()) + 1)
    )


def _differences(line: str, wanted: str, index: int, count: int, name: str) -> Iterator[str]:
    """Compares one line. A passage may start within its first line, and end within its last."""
    open_start, open_end = index == 0, index == count - 1
    if re.search("^" * (not open_start) + re.escape(wanted) + r"\Z" * (not open_end), line):
        return
    margins = [text[: len(text) - len(text.lstrip())] for text in (line, wanted)]
    if margins[0] != margins[1] and (margins[1] or not open_start) and line.strip():
        yield f"is indented with {_spelled(margins[0])}, but {name} has {_spelled(margins[1])}"
    tails = [text[len(text.rstrip()) :] for text in (line, wanted)]
    if tails[0] != tails[1] and (tails[1] or not open_end):
        yield f"ends with {_spelled(tails[0])} after its text, but {name} has {_spelled(tails[1])}"
    have, want = (re.findall(r"[\w\u0300-\u036f]+|\s+|.", text.strip()) for text in (_clipped(line, wanted), wanted))
    opcodes = SequenceMatcher(None, have, want[:_COMPARED], autojunk=False).get_opcodes()
    changes = []
    for tag, a, b, c, d in opcodes:
        if open_start and c == 0:  # what lies beyond the passage is no difference
            a = max(a, b - d)
        elif open_end and d == len(want):
            b = min(b, a + d - c)
        if tag != "equal" and (a, c) != (b, d):
            changes.append(("".join(have[a:b]), "".join(want[c:d])))
    for ours, theirs in list(dict.fromkeys(changes))[:2]:
        yield "has {} where {name} has {}".format(*_described(ours, theirs), name=name)


def _described(ours: str, theirs: str) -> tuple[str, str]:
    """Quotes two pieces of text, or names the characters in which they differ if those are hard to tell apart."""
    same = next(
        (at for at, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), min(len(ours), len(theirs))
    )
    cores = [ours[same:], theirs[same:]] if (ours + theirs).strip() else [ours, theirs]
    while all(core.strip() for core in cores) and cores[0][-1] == cores[1][-1]:
        cores = [core[:-1] for core in cores]
    if not "".join(cores).strip() or (not "".join(cores).isascii() and max(map(len, cores)) <= 4):
        return _spelled(cores[0]), _spelled(cores[1])
    return f"`{ours[:60]}`" if ours else "nothing", f"`{theirs[:60]}`" if theirs else "nothing"


def _spelled(characters: str) -> str:
    names = []
    for character, run in islice(groupby(characters), 4):
        count, code = len(list(run)), f"U+{ord(character):04X}"
        if character in _NAMES:
            names.append(f"a {_NAMES[character]}" if count == 1 else f"{count} {_NAMES[character]}s")
        elif character.isascii() and character.isprintable():
            names.append(f"`{character * count}`")
        else:
            curly = "curly " * (fold_lookalikes(character) in ("'", '"'))
            known = unicodedata.name(character, "control character").lower()
            names.append(f"{'a' if count == 1 else f'{count} times a'} {curly}{known} ({code})")
    return " and ".join(names) or "nothing"


def _clipped(line: str, wanted: str) -> str:
    """Of a long line, returns the part around the passage's longest word."""
    width = max(_WIDTH, min(2 * len(wanted), 4 * _WIDTH))
    if len(line) <= width:
        return line
    start = max(line.find(max(_TOKEN.findall(wanted), key=len, default="")) - width // 2, 0)
    return "…" * (start > 0) + line[start : start + width] + "…"
