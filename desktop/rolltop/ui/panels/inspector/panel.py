"""The inspector panel, which shows the next request, or any earlier one, exactly as it is sent."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QGuiApplication, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QWidget

from rolltop.agent.session import Session
from rolltop.context.inspection import RequestPart
from rolltop.core.errors import RolltopError
from rolltop.core.events import Appended, Event, HeadMoved
from rolltop.ui.panels.inspector.parts_page import PartsPage
from rolltop.ui.panels.inspector.steps_page import StepsPage, facts_of
from rolltop.ui.panels.panel import Panel
from rolltop.ui.transcript.embedded_views import TextView
from rolltop.ui.widgets.controls import ElidedLabel, IconButton, Tabs, button, draw_text, label, show_if_text
from rolltop.ui.widgets.formatting import short_count
from rolltop.ui.widgets.layouts import column, framed, row
from rolltop.ui.widgets.tasks import LatestTask
from rolltop.ui.widgets.theme import Theme

# Each share's name, and its colour and opacity.
SHARES = {
    "Setup, folds": ("outline", 1.0),
    "You": ("text", 0.85),
    "Model": ("accent", 0.45),
    "Results": ("accent", 1.0),
}
ROLES = {"user": "You", "assistant": "Model", "tool": "Results"}
BAR, GAP = 6, 2
PARTS, STEPS, RAW = range(3)
SETTLE_SECONDS = 0.2
EMPTY = "Nothing has been sent yet. Send a message, and this shows all that the model sees, part by part."
NO_BODY = "No model has run in this session yet. Send a message, and its request shows here."


def shares_of(parts: Iterable[RequestPart]) -> dict[str, int]:
    shares = dict.fromkeys(SHARES, 0)
    for part in parts:
        shares[ROLES.get(part.role, "Setup, folds")] += part.tokens
    return shares


class BreakdownBar(QWidget):
    """A stacked bar, with its legend, of a request's tokens by where they came from."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self._shares: dict[str, int] = {}
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def show_shares(self, shares: dict[str, int]) -> None:
        self._shares = shares
        self.setAccessibleName(", ".join(f"{name}: {tokens:,} tokens" for name, tokens in shares.items()))
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(0, BAR + 6 + 2 * self._line())

    def paintEvent(self, event: QPaintEvent) -> None:
        font = self.font()
        font.setPixelSize(self._theme.text_size - 2)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(font)
            self._paint_bar(painter)
            for number, (name, tokens) in enumerate(self._shares.items()):
                line, side = divmod(number, 2)
                half = (self.width() - 20) // 2
                self._paint_key(
                    painter, QRect(side * (half + 20), BAR + 6 + line * self._line(), half, 0), name, tokens
                )

    def _line(self) -> int:
        return self._theme.text_size + 4

    def _paint_bar(self, painter: QPainter) -> None:
        shares = {name: tokens for name, tokens in self._shares.items() if tokens}
        room, left = self.width() + GAP - 2 * GAP * len(shares), 0.0
        for name, tokens in shares.items():
            width = GAP + room * tokens / sum(shares.values())
            self._paint_block(painter, QRectF(left, 0, width, BAR), name)
            left += width + GAP

    def _paint_key(self, painter: QPainter, box: QRect, name: str, tokens: int) -> None:
        box.setHeight(self._line())
        self._paint_block(painter, QRectF(box.x(), box.center().y() - 2.5, 7, 7), name)
        draw_text(painter, box.adjusted(13, 0, 0, 0), name, self._theme.palette.dim)
        draw_text(painter, box, short_count(tokens), self._theme.palette.dim, right=True)

    def _paint_block(self, painter: QPainter, box: QRectF, name: str) -> None:
        foreground, opacity = SHARES[name]
        colour = QColor(getattr(self._theme.palette, foreground))
        colour.setAlphaF(opacity)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawRoundedRect(box, 2, 2)


@dataclass(frozen=True)
class MeasuredRequest:
    """A request's parts with their token totals and its decoded body, all computed in a worker thread."""

    parts: list[RequestPart]
    shares: dict[str, int]
    heaviest: int
    body: str

    @classmethod
    def of(cls, parts: list[RequestPart], body: bytes) -> "MeasuredRequest":
        return cls(parts, shares_of(parts), max((part.tokens for part in parts), default=0), body.decode())


