"""Attaches files and images to the composer's draft, and sends the draft to a session."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from PySide6.QtCore import QBuffer, QObject
from PySide6.QtGui import QImage, QImageWriter

from rolltop.agent.inbox import require_fitting
from rolltop.agent.session import Session
from rolltop.core.commands import EditPending, RunShell, Send
from rolltop.core.entries import Image, User
from rolltop.core.errors import RolltopError
from rolltop.core.events import Pending
from rolltop.core.images import IMAGE_SIGNATURE, ImageError, prepare_image
from rolltop.core.text import well_formed
from rolltop.tools.formats import pdf
from rolltop.tools.formats.notebook import is_notebook, notebook_text
from rolltop.ui.composer.completion import mention
from rolltop.ui.composer.composer import Composer
from rolltop.ui.composer.draft import Attachment, Draft, as_message
from rolltop.ui.widgets.tasks import LatestTask, spawn
from rolltop.workspace.files.encoding import decode
from rolltop.workspace.files.read_write import FileError
from rolltop.workspace.processes.supervisor import Supervisor

MOST_FILES, MOST_HISTORY = 20, 50
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
LARGEST_TEXT = 2_000_000


class DraftSender(QObject):
    def __init__(self, composer: Composer) -> None:
        super().__init__(composer)
        self._composer = composer
        self.before_sending: Callable[[Session, str], Awaitable[None]] | None = None  # gets the typed text
        self._in_order = asyncio.Lock()
        self._loading_history = LatestTask()
        composer.editor.image_given.connect(lambda image: spawn(self._attach_image(image)))

    async def attach(self, paths: list[Path], root: Path | None, legacy_encoding: str, supervisor: Supervisor) -> None:
        """Attaches files, and then reports those that failed. One in the workspace, bar an image, becomes a mention."""
        if len(paths) > MOST_FILES:
            raise RolltopError(f"Attach up to {MOST_FILES} files at a time, or drop their folder instead.")
        errors = []
        for path in paths:
            if root and path.suffix.lower() not in IMAGE_SUFFIXES and path.resolve().is_relative_to(root):
                space = " " if self._composer.editor.text()[-1:].strip() else ""
                self._composer.editor.insertPlainText(space + mention(path.resolve().relative_to(root).as_posix()))
                continue
            try:
                for attachment in await read_attachments(path, legacy_encoding, supervisor):
                    self._composer.attach(attachment)
            except RolltopError as error:
                errors.append(str(error))
        if errors:
            raise RolltopError(" ".join(errors))

    async def send(self, session: Session, draft: Draft, queue: bool) -> None:
        try:
            require_fitting(draft.text)
            async with self._in_order:
                put = session.blobs.put
                images = [Image(await asyncio.to_thread(put, one.data), one.mime, one.name) for one in draft.images]
                if self.before_sending:
                    await self.before_sending(session, draft.typed)
                session.tell(Send(draft.text, tuple(images), queue))
        except RolltopError:
            self._composer.put_back(draft)
            raise
        self._composer.editor.history = _recent([*self._composer.editor.history, draft.typed])

    def run_command(self, session: Session, draft: Draft) -> None:
        """Runs a draft that is a command. Its attachments stay in the composer, for the next message."""
        self._composer.put_back(Draft(attachments=draft.attachments))
        self._composer.editor.history = _recent([*self._composer.editor.history, draft.typed])
        session.tell(RunShell(draft.command or ""))

    def take_back(self, session: Session, message: Pending) -> None:
        """Moves a pending message back to the composer, so that the model never gets half of an edit."""
        if message not in session.pending:  # its row goes only once that is stored
            return
        images = (Attachment(one.name, data=session.blobs.get(one.blob), mime=one.mime) for one in message.images)
        self._composer.put_back(Draft.of_message(message.text) + Draft(attachments=tuple(images)))
        session.tell(EditPending(message.id, None))
        self._composer.setFocus()

    def load_history(self, session: Session) -> None:
        """Adds a session's prompts to the editor's history, ahead of those of the sessions shown before it."""

        async def recall() -> None:
            prompts = await asyncio.to_thread(_prompts, session)
            self._composer.editor.history = _recent(self._composer.editor.history + prompts)

        self._loading_history.start(recall())

    async def _attach_image(self, image: QImage) -> None:
        self._composer.attach(await asyncio.to_thread(encode_image, image, "Pasted image"))


def _prompts(session: Session) -> list[str]:
    newest = zip(range(MOST_HISTORY), session.branch().entries_of(User), strict=False)
    return [as_message(entry.body.text) for _, entry in newest][::-1]


def _recent(prompts: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(str.strip, reversed(prompts))))[:MOST_HISTORY][::-1]


async def read_attachments(path: Path, legacy_encoding: str, supervisor: Supervisor) -> list[Attachment]:
    """Returns a file as text or as an image, and a PDF as its text and an image of each scanned page."""
    try:
        data = await asyncio.to_thread(_load, path)
        if not pdf.is_pdf(path.name, data):
            return [await asyncio.to_thread(_text_or_image, path, data, legacy_encoding)]
        excerpt = await pdf.read_pdf(data, pdf.ATTACHED, supervisor)
    except (FileError, ImageError, pdf.PdfError) as error:
        raise RolltopError(f"{path.name} {error}") from None
    scans = [Attachment(f"{path.name}, page {p.number}", data=p.image, mime=p.mime) for p in excerpt.pages if p.image]
    return [Attachment(excerpt.title(path.name), excerpt.text), *scans]


def encode_image(image: QImage, name: str) -> Attachment:
    buffer = QBuffer()
    QImageWriter(buffer, b"png").write(image)
    try:
        return _image(name, bytes(buffer.data().data()))
    except ImageError as error:
        raise RolltopError(f"{name} {error}") from None


def _load(path: Path) -> bytes:
    if not path.is_file():
        raise FileError("is not a file, so it cannot be attached.")
    try:
        with path.open("rb") as file:
            return file.read(min(path.stat().st_size, pdf.MAX_BYTES) + 1)
    except OSError as error:
        raise FileError(f"cannot be read: {error.strerror}.") from error


def _image(name: str, data: bytes) -> Attachment:
    image = prepare_image(data)
    return Attachment(name, data=image.data, mime=image.mime)


def _text_or_image(path: Path, data: bytes, legacy_encoding: str) -> Attachment:
    if path.suffix.lower() in IMAGE_SUFFIXES or IMAGE_SIGNATURE.match(data):
        return _image(path.name, data)
    if len(data) > LARGEST_TEXT:
        raise FileError("is over 2 MB. Open its folder instead, and the model can read it in parts.")
    decoded = decode(data, legacy_encoding)
    if decoded is None:
        raise FileError("is not text, an image or a PDF, so it cannot be attached.")
    return Attachment(path.name, well_formed(notebook_text(decoded.text) if is_notebook(path.name) else decoded.text))
