"""Starts a session in a worktree, forks into one, and merges, discards or restores it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from rolltop.agent.commit_message import commit_subject
from rolltop.agent.session import Session
from rolltop.agent.worktrees.set_up import SetUpScript
from rolltop.core.errors import RolltopError
from rolltop.core.text import counted
from rolltop.ui.git.actions import RepositoryActions
from rolltop.ui.git.dialogs import GitDialog, MessageDialog, set_up
from rolltop.ui.state.navigator import Navigator, is_blank
from rolltop.ui.state.session_catalog import SessionCatalog
from rolltop.ui.widgets.choice_list import ListChoice
from rolltop.ui.widgets.dialogs import accepted
from rolltop.workspace.conflicts import merge_message
from rolltop.workspace.git.repository import repository_of
from rolltop.workspace.worktrees.creation import checkout_git
from rolltop.workspace.worktrees.merging import WorktreeWork


@dataclass
class WorktreeActions(RepositoryActions):
    navigator: Navigator
    catalog: SessionCatalog
    show_new_session: Callable[[Session], None]

    async def start(self, typed: str) -> None:
        bases = [typed.strip()] if typed else await self.open_sessions.worktrees.bases(self.folder)
        choices = [ListChoice(name, name, "checked out" * (name == bases[0]), icon="branch") for name in bases]
        base = bases[0] if len(bases) == 1 else await self.chooser.ask("Start a worktree from", choices)
        if not base:
            return
        about = self.frame.pane.composer.draft.typed if is_blank(self.session) else ""
        making = self.open_sessions.create_in_worktree(self.folder, base, about)
        session, branch = await self.waiting("Making a worktree…", making)
        self.show_new_session(session)
        self.banners.show(f"This session has its own worktree, on {branch}. Uncommitted changes stayed behind.")
        await self._set_up(session)

    async def fork(self, entry: int = 0) -> None:
        self.require_idle()
        record = self.session.record
        if not record.head:
            raise RolltopError("There is no message to fork from yet.")
        apart = bool(record.workspace and await asyncio.to_thread(repository_of, self.folder))
        session = await self.waiting("Forking…", self.open_sessions.fork(record, entry or record.head, apart))
        await self.catalog.reload()
        self.navigator.show(session)
        if apart:
            self.banners.show("This fork has its own worktree, with the files as they are now.")
            await self._set_up(session)
        elif record.workspace:
            self.banners.show("The folder is not in a git repository, so this fork shares its files.")

    async def merge(self) -> None:
        self.require_idle()
        record, worktrees = self.session.record, self.open_sessions.worktrees
        worktree = await worktrees.of(record)
        checkout = await checkout_git(worktree, self.session.supervisor)
        under_way = await asyncio.to_thread(merge_message, checkout) if checkout else ""
        if under_way:
            text = "A merge into this worktree is not finished. Commit it, and then merge again."
            self.banners.show(text, ("Commit…", partial(self.run, "commit")))
            return
        work = await worktrees.work(worktree)
        title, message = f"Merge {worktree.branch} into {work.target}?", commit_subject(record.name)
        origin = f" It started from {worktree.base}." * (worktree.base not in ("", work.target))
        about = (
            f"It has {_amount(work)}.{origin} Your own uncommitted work stays, and the session goes on in the project."
        )
        if work.uncommitted:
            dialog = MessageDialog(self.frame, title, f"{about} The commit's message:", "Merge", message)
            message = dialog.message if await accepted(dialog) else ""
        elif not await accepted(GitDialog(self.frame, title, about, "Merge")):
            return
        if message:
            self.banners.show(await self._moving("Merging…", worktrees.merge(record, message)))

    async def discard(self) -> None:
        self.require_idle()
        record, worktrees = self.session.record, self.open_sessions.worktrees
        worktree = await worktrees.of(record)
        about = f"It has {_amount(await worktrees.work(worktree))}. You can undo this until you delete the session."
        if await accepted(GitDialog(self.frame, f"Discard {worktree.branch}?", about, "Discard", loses=True)):
            report = await self._moving("Discarding…", worktrees.discard(record))
            shown = self.navigator.session.record
            can_undo = shown.id == record.id and "undiscard" in self.catalog.worktree_commands(shown)
            self.banners.show(report, ("Undo", partial(self.run, "undiscard")) if can_undo else None)

    async def restore(self) -> None:
        self.banners.show(await self._moving("Restoring…", self.open_sessions.worktrees.restore(self.session.id)))

    async def _moving(self, text: str, work: Awaitable[str]) -> str:
        """Awaits work that closes sessions to move them, and opens the one in view again."""
        try:
            return await self.waiting(text, work)
        finally:
            shown = self.navigator.session
            if self.open_sessions.by_id.get(shown.id) is not shown:
                self.navigator.open(shown.id)
            await self.catalog.reload()

    async def _set_up(self, session: Session) -> None:
        worktree = await self.open_sessions.worktrees.of(session.record)
        script = await asyncio.to_thread(SetUpScript, self.open_sessions.services, worktree.project)
        if script.text:
            await set_up(self.theme, self.frame, script, worktree)


def _amount(work: WorktreeWork) -> str:
    counts = ((work.commits, "commit"), (work.uncommitted, "uncommitted file"))
    return " and ".join(counted(*count) for count in counts if count[0]) or "no changes"
