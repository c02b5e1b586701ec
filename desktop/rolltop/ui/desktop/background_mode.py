"""Handles runs that the user is not watching: the tray's state, notifications, and closing or quitting meanwhile."""

import asyncio
from collections.abc import Callable

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication

from rolltop.agent.open_sessions import OpenSessions
from rolltop.agent.session import Session
from rolltop.core.approvals import Approval
from rolltop.core.entries import Entry, TurnEnd
from rolltop.core.events import Appended, ApprovalAsked, ApprovalSettled, Event, Idle, Trouble, TurnStarted
from rolltop.core.text import counted, one_line
from rolltop.ui.desktop.tray import Tray
from rolltop.ui.state.preferences import Preferences
from rolltop.ui.widgets.dialogs import confirm
from rolltop.ui.widgets.formatting import session_name
from rolltop.ui.widgets.tasks import spawn
from rolltop.ui.window.frame import MainFrame, bring_forward

JOBS_NAMED = 5


class BackgroundMode(QObject):
    """Listens to every open session. `in_view` says whether the user is looking at one."""

    session_error = Signal(object, str)

    def __init__(
        self,
        open_sessions: OpenSessions,
        frame: MainFrame,
        tray: Tray,
        preferences: Preferences,
        in_view: Callable[[Session], bool],
    ) -> None:
        super().__init__()
        self._open_sessions, self._frame, self._tray = open_sessions, frame, tray
        self._preferences, self._in_view = preferences, in_view
        self._asking = False
        self.quitting = asyncio.Event()
        open_sessions.listeners.append(self._on_event)

    def close_window(self) -> None:
        """Hides the window to the tray if a run, a job or the settings call for that, and otherwise quits."""
        if self._tray.show_if_available() and (self._busy() or self._preferences.current.window.close_to_tray):
            self._frame.hide()
        else:
            self.ask_to_quit()

    def ask_to_quit(self) -> None:
        if not self._busy():
            self.quitting.set()
        elif not self._asking:
            self._asking = True
            spawn(self._confirm_quit())

    async def _confirm_quit(self) -> None:
        runs, jobs = len(self._running()), self._jobs()
        going = " and ".join(counted(count, noun) for count, noun in ((runs, "run"), (len(jobs), "job")) if count)
        title = f"{going} {'is' if runs + len(jobs) == 1 else 'are'} still going"
        consequences = ["All so far is kept, and you can continue later."] if runs else []
        if jobs:
            more = [f"and {len(jobs) - JOBS_NAMED} more"] if len(jobs) > JOBS_NAMED else []
            consequences.append("\n".join(["Quitting ends what runs in the background:", *jobs[:JOBS_NAMED], *more]))
        bring_forward(self._frame)
        if not going or await confirm(self._frame, title, "\n\n".join(consequences), "Stop and quit"):
            self.quitting.set()
        self._asking = False

    def _busy(self) -> bool:
        return bool(self._running() or self._jobs())

    def _jobs(self) -> list[str]:
        """Returns the commands that run in the background of any open session."""
        workspaces = dict.fromkeys(session.workspace for session in self._open_sessions.by_id.values())
        return [one_line(job.command, 70) for one in workspaces if one for job in one.jobs if job.running]

    def _running(self) -> list[Session]:
        return [session for session in self._open_sessions.by_id.values() if session.running]

    def _on_event(self, session: Session, event: Event) -> None:
        match event:
            case Appended(Entry(body=TurnEnd(outcome="finished" | "failed") as end)) if not self._in_view(session):
                session.update(unread=True)
                self._notify(session, "Finished" if end.outcome == "finished" else f"Failed: {end.text}")
            case ApprovalAsked(approval) if not self._in_view(session):
                self._notify(session, _need(approval))
            case Trouble(text):
                self.session_error.emit(session, text)
        if isinstance(event, TurnStarted | Idle | ApprovalAsked | ApprovalSettled):
            waiting = [
                (one.id, f"{one_line(session_name(one.record), 28)} · {_need(approval)}")
                for one in self._open_sessions.by_id.values()  # not only those that run, since a job can ask too
                for approval in one.approvals
            ]
            self._tray.show_waiting(waiting)
            self._tray.show_state("attention" if waiting else "working" if self._running() else "idle")

    def _notify(self, session: Session, text: str) -> None:
        if not self._preferences.current.window.notifications:
            return
        if self._tray.show_if_available():
            self._tray.notify(session.id, session_name(session.record), text)
        else:
            QApplication.alert(self._frame)


def _need(approval: Approval) -> str:
    return f"Asks: {approval.title}" if approval.choices or approval.form else f"Needs approval: {approval.subject}"
