"""Builds the rows of each kind of entry, and of prompts, reasoning and Markdown. `ROW_BUILDERS` lists the kinds."""

from collections.abc import Callable
from typing import Any

from rolltop.core.entries import Assistant, Entry, Notice, Rewound, ToolCall, ToolResult, TurnEnd, Unreadable, User
from rolltop.core.record import Record
from rolltop.core.text import duration
from rolltop.render.blocks import HEADING, Block, CodeBlock, FenceBlock, fenced_code, split_blocks
from rolltop.render.chunks import TextChunks
from rolltop.render.diffs import parse_patch
from rolltop.render.markdown import PATCH_LANGUAGES
from rolltop.ui.transcript.rows.expansion import EntryExpansion, Expansion
from rolltop.ui.transcript.rows.row import (
    CodeRow,
    CopyText,
    DiffRow,
    ImagesRow,
    LineRow,
    Look,
    ProseRow,
    Rows,
    RunCommand,
    TextRow,
    TranscriptRow,
    lines_in,
)
from rolltop.ui.transcript.rows.tool_calls import result_rows
from rolltop.ui.transcript.rows.user_shell import shell_rows
from rolltop.ui.transcript.rows.verdicts import bisection_rows, verdict_rows

ENDINGS = {"failed": "This turn failed", "crashed": "This turn was interrupted"}
REASONING = "reasoning"
MESSAGE_GAP = 14
PROMPT_GAP = 30
SHORT_PROMPT = 16
PREVIEW_LINES, PREVIEW_CHARACTERS = 8, 700


class EntryContext(Record, frozen=True):
    """What a row builder gets besides the entry's body. `call` is the tool call that a result answers."""

    parts: EntryExpansion
    ts: float
    call: ToolCall | None


def entry_rows(entry: Entry, expansion: Expansion, call: ToolCall | None) -> Rows:
    make = ROW_BUILDERS.get(type(entry.body))
    return make(entry.body, EntryContext(EntryExpansion(expansion, entry.id), entry.ts, call)) if make else Rows()


def _user(body: User, context: EntryContext) -> Rows:
    rows = prompt_rows(body.text or "(image)", context.parts, MESSAGE_GAP if body.steering else PROMPT_GAP)
    return rows.add(ImagesRow(images=body.images, gap=8)) if body.images else rows


def _assistant(body: Assistant, context: EntryContext) -> Rows:
    reasoning = reasoning_rows(body.reasoning, body.reasoning_seconds, context.parts)
    return reply_rows(reasoning, split_blocks(body.text))


def _tool(body: ToolResult, context: EntryContext) -> Rows:
    return result_rows(body, context.call, context.parts, context.ts)


def _notice(body: Notice, context: EntryContext) -> Rows:
    if body.ran:
        return shell_rows(body, body.ran, context.parts, context.ts)
    if body.verdict:
        return verdict_rows(body.verdict, context.parts, context.ts)
    if body.topic == "bisect":
        return bisection_rows(body, context.parts, context.ts)
    if body.topic == "review":
        rows = Rows(LineRow(icon="eye", title=body.title, ts=context.ts, gap=MESSAGE_GAP))
        return reply_rows(rows, split_blocks(body.text.partition("\n")[2]))
    toggle = context.parts.toggle("notice")
    rows = Rows(LineRow(icon="info", title=body.title or "Told the model", click=toggle, ts=context.ts, gap=4))
    inside = f"{body.detail}\n{body.text}".strip() or body.title  # which its line may have cut short
    rows = rows if toggle.open else rows.extend(typed_rows(inside, "aside"))
    return rows.add(ImagesRow(images=body.images, gap=6)) if body.images else rows


def _turn_end(body: TurnEnd, context: EntryContext) -> Rows:
    rows = verdict_rows(body.verdict, context.parts, context.ts) if body.verdict else Rows()
    if body.outcome == "finished":
        return rows
    if body.outcome == "stopped":
        return rows.add(LineRow(icon="stop", title=body.text or "Stopped", ts=context.ts, gap=8))
    return rows.extend(_fault(ENDINGS[body.outcome], body.text, context.ts))


def _rewound(body: Rewound, context: EntryContext) -> Rows:
    """Builds a rewind's line from its first sentence, which says what was done. Any others say what was not."""
    done, _, caveats = body.text.partition(". ")
    if len(body.restored) == 1:  # the line names it
        caveats = caveats.replace(f"Restored: {body.restored[0]}.", "").strip()
    undo = RunCommand("Undo", "undo", context.parts.entry)
    files = ", ".join(body.restored[:20])
    line = LineRow(icon="undo", title=done.rstrip("."), text=files, button=undo, ts=context.ts, gap=MESSAGE_GAP)
    return Rows(line).extend(typed_rows(caveats, "aside")) if caveats else Rows(line)


