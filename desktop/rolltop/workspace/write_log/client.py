"""Starts the write log's process, starts commands under its filter, and asks it for checkpoints."""

import asyncio
import os
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from pathlib import Path

from rolltop.workspace.checkpoints.recorder import Moment
from rolltop.workspace.processes.jobs import Job
from rolltop.workspace.processes.supervisor import LaunchError, Supervisor
from rolltop.workspace.write_log import messages
from rolltop.workspace.write_log.messages import Adopt, Begin, Checkpoint, Checkpointed, Created

if sys.platform == "linux":
    from rolltop.workspace.write_log.seccomp import install_filter

_DONT_WAIT = getattr(socket, "MSG_DONTWAIT", 0)
_STOPPED = "the write log has stopped, so commands that were running cannot write any more; start them again"


def costs_no_rights() -> bool:
    """The filter disables sudo, which takes nothing from root, or from a process that has lost it already."""
    status = Path("/proc/self/status").read_bytes()
    return b"\nUid:\t0\t0\t" in status or b"\nNoNewPrivs:\t1" in status


class WriteLog:
    """The connection to one session's write log. Once its process has ended it is not `alive`, and stays so."""

    def __init__(self, supervisor: Supervisor, root: Path, lease: Path, private: Sequence[Path]) -> None:
        self._loop = asyncio.get_running_loop()
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            arguments = [str(path) for path in (root, lease, *private)]
            self.pid = supervisor.start_service("rolltop.workspace.write_log.server", arguments, theirs.fileno())
        self._serial = count(1)
        self._commands: dict[int, int] = {}  # from a process's id to the number by which the log knows its command
        self._answers: deque[asyncio.Future[Checkpointed]] = deque()
        self._created: set[Path] = set()
        self._ended = asyncio.Event()
        self._loop.add_reader(self._socket.fileno(), self._receive)

    @property
    def alive(self) -> bool:
        return not self._ended.is_set()

    def spawn_beside_scan(self, start: Callable[[], subprocess.Popen[bytes]]) -> subprocess.Popen[bytes]:
        """Like `spawn`, for a command outside the sandbox: a call that cannot be read goes on, for the scan to find."""
        return self.spawn(start, sandboxed=False)

    def spawn(self, start: Callable[[], subprocess.Popen[bytes]], sandboxed: bool = True) -> subprocess.Popen[bytes]:
        """Calls `start` on a thread that has taken the filter, and that ends with the call."""
        command, started = next(self._serial), Future[subprocess.Popen[bytes]]()

        def filtered() -> None:
            try:
                self._filter_this_thread(Adopt(command, sandboxed))
                started.set_result(start())
            except BaseException as error:
                started.set_exception(error)

        threading.Thread(target=filtered).start()
        try:
            process = started.result()
        except OSError as error:
            raise LaunchError(f"Could not start the command under the write log: {error}") from error
        self._commands[process.pid] = command
        return process

    def begin(self, moment: Moment, deny: Sequence[str]) -> None:
        """Needs no answer: the log reads its messages before the calls of a command that starts later."""
        with suppress(OSError):  # the next checkpoint reports that the log has stopped
            self._socket.send(messages.encode(Begin(moment, tuple(deny))))

    def checkpoint(self, moment: Moment, jobs: Iterable[Job], thorough: bool = False) -> asyncio.Future[Checkpointed]:
        """Records the changes so far, and puts later ones at `moment`."""
        answer: asyncio.Future[Checkpointed] = self._loop.create_future()
        if not self.alive:
            answer.set_result(Checkpointed(error=_STOPPED))
            return answer
        running = tuple(self._commands[job.pid] for job in jobs if job.running and job.pid in self._commands)
        self._answers.append(answer)
        with suppress(ConnectionError):  # the reader then meets the end
            self._socket.send(messages.encode(Checkpoint(moment, running, thorough)))
        return answer

    def take_created(self) -> set[Path]:
        """The protected paths, such as `.git` or `.rolltop`, that commands have made since the last call."""
        self._receive()
        created, self._created = self._created, set()
        return created

    async def aclose(self) -> None:
        if self.alive:
            self._socket.shutdown(socket.SHUT_WR)
            await self._ended.wait()

    def _filter_this_thread(self, command: Adopt) -> None:
        if sys.platform == "linux":
            listener = install_filter()
            try:
                socket.send_fds(self._socket, [messages.encode(command)], [listener])
            finally:
                os.close(listener)

    def _receive(self) -> None:
        while self.alive:
            try:
                data = self._socket.recv(messages.LONGEST, _DONT_WAIT)
            except BlockingIOError:
                return
            except ConnectionError:
                data = b""
            match data and messages.replies.decode(data):
                case Created(path):
                    self._created.add(Path(os.fsdecode(path)))
                case Checkpointed() as reply:
                    self._answer(reply)
                case _:
                    self._end()

    def _answer(self, reply: Checkpointed) -> None:
        if not (answer := self._answers.popleft()).done():
            answer.set_result(reply)

    def _end(self) -> None:
        self._loop.remove_reader(self._socket.fileno())
        self._socket.close()
        self._ended.set()
        while self._answers:
            self._answer(Checkpointed(error=_STOPPED))
