"""What came of a small model's turn: takes its changes back, finds what they broke, and words the report."""

import asyncio
import re
from collections.abc import Sequence

from rolltop.agent.journal import Journal
from rolltop.agent.rewind.call_checkpoints import CallCheckpoints
from rolltop.agent.small.briefing import fenced
from rolltop.agent.small.vetting import broken
from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Notice, ToolResult
from rolltop.core.tasks import uninterruptible
from rolltop.workspace.checkpoints.checkpointer import Checkpointer
from rolltop.workspace.checkpoints.diffs import label, visible
from rolltop.workspace.checkpoints.planning import by_path, plan_restore
from rolltop.workspace.syntax_errors import LARGEST_FILE

MOST_DIFFS, MOST_LINES, LONGEST_OUTPUT = 6, 24, 1100
_VALUE = re.compile(r""""[^"]*"|'[^']*'|\b(\d[\d_.]*|[Tt]rue|[Ff]alse)\b""")
_NOISE = re.compile(r"node:|node_modules|^ok \d")
_FAILURES = re.compile(r"^E |^\s*not ok|^error\b|\d+ failing|panicked"), re.compile(r"FAIL|Error\b")


async def take_back(journal: Journal, checkpoints: CallCheckpoints, since: int) -> list[str]:
    """Puts back what the calls after the entry `since` changed. Returns the files that stay changed."""
    keeper = await checkpoints.checkpointer()
    plan = await asyncio.to_thread(lambda: plan_restore(keeper.root, keeper.changes(since + 1)))
    failures: dict[str, str] = {}
    if names := ", ".join(label(step.path) for step in visible(plan.steps)):
        text = f"[The changes to {names} were taken back.]"
        await journal.append(Notice(text=text, topic="reverted", title=f"Took back the changes to {names}"))
        failures = await uninterruptible(asyncio.to_thread(keeper.restore, checkpoints.moment(), plan.steps, "call"))
    unsure = [step.path for step in visible(plan.unattributed)]
    return [label(path) for path in (*plan.left_alone, *plan.not_held, *plan.in_use, *unsure, *failures)]


def broken_file(keeper: Checkpointer, since: int) -> str:
    """Describes a syntax error that a command after the entry `since` has left. Call it from a worker thread."""
    for path, changes in by_path(keeper.changes(since + 1)).items():
        sides = (
            keeper.content(one) if one and one.size < LARGEST_FILE else None
            for one in (changes[0].before, changes[-1].after)
        )
        before, after = (side.decode(errors="replace") if side else None for side in sides)
        if fault := broken(label(path), before, after):
            return fault
    return ""


def failure_in(output: str) -> str:
    """The part of a long output around its first failure, or else its end."""
    if len(output) <= LONGEST_OUTPUT:
        return output
    lines = output.split("\n")
    first = next((n for sign in _FAILURES for n, line in enumerate(lines) if sign.search(line)), None)
    if first is None:
        return "...\n" + output[-LONGEST_OUTPUT:].partition("\n")[2]
    kept = (line[:200] for line in lines[max(first - 4, 0) : first + 16] if line.strip() and not _NOISE.search(line))
    return "\n".join(kept)[:LONGEST_OUTPUT] + "\n..."


def changes_report(diffs: Sequence[FileDiff]) -> str:
    parts = []
    for place, diff in enumerate(diffs):
        verb = "Changed" if diff.change == "modified" else diff.change.capitalize()
        parts.append(f"{verb} {diff.path} (+{diff.added} -{diff.removed}).")
        parts += [patch_of([diff])] * (bool(diff.patch) and place < MOST_DIFFS)
    return "\n\n".join(parts) or "No file was changed."


def changes_only_values(diffs: Sequence[FileDiff]) -> bool:
    """Whether each changed line differs only in its numbers, strings or truth values."""
    lines = [_VALUE.sub("0", line) for diff in diffs for line in diff.patch.split("\n")]
    return [line[1:] for line in lines if line[:1] == "-"] == [line[1:] for line in lines if line[:1] == "+"]


def patch_of(diffs: Sequence[FileDiff]) -> str:
    lines = [line.rstrip("\r") for diff in diffs for line in diff.patch.split("\n") if line.startswith(("+", "-"))]
    return fenced("\n".join(lines[:MOST_LINES] + ["..."] * (len(lines) > MOST_LINES)), "diff")


def command_report(command: str, result: ToolResult) -> str:
    return f"Ran this ({result.summary or result.status}):\n\n" + fenced(f"$ {command}\n{result.disclosed}".strip())
