"""Runs a command line that mixes git with other programs as a row of commands, so that only git can write in `.git`."""

import os
import re
import shlex
import time
from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from rolltop.core.errors import RolltopError
from rolltop.core.text import one_line
from rolltop.tools.shell_arguments import ShellArguments
from rolltop.tools.tool import CallOutput, ToolContext, failure_output
from rolltop.workspace.shell_sequence import ACTIVATES, MOVES, READS_CODE, SETS, Step

NO_OUTPUT = "[No output; exit code 0]"
GIT_FAILED = "[That exit code is git's.]"
Shell = Callable[[ShellArguments, ToolContext], Awaitable[CallOutput]]


async def run_steps(steps: Sequence[Step], arguments: ShellArguments, call: ToolContext, shell: Shell) -> CallOutput:
    """Each step passes the gate by itself. The folder, an activated environment, `set` and `$?` are carried along."""
    whole, code, activations, started = CallOutput("", "exit 0"), 0, "", time.monotonic()
    folder = os.path.join(call.workspace.root, os.path.expanduser(arguments.cwd))  # noqa: PTH111, PTH118
    ran: list[Step] = []
    options: set[str] = set()
    for place, step in enumerate(steps):
        if not step.runs_after(code):
            continue
        left = arguments.timeout and max(0.1, round(arguments.timeout - time.monotonic() + started, 1))
        state = "" if step.is_git else activations + f"(exit {code}) && :; " * bool(READS_CODE.search(step.source))
        # `set -e` does not hold to the left of `&&` or `||`.
        stops = "e" in options and all(one.operator == ";" for one in steps[place + 1 : place + 2])
        settings = "set -o pipefail; " * ("o" in options) + "set -u; " * ("u" in options) + "set -e; " * stops
        command, cwd = settings + state + step.source, folder
        if ran and MOVES.fullmatch(step.source) and not call.workspace.resolve(folder).is_dir():  # a step deleted it
            command, cwd = f"cd {shlex.quote(_named(folder, step))}", ""
        try:
            output = await shell(replace(arguments, command=command, cwd=cwd, timeout=left), call)
        except RolltopError as error:
            output = failure_output(error)
            if ran:
                output = replace(output, text=output.text.replace("Nothing was run", "This part was not run"))
        whole = replace(output, text=whole.with_note(output.text.replace(NO_OUTPUT, "", 1).lstrip("\n")).text)
        if not output.summary.startswith("exit "):
            return whole.with_note(_halt_note(ran, step, steps[place + 1 :]))
        ran.append(step)
        code = int(output.summary.removeprefix("exit "))
        if code and stops:
            break
        if SETS.fullmatch(step.source):
            options.update(*re.findall(r" -(\w+)", step.source))
        elif code == 0 and MOVES.fullmatch(step.source):
            folder = _named(folder, step)
        elif code == 0 and ACTIVATES.fullmatch(step.source):
            activations += f". {shlex.quote(_named(folder, step))}; "
    return replace(whole, text=whole.text or NO_OUTPUT).with_note(GIT_FAILED * (code != 0 and ran[-1].is_git))


def _halt_note(ran: Sequence[Step], step: Step, rest: Sequence[Step]) -> str:
    """Says how far the line got, or the model would take a refusal for that of all, and run the first parts twice."""
    done = ", ".join(f"`{one_line(one.source, 80)}`" for one in ran)
    left = " ".join(f"{one.operator} {one.source}" for one in rest)
    notes = f" These parts have already run: {done}." * bool(ran) + f" The rest was not run: {left}" * bool(rest)
    return notes and f"[That was `{step.source}`.{notes}]"


def _named(folder: str, step: Step) -> str:
    """The path that a step names. As for `cd`, `..` leads back out of a link."""
    return os.path.normpath(os.path.join(folder, shlex.split(step.source)[1]))  # noqa: PTH118
