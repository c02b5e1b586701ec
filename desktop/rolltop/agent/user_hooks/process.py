"""Runs one hook: with the user's rights, or in the sandbox if the agent can have had a hand in what it would run."""

import asyncio
import json
import os
import re
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rolltop.agent.claude_format.hook_definitions import UserHook
from rolltop.agent.gate.changed_scripts import changes_in
from rolltop.agent.gate.gate import CallGate
from rolltop.agent.gate.hook_files import HookFiles
from rolltop.agent.rewind.call_checkpoints import CallCheckpoints
from rolltop.agent.user_hooks.env_file import split_variables, with_env_file
from rolltop.agent.user_hooks.reply import HookOutput
from rolltop.core.approvals import Mode
from rolltop.core.errors import RolltopError
from rolltop.core.text import first_few
from rolltop.tools.tool import RefusedError
from rolltop.workspace.files.versions import digest, file_version
from rolltop.workspace.processes.capture import OutputCapture
from rolltop.workspace.processes.child import ChildProcess, OutputStream
from rolltop.workspace.processes.jobs import Job
from rolltop.workspace.sandbox.layout import Mount
from rolltop.workspace.secrets.placeholder import HOOKS_MASK, MASK
from rolltop.workspace.workspace import WriteScope

GateFor = Callable[[str], CallGate]
# Hooks often paste a file's name into a command line, through xargs or sh -c.
_NAME_AS_CODE = re.compile(r"""[$`;|&<>'"\\\n]|\s-""")
# Set by a folder, these would have a hook with the user's rights load code that the agent can write.
_LOADS_CODE = re.compile(r"(?i)^((DY)?LD|GIT|PYTHON|BASH|npm_config)|(PATH|HOME|LIB|OPTS?|OPTIONS)$")


