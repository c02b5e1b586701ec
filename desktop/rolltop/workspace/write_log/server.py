"""The write log's process: hears the paused calls of a session's commands, saves their paths, and lets them go on.

It is a process of its own because every writing command waits on it, and a busy thread would triple that wait.
"""

import sys

assert sys.platform == "linux"
# ruff: noqa: E402

import errno
import os
import select
import socket
import sqlite3
import struct
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

from rolltop.workspace.checkpoints.recorder import Recorder
from rolltop.workspace.checkpoints.snapshot_store import CheckpointError, SnapshotStore
from rolltop.workspace.denied import PROTECTED_NAMES, DeniedPaths
from rolltop.workspace.write_log import messages, seccomp
from rolltop.workspace.write_log.effects import Effects
from rolltop.workspace.write_log.messages import Adopt, Begin, Checkpoint, Checkpointed, Created
from rolltop.workspace.write_log.paths import CURRENT_FOLDER, PathResolver, read_memory

_BEAT_SECONDS = 0.1
_MOST_REFUSALS = 10
_RENAME_NOREPLACE, _RENAME_EXCHANGE = 1, 2
# A path that cannot be followed for one of these reasons makes the call itself fail.
_CALL_FAILS = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.EFAULT, errno.ESRCH)
_FAILURES = (OSError, CheckpointError, sqlite3.Error)


