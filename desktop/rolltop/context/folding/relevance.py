"""Judges how much the model still needs each call and result, which sets the order in which they are folded."""

import math
import re
from enum import IntEnum
from functools import lru_cache

from rolltop.context.calls import command_of, replacements_of, subject_of, understood
from rolltop.context.folding.commands import checks_run
from rolltop.context.folding.file_views import any_of, file_key, files_of, named_paths, span_of
from rolltop.context.folding.working_names import names_in
from rolltop.context.projection import Projection
from rolltop.context.shaping.output_kinds import (
    ANSWER,
    ASKED_BY_NAME,
    BUILD,
    DIFF,
    EDIT,
    FILE,
    READING,
    REPORT,
    SEARCH,
    TEST,
    kind_of,
    reports_failed_run,
    reports_failure,
)
from rolltop.context.slots import Slot
from rolltop.core.entries import ToolCall
from rolltop.core.requests import Message

PATIENCE = 2  # times `keep_steps`: for so many steps after its last use, a file is still in use
BRIEF_TURNS = 5  # requests of the user, after which a document that none of them names is no longer a brief
LARGEST_BRIEF = 17_000  # tokens of all such documents
DOCUMENT = re.compile(r"\.(?:md|mdx|markdown|txt|rst|adoc|pdf)$", re.IGNORECASE)
_BRIEF = re.compile(
    r"(?:\b|_)(?:spec(?:s|ification)?|plans?|design|requirements|rfcs?|tasks?|todo|issues?)(?:\b|_)", re.I
)


class Need(IntEnum):
    """The lowest is folded first."""

    REPLACED = 0  # the same call was made again, or the failure was mended
    STALE = 1  # a test run or build with no failure left open, or an earlier turn's diff, of code edited since
    OUTDATED = 2  # a view of a file that has been edited since
    ORDINARY = 3
    CHANGE = 4  # the model's own edit
    FAILURE = 5  # a command that failed, and has not passed since
    BRIEF = 6  # what the work rests on: a sub-agent's report, the user's answer, a specification
    IN_USE = 7  # a current view of a file that was just read, or is being edited


def needs_of(state: Projection, keep: int) -> dict[int, Need]:
    """The need for each result, and for each reply that has calls."""
    lately = state.originals.steps - keep * PATIENCE
    steps = [slot for slot in state.slots if (slot.message.answers or slot.message.calls) and not slot.is_placeholder]
    in_use = {file for slot in steps if slot.position.step > lately for file in _files(slot)}
    prompts = [slot for slot in state.slots if slot.message.role == "user"]
    requests = "\n".join(slot.message.text for slot in prompts[-BRIEF_TURNS:])
    since = prompts[-BRIEF_TURNS].position.step if len(prompts) > BRIEF_TURNS else -1
    room = LARGEST_BRIEF
    changed: set[int] = set()  # replies with an edit that succeeded
    later = _LaterCalls()
    needs = {}
    for slot in reversed(steps):
        if call := slot.message.answers:
            need = later.judge(call, slot.message)
            if need == Need.OUTDATED and any_of(files_of(call), in_use) and later.left_alone(call, slot.message.text):
                need = Need.ORDINARY
            if need == Need.ORDINARY and kind_of(call) == DIFF and slot.id < state.prompt and later.has_edits:
                need = Need.STALE
            later.note_changes(call, slot.message, state.changed.get(slot.id, ()))
            if kind_of(call) == EDIT and not slot.message.failed:
                changed.add(slot.position.group)
            if kind_of(call) in (REPORT, ANSWER):
                need = Need.BRIEF
            elif (
                need in (Need.OUTDATED, Need.ORDINARY)
                and slot.tokens <= room
                and _is_brief(call, slot, requests, since)
            ):
                need = Need.BRIEF
                room -= slot.tokens
            elif need == Need.ORDINARY and any_of(files_of(call), in_use):
                need = Need.IN_USE
        else:
            need = _reply_need(slot, slot.id in changed, since)
        needs[slot.id] = need
    return needs


def views_for(notes: str, state: Projection, needs: dict[int, Need], most: int) -> set[int]:
    """The views that the model's notes point to, by their file and by names in them, as far as `most` tokens go."""
    names, found = names_in(notes).keys(), []
    for slot in state.slots if notes else ():
        call = slot.message.answers
        if call and kind_of(call) == FILE and slot.form != "stub" and needs.get(slot.id) and slot.tokens <= most:
            is_named = any(file.rpartition("/")[2] in notes for file in files_of(call))
            if is_named and (shared := len(names & names_in(slot.message.text).keys())):
                found.append((shared, slot.id, slot.tokens))
    chosen = set()
    for _, id, size in sorted(found, reverse=True):
        if size <= most:
            chosen.add(id)
            most -= size
    return chosen


