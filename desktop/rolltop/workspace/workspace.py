"""The folder that a session works in: resolves its paths, and starts commands there, in the sandbox or outside."""

import asyncio
import os
import shlex
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rolltop.core.approvals import FolderRules
from rolltop.core.egress import Egress
from rolltop.core.errors import RolltopError
from rolltop.core.home import Home
from rolltop.core.settings import SafetySettings
from rolltop.workspace.denied import DeniedPaths
from rolltop.workspace.git.obstacles import why_read_only
from rolltop.workspace.git.workspace_git import WorkspaceGit
from rolltop.workspace.processes.environment import find_shell
from rolltop.workspace.processes.jobs import Job, JobList
from rolltop.workspace.processes.supervisor import Spawn, Supervisor
from rolltop.workspace.protected_paths import ProtectedPathGuard
from rolltop.workspace.sandbox.layout import Mount, git_folders, project_top, user_home
from rolltop.workspace.sandbox.network import ApproveHost
from rolltop.workspace.sandbox.runner import CommandRunner, Restrictions, WriteScope
from rolltop.workspace.sandbox.sandbox import Sandbox
from rolltop.workspace.secrets.file_kinds import FileKind
from rolltop.workspace.secrets.masks import Masks
from rolltop.workspace.secrets.scan import SecretScan

if TYPE_CHECKING:
    from rolltop.workspace.write_log.client import WriteLog

__all__ = ["Workspace", "WriteScope"]


