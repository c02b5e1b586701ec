"""The bar above the review: its scope, its totals, and the buttons that act on all of it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame

from rolltop.core.text import counted
from rolltop.ui.review.keys import ACTIONS
from rolltop.ui.review.scopes import scope_name
from rolltop.ui.review.state import ReviewState
from rolltop.ui.widgets.controls import ElidedLabel, IconButton, Pill, button, key_name, set_caption
from rolltop.ui.widgets.formatting import join_facts
from rolltop.ui.widgets.layouts import column, framed, row
from rolltop.ui.widgets.theme import Theme
from rolltop.ui.window.frame import HEADER_HEIGHT

ROOM_FOR_ALL, ROOM_FOR_ONE_LINE, BELOW = 640, 860, 8


class ReviewBar(QFrame):
    """`run` takes the name of an action.

    In a narrow bar the totals have a line of their own. Only the width decides that, so no click moves the rows below.
    """

    def __init__(self, theme: Theme, run: Callable[[str], None]) -> None:
        super().__init__()

        def icon_button(icon: str, name: str) -> IconButton:
            return IconButton(theme, icon, _title(name), clicked=partial(run, name))

        self.scope, self.total = Pill(theme, "diff", "Changes of"), ElidedLabel(look="small")
        self.send, self.commit = (
            button("Send", partial(run, "send"), "primary"),
            button("Commit…", partial(run, "commit")),
        )
        self._find, self._split = icon_button("search", "find"), icon_button("columns", "split")
        self._fill = icon_button("grow", "fill")
        self._split.setCheckable(True)
        self.scope.clicked.connect(lambda: run("scope"))
        close = IconButton(theme, "close", "Close the panel", clicked=partial(run, "close"))
        buttons = row(self._find, self._split, self._fill, close, gap=2)
        self._first = row(self.scope, self.total, None, self.send, self.commit, buttons, margins=(9, 0, 9, 0))
        self._second = row(margins=(17, 0, 9, BELOW))
        first = framed(self._first)
        first.setFixedHeight(HEADER_HEIGHT - 1)
        self.setLayout(column(first, self._second, gap=0))
        self.setProperty("look", "header")
        self.setFixedHeight(HEADER_HEIGHT)

    def show_state(self, state: ReviewState | None) -> None:
        comments = sum(bool(one.text.strip()) for one in state.notes.comments) if state else 0
        set_caption(self.send, f"Send {counted(comments, 'comment')}")
        self.send.setVisible(bool(comments))
        self.commit.setVisible(bool(state and state.reader.repository))
        self.scope.setVisible(bool(state))
        self.total.show_text(_totals(state) if state else "")
        self._place_total()
        if state and (name := scope_name(state)) != self.scope.value:
            self.scope.show_text(name)

    def show_split(self, split: bool, possible: bool) -> None:
        self._split.setChecked(split)
        self._split.setVisible(possible)

    def show_filled(self, filled: bool) -> None:
        self._fill.show_icon("shrink" if filled else "grow", _title("fill"))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._find.setVisible(self.width() >= ROOM_FOR_ALL)
        self._place_total()

    def _place_total(self) -> None:
        below = self.width() < ROOM_FOR_ONE_LINE and bool(self.total.text())
        line, other = (self._second, self._first) if below else (self._first, self._second)
        if line.indexOf(self.total) < 0:
            other.removeWidget(self.total)
            line.insertWidget(0 if below else 1, self.total)
            self.setFixedHeight(HEADER_HEIGHT + (self.total.sizeHint().height() + BELOW) * below)


def _title(name: str) -> str:
    return f"{ACTIONS[name][0]} ({key_name(ACTIONS[name][1])})"


def _totals(state: ReviewState) -> str:
    every = [file for file in state.files if not file.commented_only]
    if not every or not state.listing:
        return ""
    files, more = [file for file in every if not file.reverted], state.listing.more
    added, removed = (sum(file.counts[side] for file in files) for side in (0, 1))
    known = all(file.comparison for file in files) and not more
    seen, reverted = sum(file.seen for file in files), len(every) - len(files)
    staged = sum(file.stage_state(None) in ("staged", "partly") for file in files)
    return join_facts(
        f"The first {len(every):,} of {len(every) + more:,} files" if more else counted(len(files), "file"),
        f"+{added:,} −{removed:,}" if known and (added or removed) else "",
        *(f"{count:,} {word}" for count, word in ((seen, "seen"), (staged, "staged"), (reverted, "reverted")) if count),
    )
