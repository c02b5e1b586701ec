"""Finds the runs of tests and checks in a turn's log, and judges each by its command, exit code and output."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from rolltop.agent.checks.command_kinds import CommandReading, Invocation, read_command
from rolltop.agent.checks.runner_output import tally_of
from rolltop.agent.checks.turn_files import is_work
from rolltop.core.entries import Assistant, Entry, Notice, ToolCall, ToolResult
from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.core.text import on_screen
from rolltop.core.tool_aliases import canonical_tool
from rolltop.core.verdicts import CheckRun, RunOutcome
from rolltop.store.log import SessionLog
from rolltop.tools import shell
from rolltop.tools.arguments import parse_arguments
from rolltop.tools.shell_steps import GIT_FAILED
from rolltop.workspace.checkpoints.states import PathChange

_TAIL_LINES, _TAIL_CHARACTERS = 20, 2000
_JOB_END = re.compile(r"\[Job (\d+)(?:: exit| ended with exit code) (-?\d+)")
_CHECK_END = re.compile(r"(?m) exited with ([1-9]\d*)\]$")
_LEFT_PROCESSES = re.compile(r"\[Exit code (-?\d+), with processes left running")
# A script can run several suites, and fail although the last one passed.
_SCRIPT_FAILED = re.compile(
    r"(?m)npm (ERR!|error)|ELIFECYCLE|ERR_PNPM|^make.*\*\*\*|[eE]xit(ed with)? code [1-9]|^FAIL"
)
_SUMS_UP = re.compile(r"py\.?test|unittest|jest|vitest|rspec|(go|cargo) test")
_PYTEST_START = re.compile(r"=+ test session starts|[.sxX]+ +\[ *\d+%\]")
_SILENT = re.compile(r"\s*(\[No output.*)?", re.S)
_NOT_STARTED = re.compile(
    r"(?m)No module named \w+$|^npm (ERR!|error) Missing script|No rule to make target .(test|check)"
)


class Execution(Record, frozen=True):
    """A command that ran. `moment` is the last entry before it, and `code` is None if it has no exit code.

    `ending` then says what happened instead. The `until` command is a check whatever it runs.
    """

    command: str
    code: int | None
    output: str
    moment: int
    entry: int = 0
    folder: str = ""
    ending: str = ""
    until: bool = False


class JudgedRun(Record, frozen=True):
    """A run with what decides whether it still counts. Runs with the same `key` test the same."""

    run: CheckRun
    key: tuple[str, ...]
    moment: int
    prelude: str


def execution_of(command: str, result: ToolResult, moment: int, entry: int = 0, folder: str = "") -> Execution:
    is_job = result.summary.startswith("job ")
    ended = re.fullmatch(r"exit (-?\d+)", result.summary) or (is_job and _LEFT_PROCESSES.search(result.text))
    ending = "the run was started in the background, and not seen to end" if is_job else result.summary or result.status
    return Execution(command, int(ended[1]) if ended else None, result.text, moment, entry, folder, ending)


def executions_in(entries: Iterable[Entry], checker: str) -> list[Execution]:
    """Lists the commands that the model ran, with the ends of their jobs. `checker` is what the `check` tool runs."""
    calls: dict[str, ToolCall] = {}
    found: list[Execution] = []
    jobs: dict[str, int] = {}
    for entry in entries:
        body = entry.body
        if isinstance(body, Assistant):
            calls = {call.id: call for call in body.calls}
        elif isinstance(body, ToolResult) and body.name == "check" and "errors" in body.summary:
            code = int(ended[1]) if (ended := _CHECK_END.search(body.text)) else int(body.status != "ok")
            found.append(Execution(checker, code, body.text, entry.parent, entry.id))
        elif isinstance(body, ToolResult) and body.status != "refused" and canonical_tool(body.name) == "shell":
            command, folder = _arguments(calls.get(body.call))
            if polled := re.fullmatch(r"\s*(job +\d+( +2>&1)?)?\s*", command):
                _note_job_end(found, jobs, body.text.rstrip().rpartition("[Job ")[2], body.text)
            if body.summary.startswith("job ") and not polled:
                jobs[body.summary.removeprefix("job ")] = len(found)
            found += [execution_of(command, body, entry.parent, entry.id, folder)] * (not polled)
        elif isinstance(body, Notice) and body.topic == "job":
            _note_job_end(found, jobs, body.text.removeprefix("[Job "), body.text)
    return found


def delegated_executions(
    entries: Iterable[Entry], log_of: Callable[[str], SessionLog], changes: Sequence[PathChange], checker: str
) -> Iterator[Execution]:
    """Yields the commands that sub-agents ran after the last change before their report, as if they ran just then."""
    for entry in entries:
        if isinstance(entry.body, ToolResult) and entry.body.session:
            own = {one.id: one for one in log_of(entry.body.session).branch()}
            last = max((change.time for change in changes if change.at < entry.id), default=0)
            edited = max((id for id, one in own.items() if _edits(one)), default=0)
            for execution in executions_in(own.values(), checker):
                if execution.entry > edited and own[execution.entry].ts * 1e9 >= last:
                    yield replace(execution, moment=entry.id, entry=entry.id)


def judge(execution: Execution, root: Path, known: Sequence[str] = ()) -> JudgedRun | None:
    """Returns None for a command that is no test or check. `known` are the project's own check commands."""
    command = execution.command.strip()
    reading = read_command(command, known)
    if not reading.invocations and (execution.until or command in known):
        reading = CommandReading((Invocation("check", command, command, (), True),))
    if not reading.invocations:
        return None
    tests = [one for one in reading.invocations if one.kind == "tests"]
    main = tests or list(reading.invocations)
    outcome, note, left_out = _outcome(execution, reading, main)
    here = ("in .", f"in {root}", f"in {root}/", "in ")
    selections = [[word for word in (f"in {execution.folder}", *one.selection) if word not in here] for one in main]
    folders = (word[3:] for selection in selections for word in selection if word.startswith("in "))
    elsewhere = any(name[0] in "~$" or not (root / name).resolve().is_relative_to(root) for name in folders)
    if (reading.swaps or elsewhere) and not execution.until:
        outcome, note, selections = "unclear", "the run may have been on other files", [["elsewhere"]]
    is_uncounted = note == "exit 0" and not _SUMS_UP.match(main[0].runner)  # `npm test` may be only an echo
    # A pass says nothing of a checker beside the tests whose exit code is hidden, so it must not name one.
    shown = [one for one in reading.invocations if outcome != "passed" or one in main or one.decisive]
    run = CheckRun(
        command
        if execution.until or ("\n" not in command and len(command) < 500)
        else " && ".join(one.text for one in main),
        "until" if execution.until else "check" if is_uncounted else main[0].kind,
        outcome,
        note,
        partial=bool(tests) and not execution.until and (all(selections) or left_out),
        entry=execution.entry,
        output=tail_of(execution.output),
        rerun=command if execution.until else _rerun(execution.folder, shown),
    )
    key = (" ".join(one.runner for one in main), *(word for selection in selections for word in selection))
    return JudgedRun(run, key, execution.moment, reading.prelude)


