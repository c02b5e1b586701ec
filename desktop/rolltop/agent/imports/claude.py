"""Claude Code: a line for each block of a message, linked by `uuid` and `parentUuid`."""

from __future__ import annotations

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from rolltop.agent.imports.calls import our_call
from rolltop.agent.imports.conversation import Conversation, paragraphs
from rolltop.agent.imports.patches import diff_of, hunk, whole_file
from rolltop.agent.imports.recording import Line, OpenGraft, seconds
from rolltop.agent.imports.titles import command_in
from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Assistant, ToolResult, ToolStatus
from rolltop.core.models import Usage

# The program writes these in the user's name.
INJECTED = ("<system-reminder>", "<ide_opened_file>", "<ide_selection>", "<local-command-")
NOTICES = {
    "<bash-input>": "The user ran a command",
    "<bash-stdout>": "Its output",
    "<task-notification>": "A job ended",
    "<local-command-": "From a slash command",
}
# The last two hold nothing that a person could read.
KNOWN = ("text", "image", "thinking", "tool_use", "tool_result", "redacted_thinking", "tool_reference")


def notice_title(text: str) -> str:
    """Nothing, if the user wrote the text."""
    return next((title for start, title in NOTICES.items() if text.startswith(start)), "")


class Source(Struct):
    data: str = ""


class Block(Struct):
    type: str
    text: str = ""
    thinking: str = ""
    source: Source | str | None = None
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None


class Tokens(Struct):
    input_tokens: int = 0
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int = 0

    def usage(self) -> Usage:
        read, written = self.cache_read_input_tokens or 0, self.cache_creation_input_tokens or 0
        return Usage(self.input_tokens + read + written, read, written, self.output_tokens)


class Message(Struct):
    content: str | list[Block]
    id: str = ""
    model: str = ""
    usage: Tokens | None = None


class Hunk(Struct, rename="camel"):
    old_start: int
    new_start: int
    lines: list[str]


class Edited(Struct, rename="camel"):
    file_path: str
    structured_patch: list[Hunk]
    type: str = ""
    content: str = ""


class Row(Struct, rename="camel"):
    type: str
    uuid: str = ""
    parent_uuid: str | None = ""
    timestamp: datetime | None = None
    cwd: str = ""
    message: Message | None = None
    attachment: dict[str, Any] = {}
    tool_use_result: Any = None
    custom_title: str = ""
    ai_title: str = ""
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None


