"""The `recall` tool: opens an entry that was shortened or folded away, or searches the session for one."""

import asyncio
import re
from bisect import bisect_right
from pathlib import Path

from msgspec.structs import replace

from rolltop.context.calls import arguments_of
from rolltop.core.entries import Assistant, Body, Notice, ShellRun, ToolResult, Unreadable, User
from rolltop.core.record import Record
from rolltop.core.text import counted
from rolltop.tools.tool import CallOutput, Tool, ToolContext, ToolError, spec
from rolltop.workspace.files.versions import file_version, full_version

_NOTE_ROOM = 100
_OUTDATED = "[A file here has changed since it was read.]"


class RecallArguments(Record, frozen=True):
    id: int | str = ""
    query: str = ""
    page: int = 0


def recall_text(body: Body) -> str:
    """Returns all of an entry that the model may see. Call arguments are unescaped, so that they can be copied."""
    match body:
        case ToolResult():
            return body.disclosed
        case User():
            return body.shown
        case Notice(ran=ShellRun(summary="interrupted") | ShellRun(withheld=True)):
            return body.shown  # its output is not fully masked
        case Assistant():
            calls = [[call.name, *(f"{k}: {v}" for k, v in arguments_of(call).items())] for call in body.calls]
            return "\n".join(filter(None, [body.text, *(line for lines in calls for line in lines)]))
        case Unreadable():
            return body.fault
    return body.text


async def recall(arguments: RecallArguments, call: ToolContext) -> CallOutput:
    """With both an id and a query, it opens that entry, or of a long one the lines around the query."""
    number, query = str(arguments.id).strip().removeprefix("id=").lstrip("#"), arguments.query.strip()
    entry = await asyncio.to_thread(call.host.entry, int(number)) if number.isdecimal() and len(number) < 12 else None
    if entry and (position := _position(text := recall_text(entry.body), query)) >= 0:
        outdated = _OUTDATED * await asyncio.to_thread(_is_outdated, entry.body)
        if query and not arguments.page and (near := await asyncio.to_thread(_around, text, query, call.host.room)):
            return near.with_note(outdated)
        page = _page(entry.id, text, arguments.page, position, call.host.room).with_note(outdated)
        if isinstance(entry.body, User | ToolResult | Notice) and arguments.page <= 1 and call.host.model.vision:
            return replace(page, images=entry.body.images)
        return page
    if not query:
        raise ToolError("There is no such entry. Give as `id` the number from a note on what was cut, or a `query`.")
    if arguments.page > 1 and not number:
        raise ToolError("`page` goes with `id`. A search has one page: try other words.")
    # Models that give both often guess the id.
    note = f"[id={number[:20]} has none of these words, so the whole session was searched.]"
    return (await _search(query, call)).with_note(note * bool(number))


def _is_outdated(body: Body) -> bool:
    """Whether an entry shows a file that is now different. It reads the disk."""
    versions = body.versions if isinstance(body, ToolResult) and not body.diffs else {}
    return any(file_version(Path(path)) != full_version(version) for path, version in versions.items())


def _around(text: str, query: str, room: int) -> CallOutput | None:
    """Returns None for a text of one page, and for one in which no line of ordinary length has the whole query."""
    # Its patterns would slow every start.
    from rolltop.context.shaping.excerpts import CONTEXT_AFTER, CONTEXT_BEFORE, WIDEST_LINE, Excerpt

    if len(text) <= room - _NOTE_ROOM:
        return None
    excerpt = Excerpt(text, room - _NOTE_ROOM, is_output=False)
    found = [number for number, line in enumerate(excerpt.lines) if query.lower() in line.lower()]
    if not found or any(len(excerpt.lines[number]) > WIDEST_LINE for number in found):
        return None
    excerpt.take(found)
    excerpt.take(n for at in found for n in excerpt.head()[max(0, at - CONTEXT_BEFORE) : at + CONTEXT_AFTER + 1])
    output = CallOutput(excerpt.text(), counted(len(found), "match", "matches"))
    return output.with_note(f"[{output.summary}. For the whole text, give page=1.]")


def _position(text: str, query: str) -> int:
    """Returns where the text has the query, or else the longest of its words that it has, or else -1."""
    phrases = [query, *sorted(query.split(), key=len, reverse=True)]
    return next((found.start() for phrase in phrases if (found := re.search(re.escape(phrase), text, re.I))), -1)


def _page(id: int, text: str, page: int, position: int, room: int) -> CallOutput:
    """Returns a page, by default the one with `position`. Pages end at line ends, unless a line is very long."""
    size, starts = max(room - _NOTE_ROOM, _NOTE_ROOM), [0]
    while (end := starts[-1] + size) < len(text):
        starts.append(text.rfind("\n", end - size // 2, end) + 1 or end)
    page = page if page > 0 else bisect_right(starts, position)
    if page > len(starts):
        raise ToolError(f"Entry {id} ends with page {len(starts)}.")
    output = CallOutput(text[starts[page - 1] : [*starts, len(text)][page]], f"page {page} of {len(starts)}")
    return output.with_note(f"[Page {page} of {len(starts)}. Continue with page={page + 1}.]" * (page < len(starts)))


async def _search(query: str, call: ToolContext) -> CallOutput:
    parts: list[str] = []
    for match in await call.host.search(query):
        part = f"[id={match.entry}, {match.role}]\n{match.excerpt}"
        if parts and sum(map(len, parts)) + len(part) > call.host.room - _NOTE_ROOM:
            break
        parts.append(part)
    return CallOutput(
        "\n\n".join(parts) or "Nothing matches. Try other words.", counted(len(parts), "match", "matches")
    )


TOOL = Tool(
    spec(
        "recall",
        "Open what was cut or folded earlier in this session by id, or search it by query.",
        {},
        {"id": "integer", "query": "string", "page": "integer"},
    ),
    RecallArguments,
    recall,
    concurrent=True,
)
