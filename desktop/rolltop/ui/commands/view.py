"""Commands that open the palette and panels, move the focus, set the theme, and search and scroll the transcript."""

from dataclasses import dataclass
from functools import partial

from rolltop.core.settings import LARGEST_TEXT, SMALLEST_TEXT
from rolltop.ui.commands.registry import CommandGroup, CommandRegistry, UiCommand
from rolltop.ui.panels.catalog import PANELS
from rolltop.ui.panels.dock import Dock
from rolltop.ui.sidebar.sidebar import Sidebar
from rolltop.ui.state.preferences import Preferences
from rolltop.ui.transcript.finder import FILTERS
from rolltop.ui.transcript.view import TranscriptView
from rolltop.ui.widgets.choice_list import ListChoice
from rolltop.ui.widgets.chooser import Chooser


@dataclass
class ViewCommands(CommandGroup):
    registry: CommandRegistry
    preferences: Preferences
    sidebar: Sidebar
    dock: Dock

    def commands(self) -> list[UiCommand]:
        toggle = self.dock.toggle
        return [
            UiCommand("commands", "Command palette…", self._show_palette, "View", "Ctrl+K"),
            UiCommand("menu", "Menu", self._show_menu, keys="F10"),
            UiCommand("sidebar", "Show or hide the sidebar", self._toggle_sidebar, "View", "Ctrl+B"),
            *(
                UiCommand(name, panel.title, partial(toggle, name), "View", panel.keys)
                for name, panel in PANELS.items()
            ),
            UiCommand("composer", "Go to the composer", self.composer.setFocus, "View", "Ctrl+L"),
            UiCommand("sessions", "Go to the list of sessions", self._focus_sessions, "View", "Ctrl+1"),
            UiCommand("transcript", "Go to the transcript", self.conversation.transcript.setFocus, "View", "Ctrl+2"),
            UiCommand("dismiss", "Dismiss the notices", self.notices.clear, "View", "Shift+Esc"),
            UiCommand("theme", "Theme…", self._pick_theme, "View", "Ctrl+Shift+L", "name"),
            UiCommand("larger", "Larger text", lambda: self._resize_text(1), "View", "Ctrl+="),
            UiCommand("smaller", "Smaller text", lambda: self._resize_text(-1), "View", "Ctrl+-"),
            UiCommand("actual-size", "Text of the usual size", lambda: self._resize_text(0), "View", "Ctrl+0"),
        ]

    async def _show_palette(self) -> None:
        if name := await self.chooser.ask("Type a command", self.registry.for_palette()):
            self.registry.run(name)

    def _show_menu(self) -> None:
        button, menu = self.frame.menu_button, self.registry.menu
        corner = button.mapToGlobal(button.rect().bottomRight())
        corner.setX(corner.x() - menu.sizeHint().width())
        menu.popup(corner)

    async def _pick_theme(self, typed: str) -> None:
        now = self.preferences.current.window.theme
        choices = [ListChoice(name.capitalize(), name, current=name == now) for name in ("system", "light", "dark")]
        if name := typed.lower() or await self.chooser.ask("Theme", choices):
            await self.preferences.save({"window.theme": name})

    async def _resize_text(self, by: int) -> None:
        size = min(LARGEST_TEXT, max(SMALLEST_TEXT, self.theme.text_size + by))
        await self.preferences.save({"window.text_size": size if by else None})

    def _toggle_sidebar(self) -> None:
        self.frame.show_sidebar(self.frame.left.isHidden())
        self.composer.setFocus()

    def _focus_sessions(self) -> None:
        self.frame.show_sidebar(True)
        self.sidebar.end_search()
        self.sidebar.sessions.setFocus()


def transcript_commands(transcript: TranscriptView, chooser: Chooser) -> list[UiCommand]:
    async def pick_filter() -> None:
        if kind := await chooser.ask("Show only", [ListChoice(name, kind) for kind, (name, _) in FILTERS.items()]):
            transcript.search.set_filter(kind)

    return [
        UiCommand("find", "Find in this session", transcript.search.open, "Transcript", "Ctrl+F"),
        UiCommand("find-next", "Next match", transcript.search.next_match, "Transcript", "F3"),
        UiCommand("find-previous", "Previous match", transcript.search.previous_match, "Transcript", "Shift+F3"),
        UiCommand("filter", "Filter by kind…", pick_filter, "Transcript", "Ctrl+Shift+K"),
        UiCommand("error", "Next error", transcript.search.next_error, "Transcript", "F8"),
        UiCommand("pin", "Pin or unpin the message", transcript.toggle_pin, "Transcript", "Ctrl+Shift+I"),
        UiCommand("copy", "Copy the message", transcript.copy_message, "Transcript", "Ctrl+Shift+C"),
        UiCommand("expand", "Expand all", transcript.expand_all, "Transcript", "Ctrl+]"),
        UiCommand("collapse", "Collapse all", transcript.collapse_all, "Transcript", "Ctrl+["),
        UiCommand("page-up", "Scroll up a page", transcript.page_up, "Transcript", "Alt+PgUp"),
        UiCommand("page-down", "Scroll down a page", transcript.page_down, "Transcript", "Alt+PgDown"),
        UiCommand("top", "Scroll to the start", transcript.scroll_to_start, "Transcript", "Alt+Home"),
        UiCommand("bottom", "Scroll to the latest", transcript.scroll_to_end, "Transcript", "Alt+End"),
    ]