def _unreadable(body: Unreadable, context: EntryContext) -> Rows:
    return _fault("This entry is damaged", f"{body.fault}\n{body.text}".strip(), context.ts)


def _fault(title: str, text: str, ts: float) -> Rows:
    line = LineRow(icon="warning", title=title, tone="failed", look="fault", bottom=not text, ts=ts, gap=MESSAGE_GAP)
    return Rows(line).extend(typed_rows(text, "fault", top=False)) if text else Rows(line)


ROW_BUILDERS: dict[type, Callable[[Any, EntryContext], Rows]] = {
    User: _user,
    Assistant: _assistant,
    ToolResult: _tool,
    Notice: _notice,
    TurnEnd: _turn_end,
    Rewound: _rewound,
    Unreadable: _unreadable,
}


def prompt_rows(text: str, parts: EntryExpansion, gap: int) -> Rows:
    text = text.replace("\r\n", "\n").strip("\n")
    if lines_in(text) <= SHORT_PROMPT:
        return typed_rows(text, "prompt", gap=gap)
    more = parts.toggle("prompt")
    if more.open:
        text = "\n".join(text[:PREVIEW_CHARACTERS].split("\n")[:PREVIEW_LINES]).rstrip() + " …"
    footer = LineRow(title="Show all" if more.open else "Show less", click=more, look="prompt", top=False)
    return typed_rows(text, "prompt", gap=gap, bottom=False).add(footer)


def typed_rows(text: str, look: Look, *, gap: int = 0, top: bool = True, bottom: bool = True) -> Rows:
    slices = TextChunks(text)

    def make(number: int) -> TranscriptRow:
        first, last = number == 0, number == len(slices) - 1
        return TextRow(
            text=slices[number],
            look=look,
            top=top and first,
            bottom=bottom and last,
            gap=gap * first,
            message=look == "prompt",
        )

    return Rows().add_run(len(slices), make)


def reasoning_rows(
    text: str, seconds: float, parts: EntryExpansion, split: Callable[[str], list[Block]] = split_blocks
) -> Rows:
    if not text or text.isspace():
        return Rows()
    toggle = parts.toggle(REASONING)
    title = f"Thought for {duration(seconds)}" if duration(seconds) else "Thought"
    rows = Rows(LineRow(icon="thought", title=title, click=toggle, gap=4))
    return rows if toggle.open else rows.extend(markdown_rows(split(text), "aside"))


def reply_rows(reasoning: Rows, blocks: list[Block]) -> Rows:
    """Appends an answer's rows to those of its reasoning, with only a small gap between them."""
    return reasoning.extend(markdown_rows(blocks, "plain", 4 if reasoning else MESSAGE_GAP))


def markdown_rows(blocks: list[Block], look: Look, gap: int = 0) -> Rows:
    return Rows().add_run(len(blocks), lambda number: _block_row(blocks, number, look, gap))


def _block_row(blocks: list[Block], number: int, look: Look, first_gap: int) -> TranscriptRow:
    block, message = blocks[number], look == "plain"
    if isinstance(block, FenceBlock):
        copy = CopyText(fenced_code(blocks, number))
        gap = 10 if number else first_gap
        return LineRow(title=block.language or "text", button=copy, look="box", bottom=False, gap=gap, message=message)
    if isinstance(block, CodeBlock):
        last = not any(isinstance(after, CodeBlock) for after in blocks[number + 1 : number + 2])
        return _code_row(block, last, message)
    if look == "aside":
        # The space is inside the row, so that the rule beside the rows is unbroken.
        return ProseRow(text=block.text, links=block.links, look=look, top=not block.joined)
    gap = first_gap if number == 0 else 2 if block.joined else 18 if HEADING.match(block.text) else 10
    return ProseRow(text=block.text, links=block.links, gap=gap, message=True)


def _code_row(code: CodeBlock, last: bool, message: bool) -> TranscriptRow:
    text = code.text.removesuffix("\n")
    if code.language in PATCH_LANGUAGES and (lines := tuple(parse_patch(code.text, headers=True))):
        return DiffRow(text=text, lines=lines, digits=0, look="box", top=False, bottom=last, message=message)
    return CodeRow(
        text=text, language=code.language, before=code.before, look="box", top=False, bottom=last, message=message
    )
