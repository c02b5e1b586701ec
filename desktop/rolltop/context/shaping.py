"""Decides, once, what the model is sent of a tool's result."""

import msgspec

from rolltop.core.entries import ToolResult
from rolltop.core.models import Model

CHARACTERS_A_TOKEN = 3
LARGEST_ROOM = 60_000


def room(model: Model) -> int:
    """The most characters of one result: a fifth of the window, so that a few results never fill it."""
    return min(model.window * CHARACTERS_A_TOKEN // 5, LARGEST_ROOM)


def shape(result: ToolResult, id: int, model: Model) -> ToolResult:
    """`id` is the one that the result's entry will have."""
    text = result.text if result.sent is None else result.sent
    if len(text) <= room(model):
        return result
    half = room(model) // 2
    cut = f"[{len(text) - 2 * half} characters left out; recall id={id} has them]"
    return msgspec.structs.replace(result, sent=f"{text[:half]}\n{cut}\n{text[-half:]}")
