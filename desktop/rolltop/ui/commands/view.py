"""What the window shows, and where the keyboard is."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rolltop.core.settings import LARGEST_TEXT, SMALLEST_TEXT
from rolltop.ui.choices import Choice
from rolltop.ui.commands.registry import Command
from rolltop.ui.panels.dock import PANELS
from rolltop.ui.panels.panel import Panel

if TYPE_CHECKING:
    from rolltop.ui.workbench import Workbench


async def palette(bench: Workbench) -> None:
    if name := await bench.chooser.ask("Type a command", bench.commands.for_palette()):
        bench.commands.run(name)


def show_menu(bench: Workbench) -> None:
    button, menu = bench.frame.menu_button, bench.commands.menu
    corner = button.mapToGlobal(button.rect().bottomRight())
    corner.setX(corner.x() - menu.sizeHint().width())
    menu.popup(corner)


async def pick_theme(bench: Workbench, typed: str) -> None:
    now = bench.preferences.current.window.theme
    choices = [Choice(name.capitalize(), name, current=name == now) for name in ("system", "light", "dark")]
    if name := typed.lower() or await bench.chooser.ask("Theme", choices):
        await bench.preferences.save({"window.theme": name})


async def resize_text(bench: Workbench, by: int) -> None:
    size = min(LARGEST_TEXT, max(SMALLEST_TEXT, bench.theme.text_size + by))
    await bench.preferences.save({"window.text_size": size if by else None})


def toggle_sidebar(bench: Workbench) -> None:
    bench.frame.show_sidebar(bench.frame.left.isHidden())
    bench.frame.pane.composer.setFocus()


def focus_sessions(bench: Workbench) -> None:
    bench.frame.show_sidebar(True)
    bench.sidebar.field.clear()
    bench.sidebar.sessions.setFocus()


def panel_command(kind: type[Panel]) -> Command:
    return Command(kind.name, kind.title, lambda bench: bench.dock.toggle(kind), "View", kind.keys)


COMMANDS = (
    Command("commands", "Command palette…", palette, "View", "Ctrl+K"),
    Command("menu", "Menu", show_menu, keys="F10"),
    Command("sidebar", "Show or hide the sidebar", toggle_sidebar, "View", "Ctrl+B"),
    *map(panel_command, PANELS),
    Command("composer", "Go to the composer", lambda bench: bench.frame.pane.composer.setFocus(), "View", "Ctrl+L"),
    Command("sessions", "Go to the list of sessions", focus_sessions, "View", "Ctrl+1"),
    Command("transcript", "Go to the transcript", lambda b: b.conversation.transcript.setFocus(), "View", "Ctrl+2"),
    Command("dismiss", "Dismiss the notices", lambda bench: bench.frame.pane.notices.clear(), "View", "Shift+Esc"),
    Command("theme", "Theme…", pick_theme, "View", "Ctrl+Shift+L", "name"),
    Command("larger", "Larger text", lambda bench: resize_text(bench, 1), "View", "Ctrl+="),
    Command("smaller", "Smaller text", lambda bench: resize_text(bench, -1), "View", "Ctrl+-"),
    Command("actual-size", "Text of the usual size", lambda bench: resize_text(bench, 0), "View", "Ctrl+0"),
)