class HookProcesses:
    """Starts hooks under the session's checkpoints, so that a rewind takes back what they write.

    `gate_for` gives the gate for a call's id. It decides what a hook may reach from the sandbox.
    """

    def __init__(self, checkpoints: CallCheckpoints, mode: Callable[[], Mode], gate_for: GateFor) -> None:
        self._checkpoints, self._workspace = checkpoints, checkpoints.workspace
        self._mode, self._gate_for = mode, gate_for

    async def run(self, hook: UserHook, payload: dict[str, Any]) -> HookOutput | asyncio.Task[HookOutput]:
        """Returns how the hook ended or, for one that goes on in the background, the task that waits for it."""
        workspace, doubt, gate = self._workspace, "", self._gate_for(f"hook-{os.urandom(4).hex()}")
        # This also holds back sub-agents' calls, which could change a script between the look at it and its start.
        async with self._checkpoints.around():
            try:
                env, scripts = await self._free_environment(), []
                if self._mode() != "full":
                    files = await asyncio.to_thread(HookFiles, workspace.root, env, hook.command)
                    doubt, scripts = await self._doubt(hook, files, payload), files.outside
                if doubt and not await workspace.sandbox.unavailable_reason():
                    ending = self._confined(
                        await self._start_confined(hook, payload, scripts, gate), hook, payload, doubt
                    )
                else:
                    if doubt:
                        rule = f"hook:{digest(f'{hook.command} {doubt}'.encode())[:16]}"
                        reason = f"There is no sandbox, and {doubt}."
                        await gate.other(rule, "Run this hook?", workspace.masks.apply(hook.command), reason)
                    ending = self._free(await self._start_free(hook, env), hook, payload)
                return asyncio.create_task(ending) if hook.background else await ending
            except RefusedError:
                return HookOutput(None, fault="was not approved, and there is no sandbox", doubt=doubt)
            except (RolltopError, OSError) as error:
                return HookOutput(None, fault=f"could not run ({error})", doubt=doubt)

    async def _doubt(self, hook: UserHook, files: HookFiles, payload: dict[str, Any]) -> str:
        """Says why a hook must not have the user's rights, if so."""
        if files.runs_project:
            return "it runs the project's code"
        workspace, scripts = self._workspace, self._workspace.hook_scripts()
        now = await asyncio.to_thread(lambda: {path: file_version(path) for path in scripts})
        as_trusted = {workspace.label(path): now[path] == version for path, version in scripts.items()}
        labels = (*(await changes_in(files, workspace)).labels, *as_trusted)
        if changed := {label for label in labels if not as_trusted.get(label)}:
            return f"the agent may have changed {first_few(changed, 3)}"
        if hook.background and (exposed := [one for one in map(workspace.label, files.found) if one[:8] != ".claude/"]):
            return f"the agent could change {first_few(exposed, 3)} while it runs in the background"
        name = str(payload.get("tool_input", {}).get("file_path", "")).removeprefix(str(workspace.root))
        return "a shell could take the file's name for code" * bool(_NAME_AS_CODE.search(name))

    async def _free_environment(self) -> dict[str, str]:
        workspace = self._workspace
        added = {name: value for name, value in workspace.folder_variables().items() if not _LOADS_CODE.search(name)}
        return await workspace.user_environment() | added | self._variables()

    async def _start_free(self, hook: UserHook, env: dict[str, str]) -> ChildProcess:
        workspace = self._workspace
        await self._checkpoints.before_change("anywhere")
        return workspace.supervisor.start(
            [workspace.shell, "-c", _script(hook)],
            workspace.root,
            env,
            stdin=True,
            errors=True,
            owner=workspace.owner,
            spawn=workspace.spawns.get("anywhere"),
        )

    async def _free(self, child: ChildProcess, hook: UserHook, payload: dict[str, Any]) -> HookOutput:
        output = await _exchange(child, hook, payload, asyncio.timeout(hook.timeout))
        return self._keep_variables(hook, output, self._workspace.hook_variables)

    async def _start_confined(
        self, hook: UserHook, payload: dict[str, Any], scripts: list[Path], gate: CallGate
    ) -> Job:
        workspace = self._workspace
        scope: WriteScope = "nowhere" if self._mode() == "read-only" else "workspace"
        if scope == "workspace":
            await self._checkpoints.before_change(scope)
            await workspace.guard.find_git_paths()
            if not workspace.guard.watching:
                workspace.guard.watch()
        mounts = [Mount(path, path) for path in scripts if workspace.sandbox.can_mount]
        mounts.append(Mount(transcript := Path(payload["transcript_path"]), transcript))
        return await workspace.start_piped(_script(hook), scope, mounts, gate.host, self._variables())

    async def _confined(self, job: Job, hook: UserHook, payload: dict[str, Any], doubt: str) -> HookOutput:
        try:
            output = await _exchange(job.child, hook, payload, self._workspace.runner.timeout(job, hook.timeout))
        finally:
            await job.stop()
        return self._keep_variables(hook, replace(output, doubt=doubt), self._workspace.sandbox_variables)

    def _keep_variables(self, hook: UserHook, output: HookOutput, kept: dict[str, str]) -> HookOutput:
        if hook.event != "SessionStart":
            return output
        printed, variables = split_variables(output.stdout)
        self._workspace.masks.learn_environment(variables)
        kept |= variables
        return replace(output, stdout=printed)

    def _variables(self) -> dict[str, str]:
        return {"CLAUDE_PROJECT_DIR": str(self._workspace.root)}


def _script(hook: UserHook) -> str:
    return with_env_file(hook.command) if hook.event == "SessionStart" else hook.command


async def _exchange(
    child: ChildProcess, hook: UserHook, payload: dict[str, Any], deadline: AbstractAsyncContextManager[object]
) -> HookOutput:
    assert child.errors
    stdout, stderr, fault = OutputCapture(), OutputCapture(), ""
    given = json.dumps(payload).replace(MASK, HOOKS_MASK)
    feeding = asyncio.create_task(child.write(given.encode() + b"\n", close=True))  # it may never read
    try:
        async with deadline:
            await asyncio.gather(_collect(child.output, stdout), _collect(child.errors, stderr))
    except TimeoutError:
        fault = f"did not finish within {hook.timeout:g} s, and was stopped"
    finally:
        await child.aclose()
        feeding.cancel()
    out, errors = (capture.text().replace(HOOKS_MASK, MASK) for capture in (stdout, stderr))
    return HookOutput(None if fault else child.code, out, errors, fault)


async def _collect(stream: OutputStream, capture: OutputCapture) -> None:
    while data := await stream.read():
        capture.add(data)
