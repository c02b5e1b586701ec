"""A session's sandbox: starts its backend on first use, and builds the command line and variables for a command."""

import asyncio
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rolltop.core.errors import RolltopError
from rolltop.core.home import Home
from rolltop.core.settings import SafetySettings
from rolltop.workspace.processes.supervisor import Supervisor
from rolltop.workspace.sandbox import environment, layout
from rolltop.workspace.sandbox.backend import SandboxBackend
from rolltop.workspace.sandbox.handover import TmpHandover
from rolltop.workspace.sandbox.kept_tmp import put_away
from rolltop.workspace.sandbox.layout import Mount, SandboxLayout
from rolltop.workspace.sandbox.private_home import PrivateHome
from rolltop.workspace.sandbox.scratch import ScratchFolder

if TYPE_CHECKING:
    from rolltop.workspace.sandbox.machine import MachineView

_LINK_HOPS = 8


class Sandbox:
    """`backend` and `machine` exist once `unavailable_reason` has returned nothing."""

    backend: SandboxBackend
    machine: "MachineView"
    can_mount = sys.platform == "linux"

    def __init__(
        self, root: Path, home: Home, supervisor: Supervisor, settings: Callable[[], SafetySettings], owner: str
    ) -> None:
        self.root, self.supervisor, self.owner = root, supervisor, owner
        self._home = home
        self._current, self.settings = settings, settings()
        self.tmp = ScratchFolder(root, supervisor.scratch)
        self.handover = TmpHandover(self.tmp, home.rescue)
        self.kept_tmp: Path | None = None  # set by a session, which may be opened again
        self._started = False
        self._variables: tuple[Mapping[str, str], dict[str, str]] | None = None
        self._failure = ""
        self._starting = asyncio.Lock()

    @cached_property
    def private_home(self) -> PrivateHome:
        """A repository's worktrees and subfolders share one."""
        top = layout.project_top(self.root)
        common = layout.git_folders(top)[1:]
        return PrivateHome(self._home.data / "sandbox", common[0].parent if common else top)

    async def unavailable_reason(self) -> str:
        """Starts the sandbox if need be. Returns why there is none, or nothing if it is ready."""
        async with self._starting:
            changed, self.settings = self.settings != self._current(), self._current()
            self._failure = "" if changed else self._failure
            if not self.settings.sandbox:
                return "it is turned off in the settings"
            try:
                if not self._failure and not (self._started and self.backend.running):
                    await self._start()
                elif changed:
                    await self.look_at_machine()
            except (RolltopError, OSError) as error:
                from rolltop.workspace.sandbox import apparmor

                self._failure = await asyncio.to_thread(apparmor.blame) or str(error)
                self._close_backend()
            except asyncio.CancelledError:
                self._close_backend()
                raise
        return self._failure

    async def look_at_machine(self) -> None:
        """Finds the user's toolchains and settings again."""
        env = await self.supervisor.environment()

        def look() -> "MachineView":
            from rolltop.workspace.sandbox.machine import view_machine  # 5 ms, which only a sandbox needs

            self.private_home.create()
            view = view_machine(self.root, self._home, env, self.settings.readable, self.private_home, self.tmp.parent)
            self.backend.prepare_home(layout.project_layout(view.layout, self.root, (), False), view.mounts)
            return view

        self.machine = await asyncio.to_thread(look)

    def link_caches(self, command: str) -> None:
        """Makes the user's downloads available to a command that may need them. Call it from a worker thread."""
        for cache in [cache for cache in self.machine.caches if cache.needed(self.root, command)]:
            cache.link_into(self.private_home, self.backend.home)
            if cache.mount not in self.machine.mounts:
                self.backend.prepare_home({}, [cache.mount])
                self.machine.mounts.append(cache.mount)
            with suppress(ValueError):  # another command has done the same meanwhile
                self.machine.caches.remove(cache)

    async def admit_ports(self, ports: Iterable[int]) -> None:
        """Lets commands reach these ports of the machine. 0 stands for all that have a service."""
        wanted = set(ports)
        for port in (wanted | self.backend.ports.closed() if 0 in wanted else wanted) - {0}:
            with suppress(OSError, OverflowError):
                await self.backend.ports.admit(port)

    def layout_for(self, protected: Sequence[Path], writable: bool, also: Sequence[Path] = ()) -> SandboxLayout:
        """Returns what a command sees. Call it from a worker thread."""
        seen = layout.project_layout(self.machine.layout, self.root, protected, writable, also)
        return seen | dict.fromkeys(self.tmp.shared(), "write" if writable else "read")

    def command_line(self, seen: SandboxLayout, writable: bool, mounts: Sequence[Mount] = ()) -> list[str]:
        """Returns the words that go before a program to run it in the sandbox. Call it from a worker thread."""
        return self.backend.wrap(self.root, seen, [*self.machine.mounts, *mounts], writable)

    def wrap(
        self,
        argv: Sequence[str],
        protected: Sequence[Path],
        writable: bool,
        also: Sequence[Path] = (),
        denied: Sequence[Path] = (),
    ) -> list[str]:
        """Returns the command line that runs `argv` in the sandbox. Call it from a worker thread."""
        seen = layout.with_denied(self.layout_for(protected, writable, also), denied, ())
        return [*self.command_line(seen, writable), *argv]

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """Returns a command's variables, apart from those for its network."""
        if self._variables is None or self._variables[0] != env:
            self._variables = (
                env,
                {**environment.sandbox_variables(env, self.backend.home), **self.backend.environment()},
            )
        above = (
            {"CARGO_TARGET_DIR": f"{self.backend.home}/.cache/cargo-target"}
            if environment.builds_above(self.root)
            else {}
        )
        return self._variables[1] | above

    def locate(self, path: Path) -> Path:
        """Returns where a real path is for this session: under /tmp, that may be in its scratch folder."""
        usable = sys.platform in ("linux", "darwin") and self._current().sandbox and not self._failure
        shown = self.machine.layout if hasattr(self, "machine") else {}
        for _ in range(_LINK_HOPS):  # a link in the scratch folder may lead to /tmp again, or anywhere else
            if (located := self.tmp.locate(path, shown, new=usable)) == path:
                break
            path = layout.real(located)
        return path

    def in_scratch(self, path: Path) -> bool:
        return self.tmp.contains(path)

    async def aclose(self) -> None:
        self._close_backend()
        await asyncio.to_thread(self.handover.after_answer, "")  # a turn that was stopped has no answer
        if self.kept_tmp:
            await asyncio.to_thread(put_away, self.tmp, self.kept_tmp)
        await asyncio.to_thread(self.tmp.remove)

    async def _start(self) -> None:
        if sys.platform not in ("linux", "darwin"):
            raise RolltopError("Rolltop has none for this system")
        if layout.contains_private_folder(self.root):
            raise RolltopError("the workspace is too wide to be walled in; open a project's own folder")
        self._close_backend()
        if sys.platform == "darwin":  # a backend is imported here, which keeps it out of Rolltop's start
            from rolltop.workspace.sandbox.seatbelt import Seatbelt

            self.backend = Seatbelt(self.private_home, self.tmp.folder)
        else:
            from rolltop.workspace.sandbox.bubblewrap import Bubblewrap

            self.backend = Bubblewrap(self.supervisor, self.owner, self.private_home, self.tmp.folder)
        self._started = True
        await self.look_at_machine()
        seen = await asyncio.to_thread(self.layout_for, (), False)
        sources = [mount.source for mount in self.machine.mounts] + [cache.source for cache in self.machine.caches]
        await self.backend.start(seen, sources, self.settings.max_processes)
        # A test command. Inside, root has no more rights than an owner has.
        argv = await asyncio.to_thread(self.wrap, ["/bin/sh", "-c", "test -w . || echo locked"], (), True)
        trial = await self.supervisor.run(argv, timeout=20)
        if trial.code:
            raise RolltopError(f"it fails to run a command ({trial.stderr.decode(errors='replace').strip()[-200:]})")
        if trial.stdout and os.access(self.root, os.W_OK):
            raise RolltopError("the workspace belongs to another user; run Rolltop as that user")
        await asyncio.to_thread(self.private_home.new_writes, "", ())
        asyncio.get_running_loop().run_in_executor(None, self.private_home.prune_others)

    def _close_backend(self) -> None:
        if self._started:
            self.backend.close()
