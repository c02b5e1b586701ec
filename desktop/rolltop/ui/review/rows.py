"""The rows of one file's diff. Runs of lines are kept as blocks, so a row is made only when it is asked for."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

from rolltop.agent.review.notes import Comment
from rolltop.workspace.files.diffing import LineChange


class Row(NamedTuple):
    """`old` and `new` are indices of lines, or -1. A `bar` heads a hunk, and stands for `hidden` old lines."""

    kind: Literal["header", "note", "bar", "same", "change", "comment", "end"]
    old: int = -1
    new: int = -1
    hunk: int = -1
    change: LineChange | None = None
    hidden: range = range(0)
    comment: Comment | None = None
    text: str = ""

    @property
    def is_code(self) -> bool:
        return self.kind in ("same", "change")

    def line(self, old: bool) -> int:
        return self.old if old else self.new


class Block(NamedTuple):
    """`size` rows, whose lines count on from those of the `first`."""

    first: Row
    size: int

    @classmethod
    def of(cls, row: Row) -> "Block":
        return cls(row, 1)

    def row(self, offset: int) -> Row:
        kind, old, new, hunk, change = self.first[:5]
        if not self.first.is_code:
            return self.first
        old, new = -1 if old < 0 else old + offset, -1 if new < 0 else new + offset
        if change:
            old, new = old if old < change.old.stop else -1, new if new < change.new.stop else -1
        return Row(kind, old, new, hunk, change)


class FileRows:
    def __init__(self, blocks: Iterable[Block], split: bool) -> None:
        self.split = split
        self._set([block for block in blocks if block.size])

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> Row:
        place = bisect_right(self._starts, index) - 1
        return self._blocks[place].row(index - self._starts[place])

    def firsts(self) -> Iterator[tuple[int, Row]]:
        """Each block's first row with its index, and so every row that is not code."""
        return zip(self._starts, (block.first for block in self._blocks), strict=False)

    def lines(self, old: bool) -> Iterator[tuple[int, int]]:
        """The index of each row that shows a line of one version, with that line's."""
        for start, (first, size) in zip(self._starts, self._blocks, strict=False):
            if first.is_code and (line := first.line(old)) >= 0:
                stop = min(line + size, first.change[not old].stop) if first.change else line + size
                yield from enumerate(range(line, stop), start)

    def index_near(self, old: bool, line: int) -> int:
        """The row of a line, or else of the last one before it that is shown."""
        found = 0
        for start, block in zip(self._starts, self._blocks, strict=False):
            first = block.row(0).line(old) if block.first.is_code else -1
            if first > line:
                break
            if first >= 0:
                found = start + min(line - first, block.size - 1)
        return found

    def add_comment(self, comment: Comment) -> None:
        """Puts a comment under the last of its lines."""
        index = self.index_near(comment.old, comment.start + len(comment.checksums) - 1)
        place = bisect_right(self._starts, index) - 1
        block, above = self._blocks[place], index - self._starts[place] + 1
        line = block.row(above - 1)
        parts = [Block(block.first, above), Block.of(Row("comment", line.old, line.new, line.hunk, comment=comment))]
        parts += [Block(block.row(above), block.size - above)] * (above < block.size)
        self._set([*self._blocks[:place], *parts, *self._blocks[place + 1 :]])

    def _set(self, blocks: list[Block]) -> None:
        self._blocks, self._starts = blocks, list(accumulate((block.size for block in blocks), initial=0))