class ClaudeReader:
    def __init__(self, first: Line, open_graft: OpenGraft) -> None:
        self._id = first.get("sessionId")
        self._talk = Conversation(f"claude {self._id}", open_graft)
        self._turns: dict[str, int] = {}  # of each line
        self._command: tuple[Row, str] | None = None

    @staticmethod
    def recognises(line: Line) -> bool:
        return "type" in line and ("sessionId" in line or line["type"] in ("summary", "file-history-snapshot"))

    def owns(self, line: Line) -> bool:
        """A resumed session can go on under another id."""
        if self._turns and "uuid" not in line:
            return True
        return line.get("sessionId", self._id) == self._id or str(line.get("parentUuid")) in self._turns

    def take(self, line: Line) -> None:
        if line.get("isSidechain"):  # a sub-agent's work, whose report is a result in the main session
            return
        row, talk = msgspec.convert(line, Row), self._talk
        if row.uuid in self._turns:
            return
        talk.now, talk.folder = seconds(row.timestamp) or talk.now, talk.folder or row.cwd
        talk.title = row.custom_title or talk.title or row.ai_title
        said = self._hear(row)
        if row.uuid:
            self._id = line.get("sessionId", self._id)
            self._turns[row.uuid] = talk.turn if said else self._turns.get(row.parent_uuid or "", talk.turn)
        talk.report_left_out()

    def finish(self) -> None:
        self._talk.finish()

    def _hear(self, row: Row) -> bool:
        match row.type, row.attachment:
            case "assistant", _ if row.message:
                self._reply(row, row.message)
            case "user", _ if row.message and not row.is_meta:
                self._user(row, self._blocks(row.message.content))
            case "attachment", {"type": "queued_command", "commandMode": "prompt", "prompt": prompt}:
                blocks = self._blocks(msgspec.convert(prompt, str | list[Block]))
                self._talk.prompt(_text(blocks), _images(blocks), steering=True)
            case _:
                return False
        return True

    def _reply(self, row: Row, message: Message) -> None:
        blocks = self._blocks(message.content)
        if message.model == "<synthetic>" and not row.is_api_error_message:
            return
        if self._command:
            self._prompt(*self._command, [])
            self._talk.now = seconds(row.timestamp) or self._talk.now
        if row.is_api_error_message:
            self._talk.end("failed", _text(blocks))
            return
        piece = Assistant(
            text=_text(blocks).lstrip("\n"),
            reasoning=paragraphs(block.thinking for block in blocks),
            calls=tuple(our_call(block.id, block.name, block.input) for block in blocks if block.type == "tool_use"),
            usage=message.usage.usage() if message.usage else None,
        )
        self._talk.reply(message.id or row.uuid, piece)

    def _user(self, row: Row, blocks: list[Block]) -> None:
        results = [block for block in blocks if block.type == "tool_result"]
        for block in results:
            self._result(block, row.tool_use_result)
        text = _text([block for block in blocks if not block.text.lstrip().startswith(INJECTED)])
        if row.is_compact_summary:
            self._talk.notice("Summary of the conversation so far", text)
        elif text.startswith("[Request interrupted by user"):
            self._talk.end("stopped")
        elif title := notice_title(text):
            self._talk.notice(title, text)
        elif command := command_in(text):
            # It is a prompt only if the model answers. Most, such as /clear, never reach it.
            self._command = row, command
        elif results:
            self._talk.prompt(text, _images(blocks), steering=True)
        elif text or _images(blocks):
            self._prompt(row, text, _images(blocks))
        else:
            self._command = None

    def _prompt(self, row: Row, text: str, images: list[str]) -> None:
        talk, self._command = self._talk, None
        talk.now = seconds(row.timestamp) or talk.now
        talk.go_to(0 if row.parent_uuid is None else self._turns.get(row.parent_uuid, talk.turn))
        talk.prompt(text, images)

    def _result(self, block: Block, details: Any) -> None:
        content = self._blocks(msgspec.convert(block.content or "", str | list[Block]))
        text = "\n".join(part.text for part in content if part.text)
        failure: ToolStatus = "refused" if text.startswith("The user doesn't want to") else "error"
        status: ToolStatus = failure if block.is_error else "ok"
        result = ToolResult(text=text, call=block.tool_use_id, name="", status=status, diffs=self._diffs(details))
        self._talk.result(result, _images(content))

    def _blocks(self, content: str | list[Block]) -> list[Block]:
        blocks = [Block("text", content)] if isinstance(content, str) else content
        return [b if b.type in KNOWN or b.text else Block("text", self._talk.left_out(b.type)) for b in blocks]

    def _diffs(self, details: Any) -> tuple[FileDiff, ...]:
        try:
            edited = msgspec.convert(details, Edited, strict=False)
        except msgspec.ValidationError:  # each tool has details of its own
            return ()
        if edited.type == "create":
            return (diff_of(edited.file_path, self._talk.folder, "created", whole_file(edited.content, "created")),)
        lines = [line for part in edited.structured_patch for line in hunk(part.old_start, part.new_start, part.lines)]
        return (diff_of(edited.file_path, self._talk.folder, "modified", lines),) if lines else ()


def _text(blocks: list[Block]) -> str:
    return paragraphs(block.text for block in blocks)


def _images(blocks: list[Block]) -> list[str]:
    return [block.source.data for block in blocks if block.type == "image" and isinstance(block.source, Source)]
