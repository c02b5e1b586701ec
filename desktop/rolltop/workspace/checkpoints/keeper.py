"""One session's checkpoints. Every call but `current`, `open_command`, `beat` and `close_quietly` blocks."""

import os
import sys
import threading
from collections.abc import Container, Iterable, Sequence
from pathlib import Path

import msgspec

from rolltop.core.home import Home
from rolltop.workspace.checkpoints import scope
from rolltop.workspace.checkpoints.scanner import Scanner
from rolltop.workspace.checkpoints.spans import Seat, Span, clear, seats
from rolltop.workspace.checkpoints.states import Change, State, is_folder, look
from rolltop.workspace.checkpoints.undo import carry_out, state_now
from rolltop.workspace.checkpoints.vault import Vault, entrance, explained, vault_folder


class Keeper:
    """A change is the session's if it happens while one of its spans is open. All others are the user's."""

    def __init__(self, root: Path, home: Home, session: str, room: int) -> None:
        self.root, self._home, self._session, self._room = root, home, session, room
        self.folder = vault_folder(home, root)
        with explained(self.folder), entrance(self.folder):
            self.vault = Vault(self.folder)
            self.seat = Seat(self.folder)
        self._rescues: list[Seat] = []
        self._scanning = threading.Lock()
        self._closing = threading.Event()
        self._scanner: Scanner | None = None

    def current(self) -> bool:
        """Whether `scan` would find nothing."""
        return self._scanner is not None and not self._scanning.locked() and self._scanner.current()

    def scan(self, ending: bool = False) -> None:
        with self._scanning, explained(self.folder):
            deserted = [(seat, span) for seat, span, alive in seats(self.folder, self.seat) if not alive]
            if self._scanner is None:
                self._scanner = Scanner(self.root, self._home, self.vault, self._room, self._commands, self._closing)
            self._scanner.scan(ending)
            if self._scanner.behind():  # what the user saved during a long scan is not the next command's work
                self._scanner.scan(ending)
            for seat, span in deserted:
                if span and span.before:
                    self._book(span)
                clear(seat)

    def scan_ahead(self) -> None:
        """A folder that is no repository may be all of someone's documents, so it is first copied when it must be."""
        with explained(self.folder):
            worthwhile = self.vault.has_picture() or (self.root / ".git").exists()
        if worthwhile and not self.seat.span:
            self.scan()

    def recover(self) -> None:
        """Books what a tool had done when its process died."""
        with explained(self.folder):
            crashed = any(span and not alive for _, span, alive in seats(self.folder, self.seat))
        if crashed:
            self.scan()

    def open_command(self, at: int) -> None:
        """Call it right after `scan`, or when `current`."""
        with explained(self.folder):
            self.seat.show(Span(self._session, at))

    def open_write(self, at: int, path: Path) -> None:
        """Saves just that file, wherever it is, and needs no scan."""
        self.recover()
        real = Path(os.path.realpath(path))
        with explained(self.folder):
            self._save(self.seat, at, [real, *(above for above in real.parents if not above.exists())])

    def rescue(self, doomed: Sequence[Path]) -> None:
        """Saves what the open command may delete of dependency and build folders, which no scan looks into."""
        if not doomed:
            return
        with self._scanning, explained(self.folder):
            tops = scope.overlap(doomed, self._left_out(scope.REBUILT))
            if (span := self.seat.span) and (paths := scope.rescuable(self.root, tops, self._room)[0]):
                self._rescues.append(Seat(self.folder))
                self._save(self._rescues[-1], span.at, map(Path, paths))

    def crowded_out(self, paths: Sequence[Path]) -> Path | None:
        """Something at or under these paths for which the checkpoints had no room."""
        if not self.current():
            self.scan()
        with explained(self.folder):
            return next(scope.overlap(paths, self._left_out(scope.BEYOND)), None)

    def beat(self) -> None:
        for seat in (self.seat, *self._rescues):
            seat.beat()

    def close_quietly(self) -> bool:
        """Closes the span of a command that certainly changed nothing."""
        if self.seat.span and not self.seat.span.before and not self._rescues and self.current():
            with explained(self.folder):
                self.seat.show(None)
        return self.seat.span is None

    def close_span(self, ending: bool = True) -> None:
        """Unless `ending`, a job goes on, and a span is opened for it at once."""
        with explained(self.folder):
            try:
                if self.seat.span and self.seat.span.before:
                    self._book(self.seat.span)
                else:
                    self.scan(ending)
                with self._scanning:
                    while ending and self._rescues:
                        self._book_rescue()
                    self.seat.show(None)
            except BaseException:
                self._desert()
                raise

    def changes(self, since: int) -> list[Change]:
        self.recover()
        with explained(self.folder):
            return self.vault.changes(self._session, since)

    def as_left(self, paths: Iterable[str], entries: Container[int]) -> set[str]:
        """Those of these absolute paths that are as a call made at one of `entries` left them."""
        with explained(self.folder):
            last = {path: self.vault.last_change(self._session, self._name_of(Path(path))) for path in paths}
        own = {path: change for path, change in last.items() if change and not change.undo and change.at in entries}
        return {path for path, change in own.items() if state_now(self.root, path, change.after) == change.after}

    def undo(self, at: int, steps: Iterable[Change]) -> dict[str, str]:
        """First saves what it replaces, so that it can be undone in turn. Returns the reason for each failure."""
        saved, failures = [], {}
        with explained(self.folder):
            with self.vault.transaction():
                for step in steps:
                    now = step.before and look(self.root / step.path, self.vault.keep, sys.maxsize)
                    if now == step.before or (step.before and step.before.kind == "out"):
                        saved.append(msgspec.structs.replace(step, before=now, at=at, undo=True))
                    else:
                        failures[step.path] = "it was changed a moment ago"
                self.vault.record(self._session, saved)
            return failures | carry_out(self.root, saved, self.vault)

    def _left_out(self, reason: str) -> set[Path]:
        return {self.root / name for name, why in self.vault.left_out().items() if why == reason}

    def _name_of(self, path: Path) -> str:
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def close(self) -> None:
        self._closing.set()
        with self._scanning:
            if self._scanner:
                self._scanner.close()
            self.vault.close()
            for seat in (self.seat, *self._rescues):
                seat.leave()

    def _desert(self) -> None:
        """Leaves the span to be booked later, like that of a crash, when the disk has room again."""
        deserted, self.seat, self._rescues = [self.seat, *self._rescues], Seat(self.folder), []
        for seat in deserted:
            seat.leave()

    def _copy(self, path: Path) -> State | None:
        return look(path, self.vault.keep_sparingly, sys.maxsize)

    def _save(self, seat: Seat, at: int, paths: Iterable[Path]) -> None:
        with self.vault.transaction():
            before = [(os.fsencode(self._name_of(path)), self._copy(path)) for path in paths]
            seat.show(Span(self._session, at, tuple(before)))

    def _book_rescue(self) -> None:
        if span := self._rescues[0].span:
            self._book(span)
        self._rescues[0].show(None)
        self._rescues.pop(0).leave()

    def _book(self, span: Span) -> None:
        with self.vault.transaction():
            for name, before in ((os.fsdecode(name), before) for name, before in span.before):
                if (after := self._copy(self.root / name)) != before:
                    if is_folder(before):  # a scan has booked it as the loss of something that was left out
                        self.vault.strike(span.session, name, span.at)
                    self.vault.record(span.session, [Change(name, before, span.left(self.root / name, after), span.at)])

    def _commands(self) -> list[Span]:
        spans = [self.seat.span, *(span for _, span, _ in seats(self.folder, self.seat))]
        return [span for span in spans if span and not span.before]
