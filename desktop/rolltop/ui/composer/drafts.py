"""Each session's unsent message."""

from PySide6.QtCore import QObject, QTimer

from rolltop.agent.session import Session
from rolltop.core.commands import Anticipate
from rolltop.ui.composer.composer import Composer
from rolltop.ui.composer.message import Draft

SAVE_MS = 1000


class Drafts(QObject):
    """A draft's text is stored within a second. Its images last until Rolltop quits."""

    def __init__(self, composer: Composer) -> None:
        super().__init__(composer)
        self._composer = composer
        self._session: Session | None = None
        self._left: dict[str, Draft] = {}
        self._stored = ""
        self._timer = QTimer(self, singleShot=True, interval=SAVE_MS)
        self._timer.timeout.connect(self._anticipate)
        self._timer.timeout.connect(self.save)
        composer.edited.connect(self._save_soon)

    def switch(self, session: Session) -> None:
        """What was typed before there was any session goes to the first."""
        early = Draft() if self._session else self._composer.draft
        if self._session:
            self.save()
            self._left[self._session.id] = self._composer.draft
        draft = self._left.pop(session.id, None)
        draft = Draft(session.record.draft) if draft is None else draft
        self._session, self._stored = session, draft.text
        self._composer.set_draft(draft + early)

    def forget(self, id: str) -> None:
        self._left.pop(id, None)

    def save(self) -> None:
        self._timer.stop()
        if self._session and (text := self._composer.draft.text) != self._stored:
            self._stored = text
            self._session.keep(draft=text)

    def _anticipate(self) -> None:
        """Only for what was typed: to open a session that has a draft is no reason to load a model."""
        if self._session and (text := self._composer.draft.text) != self._stored:
            self._session.tell(Anticipate(text))

    def _save_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start()