class InspectorPanel(Panel):
    def __init__(self, theme: Theme) -> None:
        super().__init__(theme)
        self.step: int | None = None  # counts from 0; None is the next request
        self.heading, self.total = ElidedLabel(look="strong"), ElidedLabel(look="small")
        self.facts = label("", "small", wrap=True)
        self.parts, self.steps, self.raw = PartsPage(theme), StepsPage(theme), TextView(theme, "The request's body")
        self.tabs, self._pages, self._breakdown = Tabs("Parts", "Steps", "Raw"), QStackedWidget(), BreakdownBar(theme)
        self._earlier = IconButton(theme, "chevron-left", "Earlier request", 24)
        self._later = IconButton(theme, "chevron-right", "Later request", 24)
        self._listing = LatestTask()
        self._load_task: asyncio.Task[object] | None = None
        self._body, self._stale = "", False
        self._listed_head: int | None = None
        self._lay_out()
        self._earlier.clicked.connect(lambda: self._listing.start(self._move(-1)))
        self._later.clicked.connect(lambda: self._listing.start(self._move(1)))
        self.tabs.chosen.connect(self._turn_to)
        self.parts.entry_requested.connect(self.entry_requested)
        self.steps.step_requested.connect(self._open_step)

    def show_session(self, session: Session) -> None:
        if session is not self._session:
            self._session = session
            self._listing.cancel()
            self.parts.show_parts((), 0, None)
            self.steps.show_steps(())
            self._show_message("Reading the session…")
        self.step = self._listed_head = None  # while the panel was closed, the steps may have become others
        self._refresh()

    def on_event(self, event: Event) -> None:
        if isinstance(event, HeadMoved):
            self.step = None
        if isinstance(event, Appended | HeadMoved):
            self._stale = True
            if self._load_task is None or self._load_task.done():
                self._refresh(SETTLE_SECONDS)

    def _lay_out(self) -> None:
        copy = button("Copy", lambda: QGuiApplication.clipboard().setText(self._body))
        foot = framed(row(label("Byte for byte", "small"), None, copy, margins=(12, 10, 12, 10)), "foot")
        raw = column(column(self.raw, margins=(12, 2, 12, 10)), foot, gap=0)
        for page in (self.parts, self.steps, framed(raw)):
            self._pages.addWidget(page)
        title = row(self.heading, 4, self.total, None, self._earlier, self._later, gap=2)
        top = column(title, self.facts, self._breakdown, self.tabs, gap=8, margins=(14, 0, 12, 8))
        self._content, self.message = framed(column(top, self._pages, gap=0)), label("", "small", wrap=True)
        self._blank = framed(column(self.message, None, margins=(14, 0, 14, 0)))
        self.setLayout(column(self._blank, self._content))

    def _show_message(self, message: str) -> None:
        """Shows a message in place of the panel's content, or the content again if the message is empty."""
        focused = self.hasFocus() or self.isAncestorOf(self.window().focusWidget() or self.window())
        if focused and message:
            self.setFocus()
        self.message.setText(message)
        self._blank.setVisible(bool(message))
        self._content.setVisible(not message)
        if self.hasFocus() and not message:
            (self.parts, self.steps, self.raw.row_view)[self.tabs.current].setFocus()

    def _refresh(self, delay: float = 0) -> None:
        if self._session:
            self._load_task = self._loading.start(self._keep_up(self._session, delay))

    async def _keep_up(self, session: Session, delay: float) -> None:
        """Reloads until up to date. A run appends faster than a long request is read, so changes are batched."""
        self._stale = True
        while self._stale:
            await asyncio.sleep(delay)
            self._stale = False
            if self.step is None or not delay:
                await self._show_request(session)
            if self.tabs.current == STEPS:
                await self._list_steps(session)
            delay = SETTLE_SECONDS

    async def _show_request(self, session: Session) -> None:
        step = None if self.step is None else self.steps.steps[self.step]
        try:
            trace = await session.context.trace(step.entry if step else None)
        except RolltopError as error:
            self.step = None
            self._show_message(str(error))
            return
        request = await asyncio.to_thread(MeasuredRequest.of, trace.parts, trace.body)
        self.heading.show_text("Next request" if self.step is None else f"Step {self.step + 1:,}")
        self.total.show_text(f"{step.tokens if step else sum(request.shares.values()):,} tokens")
        show_if_text(self.facts, facts_of(step) if step else "")
        self._breakdown.show_shares(request.shares)
        self._body = request.body
        self._show_message("" if request.parts or step else EMPTY)
        self.parts.show_parts(request.parts, request.heaviest, None if step else session)
        self._show_body()

    async def _list_steps(self, session: Session) -> None:
        if (head := session.record.head) != self._listed_head:
            self.steps.show_steps(await session.context.steps())
            self._listed_head = head

    async def _move(self, by: int) -> None:
        if self._session:
            await self._list_steps(self._session)
            count = len(self.steps.steps)
            step = max(0, (count if self.step is None else self.step) + by)
            self.step = step if step < count else None
            self._refresh()

    def _open_step(self, step: int) -> None:
        self.step = step
        self.tabs.choose(PARTS)
        self.parts.setFocus()
        self._refresh()

    def _turn_to(self, page: int) -> None:
        self._pages.setCurrentIndex(page)
        self._show_body()
        if page == STEPS and self._session:
            self._listing.start(self._list_steps(self._session))

    def _show_body(self) -> None:
        if self.tabs.current == RAW:
            self.raw.show_text(self._body or NO_BODY)
