"""Notices about the workspace: the overview that a session starts with, and the end of a background job."""

import asyncio
import os
import time
from datetime import date
from pathlib import Path

from rolltop.agent.journal import Journal
from rolltop.core.entries import Notice
from rolltop.core.errors import RolltopError
from rolltop.core.text import on_screen, one_line, well_formed
from rolltop.tools.shell_jobs import take_ended
from rolltop.workspace.files.listing import entries_of
from rolltop.workspace.git.repository import Repository, repository_of
from rolltop.workspace.processes.jobs import Job
from rolltop.workspace.project_setup import environments, find_test_commands, small_text
from rolltop.workspace.secrets.distant_dotenvs import learn_distant_dotenvs
from rolltop.workspace.secrets.file_kinds import COMMAND
from rolltop.workspace.workspace import Workspace

OVERVIEW = "workspace"
_MAX_ENTRIES, _MAX_CHANGES, _LISTING_ROOM = 60, 10, 700
_STATUS_SECONDS = 1.0  # a first reply never waits longer for git
_PLAIN = ("-c", "core.quotePath=false", "-c", "color.status=false")
_STATUS = (*_PLAIN, "status", "--short", "--branch", "--no-renames", "--ignore-submodules=all", "--", ".")
_JOB_LINES, _JOB_CHARACTERS = 15, 1500
_CLUTTER = frozenset({".git", ".DS_Store", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"})


async def tell_overview(journal: Journal, workspace: Workspace, after_prompt: bool) -> None:
    """Gives the model what it would spend its first calls on. It is given again on a new day, or after `clear`."""
    state, today = journal.projection, date.today()
    if not (after_prompt and state.model and state.model.traits.overview) or state.noticed.get(OVERVIEW) == str(today):
        return
    git, files = await asyncio.gather(_git_state(workspace), asyncio.to_thread(_files, workspace.root))
    lines = ["[The workspace at the start of this turn]", f"Date: {today:%A %Y-%m-%d}", git, *files]
    text = workspace.masks.apply_to_names(well_formed("\n".join(lines)))
    title = "Told the model about the folder"
    await journal.append(Notice(text=text, topic=OVERVIEW, title=title, digest=str(today), ahead=True))


async def _git_state(workspace: Workspace) -> str:
    repository = await asyncio.to_thread(repository_of, workspace.root)
    if repository is None:
        return "Git: no repository"
    try:
        async with asyncio.timeout(_STATUS_SECONDS):
            branch, *changes = await _status(repository, workspace)
    except (RolltopError, OSError, ValueError):  # a timeout is an OSError
        head = await asyncio.to_thread(small_text, repository.git_dir / "HEAD")
        name = one_line(head.partition("ref: refs/heads/")[2], 100)
        return f"Git: {name or 'no branch'}, status not checked"
    more = [f"… and {len(changes) - _MAX_CHANGES:,} more"] * (len(changes) > _MAX_CHANGES)
    heading = f"Git: {branch.removeprefix('## ')}, {'with uncommitted changes:' if changes else 'clean'}"
    return "\n".join([heading[:300], *(change[:200] for change in changes[:_MAX_CHANGES]), *more])


async def _status(repository: Repository, workspace: Workspace) -> list[str]:
    """Returns the lines of a short `git status`.

    Starting the sandbox would hold up the first request. So git runs outside, and can start no program.
    """
    from rolltop.workspace.committing import without_programs
    from rolltop.workspace.user_git import UserGit

    git = UserGit(repository, workspace.supervisor)
    return (await git.run("-C", str(workspace.root), *_STATUS, env=await without_programs(git))).splitlines()


def _files(root: Path) -> list[str]:
    entries = [entry for entry in entries_of(str(root)) if entry.name not in _CLUTTER]
    entries.sort(key=lambda entry: entry.name.startswith("."))
    names = [entry.name + "/" * os.path.isdir(entry) for entry in entries[:_MAX_ENTRIES]]  # noqa: PTH112 (never raises)
    room = _LISTING_ROOM
    shown = [name if name.isprintable() else repr(name) for name in names if (room := room - len(name) - 2) >= 0]
    more = [f"and {len(entries) - len(shown):,} more"] * (len(entries) > len(shown))
    found = {"Environment": environments(root), "Tests, going by the project's files": find_test_commands(root)}
    lines = [f"{name}: {'; '.join(values)}" for name, values in found.items() if values]
    return [f"Top level: {', '.join(shown + more) or 'empty'}", *lines]


class JobNotices:
    """Tells the model once of each job that has ended, unless a poll has. Jobs from before it was made are not its."""

    def __init__(self, journal: Journal, workspace: Workspace) -> None:
        self._journal, self._workspace, self._since = journal, workspace, time.time()

    async def tell(self, after_prompt: bool) -> None:
        """Runs before each request, so it also carries the job numbers on: the log knows a job only by its number."""
        self._workspace.jobs.number_after(self._journal.projection.last_job)
        for job in take_ended(self._workspace.jobs, self._since):
            notes = await self._workspace.runner.notes(job, job.output())
            await self._journal.append(await asyncio.to_thread(self._notice, job, notes, after_prompt))

    def _notice(self, job: Job, notes: list[str], ahead: bool) -> Notice:
        self._workspace.scan_secrets()  # the job may have written some
        learn_distant_dotenvs(self._workspace.masks, self._workspace.root, job.output())
        mask = self._workspace.masks.apply
        ending = f"Job {job.id} {'was stopped' if job.stopped else f'ended with exit code {job.code}'}"
        output = on_screen(mask(job.output(), COMMAND + job.command)).rstrip()
        tail = "\n".join(output.split("\n")[-_JOB_LINES:])[-_JOB_CHARACTERS:]
        lead = "Its output:" if tail == output else f'The command "job {job.id}" gets the rest of its output. It ends:'
        text = f"[{ending}: {one_line(mask(job.command), 120)}. {lead if output else 'It printed nothing.'}]\n{tail}"
        return Notice(text="\n".join([text.rstrip(), *notes]), topic="job", title=ending, ahead=ahead)
