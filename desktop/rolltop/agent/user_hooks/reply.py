"""Reads what a hook asks for from its exit code and its output."""

import json
from contextlib import suppress
from typing import Any

from rolltop.agent.claude_format.hook_definitions import HookEvent
from rolltop.core.record import Record
from rolltop.core.text import well_formed

NO_REASON = "It gave no reason."


class HookOutput(Record, frozen=True):
    """How a hook ended. Without a `code`, `fault` says why. `doubt` is why it did not get the user's rights."""

    code: int | None
    stdout: str = ""
    stderr: str = ""
    fault: str = ""
    doubt: str = ""


class HookReply(Record, frozen=True):
    """Each of `block`, `ask` and `halt` is a reason if the hook wants that, and empty otherwise.

    `context` is for the model and `message` for the user. There is no field for an approval, as a hook cannot give one.
    """

    block: str = ""
    ask: str = ""
    halt: str = ""
    context: str = ""
    message: str = ""
    updated: dict[str, Any] | None = None
    fault: str = ""


def read_reply(event: HookEvent, output: HookOutput) -> HookReply:
    if output.code is None:
        return HookReply(fault=output.fault)
    fields = _json_object(output.stdout)
    specific = inner if isinstance(inner := (fields or {}).get("hookSpecificOutput"), dict) else {}
    given = (fields or {}) | specific
    reason = _text(given, "permissionDecisionReason") or _text(given, "reason")
    if output.code == 2:
        return HookReply(block=output.stderr.strip() or reason or output.stdout.strip() or NO_REASON)
    if fields is None:
        if output.code:
            return HookReply(fault=f"failed with exit code {output.code}")
        if event in ("UserPromptSubmit", "SessionStart"):
            return HookReply(context=output.stdout.strip())
        return HookReply(fault="printed JSON that is not valid" * output.stdout.lstrip().startswith("{"))
    decisions, updated = (given.get("permissionDecision"), given.get("decision")), given.get("updatedInput")
    return HookReply(
        block=reason or NO_REASON if "deny" in decisions or "block" in decisions else "",
        ask=reason or NO_REASON if "ask" in decisions else "",
        halt=_text(given, "stopReason") or NO_REASON if given.get("continue") is False else "",
        context=_text(given, "additionalContext"),
        message=_text(given, "systemMessage"),
        updated=updated if isinstance(updated, dict) and event == "PreToolUse" else None,
    )


def _json_object(text: str) -> dict[str, Any] | None:
    """A script, or its shell's profile, may print other lines before its answer."""
    for candidate in (text, text[text.rfind("\n{") + 1 :]):
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(candidate.lstrip("\ufeff")), dict):
                return value
    return None


def _text(fields: dict[str, Any], name: str) -> str:
    return well_formed(value).strip() if isinstance(value := fields.get(name), str) else ""
