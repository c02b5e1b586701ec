"""Tells the model what hooks, such as a formatter, have changed in the files that it knows."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from rolltop.agent.gate.paths import PathPolicy
from rolltop.agent.rewind.changed_files import unread_versions
from rolltop.core.entries import Notice
from rolltop.core.text import first_few
from rolltop.workspace.files.diffing import file_diff
from rolltop.workspace.files.versions import digest, file_stamp
from rolltop.workspace.workspace import Workspace

_LONGEST_PATCHES = 6000  # characters; past that, reading the file again costs no more
_LARGEST = 1 << 20


class FilesBeforeHooks:
    """The files that the model has read (`known`) or just `edited`, as they are now. Use it in a worker thread."""

    def __init__(self, workspace: Workspace, known: Mapping[str, str], edited: Collection[str]) -> None:
        self._workspace, self._known = workspace, dict(known)
        self._contents = {path: _content(path) for path in edited}
        self._stamps = {path: file_stamp(path) for path in (*known, *edited)}

    def notice(self) -> Notice | None:
        """A small change is shown. The model then knows the new version, and can go on editing without a read."""
        workspace, room = self._workspace, _LONGEST_PATCHES
        parts, labels, versions, unread = [], [], {}, []
        # An edited file is compared whatever its stamp, which is too coarse for a change just after the edit.
        for path in (p for p, stamp in self._stamps.items() if self._contents.get(p) or file_stamp(p) != stamp):
            before, after, label = self._contents.get(path), _content(path), workspace.label(Path(path))
            if after is not None and (after == before or digest(after) == self._known.get(path)):
                continue
            labels.append(label)
            patch = self._patch(Path(path), before, after) if before is not None and after is not None else ""
            if before is not None and after is not None and 0 < len(patch) <= room:
                room -= len(patch)
                parts.append(f"[A hook then changed {label}:]\n{patch.rstrip()}")
                if self._known.get(path) == digest(before):
                    versions[path] = digest(after)
            else:
                unread.append(Path(path))
        if unread:
            names = first_few([workspace.label(path) for path in unread])
            parts.append(f"[A hook changed {names}. Read again before you edit or rely on them.]")
        title, told = f"A hook changed {first_few(labels, 3)}", unread_versions(unread, self._known)
        return (
            Notice(text="\n".join(parts), topic="hook", title=title, versions=versions, unread=told) if labels else None
        )

    def _patch(self, path: Path, before: bytes, after: bytes) -> str:
        workspace = self._workspace
        if PathPolicy(workspace).why_ask_to_read(path) or workspace.denied.reading(path):
            return ""
        workspace.masks.learn_file(path)
        diff = file_diff(workspace.label(path), before, after, workspace.settings.legacy_encoding)
        return "" if diff.note else workspace.masks.apply_to_diff(diff).patch


def _content(path: str) -> bytes | None:
    with suppress(OSError):
        if (file := Path(path)).is_file() and file.stat().st_size <= _LARGEST:
            return file.read_bytes()
    return None
