"""Commands for git and for worktrees. Their code is loaded on first use."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from rolltop.agent.open_sessions import OpenSessions
from rolltop.agent.session import Session
from rolltop.ui.commands.registry import CommandGroup, CommandRegistry, UiCommand
from rolltop.ui.composer.draft import Draft
from rolltop.ui.git.status_pill import GitStatusPill
from rolltop.ui.state.navigator import is_blank
from rolltop.ui.state.session_catalog import SessionCatalog
from rolltop.ui.widgets.choice_list import ListChoice
from rolltop.ui.widgets.controls import key_name
from rolltop.ui.widgets.dialogs import accepted
from rolltop.ui.widgets.tasks import spawn
from rolltop.ui.window.banners import Banners

if TYPE_CHECKING:
    from rolltop.ui.git.actions import GitActions
    from rolltop.ui.git.worktree_actions import WorktreeActions

KEYS = "Ctrl+Alt+Shift+"


@dataclass
class GitCommands(CommandGroup):
    open_sessions: OpenSessions
    catalog: SessionCatalog
    banners: Banners
    registry: CommandRegistry
    status: GitStatusPill
    _unsent: dict[str, str] = field(default_factory=dict)
    _shown: Session | None = None

    def commands(self) -> list[UiCommand]:
        def command(
            name: str, title: str, keys: str, act: Callable[..., Awaitable[None]], typed: str = ""
        ) -> UiCommand:
            return UiCommand(name, title, partial(self._attempt, act), "Git", keys, typed, yields=True)

        git, trees = self._git, self._worktrees
        return [
            UiCommand("git", "Git actions…", self._offer, "", "Ctrl+Alt+V", yields=True),
            command("commit", "Commit…", f"{KEYS}C", lambda: git().commit()),
            command("git-branch", "Switch or start a git branch…", f"{KEYS}B", lambda to: git().branch(to), "name"),
            command("pull", "Pull", f"{KEYS}L", lambda: git().pull()),
            command("push", "Push…", f"{KEYS}P", lambda: git().push()),
            command("pull-request", "Open a pull request…", f"{KEYS}R", lambda: git().pull_request()),
            command("worktree", "New session in a worktree…", "Ctrl+Shift+O", lambda at: trees().start(at), "base"),
            command("parallel", "Fork into a parallel session", f"{KEYS}K", lambda: trees().fork()),
            command("merge", "Merge the worktree…", f"{KEYS}M", lambda: trees().merge()),
            command("discard", "Discard the worktree…", f"{KEYS}D", lambda: trees().discard()),
            command("undiscard", "Bring back the discarded worktree", f"{KEYS}Z", lambda: trees().restore()),
        ]

    def fork_from(self, entry: int) -> None:
        spawn(self._attempt(lambda: self._worktrees().fork(entry)))

    def show_session(self, session: Session) -> None:
        left, self._shown = self._shown, session
        self.status.show_session(session)
        if left and left is not session and self.catalog.worktree(left.record.workspace):
            spawn(self._drop_if_unused(left))

    async def name_branch(self, session: Session, prompt: str) -> None:
        """Names a worktree's branch after its first prompt. That comes before the turn, which tells it to the model."""
        record = session.record
        if record.prompt[:1] in ("", "!") and not session.running and self.catalog.worktree(record.workspace):
            await self.open_sessions.worktrees.name_after(record, prompt)
            self.catalog.forget_worktree(record.workspace)
            self.status.refresh()

    def follow_moves(self) -> None:
        """Opens sessions again that another process has moved, as `rolltop worktree merge` does."""
        for session in self.open_sessions.moved():
            spawn(self._reopen(session))

    async def _reopen(self, session: Session) -> None:
        if self.open_sessions.by_id.get(session.id) is session:
            await self.open_sessions.close(session.id)
            if self.session is session:
                self.navigator.open(session.id)

    async def _drop_if_unused(self, session: Session) -> None:
        """Closes a blank session that was left, which removes its worktree."""
        await session.settled()
        if session is not self.session and is_blank(session) and not (session.record.draft or session.draft_images()):
            await asyncio.sleep(1)  # a prompt that was just sent may still be reading its attachments
            if session is not self.session and is_blank(session):
                await self.open_sessions.close(session.id)

    async def _offer(self) -> None:
        record = self.session.record
        names = [
            "uncommitted",
            "commit",
            "pull",
            "push",
            "pull-request",
            "git-branch",
            "worktree",
            *["parallel"] * bool(record.head),
        ]
        names = self.catalog.worktree_commands(record) + names
        commands = (self.registry.commands[name] for name in names)
        choices = [ListChoice(one.title, one.name, hint=key_name(one.keys)) for one in commands]
        if name := await self.chooser.ask("Git", choices, self.status):
            self.registry.run(name)

    async def _attempt(self, act: Callable[..., Awaitable[None]], *typed: str) -> None:
        """Runs an action, and shows git's own words if git refuses."""
        from rolltop.ui.git.dialogs import RefusalDialog, prompt_about
        from rolltop.workspace.user_git import GitRefusedError

        id, workspace = self.session.id, self.session.workspace
        try:
            await act(*typed)
        except GitRefusedError as refusal:
            dialog = RefusalDialog(self.theme, self.frame, refusal)
            if await accepted(dialog) and workspace:
                prompt = "" if dialog.wants_pull else await prompt_about(refusal, workspace)
                if self.session.id != id:
                    self.navigator.open(id)
                if prompt:
                    self.composer.set_draft(self.composer.draft + Draft(prompt))
                    self.composer.setFocus()
                else:
                    self.registry.run("pull")
        self.status.refresh()

    def _git(self) -> "GitActions":
        from rolltop.ui.git.actions import GitActions

        common = self.theme, self.frame, self.chooser, self.banners, self.open_sessions, self.session
        return GitActions(*common, self.registry.run, self._unsent, self.status)

    def _worktrees(self) -> "WorktreeActions":
        from rolltop.ui.git.worktree_actions import WorktreeActions

        common = self.theme, self.frame, self.chooser, self.banners, self.open_sessions, self.session
        return WorktreeActions(*common, self.registry.run, self.navigator, self.catalog, self.show_new_session)
