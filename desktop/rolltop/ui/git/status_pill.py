"""The header's button that shows the branch of the session's folder, and how much is uncommitted there."""

import asyncio
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QSize, Qt, Signal
from PySide6.QtGui import QPaintEvent, QShowEvent

from rolltop.agent.session import Session
from rolltop.core.entries import Entry, Rewound
from rolltop.core.errors import RolltopError
from rolltop.core.events import Appended, Event, Idle
from rolltop.ui.widgets.controls import Pill
from rolltop.ui.widgets.formatting import join_facts
from rolltop.ui.widgets.tasks import LatestTask
from rolltop.ui.widgets.theme import Theme
from rolltop.workspace.git.repository import repository_of
from rolltop.workspace.worktrees.records import BRANCH_PREFIX

PADDING = 48  # the icon and the chevron
WIDE_HEADER = 860


class GitStatusPill(Pill):
    found = Signal(bool)  # whether the folder is in a repository
    NARROWEST, WIDEST = 160, 340

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "branch", "Git")
        self._session: Session | None = None
        self._reading = LatestTask()
        self._branch = self._mark = ""
        self.hide()

    def show_session(self, session: Session) -> None:
        if not (self._session and self._session.record.workspace == session.record.workspace):
            self._show(False)
        self._session = session
        self.refresh()

    def on_event(self, session: Session, event: Event) -> None:
        match event:  # of any session, since another may share the folder
            case Idle() | Appended(Entry(body=Rewound())):
                self.refresh()

    def refresh(self) -> None:
        self._reading.cancel()
        if self._session and self._session.record.workspace:
            self._reading.start(self._read(self._session))

    def sizeHint(self) -> QSize:
        whole, short = super().sizeHint(), self.fontMetrics().horizontalAdvance(self._branch + self._mark) + PADDING + 2
        return whole.boundedTo(QSize(short, 100)) if self._header_is_narrow() else whole

    def showEvent(self, event: QShowEvent) -> None:
        if header := self.parentWidget():
            header.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.updateGeometry()
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        """Short of room, it shortens the branch's name and keeps the count."""
        whole, metrics, room = self.value, self.fontMetrics(), self.width() - PADDING
        if metrics.horizontalAdvance(whole) > room:
            room -= metrics.horizontalAdvance(self._mark)
            self.value = metrics.elidedText(self._branch, Qt.TextElideMode.ElideRight, room) + self._mark
        super().paintEvent(event)
        self.value = whole

    def _header_is_narrow(self) -> bool:
        header = self.parentWidget()
        return header is not None and header.width() < WIDE_HEADER

    async def _read(self, session: Session) -> None:
        if not (repository := await asyncio.to_thread(repository_of, Path(session.record.workspace))):
            self._show(False)
            return
        from rolltop.workspace.committing import read_status
        from rolltop.workspace.user_git import UserGit

        try:
            status = await read_status(UserGit(repository, session.supervisor))
        except RolltopError:
            self._show(False)
            return
        branch, count = status.branch or "No branch", len(status.changes)
        self._branch = branch.removeprefix(BRANCH_PREFIX)
        self._mark = f" · {count:,}" if count else f" · ↑{status.ahead:,}" if status.ahead else ""
        state = f"{count:,} uncommitted" if count else f"{status.ahead:,} to push" if status.ahead else ""
        self.show_text(join_facts(branch, state), "\n".join([branch, *status.changes[:12], *["…"] * (count > 12)]))
        self._show(True)

    def _show(self, found: bool) -> None:
        self.setVisible(found)
        self.found.emit(found)
