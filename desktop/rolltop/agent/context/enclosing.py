"""Finds the definition in which a range of a file starts, so that the range's outline can name it after a fold."""

import asyncio
import re
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from rolltop.context.calls import command_of, understood
from rolltop.context.folding.file_views import named_paths, span_of, views_in
from rolltop.context.shaping.output_kinds import FILE, kind_of
from rolltop.core.entries import ToolCall, ToolResult
from rolltop.core.errors import RolltopError
from rolltop.core.languages import language_of, outline
from rolltop.workspace.files.paging import open_text
from rolltop.workspace.files.read_write import FileError, require_regular
from rolltop.workspace.workspace import Workspace

LARGEST_FILE = 400_000  # bytes
COMPARED = 3  # lines
_CD = re.compile(r"^cd (\S+) && ")


async def with_enclosing(result: ToolResult, call: ToolCall, workspace: Workspace) -> ToolResult:
    """Records the definitions around a view's first line. By the time of a fold, the file may have changed."""
    if result.status != "ok" or kind_of(call) != FILE or len(paths := named_paths(call)) != 1:
        return result
    if not (language := language_of(paths[0])) or (span_of(call) or (0,))[0] == 1:
        return result
    with suppress(OSError, FileError, RolltopError):
        return replace(result, enclosing=await asyncio.to_thread(_enclosing, result, call, workspace, language))
    return result


def _enclosing(result: ToolResult, call: ToolCall, workspace: Workspace, language: str) -> str:
    view = views_in(call, result)[0]
    folders = [str(understood(call)[1].get("cwd") or "."), *_CD.findall(command_of(call))]
    path = workspace.resolve(str(Path(*folders, view.path)))
    if not view.numbers or require_regular(path).st_size > LARGEST_FILE:
        return ""
    if (opened := open_text(path, workspace.settings.legacy_encoding)) is None:
        return ""
    with opened[0] as file:
        text = file.read(LARGEST_FILE)
    first, shown = view.numbers[0], view.lines[:COMPARED]
    if text.split("\n")[first - 1 : first - 1 + len(shown)] != shown:  # then the command showed something else
        return ""
    # Names only: the rest of those lines has not passed the masking of secrets.
    around = [one for one in outline(text, language) if one.line < first <= one.last_line]
    return f"{' > '.join(one.name for one in around)} (line {around[-1].line})" if around else ""
