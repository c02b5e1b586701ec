"""The one place where processes start, so that none outlives Rolltop."""

import asyncio
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import count
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.workspace.processes import environment
from rolltop.workspace.processes.child import ChildProcess
from rolltop.workspace.processes.pipes import watch_exit
from rolltop.workspace.processes.reaper import kill_marked, scratch_prefix

# A shell waits at no cost for Rolltop's end of the pipe to close. Each line lists the groups that are alive.
_GUARD = 'while read -r line; do groups=$line; done; for g in $groups; do kill -9 "-$g"; done; exec "$@"'
_LOGIN_SECONDS = 5
# A module must not be shadowed by a file in the folder where it starts.
_MODULE_ENV = {"PYTHONSAFEPATH": "1"}

# Calls the function that starts a process, in such a way that the process is under the write log.
Spawn = Callable[[Callable[[], "subprocess.Popen[bytes]"]], "subprocess.Popen[bytes]"]

if sys.platform == "win32":
    _NO_WINDOW = subprocess.CREATE_NO_WINDOW
else:
    _NO_WINDOW = 0


class ProcessResult(Record, frozen=True):
    code: int
    stdout: bytes
    stderr: bytes


class LaunchError(RolltopError):
    """A program is missing, or cannot be run."""


class DeadlineError(RolltopError):
    """A program took too long, and was stopped."""


def module_command(module: str, *arguments: str) -> list[str]:
    return [sys.executable, "-m", module, *arguments]


def module_environment() -> dict[str, str]:
    """The environment for running one of Rolltop's own modules, with what a bundle adds."""
    return environment.without_keys(os.environ) | _MODULE_ENV


