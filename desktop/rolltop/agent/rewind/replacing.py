"""Plans to give files content that the user has chosen, as steps that checkpoints can take and take back."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.workspace.checkpoints import databases
from rolltop.workspace.checkpoints.checkpointer import Checkpointer
from rolltop.workspace.checkpoints.diffs import label
from rolltop.workspace.checkpoints.planning import RestorePlan
from rolltop.workspace.checkpoints.restore import state_now
from rolltop.workspace.checkpoints.snapshot_store import checkpoint_errors
from rolltop.workspace.checkpoints.states import PathChange, PathState


class Replacement(Record, frozen=True):
    """If `path` is still as `expected`, it becomes like the file or link `source`, or is deleted if there is none."""

    path: str
    expected: PathState | None
    source: Path | None
    same_mode: bool = False


def plan_replacements(checkpointer: Checkpointer, replacements: Sequence[Replacement]) -> RestorePlan:
    """Call it from a worker thread."""
    return RestorePlan([_step(checkpointer, one) for one in replacements])


def _step(checkpointer: Checkpointer, one: Replacement) -> PathChange:
    root, name = checkpointer.root, label(one.path)
    now = state_now(root, one.path)
    if now != one.expected and state_now(root, one.path, one.expected) != one.expected:
        raise RolltopError(f"{name} has changed since it was shown, so nothing was done. Look again.")
    if now and now.kind not in ("file", "link"):
        raise RolltopError(f"{name} is not a file that can be saved first, so it was left alone.")
    if now and databases.is_database(root / one.path) and (users := databases.programs_using({root / one.path})):
        raise RolltopError(f"{name} is open in {users[root / one.path]}, so it was left alone. Close it there first.")
    if not one.source:
        return PathChange(one.path, now, None)
    with checkpoint_errors(checkpointer.folder), checkpointer.store.transaction():
        then = checkpointer.store.snapshot(str(one.source), one.source.lstat())
    if then and now and then.kind == now.kind == "file":
        # Git knows only whether a file can be run, so a private file stays private.
        runs = (now.mode & 0o444) >> 2 if then.mode & 0o100 else 0
        same = one.same_mode or bool(runs) == bool(now.mode & 0o100)
        then = replace(then, mode=now.mode if same else now.mode & ~0o111 | runs, inode=now.inode)
    return PathChange(one.path, now, then)
