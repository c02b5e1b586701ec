"""Codex: the items of the Responses API, among events that mostly repeat them."""

import re
import shlex
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from rolltop.agent.imports.calls import our_call
from rolltop.agent.imports.conversation import Conversation, paragraphs
from rolltop.agent.imports.patches import Change, diff_of, from_envelope, whole_file
from rolltop.agent.imports.recording import Line, OpenGraft, seconds
from rolltop.context.calls import arguments_of
from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Assistant, ToolCall, ToolResult
from rolltop.core.models import Usage

KINDS = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
# The program writes these in the user's name.
INJECTED = re.compile(
    r"\s*(# AGENTS\.md instructions|</?image\b|"
    r"<(environment_context|user_instructions|turn_aborted|skill|subagent_notification)>)"
)
UNSAID = ("message", "ghost_snapshot", "compaction", "compaction_summary")  # its own prompts and bookkeeping
EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,12})$", re.MULTILINE)
CHANGES: dict[str, Change] = {"add": "created", "delete": "deleted"}


class Part(Struct):
    text: str = ""
    type: str = "text"
    image_url: str = ""


class Item(Struct):
    type: str
    role: str = ""
    content: list[Part] | None = None
    summary: list[Part] | None = None
    call_id: str | None = None
    name: str = "shell"
    arguments: str | dict[str, Any] = ""
    input: str = ""
    action: dict[str, Any] | None = None
    output: str | list[Part] = ""


class FileChange(Struct):
    type: str = ""
    unified_diff: str = ""
    content: str = ""


class Tokens(Struct):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0


class Row(Struct):
    type: str
    payload: dict[str, Any]
    timestamp: datetime | None = None


