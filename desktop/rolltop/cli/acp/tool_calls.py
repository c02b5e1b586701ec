"""Converts tool calls, results and approvals to ACP's tool-call updates and permission options."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from acp import schema

from rolltop.cli.acp.questions import answers_by_option
from rolltop.context.calls import arguments_of, paths_of
from rolltop.core.approvals import Approval
from rolltop.core.diffs import FileDiff
from rolltop.core.entries import ToolCall, ToolResult
from rolltop.core.text import cut_middle, fenced
from rolltop.render.headlines import subject, verb
from rolltop.render.terminal import plain

KINDS: dict[str, Any] = {
    **dict.fromkeys(("read", "recall", "lookup"), "read"),
    **dict.fromkeys(("write", "edit", "apply_patch"), "edit"),
    **dict.fromkeys(("shell", "check"), "execute"),
    **dict.fromkeys(("plan", "task"), "think"),
    "search": "search",
    "fetch": "fetch",
}
LONGEST_OUTPUT = 30_000  # characters


def text_block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(type="text", text=text)


def output(text: str) -> schema.ContentToolCallContent:
    """Wraps a tool's output in a code fence, since editors show it as Markdown."""
    text = cut_middle(text, LONGEST_OUTPUT, "The session")
    return schema.ContentToolCallContent(type="content", content=text_block(fenced(plain(text))))


def announced(id: str, call: ToolCall, workspace: str) -> schema.ToolCallStart:
    title = subject(call, workspace)
    return schema.ToolCallStart(
        session_update="tool_call",
        tool_call_id=id,
        title=title if call.name == "shell" and title else f"{verb(call)} {title}".strip(),
        kind=KINDS.get(call.name, "other"),
        status="pending",
        locations=[schema.ToolCallLocation(path=str(Path(workspace, path))) for path in paths_of(call)],
        raw_input=arguments_of(call),
    )


def running(id: str, printed: str = "") -> schema.ToolCallProgress:
    content: Any = [output(printed)] if printed else None
    return schema.ToolCallProgress(
        session_update="tool_call_update", tool_call_id=id, status="in_progress", content=content
    )


def finished(id: str, result: ToolResult, workspace: str) -> schema.ToolCallProgress:
    return schema.ToolCallProgress(
        session_update="tool_call_update",
        tool_call_id=id,
        status="completed" if result.status == "ok" else "failed",
        content=[*_hunks(result.diffs, workspace), *([output(result.text)] if result.text.strip() else [])],
    )


def permission_request(id: str, approval: Approval, workspace: str) -> schema.ToolCallUpdate:
    page = approval.form.url if approval.form else ""
    asked = "\n\n".join(filter(None, [approval.title, approval.subject, page, approval.reason]))
    whole = schema.ContentToolCallContent(type="content", content=text_block(fenced(asked)))
    return schema.ToolCallUpdate(tool_call_id=id, status="pending", content=[*_hunks(approval.diffs, workspace), whole])


def permission_options(approval: Approval) -> list[schema.PermissionOption]:
    """Returns the permission options for an approval. Their ids are the choices of a `Decision`."""
    if approval.choices or approval.form:  # a question, whose options are numbered
        choices = [(str(number), text, "allow_once") for number, (text, _) in enumerate(answers_by_option(approval), 1)]
        options: Any = [*choices, ("refuse", "Decline" if approval.form else "None of these", "reject_once")]
        return [schema.PermissionOption(option_id=id, name=name, kind=kind) for id, name, kind in options]
    always = f"Always allow {', '.join(approval.rules)}"
    everywhere = schema.PermissionOption(option_id="everywhere", name=f"{always} everywhere", kind="allow_always")
    always += " in this workspace" * approval.everywhere
    return [
        schema.PermissionOption(option_id="once", name="Allow", kind="allow_once"),
        *[schema.PermissionOption(option_id="always", name=always, kind="allow_always")] * bool(approval.rules),
        *[everywhere] * approval.everywhere,
        schema.PermissionOption(option_id="refuse", name="Refuse", kind="reject_once"),
    ]


def _hunks(diffs: Iterable[FileDiff], workspace: str) -> Iterator[schema.FileEditToolCallContent]:
    """Yields an ACP diff for each hunk, since the protocol takes the text before and after, not a patch."""
    for diff in diffs:
        for hunk in filter(None, re.split(r"(?m)^@@.*\n", diff.patch)):
            yield schema.FileEditToolCallContent(
                type="diff",
                path=str(Path(workspace, diff.path)),
                old_text=None if diff.change == "created" else _side(hunk, "-"),
                new_text=_side(hunk, "+"),
            )


def _side(hunk: str, sign: str) -> str:
    lines = re.findall(rf"(?m)^[ {sign}](.*)\n(\\)?", hunk)
    return "".join(text if unended else f"{text}\n" for text, unended in lines)
