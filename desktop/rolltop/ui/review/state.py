"""One session's review: its scope, its files as far as they are read, and its notes. It holds no widget."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from PySide6.QtCore import QObject, Signal

from rolltop.agent.review.actions import ReviewActions
from rolltop.agent.review.files import Comparison, ListedFile, Scope
from rolltop.agent.review.notes import ReviewNotes, load_notes, save_notes
from rolltop.agent.review.reader import Listing, ReviewReader, Status
from rolltop.agent.session import Session
from rolltop.core.errors import RolltopError
from rolltop.ui.review.shown_file import ShownFile
from rolltop.ui.widgets.tasks import spawn

FIRST_BATCH, BATCH, BATCH_BYTES = 4, 40, 2 << 20
MOST_BYTES = 80 << 20  # past that, a file is read only when it comes into view
FEW_NAMES = 100


class ReviewState(QObject):
    """`changing` comes just before `files` or their rows change, so that a view can note its place."""

    changing = Signal()
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.reader = session, ReviewReader(session)
        self.actions = ReviewActions(self.reader)
        self.scope, self.scope_was_chosen = Scope(), False
        self.files: list[ShownFile] = []
        self.listing: Listing | None = None
        self.trouble = ""
        self.notes = ReviewNotes()
        self.in_view = ""  # the label from which files are read first
        self._notes_are_read = self._due = self._unsaved = False
        self._loading: asyncio.Task[object] | None = None
        self._acting, self._saving = asyncio.Lock(), asyncio.Lock()

    @property
    def busy(self) -> bool:
        return self._acting.locked() or bool(self._loading and not self._loading.done())

    def show_scope(self, scope: Scope) -> None:
        if scope != self.scope:
            self.release()
            self.scope, self.in_view = scope, ""
        self.refresh()

    def refresh(self) -> None:
        self._due = True
        if not self.busy:
            self._loading = spawn(self._load_while_due())

    def release(self) -> None:
        """Lets go of the files. The notes stay."""
        self._stop_loading()
        self.changing.emit()
        self.files, self.listing, self.trouble = [], None, ""
        self.changed.emit()

    def look_at(self, label: str) -> None:
        moved, self.in_view = label != self.in_view, label
        if moved and not self.busy and self._unread(self.files, BATCH):
            self.refresh()

    @asynccontextmanager
    async def acting(self) -> AsyncIterator[None]:
        """Actions take turns, and nothing is read meanwhile. Afterwards, whatever happened, the review refreshes."""
        try:
            async with self._acting:
                self._stop_loading()
                yield
        finally:
            self.refresh()

    def update(self, files: Sequence[ShownFile], comparisons: Sequence[Comparison] = ()) -> None:
        """Shows these files anew, with these comparisons if there are any."""
        self.changing.emit()
        self._take(files, comparisons)
        self.changed.emit()

    def notes_changed(self, *files: ShownFile) -> None:
        self.update(files)
        self.save_notes()

    def save_notes(self) -> None:
        if not self._unsaved and self._notes_are_read:
            self._unsaved = True
            spawn(self._save_notes(), lasting=True)

    async def read_stagings(self, files: Sequence[ShownFile], status: Status | None = None) -> None:
        if not (repository := self.reader.repository) or not files:
            return
        if status is None:
            names = [name for file in files for name in self.reader.names_of(file.listed)]
            status = await repository.status(names if len(names) <= FEW_NAMES else ()) if names else {}
        due = [
            (file, read)
            for file in files
            if (read := file.comparison)
            and (file.staging_is_for is not read or file.staging.entries != self.reader.entries_of(read.listed, status))
        ]
        for start in range(0, len(due), BATCH):
            batch = due[start : start + BATCH]
            stagings = await self.reader.stagings([read for _, read in batch], status)
            for (file, read), staging in zip(batch, stagings, strict=True):
                file.staging, file.staging_is_for = staging, read
            self.update(())

    def _stop_loading(self) -> None:
        if self._loading:
            self._loading.cancel()
            self._loading = None

    async def _save_notes(self) -> None:
        async with self._saving:
            self._unsaved = False
            try:
                await asyncio.to_thread(save_notes, self.reader.workspace.home, self.session.id, self.notes.encoded())
            except OSError as error:
                raise RolltopError(f"Your comments cannot be saved: {error.strerror}. Send them soon.") from error

    async def _load_while_due(self) -> None:
        if not self._notes_are_read:
            self.notes = await asyncio.to_thread(load_notes, self.reader.workspace.home, self.session.id)
            self._notes_are_read = True
        while self._due:
            self._due = False
            try:
                await self._load()
            except RolltopError as error:
                self.changing.emit()
                self.files, self.listing, self.trouble = [], Listing([]), str(error)
                self.changed.emit()

    async def _load(self) -> None:
        listing = await self.reader.listing(self.scope)
        if not (listing.files or self.scope_was_chosen or self.scope.of_git or self.files) and self.reader.repository:
            with suppress(RolltopError):  # a session that has changed nothing shows what is uncommitted, if anything is
                if (uncommitted := await self.reader.listing(Scope("uncommitted"))).files:
                    self.scope, listing = Scope("uncommitted"), uncommitted
        files = await self._merged(listing)
        first = self._unread(files, FIRST_BATCH)
        comparisons = await self._compared(first) if first else []
        self.changing.emit()
        self._take(first, comparisons)
        self.files, self.listing, self.trouble = files, listing, ""
        self.changed.emit()
        with suppress(RolltopError):  # without git there is nothing to stage, and all else works
            await self.read_stagings(first, listing.status)
        while batch := self._unread(self.files, BATCH):
            self.update(batch, await self._compared(batch))
        with suppress(RolltopError):
            await self.read_stagings(self.files, listing.status)

    async def _compared(self, files: list[ShownFile]) -> list[Comparison]:
        return await self.reader.compare([file.unread or file.listed for file in files])

    async def _merged(self, listing: Listing) -> list[ShownFile]:
        """A file that was reverted here keeps its place and its hunks. Or another would move under the button."""
        known = {file.listed.path: file for file in self.files if not file.commented_only}
        held = [file for file in known.values() if file.undos]
        stamps = await asyncio.to_thread(lambda: [self.reader.stamp_of(file.listed.path) for file in held])
        for file, stamp in zip(held, stamps, strict=True):
            if stamp != file.listed.stamp or (self.listing and self.listing.commit != listing.commit):
                file.undos, file.unread = {}, file.listed
        files = {path: file for path, file in known.items() if file.undos}
        for listed in listing.files:
            if listed.path not in files:
                files[listed.path] = file = known.get(listed.path) or ShownFile(listed)
                file.unread = listed if file.unread or listed != file.listed else None
        labels = {file.listed.label for file in files.values()}
        others = sorted({comment.path for comment in self.notes.comments} - labels)
        kept = {file.listed.path: file for file in self.files if file.commented_only}
        extra = [kept.get(path) or ShownFile(ListedFile(path, path, "modified"), True) for path in others]
        self._take([file for file in extra if file.listed.path not in kept], ())
        return [*sorted(files.values(), key=lambda file: file.listed.label), *extra]

    def _take(self, files: Sequence[ShownFile], comparisons: Sequence[Comparison]) -> None:
        for file, comparison in zip(files, comparisons, strict=False):
            file.comparison, file.listed, file.unread = comparison, comparison.listed, None
        seen = set(self.notes.seen) if files else set()
        for file in files:
            if (now := bool(file.comparison and file.comparison.fingerprint in seen)) != file.seen:
                file.seen = file.folded = now
            file.comments = [comment for comment in self.notes.comments if comment.path == file.listed.label]
            file.changed()

    def _unread(self, files: list[ShownFile], most: int) -> list[ShownFile]:
        if not any(file.unread for file in files):
            return []
        start = next((at for at, file in enumerate(files) if file.listed.label == self.in_view), 0)
        held = sum(file.comparison.size for file in files if file.comparison)
        wanted = files[start:] + files[:start] if held < MOST_BYTES else files[max(0, start - 2) : start + BATCH]
        batch, size = [], 0
        for file in (file for file in wanted if file.unread):
            batch.append(file)
            size += file.unread.stamp[1] if file.unread and file.unread.stamp else 0
            if len(batch) == most or size > BATCH_BYTES:
                break
        return batch
