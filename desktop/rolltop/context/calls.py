"""A tool call in the form that every provider accepts."""

import re
from collections.abc import Container
from typing import Any

import msgspec

from rolltop.core.entries import ToolCall

ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
_arguments = msgspec.json.Decoder(dict[str, Any])


def portable(call: ToolCall, taken: Container[str], spare_id: str) -> ToolCall:
    id = call.id if ID.fullmatch(call.id) else spare_id
    while id in taken:
        id = spare_id = spare_id + "x"
    name = NOT_IN_A_NAME.sub("_", call.name)[:64] or "unknown"
    try:
        _arguments.decode(call.arguments)
    except (msgspec.DecodeError, RecursionError):
        return ToolCall(id, name, "{}")
    return ToolCall(id, name, call.arguments)
