"""The files of a project, as its ignore files see them."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Left out even where no ignore file says so.
SKIPPED = frozenset(
    {".git", ".hg", ".svn", "node_modules", "__pycache__", ".venv", ".tox", ".mypy_cache", ".pytest_cache"}
)
_IGNORE_FILES = (".git/info/exclude", ".gitignore", ".ignore")


class _Rules(NamedTuple):
    """One folder's ignore files. `base` is the length of that folder's path."""

    base: int
    spec: "GitIgnoreSpec"


def list_files(root: Path, limit: int) -> list[str]:
    """Relative POSIX paths, the shallowest first. Blocks."""
    return list(islice(walk(root), limit))


def walk(root: Path) -> Iterator[str]:
    """Yields regular files and links to them. Links to folders are not followed."""
    start = _prefix(root)
    pending = deque([(start, _rules_above(root))])
    while pending:
        folder, rules = pending.popleft()
        entries = entries_of(folder)
        if any(entry.name in (".git", *_IGNORE_FILES) for entry in entries):
            rules = _rules_in(folder) + rules
        for entry in entries:
            path = folder + entry.name
            with suppress(OSError):
                if entry.name in SKIPPED:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending += [] if _ignored(path + "/", rules) else [(path + "/", rules)]
                elif entry.is_file() and not _ignored(path, rules):
                    yield path[len(start) :]


def entries_of(folder: str) -> list[os.DirEntry[str]]:
    """By name. A folder that cannot be read has none."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []


def repository_top(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if os.path.lexists(above / ".git")), None)


def is_ignored(path: Path) -> bool:
    rules = _rules_of_parents(path, repository_top(path.parent) or path.parent)
    return _ignored(_prefix(path) if path.is_dir() else path.as_posix(), rules)


def _prefix(folder: Path) -> str:
    return folder.as_posix().rstrip("/") + "/"


def _rules_above(root: Path) -> list[_Rules]:
    rules = _rules_of_parents(root, repository_top(root) or root)
    # Whoever asks for an ignored folder wants to see what is in it.
    return [] if _ignored(_prefix(root), rules) else rules


def _rules_of_parents(path: Path, top: Path) -> list[_Rules]:
    return [rule for above in path.parents if above.is_relative_to(top) for rule in _rules_in(_prefix(above))]


def _rules_in(folder: str) -> list[_Rules]:
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec([])
    for file in (Path(folder, name) for name in _IGNORE_FILES):
        with suppress(OSError):
            for line in file.read_text("utf-8-sig", "replace").splitlines() if file.is_file() else ():
                with suppress(ValueError):  # Git, too, passes over a pattern that makes no sense.
                    spec += GitIgnoreSpec.from_lines([line])
    return [_Rules(len(folder), spec)] if spec else []


def _ignored(path: str, rules: list[_Rules]) -> bool:
    for base, spec in rules:
        if (verdict := spec.check_file(path[base:]).include) is not None:
            return verdict
    return False
