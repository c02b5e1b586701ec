"""The transcript's own actions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from rolltop.ui.choices import Choice
from rolltop.ui.commands.registry import Command
from rolltop.ui.transcript import Transcript
from rolltop.ui.transcript.scan import KINDS

if TYPE_CHECKING:
    from rolltop.ui.workbench import Workbench


def on_transcript(name: str, title: str, action: Callable[[Transcript], None], keys: str) -> Command:
    return Command(name, title, lambda bench: action(bench.conversation.transcript), "Transcript", keys)


async def pick_filter(bench: Workbench) -> None:
    if kind := await bench.chooser.ask("Show only", [Choice(name, kind) for kind, (name, _) in KINDS.items()]):
        bench.conversation.transcript.set_filter(kind)


COMMANDS = (
    on_transcript("find", "Find in this session", Transcript.open_find, "Ctrl+F"),
    on_transcript("find-next", "Next match", Transcript.find_next, "F3"),
    on_transcript("find-previous", "Previous match", Transcript.find_previous, "Shift+F3"),
    Command("filter", "Filter by kind…", pick_filter, "Transcript", "Ctrl+Shift+K"),
    on_transcript("error", "Next error", Transcript.next_error, "F8"),
    on_transcript("pin", "Pin or unpin the message", Transcript.toggle_pin, "Ctrl+Shift+I"),
    on_transcript("copy", "Copy the message", Transcript.copy_message, "Ctrl+Shift+C"),
    on_transcript("expand", "Expand all", Transcript.expand_all, "Ctrl+]"),
    on_transcript("collapse", "Collapse all", Transcript.collapse_all, "Ctrl+["),
    on_transcript("page-up", "Scroll up a page", Transcript.page_up, "Alt+PgUp"),
    on_transcript("page-down", "Scroll down a page", Transcript.page_down, "Alt+PgDown"),
    on_transcript("top", "Scroll to the start", Transcript.scroll_to_start, "Alt+Home"),
    on_transcript("bottom", "Scroll to the latest", Transcript.scroll_to_end, "Alt+End"),
)
