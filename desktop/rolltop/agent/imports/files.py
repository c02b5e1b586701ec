"""Reads files of recorded sessions into the store."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from rolltop.agent.imports.chat import ChatReader
from rolltop.agent.imports.claude import ClaudeReader
from rolltop.agent.imports.codex import CodexReader
from rolltop.agent.imports.lines import TOO_LONG, Lines, parse
from rolltop.agent.imports.own import OwnReader
from rolltop.agent.imports.pi import PiReader
from rolltop.agent.imports.recording import Line, Reader
from rolltop.agent.imports.sources import files_in, size_of
from rolltop.core.errors import RolltopError
from rolltop.core.text import counted
from rolltop.store.database import StoreError
from rolltop.store.graft import Graft, Pace
from rolltop.store.locks import SessionBusyError
from rolltop.store.sessions import SessionRecord
from rolltop.store.store import Store

READERS: tuple[type[Reader], ...] = (OwnReader, ChatReader, CodexReader, PiReader, ClaudeReader)
UNKNOWN = "It is not a session of Claude Code, Codex, pi or Rolltop, with a JSON object on each line"
LINES_TO_RECOGNISE = 100
MOST_PROBLEMS = 200
PROGRESS_SECONDS = 0.1


@dataclass
class Tally:
    """Sessions by id. `problems` holds the first of the `faults`, each a sentence that names its file and line."""

    new: list[str] = field(default_factory=list)
    grown: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    faults: int = 0
    cancelled: bool = False

    def summary(self) -> str:
        clauses = [f"Imported {counted(len(self.new), 'session')}"]
        clauses += [f"added to {len(self.grown):,}"] * bool(self.grown)
        clauses += [f"{len(self.known):,} already here"] * bool(self.known)
        return "; ".join(clauses) + "."


class Import:
    """`run` blocks, and calls `progress` on its thread with the share that is done. Any thread may `cancel`."""

    def __init__(self, store: Store, paths: Iterable[Path], progress: Callable[[float], None] = lambda _: None) -> None:
        self._store, self._paths, self._progress = store, paths, progress
        self._cancelled = threading.Event()
        self._tally = Tally()
        self._reader: Reader | None = None
        self._graft: Graft | None = None
        self._done = self._total = 0
        self._told = 0.0

    def cancel(self) -> None:
        """What is in stays in, and the same import carries on from there."""
        self._cancelled.set()

    def run(self) -> Tally:
        """Raises only if the store fails."""
        self._pace = Pace(self._store.database)
        files = {path: size_of(path) for path in files_in(self._paths)}
        self._total = sum(files.values())
        for path, size in files.items():
            if not self._cancelled.is_set():
                self._import(path)
                self._done += size
        self._tally.cancelled = self._cancelled.is_set()
        return self._tally

    def _import(self, path: Path) -> None:
        try:
            self._read(Lines(path))
        except RolltopError as error:
            if isinstance(error, StoreError) and not isinstance(error, SessionBusyError):
                raise
            self._report(str(error) if str(path) in str(error) else f"{path}: {error}")
        finally:
            self._reader = None
            self._release()

    def _read(self, lines: Lines) -> None:
        early: list[tuple[int, str]] = []  # faults before the format is known; a file of another kind gets one message
        recognised = False
        for number, text in self._numbered(lines):
            try:
                self._take(parse(text))
                recognised = True
            except (ValueError, RecursionError, msgspec.MsgspecError) as error:
                early.append((number, "It is nested too deeply" if isinstance(error, RecursionError) else str(error)))
            while early and (recognised or text is None):
                self._report("{}, line {}: {}.".format(lines.path, *early.pop(0)))
            if len(early) >= LINES_TO_RECOGNISE:
                break
        if early:
            self._report(f"{lines.path}: {UNKNOWN}. Line {early[0][0]}: {early[0][1]}.")
        if self._reader and not self._cancelled.is_set():
            self._reader.finish()

    def _numbered(self, lines: Lines) -> Iterator[tuple[int, str | None]]:
        """A file that breaks off keeps what came before."""
        try:
            for number, text in enumerate(lines, 1):
                if self._cancelled.is_set():
                    return
                if time.monotonic() - self._told > PROGRESS_SECONDS:
                    self._told = time.monotonic()
                    self._progress(min(1, (self._done + lines.position) / max(self._total, 1)))
                if text is None or text.strip():
                    yield number, text
        except RolltopError as error:
            self._report(str(error))

    def _take(self, line: Line) -> None:
        kind = next((kind for kind in READERS if kind.recognises(line)), None)
        if kind and not (isinstance(self._reader, kind) and self._reader.owns(line)):
            reader, self._reader = self._reader, None
            if reader:
                reader.finish()
            self._reader = kind(line, self._open_graft)
        if self._reader is None:
            raise ValueError("It has none of their fields")
        self._reader.take(line)

    def _open_graft(self, record: SessionRecord) -> Graft:
        self._release()
        self._graft = Graft(self._store, record, self._pace)
        return self._graft

    def _release(self) -> None:
        graft, self._graft = self._graft, None
        if graft:
            graft.release()
            if graft.last and not graft.record.owner:
                tally = self._tally
                (tally.known if not graft.added else tally.grown if graft.held else tally.new).append(graft.record.id)

    def _report(self, problem: str) -> None:
        self._tally.faults += 1
        if len(self._tally.problems) < MOST_PROBLEMS:
            self._tally.problems.append(problem)


def lines_of(path: Path) -> Iterator[bytes]:
    for number, line in enumerate(Lines(path), 1):
        if line is None:
            raise RolltopError(f"{path}, line {number}: {TOO_LONG}.")
        yield line.encode(errors="surrogateescape")
