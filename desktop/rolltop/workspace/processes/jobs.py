"""A running shell command (`Job`), and a session's list of background jobs."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Protocol

from rolltop.core.errors import RolltopError
from rolltop.workspace.processes.capture import OutputCapture
from rolltop.workspace.processes.child import ChildProcess
from rolltop.workspace.processes.listening import listening_ports
from rolltop.workspace.processes.reaper import marked_processes

_KEPT_ENDED = 20
_NOTIFY_SECONDS = 0.1
_SLOWEST_POLL = 3.0


class PortExposer(Protocol):
    """Makes a port in the sandbox reachable from outside."""

    async def expose(self, port: int) -> int: ...

    def withdraw(self, port: int) -> None: ...


class Job:
    """One command. It has an `id` once it is in the background, and runs until all that it started has ended."""

    def __init__(self, command: str, child: ChildProcess, exposer: PortExposer | None = None) -> None:
        self.id = 0
        self.command = command
        self.started = time.time()
        self.running = True
        self.stopped = False
        self.capture = OutputCapture()
        self._child = child
        self._exposer = exposer
        self.ports: dict[int, int] = {}  # each port that it listens on, and where that is reached on this machine
        self._reported = 0

    @property
    def child(self) -> ChildProcess:
        return self._child

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def code(self) -> int | None:
        return self._child.code

    @property
    def state(self) -> str:
        return "running" if self.running else "stopped" if self.stopped else f"exit {self.code}"

    @property
    def links(self) -> list[str]:
        """The URLs at which the user's browser reaches the job's servers."""
        return [f"http://localhost:{port}/" for port in sorted(self.ports.values())]

    def output(self, last: int = 64_000) -> str:
        """The end of the output so far, as the command wrote it."""
        return self.capture.text(max(self.capture.size - last, 0))

    def unread_output(self) -> str:
        """The output that the model has not been given yet."""
        start, self._reported = self._reported, self.capture.size
        return self.capture.text(start)

    async def follow(self, on_output: Callable[[bytes], None]) -> None:
        """Collects output until the command's own process exits. Cancelling loses none."""
        while data := await self._child.read():
            self.capture.add(data)
            on_output(data)

    async def left_processes(self) -> bool:
        """Whether the command, which has exited, left something running."""
        rest = self._child.output.pipe.take()
        self.capture.add(rest or b"")
        if rest == b"" and not self._child.alive():
            return False
        await asyncio.sleep(0.01)
        return await asyncio.to_thread(any, marked_processes(*self._child.mark))

    async def monitor(self, changed: Callable[[], None]) -> None:
        """Keeps the job's output and links up to date until its last process ends."""
        tasks = [asyncio.create_task(self._drain(changed)), asyncio.create_task(self._poll_ports(changed))]
        try:
            await self._child.wait()
            while await self.left_processes():
                await asyncio.wait(tasks[1:])
                await asyncio.sleep(0.1)
        finally:
            for task in tasks:
                task.cancel()
            self.finish()

    async def finish_within(self, seconds: float) -> bool:
        """Waits for the command, then stops all its processes. Returns False if it timed out."""
        try:
            async with asyncio.timeout(seconds):
                await self.follow(lambda _: None)
        except TimeoutError:
            return False
        finally:
            await self.stop()
        return True

    async def stop(self) -> None:
        if self.running:
            self.stopped = True
            try:
                await self._child.stop()
            finally:
                self.finish()

    def finish(self) -> None:
        self.capture.add(self._child.output.pipe.take() or b"")
        self.running = False
        self._child.close()
        self._keep_ports(set())

    async def _drain(self, changed: Callable[[], None]) -> None:
        pipe = self._child.output.pipe
        while (data := pipe.take()) != b"":
            if data:
                self.capture.add(data)
                changed()
            await pipe.ready()

    async def _poll_ports(self, changed: Callable[[], None]) -> None:
        """Exposes the ports on which the job listens, and returns when it has no process left."""
        pause = 0.1
        while processes := await asyncio.to_thread(lambda: list(marked_processes(*self._child.mark))):
            ports = await asyncio.to_thread(listening_ports, processes)
            if self.running and ports != self.ports.keys():
                self._keep_ports(ports)
                for port in ports - self.ports.keys():
                    with suppress(OSError, RolltopError):
                        self.ports[port] = await self._exposer.expose(port) if self._exposer else port
                changed()
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, _SLOWEST_POLL)

    def _keep_ports(self, ports: set[int]) -> None:
        for port in self.ports.keys() - ports:
            del self.ports[port]
            if self._exposer:
                self._exposer.withdraw(port)


class JobList:
    """The background jobs of one session, oldest first."""

    def __init__(self) -> None:
        self._jobs: dict[int, Job] = {}
        self._last_id = 0
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._listeners: list[Callable[[], None]] = []
        self._timer: asyncio.TimerHandle | None = None

    def __iter__(self) -> Iterator[Job]:
        return iter(list(self._jobs.values()))

    def get(self, id: int) -> Job | None:
        return self._jobs.get(id)

    def subscribe(self, listener: Callable[[], None]) -> Callable[[], None]:
        """Calls `listener` when a job starts, prints, gains a link or ends, ten times a second at most.

        Returns the function that unsubscribes.
        """
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def number_after(self, id: int) -> None:
        """Keeps new jobs from getting the numbers up to `id`, which an earlier process gave out."""
        self._last_id = max(self._last_id, id)

    def add(self, job: Job) -> None:
        job.id = self._last_id = self._last_id + 1
        for old in [old for old in self if not old.running][:-_KEPT_ENDED]:
            del self._jobs[old.id], self._tasks[old.id]
        self._jobs[job.id] = job
        self._tasks[job.id] = asyncio.create_task(job.monitor(self._changed))
        self._tasks[job.id].add_done_callback(lambda task: self._changed())
        self._changed()

    async def wait(self, job: Job, seconds: float) -> None:
        """Returns when the job ends, or the time is up."""
        await asyncio.wait([self._tasks[job.id]], timeout=seconds)

    async def stop(self, id: int) -> None:
        if job := self.get(id):
            await job.stop()
            self._tasks[id].cancel()
            await self.wait(job, 1)

    async def stop_all(self) -> None:
        await asyncio.gather(*(self.stop(job.id) for job in self if job.running))
        if self._timer:  # a moment later, the listeners' windows may be gone
            self._timer.cancel()
            self._notify()

    def _changed(self) -> None:
        if self._listeners and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_NOTIFY_SECONDS, self._notify)

    def _notify(self) -> None:
        self._timer = None
        for listener in list(self._listeners):
            listener()
