"""Reads and writes `config.toml`, and lays the environment and the flags over it."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from rolltop.core.atomic_write import atomic_write
from rolltop.core.errors import RolltopError, UsageError
from rolltop.core.settings import Settings
from rolltop.store.settings_errors import (
    ineffective_values,
    key_of,
    line_of,
    normal_key,
    syntax_error,
    unknown_keys,
    value_error,
)


class SettingsFile:
    """The settings. `current` is what is in force: a flag beats `ROLLTOP_<FLAG>`, which beats the file.

    `stored` is what the file alone says.
    """

    def __init__(self, path: Path, flags: Mapping[str, object]) -> None:
        self.path = path
        self.overrides = _overrides(flags)
        self.warnings: list[str] = []
        self.current = self.stored = Settings()

    def load(self) -> None:
        """Reads the file. If it is broken, this raises and `current` stays as it was."""
        self.current, self.stored, self.warnings = self._parse(self._read())

    def save(self, changes: Mapping[str, object]) -> None:
        """Writes changes by dotted key (`window.theme`); None unsets one. Comments and unknown keys stay.

        What is saved takes effect, even where a flag had set it for this launch.
        """
        import tomlkit

        from rolltop.store.toml_edits import set_value

        text = self._read()
        self._parse(text)  # a broken file is the user's to mend
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        for key, value in changes.items():
            *tables, name = key.split(".")
            table: Any = document
            for part in tables:
                table = table.setdefault(part, tomlkit.table())
            name = next((typed for typed in table if normal_key(typed) == name), name)
            set_value(table, name, value)
        changed = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n")
        self._parse(changed)
        self._write(changed)
        self.overrides = {
            name: value for name, value in self.overrides.items() if name not in changes or name == "deny"
        }
        self.load()

    def _read(self) -> str:
        try:
            return self.path.read_bytes().decode("utf-8-sig")
        except FileNotFoundError:
            return ""
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise RolltopError(f"{self.path} is not UTF-8 text (line {line}). Save it as UTF-8.") from error
        except OSError as error:
            raise RolltopError(f"Cannot read {self.path}: {error.strerror}.") from error

    def _write(self, text: str) -> None:
        target = self.path.resolve()  # people link this file from their dotfiles
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(target) as file:
                file.write(text.encode())
        except OSError as error:
            raise RolltopError(f"Cannot save {self.path}: {error.strerror}. The old settings are kept.") from error

    def _parse(self, text: str) -> tuple[Settings, Settings, list[str]]:
        try:
            values = _normalised(tomllib.loads(text))
            stored = msgspec.convert(values, Settings, strict=False)
        except tomllib.TOMLDecodeError as error:
            raise RolltopError(f"{self.path} is not valid TOML: {syntax_error(error, text)}") from error
        except msgspec.ValidationError as error:
            key = key_of(error)
            raise RolltopError(f"{self.path}{line_of(key, text)}: {key} {value_error(error)}") from error
        try:
            current = msgspec.convert(_overridden(values, self.overrides), Settings, strict=False)
        except msgspec.ValidationError as error:
            key = key_of(error)
            raise UsageError(f"--{key.replace('_', '-')} or ROLLTOP_{key.upper()} {value_error(error)}") from error
        unknown = (f"{self.path}: {fault}" for fault in unknown_keys(values, stored))
        return current, stored, [*unknown, *ineffective_values(current)]


def _overrides(flags: Mapping[str, Any]) -> dict[str, object]:
    values: dict[str, Any] = {}
    for field in msgspec.structs.fields(Settings):
        value = os.environ.get(f"ROLLTOP_{field.name.upper()}")
        if value and not isinstance(field.default, msgspec.Struct):
            values[field.name] = value.splitlines() if isinstance(field.default, tuple) else value
    given = {name: value for name, value in flags.items() if value is not None}
    return values | given | ({"deny": [*values["deny"], *given["deny"]]} if "deny" in values.keys() & given else {})


def _overridden(values: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    # The file's model belongs to the file's provider: its name and address mean nothing to another.
    provider = values.get("provider")
    other_provider = "provider" in overrides and provider and overrides["provider"] != provider
    other_address = "base_url" in overrides and overrides["base_url"] != values.get("base_url")
    if other_provider or (other_address and provider and provider != overrides.get("provider", "openai-compatible")):
        tied = ("provider", "base_url", "model", "context_window", "profile")
        values = {name: value for name, value in values.items() if name not in tied}
    added = (
        {"deny": [*values.get("deny", ()), *overrides["deny"]]} if "deny" in overrides else {}
    )  # a flag lifts no ban
    return {**values, **overrides, **added}


def _normalised(table: dict[str, Any]) -> dict[str, Any]:
    return {normal_key(key): _normalised(value) if isinstance(value, dict) else value for key, value in table.items()}
