"""Converts the content blocks of an MCP tool result, prompt or resource to text and stored images."""

import asyncio
import base64
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from rolltop.core.entries import Image
from rolltop.core.images import ImageError, store_image
from rolltop.core.tools import Blobs
from rolltop.tools.formats import pdf
from rolltop.workspace.processes.capture import OutputCapture
from rolltop.workspace.processes.supervisor import Supervisor

MOST_IMAGES = 20
_PDF = "JVBERi"  # how `%PDF-` starts in base64


async def with_pdfs_read(blocks: Iterable[dict[str, Any]], supervisor: Supervisor) -> list[dict[str, Any]]:
    """Puts the text of each PDF, and its scanned pages as images, in its place."""
    read: list[dict[str, Any]] = []
    for block in blocks:
        resource = block.get("resource", {})
        read += await _pdf_blocks(resource, supervisor) if resource.get("blob", "").startswith(_PDF) else [block]
    return read


async def _pdf_blocks(resource: dict[str, Any], supervisor: Supervisor) -> list[dict[str, Any]]:
    name = resource.get("uri", "The resource")
    try:
        data = await asyncio.to_thread(base64.b64decode, resource["blob"])
        excerpt = await pdf.read_pdf(data, pdf.ATTACHED, supervisor)
    except (pdf.PdfError, ValueError) as error:
        fault = error if isinstance(error, pdf.PdfError) else "is not valid base64."
        return [{"type": "text", "text": f"[Not shown: {name} {fault}]"}]
    scans = [{"type": "image", "data": base64.b64encode(page.image).decode()} for page in excerpt.pages if page.image]
    return [{"type": "text", "text": f"[The PDF {excerpt.title(name)}]\n{excerpt.text}"}, *scans]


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
