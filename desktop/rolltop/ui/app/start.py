"""The window's entry point. It checks for a screen and for valid flags before Qt is loaded."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from rolltop.core.errors import RolltopError, UsageError
from rolltop.core.home import Home
from rolltop.core.launch import Launch
from rolltop.store.settings_file import SettingsFile

if TYPE_CHECKING:
    from rolltop.agent.open_sessions import OpenSessions


def start(launch: Launch, home: Home, settings: SettingsFile, load_sessions: Callable[[], OpenSessions]) -> int:
    _require_screen()
    _require_sound_flags(settings)
    gc.disable()  # `GarbageCollector` takes over, and loading Qt makes no garbage to look for
    from rolltop.ui.app.memory_tuning import stop_reading_sources

    stop_reading_sources()
    from rolltop.ui.app.launcher import open_window

    return open_window(launch, home, settings, load_sessions)


def _require_screen() -> None:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise RolltopError('There is no screen to open the window on. Without one, use: rolltop run "PROMPT"')


def _require_sound_flags(settings: SettingsFile) -> None:
    try:
        settings.load()
    except UsageError:
        raise
    except RolltopError:
        return  # the window says what is wrong with the file