class Supervisor:
    """Starts each child with no terminal, in its own process group, and with a mark that finds it if it leaves."""

    def __init__(self) -> None:
        self._mark = f"ROLLTOP_CHILD_{os.urandom(5).hex().upper()}"
        self._serial = count(1)
        self._children: set[ChildProcess] = set()
        self._guard: subprocess.Popen[bytes] | None = None
        self._login: asyncio.Future[dict[str, str]] | None = None
        self._environment: dict[str, str] | None = None

    async def login_environment(self) -> dict[str, str]:
        """The environment of the user's login shell, API keys included."""
        if self._login is None:
            self._login = asyncio.ensure_future(self._read_login())
        return await asyncio.shield(self._login)

    async def environment(self) -> dict[str, str]:
        """The environment for children: the login environment without API keys, pagers or editors."""
        if self._environment is None:
            self._environment = environment.without_keys(await self.login_environment()) | environment.UNATTENDED
        return self._environment

    def start(
        self,
        argv: Sequence[str],
        cwd: Path | None,
        env: Mapping[str, str],
        *,
        stdin: bool | int = False,
        errors: bool = False,
        owner: str = "",
        spawn: Spawn | None = None,
    ) -> ChildProcess:
        """Starts a child with exactly `env`. `stdin` may be a descriptor, and `errors` keeps stderr apart."""
        self._guard = self._guard or self._start_guard()
        mark = f"{owner}/{next(self._serial)}/"
        source = PIPE if stdin is True else stdin or _null()
        start = partial(_popen, argv, cwd, {**env, self._mark: mark}, source, PIPE, PIPE if errors else STDOUT)
        process = spawn(start) if spawn else start()
        child = ChildProcess(process, (self._mark, mark), self._forget)
        self._children.add(child)
        self._tell_guard()
        return child

    async def run(
        self,
        argv: Sequence[str],
        cwd: Path | None = None,
        timeout: float = 60,
        *,
        env: Mapping[str, str] | None = None,
        input: bytes | None = None,
    ) -> ProcessResult:
        """Runs a program whose output fits in memory. Raises LaunchError or DeadlineError."""
        child = self.start(argv, cwd, {**await self.environment(), **(env or {})}, stdin=input is not None, errors=True)
        return await _finish(child, argv[0], timeout, input)

    async def launch_module(self, module: str, arguments: Sequence[str], env: Mapping[str, str]) -> ChildProcess:
        return self.start(module_command(module, *arguments), None, {**module_environment(), **env})

    def start_service(self, module: str, arguments: Sequence[str], connection: int) -> int:
        """Starts a module that ends by itself once its stdin, `connection`, has closed. Returns its process's id."""
        argv = module_command(module, *arguments)
        process = _popen(argv, Path(os.sep), module_environment(), connection, DEVNULL, DEVNULL)
        watch_exit(process, lambda code: None)
        return process.pid

    async def open_detached(self, argv: Sequence[str], cwd: Path | None = None) -> None:
        """Opens a program of the user's, such as an editor, which stays when Rolltop quits."""
        env = environment.without_keys(await self.login_environment())
        watch_exit(_popen(argv, cwd, env, DEVNULL, DEVNULL, DEVNULL), lambda code: None)

    def scratch(self) -> Path:
        """Makes a private temporary folder. The caller removes it; after a crash, the reaper does."""
        return Path(tempfile.mkdtemp(prefix=scratch_prefix(self._mark))).resolve()

    async def stop_owned(self, owner: str) -> None:
        """Stops every process that was started for `owner`."""
        await self._stop(f"{owner}/")

    async def aclose(self) -> None:
        if self._login:
            self._login.cancel()
        self._login = None
        await self._stop("")
        if guard := self._guard:
            self._guard = None
            guard.kill()
            guard.communicate()

    async def _stop(self, prefix: str) -> None:
        await asyncio.gather(*(child.stop() for child in list(self._children) if child.mark[1].startswith(prefix)))
        if self._guard:
            await asyncio.to_thread(kill_marked, self._mark, prefix)

    async def _read_login(self) -> dict[str, str]:
        env = environment.inherited()
        if command := environment.login_command():
            with suppress(RolltopError):
                printed = await _finish(self.start(command, None, env, errors=True), command[0], _LOGIN_SECONDS)
                env = environment.merge_login(env, printed.stdout)
                env.pop(self._mark, None)
        return env

    def _start_guard(self) -> subprocess.Popen[bytes]:
        argv = module_command("rolltop.workspace.processes.reaper", self._mark)
        if sys.platform != "win32":
            argv = ["/bin/sh", "-c", _GUARD, "rolltop-guard", *argv]
        return _popen(argv, None, module_environment(), PIPE, DEVNULL, DEVNULL)

    def _forget(self, child: ChildProcess) -> None:
        self._children.discard(child)
        self._tell_guard()

    def _tell_guard(self) -> None:
        if sys.platform != "win32" and self._guard and self._guard.stdin:
            with suppress(BrokenPipeError):
                self._guard.stdin.write(" ".join(str(child.pid) for child in self._children).encode() + b"\n")


@cache
def _null() -> int:
    """Opens the null device once. Opened in a `spawn`, under the write log's filter, it would wait for that process."""
    return os.open(os.devnull, os.O_RDWR)


def _popen(
    argv: Sequence[str], cwd: Path | None, env: Mapping[str, str], stdin: int, stdout: int, stderr: int
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            argv, 0, None, stdin, stdout, stderr, cwd=cwd, env=env, start_new_session=True, creationflags=_NO_WINDOW
        )
    except (OSError, ValueError) as error:
        raise LaunchError(f"Could not start {argv[0]}: {error}") from error


async def _finish(child: ChildProcess, name: str, timeout: float, input: bytes | None = None) -> ProcessResult:
    assert child.errors
    feed = [child.write(input, close=True)] if input is not None else []
    try:
        async with asyncio.timeout(timeout):
            stdout, stderr, *_ = await asyncio.gather(child.output.read_all(), child.errors.read_all(), *feed)
        return ProcessResult(await child.wait(), stdout or b"", stderr or b"")
    except TimeoutError:
        raise DeadlineError(f"{name} did not finish within {timeout:g} s, and was stopped.") from None
    finally:
        await child.aclose()
