"""Rolltop's own export. Entries name each other by id, in ways known only to each kind, so no id may change."""

import re

import msgspec

from rolltop.agent.exports.jsonl import FORMAT, Blob, Heading, portable
from rolltop.agent.imports.recording import LATEST, Line, OpenGraft, id_for, record_for
from rolltop.core.entries import Entry, Unreadable
from rolltop.core.errors import RolltopError

SAFE_ID = re.compile(r"[0-9a-z]{4,40}")  # it becomes the name of a lock file
LONGEST_GAP = 1000


class OwnReader:
    def __init__(self, first: Line, open_graft: OpenGraft) -> None:
        self._open_graft = open_graft
        heading = msgspec.convert(first, Heading) if "rolltop" in first else Heading(FORMAT, id_for(str(first)))
        if heading.rolltop > FORMAT:
            raise RolltopError("A newer Rolltop wrote this file. Upgrade Rolltop.")
        self._heading = heading
        id = heading.id if SAFE_ID.fullmatch(heading.id) else id_for(heading.id)
        record = record_for(id, heading.workspace, heading.created)
        self._graft = open_graft(msgspec.structs.replace(record, archived=heading.archived, owner=heading.owner))
        self._blobs: list[str] = []
        self._last = 0

    @staticmethod
    def recognises(line: Line) -> bool:
        return "rolltop" in line or line.keys() >= {"id", "parent", "body"} or line.keys() == {"blob", "data"}

    def owns(self, line: Line) -> bool:
        return "rolltop" not in line

    def take(self, line: Line) -> None:
        if "blob" in line:
            self._blobs.append(self._graft.blobs.put(msgspec.convert(line, Blob).data))
        elif "rolltop" not in line:
            self._take_entry(msgspec.convert(line, Entry))

    def finish(self) -> None:
        head = self._heading.head
        self._graft.finish(self._last if head is None else min(head, self._last), self._heading.title)

    def _take_entry(self, entry: Entry) -> None:
        if not (0 <= entry.parent < entry.id and self._last < entry.id <= self._last + LONGEST_GAP):
            raise ValueError(f"Entry {entry.id} cannot follow entry {self._last}")
        if not 0 <= entry.ts <= LATEST:
            raise ValueError("Its time is out of range")
        for id in range(max(self._last, self._graft.last) + 1, entry.id):
            self._graft.append(Entry(id, id - 1, entry.ts, Unreadable(fault=f"Entry {id} was damaged in its file.")))
        self._keep(portable(entry))
        self._last = entry.id

    def _keep(self, entry: Entry) -> None:
        while entry.id <= self._graft.held:
            here = self._graft.log.entry(entry.id)
            if here and portable(here) == entry:
                return
            self._part_ways(entry)
        self._graft.append(entry)

    def _part_ways(self, entry: Entry) -> None:
        """The session went on differently here, so the file's version becomes a session of its own."""
        old = self._graft
        id = id_for(f"{old.record.id} {msgspec.json.encode(entry).decode()}")
        self._graft = self._open_graft(msgspec.structs.replace(old.record, id=id))
        for digest in self._blobs:
            self._graft.blobs.put(old.blobs.get(digest))
        for shared in map(old.log.entry, range(self._graft.last + 1, entry.id)):
            if shared:
                self._graft.append(portable(shared))
