"""Builds the rows of a tool call: one line, which expands to show its input and output."""

import re

from rolltop.core.approvals import Approval
from rolltop.core.entries import ToolCall, ToolResult
from rolltop.core.text import duration, one_line
from rolltop.render.chunks import TextChunks
from rolltop.render.headlines import Headline, headline
from rolltop.ui.transcript.rows.diffs import EDITORS, diff_rows, diffs_of
from rolltop.ui.transcript.rows.expansion import EntryExpansion
from rolltop.ui.transcript.rows.row import (
    CodeRow,
    CopyText,
    ImagesRow,
    LineRow,
    Look,
    OutputRow,
    Rows,
    RunCommand,
    TranscriptRow,
)
from rolltop.ui.widgets.formatting import join_facts

SUBJECT_WIDTH = 200
SHORT_SUBJECT = 60
TAIL_LINES, TAIL_CHARACTERS = 6, 600
_EXIT_CODE = re.compile(r"\[(?:No output; e|E)xit code -?\d+\]\s*")


def card_name(call: str) -> str:
    return f"call {call}"


def result_rows(result: ToolResult, call: ToolCall | None, parts: EntryExpansion, ts: float) -> Rows:
    """Builds the rows of a finished call. A successful edit shows its diff and nothing else."""
    if result.name == "plan" and result.status == "ok":
        return _plan_rows(result, parts, ts)
    rows, diffs = Rows(), diffs_of(result, call)
    if not (diffs and result.name.lower() in EDITORS and result.status == "ok"):
        rows = _card(result, headline(call or ToolCall(result.call, result.name, "")), parts, ts)
    for diff in diffs:
        rows.extend(diff_rows(diff, parts, ts=ts))
    return rows


def _plan_rows(result: ToolResult, parts: EntryExpansion, ts: float) -> Rows:
    """Builds a line that only marks the change, since the plan itself is in sight above the composer or in a panel."""
    toggle = parts.toggle(card_name(result.call))
    rows = Rows(LineRow(icon="checklist", title="Updated the plan", click=toggle, ts=ts, gap=2))
    return rows if toggle.open else rows.extend(box_rows(result.text, None))


def _card(result: ToolResult, head: Headline, parts: EntryExpansion, ts: float) -> Rows:
    toggle = parts.toggle(card_name(result.call))
    outcome = result.summary or ("" if result.status == "ok" else result.status)
    line = LineRow(
        icon="warning" if result.status == "error" else head.icon,
        title=head.done,
        text=one_line(head.subject, SUBJECT_WIDTH),
        detail=join_facts(one_line(outcome.removeprefix(f"{head.subject}: "), SHORT_SUBJECT), duration(result.seconds)),
        tone="failed" if result.status == "error" else "calm",
        click=toggle,
        button=_subagent(result.session) or (None if toggle.open else CopyText(result.text)),
        ts=ts,
        gap=2,
    )
    if toggle.open:
        failed = result.name == "shell" and result.status == "error"
        return _with_tail(line, without_exit_code(result.text) if failed else "")
    rows = Rows(line).extend(_inside(head, result.name, result.text or "(no output)"))
    return rows.add(ImagesRow(images=result.images, gap=6)) if result.images else rows


def running_rows(call: ToolCall, output: str, parts: EntryExpansion, waiting: Approval | None) -> Rows:
    """Builds the rows of a running call. Until it is expanded, it shows only the end of its output."""
    head, toggle = headline(call), parts.toggle(card_name(call.id))
    line = LineRow(
        icon=head.icon,
        title=head.done if waiting else head.doing,
        text=one_line(head.subject, SUBJECT_WIDTH),
        detail=f"Waiting for your {'answer' if waiting.choices or waiting.form else 'approval'}" if waiting else "",
        tone="busy",
        button=_subagent(call.id if call.name == "task" else ""),
        click=toggle,
        gap=2,
    )
    if not toggle.open:
        return Rows(line).extend(_inside(head, call.name, output))
    return _with_tail(line, output)


def without_exit_code(output: str) -> str:
    """Drops the last line if it only gives the exit code, which stands above the output."""
    before, _, last = output.rpartition("\n")
    return before if _EXIT_CODE.fullmatch(last) else output


def _with_tail(line: LineRow, output: str) -> Rows:
    tail = "\n".join(output[-TAIL_CHARACTERS:].rstrip().split("\n")[-TAIL_LINES:]).lstrip("\n")
    return Rows(line, OutputRow(text=tail, look="box", gap=2)) if tail else Rows(line)


def _subagent(about: str) -> RunCommand | None:
    return RunCommand("Open", "subagents", about) if about else None


def _inside(head: Headline, tool: str, output: str) -> Rows:
    rows = Rows()
    if len(head.subject) > SHORT_SUBJECT or "\n" in head.subject:
        rows.extend(box_rows(head.subject, "bash" if tool == "shell" else ""))
    return rows.extend(box_rows(head.arguments, "")).extend(box_rows(output, None))


def box_rows(text: str, language: str | None, look: Look = "box", top: bool = True) -> Rows:
    """Builds a framed listing: of code in `language`, or of terminal output if that is None."""
    slices = TextChunks(text)

    def make(number: int) -> TranscriptRow:
        first, last = top and number == 0, number == len(slices) - 1
        if language is not None:
            return CodeRow(text=slices[number], language=language, look=look, top=first, bottom=last, gap=4 * first)
        before = slices[number - 1] if number else ""
        return OutputRow(text=slices[number], before=before, look=look, top=first, bottom=last, gap=4 * first)

    return Rows().add_run(len(slices) if text else 0, make)
