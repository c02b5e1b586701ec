"""The sub-agents panel, which shows a sub-agent's own transcript while it works or afterwards."""

import asyncio
from collections.abc import Callable

from PySide6.QtCore import Qt

from rolltop.agent.session import Session
from rolltop.core.entries import Entry, ToolResult
from rolltop.core.events import Appended, Delegated, Event
from rolltop.store.sessions import TITLE_REQUEST, SessionRecord
from rolltop.ui.panels.panel import ContentOrHint, Panel
from rolltop.ui.transcript.view import TranscriptView
from rolltop.ui.widgets.controls import Dropdown
from rolltop.ui.widgets.layouts import column, framed, row
from rolltop.ui.widgets.theme import Theme

EMPTY = "No sub-agent has worked here. Ask the model to hand a job to one, and follow it here."


class SubagentsPanel(Panel):
    def __init__(
        self, theme: Theme, subagents_of: Callable[[str], list[SessionRecord]], open_session: Callable[[str], Session]
    ) -> None:
        super().__init__(theme)
        self._subagents_of, self._open_session, self._wanted = subagents_of, open_session, ""
        self.shown: Session | None = None
        self.picker = Dropdown("Sub-agent")
        self.transcript = TranscriptView(theme)
        page = framed(column(self.transcript), "page")
        self.body = ContentOrHint(column(row(self.picker, margins=(10, 0, 10, 0)), page, gap=10))
        self.setLayout(column(self.body))
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.picker.activated.connect(lambda _: self.point_at(self.picker.currentData()))
        self.transcript.open_path.connect(self.open_path)
        self.transcript.images_opened.connect(self.images_opened)

    def show_session(self, session: Session) -> None:
        if session is not self._session:
            self.shown = None
            self.transcript.show_session(None)
        super().show_session(session)

    def point_at(self, about: str) -> None:
        """Shows a sub-agent, given the id of its session or of the call that it is working on."""
        if session := self._session:
            running = session.subagents
            self._wanted = running[about].id if about in running else about
            self._reload()

    def on_event(self, event: Event) -> None:
        match event:
            case Delegated() | Appended(Entry(body=ToolResult(name="task"))):
                self._reload()

    async def _load(self, session: Session) -> None:
        owned = await asyncio.to_thread(self._subagents_of, session.id)
        stored = (one for one in owned if not one.id.startswith(TITLE_REQUEST))
        records = {one.id: one for one in (*stored, *(child.record for child in session.subagents.values()))}
        self.picker.clear()
        for record in sorted(records.values(), key=lambda one: -one.created):
            self.picker.addItem(record.name[:80] or "A sub-agent that has just begun", record.id)
        self.picker.setCurrentIndex(max(0, self.picker.findData(self._wanted)))
        self._wanted = self.picker.currentData() or ""
        if not (self.shown and self.shown.id == self._wanted):
            self.shown = self._open_session(self._wanted) if self._wanted else None
            self.transcript.show_session(self.shown)
        self.body.show_hint("" if records else EMPTY)
