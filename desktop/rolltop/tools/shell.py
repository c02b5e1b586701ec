"""The `shell` tool: runs a command. One that goes on becomes a job (`shell_jobs`)."""

import shlex
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from rolltop.tools import apply_patch, shell_jobs
from rolltop.tools.live_stream import LiveStream
from rolltop.tools.protected_paths import review_protected_paths
from rolltop.tools.shell_arguments import SPEC, ShellArguments, adapt, working_folder
from rolltop.tools.shell_steps import NO_OUTPUT, run_steps
from rolltop.tools.tool import CallOutput, Tool, ToolContext, ToolError
from rolltop.workspace.files.encoding import garbled_output_note
from rolltop.workspace.git.run import GitRun
from rolltop.workspace.processes.jobs import Job
from rolltop.workspace.secrets.file_kinds import COMMAND
from rolltop.workspace.secrets.stream import MaskedStream
from rolltop.workspace.workspace import WriteScope

# Long enough to catch a command that fails at once.
_BACKGROUND_WAIT = 0.3
_RAN_OUTSIDE = "[Ran outside the sandbox, with the user's rights.]"


async def shell(arguments: ShellArguments, call: ToolContext) -> CallOutput:
    if polled := await shell_jobs.control(arguments, call):
        return polled
    if not arguments.command.strip():
        raise ToolError("Give a `command`.")
    if patch := apply_patch.parse_command(arguments.command):
        return await apply_patch.run_command(patch, arguments, call, shell)
    require_runnable(arguments.command)
    folder = working_folder(arguments.cwd, call.workspace)
    scope = await call.gate.command(arguments.command, arguments.reason, folder, in_steps=not arguments.background)
    if call.gate.steps:
        return await run_steps(call.gate.steps, arguments, call, shell)
    if arguments.port and scope != "anywhere":
        await call.gate.port(arguments.port, arguments.command)
    if scope != "nowhere":
        await call.host.before_change(scope)
    if scope == "workspace":
        await call.workspace.guard.find_git_paths()
        call.workspace.guard.watch()
    git = GitRun(call.workspace.git, call.gate.git)
    try:
        output = await _run(arguments, folder, scope, git, call)
    finally:
        note, kept = await git.finish()
    return (output if kept else replace(output, summary="not kept", status="error")).with_note(note)


def require_runnable(command: str) -> None:
    if "\0" in command or len(command.encode()) > 130_000:
        raise ToolError("The command is too long, or holds a NUL. Write it to a file, and run that.")


async def _run(
    arguments: ShellArguments, folder: Path, scope: WriteScope, git: GitRun, call: ToolContext
) -> CallOutput:
    workspace = call.workspace
    seen_as = folder if scope == "anywhere" else workspace.root / workspace.label(folder)
    command = f"cd {shlex.quote(str(seen_as))} || exit; " * (folder != workspace.root) + arguments.command
    await git.begin()
    used = await shell_jobs.jobs_used_by(arguments, workspace.jobs)
    async with shell_jobs.job_function(used, workspace, scope) as definition:
        job = await workspace.start(definition + command, scope, git.mounts, call.gate.host)
        job.command = command
        output = shell_jobs.with_states(await _follow(job, arguments, scope, call), used)
    git.follow(job)
    output = output.with_note(garbled_output_note(output.text), *await workspace.runner.notes(job, output.text))
    if scope == "workspace":
        return output.with_note(await review_protected_paths(call, arguments.command))
    return output.with_note(_RAN_OUTSIDE * call.gate.left_sandbox)


async def _follow(job: Job, arguments: ShellArguments, scope: WriteScope, call: ToolContext) -> CallOutput:
    """Waits for a command until it ends, times out or becomes a job."""
    patience = arguments.wait or (_BACKGROUND_WAIT if arguments.background else 0)
    seconds = min(filter(None, [patience, arguments.timeout]), default=call.workspace.settings.command_seconds)
    masked = MaskedStream(partial(call.gate.mask, source=COMMAND + arguments.command), call.workspace.masks.unfinished)
    live = LiveStream(masked, partial(call.host.show, call.id))
    try:
        with suppress(TimeoutError):
            async with call.workspace.runner.timeout(job, seconds):
                await job.follow(live.add)
        if job.code is None and seconds == arguments.timeout:
            await job.stop()
            note = f"[Timed out after {seconds:g} s, and was stopped. Give a longer timeout, or set background.]"
            return CallOutput(job.unread_output(), "timed out", "error").with_note(note)
        goes_on = job.code is None or await job.left_processes()
    except BaseException:
        await job.stop()
        raise
    finally:
        live.close()
    if goes_on:
        cause = "" if arguments.background else f"Still running after {seconds:g} s. "
        output = shell_jobs.announce(job, cause, call, arguments.timeout if patience else 0)
        if scope == "workspace":
            call.workspace.guard.follow(job)
        return output
    job.finish()
    return ending(job)


def ending(job: Job) -> CallOutput:
    if job.code == 0:
        return CallOutput(job.unread_output() or NO_OUTPUT, "exit 0")
    return CallOutput(job.unread_output(), f"exit {job.code}", "error").with_note(f"[Exit code {job.code}]")


TOOL = Tool(SPEC, ShellArguments, shell, adapt)
