"""Rewinds a session: its conversation, its files or both. Each rewind is an entry, and can be undone."""

import asyncio
from collections.abc import Callable, Sequence
from itertools import takewhile

import msgspec

from rolltop.agent.journal import Journal
from rolltop.agent.rewind.agent_changes import ReviewedFile, changes_of, net_changes, read_changes
from rolltop.agent.rewind.branches import BranchTip, branches
from rolltop.agent.rewind.call_checkpoints import CallCheckpoints
from rolltop.agent.rewind.changed_files import unread_versions
from rolltop.agent.rewind.replacing import Replacement, plan_replacements
from rolltop.agent.rewind.report import RewindPreview, labelled, rewound, why_not_reverted, with_reasons
from rolltop.agent.rewind.targets import RewindTarget, target_of
from rolltop.agent.rewind.versions import latest_after
from rolltop.core.commands import Revert, RewindCommand
from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Notice, Pin
from rolltop.core.errors import RolltopError
from rolltop.core.settings import Settings
from rolltop.core.tasks import uninterruptible
from rolltop.core.text import first_few
from rolltop.workspace.checkpoints.checkpointer import Checkpointer
from rolltop.workspace.checkpoints.diffs import diffs_of, label, visible
from rolltop.workspace.checkpoints.planning import EVERYTHING, RestorePlan, belonging_to, plan_restore
from rolltop.workspace.checkpoints.snapshot_store import checkpoint_errors
from rolltop.workspace.checkpoints.states import PathChange
from rolltop.workspace.git.changes import GitChange
from rolltop.workspace.git.rewind import GitRewindPlan


