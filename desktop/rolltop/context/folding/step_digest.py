"""Writes the step digest: a line for each message that a window fold removed, standing where that message stood.

It is sent in the user's role, so it holds no line of a tool's output.
"""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from rolltop.context.calls import command_of, subject_of, understood
from rolltop.context.folding.file_views import named_paths, span_of
from rolltop.context.folding.stubs import clipped
from rolltop.context.projection import Projection
from rolltop.context.shaping.output_kinds import ASKED_BY_NAME, EDIT, kind_of, reports_failure
from rolltop.context.slots import Slot
from rolltop.context.tokens import FRAMING, tokens
from rolltop.core.entries import Body, Fold, Notice, Stub, ToolCall, ToolResult
from rolltop.core.requests import Message
from rolltop.core.text import one_line

HEADING = "[Earlier work was folded. Nothing is lost: the recall tool opens an id, or searches it all by a query.]"
CHAT_HEADING = "[Earlier messages were folded, and you can no longer see them.]"
LATER_HEADING = "[Folded here:]"
NOTES_HEADING = "[Your own notes, written at this point. Carry on from them.]"
RULE = re.compile(r"\b(?:never|always|do not|don['’]?t|must|avoid|only|remember|make sure)\b", re.IGNORECASE)
BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s+|\n")
_EXIT, _COUNT = re.compile(r"^exit [1-9]\d*"), re.compile(r"\b\d{1,9} (?:passed|passing|failed|failing|errors?)\b")
SAID = "the user said:"
WORDS_SHARE, FILES_SHARE = 0.4, 0.15  # of the digest's room
SHORTEST_ANSWER = 20  # listing a mere "Done." only leads a weak model astray
SHORTEST_REMARK = 100  # a shorter one only announces its call
FILES_OF_A_COMMAND = 5  # a formatter or a checkout may change hundreds
LONGEST_READ = 100_000  # characters of a message


def with_digest(fold: Fold, state: Projection, gone: list[Slot], most: int, most_notes: int) -> Fold:
    """Gives the fold its text, of `most` tokens apart from the notes. What earlier folds listed is carried on."""
    leaving = {slot.position.group for slot in gone}
    kept = [slot for slot in state.slots if slot.position.group not in leaving]
    earlier = _earlier_folds(state, gone)
    in_view, positions = {slot.id for slot in kept}, state.originals.positions
    carried = [line for id, old in earlier.items() for line in _carried(id, old)]
    lines = [*(line for line in carried if not _is_notes(line) and line.entry not in in_view), *_lines(gone, state)]
    lines = sorted((line for line in lines if line.entry in positions), key=lambda line: positions[line.entry].rank)
    notes = _new_notes(fold.summary, state) or [line for line in carried if _is_notes(line)][-1:]
    notes = [Stub(line.entry, clipped(line.text, most_notes, line.entry)) for line in notes]
    ranks = [slot.position.rank for slot in kept]

    def gap(line: Stub) -> int:
        """How many messages that stay come before the line."""
        return bisect_right(ranks, positions[line.entry].rank)

    files = _files(state, earlier, int(most * FILES_SHARE))
    heading = HEADING if state.setup and state.setup.tools else CHAT_HEADING
    heading += f"\nFiles that you changed: {', '.join(files)}" * bool(files)
    chosen = _chosen(lines, [gap(line) for line in lines], most - tokens(heading) - FRAMING)
    listed = sorted([*chosen, *notes], key=lambda line: positions[line.entry].rank)
    runs: defaultdict[int, list[Stub]] = defaultdict(list)
    for line in listed:
        runs[gap(line)].append(line)
    parts = [Stub(run[-1].entry, "\n".join(line.text for line in run)) for run in runs.values()]
    # Some providers refuse a conversation that the model opens.
    if not parts or (0 not in runs and kept and kept[0].message.role == "assistant"):
        parts.insert(0, Stub(0, ""))
    for number, part in enumerate(parts):
        title = heading if number == 0 else "" if _is_notes(part) else LATER_HEADING
        parts[number] = Stub(part.entry, f"{title}\n{part.text}".strip())
    text = "\n".join(part.text for part in parts)
    return replace(fold, text=text, parts=tuple(parts), listed=tuple(listed), files=files)


def _earlier_folds(state: Projection, gone: list[Slot]) -> dict[int, Fold]:
    """Those whose text leaves now. What the user dropped or cleared stays out."""
    bodies = {id: state.originals.body(id) for id in {s.id for s in gone if s.id in state.folds and s.form != "stub"}}
    return {id: body for id, body in sorted(bodies.items()) if isinstance(body, Fold) and body.reason != "clear"}


def _carried(id: int, fold: Fold) -> list[Stub]:
    if fold.parts:
        return list(fold.listed)
    # 0.1.0 wrote one text, which `recall` still opens.
    said = (Stub(id, line.replace(": ", f": {SAID} ", 1)) for line in fold.requests)
    notes = [Stub(id, f"{NOTES_HEADING}\n{fold.summary}")] * bool(fold.summary)
    return [*said, Stub(id, f"id={id}: a list of older steps"), *notes]


