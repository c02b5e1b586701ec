"""The rows of a tool call: one line, which opens to all that went in and came out."""

from rolltop.core.entries import ToolCall, ToolResult
from rolltop.core.text import one_line
from rolltop.render.slices import Slices
from rolltop.ui.transcript.diff_rows import diff_rows
from rolltop.ui.transcript.expansion import Parts
from rolltop.ui.transcript.rows import CodeRow, Copy, Line, OutputRow, Pictures, Row, Rows
from rolltop.ui.transcript.wording import Headline, duration, headline, listed

SUBJECT_WIDTH = 200
SHORT_SUBJECT = 60
TAIL_LINES, TAIL_CHARACTERS = 6, 600
EDITORS = ("write", "edit")


def card_name(call: str) -> str:
    return f"call {call}"


def result_rows(result: ToolResult, call: ToolCall | None, parts: Parts, ts: float) -> Rows:
    """An edit that went well is its diff and nothing else."""
    rows = Rows()
    if not (result.diffs and result.name in EDITORS and result.status == "ok"):
        rows = _card(result, headline(call or ToolCall(result.call, result.name, "")), parts, ts)
    for diff in result.diffs:
        rows.extend(diff_rows(diff, parts, ts=ts))
    return rows


def _card(result: ToolResult, head: Headline, parts: Parts, ts: float) -> Rows:
    toggle = parts.toggle(card_name(result.call))
    outcome = result.summary or ("" if result.status == "ok" else result.status)
    line = Line(
        icon="warning" if result.status == "error" else head.icon,
        title=head.done,
        text=one_line(head.subject, SUBJECT_WIDTH),
        detail=listed(one_line(outcome, SHORT_SUBJECT), duration(result.seconds)),
        tone="failed" if result.status == "error" else "calm",
        click=toggle,
        button=None if toggle.open else Copy(result.text),
        ts=ts,
        gap=2,
    )
    if toggle.open:
        return Rows(line)
    rows = Rows(line).extend(_inside(head, result.name, result.text or "(no output)"))
    return rows.add(Pictures(images=result.images, gap=6)) if result.images else rows


def running_rows(call: ToolCall, output: str, parts: Parts, waiting: bool) -> Rows:
    """Until it is opened, a running call shows the end of its output."""
    head, toggle = headline(call), parts.toggle(card_name(call.id))
    line = Line(
        icon=head.icon,
        title=head.done if waiting else head.doing,
        text=one_line(head.subject, SUBJECT_WIDTH),
        detail="Waiting for your approval" if waiting else "",
        tone="busy",
        click=toggle,
        gap=2,
    )
    if not toggle.open:
        return Rows(line).extend(_inside(head, call.name, output))
    tail = "\n".join(output[-TAIL_CHARACTERS:].rstrip().split("\n")[-TAIL_LINES:])
    return Rows(line, OutputRow(text=tail, look="box", gap=2)) if tail else Rows(line)


def _inside(head: Headline, tool: str, output: str) -> Rows:
    rows = Rows()
    if len(head.subject) > SHORT_SUBJECT or "\n" in head.subject:
        rows.extend(_box(head.subject, "bash" if tool == "shell" else ""))
    return rows.extend(_box(head.arguments, "")).extend(_box(output, None))


def _box(text: str, language: str | None) -> Rows:
    """With no language at all, the text is a terminal's."""
    slices = Slices(text)

    def make(number: int) -> Row:
        top, bottom, gap = number == 0, number == len(slices) - 1, 4 * (number == 0)
        if language is not None:
            return CodeRow(text=slices[number], language=language, look="box", top=top, bottom=bottom, gap=gap)
        before = "" if top else slices[number - 1]
        return OutputRow(text=slices[number], before=before, look="box", top=top, bottom=bottom, gap=gap)

    return Rows().add_run(len(slices) if text else 0, make)
