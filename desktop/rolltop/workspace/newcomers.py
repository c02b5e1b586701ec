"""A sandbox can protect `.git` or `.rolltop` only where they exist, so one that a command makes is looked for after."""

import os
import shutil
import time
from pathlib import Path

from rolltop.workspace.processes.jobs import Job
from rolltop.workspace.survey import PROTECTED


class Newcomers:
    """It watches from the start of a sandboxed command to its end, or that of its job, or at most that of the turn."""

    def __init__(self, root: Path, rescue: Path) -> None:
        self._root, self._rescue = root, rescue
        self._known: dict[str, Path | bool] | None = None
        self._jobs: list[Job] = []

    def watch(self) -> None:
        self._known = self._states()

    def follow(self, job: Job) -> None:
        self._jobs.append(job)

    def found(self) -> list[str]:
        known = self._known
        return [] if known is None else [name for name, state in self._states().items() if state != known.get(name)]

    def accept(self) -> None:
        """What is there now may stay."""
        self._jobs = [job for job in self._jobs if job.running]
        self._known = self._states() if self._jobs else None

    def rest(self) -> list[str]:
        """Stops watching, and returns what nobody has been asked about."""
        found, self._known, self._jobs = self.found(), None, []
        return found

    def set_aside(self, name: str) -> str:
        """It is moved and not deleted, for it could be the user's own work. Returns a sentence on that. Blocks."""
        folder = self._rescue / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        folder.mkdir(parents=True)
        shutil.move(self._root / name, folder / name)
        return f"Creating {name} needs approval, so it was moved to {folder}."

    def _states(self) -> dict[str, Path | bool]:
        """A link, too, can be replaced from within the sandbox."""
        paths = (self._root / name for name in PROTECTED)
        return {path.name: path.is_symlink() and path.readlink() for path in paths if os.path.lexists(path)}
