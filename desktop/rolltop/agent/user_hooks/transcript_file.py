"""Keeps a copy of the conversation in Claude Code's JSONL format, for a hook's `transcript_path`."""

import json
import shutil
import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rolltop.agent.claude_format.tool_uses import claude_call
from rolltop.agent.journal import Journal
from rolltop.core.entries import Assistant, Entry, ToolResult, User
from rolltop.workspace.secrets.placeholder import HOOKS_MASK, MASK
from rolltop.workspace.workspace import Workspace


class TranscriptFile:
    """The file is in a private temporary folder, and has only what the model may know. Use it in a worker thread."""

    def __init__(self, journal: Journal, workspace: Workspace) -> None:
        self._journal, self._workspace = journal, workspace
        self._lock = threading.Lock()
        self._path: Path | None = None
        self._last = 0  # the id of the last entry that is written

    def updated(self) -> Path:
        """Appends the new entries, or writes the file anew after a rewind, and returns its path."""
        with self._lock:
            if not (self._path and self._path.exists()):
                self._path, self._last = self._workspace.supervisor.scratch() / "transcript.jsonl", 0
            branch = self._journal.log.branch()
            place = branch.index(self._last)
            with self._path.open("w" if place is None else "a", encoding="utf-8", errors="replace") as file:
                for entry in branch.since(0 if place is None else place + 1):
                    if line := self._line(entry):
                        text = json.dumps(line, ensure_ascii=False, separators=(",", ":"))
                        print(text.replace(MASK, HOOKS_MASK), file=file)
                    self._last = entry.id
            return self._path

    def remove(self) -> None:
        with self._lock:
            if self._path:
                shutil.rmtree(self._path.parent, ignore_errors=True)

    def _line(self, entry: Entry) -> dict[str, Any] | None:
        if not (message := _message(entry)):
            return None
        return {
            "type": message["role"],
            "message": message,
            "uuid": str(entry.id),
            "sessionId": self._journal.session,
            "cwd": str(self._workspace.root),
            "timestamp": datetime.fromtimestamp(entry.ts, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z"),
        }


def _message(entry: Entry) -> dict[str, Any] | None:
    match body := entry.body:
        case User():
            return {"role": "user", "content": body.shown}
        case ToolResult():
            result = {"tool_use_id": body.call, "content": body.shown, "is_error": body.status != "ok"}
            return {"role": "user", "content": [{"type": "tool_result", **result}]}
        case Assistant():
            blocks: list[dict[str, Any]] = [{"type": "text", "text": body.text}] * bool(body.text)
            blocks += [{"type": "tool_use", "id": call.id, **claude_call(call)} for call in body.calls]
            return {"role": "assistant", "content": blocks}
    return None
