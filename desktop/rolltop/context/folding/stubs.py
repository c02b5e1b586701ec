"""Writes stubs: what is left of a message that is folded in place, with the id that brings it back.

A stub is made of whole lines that mean something. It stays in its message's role and place, so what a tool printed
never reaches the model as the user's words.
"""

import re
import sys
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from difflib import unified_diff
from itertools import takewhile
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from rolltop.context.calls import arguments_of, command_of, full_text, paths_of, replacements_of, subject_of
from rolltop.context.folding.file_views import FileView, any_of, file_key, files_of, outline_of, unwrapped, views_in
from rolltop.context.folding.working_names import lines_using, lost_names, names_in
from rolltop.context.projection import Projection
from rolltop.context.shaping.excerpts import Excerpt, beginning, main_points, shortened
from rolltop.context.shaping.output_kinds import (
    BUILD,
    DIFF,
    EDIT,
    FILE,
    LISTING,
    REPORT,
    SEARCH,
    TEST,
    ends_in_test_run,
    kind_of,
    output_kind,
    reports_all_passed,
    reports_failed_run,
)
from rolltop.context.shaping.shaper import NOTE_ROOM, has_failed, inline
from rolltop.context.slots import CHANGED_FILES, Slot
from rolltop.context.tokens import BYTES_A_TOKEN, tokens
from rolltop.core.entries import Fold, Stub, ToolCall, ToolResult
from rolltop.core.text import on_screen

# "lines" keeps what the result showed, and "outcome" only how it ended, for one that a later result has replaced.
Depth = Literal["lines", "outcome"]
Uses = Callable[[Sequence[str]], list[int]]
SHORT_OUTPUT = 512  # characters of what a command or a search gave, which stays whole
SHORT = 240  # and of a file view or an argument
LONGER = {"command": 500, "path": 4000, "paths": 4000}  # these are typed again, with small changes
OUTLINE_SHARE, OUTPUT_SHARE, EDIT_SHARE = 0.12, 0.05, 0.3
SMALLEST, LARGEST, LARGEST_FAILURE = 240, 5000, 3000  # characters of a stub
# A report is only cut when the window has no room for it, and then keeps this share, within these tokens.
REPORT_SHARE, SHORT_REPORT, LONGEST_REPORT = 0.4, 500, 1500
SMALLEST_DIFF = 600
WIDEST_LINE = 200
RUN_LINES = 20
OUTLINE, CHANGED = "[Folded to an outline", "; changed since, so lines may have moved"
_ADDED, _REMOVED = re.compile(r"^\+(?!\+\+ ).*\w\w"), re.compile(r"^-(?!-- ).*\w\w")


def stub_for(slot: Slot, state: Projection, depth: Depth = "lines") -> Stub | None:
    """The stub of a result or of a reply's calls, if that is shorter than what the slot holds now."""
    message = slot.message
    if slot.is_placeholder or not (message.answers or message.calls) or slot.tokens * BYTES_A_TOKEN <= SHORT:
        return None
    if slot.form == "stub" and (depth == "lines" or message.calls):
        return None
    stub = dated(_drafted(slot, state, depth), slot, state)
    return stub if slot.shortened(stub).tokens < slot.tokens * 0.8 else None


def with_working_names(fold: Fold, state: Projection, edited: Container[int]) -> Fold:
    """Adds to the fold's stubs a line for each name in use that would otherwise leave the model's view."""
    lost = lost_names(state, state.after(fold), edited)
    slots = {slot.id: slot for slot in state.slots if not slot.is_placeholder}
    shown: set[str] = set()
    stubs = []
    for stub in reversed(fold.stubs):
        slot = slots[stub.entry]
        if names := lost.get(slot.id, set()) - shown:
            full = state.drafts.get((slot.id, "lines", frozenset()))
            depth: Depth = "lines" if full and dated(full, slot, state) == stub else "outcome"
            stub = dated(_drafted(slot, state, depth, frozenset(names)), slot, state)
            shown.update(names_in(full_text(slot.shortened(stub).message)))
        if slot.shortened(stub).tokens < slot.tokens:
            stubs.append(stub)
    return replace(fold, stubs=tuple(reversed(stubs)), at=fold.stubs[-1].entry)


def dated(stub: Stub, slot: Slot, state: Projection) -> Stub:
    """Says in an outline's heading that its file has changed since it was read, if it has."""
    call, heading = slot.message.answers, stub.text.partition("\n")[0]
    if not (call and heading.startswith(OUTLINE)) or CHANGED in heading:
        return stub
    if not any_of(files_of(call), _changed_after(slot, state)):
        return stub
    return replace(stub, text=stub.text.replace("; recall id=", f"{CHANGED}; recall id=", 1))


