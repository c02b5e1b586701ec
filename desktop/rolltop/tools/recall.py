"""`recall`: opens what was cut or folded away."""

import asyncio

from rolltop.core.record import Record
from rolltop.tools.tool import Call, Output, Tool, ToolError, spec

_NOTE_ROOM = 100


class Recall(Record, frozen=True):
    id: int | str = ""
    page: int = 1


async def recall(arguments: Recall, call: Call) -> Output:
    number = str(arguments.id).strip().lstrip("#")
    entry = await asyncio.to_thread(call.host.entry, int(number)) if number.isdecimal() and len(number) < 12 else None
    if entry is None:
        raise ToolError("There is no such entry. Give as `id` the number from a note that says what was cut.")
    size = max(call.host.room - _NOTE_ROOM, _NOTE_ROOM)
    text, page = entry.body.text, max(arguments.page, 1)
    pages = max(-(-len(text) // size), 1)
    if page > pages:
        raise ToolError(f"Entry {entry.id} ends with page {pages}.")
    more = f"\n[Page {page} of {pages}. Continue with page={page + 1}.]" * (page < pages)
    return Output(text[(page - 1) * size : page * size] + more, f"page {page} of {pages}")


TOOL = Tool(
    spec("recall", "Open earlier output that was cut, by its id.", {}, {"id": "integer", "page": "integer"}),
    Recall,
    recall,
    aliases={"id": ("entry", "entry_id")},
    concurrent=True,
)
