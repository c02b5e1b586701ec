"""Finishes the resolving of a merge's conflicts, so that it can be committed from the window."""

import asyncio
import os
import re
from collections.abc import Sequence
from pathlib import Path

from rolltop.workspace.user_git import GitRefusedError, UserGit

_UNMERGED = frozenset({"DD", "AU", "UD", "UA", "DU", "AA", "UU"})
_IN_BOTH = frozenset({"AA", "UU"})
_MARKER = re.compile(rb"^(?:<{7,}|>{7,})(?: |\r?$)", re.MULTILINE)
_LARGEST = 16 << 20


async def stage_resolved(git: UserGit, changes: Sequence[str]) -> None:
    """Stages the conflicts among `changes`, lines of `git status --short`, or refuses if any is not resolved."""
    conflicts = [change for change in changes if change[:2] in _UNMERGED]
    if left := [change for change in conflicts if not await _is_resolved(git, change)]:
        advice = "Resolve these conflicts, and `git add` the files. I will commit again."
        raise GitRefusedError(f"{left[0][3:]} has a conflict. Nothing was committed.", "\n".join(left), advice)
    if conflicts:
        names = os.fsencode("".join(f"{change[3:]}\0" for change in conflicts))
        await git.run("update-index", "-z", "--stdin", input=names)


def merge_message(git: UserGit) -> str:
    """The message that git has prepared for a merge that is under way, or nothing if none is."""
    folder = git.repository.git_dir
    if not (folder / "MERGE_HEAD").exists():
        return ""
    try:
        return (folder / "MERGE_MSG").read_text("utf-8", "replace").partition("\n")[0] or "Merge"
    except OSError:
        return "Merge"


async def _is_resolved(git: UserGit, change: str) -> bool:
    """A file that git could not mark, such as a binary one, is left as our version. So it must differ from that too."""
    name = change[3:]
    if change[:2] not in _IN_BOTH or not await asyncio.to_thread(_has_no_markers, git.repository.top / name):
        return False
    return await git.run("hash-object", "--", name) != await git.run("rev-parse", f":2:{name}")


def _has_no_markers(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _LARGEST:
        return False
    return not _MARKER.search(path.read_bytes())
