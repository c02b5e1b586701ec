"""Commands that start sessions, open folders and attach files."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rolltop.agent.session import Session
from rolltop.ui.commands.registry import CommandGroup, UiCommand
from rolltop.ui.state.navigator import folder_of
from rolltop.ui.state.session_catalog import SessionCatalog
from rolltop.ui.widgets.choice_list import ListChoice
from rolltop.ui.widgets.file_dialog import ask_paths
from rolltop.ui.widgets.formatting import short_path, workspace_name

BROWSE = 1


@dataclass
class FileCommands(CommandGroup):
    catalog: SessionCatalog
    create_session: Callable[[Path | None], Session]

    def commands(self) -> list[UiCommand]:
        return [
            UiCommand("new", "New session", lambda: self._start(folder_of(self.session)), "File", "Ctrl+N"),
            UiCommand("chat", "New chat, with no folder", lambda: self._start(None), "File", "Ctrl+Shift+N"),
            UiCommand("open", "Open a folder…", self._open, "File", "Ctrl+O", "folder"),
            UiCommand("recent", "Recent workspaces…", self._open_recent, "File", "Ctrl+R"),
            UiCommand("attach", "Attach files…", self._attach, "File", "Ctrl+U"),
        ]

    def open_folder(self, folder: Path | None) -> None:
        self.show_new_session(self.create_session(folder))

    def workspaces(self) -> list[ListChoice]:
        known = dict.fromkeys([*self.navigator.recent_workspaces(), *self.catalog.workspaces()])
        folders = [ListChoice(workspace_name(path), path, short_path(path), icon="folder") for path in known]
        return [*folders, ListChoice("No folder", "", "A plain chat", icon="chat")]

    def _start(self, folder: Path | None) -> None:
        self.navigator.start(folder)
        self.composer.setFocus()  # also if the blank session in view is kept

    async def _open(self, typed: str) -> None:
        here = folder_of(self.session)
        if typed:
            self.open_folder((here or Path.home()) / Path(typed).expanduser())
        elif folders := await ask_paths(self.frame, "Open a folder", here and here.parent, folder=True):
            self.open_folder(folders[0])

    async def _open_recent(self) -> None:
        choices = [*self.workspaces(), ListChoice("Open a folder…", BROWSE, icon="plus")]
        picked = await self.chooser.ask("Start in a workspace", choices, self.frame.workspace_picker)
        if picked == BROWSE:
            await self._open("")
        elif picked is not None:
            self.open_folder(Path(picked) if picked else None)

    async def _attach(self) -> None:
        self.conversation.attach(await ask_paths(self.frame, "Attach files", folder_of(self.session)))
