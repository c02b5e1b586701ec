"""The `read` tool: returns text files with line numbers, folder listings, images, PDFs and notebooks."""

import asyncio
import os
import re
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rolltop.core.errors import RolltopError
from rolltop.core.images import IMAGE_SIGNATURE, ImageError
from rolltop.core.record import Record
from rolltop.core.text import counted, one_line
from rolltop.tools.arguments import string_list
from rolltop.tools.formats.notebook import NotebookError, is_notebook, without_inline_data
from rolltop.tools.formats.pdf import PdfError, is_pdf
from rolltop.tools.read_documents import ReadRange, read_image, read_notebook, read_pdf_pages
from rolltop.tools.tool import CallOutput, RefusedError, Tool, ToolContext, ToolError, spec
from rolltop.workspace.files.listing import entries_of, list_files
from rolltop.workspace.files.paging import TextPage, read_page
from rolltop.workspace.files.read_write import FileError, require_regular
from rolltop.workspace.files.versions import file_version, lines_seen, partial_version

_NOTE_ROOM = 260
_LEAST_ROOM = 200
_USEFUL_START = 1500  # less of a file is seldom more than its licence and imports
_CITATION = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:-L?(\d{1,9})|:\d+)?")
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


class ReadArguments(Record, frozen=True):
    """An `offset` below 0 counts from the end. `end` is the last line, for models that name it in place of `limit`."""

    paths: list[str] | str
    offset: int = 0
    limit: int = 0
    end: int = 0

    @property
    def names(self) -> list[str]:
        return string_list(self.paths)

    @property
    def count(self) -> int | None:
        to_end = self.end - max(self.offset, 1) + 1 if self.end > 0 else 0
        if self.limit < 0 or (self.end > 0 and (to_end < 1 or self.offset < 0 or self.limit not in (0, to_end))):
            raise ToolError("That is no range. Give `offset`, the first line, and `limit`, the number of lines.")
        return min(self.limit or to_end, 1 << 30) or None


def _adapt(given: dict[str, Any]) -> dict[str, Any]:
    """Rewrites a range given as a pair, such as [10, 20], or as text, such as "10-20"."""
    for name in ("range", "limit"):
        span = re.fullmatch(r"\[?(\d+) *[-,:] *(-1|\d+)\]?", str(given.get(name)))
        if span and not {"offset", "end"} & given.keys():
            del given[name]
            given |= {"offset": span[1], "end": span[2]}
    if str(given.get("range")).isdecimal() and not {"offset", "limit"} & given.keys():
        given |= {"offset": given.pop("range"), "limit": 1}
    return given


async def read(arguments: ReadArguments, call: ToolContext) -> CallOutput:
    names, wanted = arguments.names, ReadRange(arguments.offset, arguments.count, call.host.file_room)
    if not names:
        raise ToolError("`paths` is empty. Name a file, or . to list the workspace.")
    if len(names) == 1:
        return await _read_one(names[0], wanted, call)
    parts = await _read_many(names, wanted, call)
    return CallOutput(
        "\n\n".join(part.text for part in parts),
        counted(len(names), "file"),
        "ok" if any(part.status == "ok" for part in parts) else parts[0].status,
        images=tuple(image for part in parts for image in part.images),
        versions={path: version for part in parts for path, version in part.versions.items()},
    )


async def _read_many(names: list[str], wanted: ReadRange, call: ToolContext) -> list[CallOutput]:
    """Files that fit come whole, the first named first. Larger ones get what is left, or are named as not read."""
    is_range = wanted.offset or wanted.limit
    sizes = [0] * len(names) if is_range else await asyncio.to_thread(lambda: [_size(name, call) for name in names])
    left = free = wanted.room - _NOTE_ROOM
    fitting = set()
    for index, size in enumerate(sizes):
        if (needed := size + len(names[index]) + 12) <= free - _NOTE_ROOM:
            fitting.add(index)
            free -= needed
    parts: dict[int, CallOutput] = {}
    for index in sorted(range(len(names)), key=lambda index: index not in fitting):
        heading = f"==> {names[index]} <==\n"
        if parts and left - len(heading) < _NOTE_ROOM + (_LEAST_ROOM if index in fitting else _USEFUL_START):
            break
        part = await _read_one(names[index], wanted._replace(room=left - len(heading)), call)
        parts[index] = replace(part, text=heading + part.text.removesuffix("\n"))
        left -= len(parts[index].text) + 2
    unread = [name for index, name in enumerate(names) if index not in parts]
    note = f"[No room for {one_line(', '.join(unread), _NOTE_ROOM - 60)}. Read {counted(len(unread), 'file')} next.]"
    return [parts[index] for index in sorted(parts)] + [CallOutput(note, status="error")] * bool(unread)


def _size(name: str, call: ToolContext) -> int:
    """About how many characters a text file takes with its line numbers. Anything else keeps its turn, with 0."""
    with suppress(OSError, ValueError, RolltopError):
        path = call.workspace.resolve(name)
        if path.is_file() and not path.name.lower().endswith((*_IMAGE_SUFFIXES, ".pdf", ".ipynb")):
            return path.stat().st_size * 21 // 20
    return 0