def dated_views(slots: Iterable[Slot], state: Projection) -> Iterator[Stub]:
    """Names the changed files above each view of several, which a fold may leave whole for the sake of the others."""
    for slot in slots:
        call, text = slot.message.answers, slot.message.text
        if not call or slot.form == "stub" or slot.is_placeholder or slot.message.failed or kind_of(call) != FILE:
            continue
        paths = paths_of(call)
        changed = _changed_after(slot, state) if len(paths) > 1 else set()
        if names := ", ".join(path for path in paths if any_of((file_key(path),), changed)):
            view = text.partition("\n")[2] if text.startswith(CHANGED_FILES) else text
            if (marked := f"{CHANGED_FILES}{names}]\n{view}") != text:
                yield Stub(slot.id, marked)


def _changed_after(slot: Slot, state: Projection) -> set[str]:
    later = takewhile(lambda id: id > slot.id, reversed(state.changed))
    return {file_key(path) for id in later for path in state.changed[id]}


def _drafted(slot: Slot, state: Projection, depth: Depth, names: frozenset[str] = frozenset()) -> Stub:
    if (key := (slot.id, depth, names)) not in state.drafts:
        state.drafts[key] = _written(slot, state, depth, names)
    return state.drafts[key]


def _written(slot: Slot, state: Projection, depth: Depth, names: frozenset[str]) -> Stub:
    def uses(lines: Sequence[str]) -> list[int]:
        return lines_using(lines, names)

    message = slot.message
    if message.answers and isinstance(result := state.originals.body(slot.id), ToolResult):
        return Stub(slot.id, _result_stub(message.answers, result, slot.id, depth, uses))
    return Stub(slot.id, message.text, tuple(_short_arguments(call, slot.id, uses) for call in message.calls))


def bare_stub(slot: Slot, why: str) -> Stub:
    note = f"{why}; recall id={slot.id}"
    return Stub(slot.id, f"[{note}]", tuple(_json({"folded": note}) for _ in slot.message.calls))