def tail_of(output: str) -> str:
    return "\n".join(on_screen(output[-8 * _TAIL_CHARACTERS :]).rstrip().split("\n")[-_TAIL_LINES:])[-_TAIL_CHARACTERS:]


def _outcome(execution: Execution, reading: CommandReading, main: list[Invocation]) -> tuple[RunOutcome, str, bool]:
    """Returns how a run ended, a note on that, and whether the runner says that it left tests out."""
    code = execution.code
    if code is None:
        return "failed" if execution.until else "unclear", execution.ending, False
    if execution.until and execution.command.startswith("!"):  # the user wants a failure, as for a new test
        return "failed" if code else "passed", f"exit {code}", False
    tally = tally_of(execution.output, len(main)) if main[0].kind == "tests" or execution.until else None
    if tally and tally.failed:
        return "failed", str(tally), False
    if execution.until and code:
        return "failed", f"exit {code}", False
    if tally and not (tally.passed or tally.xpassed):
        return "unclear", "every test was skipped" if tally.skipped else str(tally), False
    if code in (126, 127) or (code and not tally and _NOT_STARTED.search(execution.output[-2000:])):
        which = f"{tally}, but another command" if tally else "the command"
        return "unclear", f"{which} could not be started", False
    if not (code or tally) and _lacks_its_summary(execution, main[0]):
        return "unclear", "no sign that a test ran", False
    left_out, decisive = bool(tally and tally.left_out), all(one.decisive for one in main)
    if code and tally and reading.followed:
        return "unclear", f"{tally}, but the command line exited {code}", False
    if code and GIT_FAILED in execution.output[-2000:]:
        return "unclear", f"git exited {code}", False
    if code and (decisive or any(one.decisive for one in reading.invocations if one not in main)):
        return "failed", ", ".join(filter(None, [f"exit {code}", str(tally or "")])), False
    is_own = reading.transparent or _opens_output(execution, main) or _closes_output(execution, reading)
    summed_up = tally and is_own and tally.summaries == len(main)
    if decisive or (summed_up and not _SCRIPT_FAILED.search(execution.output[-2000:])):
        return "passed", str(tally or "exit 0"), left_out
    return "unclear", "the command hides its exit code", False


