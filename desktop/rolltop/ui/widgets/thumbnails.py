"""A small preview of an image, which is decoded in a worker thread."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from rolltop.core.errors import RolltopError
from rolltop.render.palette import Palette
from rolltop.ui.widgets import icons
from rolltop.ui.widgets.tasks import WorkerThreads
from rolltop.ui.widgets.theme import Theme


def thumbnail(read: Callable[[], bytes], size: QSize, scale: float) -> QImage:
    """Loads an image and shrinks it to fit. It returns a null image if the bytes are lost or are no image."""
    try:
        image = QImage.fromData(read())
    except RolltopError:
        return QImage()
    if not image.isNull():
        room = (size * scale).boundedTo(image.size() * scale)
        image = image.scaled(room, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(scale)
    return image


def paint_tile(painter: QPainter, tile: QRectF, image: QImage, palette: Palette, radius: int) -> None:
    """Paints a thumbnail in a rounded frame, or an icon while there is none."""
    if image.isNull():
        image = icons.pixmap("image", palette.dim, 20, painter.device().devicePixelRatio()).toImage()
    outline, place = QPainterPath(), QRectF(tile.topLeft(), image.deviceIndependentSize())
    outline.addRoundedRect(tile.adjusted(0.5, 0.5, -0.5, -0.5), radius, radius)
    place.moveCenter(tile.center())
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.fillPath(outline, QColor(palette.surface))
    painter.setClipPath(outline)
    painter.drawImage(place, image)
    painter.setClipping(False)
    painter.setPen(QColor(palette.border))
    painter.drawPath(outline)


class Thumbnail(QWidget):
    def __init__(self, theme: Theme, read: Callable[[], bytes], size: QSize) -> None:
        super().__init__()
        self._theme, self.image = theme, QImage()
        self.setFixedSize(size)
        WorkerThreads(self).run(partial(thumbnail, read, size, self.devicePixelRatioF()), self._take)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_tile(painter, QRectF(self.rect()), self.image, self._theme.palette, 5)

    def _take(self, image: QImage) -> None:
        self.image = image
        self.update()
