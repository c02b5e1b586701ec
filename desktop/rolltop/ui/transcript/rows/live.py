"""Builds the rows after the last entry: what is streaming, what the turn waits for, or the Continue button."""

from rolltop.agent.session import Session
from rolltop.core.events import Activity, Retrying
from rolltop.core.text import duration, one_line
from rolltop.render.blocks import Block, BlockSplitter
from rolltop.ui.transcript.rows.entries import REASONING, markdown_rows, reasoning_rows, reply_rows
from rolltop.ui.transcript.rows.expansion import LIVE, EntryExpansion, Expansion
from rolltop.ui.transcript.rows.row import ButtonRow, ContinueTurn, LineRow, Rows
from rolltop.ui.transcript.rows.tool_calls import running_rows
from rolltop.ui.transcript.rows.user_shell import unlogged_rows
from rolltop.ui.widgets.formatting import join_facts

UNFINISHED = ("failed", "stopped", "crashed")


class StreamingMarkdown:
    """Splits a growing Markdown text into blocks, reading only its new end unless the text was replaced."""

    def __init__(self) -> None:
        self._text, self._splitter = "", BlockSplitter()

    def blocks(self, text: str) -> list[Block]:
        if not text.startswith(self._text):
            self._splitter = BlockSplitter()
        self._text = text
        return self._splitter.update(text)


class LiveRows:
    def __init__(self, session: Session, expansion: Expansion) -> None:
        self._session, self._parts = session, EntryExpansion(expansion, LIVE)
        self._reply, self._reasoning = StreamingMarkdown(), StreamingMarkdown()

    def rows(self, outcome: str, answered: bool) -> Rows:
        """Builds the live rows. An `answered` turn gets no "Working" line, which would only flash as it ends."""
        session, live = self._session, self._session.live
        if not session.running:
            resumable = outcome in UNFINISHED and not session.record.owner  # a sub-agent runs only for its parent
            return Rows(ButtonRow(text="Continue", action=ContinueTurn(), gap=10)) if resumable else Rows()
        rows = self._reply_rows(live.reasoning, live.text)
        asked = {approval.call: approval for approval in session.approvals}
        for call in live.calls.values():
            rows.extend(running_rows(call, live.output(call.id), self._parts, asked.get(call.id)))
        in_turn = outcome == "running" or not session.user_commands
        if not rows and (live.activity is not None or (in_turn and not answered)):
            rows.add(_waiting(live.activity))
        for command in session.user_commands:
            rows.extend(unlogged_rows(command, self._parts))
        return rows

    def _reply_rows(self, reasoning: str, text: str) -> Rows:
        if text.strip() or not reasoning:
            rows = reasoning_rows(reasoning, self._session.live.reasoning_seconds, self._parts, self._reasoning.blocks)
            return reply_rows(rows, self._reply.blocks(text))
        toggle = self._parts.toggle(REASONING, default=True)
        rows = Rows(LineRow(icon="thought", title="Thinking", tone="busy", click=toggle, gap=4))
        if toggle.open:
            return rows
        return rows.extend(markdown_rows(self._reasoning.blocks(reasoning), "aside"))


def _waiting(activity: Activity | Retrying | None) -> LineRow:
    match activity:
        case Retrying(reason, attempt, attempts, delay):
            detail = join_facts(f"Try {attempt} of {attempts}", duration(delay) and f"after {duration(delay)}")
            return LineRow(icon="retry", title=one_line(reason, 300), detail=detail, tone="busy", gap=4)
        case Activity(text, progress):
            title = join_facts(text, "" if progress is None else f"{progress:.0%}")
            return LineRow(icon="dot", title=title, tone="busy", gap=4)
    return LineRow(icon="dot", title="Working", tone="busy", gap=4)
