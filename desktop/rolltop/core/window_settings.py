"""The `[window]` table of `config.toml`."""

from typing import Annotated, Literal

from msgspec import Meta

from rolltop.core.record import Record

SMALLEST_TEXT, LARGEST_TEXT = 10, 24


class WindowSettings(Record, frozen=True):
    """How the window looks and behaves."""

    theme: Annotated[Literal["system", "light", "dark"], Meta(description="System follows the desktop")] = "system"
    text_size: Annotated[int, Meta(ge=SMALLEST_TEXT, le=LARGEST_TEXT, description="In pixels")] = 14
    editor: Annotated[str, Meta(description="Opens files, as in: code -g {path}:{line}. Empty looks for one")] = ""
    hotkey: Annotated[str, Meta(description="Opens the quick prompt from anywhere; empty for none")] = "Ctrl+Alt+Space"
    notifications: Annotated[bool, Meta(description="Tell me when a run out of view ends or needs approval")] = True
    close_to_tray: Annotated[bool, Meta(description="Stay in the tray on closing, even with nothing running")] = True
    start_at_login: Annotated[bool, Meta(description="Start when I log in, in the tray where there is one")] = False