class WriteLogServer:
    def __init__(self, control: socket.socket, root: Path, lease: Path, private: list[Path]) -> None:
        self._control, self._lease = control, lease
        self._store = SnapshotStore(lease.parent)
        self._recorder = Recorder(root, self._store, lease.name)
        self._effects = Effects(root, self._recorder, private)
        self._resolver = PathResolver(root)
        self._listeners: dict[int, Adopt] = {}
        self._refused: dict[str, str] = {}
        self._deny: tuple[str, ...] = ()
        self._denied = DeniedPaths(root)
        self._denied.rules = lambda: self._deny
        self._last_beat = 0.0
        self._poll = select.poll()
        self._poll.register(control, select.POLLIN)
        if self._effects.others.queue >= 0:
            self._poll.register(self._effects.others.queue, select.POLLIN)

    def serve(self) -> None:
        """Returns when Rolltop closes the connection, or dies."""
        control = self._control.fileno()
        while True:
            ready = dict(self._poll.poll(1000 * _BEAT_SECONDS if self._recorder.saved else None))
            if control in ready:  # first, since it may name the moment of the calls that wait
                if not self._obey():
                    return
                continue
            if self._effects.others.queue in ready:
                with suppress(*_FAILURES):
                    self._recorder.notice_others()
            for listener in ready.keys() & self._listeners.keys():
                if not ready[listener] & select.POLLIN:
                    self._drop(listener)
                elif call := seccomp.receive(listener):
                    seccomp.resume(listener, call, self._save_for(call, self._listeners[listener]))
            self._beat()

    def wind_down(self) -> None:
        """Closing a listener fails its command's writes, so those of a daemon outside the sandbox are waved through."""
        for source in (self._control.fileno(), self._effects.others.queue):
            with suppress(KeyError, ValueError):
                self._poll.unregister(source)
        for listener in [listener for listener, command in self._listeners.items() if command.sandboxed]:
            self._drop(listener)
        self._store.close()
        self._control.close()
        while self._listeners:
            for listener, events in self._poll.poll():
                if not events & select.POLLIN:
                    self._drop(listener)
                elif call := seccomp.receive(listener):
                    seccomp.resume(listener, call)

    def _obey(self) -> bool:
        try:
            data, descriptors, *_ = socket.recv_fds(self._control, messages.LONGEST, 1)
        except ConnectionError:
            return False
        match data and messages.requests.decode(data):
            case Adopt() as command if descriptors:
                self._listeners[descriptors[0]] = command
                self._poll.register(descriptors[0], select.POLLIN)
                seccomp.wake_on_same_cpu(descriptors[0])
            case Begin(moment, deny):
                self._effects.moment, self._deny = moment, deny
            case Checkpoint() as request:
                self._send(self._checkpoint(request))
        return bool(data)

    def _checkpoint(self, request: Checkpoint) -> Checkpointed:
        refused, self._refused = dict(islice(self._refused.items(), _MOST_REFUSALS)), {}
        try:
            return Checkpointed(self._effects.checkpoint(request.moment, request.jobs, request.thorough), refused)
        except _FAILURES as error:
            return Checkpointed(refused=refused, error=str(error))

    def _save_for(self, call: seccomp.PausedCall, command: Adopt) -> int:
        """Returns the error that the call must fail with, or 0."""
        paths: list[str | None] = []
        try:
            flags = self._flags(call)
            if call.syscall.effect == "open" and (flags & seccomp.NAMELESS_FLAGS or not flags & seccomp.WRITE_FLAGS):
                return 0
            paths = self._paths(call, flags)
            if any(paths):
                self._effects.begin(command.command, call.thread)
                self._apply(call.syscall.effect, paths, flags)
        except _FAILURES as error:
            code = error.errno or errno.EIO if isinstance(error, OSError) else errno.ENOSPC
            if not paths and (code in _CALL_FAILS or not command.sandboxed):
                return 0
            if path := next(filter(None, paths), None):
                why = (
                    "no room to save it for undo"
                    if isinstance(error, CheckpointError)
                    else getattr(error, "strerror", error)
                )
                self._refused[os.fsencode(path[-200:]).decode(errors="replace")] = str(why)
            return code
        return 0

    def _flags(self, call: seccomp.PausedCall) -> int:
        if call.syscall is seccomp.OPENAT2:
            return int(struct.unpack_from("Q", read_memory(call.thread, call.arguments[2]))[0])
        if call.syscall is seccomp.CREAT:
            return os.O_CREAT
        return 0 if call.syscall.flags is None else call.arguments[call.syscall.flags]

    def _paths(self, call: seccomp.PausedCall, flags: int) -> list[str | None]:
        follow = call.syscall.effect in ("open", "truncate", "chmod") and not flags & (os.O_EXCL | os.O_NOFOLLOW)
        paths: list[str | None] = []
        for folder, text in call.syscall.paths:
            descriptor = CURRENT_FOLDER if folder is None else ((call.arguments[folder] + 2**31) % 2**32) - 2**31
            path = b"" if text is None else read_memory(call.thread, call.arguments[text]).value
            paths.append(
                None if path == b"/dev/null" else self._resolver.resolve(call.thread, descriptor, path, follow)
            )
        return paths

    def _apply(self, effect: seccomp.Effect, paths: list[str | None], flags: int) -> None:
        only_new = effect == "create" or (effect == "open" and flags & os.O_CREAT and flags & os.O_EXCL)
        for path in filter(None, paths) if self._deny else ():  # mounts can cover only the paths that exist
            if only_new and os.path.lexists(self._recorder.absolute(path)):
                continue  # it must fail with EEXIST, which bubblewrap and `mkdir -p` go by
            if rule := self._denied.writing(Path(self._recorder.absolute(path))):
                raise OSError(errno.EACCES, f"the user's rule {rule} denies it")
        last = paths[-1]
        if last and last.endswith(PROTECTED_NAMES) and effect != "remove":
            whole = self._recorder.absolute(last)
            if effect == "rename" or not os.path.lexists(whole):
                self._send(Created(os.fsencode(whole)))
        if effect == "open":
            self._effects.open(last, exclusive=bool(flags & os.O_EXCL))
        elif effect == "rename":
            if not (flags & _RENAME_NOREPLACE and last and os.path.lexists(self._recorder.absolute(last))):
                self._effects.rename(paths[0], last, exchange=bool(flags & _RENAME_EXCHANGE))
        else:
            getattr(self._effects, effect)(*paths)

    def _send(self, message: Checkpointed | Created) -> None:
        with suppress(ConnectionError):
            self._control.send(messages.encode(message))

    def _drop(self, listener: int) -> None:
        self._poll.unregister(listener)
        del self._listeners[listener]
        os.close(listener)

    def _beat(self) -> None:
        """After a crash, the last beat tells the commands' changes from the user's later ones."""
        if self._recorder.saved and (now := time.monotonic()) - self._last_beat >= _BEAT_SECONDS / 2:
            self._last_beat = now
            with suppress(OSError):
                os.utime(self._lease)


def main(root: str, lease: str, *private: str) -> None:
    server = WriteLogServer(socket.socket(fileno=0), Path(root), Path(lease), [*map(Path, private)])
    server.serve()
    server.wind_down()


if __name__ == "__main__":
    main(*sys.argv[1:])
