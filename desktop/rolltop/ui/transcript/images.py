"""Draws the thumbnails of a message's images. A click or Enter opens one."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from rolltop.ui.transcript.rows.row import ImagesRow, OpenImages
from rolltop.ui.transcript.virtual_list.row_widget import RowWidget
from rolltop.ui.transcript.virtual_list.style import RADIUS, RowStyle
from rolltop.ui.widgets.thumbnails import paint_tile, thumbnail

TILE, SPACE = QSize(180, 120), 8


class ImagesWidget(RowWidget):
    """`read` returns a blob's bytes, and is called in a worker thread."""

    row: ImagesRow

    def __init__(self, style: RowStyle, parent: QWidget, read: Callable[[str], bytes]) -> None:
        super().__init__(style, parent)
        self._read = read
        self._loaded: dict[str, QImage] = {}

    def fill(self) -> None:
        self._loaded = {}
        self.setAccessibleName(", ".join(f"Image {image.name}".strip() for image in self.row.images))
        for image in self.row.images:
            work = partial(thumbnail, partial(self._read, image.blob), TILE, self.devicePixelRatioF())
            self.row_style.workers.run(work, partial(self._take, self._loaded, image.blob))

    def height_at(self, width: int) -> int:
        return round(self._tile(len(self.row.images) - 1, width).bottom())

    def action(self) -> OpenImages:
        return OpenImages(self.row.images, 0)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        on_image = self._number_at(event.position()) is not None
        self.setCursor(Qt.CursorShape.PointingHandCursor if on_image else Qt.CursorShape.ArrowCursor)
        event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (number := self._number_at(event.position())) is not None:
            self.action_triggered.emit(OpenImages(self.row.images, number))
        else:
            event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for number, image in enumerate(self.row.images):
                loaded = self._loaded.get(image.blob, QImage())
                paint_tile(painter, self._tile(number, self.width()), loaded, self.row_style.palette, RADIUS)

    def _tile(self, number: int, width: int) -> QRectF:
        line, column = divmod(number, max(1, (width + SPACE) // (TILE.width() + SPACE)))
        return QRectF(QPointF(column * (TILE.width() + SPACE), line * (TILE.height() + SPACE)), TILE)

    def _number_at(self, point: QPointF) -> int | None:
        return next((n for n in range(len(self.row.images)) if self._tile(n, self.width()).contains(point)), None)

    def _take(self, loaded: dict[str, QImage], blob: str, image: QImage) -> None:
        loaded[blob] = image
        self.update()
