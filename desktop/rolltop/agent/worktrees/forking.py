"""Copies a session's conversation into a new session, which can run beside it."""

import os

from msgspec.structs import replace

from rolltop.agent.titles.from_prompt import title_from
from rolltop.core.entries import Entry, Notice, ToolResult, Unreadable, User
from rolltop.core.text import one_line
from rolltop.store.importer import SessionImporter, WriteThrottle
from rolltop.store.sessions import SessionRecord, new_record
from rolltop.store.store import Store


def copy_session(store: Store, source: SessionRecord, head: int, workspace: str) -> SessionRecord:
    """Copies the entries up to `head` with their ids, by which they name each other. Call it from a worker thread."""
    title = f"Fork of {one_line(source.title or title_from(source.prompt), 150)}"
    record = replace(new_record(workspace), title=title, mode=source.mode)
    _copy_log(store, source, head, record)
    return store.sessions.find(record.id)


def _copy_log(store: Store, source: SessionRecord, head: int, record: SessionRecord) -> None:
    log, writer = store.log(source.id), SessionImporter(store, record, WriteThrottle(store.database))
    try:
        for id in range(1, head + 1):
            entry = log.entry(id) or Entry(id, id - 1, source.created, Unreadable(fault=f"Entry {id} was lost."))
            for image in entry.body.images if isinstance(entry.body, User | ToolResult | Notice) else ():
                writer.blobs.put(writer.blobs.get(image.blob))
            writer.append(_with_own_subagent(store, _relocated(entry, source.workspace, record.workspace), record))
        writer.finish(head, "")
        store.database.change("UPDATE sessions SET updated = created WHERE id = ?", [record.id])
    finally:
        writer.release()


def _with_own_subagent(store: Store, entry: Entry, owner: SessionRecord) -> Entry:
    """A sub-agent's log is exported and deleted with its owner, so a copy needs one of its own."""
    body = entry.body
    if not (isinstance(body, ToolResult) and body.session and (source := store.sessions.get(body.session))):
        return entry
    record = replace(new_record(owner.workspace), owner=owner.id)
    _copy_log(store, source, source.head, record)
    return replace(entry, body=replace(body, session=record.id))


def _relocated(entry: Entry, old: str, new: str) -> Entry:
    """Makes the files that the model has read those of the new folder, or it would be told of changes in the old."""
    if not (isinstance(body := entry.body, ToolResult | Notice) and body.versions):
        return entry
    versions = {
        new + path[len(old) :] if path.startswith(old + os.sep) else path: v for path, v in body.versions.items()
    }
    return replace(entry, body=replace(body, versions=versions))
