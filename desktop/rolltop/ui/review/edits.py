"""What the user does to a file of the review: stage, revert, undo, mark as seen, and comment."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from rolltop.agent.review.files import Comparison
from rolltop.agent.review.notes import Comment, Quoted, comment_on, message_of, quote_of
from rolltop.core.errors import RolltopError
from rolltop.ui.review.shown_file import ShownFile
from rolltop.ui.review.state import ReviewState
from rolltop.ui.widgets.tasks import spawn


class ReviewEdits:
    """A `hunk` of None means the whole file. An action that waits its turn still applies to what was in view."""

    def __init__(self, state: ReviewState) -> None:
        self._state = state
        self._quoting: set[asyncio.Task[object]] = set()

    def stage(self, file: ShownFile, hunk: int | None) -> None:
        shown, was = file.comparison, file.stage_state(hunk)

        async def stage() -> None:
            async with self._acting_on(file, shown) as comparison:
                if file.stage_state(hunk) == was:
                    await self._state.actions.stage(comparison, file.staging, hunk, was != "staged")

        if was:
            spawn(stage(), lasting=True)

    def revert(self, file: ShownFile, hunk: int | None) -> None:
        shown, scope = file.comparison, self._state.scope

        async def revert() -> None:
            async with self._acting_on(file, shown) as comparison:
                done = file.reverted if hunk is None else file.revert_state(hunk) == "reverted"
                if not done and None not in file.undos:
                    file.undos[hunk] = await self._state.actions.revert(scope, comparison, hunk)
                    self._state.update([file], [await self._state.actions.seen_again(comparison)])

        if shown:
            spawn(revert(), lasting=True)

    def undo(self, file: ShownFile, hunk: int | None) -> None:
        shown = file.comparison

        async def undo() -> None:
            async with self._acting_on(file, shown) as comparison:
                if done := file.undos.get(hunk):
                    await self._state.actions.undo(comparison, done)
                    again = await self._state.actions.seen_again(comparison)
                    del file.undos[hunk]
                    self._state.update([file], [again])

        if hunk in file.undos:
            spawn(undo(), lasting=True)

    def toggle_seen(self, file: ShownFile) -> None:
        if file.comparison:
            notes, mark = self._state.notes, file.comparison.fingerprint
            notes.seen = [one for one in notes.seen if one != mark] + [mark] * (not file.seen)
            self._state.notes_changed(file)

    def add_comment(self, file: ShownFile, lines: Sequence[Quoted]) -> Comment:
        comparison, workspace = file.comparison, self._state.reader.workspace
        comment = comment_on(comparison, lines) if comparison else Comment(file.listed.label)

        async def quote(comparison: Comparison) -> None:
            comment.quote = await asyncio.to_thread(quote_of, comparison, lines, workspace)
            self._state.save_notes()

        if comparison:
            self._quoting.add(task := spawn(quote(comparison), lasting=True))
            task.add_done_callback(self._quoting.discard)
        self._state.notes.comments.append(comment)
        self._state.changing.emit()
        file.folded = False
        self._state.notes_changed(file)
        return comment

    def remove_comments(self, comments: Sequence[Comment]) -> None:
        state = self._state
        state.notes.comments = [one for one in state.notes.comments if one not in comments]
        state.notes_changed(*(file for file in state.files if file.comments))
        if any(file.commented_only for file in state.files):
            state.refresh()

    async def quoted(self) -> None:
        """Waits until each comment has its lines quoted."""
        await asyncio.gather(*self._quoting, return_exceptions=True)

    def take_message(self) -> str:
        """Removes the comments, and returns them as a prompt."""
        if not (comments := [one for one in self._state.notes.comments if one.text.strip()]):
            raise RolltopError("There are no comments to send. Click a line's number, or press C, to write one.")
        self.remove_comments(comments)
        return message_of(comments)

    @asynccontextmanager
    async def _acting_on(self, file: ShownFile, shown: Comparison | None) -> AsyncIterator[Comparison]:
        async with self._state.acting():
            now = file.comparison
            if not (now and shown and (now is shown or now.changes is shown.changes)):
                raise RolltopError(f"{file.listed.label} has changed since it was shown, so nothing was done.")
            try:
                yield now
            except RolltopError:
                file.unread = None if file.undos else file.listed  # it may have changed within one tick of the clock
                raise
            await self._state.read_stagings([file])
