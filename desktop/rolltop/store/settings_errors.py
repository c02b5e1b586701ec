"""Words the errors and warnings about `config.toml` in the terms of the person who typed it."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from rolltop.core.approvals import RULE_KINDS
from rolltop.core.settings import Settings


def normal_key(key: str) -> str:
    """Normalises a key, so that `base-url`, as the flag has it, means `base_url`."""
    return key.lower().replace("-", "_")


def syntax_error(error: ValueError, text: str) -> str:
    """Describes a TOML error. It quotes the line in ASCII, since a curly quote or a no-break space looks right."""
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1].strip() if place else ""
    quoted = f", in {line[:80].encode('ascii', 'namereplace').decode()}" if line else ""
    hint = "A path goes in 'single quotes'" if "\\" in line else 'A line looks like: mode = "ask"'
    return f"{error}{quoted}. {hint}. Mend it, or move it aside."


def key_of(error: msgspec.ValidationError) -> str:
    return str(error).partition(" - at `$.")[2].rstrip("`").partition("[")[0]


def line_of(key: str, text: str) -> str:
    name, lines = key.rpartition(".")[2], enumerate(text.splitlines(), 1)
    return next((f", line {n}" for n, line in lines if normal_key(line.partition("=")[0].strip()) == name), "")


def value_error(error: msgspec.ValidationError) -> str:
    """Describes a wrong value, in words that follow the name of its key."""
    if not str(error).startswith(("Expected", "Invalid", "Number")):  # a table's own check, which says it all
        return f"is wrong: {str(error).partition(' - at `')[0]}."
    return f"must be {_wanted(setting_type(key_of(error)))}."


def setting_type(key: str) -> Any:
    """The `msgspec.inspect` type of a dotted key, when it is set."""
    from msgspec import inspect  # a start with right settings does not need it

    kind: Any = inspect.type_info(Settings)
    for name in key.split("."):
        kind = next(field.type for field in kind.fields if field.name == name)
    return getattr(kind, "types", (kind,))[0]


def _wanted(kind: object) -> str:
    from msgspec import inspect

    match kind:
        case inspect.LiteralType():
            return f"one of: {', '.join(map(str, kind.values))}"
        case inspect.IntType() | inspect.FloatType():
            bounds = {">": kind.gt, ">=": kind.ge, "<=": kind.le}
            within = " and ".join(f"{sign} {bound}" for sign, bound in bounds.items() if bound is not None)
            return f"a {'whole ' * isinstance(kind, inspect.IntType)}number {within}"
        case inspect.BoolType():
            return "true or false"
        case inspect.VarTupleType():
            return 'a list of texts, as in ["one", "two"]'
        case inspect.StructType():
            return "a table: its name in brackets on a line of its own, with its settings below"
    return "text in quotes"


def unknown_keys(values: dict[str, Any], known: msgspec.Struct, table: str = "") -> Iterator[str]:
    for key, value in values.items():
        if key not in known.__struct_fields__:
            yield f"the unknown setting {table + key!r} is ignored.{_suggestion(key, known)}"
        elif isinstance(inner := getattr(known, key), msgspec.Struct):
            yield from unknown_keys(value, inner, f"{key}.")


def _suggestion(key: str, known: msgspec.Struct) -> str:
    from difflib import get_close_matches

    if key in Settings.__struct_fields__:
        return " It belongs above the first [table]."
    for field in msgspec.structs.fields(Settings):
        if key in getattr(field.default, "__struct_fields__", ()):
            return f" It belongs under [{field.name}]."
    near = get_close_matches(key, known.__struct_fields__, 2, 0.75)
    return f" Did you mean {' or '.join(near)}?" if near else ""


def ineffective_values(settings: Settings) -> Iterator[str]:
    """Warns of settings that have the right type but can never take effect."""
    for verb, rules in (("allows", settings.allow), ("denies", settings.deny)):
        for rule in rules:
            if rule.strip() and rule.strip().partition(":")[0] not in RULE_KINDS:
                remedy = f"Write a kind ({', '.join(RULE_KINDS)}) and a pattern, as in 'shell:git status*'."
                yield f"The rule {rule!r} {verb} nothing. {remedy}"
    for command in settings.extensions.doc_commands:
        if ":" not in command:
            yield f"extensions.doc_commands: {command!r} names no language. Write it as in 'go: go doc {{}}'."
