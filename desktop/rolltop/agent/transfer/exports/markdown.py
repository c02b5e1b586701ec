"""Exports a session's current branch as Markdown from which a viewer shows no HTML and fetches no image."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from rolltop.agent.transfer.exports.masking import with_masked_diffs
from rolltop.agent.transfer.exports.turns import (
    ExportedCall,
    ExportedItem,
    ExportedMessage,
    ExportedNote,
    date_and_time,
    turns_of,
)
from rolltop.context.calls import arguments_of
from rolltop.core.entries import Assistant
from rolltop.core.text import fenced, one_line
from rolltop.render.headlines import subject, verb
from rolltop.render.terminal import plain
from rolltop.render.text import UNPRINTABLE
from rolltop.store.sessions import SessionRecord
from rolltop.store.store import Store

# A code span or an escape, which stays; else the start of a tag, of an image, or of a link that is not to the web.
ACTIVE = re.compile(r"(`[^`\n]+`|\\.)|<(?=[A-Za-z/!?])|(?<=!)\[|\](?=[(:]\s*(?!https?:|mailto:)[\w+&#;-]+:)")
PUNCTUATION = re.compile(r"[\\`*_\[\]<>#|~&]")
_parser = MarkdownIt("commonmark").enable("table")


def export(store: Store, record: SessionRecord) -> Iterator[str]:
    for block in filter(None, _blocks(store, record)):
        yield UNPRINTABLE.sub("\ufffd", block) + "\n\n"


def inert(text: str) -> str:
    """Escapes Markdown so that it can neither hold HTML nor swallow the text that follows it."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip("\n")
    spans = (token.map for token in _parser.parse(text) if token.type in ("fence", "code_block") and token.map)
    code = {number for start, stop in spans for number in range(start, stop)}
    lines = [line if number in code else _escaped(line) for number, line in enumerate(text.split("\n"))]
    escaped = "\n".join(lines)
    return escaped if _is_inert(escaped) else fenced(text)


def _escaped(line: str) -> str:
    return ACTIVE.sub(lambda found: found[1] or f"\\{found[0]}", line)


def _is_inert(text: str) -> bool:
    tokens = _parser.parse(f"{text}\n\n***")
    kinds = {part.type for token in tokens for part in (token, *(token.children or ()))}
    return tokens[-1].type == "hr" and kinds.isdisjoint(("html_block", "html_inline", "image"))


def _blocks(store: Store, record: SessionRecord) -> Iterator[str]:
    branch = store.log(record.id).branch(record.head)
    yield f"# {_literal(one_line(record.name, 100)) or 'Session'}"
    yield _literal(" · ".join(filter(None, [record.workspace, date_and_time(record.created), f"session {record.id}"])))
    for turn in turns_of(with_masked_diffs(branch, record.workspace), branch.pins()):
        if turn.prompt:
            yield from _item(turn.prompt, record)
        if not all(isinstance(item, ExportedNote) and item.is_command for item in turn.items):
            yield "## Assistant"
        for item in turn.items:
            yield from _item(item, record)
        if note := " · ".join(filter(None, [turn.summary() if turn.calls else "", turn.failure])):
            yield f"*{_literal(note)}*"


def _item(item: ExportedItem, record: SessionRecord) -> Iterator[str]:
    match item:
        case ExportedMessage(Assistant() as reply):
            if reply.reasoning.strip():
                yield "\n".join(f"> {line}" for line in inert(f"*Thinking*\n\n{reply.reasoning}").split("\n"))
            yield inert(reply.text)
        case ExportedMessage(prompt, ts, pinned) if not isinstance(prompt, Assistant):
            yield f"{'### You, meanwhile' if prompt.steering else '## You'} · {date_and_time(ts)}{' · pinned' * pinned}"
            yield inert(prompt.text)
            yield from (f"*Image: {_literal(image.name or image.mime)}*" for image in prompt.images)
        case ExportedCall():
            yield from _call(item, record.workspace)
        case ExportedNote(title, text, is_command=True):
            yield f"**{_literal(title)}**"
            yield fenced(text)
        case ExportedNote(title):
            yield f"*{_literal(title)}*"


def _call(exported: ExportedCall, workspace: str) -> Iterator[str]:
    call, result = exported.call, exported.result
    outcome = (result.summary or result.status) if result else "no result"
    line = subject(call, workspace)
    yield f"**{_literal(verb(call))}** {_literal(line)} ({_literal(outcome)})"
    if isinstance(command := arguments_of(call).get("command"), str) and command != line:
        yield fenced(command, "sh")
    if result and result.text.strip():
        yield fenced(plain(result.text))
    for diff in result.diffs if result else ():
        yield fenced(f"--- {diff.path}\n+++ {diff.path}\n{diff.patch}{diff.note}", "diff")


def _literal(text: str) -> str:
    return PUNCTUATION.sub(r"\\\g<0>", " ".join(text.split()))
