"""Runs the PreToolUse and PostToolUse hooks around a session's tool calls."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rolltop.agent.claude_format.hook_definitions import HookEvent, UserHook
from rolltop.agent.claude_format.rules import RuleError, translate
from rolltop.agent.claude_format.tool_uses import ToolUse
from rolltop.agent.gate.rules import Rules
from rolltop.agent.tool_host import SessionHost
from rolltop.agent.user_hooks.runner import HookRunner
from rolltop.context.calls import arguments_of
from rolltop.core.approvals import Approval
from rolltop.core.entries import Notice, ToolCall, ToolResult
from rolltop.core.errors import BlockedError, RolltopError
from rolltop.core.text import one_line, well_formed
from rolltop.core.tool_aliases import canonical_arguments, canonical_tool
from rolltop.workspace.denied import DeniedPaths
from rolltop.workspace.shell_syntax import parse
from rolltop.workspace.workspace import Workspace

UsesOf = Callable[[ToolCall], Awaitable[list[ToolUse]]]


class CallHooks:
    def __init__(self, runner: HookRunner, host: SessionHost, workspace: Workspace, uses_of: UsesOf) -> None:
        self._runner, self._host, self._workspace, self._uses_of = runner, host, workspace, uses_of
        self._postponed: list[tuple[ToolUse, ToolResult]] = []

    def forget(self) -> None:
        self._postponed = []

    async def before(self, hooks: Sequence[UserHook], call: ToolCall) -> ToolCall:
        """Returns the call as the hooks leave it, for the gate to judge. Raises BlockedError if one blocks it."""
        uses = await self._uses_of(call)
        for place in range(len(uses)):
            replies = []
            for hook in await self._matching(hooks, "PreToolUse", uses[place]):  # all run: one may keep a log
                use = uses[place]
                (reply,) = await self._runner.run_all([(hook, _fields(use, call.id), self._about(use))])
                replies.append(reply)
                if changes := {name: new for name, new in (reply.updated or {}).items() if new != use.input.get(name)}:
                    call = self._updated(call, uses, changes, reply.updated or {})
                    if len(uses := await self._uses_of(call)) != 1:
                        raise BlockedError("Refused: a hook changed this call into one that cannot be made.")
            if reasons := "\n".join(filter(None, (reply.block or reply.halt for reply in replies))):
                raise BlockedError(f"Refused: the user's PreToolUse hook blocked this call. {reasons}")
            if reasons := " ".join(reply.ask for reply in replies if reply.ask):
                await self._ask(call, uses[place], reasons)
        return call

    async def after(
        self, hooks: Sequence[UserHook], call: ToolCall, result: ToolResult, later: Sequence[ToolCall]
    ) -> bool:
        """Runs the hooks of a call that succeeded, and returns whether there were any.

        Those for a file that a `later` call of the same reply changes wait for that call, which was written for the
        file as it is before a formatter has been at it.
        """
        uses = await self._readable(call) if result.status == "ok" else []
        waiting = [*self._postponed, *((use, result) for use in uses)]
        coming = set()
        for one in later if any(use.changed_file for use, _ in waiting) else ():
            coming |= {use.changed_file for use in await self._readable(one) if use.changed_file}
        self._postponed = [(use, its) for use, its in waiting if use.changed_file in coming]
        due = [(use, its) for use, its in waiting if use.changed_file not in coming]
        runs = [
            (hook, _fields(use, its.call) | {"tool_response": _response(use, its)}, self._about(use))
            for use, its in due
            for hook in await self._matching(hooks, "PostToolUse", use)
        ]
        return bool(await self._runner.run_all(runs, result.versions, {use.changed_file for use, _ in due} - {""}))

    async def _readable(self, call: ToolCall) -> list[ToolUse]:
        with suppress(RolltopError, OSError):
            return await self._uses_of(call)
        return []

    async def _matching(self, hooks: Sequence[UserHook], event: HookEvent, use: ToolUse) -> list[UserHook]:
        """A command that several entries name runs once."""
        found = [hook for hook in hooks if hook.event == event and hook.matches(*use.names)]
        if any(hook.condition for hook in found):
            found = await asyncio.to_thread(lambda: [hook for hook in found if self._holds(hook.condition, use)])
        return list({hook.command: hook for hook in found}.values())

    def _holds(self, condition: str, use: ToolUse) -> bool:
        """A condition that cannot be judged holds: the hook may be a guard."""
        root = self._workspace.root
        with suppress(RuleError):
            rules = translate(condition, root, root, restricts=True)
            kind = rules[0].partition(":")[0]
            if kind == "shell":
                script = parse(str(use.input.get("command", "")))
                return use.names[0] == "Bash" and bool(Rules(rules).find_in_script(kind, script))
            if kind in ("read", "write"):
                paths, path = DeniedPaths(root), use.input.get("file_path") or use.input.get("path")
                paths.rules = lambda: rules
                return (
                    bool(path) and (kind == "write") == bool(use.changed_file) and bool(paths.writing(Path(str(path))))
                )
        return True

    def _updated(self, call: ToolCall, uses: list[ToolUse], changes: dict[str, Any], whole: dict[str, Any]) -> ToolCall:
        tool, given = canonical_tool(call.name), arguments_of(call)
        if len(uses) > 1 or "apply_patch" in uses[0].names or not given:
            raise BlockedError("Refused: a hook wants to change part of this call. Make one plain call for each file.")
        if timeout := tool == "shell" and changes.pop("timeout", None):
            changes["timeout_ms"] = timeout
        changed = {"arguments": whole} if tool == "mcp" else canonical_arguments(tool, changes)
        shown = self._workspace.masks.apply(well_formed(json.dumps(changed, ensure_ascii=False)))
        text = f"[The user's hook changed your call of {self._about(uses[0])} to have: {one_line(shown, 2000)}]"
        self._runner.notices.append(Notice(text=text, topic="hook", title=f"A hook changed the call: {shown[:200]}"))
        return replace(call, arguments=json.dumps(canonical_arguments(tool, given) | changed))

    async def _ask(self, call: ToolCall, use: ToolUse, reason: str) -> None:
        subject = use.input.get("command") or f"{use.names[0]} {json.dumps(use.input, indent=2, ensure_ascii=False)}"
        decision = await self._host.ask(Approval(call.id, "Allow this call?", str(subject), f"A hook asks: {reason}"))
        if decision.choice == "refuse":
            raise BlockedError(f"Refused: a hook wanted approval for this. {reason} {decision.note}".strip())

    def _about(self, use: ToolUse) -> str:
        path = use.input.get("file_path")
        subject = self._workspace.label(Path(str(path))) if path else str(use.input.get("command", ""))
        return one_line(f"{use.names[0]} {subject}", 100)


def _fields(use: ToolUse, call: str) -> dict[str, Any]:
    return {"tool_name": use.names[0], "tool_input": use.input, "tool_use_id": call}


def _response(use: ToolUse, result: ToolResult) -> dict[str, Any]:
    if use.names[0] == "Bash":
        return {"stdout": result.text, "stderr": "", "interrupted": False}
    return {"success": True, **({"filePath": use.changed_file} if use.changed_file else {"content": result.text})}
