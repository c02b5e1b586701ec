"""Finds the step of a session after which a check first fails, by running the check on earlier states in a copy."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from itertools import groupby

from msgspec.structs import replace

from rolltop.agent.checks.own_commands import OwnCommands
from rolltop.agent.checks.runs import Execution, judge, tail_of
from rolltop.agent.checks.scratch_copy import ScratchCopy
from rolltop.agent.checks.turn_files import own_changes
from rolltop.agent.rewind.agent_changes import LARGEST_DIFFED, MOST_DIFFS
from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Assistant, Notice, ToolResult, TurnEnd
from rolltop.core.errors import RolltopError
from rolltop.core.events import Activity
from rolltop.core.text import fenced, first_few, one_line
from rolltop.render.headlines import subject
from rolltop.store.branch import Branch
from rolltop.workspace.checkpoints.checkpointer import Checkpointer
from rolltop.workspace.checkpoints.diffs import diffs_of, visible
from rolltop.workspace.checkpoints.planning import by_path
from rolltop.workspace.checkpoints.states import PathChange, PathState
from rolltop.workspace.project_setup import find_test_commands
from rolltop.workspace.secrets.file_kinds import is_secret
from rolltop.workspace.workspace import Workspace

_ALL_TRIED = 24  # steps; of more, only some are tried in the search for one that passes
Step = list[PathChange]


async def find_breaking_step(commands: OwnCommands, command: str) -> Notice:
    """Bisects the branch's steps. With no `command`, it takes the check that failed last, or the project's tests."""
    journal, workspace = commands.journal, commands.workspace
    checkpointer, branch = await commands.checkpoints.up_to_date(), journal.log.branch()
    command = command.strip() or await asyncio.to_thread(_failing_command, branch, workspace)
    steps = await asyncio.to_thread(_steps, checkpointer, branch)
    if not steps:
        raise RolltopError("This session has changed no file, so none of its steps broke anything.")
    name, outputs = one_line(command, 60), list[str]()
    journal.emit(Activity("Copying the folder"))
    async with ScratchCopy(workspace, checkpointer, await commands.scope_for(command, unasked=False)) as copy:

        async def passes(states: dict[str, PathState | None], where: str) -> bool:
            journal.emit(Activity(f"Running {name} {where}"))
            code, output = await copy.run(command, states)
            judged = await asyncio.to_thread(judge, Execution(command, code, output, 0, until=True), workspace.root)
            outputs.extend([output] * (failed := not judged or judged.run.outcome == "failed"))
            return not failed

        def passes_after(count: int) -> Awaitable[bool]:
            return passes(_states_after(steps, count), f"after step {count} of {len(steps)}")

        if await passes_after(len(steps)):
            return _notice(f"{name} passes on the files as the session left them, so no step broke it")
        if (first := await first_failing(len(steps), passes_after)) is None:
            tried = "every step" if len(steps) <= _ALL_TRIED else "each step that was tried"
            why = "it never passed, or a change that is not the session's broke it"
            return _notice(f"{name} fails without the session's changes too, and after {tried}: {why}", outputs[0])
        step, before, failure = _net(steps[first - 1]), _states_after(steps, first - 1), outputs[-1]
        found = {change.path: change.before for change in step}
        what = await asyncio.to_thread(_described, branch, steps[first - 1][0].at, workspace)
        if any(before[path] != found[path] for path in found) and not await passes(before | found, "before that step"):
            return _notice(f"A change from outside the session broke {name}, before {what}", failure)
    diffs = await asyncio.to_thread(_diffs, step, checkpointer, workspace)
    title = f"Step {first} of {len(steps)} broke {name}: {what}"
    return replace(_notice(title, failure, first_few([diff.path for diff in diffs])), diffs=diffs)


async def first_failing(steps: int, passes_after: Callable[[int], Awaitable[bool]]) -> int | None:
    """Given a failure after the last step, finds a step before which the check passes and after which it fails.

    The check need not pass at the start: the session may have written the test, or have fixed it first.
    """
    failing = {steps}
    for good in _probes(steps):
        if await passes_after(good):
            bad = min(count for count in failing if count > good)
            while bad - good > 1:
                middle = (good + bad) // 2
                good, bad = (middle, bad) if await passes_after(middle) else (good, middle)
            return bad
        failing.add(good)
    return None


def _probes(steps: int) -> Iterator[int]:
    """Goes back in growing strides, since a break is usually recent, and then through the gaps."""
    strides = [max(0, steps - (1 << power)) for power in range(steps.bit_length() + 1)]
    yield from dict.fromkeys([*strides, *range(steps - 1, 0, -(1 + (steps - 1) // _ALL_TRIED))])


def _steps(checkpointer: Checkpointer, branch: Branch) -> list[Step]:
    changes = sorted(own_changes(checkpointer, branch, 0), key=lambda change: change.at)
    steps = (list(step) for _, step in groupby(changes, lambda change: change.at))
    return [step for step in steps if _net(step)]


def _net(step: Step) -> Step:
    histories = by_path(step).items()
    return [PathChange(path, h[0].before, h[-1].after) for path, h in histories if h[0].before != h[-1].after]


def _states_after(steps: list[Step], count: int) -> dict[str, PathState | None]:
    """Maps each path that the session changed to what was there after so many steps, where checkpoints hold that."""
    states = {change.path: change.before for step in reversed(steps[count:]) for change in reversed(step)}
    done = {change.path: change.after for step in steps[:count] for change in step}
    return states | {path: state for path, state in done.items() if not (path in states and _may_be_lost(state))}


def _may_be_lost(state: PathState | None) -> bool:
    return state is not None and (state.kind in ("unsure", "out") or len(state.parts) > 1)


def _failing_command(branch: Branch, workspace: Workspace) -> str:
    entries = sorted([*branch.entries_of(TurnEnd), *branch.entries_of(Notice)], key=lambda entry: -entry.id)
    verdicts = (e.body.verdict for e in entries if isinstance(e.body, TurnEnd | Notice) and e.body.verdict)
    failed = (run.rerun for verdict in verdicts for run in reversed(verdict.runs) if run.outcome == "failed")
    if command := next(failed, "") or " && ".join(find_test_commands(workspace.root)):
        return command
    raise RolltopError("No check has failed in this session. Name the command that fails.")


def _described(branch: Branch, at: int, workspace: Workspace) -> str:
    """Names the call that ran after the entry `at`."""
    place = branch.index(at) or 0
    entry = branch.read(place + 1, place + 2) or branch.read(place, place + 1)
    result = entry[0].body
    reply = next(branch.entries_of(Assistant, at + 1), None)
    if isinstance(result, ToolResult) and reply and isinstance(reply.body, Assistant):
        about = next((subject(call, str(workspace.root)) for call in reply.body.calls if call.id == result.call), "")
        return f"{result.name} {one_line(workspace.masks.apply(about), 60)} (entry {entry[0].id})"
    return f"the change at entry {at}"


def shown_diffs(diffs: list[FileDiff], workspace: Workspace) -> tuple[FileDiff, ...]:
    """Masks diffs for the log and for a model. Call it from a worker thread."""
    workspace.scan_secrets()
    return tuple(
        replace(diff, patch="", note="Secret")
        if is_secret(workspace.root / diff.path) or workspace.denied.reading(workspace.root / diff.path)
        else workspace.masks.apply_to_diff(diff)
        for diff in diffs
    )


def _diffs(step: Step, checkpointer: Checkpointer, workspace: Workspace) -> tuple[FileDiff, ...]:
    legacy, changes = workspace.settings.legacy_encoding, visible(step)[:MOST_DIFFS]
    return shown_diffs(list(diffs_of(changes, checkpointer.store, legacy, largest=LARGEST_DIFFED)), workspace)


def _notice(title: str, failure: str = "", files: str = "") -> Notice:
    lines = [f"[The user bisected the session. {title}.{f' It changed {files}.' * bool(files)}]"]
    return Notice(
        text="\n".join(lines + [fenced(tail_of(failure))] * bool(failure.strip())), topic="bisect", title=title
    )
