"""A menu that looks like the command palette: round corners, roomy rows, and keys that are small and dim."""

from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QAction, QKeySequence, QPainter, QPainterPath, QPaintEvent, QPalette, QRegion, QResizeEvent
from PySide6.QtWidgets import QApplication, QMenu

from rolltop.ui.widgets.controls import draw_icon, draw_text

RADIUS = 10
Role = QPalette.ColorRole


class Menu(QMenu):
    """The style sheet draws the frame and the rows, with no text. It cannot give keys a look of their own."""

    def resizeEvent(self, event: QResizeEvent) -> None:
        outline = QPainterPath()
        outline.addRoundedRect(QRectF(self.rect()), RADIUS - 2, RADIUS - 2)
        self.setMask(QRegion(outline.toFillPolygon().toPolygon()))  # unlike translucency, it needs no compositor

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            for action in self.actions():
                if not action.isSeparator() and event.rect().intersects(box := self.actionGeometry(action)):
                    self._paint_words(painter, box.adjusted(10, 0, -10, 0), action)

    def _paint_words(self, painter: QPainter, box: QRect, action: QAction) -> None:
        palette, small = QApplication.palette(), self.font()
        text, dim = (palette.color(role).name() for role in (Role.Text, Role.PlaceholderText))
        painter.setFont(self.font())
        draw_text(painter, box, action.text().replace("&&", "&"), text if action.isEnabled() else dim)
        if self.menuInAction(action):
            draw_icon(painter, QRect(box.right() - 10, box.y(), 14, box.height()), "chevron-right", dim, 14)
        else:
            small.setPixelSize(small.pixelSize() - 1)
            painter.setFont(small)
            keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            draw_text(painter, box, keys, dim, right=True)
