"""Applies the `read:` and `write:` deny rules to paths, for the tools and for the sandbox's mounts."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from rolltop.core.approvals import patterns_of
from rolltop.workspace.files.folder_cache import FolderCache
from rolltop.workspace.files.listing import SKIPPED_FOLDERS, entries_of

# Whoever can write these can have code run outside the sandbox: by git, by Rolltop itself or by a hook.
PROTECTED_NAMES = (".git", ".rolltop", ".mcp.json", ".claude")
_TICK_NS = 50_000_000


class _PathPattern:
    """One pattern, with its leading folders resolved to `start`. It covers what it matches, and all below that."""

    def __init__(self, text: str, root: Path) -> None:
        self.text, self._root = text, root
        pattern = os.path.expanduser(text).replace(os.sep, "/")  # noqa: PTH111 (never raises)
        pattern = re.sub(r"(?<=.)/\**$", "", pattern)  # `secrets/*` covers the folder itself
        literal = pattern.partition("*")[0]
        leading = literal[: literal.rfind("/") + 1] if "*" in pattern else pattern
        self.start = Path(os.path.realpath(root / leading))
        rest = pattern[len(leading) :]
        self.is_literal = not rest.strip("*")
        wild = re.escape(rest).replace(r"\*\*/", "(.*/)?").replace(r"\*", ".*")
        flags = re.S | (re.NOFLAG if sys.platform == "linux" else re.I)
        self._below = re.compile(".*" if self.is_literal else f"{wild}(/.*)?", flags)
        self._prefix = re.compile(re.escape(self.start.as_posix().rstrip("/")) + "(/|$)", flags)

    def covers(self, path: str) -> bool:
        """A pattern that starts with `*` also holds outside the workspace."""
        inside = self._prefix.match(path)
        return bool(self._below.fullmatch(path[inside.end() :]) if inside else self._anywhere(path))

    def _anywhere(self, path: str) -> object:
        return self.text.startswith("*") and self._below.fullmatch(path)


class DeniedPaths:
    """`rules` returns the deny rules in force. What may not be read may not be written either.

    The rules of `generated` bind the model's own reads and edits, but not the programs that it runs.
    """

    def __init__(self, root: Path) -> None:
        self.rules: Callable[[], Sequence[str]] = tuple
        self.generated: DeniedPaths | None = None
        self._root = root
        self._compiled: tuple[Sequence[str], dict[str, list[_PathPattern]]] = ((), {"read": [], "write": []})
        self._folders = FolderCache[tuple[list[str], list[str]]](_TICK_NS)

    def reading(self, path: Path) -> str:
        """Returns the rule that denies reading a real path, or ""."""
        return self._rule("read", path) or (self.generated.reading(path) if self.generated else "")

    def writing(self, path: Path) -> str:
        """Returns the rule that denies changing a real path, or ""."""
        rule = self._rule("write", path) or self._rule("read", path)
        return rule or (self.generated._rule("write", path) if self.generated else "")

    def paths(self) -> tuple[list[Path], list[Path]]:
        """Returns the existing files and folders to hide, and those to make read-only. Call it from a worker thread."""
        return self._existing("read"), self._existing("write")

    def _rule(self, kind: str, path: Path) -> str:
        return next((f"{kind}:{p.text}" for p in self._patterns(kind) if p.covers(path.as_posix())), "")

    def _patterns(self, kind: str) -> list[_PathPattern]:
        if (rules := self.rules()) != self._compiled[0]:
            kinds = {k: [_PathPattern(p, self._root) for p in patterns_of(rules, k) if p] for k in ("read", "write")}
            self._compiled = rules, kinds
        return self._compiled[1][kind]

    def _existing(self, kind: str) -> list[Path]:
        found: list[Path] = []
        for pattern in self._patterns(kind):
            found += [pattern.start] if pattern.is_literal else map(Path, self._walk(pattern))
        return [path for path in dict.fromkeys(Path(os.path.realpath(path)) for path in found) if os.path.lexists(path)]

    def _walk(self, pattern: _PathPattern) -> Iterator[str]:
        pending = [str(pattern.start)]
        while pending:
            folder = pending.pop()
            covered, below = self._folders.get(folder, partial(self._read_folder, folder), self._compiled[0])
            yield from filter(pattern.covers, covered)
            pending += (path for path in below if not pattern.covers(path))

    def _read_folder(self, folder: str) -> tuple[list[str], list[str]]:
        """Returns the entries that any pattern covers, and the folders to go into."""
        entries, patterns = entries_of(folder), self._patterns("read") + self._patterns("write")
        covered = [entry.path for entry in entries if any(pattern.covers(entry.path) for pattern in patterns)]
        return covered, [e.path for e in entries if e.is_dir(follow_symlinks=False) and e.name not in SKIPPED_FOLDERS]