def _new_notes(summary: str, state: Projection) -> list[Stub]:
    """They stand after the last step that their writer saw, and so before a request that is still unanswered."""
    steps = (slot for slot in reversed(state.slots) if slot.message.role == "assistant")
    last = next((slot for slot in steps if slot.id != state.originals.running), None)
    return [Stub(last.id, f"{NOTES_HEADING}\n{summary}")] if summary and last else []


def _is_notes(line: Stub) -> bool:
    return line.text.startswith(NOTES_HEADING)


def _lines(gone: list[Slot], state: Projection) -> Iterator[Stub]:
    for slot in gone:
        message, id = slot.message, slot.id
        if slot.is_placeholder or message.text.startswith("[dropped by the user"):
            continue
        if message.role == "user":
            whole = "[with an image] " * bool(message.images) + one_line(message.text, 160)
            # Of a message too long to keep, the sentences that sound like rules are worth the most.
            rules = filter(RULE.search, BETWEEN_SENTENCES.split(message.text[:LONGEST_READ]))
            for part in dict.fromkeys((whole, *(rule for rule in rules if rule not in whole))):
                yield Stub(id, f"id={id}: {SAID} {one_line(part, 180)}")
        elif call := message.answers:
            # Of an edit, it is the arguments that are worth opening.
            opens = slot.position.group if kind_of(call) == EDIT else id
            yield Stub(id, f"id={opens}: {_title(call)}{_outcome(call, message, state.originals.body(id))}")
        elif message.role == "notice" and isinstance(body := state.originals.body(id), Notice) and body.ran:
            yield Stub(id, f"id={id}: the user ran $ {one_line(body.ran.command, 140)} ({body.ran.summary})")
        elif message.role == "assistant" and len(message.text) >= (
            SHORTEST_REMARK if message.calls else SHORTEST_ANSWER
        ):
            yield Stub(id, f"id={id}: you {'said' if message.calls else 'answered'}: {one_line(message.text, 200)}")


def _title(call: ToolCall) -> str:
    tool, arguments = understood(call)
    if kind_of(call) == EDIT:
        return f"{'edit' if tool == 'shell' else call.name} {one_line(' '.join(named_paths(call)), 140)}"
    if command := command_of(call) or (tool == "shell" and f"job {arguments.get('job')}"):
        return f"$ {one_line(command, 140)}"
    first, last = span_of(call) or (1, None)
    span = f":{first}-{last if isinstance(last, int) else ''}" * (tool == "read" and (first, last) != (1, math.inf))
    return f"{call.name} {one_line(subject_of(call), 140)}{span}"


def _outcome(call: ToolCall, message: Message, result: Body | None) -> str:
    """How a call ended, by its exit code, its counts of tests and its changed lines."""
    is_command = kind_of(call) != EDIT and (bool(command_of(call)) or call.name == "shell")
    facts = ["failed"] if message.failed or reports_failure(call, message.text) else ["ok"] * is_command
    if isinstance(result, ToolResult) and is_command:
        facts += _EXIT.findall(result.summary)
        counts = (_COUNT.findall(line) for line in reversed(result.disclosed[-1000:].split("\n")))
        facts += next(filter(None, counts), [])[:3] if kind_of(call) not in ASKED_BY_NAME else []
    elif isinstance(result, ToolResult) and result.diffs:
        facts.append(f"+{sum(diff.added for diff in result.diffs)} -{sum(diff.removed for diff in result.diffs)}")
    return f" ({', '.join(facts)})" * bool(facts)


def _chosen(lines: list[Stub], gaps: list[int], most: int) -> list[Stub]:
    """The lines that fit, in their order: the user's rules first, then the newest requests, then the newest of all."""
    newest = range(len(lines))[::-1]
    words = [n for n in newest if lines[n].text.partition(": ")[2].startswith(SAID)]
    words.sort(key=lambda n: not RULE.search(lines[n].text))
    taken: set[int] = set()
    opened: set[int] = set()
    for numbers, reserve in ((words, most * (1 - WORDS_SHARE)), (newest, 0)):
        for n in (n for n in numbers if n not in taken):
            size = tokens(lines[n].text) + (FRAMING + tokens(LATER_HEADING)) * (gaps[n] not in opened)
            if most - size < reserve:
                break
            most -= size
            taken.add(n)
            opened.add(gaps[n])
    return [lines[n] for n in sorted(taken)]


def _files(state: Projection, earlier: dict[int, Fold], most: int) -> tuple[str, ...]:
    """The files that the model has changed, in folded steps or not, the latest first."""
    paths: list[str] = []
    for slot in reversed(state.slots):
        call = slot.message.answers
        if call and kind_of(call) == EDIT and not slot.message.failed:
            paths += named_paths(call)
        elif call and command_of(call) and isinstance(result := state.originals.body(slot.id), ToolResult):
            paths += (diff.path for diff in result.diffs[:FILES_OF_A_COMMAND])
    files = []
    for path in dict.fromkeys([*paths, *(path for old in earlier.values() if old.parts for path in old.files)]):
        if (most := most - tokens(path) - 1) >= 0:
            files.append(path)
    return tuple(files)
