"""Says which of the user's hooks run at each point of a session's turns, and what becomes of their replies."""

import asyncio
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from rolltop.agent.claude_format.folder_settings import FolderSettings
from rolltop.agent.claude_format.hook_definitions import HookEvent, UserHook
from rolltop.agent.journal import Journal
from rolltop.agent.rewind.call_checkpoints import CallCheckpoints
from rolltop.agent.tool_host import SessionHost
from rolltop.agent.user_hooks.call_hooks import CallHooks, UsesOf
from rolltop.agent.user_hooks.process import GateFor
from rolltop.agent.user_hooks.reply import HookReply
from rolltop.agent.user_hooks.runner import HookRunner
from rolltop.core.entries import Assistant, Entry, Fold, Notice, ToolCall, ToolResult, User
from rolltop.core.errors import BlockedError, HookStopError
from rolltop.core.events import Appended, Event, HeadMoved, TurnStarted
from rolltop.core.tasks import uninterruptible
from rolltop.core.text import first_line, one_line

MOST_SENT_BACK = 5  # in one turn
_FOLD_SOURCES = {"window": "compact", "overflow": "compact", "asked": "compact", "clear": "clear"}


class UserHooks:
    """Runs the user's hooks for one session. `agent` is the name of a sub-agent, and empty for a main session."""

    def __init__(
        self,
        journal: Journal,
        host: SessionHost,
        checkpoints: CallCheckpoints,
        settings: FolderSettings,
        uses_of: UsesOf,
        gate_for: GateFor,
        agent: str,
    ) -> None:
        self._journal, self._checkpoints, self._settings, self._agent = journal, checkpoints, settings, agent
        self._runner = HookRunner(journal, host, checkpoints, gate_for)
        self._calls = CallHooks(self._runner, host, checkpoints.workspace, uses_of)
        self._interrupted: dict[str, ToolResult] = {}  # the results of calls whose hooks have not ended
        self._reply: tuple[ToolCall, ...] = ()
        self._started: set[UserHook] = set()
        self._folded = ""
        self._sent_back = 0
        journal.listeners.append(self._on_event)

    async def after_prompt(self) -> None:
        """Runs the hooks for the message that is the last entry. One that they block leaves the branch, unsent."""
        entry = self._journal.log.entry(self._journal.head)
        if self._agent or not (entry and isinstance(entry.body, User)):
            return
        is_first = not any(message.role == "assistant" for message in self._journal.projection.messages)
        hooks = [hook for hook in self._hooks if is_first or hook not in self._started]
        try:
            await self._start(hooks, "startup" if is_first else "resume")
            replies = await self._run(self._hooks, "UserPromptSubmit", {"prompt": entry.body.text})
        except asyncio.CancelledError:
            if self._has("UserPromptSubmit"):  # or it would go unchecked with the next message
                await uninterruptible(self._withdraw(entry))
            raise
        if reason := next((reply.block or reply.halt for reply in replies if reply.block or reply.halt), ""):
            await uninterruptible(self._withdraw(entry))
            raise HookStopError(f"A hook blocked your message, so it was not sent: {reason}")
        self._started.update(hooks)
        await self._runner.tell(ahead=not entry.body.steering)

    async def before_request(self, after_prompt: bool) -> None:
        if source := not self._agent and self._folded:
            self._folded = ""
            await self._start(self._hooks, source)
        await self._runner.tell(after_prompt)
        if self._runner.halt:
            raise HookStopError(f"A hook ended the turn: {self._runner.halt}")

    async def before_call(self, call: ToolCall) -> ToolCall:
        if self._runner.halt:
            raise BlockedError("Refused: a hook has ended the turn.")
        return await self._calls.before(self._hooks, call) if self._has("PreToolUse") else call

    async def after_tool(self, call: ToolCall, result: ToolResult) -> ToolResult:
        """The result's diffs then show the file as the hooks have left it."""
        ids = [one.id for one in self._reply]
        later = self._reply[ids.index(call.id) + 1 :] if call.id in ids else ()
        self._interrupted[call.id] = result
        if self._has("PostToolUse") and await self._calls.after(self._hooks, call, result, later) and result.diffs:
            result = await self._checkpoints.with_changes(result, self._journal.session)
        del self._interrupted[call.id]
        return result

    def true_result(self, result: ToolResult) -> ToolResult:
        """Returns the tool's own result in place of `result`, if the call was cut short only in its hooks."""
        return self._interrupted.pop(result.call, result)

    async def after_answer(self, text: str) -> bool:
        """Returns whether a Stop hook has told the model to go on."""
        await self._runner.tell()
        event: HookEvent = "SubagentStop" if self._agent else "Stop"
        fields = {"stop_hook_active": self._sent_back > 0, "last_assistant_message": text}
        fields |= {"agent_type": self._agent} if self._agent else {}
        blocks = [reply.block for reply in await self._run(self._hooks, event, fields, self._agent) if reply.block]
        goes_on = bool(blocks) and not self._runner.halt and self._sent_back < MOST_SENT_BACK
        if goes_on:
            self._sent_back += 1
            self._runner.notices = [replace(n, topic="sent back") if n.text else n for n in self._runner.notices]
        await self._runner.tell()
        if blocks and not goes_on and not self._runner.halt:
            raise HookStopError(
                f"Stopped: a {event} hook has sent the model back {MOST_SENT_BACK} times, and still objects: "
                + one_line(blocks[0], 300)
            )
        return goes_on

    async def aclose(self) -> None:
        await self._runner.aclose()

    @property
    def _hooks(self) -> list[UserHook]:
        return self._settings.current.hooks if self._settings.current else []

    def _has(self, event: HookEvent) -> bool:
        return any(hook.event == event for hook in self._hooks)

    async def _withdraw(self, prompt: Entry) -> None:
        """The user can still read the message, and what its hooks said. The model is sent neither."""
        notices = [replace(notice, text="", lasting=False) for notice in self._runner.notices]
        title = f"Not sent: {first_line(prompt.body.text, 80)}"
        await self._journal.move_head(prompt.parent)
        self._runner.notices = [Notice(topic="hook", title=title, detail=prompt.body.text), *notices]
        await self._runner.tell()

    async def _start(self, hooks: Sequence[UserHook], source: str) -> None:
        for hook in _matching(hooks, "SessionStart", source):
            await self._runner.run_all([(hook, {"source": source}, "")])

    async def _run(
        self, hooks: Sequence[UserHook], event: HookEvent, fields: dict[str, Any], name: str = ""
    ) -> list[HookReply]:
        return await self._runner.run_all([(hook, fields, "") for hook in _matching(hooks, event, name)])

    def _on_event(self, event: Event) -> None:
        body = event.entry.body if isinstance(event, Appended) else event
        if isinstance(body, Assistant):
            self._reply = body.calls
        elif isinstance(body, Fold):
            self._folded = _FOLD_SOURCES.get(body.reason, self._folded)
        elif isinstance(body, TurnStarted):
            self._sent_back, self._runner.halt = 0, ""
            self._calls.forget()
            self._interrupted.clear()
        elif isinstance(body, HeadMoved):
            self._runner.notices = []


def _matching(hooks: Sequence[UserHook], event: HookEvent, name: str) -> list[UserHook]:
    return list({hook.command: hook for hook in hooks if hook.event == event and hook.matches(name)}.values())
