"""A file's text, cut into chunks of a few lines so that only those in sight are laid out."""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate, pairwise

from rolltop.render.code import left_open

CHUNK_CHARACTERS = 2000
_SOME_LINES = re.compile(r"(?:.*\n){1,16}")
_DOCSTRINGS = ("py", "pyi")


class TextDocument:
    """Make it in a worker thread. A chunk ends at a line end, unless that line is longer than a chunk.

    `starts` has each chunk's offset and `lines` its first line, both with one more item for the end. `openings` has
    the mark that opened the long string or comment in which each chunk starts.
    """

    def __init__(self, text: str, language: str = "") -> None:
        text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
        self.text, self.language = text, language
        self.starts, self.lines, self.openings = [0], [1], [""]
        while (start := self.starts[-1]) < len(text):
            whole = _SOME_LINES.match(text, start, start + CHUNK_CHARACTERS + 1)
            chunk = whole[0] if whole else _piece_of_a_line(text[start : start + CHUNK_CHARACTERS])
            self.starts.append(start + len(chunk))
            self.lines.append(self.lines[-1] + chunk.count("\n"))
            self.openings.append(self._left_open(self.openings[-1] + chunk))
        self.line_count = self.lines[-1] - (text.endswith("\n") or not text)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def chunk(self, number: int) -> str:
        return self.text[self.starts[number] : self.starts[number + 1]].removesuffix("\n")

    def continues(self, number: int) -> bool:
        """Whether a chunk starts in the middle of a line."""
        return number > 0 and self.text[self.starts[number] - 1] != "\n"

    def chunk_of(self, line: int) -> int:
        """Returns the chunk in which a line starts."""
        first = min(bisect_left(self.lines, line), len(self) - 1)
        return first if self.lines[first] == line else min(bisect_right(self.lines, line), len(self)) - 1

    def matches_before(self, query: str) -> list[int]:
        """Counts the matches before each chunk, and last of all in the whole text. Call it from a worker thread."""
        query, spans = query.lower(), pairwise(self.starts)
        counts = (self.text[start : stop + len(query) - 1].lower().count(query) for start, stop in spans)
        return list(accumulate(counts, initial=0))

    def _left_open(self, code: str) -> str:
        if self.language in _DOCSTRINGS:
            return '"""' * (code.count('"""') % 2)
        return left_open(code.replace('"""', "")) if "/*" in code else ""


def _piece_of_a_line(text: str) -> str:
    """Drops the unfinished word from a full chunk, unless that is most of it."""
    stop = max(map(text.rfind, " ,;")) + 1
    return text[:stop] if len(text) == CHUNK_CHARACTERS and stop > len(text) // 2 else text