def _opens_output(execution: Execution, main: list[Invocation]) -> bool:
    """Whether the output starts with one whole run of pytest, so that no later command can have printed its summary."""
    if [(one.runner, one.unfiltered) for one in main] != [("pytest", True)]:
        return False
    output = on_screen(execution.output)
    tally = tally_of(output, 2)
    is_single = tally is not None and tally.summaries == 1 and not re.search(r"(?m)^(FAILED|ERROR|!!!)", output)
    return is_single and bool(_PYTEST_START.match(output)) and "[100%]" in output


def _closes_output(execution: Execution, reading: CommandReading) -> bool:
    """Whether the output's only summary is its last line, which no earlier command can have printed."""
    if execution.code or not reading.ends_in_tests:
        return False
    earlier, _, last = execution.output.rstrip().rpartition("\n")
    return tally_of(last) is not None and tally_of(earlier) is None


def _lacks_its_summary(execution: Execution, invocation: Invocation) -> bool:
    """Code under test can end the runner early with 0, and a test file that is run as a script may call no test."""
    if invocation.kind == "tests" and _SUMS_UP.match(invocation.runner):
        return "[100%]" not in execution.output and not re.search(r"[|>](?!&)", execution.command)
    is_script = invocation.runner.startswith(("python", "node", "ruby")) and invocation.kind == "tests"
    return is_script and not execution.until and bool(_SILENT.fullmatch(execution.output))


def _rerun(folder: str, invocations: Sequence[Invocation]) -> str:
    """Leaves out the rest of the command line, which may have changed files or hidden the exit code."""
    folders = ([folder, *(word[3:] for word in one.selection if word.startswith("in "))] for one in invocations)
    moves = ("".join(f"cd {shlex.quote(name)} && " for name in names if name) for names in folders)
    return " && ".join(
        f"({move}{one.text})" if move else one.text for move, one in zip(moves, invocations, strict=True)
    )


def _edits(entry: Entry) -> bool:
    return isinstance(entry.body, ToolResult) and any(is_work(diff.path) for diff in entry.body.diffs)


def _arguments(call: ToolCall | None) -> tuple[str, str]:
    try:
        arguments = parse_arguments(shell.TOOL, call.arguments if call else "{}")
    except RolltopError:
        return ":", ""
    return arguments.command, arguments.cwd


def _note_job_end(found: list[Execution], jobs: dict[str, int], state: str, output: str) -> None:
    if (ended := _JOB_END.match(f"[Job {state}")) and (place := jobs.pop(ended[1], None)) is not None:
        found[place] = replace(found[place], code=int(ended[2]), output=f"{found[place].output}\n{output}")
