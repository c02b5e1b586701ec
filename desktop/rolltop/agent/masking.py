"""Masks the secrets in what a tool returns, before any of it is stored, shown or sent."""

import asyncio

from msgspec.structs import replace

from rolltop.context.calls import arguments_of
from rolltop.core.entries import ToolCall
from rolltop.core.text import well_formed
from rolltop.core.tool_aliases import canonical_arguments, canonical_tool
from rolltop.tools.tool import CallOutput
from rolltop.workspace.secrets.distant_dotenvs import learn_distant_dotenvs
from rolltop.workspace.secrets.file_kinds import COMMAND
from rolltop.workspace.workspace import Workspace

_LARGE_TEXT = 50_000  # characters; less is masked faster than a thread is woken


async def masked_output(output: CallOutput, call: ToolCall, workspace: Workspace, revealed: bool) -> CallOutput:
    """Also replaces the lone surrogates that a file's name can bring in, which is all it does if `revealed`."""
    text, source, masks = well_formed(output.text), _source_of(call), workspace.masks
    if revealed:
        return replace(output, text=text)

    def masked() -> CallOutput:
        _learn(text, source, workspace)
        diffs = tuple(map(masks.apply_to_diff, output.diffs))
        return replace(output, text=masks.apply(text, source), summary=masks.apply(output.summary), diffs=diffs)

    size = len(text) + sum(len(diff.patch) for diff in output.diffs)
    return await asyncio.to_thread(masked) if size > _LARGE_TEXT or source.startswith(COMMAND) else masked()


async def masked_printout(text: str, command: str, workspace: Workspace) -> str:
    """Masks what a command printed that no tool ran, such as the user's hook at a commit."""
    await workspace.environment()  # which learns the secrets among the variables
    await asyncio.to_thread(_learn, text, COMMAND + command, workspace)
    return await asyncio.to_thread(workspace.masks.apply, text, COMMAND + command)


def _learn(text: str, source: str, workspace: Workspace) -> None:
    if source.startswith(COMMAND):  # It may have made a secret, saved it and printed it.
        workspace.scan_secrets()
        learn_distant_dotenvs(workspace.masks, workspace.root, text)
    if "git " in source or "diff --git " in text:
        workspace.masks.learn_history(source.removeprefix(COMMAND), text)


def _source_of(call: ToolCall) -> str:
    match canonical_arguments(canonical_tool(call.name), arguments_of(call)):
        case {"command": str(command)}:
            return COMMAND + command
        case {"job": job} if job:
            return COMMAND + "job"
        case {"path": str(path)} | {"paths": str(path) | [str(path)]}:
            return path
    return ""
