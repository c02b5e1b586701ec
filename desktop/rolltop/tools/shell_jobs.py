"""What the model can do with a background job: poll it, stop it, and use its output within another command."""

import asyncio
import os
import re
import shlex
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from weakref import WeakKeyDictionary, WeakSet

from msgspec.structs import replace

from rolltop.core.entries import ToolResult
from rolltop.tools.protected_paths import review_protected_paths
from rolltop.tools.shell_arguments import ShellArguments
from rolltop.tools.tool import CallOutput, ToolContext, ToolError
from rolltop.workspace.processes.jobs import Job, JobList
from rolltop.workspace.secrets.file_kinds import COMMAND
from rolltop.workspace.secrets.masks import Masks
from rolltop.workspace.secrets.polls import PolledOutput
from rolltop.workspace.workspace import Workspace, WriteScope

_ALONE = re.compile(r"\s*job +(\d{1,9})( +(?:stop|kill))?(?: +2>&1)?\s*")
_WITHIN = re.compile(r"(?:^|[;&|({\n`]|\b(?:do|then|else|if|while|until|!) )[ \t]*job +(\d{1,9})\b")
_POLL_SECONDS, _MIRROR_SECONDS = 1, 0.02
_RUNNING = "running"
# On one line, so that the line numbers in the shell's errors stay those of the model's command. It pauses before it
# reads, so that the mirror has what the job printed a moment ago.
_FUNCTION = (
    'job() {{ local f; case "$1" in {cases} *) echo "There is no job $1." >&2; return 1;; esac; case "$2" in'
    ' "") sleep 0.1; cat "$f.output";;'
    ' stop|kill) echo >>"$f.stop" || return; until [ -s "$f.end" ]; do sleep 0.05; done;;'
    ' *) echo "Use: job $1, or job $1 stop." >&2; return 2;; esac; }}; '
)
_ends_reported: WeakSet[Job] = WeakSet()
_polls: WeakKeyDictionary[Job, PolledOutput] = WeakKeyDictionary()
_timers: set[asyncio.Task[None]] = set()


def is_poll(result: ToolResult) -> bool:
    """Whether a call looked at a job that is still running, so that making it again is no loop."""
    return result.summary.endswith(_RUNNING)


async def control(arguments: ShellArguments, call: ToolContext) -> CallOutput | None:
    """Polls or stops a job, if that is all that the call asks for."""
    alone = _ALONE.fullmatch(arguments.command)
    if not (alone or arguments.job):
        if arguments.stop:
            raise ToolError("`stop` needs `job`, the number of the job to stop.")
        return None
    word = "" if alone else arguments.command.strip()
    if word not in ("", "stop", "kill") or (alone and arguments.job not in (0, int(alone[1]))):
        raise ToolError(f'Give `job` or `command`, not both. To filter its output, run "job {arguments.job} | tail".')
    if arguments.reason or arguments.port:
        raise ToolError("`outside` and `port` cannot change a job that has started. Stop it, and start it again.")
    jobs = call.workspace.jobs
    job = _find(int(alone[1]) if alone else arguments.job, jobs)
    stop = arguments.stop or word or (alone and alone[2])
    await (jobs.stop(job.id) if stop else jobs.wait(job, arguments.timeout or arguments.wait or _POLL_SECONDS))
    note = await review_protected_paths(call, job.command)
    failed = not job.running and not job.stopped and job.code != 0
    output = CallOutput(_unread(job, call), job.state, "error" if failed else "ok").with_note(_report_state(job))
    return output.with_note(*await call.workspace.runner.notes(job, output.text), note)


def announce(job: Job, cause: str, call: ToolContext, stop_after: float = 0) -> CallOutput:
    """Makes a command a job, and teaches the model how to handle it. That costs no tokens before there is one."""
    call.workspace.jobs.add(job)
    if job.code is not None:
        cause = f"Exit code {job.code}, with processes left running. "
    how = (
        f'The command "job {job.id}" gets new output (with timeout, it waits for the end),'
        f' "job {job.id} | grep ..." filters all of it, and "job {job.id} stop" ends it.'
    )
    if stop_after:
        how += f" It is stopped after its timeout of {stop_after:g} s."
        _timers.add(timer := asyncio.create_task(_stop_after(job, stop_after, call.workspace.jobs)))
        timer.add_done_callback(_timers.discard)
    return CallOutput(_unread(job, call), f"job {job.id}").with_note(f"[{cause}This is job {job.id}. {how}]")


