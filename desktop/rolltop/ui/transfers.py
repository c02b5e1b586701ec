"""Import, export and backup."""

from __future__ import annotations

import asyncio
import re
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFrame, QProgressBar

from rolltop.agent.exports.formats import FORMATS, exported
from rolltop.agent.imports.files import Import, Tally
from rolltop.agent.imports.sources import find_sources
from rolltop.core.errors import RolltopError
from rolltop.core.text import counted
from rolltop.store.backup import back_up
from rolltop.ui.choices import Choice
from rolltop.ui.controls import Glyph, button, label, row
from rolltop.ui.file_dialog import ask_paths, ask_target
from rolltop.ui.theme import Theme
from rolltop.ui.wording import short_path

if TYPE_CHECKING:
    from rolltop.ui.workbench import Workbench

NOT_HOMELESS = "Only an imported session whose folder is not here can move. Start a new one in that folder instead."
EXPORTS = (
    Choice("Markdown", "md", "To read, or to paste into an issue"),
    Choice("HTML", "html", "One page that needs nothing else"),
    Choice("JSONL", "jsonl", "Every branch; it imports back whole"),
)


class ImportCard(QFrame):
    """Any thread may emit `advanced`."""

    advanced = Signal(int)
    cancelled = Signal()

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setProperty("look", "note")
        bar = QProgressBar(textVisible=False, maximum=1000)
        bar.setAccessibleName("Progress of the import")
        self.advanced.connect(bar.setValue)
        cancel = button("Cancel", self.cancelled.emit)
        self.setLayout(row(Glyph(theme, "download"), label("Importing"), bar, cancel, gap=10, margins=(13, 7, 8, 7)))


async def import_found(bench: Workbench) -> None:
    sources = await asyncio.to_thread(find_sources)
    if not sources:
        remedy = ("Import from files…", lambda: bench.commands.run("import-file"))
        bench.signs.tell("No sessions of Claude Code, Codex or pi are in their usual folders.", remedy)
        return
    choices = [
        Choice(one.agent, one.folders, short_path(str(one.folders[0])), counted(one.files, "session"))
        for one in sources
    ]
    if len(sources) > 1:
        folders = [folder for one in sources for folder in one.folders]
        choices.insert(0, Choice("All of them", folders, hint=counted(sum(one.files for one in sources), "session")))
    if picked := await bench.chooser.ask("Import the sessions of", choices):
        await import_paths(bench, picked)


async def import_files(bench: Workbench) -> None:
    if paths := await ask_paths(bench.frame, "Import sessions", None):
        await import_paths(bench, paths)


async def import_paths(bench: Workbench, paths: Iterable[Path]) -> None:
    if bench.frame.findChild(ImportCard):
        raise RolltopError("An import is under way. Let it finish, or cancel it.")
    card = ImportCard(bench.theme)
    bench.frame.pane.cards.insertWidget(0, card)
    work = Import(bench.desk.services.store, paths, lambda share: card.advanced.emit(round(share * 1000)))
    card.cancelled.connect(work.cancel)
    running = asyncio.create_task(asyncio.to_thread(work.run))
    try:
        tally = await asyncio.shield(running)
    finally:
        work.cancel()
        await asyncio.wait([running])  # on quitting, the thread must be done with the store and the card
        card.setParent(None)
        card.deleteLater()
    await bench.roster.reload()
    _report(bench, tally)


def _report(bench: Workbench, tally: Tally) -> None:
    notices = bench.frame.pane.notices
    if tally.cancelled:
        notices.inform(f"{tally.summary()} Import again to carry on from there.")
    elif tally.new or tally.grown or tally.known or not tally.faults:
        notices.inform(tally.summary())
    if tally.faults:
        notices.warn(tally.problems[0] + f" And {tally.faults - 1:,} more." * (tally.faults > 1))
    busy = bench.session.running or bench.frame.pane.composer.draft
    if len(ids := tally.new + tally.grown + tally.known) == 1 and not busy:
        bench.navigator.open(ids[0])


async def settle(bench: Workbench) -> None:
    """An open session keeps its folder, so it is closed meanwhile."""
    session, desk = bench.session, bench.desk
    if session.running or not session.record.head or (session.workspace and session.workspace.root.is_dir()):
        raise RolltopError(NOT_HOMELESS)
    if folders := await ask_paths(bench.frame, "Continue in a folder", None, folder=True):
        bench.navigator.show(desk.create(None))
        try:
            await desk.close(session.id)
            if not await asyncio.to_thread(desk.settle, session.id, folders[0]):
                raise RolltopError(NOT_HOMELESS)
        finally:
            bench.navigator.open(session.id)


async def export(bench: Workbench, typed: str) -> None:
    record, store = bench.session.record, bench.desk.services.store
    if not record.head:
        raise RolltopError("There is nothing to export yet. Send a prompt first.")
    if not (format := typed.strip().lower() or await bench.chooser.ask("Export as", EXPORTS)):
        return
    if format not in FORMATS:
        raise RolltopError(f"There is no format {format}. Use one of: {', '.join(FORMATS)}.")
    name = "-".join(re.findall(r"\w+", record.name.lower()))[:50] or "session"
    if path := await ask_target(bench.frame, "Export the session", f"{name}.{format}"):
        await asyncio.to_thread(_write, path, exported(store, record.id, format))
        _saved(bench, path, "It holds all that tools printed, so read it before you share it.")


async def backup(bench: Workbench) -> None:
    if path := await ask_target(bench.frame, "Back up all sessions", time.strftime("rolltop-%Y-%m-%d-%H%M%S.db")):
        await asyncio.to_thread(back_up, bench.desk.services.store.database, path)
        _saved(bench, path, "Settings and checkpoints of files are not in it.")


def _write(path: Path, pieces: Iterable[str]) -> None:
    """A file that was there stays whole until the new one is."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            partial = Path(folder, path.name)
            with partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
                file.writelines(pieces)
            partial.replace(path)
    except OSError as error:
        raise RolltopError(f"Cannot write {path} ({error.strerror}). Choose another place.") from None


def _saved(bench: Workbench, path: Path, remark: str) -> None:
    remedy = ("Show the folder", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(path.parent)))
    bench.signs.tell(f"Saved {short_path(str(path))}. {remark}", remedy)
