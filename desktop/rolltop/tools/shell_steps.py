"""Runs a command line that mixes git with other programs as a row of commands, so that only git can write in `.git`."""

import os
import shlex
import time
from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from rolltop.core.errors import RolltopError
from rolltop.tools.shell_arguments import ShellArguments
from rolltop.tools.tool import CallOutput, ToolContext, failure_output
from rolltop.workspace.shell_sequence import ACTIVATES, MOVES, Step

NO_OUTPUT = "[No output; exit code 0]"
Shell = Callable[[ShellArguments, ToolContext], Awaitable[CallOutput]]


async def run_steps(steps: Sequence[Step], arguments: ShellArguments, call: ToolContext, shell: Shell) -> CallOutput:
    """Each step passes the gate by itself. The folder, an activated environment and `$?` go from one to the next."""
    whole, code, activations, started = CallOutput("", "exit 0"), 0, "", time.monotonic()
    folder = os.path.join(call.workspace.root, os.path.expanduser(arguments.cwd))  # noqa: PTH111, PTH118
    for place, step in enumerate(steps):
        if not step.runs_after(code):
            continue
        left = arguments.timeout and max(0.1, round(arguments.timeout - time.monotonic() + started, 1))
        state = "" if step.is_git else activations + f"(exit {code}); " * ("$?" in step.source)
        try:
            output = await shell(replace(arguments, command=state + step.source, cwd=folder, timeout=left), call)
        except RolltopError as error:
            output = failure_output(error)
        whole = replace(output, text=whole.with_note(output.text.replace(NO_OUTPUT, "", 1).lstrip("\n")).text)
        if not output.summary.startswith("exit "):
            rest = " ".join(f"{one.operator} {one.source}" for one in steps[place + 1 :])
            return whole.with_note(f"[That was `{step.source}`. The rest was not run: {rest}]" * bool(rest))
        code = int(output.summary.removeprefix("exit "))
        if code == 0 and MOVES.fullmatch(step.source):
            folder = _named(folder, step)
        elif code == 0 and ACTIVATES.fullmatch(step.source):
            activations += f". {shlex.quote(_named(folder, step))}; "
    return replace(whole, text=whole.text or NO_OUTPUT)


def _named(folder: str, step: Step) -> str:
    """The path that a step names. As for `cd`, `..` leads back out of a link."""
    return os.path.normpath(os.path.join(folder, shlex.split(step.source)[1]))  # noqa: PTH118
