"""Starts a session's commands, and looks after each while it runs: its proxy, its share of /tmp, and the caps."""

import asyncio
import os
import re
import sys
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Literal
from weakref import WeakKeyDictionary

from msgspec import Struct

from rolltop.core.egress import Egress
from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.workspace.processes.child import ChildProcess
from rolltop.workspace.processes.jobs import Job
from rolltop.workspace.processes.supervisor import Spawn
from rolltop.workspace.sandbox import environment
from rolltop.workspace.sandbox.hints import OUTSIDE, CommandView, GitExplainer, sandbox_hints, worth_examining
from rolltop.workspace.sandbox.layout import TMP, Mount, SandboxLayout, user_home, with_denied
from rolltop.workspace.sandbox.network import ApproveHost, CommandProxy, SandboxNetwork
from rolltop.workspace.sandbox.sandbox import Sandbox
from rolltop.workspace.sandbox.standby import ShellLaunch, StandbyShells
from rolltop.workspace.secrets.file_kinds import FileKind
from rolltop.workspace.secrets.masks import Masks

# Where a command may write: anywhere, or from within the sandbox in the workspace, only in its own folders, or nowhere.
WriteScope = Literal["anywhere", "workspace", "temporary", "nowhere"]

_WATCH_SECONDS = 0.25 if sys.platform == "linux" else 1
_LOOK_SECONDS = 10
_NOTES_SHOWN = 8


class Restrictions(Record, frozen=True):
    """Real paths that a command must not change (`protected`), and those that deny rules hide or make read-only."""

    protected: Sequence[Path]
    hidden: Sequence[Path] = ()
    read_only: Sequence[Path] = ()


class _Command(Struct):
    """What is kept about a command. Only a sandboxed one has a `child` and a `view`."""

    tmp_names: set[str]
    notes: list[str]
    child: ChildProcess | None = None
    view: CommandView | None = None
    proxy: CommandProxy | None = None
    tmp_before: set[str] | None = None
    told: set[str] = set()


