"""Makes, merges, discards and restores worktrees, and moves their sessions along."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from rolltop.agent.commit_message import commit_subject
from rolltop.agent.journal import Journal
from rolltop.agent.moving import move_session
from rolltop.agent.rewind.changed_files import unread_versions
from rolltop.agent.services import Services
from rolltop.agent.session import Session
from rolltop.agent.worktrees.inheritance import drop_inherited, inherit
from rolltop.core.entries import Notice
from rolltop.core.errors import RolltopError
from rolltop.core.tasks import uninterruptible
from rolltop.core.text import counted, first_few, well_formed
from rolltop.store.sessions import SessionRecord
from rolltop.workspace.checkpoints import pruning
from rolltop.workspace.user_git import UserGit
from rolltop.workspace.worktrees import creation, merging, records, shelving
from rolltop.workspace.worktrees.merging import WorktreeWork
from rolltop.workspace.worktrees.records import Worktree

_ABANDONED_NS = 24 * 3600 * 10**9  # another process may have a younger one open, in a session that is not stored yet


class SessionWorktrees:
    """`sessions` are the open ones. One that moves is closed with `close`, so its views must open it again."""

    def __init__(
        self, services: Services, sessions: Mapping[str, Session], close: Callable[[str], Awaitable[None]]
    ) -> None:
        self._services, self._open, self._close = services, sessions, close
        self._home, self._store = services.home, services.store
        self._changing = asyncio.Lock()

    async def bases(self, root: Path) -> list[str]:
        return await creation.bases(await self._git(await self._project_of(root)))

    async def add(self, root: Path, base: str = "", about: str = "", copy: bool = False) -> tuple[Worktree, Path]:
        """Makes a worktree of the project that `root` belongs to, and returns it with the counterpart of `root`.

        With `copy`, it starts from `root`'s own commit and files in place of `base`.
        """

        async def add() -> tuple[Worktree, Path]:
            folder = await self._project_of(root)
            project, source = await self._git(folder), await self._git(root) if copy else None
            start = (await source.branch() or await source.commit_of("HEAD")) if source else base
            worktree = await creation.add_worktree(project, self._home, start, about)
            if source:
                parent = await asyncio.to_thread(records.worktree_of, self._home, str(root))
                target = await self._git(Path(worktree.checkout))
                await creation.copy_uncommitted(source, target, parent.unignored if parent else ())
            inside = worktree.checkout / folder.relative_to(worktree.project)
            await asyncio.to_thread(inside.mkdir, parents=True, exist_ok=True)  # it may hold nothing that is committed
            return await asyncio.to_thread(inherit, self._store, worktree, str(inside)), inside

        await self._remove_abandoned()
        return await uninterruptible(add())

    async def of(self, record: SessionRecord) -> Worktree:
        def find() -> Worktree | None:
            known = (one.workspace for one in self._store.sessions.all() if one.workspace)
            return records.worktree_of(self._home, record.workspace, list(known))

        if worktree := await asyncio.to_thread(find):
            return worktree
        raise RolltopError(f"This session is not in a worktree of its own, but in {record.workspace or 'no folder'}.")

    async def name_after(self, record: SessionRecord, prompt: str) -> None:
        """Names the branch of a session's worktree after a prompt that is about to be sent, if that is its first."""

        def is_first(worktree: Worktree) -> bool:
            return not any(next(self._store.log(one.id).branch().prompts(), None) for one in self._stored_in(worktree))

        async with self._changing:
            with suppress(RolltopError, OSError):  # the old name does no harm, and the prompt must go
                worktree = await self.of(record)
                first = await asyncio.to_thread(is_first, worktree)
                if first and (checkout := await creation.checkout_git(worktree, self._services.supervisor)):
                    await uninterruptible(creation.rename_branch(checkout, worktree, prompt))

    async def work(self, worktree: Worktree) -> WorktreeWork:
        return await merging.work_in(await self._git(Path(worktree.project)), worktree)

    async def merge(self, record: SessionRecord, message: str = "") -> str:
        """Merges the session's worktree into the project and removes it. Returns a report for the user."""

        async def merge() -> str:
            worktree = await self.of(record)
            project, began = await self._git(Path(worktree.project)), time.time_ns()
            async with self._holding(worktree) as sessions:
                work = await merging.merge(project, worktree, message.strip() or commit_subject(record.name))
                await self._close_all(sessions)
                kept = await shelving.remove(project, worktree, began)
            done = f"Merged {worktree.branch} into {work.target}"
            done = done if work.commits or work.tree else f"Removed {worktree.branch}, which had nothing to merge"
            for session in sessions:
                await self._leave(session, worktree, done, checkpoints=True)
            await asyncio.to_thread(records.forget, worktree)
            return f"{done}. The session goes on in the project.{_kept_note(worktree, kept)}"

        async with self._changing:
            return await uninterruptible(merge())

    async def discard(self, record: SessionRecord) -> str:
        """Removes the session's worktree and its branch, in a way that `restore` undoes."""

        async def discard() -> str:
            worktree = await self.of(record)
            project, began, kept = await self._git(Path(worktree.project)), time.time_ns(), []
            async with self._holding(worktree) as sessions:
                await self._close_all(sessions)
                if unused := not any(one.head for one in sessions) and await _has_no_work(project, worktree):
                    kept = await shelving.remove(project, worktree, began)
                else:
                    await shelving.discard(project, worktree, {one.id: one.workspace for one in sessions})
            done = f"Discarded {worktree.branch}" + (", which was never used" if unused else " with its changes")
            for session in sessions:
                await self._leave(session, worktree, done, checkpoints=False)
            if unused:
                await asyncio.to_thread(records.forget, worktree)
            elif not record.name:  # or no list would show the session that can undo this
                await asyncio.to_thread(self._store.sessions.update, record.id, title=worktree.branch)
            return f"{done}. The session goes on in the project.{_kept_note(worktree, kept)}"

        async with self._changing:
            return await uninterruptible(discard())

    async def restore(self, id: str) -> str:
        """Brings back the worktree that a session discarded, and moves the session there."""

        async def restore() -> str:
            if not (discarded := await self._discarded_by(id)):
                raise RolltopError("This session has discarded no worktree.")
            folder, record = discarded[-1].discarded_by[id], self._store.sessions.find(id)
            async with self._locked([record]):
                worktree = await shelving.restore(await self._git(Path(discarded[-1].project)), discarded[-1])
            await asyncio.to_thread(Path(folder).mkdir, parents=True, exist_ok=True)
            await asyncio.to_thread(inherit, self._store, worktree, folder)
            done = f"Brought back {worktree.branch} with its changes"
            await self._move(record, Path(folder), done, checkpoints=False)
            return f"{done}. The session goes on in its worktree."

        async with self._changing:
            return await uninterruptible(restore())

    async def remove_if_unused(self, workspace: str) -> None:
        """Removes a worktree that holds no work, unless a session is open in it or has a prompt or a draft there."""
        async with self._changing:
            await uninterruptible(self._remove_if_unused(workspace))

    async def _remove_if_unused(self, workspace: str) -> None:
        worktree = await asyncio.to_thread(records.worktree_of, self._home, workspace)
        if not worktree or worktree.discarded_by or self._is_open(worktree):
            return
        sessions = await asyncio.to_thread(self._stored_in, worktree)
        if any(one.head or one.draft or one.pending or self._store.draft_images.of(one.id) for one in sessions):
            return
        with suppress(RolltopError):
            project, began = await self._git(Path(worktree.project)), time.time_ns()
            if not await _has_no_work(project, worktree) or self._is_open(worktree):
                return
            await shelving.remove(project, worktree, began)
            await asyncio.to_thread(drop_inherited, self._store, worktree)
            for session in sessions:
                await self._leave(session, worktree, "", checkpoints=False)
            await asyncio.to_thread(records.forget, worktree)

    async def forget_session(self, record: SessionRecord) -> None:
        """Erases what only a deleted session could bring back, and its worktree if that holds no work."""
        for worktree in await self._discarded_by(record.id):
            await asyncio.to_thread(pruning.forget, self._home, Path(worktree.discarded_by[record.id]), record.id)
            if others := {id: folder for id, folder in worktree.discarded_by.items() if id != record.id}:
                await asyncio.to_thread(records.save, replace(worktree, discarded_by=others))
            else:
                await shelving.erase(worktree, self._services.supervisor)
        await self.remove_if_unused(record.workspace)

    async def _remove_abandoned(self) -> None:
        """Removes the unused worktrees that a crash has left."""
        for worktree in await asyncio.to_thread(records.recorded, self._home):
            if 0 < worktree.ready < time.time_ns() - _ABANDONED_NS:
                await self.remove_if_unused(worktree.checkout)

    async def _discarded_by(self, id: str) -> list[Worktree]:
        every = await asyncio.to_thread(records.recorded, self._home)
        return sorted((one for one in every if id in one.discarded_by), key=lambda one: one.ready)

    async def _git(self, folder: Path) -> UserGit:
        return await creation.git_in(folder, self._services.supervisor)

    async def _project_of(self, root: Path) -> Path:
        return Path(await asyncio.to_thread(records.project_of, self._home, str(root)))

    def _is_open(self, worktree: Worktree) -> bool:
        return any(worktree.holds(session.record.workspace) for session in self._open.values())

    def _stored_in(self, worktree: Worktree) -> list[SessionRecord]:
        return [record for record in self._store.sessions.all() if worktree.holds(record.workspace)]

    @asynccontextmanager
    async def _holding(self, worktree: Worktree) -> AsyncIterator[list[SessionRecord]]:
        """Yields all sessions in a worktree, and keeps them from starting a turn in any process."""
        sessions = {one.id: one for one in await asyncio.to_thread(self._stored_in, worktree)}
        sessions |= {id: one.record for id, one in self._open.items() if worktree.holds(one.record.workspace)}
        async with self._locked(list(sessions.values())):
            yield list(sessions.values())

    @asynccontextmanager
    async def _locked(self, sessions: list[SessionRecord]) -> AsyncIterator[None]:
        if any(self._open[one.id].running for one in sessions if one.id in self._open):
            raise RolltopError("A turn is running. Stop it first.")
        async with AsyncExitStack() as locks:
            for record in sessions:
                await locks.enter_async_context(Journal(self._store, record).locked())
            yield

    async def _close_all(self, sessions: list[SessionRecord]) -> None:
        for record in sessions:
            await self._close(record.id)

    async def _leave(self, record: SessionRecord, worktree: Worktree, done: str, checkpoints: bool) -> None:
        folder = worktree.in_project(record.workspace)
        await asyncio.to_thread(drop_inherited, self._store, worktree)
        await self._move(record, next(filter(Path.is_dir, (folder, *folder.parents))), done, checkpoints)

    async def _move(self, record: SessionRecord, folder: Path, done: str, checkpoints: bool) -> None:
        """Moves a session, and tells its model why, in place of a list of the files that went with the old folder."""
        await self._close(record.id)
        await asyncio.to_thread(move_session, self._services, record, folder, checkpoints)
        await self._close(record.id)  # a view may have opened it meanwhile, in the old folder
        record = self._store.sessions.find(record.id)
        if record.head:
            journal = Journal(self._store, record)
            async with journal.locked():
                await journal.load()
                unread = await asyncio.to_thread(unread_versions, [*map(Path, journal.versions)], journal.versions)
                text = f"[The user's action: {done}. You now work in {folder}. Read files again before you edit them.]"
                await journal.append(Notice(text=well_formed(text), topic="worktree", title=done, unread=unread))


async def _has_no_work(project: UserGit, worktree: Worktree) -> bool:
    work = await merging.work_in(project, worktree)
    return not work.tree and (not work.commits or work.tip == worktree.start)


def _kept_note(worktree: Worktree, kept: list[str]) -> str:
    if not kept:
        return ""
    place, names = worktree.shelf / shelving.FILES, well_formed(first_few(kept))
    return f" Kept {counted(len(kept), 'path')} that git does not hold ({names}) in {place}."