def take_ended(jobs: JobList, since: float) -> list[Job]:
    """Returns the jobs, started from that time on, whose end the model has not been told of. Each comes only once."""
    ended = [job for job in jobs if not job.running and job not in _ends_reported and job.started >= since]
    _ends_reported.update(ended)
    return ended


def _unread(job: Job, call: ToolContext) -> str:
    polls = _polls.setdefault(job, PolledOutput(call.workspace.masks, COMMAND + job.command))
    return polls.piece(job.unread_output(), job.running, call.gate.mask)


def _report_state(job: Job) -> str:
    """Returns the line that tells the model how a job stands, and notes if that has told it of the end."""
    if not job.running:
        _ends_reported.add(job)
    age = f" for {time.time() - job.started:.0f} s" * job.running
    links = "".join(f". The user can open {link}" for link in job.links)
    return f"[Job {job.id}: {job.state}{age}{links}]"


async def jobs_used_by(arguments: ShellArguments, jobs: JobList) -> list[Job]:
    """Returns the jobs that a longer command uses, as in `sleep 2; job 1 | tail`.

    A pipeline that starts with a job waits for it as a poll does.
    """
    used = list(filter(None, map(jobs.get, dict.fromkeys(map(int, _WITHIN.findall(arguments.command))))))
    if leading := re.match(r"\s*job +(\d{1,9})(?: +2>&1)? *\|", arguments.command):
        await jobs.wait(_find(int(leading[1]), jobs), arguments.timeout or _POLL_SECONDS)
    return used


def with_states(output: CallOutput, used: list[Job]) -> CallOutput:
    summary = output.summary + f", job {_RUNNING}" * any(job.running for job in used)
    return replace(output, summary=summary).with_note(*map(_report_state, used))


@asynccontextmanager
async def job_function(used: list[Job], workspace: Workspace, scope: WriteScope) -> AsyncIterator[str]:
    """Yields the definition of the shell function `job`, and keeps the files that it reads up to date meanwhile."""
    if not used:
        yield ""
        return
    with ExitStack() as files:
        if scope == "anywhere":
            folder = seen_as = Path(files.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        else:
            folder, seen_as = workspace.sandbox.tmp.folder, workspace.sandbox.tmp.seen_as
        mirrors = [_JobMirror(job, folder, files, workspace.masks) for job in used]
        for mirror in mirrors:
            files.callback(asyncio.create_task(mirror.follow(workspace.jobs)).cancel)
        cases = (f"{one.job.id}) f={shlex.quote((seen_as / one.name).as_posix())};;" for one in mirrors)
        yield _FUNCTION.format(cases=" ".join(cases))


class _JobMirror:
    """A job's output and end as files. Commands can write in the folder, so each file is new and is never reopened."""

    def __init__(self, job: Job, parent: Path, files: ExitStack, masks: Masks) -> None:
        self.job, self.name, self._copied = job, f".job-{os.urandom(6).hex()}", 0
        self._pieces = PolledOutput(masks, COMMAND + job.command)
        paths = [parent / f"{self.name}.{kind}" for kind in ("output", "end", "stop")]
        for path in paths:
            files.callback(_remove, path)
        self._output, self._end, self._stop = (files.enter_context(path.open("xb", buffering=0)) for path in paths)
        self._copy()

    async def follow(self, jobs: JobList) -> None:
        while self.job.running:
            await jobs.wait(self.job, _MIRROR_SECONDS)
            if os.fstat(self._stop.fileno()).st_size:
                await jobs.stop(self.job.id)
            self._copy()
        self._copy()
        self._end.write(b"\n")

    def _copy(self) -> None:
        start, self._copied = self._copied, self.job.capture.size
        if self._copied > start or not self.job.running:
            self._output.write(self._pieces.settled(self.job.capture.text(start), self.job.running).encode())


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _find(id: int, jobs: JobList) -> Job:
    if job := jobs.get(id):
        return job
    running = "; ".join(f"{job.id} ({job.command[:60]})" for job in jobs if job.running)
    raise ToolError(f"There is no job {id}: jobs end when Rolltop quits. Running now: {running or 'none'}.")


async def _stop_after(job: Job, seconds: float, jobs: JobList) -> None:
    await jobs.wait(job, seconds)
    await jobs.stop(job.id)
