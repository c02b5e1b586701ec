"""Lists what the agent changed, by tool or by command: in one call, in one turn or in the whole session."""

import sys
from collections.abc import Iterable

from msgspec.structs import replace

from rolltop.core.diffs import FileDiff
from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.store.branch import Branch
from rolltop.workspace.checkpoints.checkpointer import Checkpointer
from rolltop.workspace.checkpoints.diffs import diffs_of, label, visible
from rolltop.workspace.checkpoints.large_files import LARGE
from rolltop.workspace.checkpoints.planning import by_path
from rolltop.workspace.checkpoints.recorder import Moment
from rolltop.workspace.checkpoints.restore import state_now
from rolltop.workspace.checkpoints.snapshot_store import checkpoint_errors
from rolltop.workspace.checkpoints.states import PathChange
from rolltop.workspace.secrets.file_kinds import is_secret
from rolltop.workspace.secrets.placeholder import MASK
from rolltop.workspace.secrets.placeholder_writes import WrittenFile, spoiled_files
from rolltop.workspace.workspace import Workspace

MOST_DIFFS, LARGEST_DIFFED = 50, 400_000  # bytes, of both sides
UNATTRIBUTED = "Changed while a command ran, perhaps by you"


class ReviewedFile(Record, frozen=True):
    """A file is `reverted` when it is as it was before, and `edited` when it is neither so nor as the agent left it."""

    diff: FileDiff
    reverted: bool = False
    edited: bool = False


def read_changes(checkpointer: Checkpointer, branch: Branch, turn: int | None, legacy: str) -> list[ReviewedFile]:
    """Reads the changes of the turn that the prompt `turn` started, or else all. Call it from a worker thread."""
    net = net_changes(checkpointer, branch, turn)
    states = [state_now(checkpointer.root, change.path, change.before, change.after) for change in net]
    return [
        ReviewedFile(diff, now == change.before, now not in (change.before, change.after))
        for change, diff, now in zip(net, _diffs(checkpointer, net, legacy), states, strict=True)
    ]


def net_changes(checkpointer: Checkpointer, branch: Branch, turn: int | None) -> list[PathChange]:
    return _net(changes_of(checkpointer, branch, turn))


def diffs_at(checkpointer: Checkpointer, entry: int, workspace: Workspace) -> tuple[FileDiff, ...]:
    """What the call after that entry changed. The diffs go into the log, so they are few and hold no secret."""
    with checkpoint_errors(checkpointer.folder):
        changes = checkpointer.store.changes(checkpointer.session, entry)
    net = _net(change for change in changes if change.at == entry and change.origin in ("call", "unknown"))[:MOST_DIFFS]
    if net:
        workspace.scan_secrets()  # the command may have made a file of them
    return tuple(
        replace(diff, patch="", note="Secret")
        if is_secret(workspace.root / diff.path)
        else workspace.masks.apply_to_diff(diff)
        for diff in _diffs(checkpointer, net, workspace.settings.legacy_encoding, LARGEST_DIFFED)
    )


def put_back_placeholders(checkpointer: Checkpointer, since: int, now: Moment, workspace: Workspace) -> list[str]:
    """Takes back the changes, from the entry `since` on, that wrote a mask's placeholder. Returns their files."""
    with checkpoint_errors(checkpointer.folder):
        changes = checkpointer.store.changes(checkpointer.session, since)
        net = _net(change for change in changes if change.origin != "rewind")
        written = {
            change.path: WrittenFile(checkpointer.content(change.before), after, change.origin != "unknown")
            for change in net
            if change.after
            and change.after.size <= LARGE
            and not (change.before and change.before.kind == "out")
            and MASK.encode() in (after := checkpointer.content(change.after) or b"").replace(b"\0", b"")
        }
    spoiled = spoiled_files(workspace.masks, workspace.root, written)
    steps = [PathChange(change.path, change.after, change.before) for change in net if change.path in spoiled]
    failures = checkpointer.restore(now, steps, "call") if steps else {}
    return [label(step.path) for step in steps if step.path not in failures]


def changes_of(checkpointer: Checkpointer, branch: Branch, turn: int | None) -> list[PathChange]:
    """A file counts from the agent's first change to it. Before that, the user may have reverted their own work."""
    if turn is None:
        kept, touched = [], set()
        for change in checkpointer.changes(0):
            if change.origin != "rewind" or change.path in touched:
                touched.add(change.path)
                kept.append(change)
        return kept
    end = _next_prompt(branch, turn)
    return [one for one in checkpointer.changes(turn) if one.at < end and one.at in branch and one.origin != "rewind"]


def _diffs(checkpointer: Checkpointer, net: list[PathChange], legacy: str, largest: int = LARGE) -> list[FileDiff]:
    with checkpoint_errors(checkpointer.folder):
        diffs = list(diffs_of(net, checkpointer.store, legacy, largest=largest))
    return [
        replace(diff, note=". ".join(filter(None, [UNATTRIBUTED, diff.note]))) if change.origin == "unknown" else diff
        for change, diff in zip(net, diffs, strict=True)
    ]


def _net(changes: Iterable[PathChange]) -> list[PathChange]:
    """One change for each file, from its first state to its last. Its origin is unknown if any step's is."""
    return visible(
        PathChange(path, steps[0].before, steps[-1].after, origin="unknown" if doubted else "call")
        for path, steps in by_path(changes).items()
        for doubted in [any(step.origin == "unknown" for step in steps)]
        if steps[0].before != steps[-1].after
    )


def _next_prompt(branch: Branch, turn: int) -> int:
    end = sys.maxsize
    for entry in branch.prompts():
        if entry.id == turn:
            return end
        end = entry.id
    raise RolltopError(f"Entry {turn} is not a prompt of this branch. `rolltop history` lists them.")
