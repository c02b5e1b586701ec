"""Lays out one conversation. It imports little, so that it takes typing before the rest has loaded."""

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QLayout, QScrollArea, QSizePolicy, QStackedWidget, QWidget

from rolltop.ui.composer.composer import Composer
from rolltop.ui.composer.editor import PAGES
from rolltop.ui.widgets.controls import ElidedLabel, IconLabel, Pill, ProgressBar
from rolltop.ui.widgets.layouts import centred, column, framed, row
from rolltop.ui.widgets.notices import NoticeList
from rolltop.ui.widgets.theme import COLUMN_EMS, MARGIN, Theme

MIN_PAGE_HEIGHT = 80
BESIDE_EMS = 40


class _Activity(ElidedLabel):
    """The label for what the run is doing. It keeps its width, so in a narrow window the other parts shrink first."""

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint().boundedTo(QSize(self.font().pixelSize() * 14, 100))


class StatusLine(QWidget):
    """The line under the composer: what the run is doing, the gauges, and the model."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.activity = _Activity(look="small")
        self.model_picker = Pill(theme, "chip", "Model")
        self.thinking_picker = Pill(theme, "thought", "Thinking")
        self.gauges = row()
        self._busy = IconLabel(theme, "running", "accent", 12)
        self._progress = ProgressBar("Progress")
        self._progress.setFixedWidth(72)
        pickers = row(self.model_picker, self.thinking_picker, gap=0)
        activity = (self._busy, self.activity, self._progress)
        self.setLayout(row(*activity, None, self.gauges, pickers, margins=(14, 0, 2, 0)))
        self.setMinimumHeight(self.model_picker.sizeHint().height())
        self.model_picker.hide()
        self.thinking_picker.hide()
        self.show_text("")

    def show_text(self, activity: str, progress: float | None = None) -> None:
        self.activity.show_text(activity)
        self._busy.setVisible(bool(activity))
        self._progress.setVisible(progress is not None)
        self._progress.set_share(progress or 0)


class CardStack(QScrollArea):
    """Holds the cards above the composer. Short of room it scrolls to the last, where the approval card is.

    It sizes the cards itself, because they change shape with their width, which a resizable area would chase for ever.
    """

    def __init__(self, cards: QLayout) -> None:
        super().__init__()
        self._cards, self._sheet = cards, framed(cards)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Maximum)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWidget(self._sheet)
        bar = self.verticalScrollBar()
        bar.rangeChanged.connect(lambda _, end: bar.setValue(end))

    def sizeHint(self) -> QSize:
        wrapped = self._cards.heightForWidth(self.width())
        return QSize(0, wrapped if wrapped >= 0 else self._cards.sizeHint().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 0)

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize):
            self._sheet.resize(self.width(), self.sizeHint().height())
            self.updateGeometry()
        return super().viewportEvent(event)


class ConversationPane(QWidget):
    """From the top: `pages` (the transcript, or a page in its place), `cards`, the composer and the status line."""

    escaped = Signal()
    paged = Signal(bool)  # up or not
    resized = Signal()

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.pages = QStackedWidget()
        self.pages.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.pages.setMinimumHeight(MIN_PAGE_HEIGHT)
        self.notices = NoticeList(theme)
        self.cards, self._card_area = column(gap=8), column(self.notices)
        self.strips = column(gap=8)  # the first of the cards: the plan and the waiting messages
        self.composer = Composer(theme)
        self.status = StatusLine(theme)
        self._theme = theme
        self._lower = framed(column(self._card_area, 4, self.composer, self.status, gap=4))
        self.setLayout(column(self.pages, centred(self._lower, (MARGIN, 4, MARGIN, 6)), gap=0, grow=self.pages))
        self._fit_column()
        self.composer.submitted.connect(self.notices.dismiss_stale_warnings)
        theme.changed.connect(self._fit_column)

    def stack_cards(self, above: QWidget, *below: QWidget) -> None:
        """Adds a card above and others below the notices, which are the only cards at the first paint."""
        self._card_area.addWidget(CardStack(self.cards))
        self.strips.addWidget(above, 3)
        self.cards.addLayout(self.strips)
        for card in (self.notices, *below):
            self.cards.addWidget(card)

    def place_notices(self, elsewhere: QLayout | None) -> None:
        """Moves the notices to a layout that is in sight while the pane is not, or back among the cards."""
        self.notices.setContentsMargins(*[8 if elsewhere else 0] * 4)
        if elsewhere:
            elsewhere.addWidget(self.notices)
        else:
            self.cards.insertWidget(1, self.notices)

    def resizeEvent(self, event: QResizeEvent) -> None:
        beside = self._theme.is_cramped(self) and self.width() > BESIDE_EMS * self._theme.text_size
        self.strips.setDirection(QBoxLayout.Direction.LeftToRight if beside else QBoxLayout.Direction.TopToBottom)
        self.resized.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Handles keys that no child wanted: Esc, paging, and typing, which goes on in the composer."""
        commanding = event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier)
        if event.key() == Qt.Key.Key_Escape:
            self.escaped.emit()
        elif event.key() in PAGES:
            self.paged.emit(event.key() == Qt.Key.Key_PageUp)
        elif event.text().strip() and event.text().isprintable() and not commanding:
            self.composer.setFocus()
            self.composer.editor.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def _fit_column(self) -> None:
        self._lower.setMaximumWidth(round(self._theme.text_size * COLUMN_EMS))