class Rewinder:
    """Previews and carries out rewind commands. A view may call the queries at any time; they raise RolltopError."""

    def __init__(self, journal: Journal, checkpoints: CallCheckpoints | None, settings: Callable[[], Settings]) -> None:
        self._journal, self._log, self._checkpoints, self._settings = journal, journal.log, checkpoints, settings

    async def preview(self, command: RewindCommand) -> RewindPreview:
        target = await asyncio.to_thread(target_of, command, self._log)
        prompts = await asyncio.to_thread(self._prompts_after, target.head)
        if target.since is None or not self._checkpoints:
            return RewindPreview(prompts=prompts)
        checkpointer = await self._checkpoints.up_to_date(thorough=True)
        plan = await asyncio.to_thread(self._plan, command, target, checkpointer)
        git = await self._plan_git(command, target, checkpointer)
        return await asyncio.to_thread(self._preview, checkpointer, plan, git, prompts)

    async def changes(self, turn: int | None = None) -> list[ReviewedFile]:
        """The changes of the turn that this prompt started, or else of the whole session."""
        if not self._checkpoints:
            return []
        checkpointer = await self._checkpoints.up_to_date()
        return await asyncio.to_thread(read_changes, checkpointer, self._log.branch(), turn, self._legacy)

    async def net_changes(self, turn: int | None) -> list[PathChange]:
        """Like `changes`, but no file is read: `checkpointer` has their contents."""
        return await asyncio.to_thread(net_changes, await self.checkpointer(), self._log.branch(), turn)

    async def checkpointer(self) -> Checkpointer:
        if not self._checkpoints:
            raise RolltopError("This session keeps no checkpoints.")
        return await self._checkpoints.up_to_date()

    async def branches(self) -> list[BranchTip]:
        return await asyncio.to_thread(branches, self._log)

    async def tip_of(self, prompt: int) -> int:
        """The end of the timeline that a prompt was last left in."""
        return await asyncio.to_thread(latest_after, self._log, prompt)

    async def rewind(self, command: RewindCommand) -> int:
        """Returns the entry that records it. No turn may run meanwhile."""
        async with self._journal.locked():
            return await uninterruptible(self._rewind(command))

    async def replace(self, title: str, replacements: Sequence[Replacement]) -> int:
        """Gives files other content. It is recorded as a rewind is, and can be undone in the same way."""

        async def carry_out() -> int:
            plan = await asyncio.to_thread(plan_replacements, await self.checkpointer(), replacements)
            return await self._restore(RewindTarget(title), plan, GitRewindPlan())

        async with self._journal.locked():
            return await uninterruptible(carry_out())

    @property
    def _legacy(self) -> str:
        return self._settings().safety.legacy_encoding

    async def _rewind(self, command: RewindCommand) -> int:
        target = await asyncio.to_thread(target_of, command, self._log)
        if target.since is None or not (checkpoints := self._checkpoints):
            return await self._append(target, None, {}, GitRewindPlan())
        checkpointer = await checkpoints.up_to_date(thorough=True)
        plan = await asyncio.to_thread(self._plan, command, target, checkpointer)
        if isinstance(command, Revert) and not visible(plan.steps):
            raise RolltopError(why_not_reverted(command.path, plan))
        return await self._restore(target, plan, await self._plan_git(command, target, checkpointer))

    async def _restore(self, target: RewindTarget, plan: RestorePlan, git: GitRewindPlan) -> int:
        assert self._checkpoints
        checkpoints, checkpointer = self._checkpoints, await self._checkpoints.checkpointer()
        # The entry comes last, so that it can say what happened. After a crash, the same rewind finishes the work.
        moment = checkpoints.moment(await asyncio.to_thread(self._log.next_id))
        for change in await checkpoints.workspace.git.rewind(git):
            await checkpoints.record_git(change, moment.at)
        failures = await asyncio.to_thread(checkpointer.restore, moment, plan.steps)
        entry = await self._append(target, plan, failures, git)
        if target.head is None:
            await self._tell_model(checkpointer, [step for step in visible(plan.steps) if step.path not in failures])
        await checkpoints.up_to_date()
        await checkpoints.prune()
        if failures:
            names = first_few(with_reasons(failures))
            raise RolltopError(f"Could not put back {names}. Remove the cause, and do it again.")
        return entry

    async def _append(
        self, target: RewindTarget, plan: RestorePlan | None, failures: dict[str, str], git: GitRewindPlan
    ) -> int:
        previous = None if target.head is None else self._journal.head
        pins: tuple[int, ...] = ()
        if target.head is not None:
            pins = await asyncio.to_thread(self._pins_to_keep, target.head)
            await self._journal.move_head(target.head)
        entry = await self._journal.append(rewound(target.title, previous, plan, failures, git))
        if pins:
            await self._journal.append(Pin(entries=pins))
        return entry.id

    def _pins_to_keep(self, head: int) -> tuple[int, ...]:
        """A pin is an entry too, and may be later than the message that it holds."""
        branch = self._log.branch(head)
        return tuple(sorted({id for id in self._log.branch().pins() if id in branch} - {*branch.pins()}))

    def _prompts_after(self, head: int | None) -> int:
        stays = self._log.branch(head)
        return sum(1 for _ in takewhile(lambda prompt: prompt.id not in stays, self._log.branch().prompts()))

    async def _tell_model(self, checkpointer: Checkpointer, steps: list[PathChange]) -> None:
        if steps:
            await self._journal.load()
            paths = [checkpointer.root / step.path for step in steps]
            unread = await asyncio.to_thread(unread_versions, paths, self._journal.versions)
            names = first_few([label(step.path) + " (now deleted)" * (step.after is None) for step in steps])
            text = f"[The user reverted these files to earlier versions: {names}. Read again before you rely on them.]"
            await self._journal.append(Notice(text=text, topic="reverted", title="Told the model", unread=unread))

    def _plan(self, command: RewindCommand, target: RewindTarget, checkpointer: Checkpointer) -> RestorePlan:
        since, also = target.since or 0, getattr(command, "also", ())
        if isinstance(command, Revert):
            changes, also = changes_of(checkpointer, self._log.branch(), command.turn), [EVERYTHING]
            changes = belonging_to(changes, _paths_named(changes, [command.path]))
        else:
            changes = [change for change in checkpointer.changes(since) if change.at <= (target.until or change.at)]
        if changes and not checkpointer.root.is_dir() and all(change.path != EVERYTHING for change in changes):
            raise RolltopError(
                f"The folder {checkpointer.root} is gone. If it has moved, name its new place with --workspace, or"
                " open the session in the window. Otherwise put it back, or rewind only the conversation."
            )
        with checkpoint_errors(checkpointer.folder):
            plan = plan_restore(checkpointer.root, changes, _paths_named(changes, also))
            plan.dropped = checkpointer.store.dropped(self._journal.session, since)
        return plan

    async def _plan_git(
        self, command: RewindCommand, target: RewindTarget, checkpointer: Checkpointer
    ) -> GitRewindPlan:
        if isinstance(command, Revert) or not self._checkpoints:
            return GitRewindPlan()
        stored = await asyncio.to_thread(checkpointer.git_changes, target.since or 0, target.until)
        changes = [msgspec.json.decode(change, type=GitChange) for change in stored]
        return await self._checkpoints.workspace.git.plan_rewind(changes)

    def _preview(
        self, checkpointer: Checkpointer, plan: RestorePlan, git: GitRewindPlan, prompts: int
    ) -> RewindPreview:
        def diffs(steps: list[PathChange]) -> tuple[FileDiff, ...]:
            return tuple(diffs_of(visible(steps), checkpointer.store, self._legacy, checkpointer.root))

        with checkpoint_errors(checkpointer.folder):
            left_out = checkpointer.store.left_out().items()
            return RewindPreview(
                diffs=diffs(plan.steps),
                unattributed=diffs(plan.unattributed),
                left_alone=tuple(map(label, plan.left_alone)),
                in_use=labelled(plan.in_use),
                not_held=labelled(plan.not_held),
                left_out=labelled({path: why for path, why in left_out if path not in plan.not_held}),
                git=git.summary,
                prompts=prompts,
                dropped=plan.dropped,
            )


def _paths_named(changes: Sequence[PathChange], names: Sequence[str]) -> set[str]:
    """The user knows a file whose name is no text only by its label."""
    wanted = set(names)
    return wanted | {change.path for change in changes if wanted and label(change.path) in wanted}
