"""Describes a tool call as Claude Code would have made it, for hooks and for the `tools` of a sub-agent."""

import os
from typing import Any

import msgspec

from rolltop.context.calls import arguments_of
from rolltop.core.entries import ToolCall
from rolltop.core.record import Record
from rolltop.core.tool_aliases import canonical_arguments, canonical_tool
from rolltop.tools.apply_patch import PatchArguments, parse_command
from rolltop.tools.arguments import string_list
from rolltop.tools.edit import EditArguments
from rolltop.tools.formats.patch import parse_patch
from rolltop.tools.read import ReadArguments
from rolltop.tools.search.arguments import SearchArguments
from rolltop.tools.shell_arguments import ShellArguments
from rolltop.tools.task import TaskArguments
from rolltop.tools.write import Write
from rolltop.workspace.workspace import Workspace

_OTHERS = {"fetch": ("WebFetch",), "plan": ("TodoWrite",), "ask": ("AskUserQuestion",)}
_TOOLS = {"shell": ("Bash",), "search": ("Grep",)} | {
    name: (name.title(),) for name in ("read", "write", "edit", "task")
}
_ARGUMENTS = {"path": "file_path", "old": "old_string", "new": "new_string", "all": "replace_all"}


class ToolUse(Record, frozen=True):
    """One use of one of Claude Code's tools. `names` has its name there first, and then the others that match it."""

    names: tuple[str, ...]
    input: dict[str, Any]

    @property
    def changed_file(self) -> str:
        return str(self.input["file_path"]) if self.names[0] in ("Edit", "Write") else ""


def tool_uses(tool: str, arguments: Any, workspace: Workspace) -> list[ToolUse]:
    """Takes parsed arguments. A call that names several files is a use for each. It resolves paths on the disk."""

    def at(name: str) -> str:
        return str(workspace.resolve(name))

    match arguments:
        case ReadArguments():
            window = {"offset": arguments.offset, "limit": arguments.limit}
            return [ToolUse(("Read", tool), {"file_path": at(name), **_given(window)}) for name in arguments.names]
        case Write():
            return [ToolUse(("Write", tool), {"file_path": at(arguments.path), "content": arguments.content})]
        case EditArguments():
            edits = [(arguments.old, arguments.new, arguments.all), *((e.old, e.new, e.all) for e in arguments.further)]
            return [ToolUse(("Edit", "MultiEdit", tool), _edit(at(arguments.path), *edit)) for edit in edits]
        case PatchArguments():
            return _patch_uses(arguments.input, arguments.cwd, workspace)
        case SearchArguments():
            is_grep, globs = tool == "search" and arguments.pattern, ",".join(arguments.globs)
            fields = {"pattern": arguments.pattern or globs, **_given({"glob": is_grep and globs})}
            places = string_list(arguments.path) or ["."]
            return [ToolUse(("Grep" if is_grep else "Glob", "search"), fields | {"path": at(one)}) for one in places]
        case ShellArguments():
            return _shell_uses(arguments, workspace)
        case TaskArguments():
            fields = {"prompt": arguments.prompt, "subagent_type": arguments.agent or "general-purpose"}
            return [ToolUse(("Task", "Agent", tool), fields)]
    return [ToolUse((*_OTHERS.get(tool, ()), tool), msgspec.to_builtins(arguments))]


def claude_call(call: ToolCall) -> dict[str, Any]:
    """The `name` and `input` of a recorded call, with Claude Code's names for the tool and its main arguments."""
    tool = canonical_tool(call.name)
    given = canonical_arguments(tool, arguments_of(call))
    renamed = _ARGUMENTS if tool in ("write", "edit") else {}
    name = (_TOOLS | _OTHERS).get(tool, (call.name,))[0]
    return {"name": name, "input": {renamed.get(key, key): value for key, value in given.items()}}


def mcp_use(server: str, tool: str, arguments: dict[str, Any]) -> ToolUse:
    return ToolUse((f"mcp__{server}__{tool}", f"{server}/{tool}", f"mcp__{server}", "mcp"), arguments)


def _shell_uses(arguments: ShellArguments, workspace: Workspace) -> list[ToolUse]:
    command, uses = arguments.command, []
    if not command.strip():
        return [ToolUse(("KillShell" if arguments.stop else "BashOutput",), {"shell_id": str(arguments.job)})]
    if patch := parse_command(command):
        folder = os.path.join(arguments.cwd, patch.folder)  # noqa: PTH118 (a name, resolved later)
        command, uses = patch.rest, _patch_uses(patch.patch, folder, workspace)
    options = {"timeout": int(arguments.timeout * 1000), "run_in_background": arguments.background}
    options |= {"dangerouslyDisableSandbox": bool(arguments.reason)}
    return uses + [ToolUse(("Bash", "shell"), {"command": command, **_given(options)})] * bool(command)


def _patch_uses(patch: str, folder: str, workspace: Workspace) -> list[ToolUse]:
    uses = []
    for file in parse_patch(patch):
        old = "\n".join(line for hunk in file.hunks for line in hunk.old)
        new = "\n".join(line[1:] for hunk in file.hunks for line in hunk.lines if line[:1] != "-")
        for name in filter(None, (file.path, file.move_to)):
            path = str(workspace.resolve(os.path.join(folder, name)))  # noqa: PTH118 (it may begin with ~)
            if file.action == "Add":
                uses.append(ToolUse(("Write", "write", "apply_patch"), {"file_path": path, "content": file.content}))
            else:
                uses.append(ToolUse(("Edit", "MultiEdit", "edit", "apply_patch"), _edit(path, old, new, False)))
    return uses


def _edit(path: str, old: str, new: str, everywhere: bool) -> dict[str, Any]:
    return {"file_path": path, "old_string": old, "new_string": new, "replace_all": everywhere}


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
