"""Takes a small model from a failing test to the code under it, and back to the test. Blocks."""

import re
from collections.abc import Iterator, Sequence

from rolltop.agent.small.advice import Advice
from rolltop.agent.small.briefing import BUDGET, PASSAGE, add_tried
from rolltop.agent.small.excerpts import Excerpts
from rolltop.core.entries import ToolResult
from rolltop.core.nudges import Expected
from rolltop.workspace.relevance import suites
from rolltop.workspace.relevance.outline import block, declared
from rolltop.workspace.relevance.project_text import ProjectText

MOST_FAILURES, MOST_LINES = 4, 8
_WORKING = re.compile(r"^(?![#/\"']).*([=<>(]|\b(return|if|for|while)\b)")
SHORT_FUNCTION = 700  # characters
NOT_FOUND = 127  # a shell's exit code


class Retesting:
    """The tests are run by the model's own calls, so the mode and the rules apply as ever."""

    def __init__(self, project: ProjectText, tests: Sequence[str], is_due: bool) -> None:
        self._tests = tests
        self._command = suites.command(project, tests) if tests else ""
        self._failure = ""  # that the model has not been helped with yet
        self._edits: tuple[Expected, ...] = ()  # of which it still owes one
        self._failures = 0
        self._is_due = is_due

    def note_change(self, path: str) -> None:
        self._is_due, self._edits = True, ()
        if suites.is_test(path):  # Then the test may be what is wrong.
            self._command = ""

    def note_command(self, project: ProjectText, command: str, result: ToolResult) -> None:
        output, ours = result.disclosed, command.strip() == self._command
        if result.status == "refused" or (ours and result.summary == f"exit {NOT_FOUND}"):
            self._command = ""
        elif self._command and "No module named pytest" in output:
            self._command = suites.command(project, self._tests, with_pytest=False)
        elif ours or (result.status == "error" and "AssertionError" in output):
            self._is_due, self._failure = False, output if result.status == "error" else ""
            self._failures, self._edits = self._failures + bool(self._failure), ()

    def advice(self, project: ProjectText) -> Advice | None:
        failure, self._failure = self._failure, ""
        if not self._command or self._failures > MOST_FAILURES:
            return None
        if self._is_due:
            call = Expected("shell", {"command": self._command})
            return Advice("Asked the model to run the tests", "See whether the tests pass.", (call,))
        if failure:
            return self._toward_the_bug(project, failure)
        text = "The code is as it was. Put just the one wrong line in old, and that line corrected in new."
        return Advice("Told the model that the bug is still there", text, self._edits) if self._edits else None

    def _toward_the_bug(self, project: ProjectText, failure: str) -> Advice | None:
        excerpts, trail = Excerpts(project, BUDGET), suites.failing(project, failure)
        for line in reversed(trail):
            if not suites.is_test(line.path):
                excerpts.add_passage(suites.case_at(project, line), PASSAGE)
        failed = next((line for line in trail if suites.is_test(line.path)), None)
        test = failed.path if failed else self._tests[0]
        lines = project.lines(test)
        case = block(lines, suites.case_at(project, failed).number) if failed else range(len(lines))
        add_tried(project, test, "\n".join(lines[n] for n in case), excerpts)
        if not excerpts.kept:
            return None
        edits = tuple(Expected("edit", {"path": path}) for path in excerpts.kept)
        lines_to_fix = tuple(_single_lines(project, excerpts))
        self._edits = lines_to_fix if 0 < len(lines_to_fix) <= MOST_LINES else edits
        if self._failures % 2 == 0 and (rewrites := tuple(_rewrites(project, excerpts))):
            text = "It still fails. In new, write the whole function again, so that it gives what the test expects."
            return Advice("Asked the model to write the function anew", text, rewrites)
        text = f"The test is right, so the bug is in this code:\n{excerpts.text()}\nMake it give what the test expects."
        return Advice("Showed the model the code under test", text, edits)


def _single_lines(project: ProjectText, excerpts: Excerpts) -> Iterator[Expected]:
    """Those that compute or decide something, and are in their file once."""
    for path, kept in excerpts.kept.items():
        lines = project.lines(path)
        whole = "\n".join(lines)
        for line in (lines[n].strip() for n in sorted(kept) if not declared(lines[n])):
            if _WORKING.search(line) and whole.count(line) == 1 and project.workspace.masks.apply(line) == line:
                yield Expected("edit", {"path": path, "old": line})


def _rewrites(project: ProjectText, excerpts: Excerpts) -> Iterator[Expected]:
    """A model that has missed the wrong line does better from the start than by patching its own patch."""
    for path, kept in excerpts.kept.items():
        lines = project.lines(path)
        for start in (n for n in sorted(kept) if declared(lines[n])):
            old = "\n".join(lines[start : block(lines, start)[-1] + 1]).lstrip()
            if len(old) <= SHORT_FUNCTION and not old.startswith("class") and project.workspace.masks.apply(old) == old:
                yield Expected("edit", {"path": path, "old": old})
