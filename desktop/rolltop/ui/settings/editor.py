"""Reads and changes settings by dotted key for the pages, and says when a flag or a variable overrides one."""

import asyncio
import os
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any

from rolltop.core.errors import RolltopError
from rolltop.core.settings import Settings
from rolltop.ui.state.preferences import Preferences

DEFAULTS = Settings()
MODEL_KEYS = ("provider", "base_url", "model", "context_window", "profile")


def default_of(key: str) -> Any:
    return attrgetter(key)(DEFAULTS)


class SettingsEditor:
    """Saves changes in the order in which they were made. `saved` is told the keys of each."""

    def __init__(self, preferences: Preferences, saved: Callable[[set[str]], None]) -> None:
        self.preferences, self._saved = preferences, saved
        self._order = asyncio.Lock()

    def value(self, key: str) -> Any:
        """The value in force."""
        return attrgetter(key)(self.preferences.current)

    def stored(self, key: str) -> Any:
        """The value in the file, whatever overrides it."""
        return attrgetter(key)(self.preferences.file.stored)

    async def save(self, changes: Mapping[str, object]) -> None:
        async with self._order:
            await self._write(changes)

    async def swap(self, key: str, old: str, new: str) -> None:
        """Replaces an item of a list in the file as it is now. An empty `old` adds, and an empty `new` removes."""
        async with self._order:
            self.preferences.reload()
            if self.preferences.fault:
                raise RolltopError(self.preferences.fault)
            items = [new if item == old else item for item in self.stored(key)]
            await self._write({key: tuple(dict.fromkeys(filter(None, [*items, new])))})

    def override_note(self, key: str) -> str:
        """Explains what overrides a setting, or returns "". Only those above the first table have a flag."""
        if "." in key:
            return ""
        name, overrides = f"ROLLTOP_{key.upper()}", self.preferences.file.overrides
        variable = os.environ.get(name)
        if key not in overrides:
            return f"{name} is set, and will override this at the next launch." if variable else ""
        from_variable = variable and overrides[key] in (variable, variable.splitlines())
        source = name if from_variable else f"--{key.replace('_', '-')}"
        return f"{'Added to' if key == 'deny' else 'Set'} by {source} for this launch."

    async def _write(self, changes: Mapping[str, object]) -> None:
        if changes.keys() & MODEL_KEYS and self.preferences.file.overrides.keys() & {"provider", "base_url"}:
            # The change is meant for the model in view, and the file may name another.
            changes = {**{key: self.value(key) for key in MODEL_KEYS}, **changes}
        await self.preferences.save({key: None if new == default_of(key) else new for key, new in changes.items()})
        self._saved(set(changes))
