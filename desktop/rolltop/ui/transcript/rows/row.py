"""The types of row, which are small values that say what to draw, and the actions that a row can trigger."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import Literal

from rolltop.core.entries import Image
from rolltop.core.record import Record
from rolltop.render.blocks import Links
from rolltop.render.code import code_html
from rolltop.render.diffs import DiffLine, lines_html
from rolltop.render.markdown import prose_html
from rolltop.render.palette import Palette
from rolltop.render.terminal import plain, terminal_html
from rolltop.render.text import typed_html

Look = Literal["plain", "aside", "prompt", "box", "fault", "fold"]
LINE_CHARACTERS = 100
RECENT_ROWS = 64


def lines_in(text: str) -> float:
    """Estimates a text's height in lines."""
    return 1 + text.count("\n") + len(text) / LINE_CHARACTERS / 2


class TranscriptRow(Record, frozen=True, kw_only=True):
    """A row, at most about a screen tall. Rows of one `look` join into a frame, from its `top` to its `bottom`.

    `gap` is the space above, in pixels. `text` is what is searched and copied. A `message` row can be pinned.
    """

    text: str = ""
    look: Look = "plain"
    top: bool = True
    bottom: bool = True
    gap: int = 0
    message: bool = False

    def size(self) -> float:
        return lines_in(self.text)

    def plain(self) -> str:
        return self.text

    def searched(self) -> str:
        return self.plain()


class TextRow(TranscriptRow, frozen=True, kw_only=True):
    """A row of plain text, and the base class of the rows that are drawn from HTML."""

    language: str = ""

    def html(self, palette: Palette, highlight: bool) -> str:
        return f'<p class="typed">{_broken(typed_html(self.text, palette.dim))}</p>'


class ProseRow(TextRow, frozen=True, kw_only=True):
    links: Links = ()

    def html(self, palette: Palette, highlight: bool) -> str:
        return prose_html(self.text, self.links)


class CodeRow(TextRow, frozen=True, kw_only=True):
    before: str = ""

    def html(self, palette: Palette, highlight: bool) -> str:
        return _listing(code_html(self.text, self.language if highlight else "", palette, self.before))


class OutputRow(TextRow, frozen=True, kw_only=True):
    before: str = ""

    def html(self, palette: Palette, highlight: bool) -> str:
        return _listing(terminal_html(self.text, palette, self.before))

    def plain(self) -> str:
        return plain(self.text)


class DiffRow(TextRow, frozen=True, kw_only=True):
    """Some lines of a diff. `digits` is the width of the largest line number in the whole diff."""

    lines: tuple[DiffLine, ...]
    digits: int
    path: str = ""
    before: str = ""

    def html(self, palette: Palette, highlight: bool) -> str:
        lines = lines_html(self.lines, self.language if highlight else "", palette, self.before)
        return "".join(f'<p class="listing{"" if line else " blank"}">{line}</p>' for line in lines)


def _listing(markup: str) -> str:
    return f'<p class="listing">{_broken(markup)}</p>'


def _broken(markup: str) -> str:
    """Turns line ends into `<br>`, since Qt drops those at a paragraph's edges, and drops an empty paragraph."""
    return markup.replace("\n", "<br>") or " "


class CopyText(Record, frozen=True):
    text: str


class OpenFile(Record, frozen=True):
    path: str
    line: int


class OpenImages(Record, frozen=True):
    images: tuple[Image, ...]
    number: int


class ContinueTurn(Record, frozen=True):
    pass


class RunCommand(Record, frozen=True):
    """Runs the window's command `name` on `about`, an entry's id or a sub-agent. `word` is the button's label."""

    word: str
    name: str
    about: int | str


class UndoFold(Record, frozen=True):
    fold: int


class Toggle(Record, frozen=True):
    """Opens or closes the part of an entry that has this name."""

    entry: int
    name: str
    open: bool


RowAction = RunCommand | CopyText | OpenFile | OpenImages | ContinueTurn | Toggle | UndoFold


class LineRow(TranscriptRow, frozen=True, kw_only=True):
    """One line: an icon, a `title`, `text` in the code font, counts, and far right a `detail` and a `button`.

    With `on_hover`, the button shows only under the mouse. Enter on the row presses it all the same.
    """

    icon: str = ""
    title: str = ""
    detail: str = ""
    counts: tuple[int, int] | None = None
    tone: Literal["calm", "busy", "failed"] = "calm"
    click: Toggle | None = None
    button: RunCommand | CopyText | OpenFile | UndoFold | None = None
    on_hover: bool = False
    ts: float = 0

    def size(self) -> float:
        return 1.4

    def plain(self) -> str:
        counts = "+{} −{}".format(*self.counts) if self.counts else ""
        return " ".join(filter(None, (self.title, self.text, counts, self.detail)))

    def searched(self) -> str:
        return self.text


class ButtonRow(TranscriptRow, frozen=True, kw_only=True):
    action: RowAction


class VersionsRow(TranscriptRow, frozen=True, kw_only=True):
    """The switch under a prompt that has several `versions`, of which it is this `number`, counting from 1."""

    versions: tuple[int, ...]
    number: int


class ImagesRow(TranscriptRow, frozen=True, kw_only=True):
    images: tuple[Image, ...]

    def size(self) -> float:
        return 6


class Rows:
    """A sequence of rows in which long runs are built lazily, one row at a time."""

    def __init__(self, *rows: TranscriptRow) -> None:
        self._starts: list[int] = []
        self._makers: list[Callable[[int], TranscriptRow]] = []
        self._recent: dict[int, TranscriptRow] = {}
        self._length = 0
        self.add(*rows)

    def add(self, *rows: TranscriptRow) -> "Rows":
        return self.add_run(len(rows), rows.__getitem__)

    def add_run(self, count: int, make: Callable[[int], TranscriptRow]) -> "Rows":
        if count:
            self._starts.append(self._length)
            self._makers.append(make)
            self._length += count
        return self

    def extend(self, other: "Rows") -> "Rows":
        return self.add_run(len(other), other.__getitem__)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, number: int) -> TranscriptRow:
        if number not in self._recent:
            if len(self._recent) > RECENT_ROWS:
                self._recent.clear()
            run = bisect_right(self._starts, number) - 1
            self._recent[number] = self._makers[run](number - self._starts[run])
        return self._recent[number]

    def __iter__(self) -> Iterator[TranscriptRow]:
        return map(self.__getitem__, range(self._length))

    def size(self) -> float:
        """Estimates the height in lines from a sample of the rows."""
        sample = range(0, self._length, self._length // 8 + 1)
        return sum(self[number].size() for number in sample) * self._length / (len(sample) or 1)
