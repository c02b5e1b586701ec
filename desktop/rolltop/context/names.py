"""The names in a text that a model could not guess: identifiers, paths, hashes. Stubs keep those seen nowhere else."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

WORD = re.compile(r"\w[\w.-]*\w")
TELLING = re.compile(r"[-._\d]|[a-z][A-Z]")
SHORTEST, LONGEST = 6, 100
MOST_TEXT = 200_000


@lru_cache(maxsize=128)
def names_in(text: str) -> dict[str, int]:
    """Each with its count, in the order of their first use. Do not change the result."""
    counts = Counter(WORD.findall(text[:MOST_TEXT]))
    return {word: n for word, n in counts.items() if SHORTEST <= len(word) <= LONGEST and TELLING.search(word)}


class Known:
    """The names that stay in view."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._names: set[str] = set()
        for text in texts:
            self.learn(names_in(text))

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def learn(self, names: Iterable[str]) -> None:
        for name in names:
            self._names.add(name)
            if "." in name:
                self._names.update(name.split("."))

    def take(self, counts: dict[str, int], most: int) -> list[str]:
        """The new names that fit in `most` characters, those likeliest to be wanted first. They are known from now."""
        taken = []
        for name in sorted((name for name in counts if name not in self._names), key=lambda n: _doubt(n, counts[n])):
            most -= len(name) + 1
            if most < 0:
                break
            if name not in self._names:
                taken.append(name)
                self.learn((name,))
        return taken


def _doubt(name: str, count: int) -> tuple[bool, bool]:
    """Times, sizes and serial numbers come last."""
    return sum(map(str.isdigit, name)) * 3 > len(name), count == 1
