"""Imports Rolltop's own JSONL export. Entries refer to each other by id, so every id is kept."""

import re

import msgspec
from msgspec.structs import replace

from rolltop.agent.transfer.exports.jsonl import FORMAT, LATEST, ExportedBlob, ExportHeader, portable
from rolltop.agent.transfer.imports.reader import JsonObject, OpenWriter, record_for, session_id_for
from rolltop.core.entries import Entry, Notice, ToolResult, Unreadable, User
from rolltop.core.errors import RolltopError

SAFE_ID = re.compile(r"[0-9a-z]{4,40}")  # it becomes the name of a lock file
LONGEST_GAP = 1000


class RolltopReader:
    def __init__(self, first: JsonObject, open_writer: OpenWriter) -> None:
        self._open_writer = open_writer
        header = (
            msgspec.convert(first, ExportHeader)
            if "rolltop" in first
            else ExportHeader(FORMAT, session_id_for(str(first)))
        )
        if header.rolltop > FORMAT:
            raise RolltopError("A newer Rolltop wrote this file. Upgrade Rolltop.")
        self._header = header
        id = header.id if SAFE_ID.fullmatch(header.id) else session_id_for(header.id)
        record = record_for(id, header.workspace, header.created)
        self._writer = open_writer(replace(record, archived=header.archived, owner=header.owner))
        self._blobs: set[str] = set()
        self._last = 0

    @staticmethod
    def recognises(line: JsonObject) -> bool:
        return "rolltop" in line or line.keys() >= {"id", "parent", "body"} or line.keys() == {"blob", "data"}

    def owns(self, line: JsonObject) -> bool:
        return "rolltop" not in line

    def take(self, line: JsonObject) -> None:
        if "blob" in line:
            self._blobs.add(self._writer.blobs.put(msgspec.convert(line, ExportedBlob).data))
        elif "rolltop" not in line:
            self._take_entry(msgspec.convert(line, Entry))

    def finish(self) -> None:
        head = self._header.head
        self._writer.finish(self._last if head is None else min(head, self._last), self._header.title)

    def _take_entry(self, entry: Entry) -> None:
        if not (0 <= entry.parent < entry.id and self._last < entry.id <= self._last + LONGEST_GAP):
            raise ValueError(f"Entry {entry.id} cannot follow entry {self._last}")
        if not 0 <= entry.ts <= LATEST:
            raise ValueError("Its time is out of range")
        for id in range(max(self._last, self._writer.last) + 1, entry.id):
            self._writer.append(Entry(id, id - 1, entry.ts, Unreadable(fault=f"Entry {id} was damaged in its file.")))
        whole = self._with_known_images(entry)
        self._keep(portable(whole))
        self._last = entry.id
        if whole != entry:
            raise ValueError("Its image is not in the file, so it was kept without")

    def _with_known_images(self, entry: Entry) -> Entry:
        """Drops the images that the file lacks, since a missing one would fail every later request."""
        if not isinstance(entry.body, User | ToolResult | Notice):
            return entry
        images = tuple(image for image in entry.body.images if image.blob in self._blobs)
        return replace(entry, body=replace(entry.body, images=images))

    def _keep(self, entry: Entry) -> None:
        while entry.id <= self._writer.held:
            here = self._writer.log.entry(entry.id)
            if here and _without_diffs(portable(here)) == _without_diffs(entry):
                return
            self._diverge(entry)
        self._writer.append(entry)

    def _diverge(self, entry: Entry) -> None:
        """Continues the import in a copy, because the stored session has diverged from the file."""
        old = self._writer
        id = session_id_for(f"{old.record.id} {msgspec.json.encode(entry).decode()}")
        self._writer = self._open_writer(replace(old.record, id=id))
        for digest in self._blobs:
            self._writer.blobs.put(old.blobs.get(digest))
        for shared in map(old.log.entry, range(self._writer.last + 1, entry.id)):
            if shared:
                self._writer.append(portable(shared))


def _without_diffs(entry: Entry) -> Entry:
    """An export masks diffs, so they may differ from those of the same entry in the store."""
    return replace(entry, body=replace(entry.body, diffs=())) if isinstance(entry.body, ToolResult | Notice) else entry
