"""Decides which paths a sandboxed command can read or write, and which are hidden from it, for either backend."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal

from rolltop.core.home import Home
from rolltop.core.record import Record
from rolltop.workspace.files.listing import repository_top

PathAccess = Literal["hidden", "denied", "read", "write"]
# The rule of the deepest path holds. What no rule covers can be read. A hidden folder looks empty, and
# a denied path cannot be opened.
SandboxLayout = dict[Path, PathAccess]

TMP = Path(os.path.realpath("/tmp"))
_PRIVATE = ("/home", "/root", "/Users", "/run", "/tmp", "/var/tmp", "/mnt", "/media", "/Volumes")


class Mount(Record, frozen=True):
    """Shows the file or folder `source` at `target`, over whatever the layout has there."""

    source: Path
    target: Path
    writable: bool = False


def user_home() -> Path:
    return _real_home(os.path.expanduser("~"))  # noqa: PTH111 (quicker)


@cache
def _real_home(name: str) -> Path:
    return real(Path(name))


def project_top(root: Path) -> Path:
    """Returns the top of the workspace's repository, or the workspace if that is a whole home or temporary folder."""
    top = repository_top(root)
    return root if top is None or contains_private_folder(top) else top


def project_folders(root: Path) -> list[Path]:
    """Returns the folders from the workspace up to `project_top`."""
    top = project_top(root)
    return [folder for folder in (root, *root.parents) if folder.is_relative_to(top)]


def contains_private_folder(folder: Path) -> bool:
    """Whether the folder contains one that the sandbox must hide, such as the home folder."""
    return any(hidden.is_relative_to(folder) for hidden in _private_folders())


def hidden_layout(home: Home) -> SandboxLayout:
    """Hides the user's private folders and Rolltop's own."""
    hidden = [*_private_folders(), real(home.data), real(home.config)]
    return {path: "hidden" for path in hidden if os.access(path, os.X_OK)}


def project_layout(
    machine: SandboxLayout, root: Path, protected: Iterable[Path], writable: bool, also: Iterable[Path] = ()
) -> SandboxLayout:
    """Adds the workspace to a machine's layout. The rest of its repository and `also` can be read."""
    top = project_top(root)
    history = git_folders(top)
    layout = with_readable(machine, [*also, *history] if top == root else [*also, top, *history])
    if next((folder for folder in root.parents if folder in layout), None) == TMP:
        layout[root.parent] = "hidden"  # so that a write beside the workspace fails, and is not lost with /tmp
    layout[root] = "write" if writable else "read"
    fixed = (path for path in map(real, (*protected, *history)) if path.is_relative_to(root) and path.exists())
    return layout | dict.fromkeys(fixed, "read")


def with_denied(layout: SandboxLayout, denied: Sequence[Path], read_only: Sequence[Path]) -> SandboxLayout:
    """Closes the denied paths and all below them. No folder above either kind can be renamed to get round that."""
    kept: SandboxLayout = {path: layout[path] for path in layout if not any(map(path.is_relative_to, denied))}
    for path in sorted(denied):
        if access_to(kept, path) in ("read", "write"):
            kept[path] = "denied"
    for folder in {folder for path in (*denied, *read_only) for folder in path.parents}:
        if access_to(kept, folder) == "write":
            kept[folder] = "write"  # a mount point stays where it is
    return kept


def access_to(layout: SandboxLayout, path: Path) -> PathAccess:
    return next((layout[above] for above in (path, *path.parents) if above in layout), "read")


def with_readable(layout: SandboxLayout, paths: Iterable[Path]) -> SandboxLayout:
    """Returns the layout with these paths, and what they link to, made readable."""
    layout, existing = dict(layout), existing_paths(paths)
    for path in sorted({*map(Path, map(os.path.normpath, existing)), *map(real, existing)}):
        if access_to(layout, path) == "hidden" and path not in layout and not contains_private_folder(real(path)):
            layout[path] = "read"
    return layout


def existing_paths(paths: Iterable[Path]) -> set[Path]:
    return {path for path in set(paths) if path.is_absolute() and os.path.exists(path)}  # noqa: PTH110 (never raises)


def _private_folders() -> list[Path]:
    return [user_home(), *(real(Path(name)) for name in (*_PRIVATE, tempfile.gettempdir()))]


def git_folders(top: Path) -> list[Path]:
    """Returns the git folders that the `.git` file of a linked worktree or a submodule points to."""
    own = _pointed_at(top / ".git")
    return [folder for folder in (own, own and _pointed_at(own / "commondir")) if folder]


def _pointed_at(pointer: Path) -> Path | None:
    with suppress(OSError, ValueError):
        if pointer.is_file():
            folder = real(pointer.parent / os.fsdecode(pointer.read_bytes()).removeprefix("gitdir:").strip())
            return folder if (folder / "HEAD").is_file() else None
    return None


def real(path: Path) -> Path:
    try:
        return Path(os.path.realpath(path))
    except OSError:  # a link that cannot be read, as in /proc
        return Path(os.path.normpath(path))