class Workspace:
    def __init__(
        self,
        root: Path,
        home: Home,
        supervisor: Supervisor,
        settings: Callable[[], SafetySettings],
        egress: Egress | None = None,
    ) -> None:
        """Without `egress`, sandboxed commands have no network."""
        self.root = Path(os.path.realpath(root))
        self.home = home
        self.supervisor = supervisor
        self._settings = settings
        self.owner = os.urandom(4).hex()
        self.jobs = JobList()
        self.masks = Masks()
        self.masks.learn_environment(os.environ)
        self.sandbox = Sandbox(self.root, home, supervisor, settings, self.owner)
        self.runner = CommandRunner(self.sandbox, self.masks, egress, why_read_only)
        self.opened = time.time()
        self.denied = DeniedPaths(self.root)
        # Set by whoever reads the folder's settings: its rules, its variables, and its trusted hooks' scripts.
        self.folder_rules: Callable[[], FolderRules] = FolderRules
        self.hook_scripts: Callable[[], Mapping[Path, str]] = dict
        self.folder_variables: Callable[[], Mapping[str, str]] = dict
        # What SessionStart hooks have exported. The variables of one that ran in the sandbox stay in there.
        self.hook_variables: dict[str, str] = {}
        self.sandbox_variables: dict[str, str] = {}
        self._added: dict[str, str] = {}
        self.denied.generated = self.generated = DeniedPaths(self.root)
        self.generated.rules = lambda: self.folder_rules().generated
        self.asked_about = DeniedPaths(self.root)
        self.asked_about.rules = lambda: self.folder_rules().ask
        self.git = WorkspaceGit(self.root, supervisor, self.denied)
        self.guard = ProtectedPathGuard(self.git, home.rescue, self._created)
        # Set by whoever takes the checkpoints: what those of these files that an agent has changed held before.
        self.before_agent: Callable[[Sequence[Path]], Awaitable[dict[Path, bytes | None]]] | None = None
        # Also set by them: the write log, what starts a command of each scope under it, and where there is no log,
        # the paths that no checkpoint holds, which are read-only in the sandbox.
        self.write_log: WriteLog | None = None
        self.spawns: dict[str, Spawn] = {}
        self.unsaved: Sequence[Path] = ()
        self._secret_scan = SecretScan(self.masks)
        self._environment: tuple[SafetySettings, dict[str, str]] | None = None

    @property
    def settings(self) -> SafetySettings:
        return self._settings()

    @cached_property
    def shell(self) -> str:
        return find_shell()

    def resolve(self, name: str) -> Path:
        """The real path behind one that the model gave. /tmp is the session's scratch folder."""
        if "\0" in name:
            raise RolltopError("A path cannot hold a NUL character.")
        return self.sandbox.locate(Path(os.path.realpath(self.root / os.path.expanduser(name))))  # noqa: PTH111

    def label(self, path: Path) -> str:
        """How a real path is named to the user and the model."""
        name = (
            path.relative_to(self.root).as_posix()
            if path.is_relative_to(self.root)
            else str(self.sandbox.tmp.label(path))
        )
        return os.fsencode(name).decode(errors="replace")

    def scan_secrets(self) -> list[Path]:
        """Scans for secrets to mask, and returns the paths that commands must not change. It reads the disk."""
        for path in self._git_settings:
            self.masks.learn_file(path, FileKind.SETTINGS)
        return self._secret_scan.run(self.root, self._top)

    async def learn_secrets(self) -> None:
        """Learns those of the login environment and of the project's files. Await it before a text is masked."""
        await self.environment()
        await asyncio.to_thread(self.scan_secrets)

    async def environment(self) -> dict[str, str]:
        """The environment variables that commands get."""
        return await self.user_environment() | self._added_variables()

    async def user_environment(self) -> dict[str, str]:
        """The same without those that the folder's settings and hooks add, which may lead into the project."""
        if self._environment is None or self._environment[0] != self.settings:
            login = await self.supervisor.login_environment()
            kept = {name: login[name] for name in self.settings.keep_variables if name in login}
            self.masks.learn_environment(login)
            self._environment = self.settings, await self.supervisor.environment() | kept
        return self._environment[1]

    async def start(
        self, command: str, scope: WriteScope, mounts: Sequence[Mount] = (), approve_host: ApproveHost | None = None
    ) -> Job:
        """Starts a command that the gate has passed. It is in `jobs` only once it is added there."""
        spawn = self.spawns.get(scope)
        if scope == "anywhere":
            return await self.runner.start_outside(
                command, [self.shell, "-c", command], await self.environment(), spawn
            )
        argv, env = self._sandboxed_shell(command), await self.user_environment()
        return await self.runner.start(command, argv, env, scope, self._restrictions, mounts, approve_host, spawn)

    async def start_piped(
        self,
        command: str,
        scope: WriteScope,
        mounts: Sequence[Mount],
        approve_host: ApproveHost,
        variables: Mapping[str, str],
    ) -> Job:
        """Starts a command in the sandbox, with `variables` added, a stdin, and its stderr apart."""
        argv, env = self._sandboxed_shell(command), {**await self.user_environment(), **variables}
        spawn = self.spawns.get(scope)
        return await self.runner.start(
            command, argv, env, scope, self._restrictions, mounts, approve_host, spawn, piped=True
        )

    async def aclose(self) -> None:
        self.runner.standby.close()
        await self.jobs.stop_all()
        await self.git.aclose()
        await self.supervisor.stop_owned(self.owner)
        await self.runner.aclose()
        await self.sandbox.aclose()
        await asyncio.to_thread(self._secret_scan.close)

    def _added_variables(self) -> dict[str, str]:
        if (added := {**self.folder_variables(), **self.hook_variables}) != self._added:
            self._added = added
            self.masks.learn_environment(added)
        return added

    def _sandboxed_shell(self, command: str) -> list[str]:
        """Added variables are set inside, or one such as LD_LIBRARY_PATH would also hold for the sandbox's launcher."""
        added = self._added_variables() | self.sandbox_variables
        exports = "".join(f"export {name}={shlex.quote(value)}; " for name, value in added.items())
        return [self.shell, "-c", exports + command]

    def _created(self) -> set[Path] | None:
        return self.write_log.take_created() if self.write_log and "workspace" in self.spawns else None

    def _restrictions(self) -> Restrictions:
        protected = [*self.scan_secrets(), *self.git.settings_files(), *self.unsaved]
        return Restrictions([*protected, *filter(os.path.lexists, self.hook_scripts())], *self.denied.paths())

    @cached_property
    def _git_settings(self) -> list[Path]:
        """The git settings files outside the workspace that commands can read."""
        own = [user_home() / ".gitconfig", user_home() / ".config/git/config"]
        return own + [folder / "config" for folder in git_folders(self._top)]

    @cached_property
    def _top(self) -> Path:
        return project_top(self.root)
