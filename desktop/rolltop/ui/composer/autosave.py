"""Saves each session's unsent draft within a second, and restores it when the session is shown again."""

from PySide6.QtCore import QObject, QTimer

from rolltop.agent.session import Session
from rolltop.core.commands import Prefill
from rolltop.ui.composer.composer import Composer
from rolltop.ui.composer.draft import Attachment, Draft, typed_command

SAVE_MS = 1000


class DraftAutosave(QObject):
    def __init__(self, composer: Composer) -> None:
        super().__init__(composer)
        self._composer = composer
        self._session: Session | None = None
        self._left: dict[str, Draft] = {}
        self._stored = ""
        self._stored_images: tuple[Attachment, ...] = ()
        self._timer = QTimer(self, singleShot=True, interval=SAVE_MS)
        self._timer.timeout.connect(self._prefill)
        self._timer.timeout.connect(self.save)
        composer.edited.connect(self._save_soon)
        composer.edited.connect(self._expect_prompt)

    def switch(self, session: Session) -> None:
        """Saves the draft and shows another session's. Text typed before any session was open goes to the first."""
        early = Draft() if self._session else self._composer.draft
        if self._session:
            self.save()
            self._left[self._session.id] = self._composer.draft
        draft = self._left.pop(session.id, None)
        draft = _stored_draft(session) if draft is None else draft
        self._session, self._stored, self._stored_images = session, draft.text, draft.images
        self._composer.set_draft(draft + early)

    def forget(self, id: str) -> None:
        self._left.pop(id, None)

    def save(self) -> None:
        self._timer.stop()
        draft = self._composer.draft
        if self._session is None or (draft.text, draft.images) == (self._stored, self._stored_images):
            return
        self._session.update(draft=draft.text)
        if draft.images != self._stored_images:
            self._session.save_draft_images([(image.name, image.mime, image.data) for image in draft.images])
        self._stored, self._stored_images = draft.text, draft.images

    def _prefill(self) -> None:
        """Lets the session prepare for a prompt that was just typed. A restored draft is no reason to load a model."""
        if self._session and (text := self._composer.draft.text) != self._stored and typed_command(text) is None:
            self._session.tell(Prefill(text))

    def _expect_prompt(self) -> None:
        """Getting ready takes memory, so neither a stray key, a command nor a restored draft starts it."""
        typed = self._composer.editor.text()
        if self._session and len(typed) > 1 and typed != self._stored and not typed.startswith("/"):
            self._session.expect_prompt()

    def _save_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start()


def _stored_draft(session: Session) -> Draft:
    images = (Attachment(name, data=data, mime=mime) for name, mime, data in session.draft_images())
    return Draft.parse(session.record.draft) + Draft(attachments=tuple(images))
