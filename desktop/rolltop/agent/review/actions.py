"""Reverts and stages what a review shows, and undoes reverts. Each is refused if the file has changed since."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from rolltop.agent.review.comparing import found_on_disk, read_disk, state_on_disk, unshown
from rolltop.agent.review.files import Comparison, Scope, Staging
from rolltop.agent.review.reader import ReviewReader
from rolltop.agent.rewind.replacing import Replacement
from rolltop.core.commands import Revert, UndoRewind
from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.workspace.git.repository import GITLINK, GitError
from rolltop.workspace.review.lines import part
from rolltop.workspace.review.repository_files import Blob


class Reverted(Record, frozen=True):
    """What it takes to undo a revert: its entry in the log, the hunks if it took only some, and the index around it."""

    entry: int
    hunks: tuple[int, ...] = ()
    index_before: dict[str, Blob | None] = {}
    index_after: dict[str, Blob | None] = {}


class ReviewActions:
    def __init__(self, reader: ReviewReader) -> None:
        self._reader, self._session = reader, reader.session

    async def stage(self, file: Comparison, staging: Staging, hunk: int | None, staged: bool) -> None:
        """Stages or unstages a hunk, or else the whole file."""
        repository = self._reader.repository
        assert repository
        await self._require_as_shown(file)
        if (await self._staging_now(file)).entries != staging.entries:
            raise RolltopError(f"What is staged of {file.listed.label} has changed since it was shown. Look again.")
        if hunk is not None:
            await self._stage_changes(file, staging, staging.within(file, hunk), staged)
        elif staged:
            await repository.stage(list(staging.entries))
        else:
            await repository.set_index({name: entry.head for name, entry in staging.entries.items()})

    async def revert(self, scope: Scope, file: Comparison, hunk: int | None) -> Reverted:
        """Reverts a hunk, or else the whole file. What was staged of it leaves the index, so it is not committed."""
        listed = file.listed
        if listed.conflict:
            raise RolltopError(f"{listed.label} has a conflict. Resolve it, and `git add` it, first.")
        hunks = self._hunks_to_revert(file, hunk)
        async with self._session.between_turns():
            await self._require_as_shown(file)
            before: dict[str, Blob | None] = {}
            staging = Staging({})
            with suppress(*[GitError] * bool(listed.recorded)):  # checkpoints work without git
                before, staging = await self._indexed(file), await self._staging_now(file, filters=True)
            if hunks:
                entry = await self._write_hunks(file, hunks, "Reverted a hunk" if hunk is not None else "", back=True)
            elif listed.recorded:
                entry = await self._session.rewinder.rewind(Revert(listed.label, scope.turn))
            else:
                entry = await self._check_out(file)
        await self._follow_in_index(scope, file, staging, hunk)
        return Reverted(entry, hunks, before, await self._indexed(file) if before else {})

    async def undo(self, file: Comparison, done: Reverted) -> None:
        async with self._session.between_turns():
            await self._require_as_shown(file)
            if done.hunks:
                await self._write_hunks(file, done.hunks, "Undid a revert", back=False)
            else:
                await self._session.rewinder.rewind(UndoRewind(done.entry))
        repository = self._reader.repository
        if repository and done.index_before != done.index_after == await self._indexed(file):
            await repository.set_index(done.index_before)

    async def seen_again(self, file: Comparison) -> Comparison:
        """The same two versions of a file, beside what an action has left on disk."""

        def look() -> Comparison:
            listed = replace(file.listed, stamp=self._reader.stamp_of(file.listed.path))
            now, disk = read_disk(self._reader.root, listed)
            fresh = unshown(listed, now, "")
            moved = replace(file, listed=listed, now=now, fingerprint=fresh.fingerprint, state=fresh.state)
            return found_on_disk(moved, disk, self._reader.legacy)

        return await asyncio.to_thread(look)

    def _hunks_to_revert(self, file: Comparison, hunk: int | None) -> tuple[int, ...]:
        """A whole file goes back hunk by hunk only if it is no longer as the agent left it."""
        if hunk is None and not (file.listed.recorded and file.state and file.located):
            return ()
        hunks = range(len(file.hunks)) if hunk is None else [hunk]
        if not file.located or any(file.state_of(one) == "changed" for one in hunks):
            raise RolltopError(f"Those lines of {file.listed.label} were changed again since, so they were left alone.")
        if not (left := tuple(one for one in hunks if not file.state_of(one))):
            raise RolltopError(f"{file.listed.label} has no change to revert.")
        return left

    async def _require_as_shown(self, file: Comparison) -> None:
        if await asyncio.to_thread(state_on_disk, self._reader.root, file.listed) != file.now:
            raise RolltopError(f"{file.listed.label} has changed since it was shown, so nothing was done. Look again.")

    async def _indexed(self, file: Comparison) -> dict[str, Blob | None]:
        repository, names = self._reader.repository, self._reader.names_of(file.listed)
        return await repository.indexed(names) if repository and names else {}

    async def _staging_now(self, file: Comparison, filters: bool = False) -> Staging:
        repository, names = self._reader.repository, self._reader.names_of(file.listed)
        status = await repository.status(names, filters) if repository and names else {}
        return (await self._reader.stagings([file], status))[0]

    async def _stage_changes(self, file: Comparison, staging: Staging, numbers: Sequence[int], staged: bool) -> None:
        assert staging.head and staging.index and staging.disk and self._reader.repository
        edits = []
        for number in numbers:
            change, place = staging.changes[number], staging.located[number].place
            if place is None:
                raise RolltopError("The index has other changes around those lines. Stage or unstage the whole file.")
            edits.append((place, part(staging.disk.keys, change.new) if staged else part(staging.head.raw, change.old)))
        name = self._reader.name_of(file.listed.path)
        blob = staging.entries[name].index
        assert blob
        await self._reader.repository.stage_content(name, blob.mode, staging.index.spliced(edits))

    async def _follow_in_index(self, scope: Scope, file: Comparison, staging: Staging, hunk: int | None) -> None:
        if not (repository := self._reader.repository) or staging.state not in ("staged", "partly"):
            return
        if hunk is None and scope.kind == "uncommitted":
            await repository.set_index({name: entry.head for name, entry in staging.entries.items()})
        elif staging.state == "staged":
            await repository.stage(list(staging.entries))
        else:
            hunks = range(len(file.hunks)) if hunk is None else [hunk]
            numbers = {number for one in hunks for number in staging.within(file, one)}
            if staged := [number for number in numbers if staging.located[number].state == "new"]:
                await self._stage_changes(file, staging, staged, False)

    async def _write_hunks(self, file: Comparison, hunks: Sequence[int], title: str, back: bool) -> int:
        assert file.before and file.after
        if not file.current or any(file.state_of(hunk) != ("" if back else "reverted") for hunk in hunks):
            raise RolltopError(f"Those lines of {file.listed.label} were changed again since, so they were left alone.")
        edits = []
        for number in (number for hunk in hunks for number in file.hunks[hunk]):
            change, place = file.changes[number], file.located[number].place
            assert place is not None
            lines = part(file.before.raw, change.old) if back else part(file.after.raw, change.new)
            if back and file.after.converted:
                lines = [line.replace("\n", "\r\n") for line in lines]
            edits.append((place, lines))
        async with self._scratch() as folder:
            await asyncio.to_thread((folder / "file").write_bytes, file.current.spliced(edits))
            replacement = Replacement(file.listed.path, file.now, folder / "file", same_mode=True)
            return await self._session.rewinder.replace(title or "Reverted a file", [replacement])

    async def _check_out(self, file: Comparison) -> int:
        listed, repository = file.listed, self._reader.repository
        assert repository
        if listed.base and listed.base.mode == GITLINK:
            raise RolltopError(f"{listed.label} is a repository of its own. Revert its changes there.")
        async with self._scratch() as folder:
            name = self._reader.name_of(listed.was or listed.path)
            source = await repository.check_out(name, listed.base, folder) if listed.base else None
            moved = [Replacement(listed.was, None, source)] if listed.was else []
            here = Replacement(listed.path, file.now, None if moved else source)
            return await self._session.rewinder.replace("Reverted a file", [*moved, here])

    @asynccontextmanager
    async def _scratch(self) -> AsyncIterator[Path]:
        folder = self._session.supervisor.scratch()
        try:
            yield folder
        finally:
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
