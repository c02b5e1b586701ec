"""Converts the content blocks of an MCP tool result, prompt or resource to text and stored images."""

import base64
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from rolltop.core.entries import Image
from rolltop.core.images import ImageError, store_image
from rolltop.core.tools import Blobs
from rolltop.workspace.processes.capture import OutputCapture

MOST_IMAGES = 20


def read_blocks(blocks: Iterable[dict[str, Any]], blobs: Blobs, vision: bool) -> tuple[list[str], tuple[Image, ...]]:
    """Returns the texts, with a note for each block that cannot be shown, and the images. It blocks."""
    texts: list[str] = []
    images: list[Image] = []
    for block in blocks:
        inner = block.get("resource", block)
        is_image = block["type"] == "image" or inner.get("mimeType", "").startswith("image/")
        if (text := inner.get("text", _blob_text(inner))) is not None:
            texts.append(text)
        elif vision and is_image and len(images) < MOST_IMAGES and (data := inner.get("data") or inner.get("blob")):
            try:
                images.append(store_image(blobs, data))
            except ImageError as error:
                texts.append(f"[Not shown. {error}]")
        else:
            about = filter(None, (inner.get(key) for key in ("name", "uri", "mimeType")))
            texts.append(f"[Not shown: {' '.join([block['type'], *about])}]")
    return texts, tuple(images)


def bounded(texts: list[str]) -> str:
    """Joins texts, and keeps as much of them as is kept of a command's output."""
    capture = OutputCapture()
    capture.add("\n".join(texts).encode(errors="replace"))
    return capture.text()


def _blob_text(resource: dict[str, Any]) -> str | None:
    """Servers often send a text file as base64."""
    with suppress(KeyError, ValueError):
        text = base64.b64decode(resource["blob"]).decode("utf-8-sig")
        return None if "\0" in text or text.startswith("%PDF-") else text
    return None
