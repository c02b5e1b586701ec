"""Finding sessions, and filing them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint

from rolltop.agent.session import Session
from rolltop.core.text import one_line
from rolltop.ui.choices import Choice
from rolltop.ui.commands.registry import Command
from rolltop.ui.dialogs import ask_text, confirm, pop_up
from rolltop.ui.tasks import spawn
from rolltop.ui.wording import age, session_name, workspace_name

if TYPE_CHECKING:
    from rolltop.ui.workbench import Workbench

LONGEST_TITLE = 200


def target(bench: Workbench) -> Session:
    """The one under the sidebar's cursor while the sidebar has the focus, else the one in view."""
    sessions = bench.sidebar.sessions
    if bench.frame.focusWidget() is sessions and (row := sessions.cursor_row) and row.kind == "session":
        return bench.desk.open(row.key)
    return bench.session


async def rename(bench: Workbench, typed: str, session: Session | None = None) -> None:
    session = session or target(bench)
    title = typed or await ask_text(bench.frame, "Rename the session", session.record.name, "Rename")
    if title is not None:
        await bench.roster.change(session, title=one_line(title, LONGEST_TITLE))


async def archive(bench: Workbench, session: Session | None = None) -> None:
    session = session or target(bench)
    await bench.roster.change(session, archived=not session.record.archived)


async def delete(bench: Workbench, session: Session | None = None) -> None:
    session = session or target(bench)
    title = f"Delete “{one_line(session_name(session.record), 60)}”?"
    consequence = "Its messages are erased for good. The files in its workspace stay as they are."
    if await confirm(bench.frame, title, consequence, "Stop and delete" if session.running else "Delete"):
        await bench.forget(session)


def show_menu(bench: Workbench, id: str, place: QPoint) -> None:
    session = bench.desk.open(id)
    items = {
        "Rename…": lambda: spawn(rename(bench, "", session)),
        "Unarchive" if session.record.archived else "Archive": lambda: spawn(archive(bench, session)),
        "Delete…": lambda: spawn(delete(bench, session)),
    }
    pop_up(bench.frame, place, items)


def search(bench: Workbench, typed: str) -> None:
    bench.frame.show_sidebar(True)
    bench.sidebar.field.setFocus()
    if typed:
        bench.sidebar.field.setText(typed)
    bench.sidebar.field.selectAll()


async def go_to(bench: Workbench) -> None:
    records = (record for record in bench.roster.records.values() if record.name and not record.archived)
    choices = [Choice(one.name, one.id, workspace_name(one.workspace), age(one.updated)) for one in records]
    if id := await bench.chooser.ask("Go to a session", choices):
        bench.navigator.open(id)


def step(bench: Workbench, by: int) -> None:
    bench.navigator.open(bench.sidebar.neighbour(by))


COMMANDS = (
    Command("search", "Search all sessions", search, "Session", "Ctrl+Shift+F", "words"),
    Command("go", "Go to a session…", go_to, "Session", "Ctrl+P"),
    Command("next", "Next session", lambda bench: step(bench, 1), "Session", "Ctrl+PgDown"),
    Command("previous", "Previous session", lambda bench: step(bench, -1), "Session", "Ctrl+PgUp"),
    Command("rename", "Rename the session…", rename, "Session", "F2", "title"),
    Command("archive", "Archive or unarchive the session", archive, "Session", "Ctrl+Shift+A"),
    Command("delete", "Delete the session…", delete, "Session", "Ctrl+Shift+D"),
)
