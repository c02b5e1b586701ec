"""Commands that find, rename, archive and delete sessions."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QWidget

from rolltop.agent.session import Session
from rolltop.core.text import one_line
from rolltop.ui.commands.registry import CommandGroup, CommandRegistry, UiCommand
from rolltop.ui.sidebar.sidebar import Sidebar
from rolltop.ui.state.session_catalog import SessionCatalog
from rolltop.ui.widgets.choice_list import ListChoice
from rolltop.ui.widgets.dialogs import ask_text, confirm, show_context_menu
from rolltop.ui.widgets.formatting import age, session_name, workspace_name
from rolltop.ui.widgets.tasks import spawn

LONGEST_TITLE = 200


@dataclass
class SessionCommands(CommandGroup):
    sidebar: Sidebar
    catalog: SessionCatalog
    open_session: Callable[[str], Session]
    delete_session: Callable[[Session], Awaitable[None]]
    registry: CommandRegistry

    def commands(self) -> list[UiCommand]:
        return [
            UiCommand("search", "Search all sessions", self._search, "Session", "Ctrl+Shift+F", "words"),
            UiCommand("search-project", "Search in a project…", self._pick_project, "Session", "Ctrl+Alt+Shift+F"),
            UiCommand("search-date", "Search by date…", self._pick_date, "Session", "Ctrl+Alt+Shift+T"),
            UiCommand("go", "Go to a session…", self._go_to, "Session", "Ctrl+P"),
            UiCommand("next", "Next session", lambda: self._step(1), "Session", "Ctrl+PgDown"),
            UiCommand("previous", "Previous session", lambda: self._step(-1), "Session", "Ctrl+PgUp"),
            UiCommand("rename", "Rename the session…", self._rename, "Session", "F2", "title"),
            UiCommand("archive", "Archive or unarchive the session", self._archive, "Session", "Ctrl+Shift+A"),
            UiCommand("delete", "Delete the session…", self._delete, "Session", "Ctrl+Shift+D"),
        ]

    def show_menu(self, id: str, point: QPoint) -> None:
        session = self.open_session(id)
        commands = (self.registry.commands[name] for name in self.catalog.worktree_commands(session.record))
        items: dict[str, Callable[[], object]] = {one.title: partial(self._run_in, id, one.name) for one in commands}
        usual = {
            "Rename…": lambda: spawn(self._rename("", session)),
            "Unarchive" if session.record.archived else "Archive": lambda: spawn(self._archive(session)),
        }
        show_context_menu(self.frame, point, items, usual, {"Delete…": lambda: spawn(self._delete(session))})

    def _run_in(self, id: str, command: str) -> None:
        self.navigator.open(id)
        self.registry.run(command)

    def _target(self) -> Session:
        """Returns the session under the sidebar's cursor while the sidebar has the focus, else the one in view."""
        sessions = self.sidebar.sessions
        if self.frame.focusWidget() is sessions and (row := sessions.cursor_row) and row.kind == "session":
            return self.open_session(row.key)
        return self.session

    async def _rename(self, typed: str, session: Session | None = None) -> None:
        session = session or self._target()
        name = session_name(session.record) if session.record.name else ""
        title = typed or await ask_text(self.frame, "Rename the session", name, "Rename")
        if title is not None:
            await self.catalog.change(session, title=one_line(title, LONGEST_TITLE))

    async def _archive(self, session: Session | None = None) -> None:
        session = session or self._target()
        await self.catalog.change(session, archived=not session.record.archived)

    async def _delete(self, session: Session | None = None) -> None:
        session = session or self._target()
        title = f"Delete “{one_line(session_name(session.record), 60)}”?"
        consequence = "Its messages are erased for good. The files in its workspace stay as they are."
        commands = self.catalog.worktree_commands(session.record)
        consequence += " Its worktree stays too, if it holds work that is not merged." * ("merge" in commands)
        consequence += " The worktree that it discarded is erased with it." * ("undiscard" in commands)
        if await confirm(self.frame, title, consequence, "Stop and delete" if session.running else "Delete"):
            await self.delete_session(session)

    def _search(self, typed: str) -> None:
        self.frame.show_sidebar(True)
        self.sidebar.field.setFocus()
        if typed:
            self.sidebar.field.setText(typed)
        self.sidebar.field.selectAll()

    async def _pick_project(self) -> None:
        filters = self.sidebar.filters
        await self._narrow_search("Search in", filters.project_choices(), filters.project)

    async def _pick_date(self) -> None:
        filters = self.sidebar.filters
        await self._narrow_search("Search by date", filters.date_choices(), filters.date)

    async def _narrow_search(self, question: str, choices: list[ListChoice], anchor: QWidget) -> None:
        if (chosen := await self.chooser.ask(question, choices, anchor)) is not None:
            self.sidebar.filters.show_filter(chosen)
            self._search("")

    async def _go_to(self) -> None:
        records = (record for record in self.catalog.records.values() if record.name and not record.archived)
        choices = [ListChoice(one.name, one.id, workspace_name(one.workspace), age(one.updated)) for one in records]
        if id := await self.chooser.ask("Go to a session", choices):
            self.navigator.open(id)

    def _step(self, by: int) -> None:
        self.navigator.open(self.sidebar.neighbour(by))
