"""Has the next command's sandbox built while the model answers."""

import asyncio
import os
import shlex
import stat
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from rolltop.core.errors import RolltopError
from rolltop.workspace.processes.child import Child
from rolltop.workspace.processes.supervisor import Supervisor

_WHOLE = 4096  # a pipe takes this much in one piece, so half a command is never run
_PATIENCE = 20
_HURRY = 0.1  # commands that start this close together have no model thinking between them
_REQUEST_OUT = 0.02


class Conditions:
    """All that a sandbox is built from. A mount belongs to a file and not to its name, so each file counts too."""

    def __init__(self, entrance: Sequence[str], env: Mapping[str, str]) -> None:
        mounts = Path("/proc/self/mounts").read_bytes()
        self._held: list[int] = []
        files = [self._identify(word) for word in dict.fromkeys(entrance) if word.startswith("/")]
        self.seen = entrance, env, mounts, files

    def close(self) -> None:
        while self._held:
            os.close(self._held.pop())

    def _identify(self, path: str) -> tuple[int, ...]:
        """The file is held open, or one that replaced it could get its number."""
        try:
            self._held.append(os.open(path, getattr(os, "O_PATH", os.O_RDONLY)))
        except OSError:
            return ()
        status = os.fstat(self._held[-1])
        return status.st_dev, status.st_ino, status.st_ctime_ns * stat.S_ISREG(status.st_mode)


class Standby:
    """One shell waits for a command that writes, and one for a command that does not.

    It serves a single command, and only if its sandbox is exactly the one that would be built for that command.
    """

    def __init__(self, supervisor: Supervisor, root: Path, owner: str) -> None:
        self._supervisor, self._root, self._owner = supervisor, root, owner
        self._waiting: dict[bool, tuple[Child, Conditions]] = {}
        self._preparing: dict[bool, asyncio.Task[None]] = {}
        self._last_start = 0.0

    async def start(self, entrance: Sequence[str], argv: Sequence[str], env: Mapping[str, str], writes: bool) -> Child:
        """`entrance` is the start of a command line that runs a program inside, and `argv` a call of the shell."""
        line = os.fsencode(f"printf '\\0'; exec {shlex.join(argv)} </dev/null\n")
        if sys.platform != "linux" or len(line) > _WHOLE:
            return self._start([*entrance, *argv], env)
        before, self._last_start = self._last_start, time.monotonic()
        child = self._take(writes, entrance, env)
        if child is None or not await _obeys(child, line):
            child = self._start([*entrance, *argv], env)
        self._discard(writes)
        hurried = self._last_start - before < _HURRY
        self._preparing[writes] = asyncio.create_task(self._prepare(child, entrance, argv[0], env, writes, hurried))
        return child

    def dismiss(self) -> None:
        for writes in (True, False):
            self._discard(writes)

    def _take(self, writes: bool, entrance: Sequence[str], env: Mapping[str, str]) -> Child | None:
        if writes in self._waiting:
            with closing(Conditions(entrance, env)) as now:
                if self._waiting[writes][1].seen == now.seen:
                    child, then = self._waiting.pop(writes)
                    then.close()
                    return child
        return None

    async def _prepare(
        self, last: Child, entrance: Sequence[str], shell: str, env: Mapping[str, str], writes: bool, hurried: bool
    ) -> None:
        """Building slows the last command down, so unless `hurried` it waits until that one's result is on its way."""
        # A command could move a folder away for just the moment in which something in it is to be protected.
        top = f"{self._root}/"
        movable = writes and any("/" in word.removeprefix(top) for word in entrance if word.startswith(top))
        if movable or not hurried:
            await last.wait()
        if not hurried:
            await asyncio.sleep(_REQUEST_OUT)
        with suppress(RolltopError, OSError), ExitStack() as unless_started:  # the next command then reports it
            conditions = unless_started.enter_context(closing(Conditions(entrance, env)))
            # With -p it reads no start-up file, which is for the command's own shell to do.
            self._waiting[writes] = self._start([*entrance, shell, "-p", "-s"], env, stdin=True), conditions
            unless_started.pop_all()

    def _discard(self, writes: bool) -> None:
        """A shell ends when its input does, and so it does after a crash."""
        if task := self._preparing.pop(writes, None):
            task.cancel()
        for part in self._waiting.pop(writes, ()):
            part.close()

    def _start(self, argv: Sequence[str], env: Mapping[str, str], stdin: bool = False) -> Child:
        return self._supervisor.start(argv, self._root, env, stdin=stdin, owner=self._owner)


async def _obeys(child: Child, line: bytes) -> bool:
    """Another command may have killed it while it waited. What it prints before its NUL is not the command's."""
    child.feed(line)
    try:
        async with asyncio.timeout(_PATIENCE):
            while (byte := child.output.pipe.take(1)) not in (b"", b"\0"):
                if byte is None:
                    await child.output.pipe.ready()
    except BaseException:
        child.kill()
        child.close()
        raise
    if not byte:
        child.close()
    return bool(byte)
