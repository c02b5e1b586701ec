"""Runs a tool call: finds the tool, parses its arguments, hands it the gate, and masks secrets in the result."""

import json
import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rolltop.agent.gate.paths import PathPolicy
from rolltop.core.approvals import Mode
from rolltop.core.entries import ToolCall, ToolResult, ToolSpec
from rolltop.core.errors import RolltopError
from rolltop.core.models import Model
from rolltop.core.settings import Settings
from rolltop.core.text import first_few
from rolltop.core.tool_aliases import canonical_tool
from rolltop.core.tools import Blobs, RuleStore, ToolHost
from rolltop.tools import apply_patch, edit, read, recall, shell, write
from rolltop.tools.arguments import parse_arguments
from rolltop.tools.protected_paths import review_protected_paths
from rolltop.tools.search import tool as search
from rolltop.tools.small_specs import SMALL_SPECS
from rolltop.tools.tool import CallOutput, Tool, ToolContext, ToolError, failure_output
from rolltop.workspace.workspace import Workspace

if TYPE_CHECKING:
    from rolltop.agent.gate.gate import CallGate

TOOLS: tuple[Tool[Any], ...] = (
    read.TOOL,
    write.TOOL,
    edit.TOOL,
    search.TOOL,
    shell.TOOL,
    recall.TOOL,
)

_MCP_NAME = "mcp__"  # instructions written for Claude Code call a server's tool as mcp__server__tool
_MODES: dict[Mode, str] = {
    "read-only": "You may read, search and run commands, but nothing can be changed.",
    "ask": "The user approves each edit and command.",
    "auto": "You may edit the workspace and /tmp. Commands run in a sandbox that hides the home folder. {hosts} Git"
    " works in the sandbox, though not from a script or shell function; for a second checkout, clone into /tmp.",
    "full": "You may edit and run anything without asking.",
}

_HOSTS_ASKED = "Installs work (the user is asked about each new host)."
_HOSTS_ALLOWED = "Nobody is here to approve anything, so installs reach {}."


class Toolbox:
    def __init__(
        self, workspace: Workspace, settings: Callable[[], Settings], host: ToolHost, blobs: Blobs, rules: RuleStore
    ) -> None:
        self._workspace = workspace
        self.paths = PathPolicy(workspace)
        workspace.denied.rules = lambda: settings().deny + workspace.folder_rules().deny
        self.offers: Callable[[str], bool] = lambda name: True  # a defined sub-agent has only some
        self._settings = settings
        self._host = host
        self._blobs = blobs
        self._rules = rules
        self._tools = {tool.spec.name: tool for tool in (*TOOLS, apply_patch.TOOL, search.GLOB_TOOL)}

    def specs(self, model: Model) -> tuple[ToolSpec, ...]:
        """The schemas of the basic tools, as this model is given them."""
        briefer = SMALL_SPECS if model.traits.brief_schemas else {}
        patching = (apply_patch.TOOL.spec,) * apply_patch.is_offered_to(model)
        specs = (*(briefer.get(tool.spec.name, tool.spec) for tool in TOOLS), *patching)
        return tuple(spec for spec in specs if self.offers(spec.name))

    def add(self, tool: Tool[Any]) -> None:
        """Makes a tool callable. Whether the model is told of it is up to the caller."""
        self._tools[tool.spec.name] = tool

    def remove(self, tool: Tool[Any]) -> None:
        self._tools = {name: kept for name, kept in self._tools.items() if kept is not tool}

    def describe_mode(self, mode: Mode, attended: bool) -> str:
        if attended or mode != "auto":
            return _MODES[mode].format(hosts=_HOSTS_ASKED)
        from rolltop.agent.gate.approver import Approver

        workspace = self._workspace
        approver = Approver("", workspace.root, self._settings, self._host, self._rules, workspace.folder_rules)
        hosts = first_few(set(approver.allowed.patterns("host")))
        return _MODES[mode].format(hosts=_HOSTS_ALLOWED.format(f"only these hosts: {hosts}" if hosts else "no host"))

    def concurrent(self, call: ToolCall) -> bool:
        """Whether the call only reads, and so may run beside others that do."""
        tool = self._find(call.name)
        return tool is not None and tool.concurrent

    def parse(self, call: ToolCall) -> tuple[Tool[Any], Any]:
        """Returns a call's tool and its arguments, or raises ToolError."""
        if (tool := self._find(call.name)) is None:
            raise ToolError(f"There is no tool {call.name[:80]}. Use {', '.join(t.spec.name for t in TOOLS)}.")
        if call.name.startswith(_MCP_NAME):
            return tool, parse_arguments(tool, json.dumps({"tool": call.name, "arguments": call.arguments}))
        return tool, parse_arguments(tool, call.arguments)

    def gate_for(self, call: str) -> "CallGate":
        from rolltop.agent.gate.gate import CallGate  # the first request need not wait for it

        return CallGate(call, self.paths, self._settings, self._host, self._rules)

    async def run(self, call: ToolCall) -> ToolResult:
        """Runs a call, and raises only when cancelled. Secrets are masked before the result is stored."""
        from rolltop.agent.masking import masked_output  # the first request need not wait for it

        started = time.monotonic()
        self._workspace.sandbox.tmp.takes_new_files = self._host.mode not in ("ask", "full")
        gate = self.gate_for(call.id)
        output = await masked_output(await self._attempt(call, gate), call, self._workspace, gate.revealed)
        self._host.versions.update(output.versions)
        return ToolResult(
            call=call.id,
            name=call.name,
            text=output.text,
            status=output.status,
            summary=output.summary,
            seconds=round(time.monotonic() - started, 3),
            diffs=output.diffs,
            images=output.images,
            versions=output.versions,
            topic=output.topic,
        )

    async def _attempt(self, call: ToolCall, gate: "CallGate") -> CallOutput:
        try:
            tool, arguments = self.parse(call)
            if not gate.revealed and tool is not shell.TOOL:  # A command takes the survey on its own way.
                await self._workspace.learn_secrets()
            context = ToolContext(call.id, self._workspace, self._host, gate, self._blobs)
            return await (tool.run(arguments, context) if tool.concurrent else _act(tool, arguments, context))
        except (RolltopError, OSError) as error:
            return failure_output(error)
        except Exception as error:
            logging.getLogger(__name__).exception("The tool %s failed", call.name)
            return CallOutput(f"The tool failed ({type(error).__name__}: {error}). Try another way.", "failed", "error")

    def _find(self, name: str) -> Tool[Any] | None:
        name = "mcp" if name.startswith(_MCP_NAME) else name
        return self._tools.get(name) or self._tools.get(canonical_tool(name))


async def _act(tool: Tool[Any], arguments: object, call: ToolContext) -> CallOutput:
    """Runs a tool that may write. Protected paths that a job made are dealt with first, as not this call's work."""
    note = await review_protected_paths(call, "A background job")
    call.workspace.guard.accept()
    output = await tool.run(arguments, call)
    call.workspace.guard.accept()
    return output.with_note(note)
