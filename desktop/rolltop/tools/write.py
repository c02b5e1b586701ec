"""`write`: a whole file."""

from pathlib import Path

from rolltop.core.diffs import FileDiff
from rolltop.core.record import Record
from rolltop.tools.changing import change_file
from rolltop.tools.tool import PATH_ALIASES, Call, Output, Tool, ToolError, counted, spec
from rolltop.workspace.splicing import rewrite


class Write(Record, frozen=True):
    path: str
    content: str


async def write(arguments: Write, call: Call) -> Output:
    def change(old: str | None, seen: bool) -> str:
        if old and not seen:
            known = str(call.workspace.resolve(arguments.path)) in call.host.versions
            state = "has changed since you read it" if known else "exists, and you have not read it"
            raise ToolError(f"{arguments.path} {state}. Read it first, or use edit.")
        return rewrite(old or "", arguments.content)

    def describe(diff: FileDiff, path: Path) -> str:
        unseen = call.host.mode == "auto" and not path.is_relative_to(call.workspace.root)
        return _outcome(diff) + " Sandboxed commands may not see it there." * unseen

    if arguments.path.endswith(("/", "\\")):
        raise ToolError(f"{arguments.path} names a folder. Write a file in it: folders are made as needed.")
    return await change_file(arguments.path, change, call, describe)


def _outcome(diff: FileDiff) -> str:
    if diff.change == "unchanged":
        return f"{diff.path} already has this content."
    if diff.change == "created":
        return f"Created {diff.path} ({counted(diff.added, 'line')})."
    return f"Wrote {diff.path} (+{diff.added} -{diff.removed})."


TOOL = Tool(
    spec("write", "Create a file, or replace one you have read.", {"path": "string", "content": "string"}),
    Write,
    write,
    aliases={"path": PATH_ALIASES, "content": ("contents", "text", "file_text", "data", "code")},
    names=("write_file", "create_file", "create"),
)
