"""Workspaces, settings and the window itself."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from rolltop.ui.choices import Choice
from rolltop.ui.commands.registry import Command
from rolltop.ui.file_dialog import ask_paths
from rolltop.ui.navigator import folder_of

if TYPE_CHECKING:
    from rolltop.ui.workbench import Workbench

BROWSE = 1


async def open_folder(bench: Workbench, typed: str) -> None:
    here = folder_of(bench.session)
    if typed:
        bench.open_folder((here or Path.home()) / Path(typed).expanduser())
    else:
        bench.take_paths(await ask_paths(bench.frame, "Open a folder", here and here.parent, folder=True))


async def open_recent(bench: Workbench) -> None:
    choices = [*bench.workspaces(), Choice("Open a folder…", BROWSE, icon="plus")]
    picked = await bench.chooser.ask("Start in a workspace", choices, bench.frame.workspace_picker)
    if picked == BROWSE:
        await open_folder(bench, "")
    elif picked is not None:
        bench.open_folder(Path(picked) if picked else None)


async def attach(bench: Workbench) -> None:
    bench.conversation.attach(await ask_paths(bench.frame, "Attach files", folder_of(bench.session)))


def show_settings(bench: Workbench) -> None:
    bench.settings_dialog.enter(bench.session.record.workspace)


async def edit_settings(bench: Workbench) -> None:
    if not bench.preferences.file.path.exists():
        await bench.preferences.save({})
    await bench.open_path(str(bench.preferences.file.path), 1)


COMMANDS = (
    Command("new", "New session", lambda bench: bench.navigator.start(folder_of(bench.session)), "File", "Ctrl+N"),
    Command("chat", "New chat, with no folder", lambda bench: bench.navigator.start(None), "File", "Ctrl+Shift+N"),
    Command("open", "Open a folder…", open_folder, "File", "Ctrl+O", "folder"),
    Command("recent", "Recent workspaces…", open_recent, "File", "Ctrl+R"),
    Command("attach", "Attach files…", attach, "File", "Ctrl+U"),
    Command("quick", "Quick prompt", lambda bench: bench.summon_quick(), "File", "Ctrl+Shift+Space"),
    Command("settings", "Settings…", show_settings, "File", "Ctrl+,"),
    Command("config", "Open config.toml", edit_settings, "File", "Ctrl+Alt+,"),
    Command("close", "Close the window", lambda bench: bench.frame.close(), "File", "Ctrl+W"),
    Command("quit", "Quit", lambda bench: bench.presence.ask_to_quit(), "File", "Ctrl+Q"),
)
