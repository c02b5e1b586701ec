"""What Rolltop knows of a turn's work, and how that is worded. This is a stored format: add fields with defaults."""

from typing import Literal

from rolltop.core.record import Record
from rolltop.core.text import counted, first_few, one_line

RunOutcome = Literal["passed", "failed", "unclear"]
VerdictState = Literal["passed", "partial", "failed", "unchecked"]
SuiteChangeKind = Literal["deleted", "skipped", "weakened", "changed", "added"]
_COMMAND_WIDTH = 48


class CheckRun(Record, frozen=True):
    """One run of tests, of another check such as a type checker, or of the `until` command.

    `note` has the runner's counts, or says why the outcome is unclear. A `partial` run chose only some tests, and a
    `stale` one came before the last change. A pass that only edits to documents followed is not stale: its `note` names
    them, and the verdict is `partial`. `entry` is its result in the log, and `output` the end of what it printed.
    `rerun` is the command that runs only the check again.
    """

    command: str
    kind: Literal["tests", "check", "until"]
    outcome: RunOutcome
    note: str = ""
    partial: bool = False
    stale: bool = False
    entry: int = 0
    output: str = ""
    rerun: str = ""

    @property
    def title(self) -> str:
        if self.outcome == "unclear":
            return "Ran, with no clear result"
        return self.outcome.capitalize() + " in part" * (self.partial and self.outcome == "passed")

    @property
    def remarks(self) -> str:
        return ", ".join(filter(None, [self.note, "before the last change" * self.stale]))


class FileProblem(Record, frozen=True):
    """A syntax error, or a finding of the project's checker. `line` counts from 1."""

    path: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


class SuiteChange(Record, frozen=True):
    """A change to a file of tests, or to the settings by which they run."""

    path: str
    change: SuiteChangeKind
    detail: str = ""
    line: int = 1


class Verdict(Record, frozen=True):
    """`files` counts the changed files. `runs` has the latest run of each command, oldest first.

    The `state` is `passed` only if all tests, or the `until` command, passed after the last change. It is `partial` if
    only some tests or other checks did, or if only edits to documents followed the pass. It is `failed` if a run failed
    or a file is `broken`.
    """

    state: VerdictState
    files: int = 0
    runs: tuple[CheckRun, ...] = ()
    broken: tuple[FileProblem, ...] = ()
    tests: tuple[SuiteChange, ...] = ()
    findings: tuple[FileProblem, ...] = ()

    @property
    def line(self) -> str:
        """The verdict in one line."""
        facts = [self._broken(), self._ran()]
        facts += [counted(len(self.findings), "new finding")] if self.findings else []
        return " · ".join(filter(None, facts))

    @property
    def altered_tests(self) -> str:
        """Says what became of tests that were there before, and is empty if nothing did."""
        altered = [change for change in self.tests if change.change != "added"]
        kinds = [kind for kind in ("deleted", "skipped", "weakened") if any(one.change == kind for one in altered)]
        return f"tests were {' and '.join(kinds) or 'changed'}" if altered else ""

    def evidence(self) -> list[str]:
        """A line of plain text for each fact behind the verdict."""
        return [
            *(f"Syntax error: {problem}" for problem in self.broken),
            *(f"{run.title}: {one_line(run.command, 200)}{_bracketed(run.remarks)}" for run in self.runs),
            *(f"Tests {one.change}: {one.path}:{one.line}{_bracketed(one.detail)}" for one in self.tests),
            *(f"New finding: {problem}" for problem in self.findings),
        ]

    def _broken(self) -> str:
        return f"Syntax error in {first_few([problem.path for problem in self.broken], 2)}" if self.broken else ""

    def _ran(self) -> str:
        """What became of the tests comes before the command, since a narrow window cuts the line's end."""
        fresh = [run for run in reversed(self.runs) if not run.stale]
        run = min(fresh, key=lambda r: (_ORDER.index(r.outcome), _KINDS.index(r.kind), r.partial), default=None)
        joint = "but" if run and run.outcome == "passed" else "and"
        altered = f", {joint} {self.altered_tests}" * bool(self.altered_tests)
        if run is None:
            failing = any(run.outcome == "failed" for run in self.runs)
            since = " since the last change" + " (it failed before)" * failing if self.runs else ""
            return f"Not checked{since}{altered}"
        if run.outcome == "unclear":
            return f"Not checked{altered}: {run.note}"
        untested = " · no test run seen" * (run.kind == "check" and run.outcome == "passed")
        command = one_line(run.rerun or run.command, _COMMAND_WIDTH)
        return f"{run.title}{altered}: {command}{_bracketed(run.note)}{untested}"


_ORDER, _KINDS = ("failed", "passed", "unclear"), ("until", "tests", "check")


def _bracketed(text: str) -> str:
    return f" ({text})" if text else ""
