"""Finds the hooks and scripts that a command outside the sandbox would run, and that the agent has changed."""

import asyncio
import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from rolltop.agent.gate.script_files import ScriptFiles, is_installed, read_script
from rolltop.agent.gate.words import commands_in
from rolltop.core.diffs import FileDiff
from rolltop.core.record import Record
from rolltop.workspace.files.diffing import file_diff
from rolltop.workspace.shell_syntax import ShellScript
from rolltop.workspace.workspace import Workspace

_NAMED, _SHOWN = 3, 20


class ChangedScripts(Record, frozen=True):
    """The changes that the user has not yet approved. `marks` are the files whose existence says that they have."""

    labels: tuple[str, ...] = ()
    diffs: tuple[FileDiff, ...] = ()
    marks: tuple[Path, ...] = ()

    @property
    def warning(self) -> str:
        more = f" and {len(self.labels) - _NAMED} more" * (len(self.labels) > _NAMED)
        names = ", ".join(self.labels[:_NAMED]) + more
        return f"The agent has changed what it would run with the user's rights: {names}." if names else ""

    def remember(self) -> None:
        """Notes that the user has approved these versions. Does file I/O."""
        for mark in self.marks:
            with suppress(OSError):  # they are then asked about again
                mark.parent.mkdir(parents=True, exist_ok=True)
                mark.touch()


async def changed_scripts(script: ShellScript, workspace: Workspace) -> ChangedScripts:
    files = ScriptFiles(workspace.root, await workspace.environment())
    for command, folder in commands_in(script, workspace.root):
        await asyncio.to_thread(files.add_command, command, folder)
    return await changes_in(files, workspace)


async def changes_in(files: ScriptFiles, workspace: Workspace) -> ChangedScripts:
    for top, hooks, settings in await workspace.git.hook_places(files.git_folders):
        await asyncio.to_thread(files.add_hooks, top, hooks, settings)
    originals = await workspace.before_agent(list(files.found)) if files.found and workspace.before_agent else {}
    return await asyncio.to_thread(_compare, files, originals, workspace)


def _compare(files: ScriptFiles, originals: dict[Path, bytes | None], workspace: Workspace) -> ChangedScripts:
    labels, marks = [], []
    diffs: list[FileDiff] = []
    for path in files.found:
        # No checkpoint holds what is in a dependency folder, so any change during this session counts there.
        installed = is_installed(path.relative_to(workspace.root)) and _changed_at(path) > workspace.opened
        if path not in originals and not installed:
            continue
        now, before = read_script(path), originals.get(path)
        runs = files.part_that_runs(path, now)
        mark = workspace.home.data / "approved-scripts" / sha256(os.fsencode(path) + b"\0" + runs).hexdigest()
        if runs != files.part_that_runs(path, before or b"") and not mark.exists():
            labels.append(workspace.label(path))
            marks.append(mark)
            if path in originals and len(diffs) < _SHOWN:
                diffs.append(file_diff(labels[-1], before, now, workspace.settings.legacy_encoding))
    return ChangedScripts(tuple(labels), tuple(diffs), tuple(marks))


def _changed_at(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_ctime
    return 0
