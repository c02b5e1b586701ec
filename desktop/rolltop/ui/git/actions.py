"""Commits, branches, pulls, pushes and opens a pull request in a session's folder, after asking what is needed."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from rolltop.agent.commit_message import draft_message
from rolltop.agent.gate.changed_scripts import changed_scripts
from rolltop.agent.open_sessions import OpenSessions
from rolltop.agent.session import Session
from rolltop.core.egress import Sender, sending_for
from rolltop.core.errors import RolltopError
from rolltop.core.tasks import uninterruptible
from rolltop.core.text import counted
from rolltop.ui.git.dialogs import CommitDialog, GitDialog, changed_hooks_dialog
from rolltop.ui.widgets.choice_list import ListChoice
from rolltop.ui.widgets.chooser import Chooser
from rolltop.ui.widgets.dialogs import accepted, ask_text
from rolltop.ui.widgets.theme import Theme
from rolltop.ui.window.banners import Banners
from rolltop.ui.window.frame import MainFrame
from rolltop.workspace import committing
from rolltop.workspace.conflicts import merge_message
from rolltop.workspace.shell_syntax import parse
from rolltop.workspace.user_git import UserGit
from rolltop.workspace.worktrees import pulling
from rolltop.workspace.worktrees.creation import git_in
from rolltop.workspace.worktrees.records import worktree_of

T = TypeVar("T")
NEW_BRANCH = 1


@dataclass
class RepositoryActions:
    """What the actions on a session's repository and on its worktree share."""

    theme: Theme
    frame: MainFrame
    chooser: Chooser
    banners: Banners
    open_sessions: OpenSessions
    session: Session
    run: Callable[[str], None]  # a command, by its name

    @property
    def folder(self) -> Path:
        if not (workspace := self.session.record.workspace):
            raise RolltopError("This needs a project. Open a folder first.")
        return Path(workspace)

    def require_idle(self) -> None:
        if self.session.running:
            raise RolltopError("A turn is running. Stop it first, with Esc.")

    async def waiting(self, text: str, work: Awaitable[T]) -> T:
        """Shows `text` until `work` is done."""
        self.banners.clear()
        self.frame.pane.notices.inform(text)
        try:
            return await work
        finally:
            self.frame.pane.notices.dismiss(text)


@dataclass
class GitActions(RepositoryActions):
    unsent: dict[str, str]  # by session, the message of a commit that failed
    anchor: QWidget

    async def commit(self) -> None:
        self.require_idle()
        git, id = await self._git(), self.session.id
        status = await committing.read_status(git)
        worktree = await asyncio.to_thread(worktree_of, self.open_sessions.services.home, str(self.folder))
        copied = worktree.unignored if worktree else ()
        changes = [change for change in status.changes if not (change[0] == "?" and change[3:] in copied)]
        merging = await asyncio.to_thread(merge_message, git)
        if not (changes or merging):  # a merge may have been resolved to what was there
            self.banners.show("There is nothing to commit.")
            return
        since = int(await git.lookup("log", "-1", "--no-show-signature", "--format=%ct") or 0)
        draft = self.unsent.get(id, merging) or await asyncio.to_thread(
            lambda: draft_message(self.session.branch(), since, status.staged or changes)
        )
        dialog = CommitDialog(self.theme, self.frame, status.branch or "no branch", draft, changes, status.staged)
        if await accepted(dialog):
            self.unsent[id], only_staged = dialog.message, dialog.only_staged.isChecked()
            if not await self._hooks_may_run("commit"):
                return
            work = committing.commit(git, self.unsent[id], only_staged, copied)
            made = await self.waiting("Committing…", uninterruptible(work))
            del self.unsent[id]
            self.banners.show(f"Committed {made} on {status.branch or 'no branch'}.")

    async def branch(self, typed: str) -> None:
        self.require_idle()
        git = await self._git()
        names = (await git.run("branch", "--sort=-committerdate", "--format=%(refname:lstrip=2)")).splitlines()
        current = await git.branch()
        choices = [ListChoice(name, name, icon="branch", current=name == current) for name in names if " " not in name]
        new = ListChoice("New branch…", NEW_BRANCH, icon="plus")
        name = typed.strip() or await self.chooser.ask("Switch to a git branch", [new, *choices], self.anchor)
        if name == NEW_BRANCH:
            name = await ask_text(self.frame, "Start a branch here", "", "Start")
        if name and name != current and await self._hooks_may_run("switch"):
            await uninterruptible((committing.switch_branch if name in names else committing.start_branch)(git, name))

    async def pull(self) -> None:
        self.require_idle()
        git = await self._git()
        target = await committing.push_target(git)
        self._require_allowed(await committing.remote_host(git, target.remote))
        theirs = await self.waiting("Pulling…", pulling.fetch(git, target))
        async with self.session.between_turns():
            new = await self.waiting("Pulling…", uninterruptible(pulling.take_in(git, target, theirs)))
        pulled = f"Pulled {counted(new, 'commit')} from {target.remote} into {target.branch}."
        push = None if await git.contains(theirs, "HEAD") else ("Push…", partial(self.run, "push"))
        self.banners.show(pulled if new else f"{target.remote} has nothing new for {target.branch}.", push)

    async def push(self) -> None:
        git = await self._git()
        if target := await self._confirmed(git, "Push {} to {}?", "Push"):
            await self.waiting("Pushing…", committing.push(git, target))
            self.banners.show(f"Pushed {target.branch} to {target.remote}.")

    async def pull_request(self) -> None:
        git = await self._git()
        await git.program("gh")
        if target := await self._confirmed(git, "Push {} to {}, and open a pull request?", "Push and open"):
            url = await self.waiting("Opening a pull request…", committing.open_pull_request(git, target))
            show = ("Show", lambda: QDesktopServices.openUrl(QUrl(url))) if url.startswith("https://") else None
            self.banners.show(f"Opened {url}", show)

    async def _git(self) -> UserGit:
        return await git_in(self.folder, self.session.supervisor)

    async def _confirmed(self, git: UserGit, question: str, verb: str) -> committing.PushTarget | None:
        target = await committing.push_target(git)
        self._require_allowed(target.host)
        about = f"Its commits go to {target.host or 'a folder on this machine'}."
        if changes := (await committing.read_status(git)).changes:
            about += f" That leaves out {counted(len(changes), 'uncommitted file')}."
        dialog = GitDialog(self.frame, question.format(target.branch, target.remote), about, verb)
        return target if await accepted(dialog) and await self._hooks_may_run("push") else None

    def _require_allowed(self, host: str) -> None:
        if host:
            with sending_for(Sender(self.session.id, str(self.folder))):
                self.open_sessions.services.egress.check_allowed(f"https://{host}/")

    async def _hooks_may_run(self, subcommand: str) -> bool:
        """Hooks run with the user's rights, so what the agent has changed in them is shown first, once."""
        assert self.session.workspace
        changed = await changed_scripts(parse(f"git {subcommand}"), self.session.workspace)
        if changed.labels and not await accepted(changed_hooks_dialog(self.theme, self.frame, changed)):
            return False
        await asyncio.to_thread(changed.remember)
        return True
