"""Commands that show a file or an image in the viewer, or hand over to the user's editor or terminal."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from rolltop.core.entries import Image
from rolltop.core.errors import RolltopError
from rolltop.render.paths import Place, parse_place
from rolltop.ui.commands.registry import CommandGroup, UiCommand
from rolltop.ui.desktop.external_editor import open_in_editor
from rolltop.ui.panels.dock import Dock
from rolltop.ui.state.navigator import folder_of
from rolltop.ui.state.preferences import Preferences
from rolltop.ui.widgets.choice_list import ListChoice
from rolltop.ui.widgets.tasks import spawn
from rolltop.workspace.locating import resolve_name
from rolltop.workspace.workspace import Workspace

if TYPE_CHECKING:
    from rolltop.ui.panels.file import FilePanel
    from rolltop.ui.viewer.file_viewer import FileViewer
    from rolltop.ui.viewer.quick_open import QuickOpen

PANEL = "file"
MOST_RECENT = 20


@dataclass
class ViewerCommands(CommandGroup):
    """The viewer's modules are imported when it is first opened."""

    preferences: Preferences
    dock: Dock

    def __post_init__(self) -> None:
        self._recent: list[tuple[str, str]] = []  # the session's folder and the file, the latest first
        self._connected = False
        self.dock.toggled.connect(lambda _: self._connect())

    def commands(self) -> list[UiCommand]:
        return [
            UiCommand("view", "Open a file by name…", self._open_by_name, "File", "Ctrl+E", "path"),
            UiCommand("line", "Go to a line of the file", self._go_to_line, "File", "Alt+G"),
            UiCommand("editor", "Open the file in your editor", self._open_in_editor, "File", "Alt+O"),
            UiCommand("terminal", "Open a terminal here", self._open_terminal, "File", "Ctrl+`"),
            UiCommand("attachment", "Edit or view an attachment…", self._open_attachment, "File", "Ctrl+Alt+U"),
        ]

    async def open_path(self, name: str, line: int = 0) -> None:
        """Shows a file, or the files of a folder to pick from. Without a `line`, the name may end in its lines."""
        from rolltop.ui.viewer.file_viewer import ViewedFile

        session = self.session
        path, label, place = await asyncio.to_thread(_resolve, session.workspace, name, line)
        if label.endswith("/"):
            await self._pick(label)
        elif session is self.session:
            encoding = session.settings.safety.legacy_encoding
            self._viewer().show_file(ViewedFile(path, label, encoding, place.line, place.last))
            self._recent = list(dict.fromkeys([(session.record.workspace, label), *self._recent]))[:MOST_RECENT]

    async def edit_path(self, path: str | Path, line: int) -> None:
        await open_in_editor(self.session.supervisor, self.preferences.current.window.editor, Path(path), line)

    def show_images(self, images: Sequence[Image], number: int) -> None:
        self._viewer().show_images([(one.name, partial(self.session.blobs.get, one.blob)) for one in images], number)

    def show_attached_image(self, name: str, data: bytes) -> None:
        self._viewer().show_images([(name, lambda: data)], 0)

    @cached_property
    def quick_open(self) -> "QuickOpen":
        from rolltop.ui.viewer.quick_open import QuickOpen

        return QuickOpen(self.theme, self.frame)

    def _connect(self) -> None:
        if self.dock.current == PANEL and not self._connected:
            panel, self._connected = cast("FilePanel", self.dock.panel), True
            panel.viewer.choice_requested.connect(lambda: spawn(self._pick()))
            panel.viewer.editor_requested.connect(lambda path, line: spawn(self.edit_path(path, line)))

    def _viewer(self) -> "FileViewer":
        self.dock.show_panel(PANEL)
        return cast("FilePanel", self.dock.panel).viewer

    def _viewer_with_file(self) -> "FileViewer":
        if self.dock.current != PANEL or not (viewer := self._viewer()).file:
            raise RolltopError("No file is open. Click a path, or open one by its name.")
        return viewer

    async def _open_by_name(self, typed: str) -> None:
        typed = typed.strip().removeprefix("@").strip('"')
        workspace = self.session.workspace
        exists = await asyncio.to_thread(lambda: _exists(_resolve(workspace, typed, 0)[0]))
        await (self.open_path(typed) if typed and exists else self._pick(typed))

    async def _pick(self, typed: str = "") -> None:
        recent = [path for folder, path in self._recent if folder == self.session.record.workspace]
        first = self.conversation.transcript.files_in_sight() + recent
        if picked := await self.quick_open.pick(self.session.workspace, list(dict.fromkeys(first)), typed):
            await self.open_path(picked)

    def _go_to_line(self) -> None:
        self._viewer_with_file().search.begin_go_to()

    def _open_in_editor(self) -> None:
        self._viewer_with_file().open_in_editor()

    async def _open_terminal(self) -> None:
        from rolltop.ui.desktop.terminal import open_terminal

        template = self.preferences.current.window.terminal
        await open_terminal(self.session.supervisor, template, folder_of(self.session) or Path.home())

    async def _open_attachment(self) -> None:
        if not (attached := self.composer.draft.attachments):
            raise RolltopError("Nothing is attached. Paste or drop a text or an image into the composer.")
        choices = [ListChoice(one.name, one, one.text[:80].partition("\n")[0]) for one in attached]
        if picked := attached[0] if len(attached) == 1 else await self.chooser.ask("Attachment", choices):
            self.composer.open_attachment(picked)


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False


def _resolve(workspace: Workspace | None, name: str, line: int) -> tuple[Path, str, Place]:
    """Returns a name's path, its label, which for a folder ends in a slash, and its lines. It reads the disk."""
    place = Place(name, line) if line or _exists(resolve_name(workspace, name)) else parse_place(name)
    path = resolve_name(workspace, place.name)
    label = workspace.label(path) if workspace else place.name
    return path, label.rstrip("/") + "/" * (_exists(path) and path.is_dir()), place
