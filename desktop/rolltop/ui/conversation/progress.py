"""The strip above the composer that shows the plan's progress and the number of background jobs."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from rolltop.agent.open_sessions import OpenSessions
from rolltop.agent.session import Session
from rolltop.core.errors import RolltopError
from rolltop.core.events import Appended, Event, HeadMoved, Idle, TurnStarted
from rolltop.core.text import counted
from rolltop.tools.plan import PlanStep, steps_of
from rolltop.ui.conversation.gauges import LONG, SETTLE_MS
from rolltop.ui.conversation.pane import ConversationPane
from rolltop.ui.widgets.controls import ElidedLabel, Pill, button
from rolltop.ui.widgets.layouts import row
from rolltop.ui.widgets.tasks import LatestTask
from rolltop.ui.widgets.theme import Theme


class ProgressStrip(QWidget):
    asked = Signal(str)  # the name of a command to run

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.plan = Pill(theme, "checklist", "Plan", opens=False)
        self.jobs = Pill(theme, "terminal", "Jobs", opens=False)
        self.approve = button("Approve the plan", lambda: self.asked.emit("approve"), "primary")
        self._step = ElidedLabel(look="small")
        self.plan.clicked.connect(lambda: self.asked.emit("plan"))
        self.jobs.clicked.connect(lambda: self.asked.emit("jobs"))
        self.setLayout(row(self.plan, self._step, None, self.jobs, self.approve, gap=4, margins=(6, 0, 0, 0)))

    def show_state(self, steps: tuple[PlanStep, ...], approvable: bool, jobs: int) -> None:
        self.plan.show_text(f"{sum(step.state == 'done' for step in steps)} of {len(steps)} done")
        self.plan.setVisible(bool(steps))
        self._step.show_text(next((step.text for step in steps if step.state == "doing"), ""))
        self.approve.setVisible(approvable)
        self.jobs.show_text(counted(jobs, "job") + " running" * (not approvable))  # all three must fit a narrow window
        self.jobs.setVisible(jobs > 0)
        self.setVisible(bool(steps or jobs or approvable))


class ProgressPresenter(QObject):
    """Follows the plan and the jobs of the session in view, and shows them in its `strip`."""

    planned = Signal()  # the session in view has made its first plan

    def __init__(self, theme: Theme, pane: ConversationPane, open_sessions: OpenSessions) -> None:
        super().__init__(pane)
        self.strip = ProgressStrip(theme)
        self.strip.hide()
        pane.strips.insertWidget(0, self.strip, 2)
        self._session: Session | None = None
        self._plans: dict[str, tuple[PlanStep, ...]] = {}
        self._unsubscribe: Callable[[], None] | None = None
        self._loading = LatestTask()
        self._in_panel = False
        open_sessions.listeners.append(self._on_event)

    def show_session(self, session: Session) -> None:
        if self._unsubscribe:
            self._unsubscribe()
        self._session = session
        self._unsubscribe = session.workspace.jobs.subscribe(self.refresh) if session.workspace else None
        if session.record.head <= LONG or session.mode == "read-only":  # where a plan may wait to be approved
            self._loading.start(self._load(session))
        self.refresh()

    def leave_plan_to_panel(self, open: bool) -> None:
        """Keeps the plan out of the strip while its panel is open."""
        self._in_panel = open
        self.refresh()

    def refresh(self) -> None:
        if not (session := self._session):
            return
        plan = self._plans.get(session.id, ())
        steps = plan if any(step.state != "done" for step in plan) else ()
        jobs = sum(job.running for job in session.workspace.jobs) if session.workspace else 0
        approvable = bool(steps) and session.mode == "read-only" and not session.running
        self.strip.show_state(() if self._in_panel else steps, approvable, jobs)

    async def _load(self, session: Session) -> None:
        await asyncio.sleep(SETTLE_MS / 1000)  # as the meter does, which reads the same log
        with suppress(RolltopError):  # the transcript and the next turn say what is wrong with the store
            if session.extensions and ((steps := await session.extensions.plan()) or session.id in self._plans):
                self._plans[session.id] = steps
                self.refresh()

    def _on_event(self, session: Session, event: Event) -> None:
        if isinstance(event, Appended) and (steps := steps_of(event.entry.body)) is not None:
            first, self._plans[session.id] = session.id not in self._plans, steps
            self.refresh()
            if first and steps and session is self._session:
                self.planned.emit()
        elif isinstance(event, HeadMoved) and session is self._session:
            self._loading.start(self._load(session))
        elif isinstance(event, TurnStarted | Idle):
            self.refresh()
