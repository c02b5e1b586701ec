"""Works out syntax colours and changed words, a few lines at a time and only near what is in view."""

import time
from bisect import bisect_right
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from rolltop.agent.review.files import Comparison
from rolltop.render.code import Run, language_of, left_open, lexer_for, runs_by_line
from rolltop.render.diffs import Span, changed_spans
from rolltop.ui.widgets.tasks import WorkerThreads

CHUNK, MOST_CHUNKS = 16, 600
SLICE_SECONDS, PAUSE_MS = 0.002, 50
LOOK_BACK = 1500  # lines in which a long string or comment may have opened
LONGEST_LINE = 400
Key = tuple[int, bool, int]


class Decoration(NamedTuple):
    runs: list[Run]
    words: list[Span]


class Decorations(QObject):
    """The work is done between frames, in slices, on the window's thread. Only loading a lexer needs another."""

    ready = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._done: dict[Key, tuple[Comparison, list[Decoration]]] = {}  # holding the comparison keeps its id in use
        self._wanted: dict[Key, tuple[Comparison, bool]] = {}  # and whether it is in view
        self._languages: dict[str, bool] = {}  # whether each is loaded
        self._delay = 0
        self._workers = WorkerThreads(self)
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._work)

    def of(self, file: Comparison, old: bool, line: int) -> Decoration | None:
        """Returns nothing if that is not worked out yet."""
        found = self._done.get((id(file.changes), old, line // CHUNK))
        return found[1][line % CHUNK] if found else None

    def begin_frame(self, flying: bool) -> None:
        """While whole screens fly by, as when the scroll bar is dragged, the work waits for a pause."""
        self._wanted.clear()
        self._delay = PAUSE_MS * flying

    def want(self, file: Comparison, old: bool, line: int, in_view: bool) -> None:
        if (key := (id(file.changes), old, line // CHUNK)) not in self._done and key not in self._wanted:
            self._wanted[key] = file, in_view
            self._timer.start(self._delay)

    def clear(self) -> None:
        self._done.clear()
        self._wanted.clear()

    def _work(self) -> None:
        deadline, shows = time.perf_counter() + SLICE_SECONDS, False
        for key, (file, in_view) in list(self._wanted.items()):
            if time.perf_counter() > deadline:
                self._timer.start(0)
                break
            if self._is_loaded(language := language_of(file.listed.label)):
                del self._wanted[key]
                self._done[key] = file, _decorated(file, key[1], key[2] * CHUNK, language)
                shows |= in_view
        while len(self._done) > MOST_CHUNKS:
            del self._done[next(iter(self._done))]
        if shows:
            self.ready.emit()

    def _is_loaded(self, language: str) -> bool:
        def loaded(_: object) -> None:
            self._languages[language] = True
            self._timer.start(0)

        if language not in self._languages:
            self._languages[language] = False
            self._workers.run(lambda: lexer_for(language), loaded)
        return self._languages[language]


def _decorated(file: Comparison, old: bool, start: int, language: str) -> list[Decoration]:
    assert file.before and file.after
    side, other = (file.before.text, file.after.text) if old else (file.after.text, file.before.text)
    texts = [line.rstrip("\r\n")[:LONGEST_LINE] for line in side[start : start + CHUNK]]
    above = "".join(line[:LONGEST_LINE] for line in side[max(0, start - LOOK_BACK) : start])
    opened, code = left_open(above), "\n".join(texts)
    closing = "*/" if left_open(opened + code) == "/* " else ""  # some lexers know a comment only by both its ends
    found = []
    for line, runs in enumerate(runs_by_line(f"{code}\n{closing}", language, opened)[: len(texts)], start):
        place = bisect_right(file.changes, line, key=lambda change: change[not old].start) - 1
        here, there = (file.changes[place][not old], file.changes[place][old]) if place >= 0 else (range(0), range(0))
        words = []
        if line in here and line - here.start < len(there):
            words = changed_spans(texts[line - start], other[there[line - here.start]].rstrip("\r\n")[:LONGEST_LINE])
        found.append(Decoration(runs, words))
    return found
