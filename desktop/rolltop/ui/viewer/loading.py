"""Reads a file for the viewer: as text, as an image, or as why it is neither. Use it from a worker thread."""

from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QBuffer, QSize, Qt
from PySide6.QtGui import QImage, QImageReader

from rolltop.core.images import IMAGE_SIGNATURE
from rolltop.core.text import counted
from rolltop.render.code import language_of
from rolltop.ui.viewer.document import TextDocument
from rolltop.ui.widgets.formatting import join_facts
from rolltop.workspace.files.encoding import decode
from rolltop.workspace.files.read_write import FileError, require_regular

LARGEST_TEXT, LARGEST_IMAGE = 16_000_000, 64_000_000  # bytes
LONGEST_SIDE, DRAWING_SIDE = 6000, 1200  # pixels
IMAGE_SUFFIXES = (".bmp", ".ico", ".tif", ".tiff")


class FileContent(NamedTuple):
    """`facts` describe the file in a few words. A `remark` says what is not shown of it, and why."""

    shown: TextDocument | QImage | None
    facts: str = ""
    remark: str = ""


def load_file(path: Path, legacy_encoding: str, as_text: bool = False) -> FileContent:
    """With `as_text`, an SVG drawing is shown as its source."""
    try:
        size = require_regular(path).st_size
        with path.open("rb") as file:
            suffix = path.suffix.lower()
            drawn = IMAGE_SIGNATURE.match(file.peek()) or suffix in IMAGE_SUFFIXES or (suffix == ".svg" and not as_text)
            data = file.read(min(LARGEST_IMAGE if drawn else LARGEST_TEXT, size or LARGEST_TEXT))
    except (FileNotFoundError, NotADirectoryError):
        return FileContent(None, remark=f"{path.name} does not exist. It may have been moved or deleted.")
    except FileError as error:
        return FileContent(None, remark=f"{path.name} {error}")
    except OSError as error:
        return FileContent(None, remark=f"{path.name} cannot be read: {error.strerror}.")
    if drawn and ((image := load_image(data)).shown is not None or b"\0" in data):
        return image
    cut = size > len(data) >= LARGEST_TEXT
    if (decoded := decode(data[:LARGEST_TEXT], legacy_encoding, partial=cut)) is None:
        return FileContent(None, _size(size), f"{path.name} is neither text nor an image.")
    document = TextDocument(decoded.text, language_of(path.name))
    if not document.text:
        return FileContent(None, remark=f"{path.name} is empty.")
    encoding = decoded.encoding.replace("utf_", "UTF-").replace("_", "-") + " (guessed)" * decoded.guessed
    facts = join_facts(_size(size) if cut else counted(document.line_count, "line"), encoding * (encoding != "UTF-8"))
    return FileContent(document, facts, f"These are the first {_size(LARGEST_TEXT)}. Your editor has the rest." * cut)


def load_image(data: bytes) -> FileContent:
    buffer = QBuffer()
    buffer.setData(data)
    reader = QImageReader(buffer)
    reader.setAutoTransform(True)
    size, longest = reader.size(), DRAWING_SIDE if reader.format().data() == b"svg" else LONGEST_SIDE
    if max(size.width(), size.height()) > longest or longest == DRAWING_SIDE:
        reader.setScaledSize(size.scaled(longest, longest, Qt.AspectRatioMode.KeepAspectRatio).expandedTo(QSize(1, 1)))
    if (image := reader.read()).isNull():
        return FileContent(None, _size(len(data)), "This image is damaged, or too large to show.")
    return FileContent(image, join_facts(f"{size.width():,} × {size.height():,}", _size(len(data))))


def _size(size: int) -> str:
    for unit, factor in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= factor:
            return f"{size / factor:.1f}".removesuffix(".0") + f" {unit}"
    return counted(size, "byte")
