"""What a tool call passes on its way to the gate: a sub-agent's list of tools, and the user's hooks."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from rolltop.agent.claude_format.folder_settings import FolderSettings
from rolltop.agent.extensions.agent_definitions import AgentDefinition
from rolltop.agent.extensions.extensions import Extensions
from rolltop.agent.journal import Journal
from rolltop.agent.rewind.call_checkpoints import CallCheckpoints
from rolltop.agent.tool_host import SessionHost
from rolltop.agent.toolbox import Toolbox
from rolltop.core.entries import ToolCall, ToolResult
from rolltop.core.errors import BlockedError, RolltopError
from rolltop.tools.mcp.tool import McpArguments

if TYPE_CHECKING:
    from rolltop.agent.claude_format.tool_uses import ToolUse
    from rolltop.agent.user_hooks.session_hooks import UserHooks


class CallFilter:
    """Refuses or changes a call before the gate sees it, and loads `user_hooks` once the session has a hook.

    `agent` is a sub-agent's definition, and None in a main session.
    """

    def __init__(
        self,
        journal: Journal,
        host: SessionHost,
        checkpoints: CallCheckpoints,
        toolbox: Toolbox,
        extensions: Extensions,
        settings: FolderSettings,
        agent: AgentDefinition | None,
    ) -> None:
        self._journal, self._host, self._checkpoints, self._toolbox = journal, host, checkpoints, toolbox
        self._extensions, self._settings, self._agent = extensions, settings, agent
        self._workspace = checkpoints.workspace
        self.user_hooks: UserHooks | None = None

    async def on_prompt(self) -> None:
        """Reads the hooks and the folder's rules again, and runs the prompt's hooks. A sub-agent has its parent's."""
        if not self._agent:
            await asyncio.to_thread(self._settings.refresh)
        if not self.user_hooks and self._settings.current and self._settings.current.hooks:
            from rolltop.agent.user_hooks.session_hooks import UserHooks

            parts = self._journal, self._host, self._checkpoints, self._settings
            self.user_hooks = UserHooks(
                *parts, self._uses_of, self._toolbox.gate_for, self._agent.name if self._agent else ""
            )
        if self.user_hooks:
            await self.user_hooks.after_prompt()

    async def before_call(self, call: ToolCall) -> ToolCall | ToolResult:
        """Returns the call that is to be made, or the result of one that is not. A call that cannot be read is not."""
        try:
            await self._check_tools(call)
            if self.user_hooks and (screened := await self.user_hooks.before_call(call)) is not call:
                await self._check_tools(call := screened)
            return call
        except BlockedError as error:
            return ToolResult(text=str(error), call=call.id, name=call.name, status="refused", summary="blocked")
        except (RolltopError, OSError) as error:
            return ToolResult(text=str(error), call=call.id, name=call.name, status="error", summary="failed")

    async def _check_tools(self, call: ToolCall) -> None:
        if not (self._agent and self._agent.limits_tools):
            return
        for use in await self._uses_of(call):
            if not (self._agent.offers("mcp") if use.names == ("mcp",) else self._agent.permits(use.names)):
                raise BlockedError(f"Refused: the sub-agent {self._agent.name} does not have the tool {use.names[0]}.")
            if use.names[0] == "Bash" and self._agent.commands and not self._may_run(use, self._agent.commands):
                raise BlockedError(f"Refused: this sub-agent may run only {', '.join(self._agent.commands)}.")

    def _may_run(self, use: "ToolUse", commands: tuple[str, ...]) -> bool:
        from rolltop.agent.claude_format.rules import RuleError, translate
        from rolltop.agent.gate.rules import Rules, is_filter
        from rolltop.workspace.shell_syntax import parse

        root, script, rules = self._workspace.root, parse(use.input["command"]), []
        for command in commands:
            with suppress(RuleError):
                rules += translate(command, root, root, restricts=False)
        needing = [command for command in script.commands if not is_filter(command)]
        return Rules(rules).allow_any("shell") or Rules(rules).allow_named(["shell"], script, needing)

    async def _uses_of(self, call: ToolCall) -> "list[ToolUse]":
        from rolltop.agent.claude_format.tool_uses import mcp_use, tool_uses

        tool, arguments = self._toolbox.parse(call)
        if isinstance(arguments, McpArguments):
            from rolltop.tools.mcp.calls import meant_call

            if meant := await meant_call(self._extensions.servers.usable, arguments.tool, arguments.arguments):
                return [mcp_use(*meant)]
        return await asyncio.to_thread(tool_uses, tool.spec.name, arguments, self._workspace)