class CommandRunner:
    """Runs one session's commands, in its sandbox or outside. Without `egress`, those inside have no network."""

    def __init__(self, sandbox: Sandbox, masks: Masks, egress: Egress | None, explain_git: GitExplainer) -> None:
        self._sandbox, self._masks, self._egress, self._explain_git = sandbox, masks, egress, explain_git
        self.standby = StandbyShells(sandbox.supervisor, sandbox.root, sandbox.owner)
        self._commands: WeakKeyDictionary[Job, _Command] = WeakKeyDictionary()
        self._running: list[Job] = []
        self._network: SandboxNetwork | None = None
        self._watcher: asyncio.Task[None] | None = None
        self._closing: set[asyncio.Task[None]] = set()
        self._machine_changed = False
        self._looked = 0.0

    async def start_outside(
        self, command: str, argv: Sequence[str], env: Mapping[str, str], spawn: Spawn | None = None
    ) -> Job:
        state = await self._share_tmp(command, lend=True)
        if "TMPDIR" in command and sys.platform == "linux":
            env = {"TMPDIR": str(TMP), **env}
        child = self._sandbox.supervisor.start(argv, self._sandbox.root, env, owner=self._sandbox.owner, spawn=spawn)
        return self._track(Job(command, child), state)

    async def start(
        self,
        command: str,
        argv: Sequence[str],
        env: Mapping[str, str],
        scope: WriteScope,
        restrictions: Callable[[], Restrictions],
        mounts: Sequence[Mount],
        approve_host: ApproveHost | None,
        spawn: Spawn | None = None,
        piped: bool = False,
    ) -> Job:
        """Starts a command in the sandbox. `restrictions` is called in a worker thread.

        A `piped` command has a stdin, and its stderr apart.
        """
        sandbox = self._sandbox
        if reason := await sandbox.unavailable_reason():
            raise RolltopError(f"There is no sandbox: {reason}.")
        state = await self._share_tmp(command, lend=not sandbox.can_mount)
        outside = any(not self._commands[job].view for job in self._running)
        due = outside and time.monotonic() > self._looked + _LOOK_SECONDS
        if self._machine_changed or due or sandbox.machine.outdated():
            self._machine_changed, self._looked = False, time.monotonic()  # a command outside may install something
            await sandbox.look_at_machine()
        prefix, inside = await asyncio.to_thread(self._prepare, state, command, env, scope, restrictions, mounts)
        if approve_host and self._egress and scope == "workspace":
            state.proxy = await self._network_for(self._egress, env).open(command, approve_host)
        inside = environment.with_network(inside, state.proxy.port if state.proxy else None)
        try:
            if (
                piped or mounts or scope == "temporary"
            ):  # the last runs between turns, when nothing should be left waiting
                child = sandbox.supervisor.start(
                    [*prefix, *argv], sandbox.root, inside, stdin=piped, errors=piped, owner=sandbox.owner, spawn=spawn
                )
            else:
                child = await self.standby.start(ShellLaunch(prefix, inside, spawn), argv, scope == "workspace")
        except BaseException:
            self._release(state)
            raise
        state.child = child
        return self._track(Job(command, child, sandbox.backend.ports), state)

    @asynccontextmanager
    async def timeout(self, job: Job, seconds: float) -> AsyncIterator[None]:
        """Like `asyncio.timeout`, but the clock stands still while the user is asked about a host."""
        proxy, loop = self._commands[job].proxy, asyncio.get_running_loop()
        async with asyncio.timeout(seconds) as deadline:

            def pause(asking: bool) -> None:
                nonlocal seconds
                if not deadline.expired() and asking == ((end := deadline.when()) is not None):
                    seconds = seconds if end is None else end - loop.time()
                    deadline.reschedule(None if asking else loop.time() + seconds)

            if proxy:
                proxy.on_asking = pause
            try:
                yield
            finally:
                if proxy:
                    proxy.on_asking = lambda asking: None

    async def notes(self, job: Job, output: str) -> list[str]:
        """Returns what the model has not yet been told of the sandbox's part in this command. `output` is the new."""
        self._release_ended()
        if self._closing:
            await asyncio.wait(self._closing)
        state = self._commands.get(job) or _Command(set(), [])
        notes = [*state.notes, *(state.proxy.notes if state.proxy else ())]
        if state.view and (state.view.writable or worth_examining(job.command, output, job.code)):
            notes += await asyncio.to_thread(self._examine, job, state, state.view, output)
        if not state.view:
            missed = self._sandbox.tmp.missed_in(output) - state.tmp_names
            notes += [
                f"/tmp/{name} is the session's. A command outside sees it only if it names it." for name in missed
            ]
        new = [note for note in dict.fromkeys(notes) if note not in state.told][:_NOTES_SHOWN]
        state.told.update(new)
        for host in state.proxy.waiting_for if state.proxy else ():
            new.append(f"It waits for the user's answer about {host}.")
        return [f"[Sandbox: {note}]" for note in new]

    async def aclose(self) -> None:
        """Call it once the commands have been stopped."""
        while self._running:
            self._release(self._commands[self._running.pop()])
        if self._watcher:
            self._watcher.cancel()
        await asyncio.gather(*self._closing, *filter(None, [self._watcher]), return_exceptions=True)

    async def _share_tmp(self, command: str, lend: bool) -> _Command:
        self._release_ended()
        tmp = self._sandbox.tmp
        names = await asyncio.to_thread(tmp.needed_by, command) if lend and tmp.in_use else set()
        shadowed = await asyncio.to_thread(tmp.lend, names) if names else []
        return _Command(
            names, [f"This command saw the machine's own /tmp/{name}, not the session's." for name in shadowed]
        )

    def _prepare(
        self,
        state: _Command,
        command: str,
        env: Mapping[str, str],
        scope: WriteScope,
        restrictions: Callable[[], Restrictions],
        mounts: Sequence[Mount],
    ) -> tuple[list[str], dict[str, str]]:
        """Returns a command's sandbox and variables, and readies the masks and caches for it. It reads the disk."""
        sandbox, machine, writable = self._sandbox, self._sandbox.machine, scope != "nowhere"
        for path in machine.settings_files:
            self._masks.learn_file(path, FileKind.SETTINGS)
        if writable:
            sandbox.link_caches(command)
        paths = restrictions()
        protected = [*paths.protected, *paths.read_only, *[sandbox.root] * (scope == "temporary")]
        seen = with_denied(sandbox.layout_for(protected, writable), paths.hidden, paths.read_only)
        private = {user_home(): sandbox.private_home.path, TMP: sandbox.tmp.folder}
        sight = sandbox.root, seen, private, env.get("PATH", ""), writable, any(m.writable for m in mounts)
        ports, shared = sandbox.backend.ports.closed, sandbox.tmp.shared()
        state.view = CommandView(*sight, ports, paths.read_only, shared, self._explain_git)
        if writable and ".." in command and sandbox.root.parent == TMP:
            state.tmp_before = set(os.listdir(sandbox.tmp.folder))  # noqa: PTH208 (only the names are needed)
        inside, mounts = machine.with_git_settings(sandbox.environment(env), mounts, writable)
        return sandbox.command_line(seen, writable, mounts), inside

    def _examine(self, job: Job, state: _Command, view: CommandView, output: str) -> list[str]:
        notes = sandbox_hints(job.command, output, bool(job.code) and not job.stopped, view)
        return notes + (self._stray_writes(job.command, state, view.layout) if view.writable else [])

    def _stray_writes(self, command: str, state: _Command, seen: SandboxLayout) -> list[str]:
        sandbox, home = self._sandbox, self._sandbox.private_home
        if state.tmp_before is not None:  # beside a workspace that lies in /tmp itself, `..` is the scratch folder
            for path in sandbox.tmp.folder.iterdir():
                named = re.search(rf"(?<!/tmp/)(?<![\w.-]){re.escape(path.name)}(?![\w.-])", command)
                if named and path.name not in state.tmp_before:
                    path.symlink_to(sandbox.backend.home / home.adopt(path))
            state.tmp_before = None
        if not (names := home.new_writes(command, [*seen, *(mount.target for mount in sandbox.machine.mounts)])):
            return []
        if len(names) > 3 and (folder := os.path.commonpath(names)):
            names = [f"{folder}/"]
        listed = ", ".join(f"~/{name}" for name in names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)
        where = f"Written in the sandbox's own home, not in the user's folders: {listed}. It is kept, in {home.path}."
        return [f"{where} To write the real place, {OUTSIDE}."]

    def _network_for(self, egress: Egress, env: Mapping[str, str]) -> SandboxNetwork:
        if not self._network or self._network.ports is not self._sandbox.backend.ports:
            self._network = SandboxNetwork(self._sandbox.root, egress, self._sandbox.backend.ports)
        self._network.use_proxies(env, self._sandbox.machine.proxy)
        return self._network

    def _track(self, job: Job, state: _Command) -> Job:
        self._commands[job] = state
        self._running.append(job)
        if not self._watcher or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        return job

    async def _watch(self) -> None:
        while self._running:
            await asyncio.sleep(_WATCH_SECONDS)
            self._release_ended()
            states = [self._commands[job] for job in self._running]
            if confined := {state.child: state for state in states if state.child}:
                with suppress(OSError):  # the sandbox has ended
                    await self._enforce_caps(confined)

    async def _enforce_caps(self, commands: dict[ChildProcess, _Command]) -> None:
        """The caps are on all of the session's commands together. The one that uses the most is stopped."""
        from rolltop.workspace.sandbox import limits

        settings, marks = self._sandbox.settings, [child.mark for child in commands]
        processes, size = await asyncio.to_thread(self._sandbox.backend.usage, marks, limits.memory_cap(settings))
        if cap := limits.exceeded(settings, processes, size):
            child = await asyncio.to_thread(limits.heaviest, list(commands), processes > settings.max_processes)
            commands[child].notes.append(f"Stopped: the session's commands used {cap}.")
            child.kill()
            await asyncio.sleep(1)  # until its memory is free, another command would seem to be over the cap

    def _release_ended(self) -> None:
        for job in [job for job in self._running if not job.running]:
            self._running.remove(job)
            self._machine_changed |= not self._commands[job].view
            self._release(self._commands[job])

    def _release(self, state: _Command) -> None:
        for task in state.proxy.close() if state.proxy else ():
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)
        in_use = {name for job in self._running for name in self._commands[job].tmp_names}
        self._sandbox.tmp.take_back(state.tmp_names - in_use)
