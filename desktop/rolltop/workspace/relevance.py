"""Ranks a project's files by how much they have to do with a request, by name and by content."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from rolltop.core.record import Record

MOST_TERMS = 24
LARGEST_FILE = 300_000
MOST_BYTES = 60_000_000
NAMED, STEM_NAMED = 100.0, 4.0
QUOTED = re.compile(r"""(?<!\w)(["'`])([^"'`\n]{3,80})\1(?!\w)""")
PATH = re.compile(r"[\w./-]*\w", re.ASCII)
WORD = re.compile(r"[A-Za-z0-9_]{3,}|[^\W\d]{4,}")
CODE_LIKE = re.compile(r"_|[a-z][A-Z]|[A-Z]{3}|\d")
DEFINITIONS = (b"def %b(", b"class %b", b"function %b(", b"func %b(", b"fn %b(", b"%b =")


class Match(Record, frozen=True):
    """`terms` gives the weight of each of the request's terms that the file holds, in lower case."""

    path: str
    score: float
    terms: dict[str, float]

    @property
    def named(self) -> bool:
        return self.score >= NAMED


def rank(root: Path, files: Sequence[str], request: str) -> list[Match]:
    """Best first, and only those that have something in common with the request. Blocks."""
    terms, mentioned = _terms(request), {word.removeprefix("./").lower() for word in PATH.findall(request)}
    counts = dict(_count(root, files, terms))
    spread = Counter(term for found in counts.values() for term in found)
    # A word that most files hold says nothing, in whatever language the request is.
    weights = {term: terms[term] * math.log(1 + len(files) / n) ** 2 for term, n in spread.items()}
    scale = max(weights.values(), default=1)
    matches = []
    for path in files:
        found = counts.get(path, {})
        content = sum(weights[term] / scale * strength for term, strength in found.items())
        if score := content + _name_score(PurePosixPath(path.lower()), mentioned):
            matches.append(Match(path, score, {term: weights[term] for term in found}))
    return sorted(matches, key=lambda match: -match.score)


def _terms(request: str) -> dict[str, float]:
    terms = {word.lower(): 4.0 if CODE_LIKE.search(word) else 1.0 for word in WORD.findall(request)}
    terms |= {name.lower(): 4.0 for name in re.findall(r"(\w{2,})\(", request)}
    terms |= {text.lower(): 4.0 for _, text in QUOTED.findall(request)}
    return dict(sorted(terms.items(), key=lambda item: (-item[1], -len(item[0])))[:MOST_TERMS])


def _name_score(path: PurePosixPath, mentioned: set[str]) -> float:
    tails = ["/".join(path.parts[start:]) for start in range(len(path.parts))]
    if path.suffix and (tail := next((tail for tail in tails if tail in mentioned), None)):
        return NAMED * (1 + (tail == tails[0]))
    return STEM_NAMED / len(path.parts) if path.stem in mentioned else 0


def _count(root: Path, files: Sequence[str], terms: dict[str, float]) -> Iterator[tuple[str, dict[str, float]]]:
    needles, left = {term: term.encode(errors="replace") for term in terms}, MOST_BYTES
    for path in files:
        with suppress(OSError), (root / path).open("rb") as file:
            data = file.read(LARGEST_FILE).lower()
            left -= len(data)
            if b"\0" not in data:
                yield path, {term: _strength(needle, data) for term, needle in needles.items() if needle in data}
        if left < 0:
            return


def _strength(needle: bytes, data: bytes) -> float:
    """Most where the file defines the term, and less the longer the file is."""
    defined = any(form % needle in data for form in DEFINITIONS)
    return (2 if defined else 1) / math.log(math.e + len(data) / 2000)
