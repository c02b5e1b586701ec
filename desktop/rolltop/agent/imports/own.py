"""Rolltop's own export. Entries name each other by id, in ways known only to each kind, so no id may change."""

import re

import msgspec
from msgspec.structs import replace

from rolltop.agent.exports.jsonl import FORMAT, Blob, Heading, portable
from rolltop.agent.imports.recording import LATEST, Line, OpenGraft, id_for, record_for
from rolltop.core.entries import Entry, ToolResult, Unreadable, User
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
        self._graft = open_graft(replace(record, archived=heading.archived, owner=heading.owner))
        self._blobs: set[str] = set()
        self._last = 0

    @staticmethod
    def recognises(line: Line) -> bool:
        return "rolltop" in line or line.keys() >= {"id", "parent", "body"} or line.keys() == {"blob", "data"}

    def owns(self, line: Line) -> bool:
        return "rolltop" not in line

    def take(self, line: Line) -> None:
        if "blob" in line:
            self._blobs.add(self._graft.blobs.put(msgspec.convert(line, Blob).data))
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
        whole = self._with_known_images(entry)
        self._keep(portable(whole))
        self._last = entry.id
        if whole != entry:
            raise ValueError("Its image is not in the file, so it was kept without")

    def _with_known_images(self, entry: Entry) -> Entry:
        """One that is missing would fail every later request."""
        if not isinstance(entry.body, User | ToolResult):
            return entry
        images = tuple(image for image in entry.body.images if image.blob in self._blobs)
        return replace(entry, body=replace(entry.body, images=images))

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
        self._graft = self._open_graft(replace(old.record, id=id))
        for digest in self._blobs:
            self._graft.blobs.put(old.blobs.get(digest))
        for shared in map(old.log.entry, range(self._graft.last + 1, entry.id)):
            if shared:
                self._graft.append(portable(shared))
