"""Picks a file by some letters of its name. Matching takes a thread, since a workspace can have 100,000 files."""

import asyncio
import re
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from rolltop.core.text import well_formed
from rolltop.render.paths import parse_place
from rolltop.ui.widgets.choice_list import ListChoice, best_matches
from rolltop.ui.widgets.chooser import Chooser
from rolltop.ui.widgets.controls import ENTER
from rolltop.ui.widgets.tasks import LatestTask, spawn
from rolltop.ui.widgets.theme import Theme
from rolltop.workspace.files.listing import list_files
from rolltop.workspace.locating import completions, locate
from rolltop.workspace.workspace import Workspace

MOST_FILES, MOST_RANKED, MOST_CHOICES = 200_000, 2000, 50


def ranked(query: str, paths: Sequence[str]) -> list[str]:
    """Returns the best matches. Of the loose ones, those whose letters are all in the file's own name come first."""
    query = "".join(query.replace("\\", "/").removeprefix("./").casefold().split())
    found = [paths[place] for place in best_matches(query, paths, MOST_RANKED)]
    loose = re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, query)))
    found.sort(key=lambda path: 0 if query in (name := path.casefold()) else 2 - bool(loose.match(_base(name))))
    return found[:MOST_CHOICES]


def _base(path: str) -> str:
    return path.rpartition("/")[2]


class QuickOpen(Chooser):
    """A whole path opens too, also an ignored one or one outside the workspace, and `:12` after a name is its line."""

    def __init__(self, theme: Theme, window: QWidget) -> None:
        super().__init__(theme, window)
        self._workspace: Workspace | None = None
        self._listing: asyncio.Task[object] | None = None
        self._paths: list[str] = []
        self._matching = LatestTask()
        self._stale = self._entered = False

    async def pick(self, workspace: Workspace | None, first: Sequence[str], typed: str = "") -> str | None:
        """Returns a path, with its lines if any were typed. The paths in `first` lead the list."""
        self._workspace, self._entered = workspace, False
        self._listing = listing = spawn(self._list(workspace, first))
        answer = self.ask("Type part of a file's name" if workspace else "Type a file's whole path", ())
        self.field.setText(well_formed(typed))
        self.show_choices(self._choices_of(first[:MOST_CHOICES], "") if not typed else ())
        self.field.setFocus()
        try:
            picked: str | None = await answer
            return picked
        finally:
            listing.cancel()
            if listing is self._listing:
                self._matching.cancel()
                self._paths = []

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if self._stale and event.type() == QEvent.Type.KeyPress and isinstance(event, QKeyEvent):
            self._entered = event.key() in ENTER  # it is meant for the matches that are still to come
            if self._entered:
                return True
        return super().eventFilter(watched, event)

    def narrow(self) -> None:
        self._stale = True
        self._matching.start(self._match(self.field.text().strip()))

    async def _list(self, workspace: Workspace | None, first: Sequence[str]) -> None:
        def listed() -> list[str]:
            paths = list_files(workspace.root, MOST_FILES) if workspace else []
            return list(dict.fromkeys([*first, *sorted(paths, key=len)]))

        self._paths = await asyncio.to_thread(listed)

    async def _match(self, typed: str) -> None:
        def matches() -> list[ListChoice]:
            name = parse_place(typed).name.rstrip(":")
            whole = locate(self._workspace, name)
            paths = [whole] if whole and not whole.endswith("/") else []
            paths += completions(self._workspace, name) + ranked(name, self._paths)
            return self._choices_of(list(dict.fromkeys(paths)), typed[len(name) :].rstrip(":"))

        if self._listing:
            await asyncio.wait([self._listing])
        self.show_choices(await asyncio.to_thread(matches))
        self._stale, entered, self._entered = False, self._entered, False
        if entered:
            self.list.choose()

    def _choices_of(self, paths: Sequence[str], lines: str) -> list[ListChoice]:
        choices = []
        for path in paths:
            folder, _, name = path.rstrip("/").rpartition("/")
            icon = "folder" if path.endswith("/") else "file"
            choices.append(ListChoice(well_formed(name + lines), path + lines, well_formed(folder), icon=icon))
        return choices
