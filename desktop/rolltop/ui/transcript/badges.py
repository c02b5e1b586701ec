"""What floats beside the messages: their pin badges, and the time of the one under the mouse."""

from PySide6.QtCore import QEasingCurve, QObject, QPoint, QPointF, QRectF, Qt, QVariantAnimation, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QRadialGradient
from PySide6.QtWidgets import QAbstractButton, QLabel, QWidget

from rolltop.ui import icons
from rolltop.ui.transcript.outline import Outline
from rolltop.ui.transcript.reader import Reader
from rolltop.ui.transcript.row_widget import UNSEEN, RowWidget
from rolltop.ui.transcript.style import Style
from rolltop.ui.transcript.wording import clock, listed

SIZE, DISC, TACK = 30, 10.5, 14
FADE_MS = 130


class PinBadge(QAbstractButton):
    """Checked when its entry is pinned. The session decides that, so a click only asks."""

    def __init__(self, style: Style, parent: QWidget) -> None:
        super().__init__(parent)
        self.entry = 0
        self.presence = 0.0
        self._look, self._wanted = style, False
        self._fade = QVariantAnimation(self, duration=FADE_MS, easingCurve=QEasingCurve(QEasingCurve.Type.OutCubic))
        self._fade.valueChanged.connect(self._set_presence)
        self.setCheckable(True)
        self.setFixedSize(SIZE, SIZE)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.hide()

    def take(self, entry: int, pinned: bool) -> None:
        """Starts to stand for another entry, or for none."""
        self._fade.stop()
        self.entry, self._wanted = entry, pinned
        self._set_presence(float(pinned))

    def set_state(self, pinned: bool, attended: bool) -> None:
        self.setChecked(pinned)
        self.setAccessibleName("Unpin this message" if pinned else "Pin this exchange")
        self.setToolTip(self.accessibleName())
        if self._wanted != (pinned or attended):
            self._wanted = not self._wanted
            self._fade.stop()
            self._fade.setKeyValues([(0.0, self.presence), (1.0, float(self._wanted))])
            self._fade.start()

    def nextCheckState(self) -> None:
        pass

    def paintEvent(self, event: QPaintEvent) -> None:
        look, pinned, centre = self._look, self.isChecked(), QPointF()
        ink = look.palette.pin if pinned else look.palette.text if self.underMouse() else look.palette.dim
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.setOpacity(self.presence)
            painter.translate(SIZE / 2, SIZE / 2)
            painter.scale(0.6 + 0.4 * self.presence, 0.6 + 0.4 * self.presence)
            if pinned:
                painter.fillRect(QRectF(-SIZE / 2, -SIZE / 2, SIZE, SIZE), _glow(look.colour("pin_glow")))
            painter.setPen(look.colour("pin_glow" if pinned else "outline"))
            painter.setBrush(look.colour("raised"))
            painter.drawEllipse(centre, DISC, DISC)
            tack = icons.pixmap("pin-filled" if pinned else "pin", ink, TACK, self.devicePixelRatioF())
            painter.drawPixmap(-TACK // 2, -TACK // 2, tack)

    def _set_presence(self, presence: float) -> None:
        self.presence = presence
        self.setVisible(presence > 0)
        self.update()


def _glow(colour: QColor) -> QRadialGradient:
    glow = QRadialGradient(QPointF(), SIZE / 2)
    for stop, alpha in ((0.6, 150), (1.0, 0)):
        colour.setAlpha(alpha)
        glow.setColorAt(stop, colour)
    return glow


class Badges(QObject):
    """Keeps a badge at the outer corner of each message in sight. A long message's stays in sight with it."""

    pin_asked = Signal(int, bool)
    attended = Signal(object, QPoint)  # the message that has the time over it, if any, and the place beside that

    def __init__(self, reader: Reader) -> None:
        super().__init__(reader)
        self.pins: set[int] = set()
        self._reader = reader
        self._badges: list[PinBadge] = []
        self._stamp = QLabel(reader)
        self._stamp.setObjectName("stamp")
        self._stamp.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._stamp.hide()
        reader.attention_moved.connect(self.place)

    def place(self) -> None:
        reader, outline = self._reader, self._reader.source
        corners = self._corners(outline) if isinstance(outline, Outline) else {}
        attended = [place.section for place in (reader.pointed, reader.focused) if place]
        wanted = {id for id, _ in corners.values()}
        for badge in self._badges:
            if badge.entry and badge.entry not in wanted:
                badge.take(0, False)
        for section, (id, widget) in corners.items():
            if section in attended or id in self.pins or any(badge.entry == id for badge in self._badges):
                self._put(self._badge(id), widget, section in attended)
        stamped = next((section for section in attended if section in corners), None)
        if stamped is not None and isinstance(outline, Outline):
            self._put_stamp(outline.pages[stamped].ts, corners[stamped][1])
            self.attended.emit(outline.pages[stamped], QPoint(self._stamp.x() - 8, corners[stamped][1].y()))
        else:
            self._stamp.hide()
            self.attended.emit(None, QPoint())

    def _corners(self, outline: Outline) -> dict[int, tuple[int, RowWidget]]:
        """Each message's id and first row in sight."""
        corners: dict[int, tuple[int, RowWidget]] = {}
        for (section, row), widget in sorted(self._reader.placed.items(), reverse=True):
            if section < len(outline.pages):
                id = outline.pages.branch.ids[section]
                if widget.row.message or (id in self.pins and section not in corners and row == 0):
                    corners[section] = (id, widget)
        return corners

    def _badge(self, id: int) -> PinBadge:
        by_entry = {badge.entry: badge for badge in self._badges}
        if id in by_entry:
            return by_entry[id]
        badge = by_entry.get(0) or self._new_badge()
        badge.take(id, id in self.pins)
        return badge

    def _new_badge(self) -> PinBadge:
        badge = PinBadge(self._reader.look, self._reader)
        badge.clicked.connect(self._clicked)
        self._badges.append(badge)
        return badge

    def _clicked(self) -> None:
        if isinstance(badge := self.sender(), PinBadge):
            self.pin_asked.emit(badge.entry, not badge.isChecked())

    def _put(self, badge: PinBadge, widget: RowWidget, attended: bool) -> None:
        right, top = self._reader.box(widget).right(), widget.y()
        # On a prompt it sits astride the corner, within the padding; an answer has none, so it stands outside.
        x, y = (right + 3 - SIZE // 2, top + 2 - SIZE // 2) if widget.row.look == "prompt" else (right + 1, top - 4)
        badge.move(x, max(0, y))
        badge.set_state(badge.entry in self.pins, attended)

    def _put_stamp(self, ts: float, widget: RowWidget) -> None:
        self._stamp.setText(listed(UNSEEN.get(widget.marks.unseen, ""), clock(ts)))
        self._stamp.adjustSize()
        right = self._reader.box(widget).right() - 12 * (widget.row.look == "prompt")
        self._stamp.move(right - self._stamp.width(), widget.y() - self._stamp.height() - 4)
        self._stamp.show()