def clipped(text: str, most: int, id: int, choose: Callable[[str, int], Excerpt] = beginning) -> str:
    """Cuts the text of entry `id` to about `most` tokens, and says how to get the rest."""
    if tokens(text) <= most:
        return text
    return shortened(choose(text, max(0, len(text) * most // tokens(text) - NOTE_ROOM)), id)


def _result_stub(call: ToolCall, result: ToolResult, id: int, depth: Depth, uses: Uses) -> str:
    text, failed = on_screen(result.disclosed), has_failed(call, result)
    kind = output_kind(call, text)
    note = f"[Folded{', with its image' * bool(result.images)}; recall id={id}]"
    if len(text) <= (SHORT if kind in (FILE, EDIT) else SHORT_OUTPUT):
        return f"{note}\n{text}"
    if kind == FILE and not (result.versions or command_of(call) or "." in subject_of(call)[1:]):
        kind = LISTING  # `read` of a folder
    has_run = kind in (FILE, SEARCH, DIFF) and not failed and ends_in_test_run(call, text)
    run = f"\n{_end_of_run(text)}" if has_run else ""
    if kind == FILE and not failed:
        return _outlines(views_in(call, result), _room(text, OUTLINE_SHARE) * (depth == "lines"), id, uses) + run
    if kind == REPORT:
        return clipped(text, min(max(int(tokens(text) * REPORT_SHARE), SHORT_REPORT), LONGEST_REPORT), id, main_points)
    text = unwrapped(text)
    if depth == "outcome" or (kind == TEST and not failed and reports_all_passed(text)):
        excerpt = Excerpt(text, SHORT_OUTPUT, WIDEST_LINE)
        excerpt.take(excerpt.summary() if kind not in (SEARCH, DIFF, LISTING) else ())
    else:
        excerpt = _key_lines(text, kind, failed)
    return f"{note}\n{inline(_finished(excerpt, uses), kind)}{run}"


def _end_of_run(text: str) -> str:
    """The summary and the failures of a test run that follows other output."""
    excerpt = Excerpt("\n".join(text.rstrip("\n").split("\n")[-RUN_LINES:]), SMALLEST_DIFF * 2, WIDEST_LINE)
    excerpt.take(excerpt.summary() if (failed := reports_failed_run(text[-SHORT:])) else excerpt.summary()[:1])
    excerpt.take(excerpt.failures if failed else ())
    return excerpt.text(counted=False).removeprefix("…\n")


def _room(text: str, share: float) -> int:
    return min(max(int(len(text) * share), SMALLEST), LARGEST)


def _outlines(views: list[FileView], most: int, id: int, uses: Uses) -> str:
    numbers = views[0].numbers if len(views) == 1 else []
    span = f" of lines {numbers[0]}-{numbers[-1]}" if numbers else ""
    span += f", which start inside {views[0].enclosing}" * bool(numbers and views[0].enclosing)
    lines = [f"{OUTLINE}{span}; recall id={id}]"]
    for view in views:
        lines += [f"==> {view.path} <=="] * (len(views) > 1) + outline_of(view, most // len(views), uses)
    return "\n".join(lines) if len(lines) > 1 else f"[Folded{span.removeprefix(' of')}; recall id={id}]"


def _key_lines(text: str, kind: str, failed: bool) -> Excerpt:
    most = LARGEST_FAILURE if failed else _room(text, OUTPUT_SHARE)
    excerpt = Excerpt(text, max(most, SMALLEST_DIFF) if kind == DIFF else most, WIDEST_LINE)
    if failed or kind not in (DIFF, SEARCH, LISTING):
        excerpt.take(excerpt.summary(), excerpt.left // 2)
        excerpt.take(excerpt.failures, excerpt.left if failed else excerpt.left // 2)
    if failed:
        excerpt.take(excerpt.variants(), excerpt.left // 2)
        excerpt.take(excerpt.around_failures(), excerpt.left // 2)
    elif kind == DIFF:
        first = next(iter(excerpt.files()), 0)
        excerpt.take(reversed(excerpt.head(first)), excerpt.left // 4)  # what ran before it in the same command
        _take_changes(excerpt)
    elif kind in (SEARCH, LISTING):
        excerpt.take(excerpt.first_matches() if kind == SEARCH else excerpt.folders())
    excerpt.take(excerpt.head(), SMALLEST if failed or kind in (TEST, BUILD) else most)
    return excerpt


def _take_changes(excerpt: Excerpt) -> None:
    """Of a diff that is too long, the names of the files are kept first, and new lines before old ones."""
    for numbers in (excerpt.files(), excerpt.matching(_ADDED), excerpt.matching(_REMOVED)):
        excerpt.take(numbers)


def _finished(excerpt: Excerpt, uses: Uses) -> str:
    """The excerpt's text, with the lines that `uses` picks on top of its room."""
    excerpt.left = sys.maxsize
    excerpt.take(uses(excerpt.lines))
    return re.sub(r"(?m)^…(\n…)+$", "…", excerpt.text(counted=False))  # an edit's result has gaps of its own


def _short_arguments(call: ToolCall, id: int, uses: Uses) -> str:
    """Long values go with their keys. A model that imitates the stub then gets an error, and writes no file with it."""
    if len(call.arguments) <= SHORT:
        return call.arguments
    if replacements := replacements_of(call):
        hunks = (unified_diff(old.split("\n"), new.split("\n"), n=0, lineterm="") for old, new in replacements)
        diff = [line for lines in hunks for line in list(lines)[2:]]
        lines = _changes("\n".join("@@" if line.startswith("@@") else line for line in diff[1:]), uses)
        return _json({"path": "".join(paths_of(call)), "folded": f"recall id={id}\n{lines}"})
    texts = {key: value if isinstance(value, str) else _json(value) for key, value in arguments_of(call).items()}
    long = {key: text for key, text in texts.items() if len(text) > LONGER.get(key, SHORT)}
    if not long:
        return call.arguments
    kept = {key: value for key, value in arguments_of(call).items() if key not in long}
    parts = (f"recall id={id} has {key}. From it:\n{_gist(call, text, uses)}" for key, text in long.items())
    return _json({**kept, "folded": "\n".join(parts)})


def _gist(call: ToolCall, text: str, uses: Uses) -> str:
    """What stands for a long argument: a patch's changes, a new file's outline, or the start of anything else."""
    if "*** Begin Patch" in text:
        return _changes(text, uses)
    if kind_of(call) == EDIT and (paths := paths_of(call)):
        lines = text.split("\n")
        view = FileView(paths[0], lines, list(range(1, len(lines) + 1)))
        return "\n".join(outline_of(view, _room(text, OUTLINE_SHARE), uses))
    excerpt = Excerpt(text, _room(text, OUTPUT_SHARE), WIDEST_LINE)
    excerpt.take([0, *excerpt.tail(1), *excerpt.head()])
    return _finished(excerpt, uses)


def _changes(diff: str, uses: Uses) -> str:
    """A compact diff: only the changed lines."""
    text = "\n".join(line for line in diff.split("\n") if line[:1] not in ("", " ") and line not in ("+", "-"))
    if len(text) <= (most := max(_room(diff, EDIT_SHARE), SMALLEST_DIFF)):
        return text
    excerpt = Excerpt(text, most, WIDEST_LINE)
    _take_changes(excerpt)
    return _finished(excerpt, uses)


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
