"""Finds the file that a name in a conversation stands for."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from rolltop.core.errors import RolltopError
from rolltop.workspace.files.listing import entries_of, list_files
from rolltop.workspace.workspace import Workspace

MOST_LISTED, MOST_COMPLETIONS = 20_000, 200
_SHORT_NAME = re.compile(r"[\w@+-][\w./@+-]*\.[a-z][a-z0-9]{0,4}")
_ON_THE_NETWORK = re.compile(r"[/\\]{2}")  # on Windows, a mere look at such a path signs in to its host


def resolve_name(workspace: Workspace | None, name: str) -> Path:
    """Returns the path of a name as the model sees it. In a plain chat, names start from the home folder."""
    return workspace.resolve(name) if workspace else Path.home() / os.path.expanduser(name)  # noqa: PTH111


def locate(workspace: Workspace | None, name: str) -> str | None:
    """Returns the label of the file, or of the workspace's folder, with this name. Call it from a worker thread."""
    if _ON_THE_NETWORK.match(name) or not (workspace or name.startswith("~") or Path(name).is_absolute()):
        return None
    try:
        mode = (path := resolve_name(workspace, name)).stat().st_mode
    except (OSError, ValueError, RolltopError):
        return None
    if stat.S_ISREG(mode):
        return workspace.label(path) if workspace else name
    # Without a slash, `build` or `tests` is more often a word than a folder.
    inside = workspace and "/" in name and workspace.root in path.parents
    return f"{workspace.label(path)}/" if workspace and inside and stat.S_ISDIR(mode) else None


def completions(workspace: Workspace | None, typed: str) -> list[str]:
    """Returns what lies in the folder that was typed and starts as its last part does, ignored or not."""
    folder, slash, start = typed.rpartition("/")
    try:
        entries = entries_of(str(resolve_name(workspace, folder + slash))) if slash else []
    except (OSError, ValueError, RolltopError):
        return []
    fitting = (entry for entry in entries if entry.name.casefold().startswith(start.casefold()))
    return [f"{folder}/{entry.name}{'/' * os.path.isdir(entry)}" for entry in islice(fitting, MOST_COMPLETIONS)]  # noqa: PTH112


class FileLocator:
    """Also finds a file by the end of its path, as `view.py` for `ui/view.py`, if only one file has that end."""

    def __init__(self, workspace: Workspace | None) -> None:
        self._workspace = workspace
        self._by_name: dict[str, list[str]] | None = None

    def locate_all(self, names: Iterable[str]) -> dict[str, str | None]:
        """Call it from a worker thread."""
        return {name: locate(self._workspace, name) or self._by_ending(name) for name in names}

    def forget_listing(self) -> None:
        self._by_name = None

    def _by_ending(self, name: str) -> str | None:
        if not (self._workspace and _SHORT_NAME.fullmatch(name)):
            return None
        if (by_name := self._by_name) is None:
            by_name, paths = defaultdict(list), list_files(self._workspace.root, MOST_LISTED)
            for path in paths if len(paths) < MOST_LISTED else ():  # a part of them cannot show that a name is unique
                by_name[path.rpartition("/")[2]].append(path)
            self._by_name = by_name
        paths = [path for path in by_name.get(name.rpartition("/")[2], ()) if path.endswith(f"/{name}")]
        return locate(self._workspace, paths[0]) if len(paths) == 1 else None
