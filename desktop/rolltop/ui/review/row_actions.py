"""Carries out the review's actions on the row, the hunk or the file at the cursor."""

from collections.abc import Callable
from functools import partial

from rolltop.agent.review.notes import Comment, Quoted
from rolltop.core.errors import RolltopError
from rolltop.ui.review.comment_editor import CommentEditor
from rolltop.ui.review.diff_view import DiffsView
from rolltop.ui.review.edits import ReviewEdits
from rolltop.ui.review.rows import Row
from rolltop.ui.review.sheet import Position
from rolltop.ui.review.shown_file import ShownFile
from rolltop.ui.review.state import ReviewState


class RowActions:
    """Made for one action, at the place where the cursor is then. `open_path` takes a path and a line."""

    def __init__(
        self,
        state: ReviewState,
        edits: ReviewEdits,
        view: DiffsView,
        editor: CommentEditor,
        open_path: Callable[[str, int], object],
    ) -> None:
        self._state, self._edits, self._view, self._editor, self._open_path = state, edits, view, editor, open_path
        self._sheet, pinned = view.sheet, view.pinned
        if view.current != view.selection.cursor and not (pinned and pinned.at == view.selection.cursor):
            view.move_cursor(view.current)
        self._at = view.selection.cursor
        self._file, self._row = self._sheet.files[self._at.file], self._sheet[self._at]

    def run(self, name: str) -> None:
        file, edits = self._file, self._edits
        actions: dict[str, Callable[[], object]] = {
            "next": partial(self._go_to_hunk, 1),
            "previous": partial(self._go_to_hunk, -1),
            "next-file": partial(self._go_to_file, 1),
            "previous-file": partial(self._go_to_file, -1 if self._at.row == 0 else 0),
            "comment": self._comment,
            "edit": self._comment,
            "delete": self._revert,
            "stage": partial(self._on_hunk, edits.stage),
            "stage-file": partial(edits.stage, file, None),
            "revert": self._revert,
            "revert-file": partial(edits.revert, file, None),
            "undo": self._undo,
            "seen": self._toggle_seen,
            "fold": self._fold,
            "more": self._expand,
            "all": partial(self._expand, whole=True),
            "open": self._open,
            "enter": self._fold if self._row.kind == "header" else self._expand if self._row.hidden else self._comment,
        }
        actions[name]()

    def _on_hunk(self, act: Callable[[ShownFile, int | None], None]) -> None:
        """On its header, and in a new or deleted file, the hunk is the file."""
        read, row = self._file.comparison, self._row
        if row.kind == "header" or (self._file.listed.change in ("created", "deleted") and row.is_code):
            act(self._file, None)
        elif read and not read.located and row.hunk >= 0:
            raise RolltopError(f"{self._file.listed.label} can be staged or reverted only as a whole.")
        elif row.hunk >= 0:
            act(self._file, row.hunk)

    def _revert(self) -> None:
        if self._row.comment:
            self._edits.remove_comments([self._row.comment])
        else:
            self._on_hunk(self._edits.revert)

    def _undo(self) -> None:
        if undos := self._file.undos:
            hunk = None if None in undos else self._row.hunk if self._row.hunk in undos else list(undos)[-1]
            self._edits.undo(self._file, hunk)

    def _comment(self) -> None:
        comment: Comment | None = self._row.comment if self._view.selection.is_empty else None
        if not comment or comment is not self._sheet.editing:
            lines = self._view.selection.quoted(self._sheet) or self._changed_lines()
            self._editor.finish()
            self._editor.edit(comment or self._edits.add_comment(self._file, lines))

    def _changed_lines(self) -> list[Quoted]:
        """The changed lines of the hunk whose bar the cursor is on."""
        read = self._file.comparison
        if not (read and _heads_a_hunk(self._row)):
            return []
        changes = [read.changes[number] for number in read.hunks[self._row.hunk]]
        return [(sign, line) for one in changes for sign, lines in (("-", one.old), ("+", one.new)) for line in lines]

    def _toggle_seen(self) -> None:
        self._edits.toggle_seen(self._file)
        self._view.reveal(Position(self._at.file, 0))

    def _fold(self) -> None:
        self._view.note_place()
        self._file.folded = not self._file.folded
        self._state.update([self._file])
        self._view.reveal(Position(self._at.file, 0))

    def _expand(self, whole: bool = False) -> None:
        row, bars = self._row, [one for _, one in self._sheet.rows(self._at.file).firsts() if one.kind == "bar"]
        if not whole:
            bars = [row] if row.hidden else bars[row.hunk : row.hunk + 2] if row.hunk >= 0 else bars
        self._view.note_place()
        for bar in bars:
            self._file.expand(bar.hidden, whole)
        self._state.update([self._file])
        if row.kind == "bar":  # the cursor stays on it, so that the key can be pressed again
            rows = self._sheet.rows(self._at.file).firsts()
            index = next((index for index, one in rows if one.kind == "bar" and one.hunk == row.hunk), None)
            self._view.move_cursor(self._view.selection.cursor if index is None else Position(self._at.file, index))

    def _open(self) -> None:
        row, read = self._row, self._file.comparison
        first = read.changes[0].new.start if read and read.changes else -1
        line = row.new if row.new >= 0 else row.change.new.start if row.change else first
        self._open_path(self._file.listed.path, line + 1)

    def _go_to_file(self, step: int) -> None:
        self._view.jump_to(Position(max(0, min(self._at.file + step, len(self._sheet.files) - 1)), 0))

    def _go_to_hunk(self, step: int) -> None:
        """A file that shows no hunks is a stop of its own."""
        for file in range(self._at.file, len(self._sheet.files) if step > 0 else -1, step):
            stops = [index for index, row in self._sheet.rows(file).firsts() if _heads_a_hunk(row)] or [0]
            for at in [Position(file, index) for index in stops][::step]:
                if at > self._at if step > 0 else at < self._at:
                    self._view.jump_to(at)
                    return


def _heads_a_hunk(row: Row) -> bool:
    return row.kind == "bar" and row.hunk >= 0
