"""The fields of a form that an MCP server asks the user to fill in, and the checks on what the user enters."""

import math
import re
from contextlib import suppress
from datetime import date, datetime
from typing import Any, Literal

from rolltop.core.approvals import Decision
from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.core.text import counted, one_line, well_formed

FieldKind = Literal["string", "number", "integer", "boolean", "choice", "choices"]
MOST_FIELDS, MOST_OPTIONS = 50, 500
DECLINED, CANCELLED = Decision("refuse"), Decision("refuse", "cancelled")
EXAMPLES = {
    "email": "name@example.com",
    "uri": "https://example.com",
    "date": "2030-12-31",
    "date-time": "2030-12-31 17:30",
}
_SHAPES = {"email": r"[^\s@]+@[^\s@]+", "uri": r"[A-Za-z][\w+.-]*:\S+"}
_BOUNDS = {"string": ("minLength", "maxLength"), "choices": ("minItems", "maxItems")}


class FormField(Record, frozen=True):
    """One field. `options` maps values to their labels. `least` and `most` bound a number, a length or a count."""

    name: str
    kind: FieldKind
    title: str
    description: str = ""
    required: bool = False
    default: Any = None
    options: dict[str, str] = {}
    format: str = ""
    least: float = -math.inf
    most: float = math.inf

    def value_of(self, entered: Any) -> Any:
        """Returns what is sent for an entry, or None if it is left empty. Raises RolltopError if it does not fit."""
        if entered is None or entered == [] or (isinstance(entered, str) and not entered.strip()):
            if self.required and not (self.kind == "choices" and self.least <= 0):
                raise RolltopError(f"{self.title} is needed.")
            return [] if self.required or (entered == [] and self.default and self.least <= 0) else None
        if self.kind in ("number", "integer"):
            return self._within(number := self._number(entered), number, "")
        if self.kind == "string" and isinstance(entered, str):
            return self._within(text := self._formatted(well_formed(entered)), len(text), "character")
        if self.kind == "choices" and isinstance(entered, list) and all(map(self._is_option, entered)):
            return self._within(entered, len(entered), "choice")
        if (self.kind == "boolean" and isinstance(entered, bool)) or (
            self.kind == "choice" and self._is_option(entered)
        ):
            return entered
        raise RolltopError(f"{self.title} cannot be {one_line(str(entered), 60)}.")

    def _is_option(self, value: Any) -> bool:
        return isinstance(value, str) and value in self.options

    def _number(self, entered: Any) -> float:
        with suppress(ValueError):
            return int(str(entered))
        with suppress(ValueError):
            if math.isfinite(number := float(str(entered))) and (self.kind == "number" or number.is_integer()):
                return number if self.kind == "number" else int(number)
        raise RolltopError(
            f"{self.title} must be {'a number, as in 2.5' if self.kind == 'number' else 'a whole number'}."
        )

    def _formatted(self, text: str) -> str:
        if self.format not in EXAMPLES:
            return text
        with suppress(ValueError, OverflowError, OSError):
            if self.format == "date":
                return date.fromisoformat(text.strip()).isoformat()
            if self.format == "date-time":  # the format demands a zone, and the user means their own
                moment = datetime.fromisoformat(text.strip())
                return (moment if moment.tzinfo else moment.astimezone()).isoformat()
            if re.fullmatch(_SHAPES[self.format], text.strip()):
                return text.strip()
        raise RolltopError(f"{self.title} should look like {EXAMPLES[self.format]}.")

    def _within(self, value: Any, size: float, unit: str) -> Any:
        if self.least <= size <= self.most:
            return value
        side, bound = ("at least", self.least) if size < self.least else ("at most", self.most)
        raise RolltopError(f"{self.title} takes {side} {counted(int(bound), unit) if unit else bound}.")


def fields_of(schema: dict[str, Any]) -> list[FormField]:
    """Reads a form's schema. An optional field of an unknown kind is left out; a required one raises RolltopError."""
    properties, required = _part(schema, "properties", dict), _part(schema, "required", list)
    if len(properties) > MOST_FIELDS:
        raise RolltopError(f"it has over {MOST_FIELDS} fields")
    fields = {name: _field(name, part, name in required) for name, part in properties.items()}
    if unknown := [name for name, field in fields.items() if field is None and name in required]:
        raise RolltopError(f"its field {one_line(unknown[0], 60)} is not text, a number, a switch or a choice")
    return list(filter(None, fields.values()))


def values_of(fields: list[FormField], entered: dict[str, Any]) -> dict[str, Any]:
    values = {field.name: field.value_of(entered.get(field.name)) for field in fields}
    return {name: value for name, value in values.items() if value is not None}


def _field(name: str, schema: Any, required: bool) -> FormField | None:
    if not isinstance(schema, dict):
        return None
    # Python servers write an optional value as a choice between its type and null.
    types = [one for one in _part(schema, "anyOf", list) if isinstance(one, dict) and one.get("type") != "null"]
    if len(types) == 1 and "const" not in types[0]:
        schema = types[0] | {key: value for key, value in schema.items() if key != "anyOf"}
    kind: Any = next((one for one in _part(schema, "type", list) if one != "null"), schema.get("type", "string"))
    options = _options(_part(schema, "items", dict) if kind == "array" else schema)
    if options and kind in ("array", "string"):
        kind = "choices" if kind == "array" else "choice"
    elif kind not in ("string", "number", "integer", "boolean"):
        return None
    least, most = (schema.get(key) for key in _BOUNDS.get(kind, ("minimum", "maximum")))
    return FormField(
        name,
        kind,
        one_line(_part(schema, "title", str) or name, 80),
        one_line(_part(schema, "description", str), 400),
        required,
        schema.get("default"),
        options,
        _part(schema, "format", str),
        least if isinstance(least, int | float) and abs(least) < 1e300 else -math.inf,
        most if isinstance(most, int | float) and abs(most) < 1e300 else math.inf,
    )


def _options(schema: dict[str, Any]) -> dict[str, str]:
    titled = [one for key in ("oneOf", "anyOf") for one in _part(schema, key, list) if isinstance(one, dict)]
    values, names = _part(schema, "enum", list), _part(schema, "enumNames", list)
    pairs = [(one.get("const"), one.get("title")) for one in titled]
    pairs += zip(values, names if len(names) == len(values) else values, strict=True)
    return {value: one_line(str(name or value), 200) for value, name in pairs[:MOST_OPTIONS] if isinstance(value, str)}


def _part(schema: dict[str, Any], key: str, kind: type) -> Any:
    return part if isinstance(part := schema.get(key), kind) else kind()
