"""What a review shows: its scope, the files that it lists, and each file's comparison."""

from bisect import bisect_left, bisect_right
from typing import Literal

from rolltop.core.record import Record
from rolltop.workspace.checkpoints.states import PathChange, PathState
from rolltop.workspace.files.diffing import LineChange
from rolltop.workspace.review.lines import Lines, Located, touching
from rolltop.workspace.review.repository_files import Blob, StatusEntry

StageState = Literal["", "unstaged", "partly", "staged"]  # empty if there is nothing to stage
RevertState = Literal["", "reverted", "changed"]  # `changed` is since, by someone else or a later turn


class Scope(Record, frozen=True):
    """`turn` is the prompt that started one. `base` is the branch to compare with, if it is not the usual one."""

    kind: Literal["turn", "session", "uncommitted", "branch"] = "session"
    turn: int | None = None
    base: str = ""

    @property
    def of_git(self) -> bool:
        return self.kind in ("uncommitted", "branch")


class ListedFile(Record, frozen=True):
    """A changed file that has not been read yet. While two listings of it are equal, so are its comparisons.

    `path` and `was`, its path before a rename, are as in checkpoints. It is listed either for a `recorded` change, or
    because it differs from git's `base`.
    """

    path: str
    label: str
    change: Literal["created", "modified", "deleted", "renamed"]
    stamp: tuple[int, ...] = ()
    recorded: PathChange | None = None
    base: Blob | None = None
    was: str = ""
    conflict: bool = False


class Comparison(Record, frozen=True):
    """A file's two versions, and what is on disk `now`. `hunks` are ranges of `changes`, which are `located` on disk.

    With no `current` lines, only the whole file can be reverted or staged. `fingerprint` stands for all that is shown.
    """

    listed: ListedFile
    now: PathState | None
    fingerprint: str
    note: str = ""
    before: Lines | None = None
    after: Lines | None = None
    current: Lines | None = None
    changes: list[LineChange] = []
    hunks: list[range] = []
    located: list[Located] = []
    added: int = 0
    removed: int = 0
    state: RevertState = ""

    @property
    def size(self) -> int:
        """About how many bytes of memory its lines take."""
        lines = sum(len(side.raw) for side in (self.before, self.after) if side)
        return 60 * lines + (2 * self.now.size if lines and self.now else 40 * lines)

    def state_of(self, hunk: int) -> RevertState:
        if not self.located:
            return self.state
        states = {self.located[number].state for number in self.hunks[hunk]}
        return "" if states == {"new"} else "reverted" if states == {"old"} else "changed"


class Staging(Record, frozen=True):
    """What the index has of a file, whose `entries` are by git's name; a rename has two.

    `changes` lead from `head` to the file on disk, and are `located` in the `index`.
    """

    entries: dict[str, StatusEntry]
    head: Lines | None = None
    index: Lines | None = None
    disk: Lines | None = None
    changes: list[LineChange] = []
    located: list[Located] = []

    @property
    def state(self) -> StageState:
        entries = self.entries.values()
        if not entries or any(entry.conflict for entry in entries):
            return ""
        if not any(entry.unstaged for entry in entries):
            return "staged"
        return "partly" if any(entry.head != entry.index for entry in entries) else "unstaged"

    def within(self, file: Comparison, hunk: int) -> list[int]:
        """Those of `changes` that are in a hunk of the file as it is shown."""
        if not file.located or file.state_of(hunk):
            return []
        first, last = (file.located[file.hunks[hunk][end]].place for end in (0, -1))
        assert first is not None and last is not None
        span = range(first.start, last.stop)
        start = bisect_left(self.changes, span.start, key=lambda change: change.new.stop)
        stop = bisect_right(self.changes, span.stop, key=lambda change: change.new.start)
        return [number for number in range(start, stop) if touching(self.changes[number].new, span)]

    def state_of(self, file: Comparison, hunk: int) -> StageState:
        states = {self.located[number].state for number in self.within(file, hunk)}
        return "" if not states else "staged" if states == {"new"} else "unstaged" if states == {"old"} else "partly"
