"""Runs one hook: with the user's rights, or in the sandbox if the agent has had a hand in what it would run."""

import asyncio
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from rolltop.agent.claude_format.hook_definitions import UserHook
from rolltop.agent.gate.changed_scripts import changes_in
from rolltop.agent.gate.hook_files import HookFiles
from rolltop.agent.rewind.call_checkpoints import CallCheckpoints
from rolltop.agent.user_hooks.reply import HookOutput
from rolltop.core.approvals import Mode
from rolltop.core.errors import RolltopError
from rolltop.core.text import first_few
from rolltop.workspace.files.versions import file_version
from rolltop.workspace.processes.capture import OutputCapture
from rolltop.workspace.processes.child import ChildProcess, OutputStream
from rolltop.workspace.sandbox.layout import Mount
from rolltop.workspace.workspace import WriteScope

# Hooks often paste a file's name into a command line, through xargs or sh -c.
_NAME_AS_CODE = re.compile(r"""[$`;|&<>'"\\\n]|\s-""")


class HookProcesses:
    """Starts hooks under the session's checkpoints, so that a rewind takes back what they write."""

    def __init__(self, checkpoints: CallCheckpoints, mode: Callable[[], Mode]) -> None:
        self._checkpoints, self._workspace, self._mode = checkpoints, checkpoints.workspace, mode

    async def run(self, hook: UserHook, payload: dict[str, Any]) -> HookOutput:
        # This also holds back sub-agents' calls, which could change a script between the look at it and its start.
        async with self._checkpoints.around():
            try:
                doubt, scripts = ("", []) if self._mode() == "full" else await self._doubt(hook, payload)
                if doubt and await self._workspace.sandbox.unavailable_reason():
                    return HookOutput(None, fault=f"was not run, because {doubt} and there is no sandbox")
                output = await (self._confined(hook, payload, scripts) if doubt else self._free(hook, payload))
            except (RolltopError, OSError) as error:
                return HookOutput(None, fault=f"could not run ({error})")
        return msgspec.structs.replace(output, confined=doubt)

    async def _doubt(self, hook: UserHook, payload: dict[str, Any]) -> tuple[str, list[Path]]:
        """Says why the hook must not have the user's rights, if so, and lists its scripts beyond the workspace."""
        workspace = self._workspace
        files = await asyncio.to_thread(HookFiles, workspace.root, await workspace.environment(), hook.command)
        changed = {*(await changes_in(files, workspace)).labels, *await asyncio.to_thread(self._no_longer_trusted)}
        if changed:
            return f"the agent has changed {first_few(changed, 3)}", files.outside
        name = str(payload.get("tool_input", {}).get("file_path", "")).removeprefix(str(workspace.root))
        return "a shell could take the file's name for code" * bool(_NAME_AS_CODE.search(name)), files.outside

    def _no_longer_trusted(self) -> list[str]:
        scripts = self._workspace.hook_scripts()
        return [self._workspace.label(path) for path, version in scripts.items() if file_version(path) != version]

    async def _free(self, hook: UserHook, payload: dict[str, Any]) -> HookOutput:
        workspace = self._workspace
        await self._checkpoints.before_change("anywhere")
        child = workspace.supervisor.start(
            [workspace.shell, "-c", hook.command],
            workspace.root,
            await workspace.environment() | self._variables(),
            stdin=True,
            errors=True,
            owner=workspace.owner,
            spawn=workspace.spawns.get("anywhere"),
        )
        return await _exchange(child, hook, payload)

    async def _confined(self, hook: UserHook, payload: dict[str, Any], scripts: list[Path]) -> HookOutput:
        workspace = self._workspace
        scope: WriteScope = "nowhere" if self._mode() == "read-only" else "workspace"
        if scope == "workspace":
            await self._checkpoints.before_change(scope)
            await workspace.guard.find_git_paths()
            if not workspace.guard.watching:
                workspace.guard.watch()
        mounts = [Mount(path, path) for path in scripts if workspace.sandbox.can_mount]
        job = await workspace.start_piped(hook.command, scope, mounts, self._variables())
        try:
            return await _exchange(job.child, hook, payload)
        finally:
            await job.stop()

    def _variables(self) -> dict[str, str]:
        return {"CLAUDE_PROJECT_DIR": str(self._workspace.root)}


async def _exchange(child: ChildProcess, hook: UserHook, payload: dict[str, Any]) -> HookOutput:
    assert child.errors
    stdout, stderr, fault = OutputCapture(), OutputCapture(), ""
    feeding = asyncio.create_task(child.write(json.dumps(payload).encode() + b"\n", close=True))  # it may never read
    try:
        async with asyncio.timeout(hook.timeout):
            await asyncio.gather(_collect(child.output, stdout), _collect(child.errors, stderr))
    except TimeoutError:
        fault = f"did not finish within {hook.timeout:g} s, and was stopped"
    finally:
        if child.code is None:
            await child.stop()
        feeding.cancel()
        child.close()
    return HookOutput(None if fault else child.code, stdout.text(), stderr.text(), fault)


async def _collect(stream: OutputStream, capture: OutputCapture) -> None:
    while data := await stream.read():
        capture.add(data)
