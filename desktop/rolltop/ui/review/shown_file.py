"""One file of the review: what is known of it, what the user has done with it, and its rows."""

from collections.abc import Iterator

from rolltop.agent.review.actions import Reverted
from rolltop.agent.review.files import Comparison, ListedFile, RevertState, StageState, Staging
from rolltop.agent.review.notes import Comment
from rolltop.ui.review.rows import Block, FileRows, Row
from rolltop.workspace.files.diffing import CONTEXT
from rolltop.workspace.review.lines import Lines

STEP = 20  # lines that one expansion shows at each end of a gap
ELSEWHERE = "It has no change here, but your comment is kept"


class ShownFile:
    """It is shown as `listed` until it has been read again as `unread` lists it. Call `changed` after a change."""

    def __init__(self, listed: ListedFile, commented_only: bool = False) -> None:
        self.listed, self.commented_only = listed, commented_only
        self.unread = None if commented_only else listed
        self.comparison: Comparison | None = None
        self.staging = Staging({})
        self.staging_is_for: Comparison | None = None
        self.undos: dict[int | None, Reverted] = {}  # by hunk, and None for the file. With any, it stays as shown
        self.comments: list[Comment] = []
        self.seen = self.folded = False
        self.digits = 3  # of its longest line number
        self._expanded: list[range] = []  # unchanged lines of the old version, which an edit does not move
        self._rows: FileRows | None = None
        self._counts: tuple[int, int] | None = None

    @property
    def reverted(self) -> bool:
        file = self.comparison
        if not file or (None in self.undos and not self.listed.recorded) or file.state == "reverted":
            return bool(file)
        return self.listed.change == "modified" and bool(file.located) and all(a.state == "old" for a in file.located)

    @property
    def counts(self) -> tuple[int, int]:
        """The lines added and removed, apart from those that were reverted."""
        if self._counts is None:
            file, self._counts = self.comparison, (0, 0)
            if file and not self.reverted:
                back = [one for one, at in zip(file.changes, file.located, strict=False) if at.state == "old"]
                added, removed = sum(len(one.new) for one in back), sum(len(one.old) for one in back)
                self._counts = file.added - added, file.removed - removed
        return self._counts

    @property
    def weight(self) -> int:
        """About how many rows it has, for the scroll bar."""
        file = self.comparison
        if self.folded or not file:
            return 2 if self.folded else 8
        return 3 + file.added + file.removed + 8 * len(file.hunks) + sum(map(len, self._expanded))

    def side(self, old: bool) -> Lines | None:
        return (self.comparison.before if old else self.comparison.after) if self.comparison else None

    def text(self, old: bool, line: int) -> str:
        side = self.side(old)
        return side.text[line].rstrip("\r\n") if side and 0 <= line < len(side.text) else ""

    def revert_state(self, hunk: int) -> RevertState:
        return "reverted" if self.reverted else self.comparison.state_of(hunk) if self.comparison else ""

    def stage_state(self, hunk: int | None) -> StageState:
        if hunk is None:
            return self.staging.state
        return self.staging.state_of(self.staging_is_for, hunk) if self._staging_fits and self.staging_is_for else ""

    def changed(self) -> None:
        self._rows = self._counts = None
        self.digits = max(3, *(len(str(len(side.text))) if (side := self.side(old)) else 0 for old in (True, False)))

    def expand(self, gap: range, whole: bool = False) -> None:
        """Shows more of a gap, which is a range of the old version's lines, at each end that has a hunk beside it."""
        side = self.side(True)
        if whole or not side or len(gap) <= 2 * STEP + CONTEXT:
            self._expanded.append(gap)
        else:
            self._expanded += [gap[:STEP]] * (gap.start > 0) + [gap[-STEP:]] * (gap.stop < len(side.text))
        self.changed()

    def rows(self, split: bool) -> FileRows:
        if self._rows is None or self._rows.split != split:
            self._rows = self._made_rows(split)
        return self._rows

    @property
    def _staging_fits(self) -> bool:
        return bool(self.comparison and self.staging_is_for and self.comparison.changes is self.staging_is_for.changes)

    def _made_rows(self, split: bool) -> FileRows:
        file, header = self.comparison, Block.of(Row("header"))
        if self.folded:
            return FileRows([header], split)
        note = ELSEWHERE if self.commented_only else "Reading…" if not file else file.note
        starts = [(one, one.found_in(file) if file else None) for one in self.comments]
        for comment, start in starts:
            comment.start = comment.start if start is None else start
        placed = [comment for comment, start in starts if start is not None]
        blocks = [header, *[Block.of(Row("note", text=note))] * bool(note)]
        blocks += (Block.of(Row("comment", comment=comment)) for comment, start in starts if start is None)
        rows = FileRows([*blocks, *(self._body(file, split, placed) if file else ()), Block.of(Row("end"))], split)
        for comment in reversed(placed):
            rows.add_comment(comment)
        return rows

    def _body(self, file: Comparison, split: bool, comments: list[Comment]) -> Iterator[Block]:
        if not file.before:
            return
        whole = self.listed.change in ("created", "deleted") and not file.located
        old = new = 0
        for hunk, numbers in enumerate(file.hunks):
            for number in numbers:
                change = file.changes[number]
                same = range(old, change.old.start)
                if number > numbers[0]:
                    yield Block(Row("same", old, new, hunk), len(same))
                elif not whole:
                    yield from self._gap(same, new - old, hunk, comments)
                if split:
                    row = Row("change", change.old.start, change.new.start, hunk, change)
                    yield Block(row, max(len(change.old), len(change.new)))
                else:
                    yield Block(Row("change", change.old.start, -1, hunk, change), len(change.old))
                    yield Block(Row("change", -1, change.new.start, hunk, change), len(change.new))
                old, new = change.old.stop, change.new.stop
        if file.hunks:
            yield from self._gap(range(old, len(file.before.text)), new - old, len(file.hunks), comments)

    def _gap(self, same: range, shift: int, hunk: int, comments: list[Comment]) -> Iterator[Block]:
        """The unchanged lines before a hunk, or after the last, with a bar that stands for those not shown."""
        assert self.comparison
        is_last = hunk == len(self.comparison.hunks)
        start = min(same.stop, same.start + CONTEXT * (hunk > 0))
        stop = max(start, same.stop - CONTEXT * (not is_last))
        commented = [range(at := one.start - shift * (not one.old), at + len(one.checksums)) for one in comments]
        for shown in self._expanded + commented:
            if shown.start < stop and shown.stop > start:
                if shown.start - start <= stop - shown.stop:
                    start = min(stop, shown.stop)
                else:
                    stop = max(start, shown.start)
        yield Block(Row("same", same.start, same.start + shift, hunk - 1 if hunk else 0), start - same.start)
        if stop > start or not is_last:
            yield Block.of(Row("bar", stop, stop + shift, -1 if is_last else hunk, hidden=range(start, stop)))
        yield Block(Row("same", stop, stop + shift, hunk - is_last), same.stop - stop)
