"""Detects protected paths, such as `.rolltop` or a `.git` with hooks, that a sandboxed command creates.

The sandbox can make a path read-only only if it exists, so new ones are looked for after the command.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rolltop.workspace.denied import PROTECTED_NAMES
from rolltop.workspace.git.programs import ProgramSource, remove_sources
from rolltop.workspace.git.workspace_git import WorkspaceGit
from rolltop.workspace.processes.jobs import Job

_TELLING = ("", "config", "hooks", "info", "objects/info")  # one of these changes when a .git gains a program


class ProtectedPathGuard:
    """Watches the protected paths from the start of a sandboxed command to its end, or the end of its job.

    Paths are named relative to the workspace. One that appears while only an earlier turn's job runs is never moved
    unasked. `created` returns the protected paths that commands have made since its last call, or None if that is
    not known.
    """

    def __init__(self, git: WorkspaceGit, rescue: Path, created: Callable[[], set[Path] | None]) -> None:
        self._git, self._root, self._rescue, self._created = git, git.root, rescue, created
        self._known: dict[str, object] | None = None
        self._git_paths: list[str] = []
        self._made: set[str] | None = None
        self._writable: dict[str, list[Job]] = {}  # new repositories, with the jobs that are older and can write there
        self._jobs: list[Job] = []
        self._old_jobs: list[Job] = []
        self._in_turn = False  # something that this turn started is watched
        self._late: set[str] = set()

    @property
    def watching(self) -> bool:
        return self._known is not None

    async def find_git_paths(self) -> None:
        """Adds what git obeys in the working tree, its submodules and included settings, to what `watch` covers."""
        paths = [*await self._git.submodule_paths(), *self._git.settings_files()]
        self._git_paths = [path.relative_to(self._root).as_posix() for path in paths]

    def watch(self) -> None:
        self._known, self._in_turn = self._states(), True

    def follow(self, job: Job) -> None:
        self._jobs.append(job)

    def new_names(self) -> list[str]:
        """Returns the protected paths that have appeared or been replaced, and are not yet accepted."""
        if self._known is None and not self._late:
            return []
        now = self._states()
        known = now if self._known is None else self._known
        return [name for name, state in now.items() if name in self._late or state != known.get(name)]

    def is_users(self, name: str) -> bool:
        """Whether a new path is known not to be a command's work."""
        return self._made is not None and name not in (*self._made, *self._git_paths, *self._writable)

    async def inspect(self, name: str) -> list[ProgramSource]:
        """Returns what in a new path could run a program. For a repository as `git init` makes it, that is nothing."""
        path = self._root / name
        if path.name != ".git":
            return [ProgramSource(path)]
        if not self.is_users(name):
            self._writable.setdefault(name, [job for job in (*self._jobs, *self._old_jobs) if job.running])
        if self._known is not None:
            self._known[name] = self._state(name)
        return await self._git.program_sources(path)

    def trust(self, name: str) -> None:
        """Stops watching inside a repository that the user wants to keep as it is."""
        self._writable.pop(name, None)

    def accept(self) -> None:
        """Accepts the protected paths that exist now."""
        self._jobs = [job for job in self._jobs if job.running]
        self._in_turn, self._late = bool(self._jobs), set()
        self._start_over()

    def new_beside_old_jobs(self) -> list[str]:
        """Returns the paths that have appeared since the last call while only earlier turns' jobs ran."""
        if self._in_turn:
            return []
        found = [name for name in self.new_names() if name not in self._late and not self.is_users(name)]
        self._late.update(found)
        self._start_over()
        return found

    def end_turn(self) -> list[str]:
        """Returns the paths that this turn's commands created and that the user has not been asked about."""
        if not self._in_turn:
            return []
        found = [name for name in self.new_names() if name not in self._late and not self.is_users(name)]
        self._old_jobs, self._jobs, self._in_turn = self._old_jobs + self._jobs, [], False
        self._start_over()
        return found

    def stop_watching(self) -> None:
        self._known, self._jobs, self._in_turn = None, [], False

    async def move_to_rescue(self, name: str, sources: list[ProgramSource]) -> str:
        """Moves what `inspect` found to the rescue folder, as it could be the user's work, and returns a message."""
        folder = self._rescue / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        await remove_sources(self._git.plumbing, sources, self._root, folder)
        if os.path.lexists(self._root / name):
            return f"{name} stays, but what could run a program ({self.describe(name, sources)}) was moved to {folder}."
        if self._known:
            self._known.pop(name, None)
        return f"Creating {name} needs approval, so it was moved to {folder}."

    def describe(self, name: str, sources: list[ProgramSource]) -> str:
        return ", ".join(source.title(self._root / name) for source in sources[:5]) + ", …" * (len(sources) > 5)

    def _start_over(self) -> None:
        self._old_jobs = [job for job in self._old_jobs if job.running]
        writers = {name: [job for job in jobs if job.running] for name, jobs in self._writable.items()}
        self._writable = {name: jobs for name, jobs in writers.items() if jobs}
        self._known = self._states() if self._jobs or self._old_jobs else None
        if self._known is None and self._made:
            self._made &= self._late

    def _states(self) -> dict[str, object]:
        """The disk is read before the log, which has a path before it appears there."""
        states = {name: self._state(name) for name in (*PROTECTED_NAMES, *self._git_paths, *self._writable)}
        if (created := self._created()) is None:
            self._made = None
        else:
            names = {path.relative_to(self._root).as_posix() for path in created if path.is_relative_to(self._root)}
            self._made = (self._made or set()) | names
            states |= {name: self._state(name) for name in self._made if name.endswith("/.git")}
        return {name: state for name, state in states.items() if state}

    def _state(self, name: str) -> object:
        """A command can replace a link, and a nested repository too, by moving the folder that it is in."""
        path = self._root / name
        with suppress(OSError):
            if name in self._writable and not path.is_symlink() and path.is_dir():
                return [(path / part).lstat().st_ctime_ns for part in _TELLING if os.path.lexists(path / part)]
            status = path.lstat()
            return path.is_symlink() and path.readlink(), name.endswith("/.git") and (status.st_ino, path.is_dir())
        return None