class CodexReader:
    def __init__(self, first: Line, open_graft: OpenGraft) -> None:
        payload = msgspec.convert(first, Row).payload
        self._id = payload.get("id") if first["type"] == "session_meta" else None
        self._forked_from = payload.get("forked_from_id")
        self._talk = Conversation(f"codex {self._id or first}", open_graft)
        self._results = 0  # items with no result between them are one reply
        self._prompted = self._marks_turns = False
        self._diffs: dict[str, tuple[FileDiff, ...]] = {}

    @staticmethod
    def recognises(line: Line) -> bool:
        return line.get("type") in KINDS and "payload" in line

    def owns(self, line: Line) -> bool:
        """A fork repeats the heading of the session that it came from."""
        match line:
            case {"type": "session_meta", "payload": {"id": id}}:
                return id == self._id or self._forked_from is not None
        return True

    def take(self, line: Line) -> None:
        row, talk = msgspec.convert(line, Row), self._talk
        talk.now = seconds(row.timestamp) or talk.now
        match row.type, row.payload:
            case "session_meta" | "turn_context", {"cwd": str(folder)}:
                talk.folder = talk.folder or folder
            case "response_item", _:
                self._item(msgspec.convert(row.payload, Item))
            case "event_msg", _:
                self._event(row.payload)
            case "compacted", {"message": str(summary)}:
                talk.notice("Summary of the conversation so far", summary)
        talk.report_left_out()

    def finish(self) -> None:
        self._talk.finish()

    def _event(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "task_started" | "turn_started"}:
                self._marks_turns, self._prompted = True, False
            case {"type": "task_complete" | "turn_complete"}:
                self._talk.end()
            case {"type": "turn_aborted"}:
                self._talk.end("stopped")
            case {"type": "error", "message": str(message)}:
                self._talk.end("failed", message)
            case {"type": "thread_rolled_back", "num_turns": int(turns)}:
                self._talk.go_back(turns)
            case {"type": "token_count", "info": {"last_token_usage": usage}}:
                tokens = msgspec.convert(usage, Tokens)
                self._talk.charge(Usage(tokens.input_tokens, tokens.cached_input_tokens, 0, tokens.output_tokens))
            case {"type": "patch_apply_end", "call_id": str(call), "success": True, "changes": changes}:
                files = msgspec.convert(changes, dict[str, FileChange])
                self._diffs[call] = tuple(self._diff(path, change) for path, change in files.items())

    def _item(self, item: Item) -> None:
        parts = self._readable(item.content or [])
        match item.type, item.role:
            case "message", "user":
                text = paragraphs(part.text for part in parts if not INJECTED.match(part.text))
                self._talk.prompt(text, _images(parts), steering=self._marks_turns and self._prompted)
                self._prompted |= bool(text or _images(parts))
            case "message", "assistant":
                self._talk.reply(self._results, Assistant(text=paragraphs(part.text for part in parts)))
            case "reasoning", _:
                thoughts = paragraphs(part.text for part in parts or item.summary or ())
                self._talk.reply(self._results, Assistant(reasoning=thoughts))
            case "function_call" | "custom_tool_call" | "local_shell_call", _:
                self._talk.reply(self._results, Assistant(calls=(self._call(item),)))
            case "function_call_output" | "custom_tool_call_output", _:
                self._result(item)
            case kind, _ if kind not in UNSAID:
                self._talk.reply(self._results, Assistant(text=self._talk.left_out(kind)))

    def _readable(self, parts: list[Part]) -> list[Part]:
        return [
            p if p.type.endswith("text") or p.text or _images([p]) else Part(self._talk.left_out(p.type)) for p in parts
        ]

    def _call(self, item: Item) -> ToolCall:
        given = item.action or item.arguments or {"input": item.input}
        if isinstance(given, str):
            given = arguments_of(ToolCall("", item.name, given))
        match given:
            case {"command": [_, "-lc" | "-c", str(script)]} | {"command": str(script)} | {"cmd": str(script)}:
                pass
            case {"command": list(words)}:
                script = shlex.join(map(str, words))
            case _:
                script = ""
        if script and item.name in ("shell", "shell_command", "exec_command"):
            folder = str(given.get("workdir") or self._talk.folder)
            given = {"command": script if folder == self._talk.folder else f"cd {shlex.quote(folder)} && {script}"}
        return our_call(item.call_id or "", item.name, given)

    def _result(self, item: Item) -> None:
        parts = [Part(item.output)] if isinstance(item.output, str) else self._readable(item.output)
        text, code = _unwrapped("\n".join(part.text for part in parts if part.text))
        id = item.call_id or ""
        call, diffs = self._talk.call(id), self._diffs.pop(id, ())
        if call and call.name == "apply_patch" and not diffs and "Success. Updated" in text:
            diffs = tuple(from_envelope(str(arguments_of(call).get("input")), self._talk.folder))
        failed = bool(code) or text.startswith("apply_patch verification failed")
        summary = f"exit {code}" if code else ""
        result = ToolResult(
            text=text, call=id, name="", status="error" if failed else "ok", summary=summary, diffs=diffs
        )
        self._talk.result(result, _images(parts))
        self._results += 1

    def _diff(self, path: str, file: FileChange) -> FileDiff:
        change = CHANGES.get(file.type, "modified")
        lines = (
            file.unified_diff.removesuffix("\n").split("\n") if file.unified_diff else whole_file(file.content, change)
        )
        return diff_of(path, self._talk.folder, change, lines)


def _unwrapped(output: str) -> tuple[str, int]:
    """The text and the exit code. Older versions wrap both in JSON."""
    if output.startswith('{"output":'):
        match arguments_of(ToolCall("", "", output)):
            case {"output": str(text), "metadata": {"exit_code": int(code)}}:
                return text, code
    found = EXIT.search(output[:300].partition("Output:\n")[0])
    return output, int(found[1]) if found else 0


def _images(parts: list[Part]) -> list[str]:
    return [part.image_url.partition(",")[2] for part in parts if part.image_url.startswith("data:")]
