"""Decides, once, what the model is sent of a tool's result.

What the model asked for by name arrives whole while it fits. Only bulk, such as a log or a test run, is offloaded.
"""

from typing import Protocol

from msgspec.structs import replace

from rolltop.context.calls import understood
from rolltop.context.config import ContextConfig
from rolltop.context.cost.reopen_gate import BANDS
from rolltop.context.projection import LARGEST_ROOM, Projection, result_limit
from rolltop.context.shaping import json_tables, line_numbers, path_groups, repeated_lines
from rolltop.context.shaping.excerpts import Excerpt, beginning, essentials, shortened, smallest_files
from rolltop.context.shaping.output_kinds import (
    ASKED_BY_NAME,
    BUILD,
    DIFF,
    FILE,
    LISTING,
    REPORT,
    SEARCH,
    TEST,
    is_filtered,
    output_kind,
    reports_failure,
    skill_read_by,
)
from rolltop.context.tokens import tokens
from rolltop.core.entries import ToolCall, ToolResult
from rolltop.core.text import on_screen

SMALLEST = 512  # bytes
FEWEST_LINES = 40
NOTE_ROOM = 60  # characters
NUMBERED = "numbered file"  # as another agent's `read` shows it, with a number on every line
# The characters from which the gate may offload each kind. Other output must also be repetitive.
BULK = {TEST: BANDS[0], BUILD: BANDS[0], LISTING: BANDS[1]}
LARGEST_KEPT_SHARE = 0.6  # an excerpt that is longer than this is not worth what it hides


class Codec(Protocol):
    def encode(self, text: str) -> str: ...

    def decode(self, text: str) -> str: ...


CODECS: dict[str, tuple[Codec, ...]] = {
    **dict.fromkeys(ASKED_BY_NAME, ()),
    NUMBERED: (line_numbers,),
    SEARCH: (path_groups,),
}
OUTPUT_CODECS: tuple[Codec, ...] = (json_tables, path_groups, repeated_lines)


def shape(result: ToolResult, call: ToolCall, id: int, state: Projection, config: ContextConfig) -> ToolResult:
    """Returns the result with the text that the model is sent. `id` is the one that its entry will have."""
    assert state.setup, "calls come from a model"
    text, most = result.disclosed, result_limit(state.setup.model.window)
    if not result.topic and result.status == "ok" and (skill := skill_read_by(call)):
        result = replace(result, topic=f"skill {skill}")
    shapes = config.settings.shape and not result.topic and len(text[:SMALLEST].encode(errors="replace")) >= SMALLEST
    if not shapes and len(text) <= most:
        return result
    kind, failed = shaping_kind(call, result), has_failed(call, result)
    most = max(most, state.file_room) if kind in (FILE, NUMBERED) else most
    whole = tidied(text, kind) if shapes else text
    text = inline(whole, kind) if shapes and not failed else whole
    if kind in CODECS:
        if len(text) > most and not (kind in (DIFF, REPORT) and _fits(text, state)):
            text = shortened((smallest_files if kind == DIFF else beginning)(whole, most - NOTE_ROOM), id)
    elif len(text) > most or (shapes and len(text) >= BANDS[0]):
        excerpt = essentials(Excerpt(whole, most - NOTE_ROOM), failed, kind == LISTING, kind in (TEST, BUILD))
        if len(text) > most and kind not in BULK and not excerpt.is_repetitive:
            if telling := excerpt.new_words():
                excerpt.take(telling)
            else:
                excerpt.take(excerpt.tail(), excerpt.left // 4)
                excerpt.take(excerpt.head())
        short = shortened(excerpt, id)
        if len(text) > most or _offloads(call, kind, text, short, excerpt.is_repetitive, state, config):
            text = short
    return result if text == result.disclosed else replace(result, shaped=text)


def shaping_kind(call: ToolCall, result: ToolResult) -> str:
    """Our own `read` notes `versions`, and numbers lines sparingly by itself. `cat -n` is asked for its numbers."""
    foreign_view = understood(call)[0] == "read" and not result.versions
    return NUMBERED if foreign_view else output_kind(call, result.disclosed)


def has_failed(call: ToolCall, result: ToolResult) -> bool:
    return result.status != "ok" or reports_failure(call, result.disclosed)


def tidied(text: str, kind: str) -> str:
    """Removes colours, redrawn lines and padding. Each line of a file or a diff stays as it is, for `edit`."""
    if kind == NUMBERED:
        return line_numbers.unpadded(text)
    if kind == SEARCH:
        return on_screen(text) if "\x1b" in text else text
    return text if kind in CODECS else json_tables.compact(on_screen(text))


def inline(text: str, kind: str) -> str:
    """Applies each codec that shortens the tidied text, provided that the whole decodes back to it."""
    short = text
    for codec in CODECS.get(kind, OUTPUT_CODECS):
        shorter = codec.encode(short)
        short = shorter if len(shorter) < len(short) else short
    return short if short is text or decoded(short, kind) == text else text


def decoded(text: str, kind: str) -> str:
    for codec in reversed(CODECS.get(kind, OUTPUT_CODECS)):
        text = codec.decode(text)
    return text


def _fits(text: str, state: Projection) -> bool:
    """Whether there is room for a text that cannot be asked for in parts: a third of the window, if free."""
    assert state.setup
    window = state.setup.model.window
    return len(text) <= LARGEST_ROOM and tokens(text) * state.usage.scale <= min(window / 3, window - state.used)


def _offloads(
    call: ToolCall, kind: str, text: str, short: str, repetitive: bool, state: Projection, config: ContextConfig
) -> bool:
    assert state.setup
    if not state.setup.model.traits.reopens:
        return False
    if text.count("\n") < FEWEST_LINES:  # data on a few long lines, of which no excerpt is any use
        return False
    if len(short) > len(text) * LARGEST_KEPT_SHARE or (len(text) < BANDS[2] and is_filtered(call)):
        return False
    if repetitive and len(text) >= BANDS[1]:
        return config.policy.threshold > 0
    saved = tokens(text) - tokens(short)
    bulky = kind in BULK and len(text) >= BULK[kind]
    return bulky and config.policy.offloads(kind, len(text), saved, state.used, config.pricing)
