"""What the agent changed, by tool or by command, in one turn or in the whole session."""

import sys

from rolltop.core.diffs import FileDiff
from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.store.branch import Branch
from rolltop.workspace.checkpoints.diffs import diffs_of, visible
from rolltop.workspace.checkpoints.keeper import Keeper
from rolltop.workspace.checkpoints.states import Change
from rolltop.workspace.checkpoints.undo import by_path, state_now
from rolltop.workspace.checkpoints.vault import explained


class Reviewed(Record, frozen=True):
    """A file is `reverted` when it is as it was before, and `edited` when it is neither so nor as the agent left it."""

    diff: FileDiff
    reverted: bool = False
    edited: bool = False


def review(keeper: Keeper, branch: Branch, turn: int | None, legacy: str) -> list[Reviewed]:
    """`turn` is the id of a prompt. Blocks."""
    histories = by_path(changes_of(keeper, branch, turn)).items()
    net = visible(Change(path, h[0].before, h[-1].after) for path, h in histories if h[0].before != h[-1].after)
    with explained(keeper.folder):
        diffs = list(diffs_of(net, keeper.vault, legacy))
    states = [state_now(keeper.root, change.path, change.after) for change in net]
    return [
        Reviewed(diff, now == change.before, now not in (change.before, change.after))
        for change, diff, now in zip(net, diffs, states, strict=True)
    ]


def changes_of(keeper: Keeper, branch: Branch, turn: int | None) -> list[Change]:
    if turn is None:
        return keeper.changes(0)
    end = _next_prompt(branch, turn)
    return [change for change in keeper.changes(turn) if change.at < end and change.at in branch and not change.undo]


def _next_prompt(branch: Branch, turn: int) -> int:
    end = sys.maxsize
    for entry in branch.prompts():
        if entry.id == turn:
            return end
        end = entry.id
    raise RolltopError(f"Entry {turn} is not a prompt of this branch. `rolltop history` lists them.")