async def _read_one(name: str, wanted: ReadRange, call: ToolContext) -> CallOutput:
    """Never raises, so that one bad path spoils only itself."""
    try:
        path = call.workspace.resolve(name)
        cited = _CITATION.fullmatch(name)
        if cited and not (wanted.offset or os.path.lexists(path)):
            count = max(int(cited[3]) - int(cited[2]) + 1, 1) if cited[3] else wanted.limit
            return await _read_one(cited[1], ReadRange(max(int(cited[2]), 1), count, wanted.room), call)
        await call.gate.read(path)
        wanted = wanted._replace(room=max(wanted.room - _NOTE_ROOM, _LEAST_ROOM))
        return await asyncio.to_thread(_open, path, wanted, call) or await read_pdf_pages(path, wanted, call)
    except RefusedError as error:
        return CallOutput(str(error), "refused", "refused")
    except (FileError, ImageError, PdfError) as error:
        return CallOutput(f"{name} {error}", "failed", "error")
    except FileNotFoundError:
        return CallOutput(await asyncio.to_thread(not_found_message, name, call.workspace.root), "not found", "error")
    except (OSError, RolltopError) as error:
        return CallOutput(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}", "failed", "error")


def not_found_message(name: str, root: Path) -> str:
    """Says that a file does not exist, and suggests similar names. Walks the workspace: call it from a thread."""
    if "*" in name:
        return f"{name} does not exist. To list the files that fit a glob, use search with an empty pattern."
    files = list_files(root, 3000)
    similar = get_close_matches(Path(name).name, {Path(file).name for file in files}, 3, 0.75)
    close = get_close_matches(name, [file for file in files if Path(file).name in similar], 3, 0)
    hint = f"Did you mean {' or '.join(close)}?" if close else "Read . to list the files."
    return f"{name} does not exist. {hint}"


def _open(path: Path, wanted: ReadRange, call: ToolContext) -> CallOutput | None:
    """Reads a folder or a file by its kind. Returns None for a PDF, which takes a subprocess."""
    if path.is_dir():
        return _folder(path, wanted)
    size = require_regular(path).st_size
    with path.open("rb") as file:
        start = file.read(16)
    if is_pdf(path.name, start) and not start.startswith(b"version https:"):  # a Git LFS pointer is text
        return None
    if IMAGE_SIGNATURE.match(start):
        return read_image(path, wanted, call)
    call.workspace.masks.learn_file(path)
    # Taken first: if the file changes while it is read, it counts as not seen.
    version = file_version(path) or ""
    if not is_notebook(path.name):
        return _text(path, size, version, wanted, call)
    try:
        return read_notebook(path, version, wanted, call)
    except NotebookError as error:
        raw = _text(path, size, version, wanted._replace(room=min(wanted.room, 4000)), call)
        return replace(raw, text=f"[{error} This is the file's text.]\n{without_inline_data(raw.text)}", status="error")


def _text(path: Path, size: int, version: str, wanted: ReadRange, call: ToolContext) -> CallOutput:
    mask = partial(call.gate.mask, source=call.workspace.label(path))
    legacy, numbers = call.workspace.settings.legacy_encoding, call.host.model.traits.line_numbers
    page = read_page(path, wanted.offset, wanted.limit, wanted.room, legacy, mask, numbers)
    if page is None:
        if path.suffix.lower() in _IMAGE_SUFFIXES:
            raise FileError("is a damaged image, or of a kind that cannot be shown.")
        return CallOutput(f"[Binary file of {size:,} bytes.]", "binary", versions={str(path): version})
    if page.first > max(page.total, 1):
        raise FileError(f"has only {counted(page.total, 'line')}. Use a smaller offset.")
    if page.first == 1 and page.last == page.total and not page.cut:
        output = CallOutput(page.text or "[Empty file]", counted(page.total, "line"), versions={str(path): version})
        return output.with_note(page.encoding_note)
    versions = {str(path): _seen_with(page, call.host.versions.get(str(path), ""), version)}
    output = CallOutput(page.text, f"lines {page.first}–{page.last} of {page.total:,}", versions=versions)
    return output.with_note(page.encoding_note, _range_note(page))


def _seen_with(page: TextPage, known: str, version: str) -> str:
    """Returns the file version to record as seen. Consecutive pages add up to the whole file."""
    seen = lines_seen(known, version)
    if seen is not None and page.first <= seen + 1:
        seen = max(seen, page.last - page.cut)
    return version if seen is None or seen >= page.total else partial_version(version, seen)


def _range_note(page: TextPage) -> str:
    cut = f" Line {page.last} is cut: for more of it, use shell with sed -n {page.last}p and cut -c." * page.cut
    more = f" Continue with offset={page.last + 1}." * (page.last < page.total)
    return f"[Lines {page.first}-{page.last} of {page.total}.{cut}{more}]"


def _folder(path: Path, wanted: ReadRange) -> CallOutput:
    entries, room = entries_of(str(path)), wanted.room
    first = wanted.first(len(entries))
    if first > max(len(entries), 1):
        raise FileError(f"has only {counted(len(entries), 'entry', 'entries')}. Use a smaller offset.")
    shown: list[str] = []
    for entry in entries[first - 1 :][: wanted.limit]:
        room -= len(entry.name) + 2
        if room < 0:
            break
        shown.append(entry.name + "/" * os.path.isdir(entry))  # noqa: PTH112 (never raises)
    last = first + len(shown) - 1
    if last < len(entries):
        shown.append(f"[Entries {first}-{last} of {len(entries)}. Continue with offset={last + 1}.]")
    return CallOutput("\n".join(shown) or "[Nothing in this folder]", counted(len(entries), "entry", "entries"))


TOOL = Tool(
    spec(
        "read",
        "Read files, folders, images, PDFs or notebooks; many at once. offset (from 1) and limit count lines, pages or"
        " cells. The N│ before every fifth line is its number, not its text.",
        {"paths": {"type": "array", "items": {"type": "string"}}},
        {"offset": "integer", "limit": "integer"},
    ),
    ReadArguments,
    read,
    _adapt,
    concurrent=True,
)
