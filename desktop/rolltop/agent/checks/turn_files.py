"""Reads from the checkpoints which files a turn changed, and their text before it. Use it from a worker thread."""

import re
import stat
from functools import cached_property
from pathlib import PurePath

from rolltop.core.languages import GRAMMARS, language_of
from rolltop.core.text import well_formed
from rolltop.core.verdicts import FileProblem
from rolltop.store.branch import Branch
from rolltop.workspace.checkpoints.checkpointer import Checkpointer
from rolltop.workspace.checkpoints.diffs import label, visible
from rolltop.workspace.checkpoints.planning import by_path
from rolltop.workspace.checkpoints.restore import state_now
from rolltop.workspace.checkpoints.scope import CACHES, OFTEN_BUILT, REPOSITORIES
from rolltop.workspace.checkpoints.states import PathChange, PathState
from rolltop.workspace.files.encoding import decode
from rolltop.workspace.syntax_errors import LARGEST_FILE, new_syntax_error

_NOT_WORK = CACHES | REPOSITORIES | {"node_modules", "site-packages", ".venv", ".tox", ".hypothesis", ".nyc_output"}
_LEFT_BY_TOOLS = re.compile(
    r"(^|/)(\.coverage[^/]*|coverage\.(xml|out|json)|junit[^/]*\.xml)$|\.(pyc|tsbuildinfo|log)$"
)
_DOCUMENT = re.compile(
    r"(?i:\.(md|markdown|rst|adoc))$|(^|/)(README|CHANGE(LOG|S)|HISTORY|NEWS|AUTHORS|LICEN[CS]E|NOTICE|TODO)(\.txt)?$"
    r"|(^|/)(docs?|man)/[^/]+\.[1-8]$"
)


class TurnFile:
    """A file that differs from what it was before the turn. `steps` are its changes, oldest first."""

    def __init__(self, steps: list[PathChange], checkpointer: Checkpointer) -> None:
        self.steps, self._checkpointer = steps, checkpointer
        self.path, self.place = label(steps[0].path), checkpointer.root / steps[0].path
        self.created = steps[0].before is None

    @property
    def is_built(self) -> bool:
        """Whether it is in a folder where builds usually put their output."""
        return not OFTEN_BUILT.isdisjoint(self.path.split("/")[:-1])

    @property
    def is_code(self) -> bool:
        return language_of(self.path) in GRAMMARS

    @property
    def may_be_the_users(self) -> bool:
        """Whether only a scan saw it change, at a time when the user could have been at work too."""
        return all(step.origin == "unknown" for step in self.steps)

    @property
    def is_changed_since(self) -> bool:
        """Whether someone else has changed it after the turn last did."""
        last = self.steps[-1]
        return state_now(self._checkpointer.root, last.path, last.after) != last.after

    @cached_property
    def original(self) -> bytes | None:
        return self._content(self.steps[0].before)

    @cached_property
    def texts(self) -> tuple[str | None, str | None]:
        """Its text before the turn and now. That is None if it was not there, and empty if it is large or no text."""
        now: bytes | None = b""
        try:
            status = self.place.lstat()
            if stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_FILE:
                now = self.place.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            now = None
        except OSError:  # it cannot be read, so nothing is said of it
            return "", ""
        return _text(self.original), _text(now)

    def _content(self, state: PathState | None) -> bytes | None:
        return None if state is None else (state.size <= LARGEST_FILE and self._checkpointer.content(state)) or b""


def own_changes(checkpointer: Checkpointer, branch: Branch, since: int) -> list[PathChange]:
    """Lists the branch's changes inside the workspace, from the entry `since` on, apart from those to caches."""
    return [
        change
        for change in checkpointer.changes(since)
        if change.at in branch and not PurePath(change.path).is_absolute() and is_work(change.path)
    ]


def is_work(path: str) -> bool:
    return _NOT_WORK.isdisjoint(path.split("/")) and not _LEFT_BY_TOOLS.search(path)


def is_document(path: str) -> bool:
    return bool(_DOCUMENT.search(path))


def turn_files(checkpointer: Checkpointer, changes: list[PathChange]) -> list[TurnFile]:
    histories = by_path(visible(changes)).values()
    return [TurnFile(steps, checkpointer) for steps in histories if steps[0].before != steps[-1].after]


def broken_files(files: list[TurnFile]) -> list[FileProblem]:
    """Finds the syntax errors that the turn has left. Test data may be broken on purpose, so it raises none."""
    parsed = (file for file in files if file.is_code or file.path.endswith((".json", ".toml", ".yaml", ".yml")))
    wanted = (file for file in parsed if not re.search(r"(^|/)(testdata|fixtures?|__fixtures__)/", file.path))
    faults = ((file.path, new_syntax_error(file.path, *file.texts)) for file in wanted)
    return [FileProblem(path, fault.line, fault.message) for path, fault in faults if fault]


def _text(data: bytes | None) -> str | None:
    decoded = None if data is None else decode(data, "")
    return None if data is None else well_formed(decoded.exact).replace("\r\n", "\n") if decoded else ""