def _reply_need(slot: Slot, changed: bool, since: int) -> Need:
    """An edit that failed is no change."""
    writes = (call for call in slot.message.calls if understood(call)[0] == "write")
    if changed and any(_is_brief(call, slot, "", since) for call in writes):
        return Need.BRIEF
    return Need.CHANGE if changed else Need.ORDINARY


class _LaterCalls:
    """What came after the result that is being judged. Results must be given to it newest first."""

    def __init__(self) -> None:
        self._made: set[str] = set()
        self._passed: set[str] = set()
        self._edited: dict[str, list[str]] = {}  # by file: each text that was replaced, or "" if unknown
        self._spans: dict[str, list[tuple[int, float]]] = {}

    @property
    def has_edits(self) -> bool:
        return bool(self._edited)

    def judge(self, call: ToolCall, result: Message) -> Need:
        kind, failed = kind_of(call), result.failed or reports_failure(call, result.text)
        if kind == EDIT:
            return Need.ORDINARY
        key, command = _identity(call), command_of(call)
        # A job's polls and another program's tools give something new each time.
        repeated = key in self._made and kind != "other" and not command.startswith("job ")
        if not failed or kind not in ASKED_BY_NAME:  # a read that failed does not replace one that did not
            self._made.add(key)
        if failed and command and kind not in (SEARCH, DIFF):  # these exit with 1 to say "none" or "some"
            return Need.REPLACED if repeated or self._is_mended(call) else Need.FAILURE
        if command and not failed and (kind not in ASKED_BY_NAME or not reports_failed_run(result.text)):
            self._passed.update(_checks(call))
        if (kind == FILE and not failed and self._was_read_again(call, result.text)) or repeated:
            return Need.REPLACED
        if kind in (TEST, BUILD) and self._edited:
            return Need.STALE
        return Need.OUTDATED if any_of(files_of(call), self._edited) else Need.ORDINARY

    def note_changes(self, call: ToolCall, result: Message, changed: tuple[str, ...]) -> None:
        """`changed` are the files that the result records, which is how those of a command or a sub-agent are known."""
        named = files_of(call) if kind_of(call) == EDIT and not result.failed else ()
        for file in {*named, *map(file_key, changed)}:
            self._edited.setdefault(file, []).extend([old for old, _ in replacements_of(call)] or [""])

    def left_alone(self, call: ToolCall, text: str) -> bool:
        """Whether the edits since a view were all to other lines of its file, or spared one of the files in it."""
        if not command_of(call) and not all(any_of((file,), self._edited) for file in files_of(call)):
            return True
        olds = [old for file, olds in self._edited.items() if any_of(files_of(call), [file]) for old in olds]
        return not any(max(map(str.strip, old.split("\n")), key=len) in text for old in olds)

    def _is_mended(self, call: ToolCall) -> bool:
        """Whether each of the command's checks has passed since, whatever else ran beside it."""
        return all(map(self._has_passed, _checks(call)))

    def _has_passed(self, check: str) -> bool:
        """`pytest` and `pytest tests/` also mend `pytest tests/test_parser.py`."""
        starts = (check[:at] for end in re.finditer(" |::|/", check[:400]) for at in end.span())
        return check in self._passed or any("test" in start and start in self._passed for start in starts)

    def _was_read_again(self, call: ToolCall, text: str) -> bool:
        """Whether a later view shows all of this one's lines. It also takes note of this one."""
        paths, (first, last) = named_paths(call), span_of(call) or (0, None)
        if len(paths) != 1 or last is None:
            return False
        spans = self._spans.setdefault(paths[0], [])
        covered = any(start <= first and last <= end for start, end in spans)
        if not covered and not text.startswith("[Shortened") and (last < math.inf or "offset=" not in text[-100:]):
            spans.append((first, last))
        return covered


@lru_cache(maxsize=2048)
def _identity(call: ToolCall) -> str:
    """Equal for calls that ask the same."""
    tool, arguments = understood(call)
    return f"{command_of(call)} in {arguments.get('cwd')}" if tool == "shell" else f"{tool} {arguments}"


def _checks(call: ToolCall) -> tuple[str, ...]:
    return checks_run(command_of(call), str(understood(call)[1].get("cwd") or ""))


def _files(slot: Slot) -> list[str]:
    return [file for call in slot.message.calls for file in files_of(call)]


def _is_brief(call: ToolCall, slot: Slot, requests: str, since: int) -> bool:
    kind = kind_of(call)
    if slot.tokens > LARGEST_BRIEF or slot.form == "stub" or slot.message.failed:
        return False
    if kind in (FILE, EDIT):
        documents = filter(DOCUMENT.search, files_of(call))
        return any(
            (_BRIEF.search(file) and slot.position.step > since) or file.rpartition("/")[2] in requests
            for file in documents
        )
    return (kind == READING and subject_of(call) in requests) or "gh issue view" in command_of(call)
