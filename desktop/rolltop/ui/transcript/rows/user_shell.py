"""Builds the rows of a command that the user ran with `!`. Its output is in sight, since the user asked for it."""

from rolltop.agent.user_shell import SHOWN_OUTPUT, UserCommand
from rolltop.core.entries import Notice, ShellRun
from rolltop.core.text import counted, duration, one_line
from rolltop.ui.transcript.rows.expansion import EntryExpansion
from rolltop.ui.transcript.rows.row import CopyText, LineRow, Rows, RunCommand, Toggle
from rolltop.ui.transcript.rows.tool_calls import SHORT_SUBJECT, SUBJECT_WIDTH, box_rows, without_exit_code
from rolltop.ui.widgets.formatting import join_facts

STOP_SHELL = "stop-shell"
GAP = 14
TAIL_LINES, TAIL_CHARACTERS = 16, 2400


def shell_rows(notice: Notice, run: ShellRun, parts: EntryExpansion, ts: float) -> Rows:
    output = without_exit_code(notice.text.removeprefix(run.prompt))
    line = LineRow(
        icon="warning" if run.status == "error" else "terminal",
        title="You ran",
        text=one_line(run.command, SUBJECT_WIDTH),
        detail=join_facts(run.summary, duration(run.seconds)),
        tone="failed" if run.status == "error" else "calm",
        button=CopyText(output),
        on_hover=True,
        ts=ts,
        gap=GAP,
    )
    count = output.count("\n") + (not output.endswith("\n"))
    return _with_output(line, run.command, output, parts.toggle("output"), f"Show all {counted(count, 'line')}")


def unlogged_rows(one: UserCommand, parts: EntryExpansion) -> Rows:
    """Builds the rows of a command that runs, or that has ended and waits for the model's next step."""
    line = LineRow(
        icon="terminal",
        title="You ran" if one.result else "Running",
        text=one_line(one.command, SUBJECT_WIDTH),
        detail=join_facts(one.result.summary, "the model sees it next") if one.result else "your command",
        tone="calm" if one.result else "busy",
        button=None if one.result else RunCommand("Stop", STOP_SHELL, one.id),
        gap=GAP,
    )
    output = one.result.text[-SHOWN_OUTPUT:] if one.result else one.output
    return _with_output(line, one.command, output, parts.toggle(f"output {one.id}"), "Show more")


def _with_output(line: LineRow, command: str, output: str, more: Toggle, offer: str) -> Rows:
    rows = Rows(line)
    if len(command) > SHORT_SUBJECT or "\n" in command:
        rows.extend(box_rows(command, "bash"))
    end = output[-TAIL_CHARACTERS:].rstrip().split("\n")
    cut = len(output) > TAIL_CHARACTERS
    if len(end) <= TAIL_LINES and not cut:
        return rows.extend(box_rows(output.rstrip(), None))
    tail = "\n".join((end[cut:] or end)[-TAIL_LINES:])
    rows.add(LineRow(title=offer if more.open else "Show less", click=more, look="box", bottom=False, gap=4))
    return rows.extend(box_rows(tail if more.open else output, None, top=False))
