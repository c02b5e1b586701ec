"""Lists the changed files of a scope, and then reads them a few at a time, from checkpoints or from git."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from rolltop.agent.review.comparing import TOO_LARGE, compared, join_notes, read_disk, staging_of, unshown
from rolltop.agent.review.files import Comparison, ListedFile, Scope, Staging
from rolltop.agent.rewind.agent_changes import UNATTRIBUTED
from rolltop.agent.session import Session
from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.workspace.checkpoints.checkpointer import Checkpointer
from rolltop.workspace.checkpoints.diffs import kind_of_change, label, remark_on, saved_bytes, why_unshown
from rolltop.workspace.checkpoints.large_files import LARGE
from rolltop.workspace.checkpoints.snapshot_store import checkpoint_errors
from rolltop.workspace.checkpoints.states import PathChange, PathState, status_of
from rolltop.workspace.files.versions import Stamp, stamp_of
from rolltop.workspace.git.repository import GITLINK, repository_of
from rolltop.workspace.review.repository_files import Difference, RepositoryFiles, StatusEntry
from rolltop.workspace.user_git import UserGit
from rolltop.workspace.worktrees.records import worktree_of

MOST_FILES = 5000
_LINK = "120000"
Status = Mapping[str, StatusEntry]


class Listing(Record, frozen=True):
    """`more` files were left out. A scope of git has its `status`, and the `commit` of its `base`."""

    files: list[ListedFile]
    more: int = 0
    base: str = ""
    commit: str = ""
    status: Status | None = None


class ReviewReader:
    """Reads a session's changes. Nothing here changes a file or blocks the event loop."""

    def __init__(self, session: Session) -> None:
        if not session.workspace:
            raise RolltopError("A chat has no files to review. Open a folder first.")
        self.session, self.workspace, self.root = session, session.workspace, session.workspace.root
        self.repository: RepositoryFiles | None = None

    @property
    def legacy(self) -> str:
        return self.workspace.settings.legacy_encoding

    async def listing(self, scope: Scope) -> Listing:
        found = await asyncio.to_thread(repository_of, self.root)
        repository = self.repository = RepositoryFiles(UserGit(found, self.session.supervisor)) if found else None
        if not scope.of_git:
            net = await self.session.rewinder.net_changes(scope.turn)
            files = await asyncio.to_thread(lambda: list(map(self._recorded, net[:MOST_FILES])))
            return Listing(files, len(net) - len(files))
        if not repository:
            raise RolltopError("This folder is in no git repository. Choose the session or a turn above.")
        status, (name, base) = await asyncio.gather(repository.status(), self._base(repository, scope))
        different = await repository.differences(base, status)
        files = await asyncio.to_thread(lambda: [self._listed(one, status) for one in different[:MOST_FILES]])
        return Listing(files, len(different) - len(files), name, base, status)

    async def compare(self, files: Sequence[ListedFile]) -> list[Comparison]:
        """The files are of one listing."""
        if files[0].recorded:
            checkpointer = await self.session.rewinder.checkpointer()
            return await asyncio.to_thread(lambda: [self._from_checkpoints(checkpointer, file) for file in files])
        assert self.repository
        names = [self.name_of(file.path) for file in files]
        blobs, filtered, disks = await asyncio.gather(
            self.repository.contents(file.base for file in files if file.base),
            self.repository.filtered(names),
            asyncio.to_thread(lambda: [read_disk(self.root, file) for file in files]),
        )
        converted = await self.repository.converted(
            {name: data for name, (_, data) in zip(names, disks, strict=True) if data}
        )

        def compare(file: ListedFile, name: str, disk: tuple[PathState | None, bytes | None]) -> Comparison:
            (now, new), old = disk, blobs.get(file.base.id) if file.base else None
            if why := _why_unshown(file, now, old, new, name in filtered):
                return unshown(file, now, why)
            note = self._remark(file, now, old == new)
            return compared(unshown(file, now, note), old, new, new, self.legacy, name in converted)

        return await asyncio.to_thread(lambda: list(map(compare, files, names, disks)))

    def entries_of(self, file: ListedFile, status: Status) -> dict[str, StatusEntry]:
        return {name: status[name] for name in self.names_of(file) if name in status}

    async def stagings(self, files: Sequence[Comparison], status: Status) -> list[Staging]:
        entries = [self.entries_of(file.listed, status) for file in files]
        if not self.repository or not any(entries):
            return [Staging({}) for _ in files]
        sides = {  # HEAD has a renamed file under its earlier name
            name: (entry.head or next((other.head for other in known.values() if other.head), None), entry.index)
            for file, known in zip(files, entries, strict=True)
            if file.current and (entry := known.get(name := self.name_of(file.listed.path))) and not entry.conflict
        }
        with_crlf = {
            name: file.current.spliced([])
            for file in files
            if file.current and (name := self.name_of(file.listed.path)) in sides and "\r" in "".join(file.current.raw)
        }
        blobs, filtered, converted = await asyncio.gather(
            self.repository.contents(blob for pair in sides.values() for blob in pair if blob and blob.mode != _LINK),
            self.repository.filtered(sides),
            self.repository.converted(with_crlf),
        )

        def staging(file: Comparison, known: dict[str, StatusEntry]) -> Staging:
            name = self.name_of(file.listed.path)
            pair = sides[name] if name in sides and name not in filtered else (None, None)
            head, index = (blobs.get(blob.id) if blob else None for blob in pair)
            return staging_of(file, known, head, index, name in converted)

        return await asyncio.to_thread(lambda: list(map(staging, files, entries)))

    def name_of(self, path: str) -> str:
        """Git's name for a path, or nothing if it is in no repository."""
        if not self.repository:
            return ""
        if self.repository.top == self.root and not os.path.isabs(path):  # noqa: PTH117 (a Path is slow)
            return path
        whole, top = self.root / path, self.repository.top
        return whole.relative_to(top).as_posix() if whole.is_relative_to(top) else ""

    def names_of(self, file: ListedFile) -> list[str]:
        return [name for path in (file.path, file.was) if path and (name := self.name_of(path))]

    def stamp_of(self, path: str) -> Stamp:
        status = status_of(os.path.join(self.root, path))  # noqa: PTH118 (a Path is slow)
        return stamp_of(status) if status else ()

    async def _base(self, repository: RepositoryFiles, scope: Scope) -> tuple[str, str]:
        if scope.kind == "uncommitted":
            return "", await repository.git.commit_of("HEAD")
        worktree = await asyncio.to_thread(worktree_of, self.workspace.home, str(self.root))
        return await repository.base(scope.base or (worktree.base if worktree else ""))

    def _recorded(self, change: PathChange) -> ListedFile:
        return ListedFile(change.path, label(change.path), kind_of_change(change), self.stamp_of(change.path), change)

    def _listed(self, one: Difference, status: Status) -> ListedFile:
        path, was = self._path_of(one.name), one.was and self._path_of(one.was)
        shown = label(Path(os.path.relpath(path, self.root)).as_posix() if os.path.isabs(path) else path)  # noqa: PTH117
        facts = self.stamp_of(path), None, one.base, was, one.name in status and status[one.name].conflict
        if was:
            return ListedFile(path, shown, "renamed", *facts)
        return ListedFile(path, shown, "deleted" if not one.exists else "modified" if one.base else "created", *facts)

    def _path_of(self, name: str) -> str:
        assert self.repository
        if self.repository.top == self.root:
            return name
        whole = self.repository.top / name
        return (whole.relative_to(self.root) if whole.is_relative_to(self.root) else whole).as_posix()

    def _from_checkpoints(self, checkpointer: Checkpointer, file: ListedFile) -> Comparison:
        assert file.recorded
        change, (now, disk) = file.recorded, read_disk(self.root, file)
        sides = [state for state in (change.before, change.after) if state]
        doubt = UNATTRIBUTED * (change.origin == "unknown")
        if why := why_unshown(sides, any(state.size > LARGE for state in sides), False):
            return unshown(file, now, join_notes(doubt, why))
        with checkpoint_errors(checkpointer.folder):
            try:
                old, new = (saved_bytes(checkpointer.store, state) for state in (change.before, change.after))
            except OSError:
                return unshown(file, now, "Its saved copy is missing")
        return compared(unshown(file, now, join_notes(doubt, remark_on(change))), old, new, disk, self.legacy)

    def _remark(self, file: ListedFile, now: PathState | None, same: bool) -> str:
        mode = now and (_LINK if now.kind == "link" else "100755" if now.mode & 0o100 else "100644")
        remark = ""
        if _LINK in (mode, file.base and file.base.mode):
            remark = "Link"
        elif file.base and mode and mode != file.base.mode and os.name != "nt":
            remark = f"Mode {file.base.mode[3:]} becomes {mode[3:]}"
        elif same and not file.was:
            remark = "It differs only in what is staged or committed"
        renamed = f"Renamed from {label(self.name_of(file.was))}" if file.was else ""
        return join_notes("Has a conflict. Resolve it, and `git add` it" * file.conflict, renamed, remark)


def _why_unshown(file: ListedFile, now: PathState | None, old: bytes | None, new: bytes | None, filtered: bool) -> str:
    if (file.base and file.base.mode == GITLINK) or (now and now.kind == "folder" and file.change != "deleted"):
        return "A repository of its own"
    if filtered:
        return "Git stores this file through a filter, so its lines are not compared"
    if (file.base and old is None) or (now and now.size > LARGE):
        return TOO_LARGE
    return "Cannot be read" if now and now.kind != "folder" and new is None else ""
