"""The rows that stand for a turn's steps: a summary and, while the steps are hidden, the files that they changed."""

from rolltop.core.diffs import FileDiff
from rolltop.core.text import counted, duration
from rolltop.ui.transcript.diff_rows import diff_rows
from rolltop.ui.transcript.expansion import Parts
from rolltop.ui.transcript.rows import Line, Rows, Toggle
from rolltop.ui.transcript.turns import Turn
from rolltop.ui.transcript.wording import listed

OPEN_FILES = 3
OUTCOMES = {"failed": "Failed", "stopped": "Stopped", "crashed": "Interrupted"}


def summary_rows(turn: Turn, toggle: Toggle, parts: Parts, unseen: int) -> Rows:
    """`unseen` counts the results that the model no longer sees."""
    files = [_joined(diffs) for diffs in turn.diffs.values() if any(diff.change != "unchanged" for diff in diffs)]
    took = duration(turn.timed or turn.elapsed)
    if turn.outcome in OUTCOMES:
        outcome = OUTCOMES[turn.outcome] + (took and f" after {took}")
    else:
        outcome = f"Worked for {took}" if took else "Worked"
    changed = f"{counted(len(files), 'file')} changed" if files else ""
    summary = Line(
        icon="steps",
        title=listed(outcome, counted(turn.tools, "tool call") if turn.tools else "", changed),
        counts=(sum(file.added for file in files), sum(file.removed for file in files)) if files else None,
        detail=f"{unseen:,} folded" if unseen else "",
        click=toggle,
        gap=10,
    )
    rows = Rows(summary)
    for file in files if toggle.open else ():
        rows.extend(diff_rows(file, parts, open=len(files) <= OPEN_FILES))
    return rows


def _joined(diffs: list[FileDiff]) -> FileDiff:
    """A file's changes, one after another."""
    first, last = diffs[0], diffs[-1]
    return FileDiff(
        path=first.path,
        change="deleted" if last.change == "deleted" else "created" if first.change == "created" else "modified",
        added=sum(diff.added for diff in diffs),
        removed=sum(diff.removed for diff in diffs),
        patch="".join(diff.patch.removesuffix("\n") + "\n" for diff in diffs if diff.patch),
        note=next((diff.note for diff in diffs if diff.note), ""),
    )
