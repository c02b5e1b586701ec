"""Shows an image, fitted to the room or at its own size."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPixmap, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from rolltop.ui.widgets.controls import ENTER

MARGIN, SQUARE = 14, 8
SQUARES = ("#d6d6d6", "#bdbdbd")  # in both themes, so that a black drawing shows and so does a white one


class ImageView(QAbstractScrollArea):
    """A click or Enter switches between the two sizes."""

    def __init__(self) -> None:
        super().__init__()
        self.image, self.fitted = QImage(), True
        self._scaled = QImage()
        self.setAccessibleName("Image")
        self.setFrameShape(QFrame.Shape.NoFrame)
        for bar in (self.horizontalScrollBar(), self.verticalScrollBar()):
            bar.setSingleStep(40)

    def show_image(self, image: QImage, in_place: bool = False) -> None:
        self.image, self._scaled, self.fitted = image, QImage(), self.fitted or not in_place
        self._arrange()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            box, point = self._box(), event.position()
            self._zoom((point.x() - box.x()) / max(1, box.width()), (point.y() - box.y()) / max(1, box.height()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (*ENTER, Qt.Key.Key_Space):
            self._zoom(0.5, 0.5)
        elif self.fitted:
            event.ignore()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def paintEvent(self, event: QPaintEvent) -> None:
        box = self._box()
        pixels = (box.size() * self.devicePixelRatioF()).boundedTo(self.image.size())
        if self._scaled.size() != pixels:
            # Smoothing every pixel of a large photograph would take many frames.
            rough = self.image.scaled((pixels * 2).boundedTo(self.image.size()))
            self._scaled = rough.scaled(pixels, mode=Qt.TransformationMode.SmoothTransformation)
        with QPainter(self.viewport()) as painter:
            if self.image.hasAlphaChannel():
                painter.setBrushOrigin(box.topLeft())
                painter.fillRect(box, _chequers())
            painter.drawImage(box, self._scaled)

    def _zoom(self, across: float, down: float) -> None:
        """Switches the size, and brings the point at these shares of the image to the middle."""
        self.fitted = not self.fitted
        self._arrange()
        for bar, share in ((self.horizontalScrollBar(), across), (self.verticalScrollBar(), down)):
            bar.setValue(round(share * (bar.maximum() + bar.pageStep()) - bar.pageStep() / 2))

    def _room(self) -> QSize:
        return (self.viewport().size() - QSize(2 * MARGIN, 2 * MARGIN)).expandedTo(QSize(1, 1))

    def _size(self) -> QSize:
        size = self.image.size()
        fitting = size.scaled(self._room().boundedTo(size), Qt.AspectRatioMode.KeepAspectRatio)
        return fitting.expandedTo(QSize(1, 1)) if self.fitted else size

    def _box(self) -> QRect:
        size, spare = self._size(), (self._room() - self._size()).expandedTo(QSize(0, 0))
        left = MARGIN + spare.width() // 2 - self.horizontalScrollBar().value()
        return QRect(left, MARGIN + spare.height() // 2 - self.verticalScrollBar().value(), size.width(), size.height())

    def _arrange(self) -> None:
        room, over = self._room(), (self._size() - self._room()).expandedTo(QSize(0, 0))
        self.horizontalScrollBar().setRange(0, over.width())
        self.horizontalScrollBar().setPageStep(room.width())
        self.verticalScrollBar().setRange(0, over.height())
        self.verticalScrollBar().setPageStep(room.height())
        zooms = self.image.size().boundedTo(room) != self.image.size()
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if zooms else Qt.CursorShape.ArrowCursor)
        self.viewport().update()


def _chequers() -> QBrush:
    tile = QPixmap(2 * SQUARE, 2 * SQUARE)
    tile.fill(QColor(SQUARES[0]))
    with QPainter(tile) as painter:
        for corner in (0, SQUARE):
            painter.fillRect(corner, corner, SQUARE, SQUARE, QColor(SQUARES[1]))
    return QBrush(tile)
