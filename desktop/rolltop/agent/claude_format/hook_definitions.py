"""Parses the `hooks` table of a settings file."""

import re
import shlex
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args

import msgspec

from rolltop.core.record import Record
from rolltop.core.text import first_few, one_line

HookEvent = Literal["PreToolUse", "PostToolUse", "UserPromptSubmit", "SessionStart", "Stop", "SubagentStop"]
EVENTS: tuple[HookEvent, ...] = get_args(HookEvent)
SECONDS = 60


class UserHook(Record, frozen=True):
    """A command that runs at an event. `condition` is a permission rule that a call must also match."""

    event: HookEvent
    matcher: str
    command: str
    timeout: float = SECONDS
    condition: str = ""
    status: str = ""
    background: bool = False

    def matches(self, *names: str) -> bool:
        """A matcher is a list of exact names or, if it has other characters, a regular expression."""
        if self.matcher in ("", "*") or self.event in ("UserPromptSubmit", "Stop"):
            return True
        if re.fullmatch(r"[\w\s|,-]+", self.matcher):
            return not set(re.split(r"[\s|,]+", self.matcher.lower())).isdisjoint(map(str.lower, names))
        return any(re.search(self.matcher, name) for name in names)

    @property
    def line(self) -> str:
        return f"{' '.join(filter(None, [self.event, self.matcher, self.condition]))}: {self.command}"


class _Entry(Record, frozen=True, rename="camel"):
    command: Annotated[str, msgspec.Meta(pattern=r"\A[^\0]*[^\s\0][^\0]*\Z")]
    args: tuple[str, ...] | None = None
    timeout: Annotated[float, msgspec.Meta(gt=0, le=1e9)] = SECONDS
    condition: str = msgspec.field(default="", name="if")
    status_message: str = ""
    background: bool = msgspec.field(default=False, name="async")


def parse_hooks(table: object) -> tuple[list[UserHook], list[str]]:
    """Returns the hooks, and sentences about those that are left out. A bad one spoils only itself."""
    if not isinstance(table, dict):
        return [], ["`hooks` must map events to lists of hooks, so none of them runs."]
    hooks, faults = [], []
    unknown = {one_line(name, 40) for name, groups in table.items() if name not in EVENTS and groups}
    for event in EVENTS:
        for matcher, fields in _entries(table.get(event)):
            kind = one_line(str(fields.get("type") or "command"), 40) if isinstance(fields, dict) else "command"
            if kind.lower() != "command":
                unknown.add(f"type {kind}")
                continue
            try:
                hooks.append(_hook(event, matcher, fields))
            except (msgspec.ValidationError, re.error, RecursionError, OverflowError) as error:
                cause = f"its matcher is no regular expression ({error})" if isinstance(error, re.error) else error
                faults.append(f"A {event} hook is left out: {cause}.")
    return hooks, faults + [f"Rolltop does not run these hooks: {first_few(unknown)}."] * bool(unknown)


def _entries(groups: object) -> Iterator[tuple[Any, Any]]:
    """Yields each hook with its matcher. People also leave out either list, or the group around a hook."""
    for group in _listed(groups):
        if isinstance(group, dict):
            yield from ((group.get("matcher") or "", fields) for fields in _listed(group.get("hooks", group)))
        else:
            yield "", group


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _hook(event: HookEvent, matcher: object, fields: object) -> UserHook:
    given = fields if isinstance(fields, dict) else {"command": fields}
    entry = msgspec.convert({key: value for key, value in given.items() if value is not None}, _Entry, strict=False)
    pattern = msgspec.convert(matcher, str).strip()
    if pattern != "*":
        re.compile(pattern)
    command = entry.command
    if entry.args is not None:
        command = re.sub(r"\$\{CLAUDE_PROJECT_DIR\}", r"""'"\g<0>"'""", shlex.join([command, *entry.args]))
    return UserHook(event, pattern, command, entry.timeout, entry.condition, entry.status_message, entry.background)
