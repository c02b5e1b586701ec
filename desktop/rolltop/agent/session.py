"""A conversation with a model about one workspace: commands in, events out."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, get_args

from rolltop.agent.anticipation import Anticipation
from rolltop.agent.changed_files import ChangedFiles
from rolltop.agent.checkpoints import Checkpoints
from rolltop.agent.extensions import Extensions
from rolltop.agent.folding import Folding
from rolltop.agent.host import Host
from rolltop.agent.inbox import Inbox
from rolltop.agent.journal import Journal, Listener
from rolltop.agent.loop import Turn
from rolltop.agent.neighbours import neighbours
from rolltop.agent.orientation import Orientation
from rolltop.agent.pins import set_pin
from rolltop.agent.recollection import Recollection
from rolltop.agent.reminders import remembered, running_jobs
from rolltop.agent.runs import Runs
from rolltop.agent.services import Services
from rolltop.agent.spending import Spending
from rolltop.agent.subagents import BorrowedHost, Loan, Subagents
from rolltop.agent.toolbox import Toolbox
from rolltop.agent.unseen import warn_of_unseen_images
from rolltop.agent.upkeep import Upkeep
from rolltop.core.approvals import Approval, Mode
from rolltop.core.commands import (
    Answer,
    Anticipate,
    ApprovePlan,
    Clear,
    Command,
    ContextCommand,
    Continue,
    EditPending,
    GoBack,
    Resend,
    Send,
    SetMode,
    SetModel,
    SetPin,
    Stop,
)
from rolltop.core.entries import Entry, Setup, User
from rolltop.core.errors import RolltopError
from rolltop.core.events import Pending, Trouble
from rolltop.core.models import Model, ModelChoice
from rolltop.providers.presets import LOCAL
from rolltop.store.branch import Branch
from rolltop.store.draft_images import DraftImage
from rolltop.store.sessions import Changes, SessionRecord
from rolltop.tools.check import Check
from rolltop.workspace.workspace import Workspace

if TYPE_CHECKING:
    from rolltop.agent.inspector import Inspector
    from rolltop.agent.rewind import Past


class Session:
    """Opening one reads next to nothing of its log; that waits for its next turn. A sub-agent has a `loan`."""

    def __init__(self, record: SessionRecord, services: Services, loan: Loan | None = None) -> None:
        store, settings = services.store, services.settings
        self.id = record.id
        self.blobs = store.blobs(record.id)
        self._services, self._first_record, self._loan = services, record, loan
        self._journal = Journal(store, record)
        self.live = self._journal.live
        self._inbox = Inbox(self._journal, store.sessions, record, kept=services.attended)
        self._folding = Folding(self._journal, services)
        self.recollection = Recollection(self._journal, services)
        # A script gets the mode that it asks for, not one that was granted in the window.
        mode = record.mode if services.attended else None
        if mode and "mode" in settings.overrides:  # a flag for the whole process loosens no session unasked
            mode = min(mode, settings.current.mode, key=get_args(Mode).index)
        self._host = Host(self._journal, mode or settings.current.mode, services.attended, self.recollection.search)
        if loan:
            self._host = BorrowedHost(self._journal, self.recollection.search, loan)
        self.workspace: Workspace | None = None
        self._toolbox: Toolbox | None = None
        if record.workspace:
            self.workspace = (loan and loan.workspace) or Workspace(
                Path(record.workspace), services.home, services.supervisor, settings.current.safety
            )
            self._toolbox = Toolbox(self.workspace, lambda: settings.current, self._host, self.blobs, store.rules)
        self._orientation = Orientation(self._journal, services.providers, self._host, self.workspace, self._toolbox)
        self._orientation.sources.append(partial(remembered, store.memories, record.workspace))
        self.spending = Spending(self._journal, self._folding, services)
        self._orientation.news += [self.spending.check, partial(warn_of_unseen_images, self._journal)]
        self._runs = Runs(self._journal, self._inbox, store, self._new_turn)
        self._anticipation = Anticipation(self._journal, self._orientation, services.providers)
        self._picked: ModelChoice | None = None
        self._chores: set[asyncio.Task[None]] = set()
        self._checkpoints: Checkpoints | None = None
        self._check: Check | None = None
        self._upkeep: Upkeep | None = None
        self.extensions: Extensions | None = None
        if self.workspace and self._toolbox:
            if not loan:
                self._watch_over(self.workspace, self._toolbox)
            self._extend(self.workspace, self._toolbox)

    @cached_property
    def context(self) -> "Inspector":
        """The meter, the requests as they were sent, and the price of changing the next."""
        from rolltop.agent.inspector import Inspector

        return Inspector(self._journal, self._folding, self._services)

    @cached_property
    def past(self) -> "Past":
        """Previews of going back, the changes to review, and the branches."""
        from rolltop.agent.rewind import Past

        return Past(self._journal, self._checkpoints, lambda: self._services.settings.current)

    @property
    def record(self) -> SessionRecord:
        return self._services.store.sessions.get(self.id) or self._first_record

    @property
    def running(self) -> bool:
        return self._runs.task is not None

    @property
    def mode(self) -> Mode:
        return self._host.mode

    @property
    def choice(self) -> ModelChoice:
        """What the next step will use: the pick for this session, else the model that it had, else the settings'."""
        if self._picked:
            return self._picked
        setup = self._setup()  # one that was imported names no provider
        return setup.choice if setup and setup.choice.provider else self._services.settings.current.choice

    @property
    def model(self) -> Model | None:
        """What `choice` turned out to be, once it has been used."""
        setup = self._setup()
        return setup.model if setup and setup.choice == self.choice else None

    @property
    def pending(self) -> tuple[Pending, ...]:
        return self._inbox.messages

    @property
    def approvals(self) -> list[Approval]:
        return self._host.approvals

    @property
    def subagents(self) -> list["Session"]:
        """Those that are at work now."""
        return list(self.extensions.subagents.running.values()) if self.extensions and self.extensions.subagents else []

    def branch(self) -> Branch:
        """Up to the last entry that the views were told of."""
        return self._journal.log.branch(self._journal.head)

    def entry(self, id: int) -> Entry | None:
        return self._journal.log.entry(id)

    def pins(self) -> list[int]:
        return self.branch().pins()

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """Returns the call that ends the subscription."""
        self._journal.listeners.append(listener)
        return lambda: self._journal.listeners.remove(listener)

    def tell(self, command: Command) -> None:
        """Returns at once. What cannot be done comes back as a `Trouble` event."""
        try:
            if chore := self._obey(command):
                self._start(chore)
        except RolltopError as error:
            self._journal.emit(Trouble(str(error)))

    def keep(self, **changes: Unpack[Changes]) -> None:
        """Changes the session's row: its title or its draft, say."""
        self._start(self._update(**changes))

    def draft_images(self) -> list[DraftImage]:
        return self._services.store.draft_images.of(self.id)

    def keep_draft_images(self, images: list[DraftImage]) -> None:
        self._start(self._journal.write(lambda: self._services.store.draft_images.keep(self.id, images)))

    async def refresh(self) -> None:
        """Takes in what other processes wrote, and closes a turn that a crash left open."""
        await self._journal.refresh()

    async def neighbours(self) -> list[SessionRecord]:
        """The other sessions that are running in this folder now, in any process."""
        return await asyncio.to_thread(neighbours, self._services.store, self._first_record)

    async def settled(self) -> None:
        """Waits until all that the session was told is done."""
        while tasks := [*self._chores, *filter(None, [self._runs.task])]:
            await asyncio.wait(tasks)

    async def aclose(self) -> None:
        self._runs.stop()
        await self.settled()
        await self._anticipation.aclose()
        await self._folding.aclose()
        if self._check and self._checkpoints and self._upkeep:
            await asyncio.gather(self._check.aclose(), self._checkpoints.aclose(), self._upkeep.aclose())
        if self.workspace and not self._loan:
            await self.workspace.aclose()

    def _watch_over(self, workspace: Workspace, toolbox: Toolbox) -> None:
        settings = self._services.settings
        self._checkpoints = Checkpoints(self._journal, self._host, workspace, lambda: settings.current)
        self._orientation.news.append(ChangedFiles(self._journal, workspace, self._checkpoints).tell)
        self._upkeep = Upkeep(self._journal, self._host, workspace)
        self._check = Check(workspace, lambda: settings.current)
        self._orientation.more_tools.append(self._check.specs)
        toolbox.add(self._check.tool)
        self._folding.reminders.append(partial(running_jobs, workspace.jobs))

    def _extend(self, workspace: Workspace, toolbox: Toolbox) -> None:
        def open_subagent(record: SessionRecord, loan: Loan) -> Session:
            return Session(record, self._services, loan)

        subagents = None
        if self._checkpoints:
            subagents = Subagents(self._journal, self._host, self._checkpoints, open_subagent)
        self.extensions = Extensions(self._journal, workspace, toolbox, self._services, subagents)
        self._inbox.expand = self.extensions.expand
        self._orientation.findings.append(self.extensions.facts)
        self._orientation.more_tools.append(self.extensions.specs)
        self._orientation.news.append(self.extensions.warn)

    def _obey(self, command: Command) -> Coroutine[Any, Any, None] | None:
        """Does at once what needs no disk, and returns the rest."""
        match command:
            case Send():
                return self._send(command)
            case Anticipate(draft):
                self._anticipate(draft)
            case EditPending(id, text):
                self._inbox.edit(id, text)
                return self._inbox_changed()
            case Stop():
                self._runs.stop()
            case Continue():
                self._runs.start(resume=self.record.outcome != "finished")
            case Answer(call, verdict):
                self._host.answer(call, verdict)
            case SetMode(mode):
                self._host.mode = mode
                return self._update(mode=mode)
            case ApprovePlan():
                return self._approve_plan()
            case SetModel(choice):
                self._picked = self._orientation.choice = choice
            case _:
                return self._change_history(command)
        return None

    def _change_history(self, command: Command) -> Coroutine[Any, Any, None] | None:
        match command:
            case _ if isinstance(command, GoBack):
                self._require_rest()
                return self._go_back(command)
            case SetPin():
                return set_pin(self._journal, command)
            case _ if isinstance(command, ContextCommand):
                return self._rearrange(command)
        return None

    def _anticipate(self, draft: str) -> None:
        if draft.strip() and not self.running and (choice := self.choice).provider == LOCAL:
            self._orientation.choice = choice
            self._anticipation.follow(draft)

    def _require_rest(self) -> None:
        if self.running:
            raise RolltopError("A turn is running. Stop it first.")

    async def _approve_plan(self) -> None:
        if not (self.extensions and any(step.state != "done" for step in await self.extensions.plan())):
            raise RolltopError("There is no plan to carry out. Ask for one first.")
        if self.mode == "read-only":
            usual = self._services.settings.current.mode
            self.tell(SetMode("auto" if usual == "read-only" else usual))
        self.tell(Send("The plan is approved. Carry it out."))

    async def _rearrange(self, command: ContextCommand) -> None:
        if isinstance(command, Clear) and self.running:
            raise RolltopError("Stop the turn first, or let it finish, and then clear the context.")
        if not await self.context.obey(command):
            raise RolltopError("There is nothing to fold.")

    def _send(self, send: Send) -> Coroutine[Any, Any, None] | None:
        waits = self.running
        self._inbox.add(send, queued=send.queue and waits)
        self._runs.start()
        return self._inbox_changed() if waits else None

    async def _go_back(self, command: GoBack) -> None:
        self._picked = self.choice  # the entry that names the model may leave the branch
        async with self._runs.floor:
            await self.past.go_back(command)
        if isinstance(command, Resend) and (entry := self.entry(command.entry)) and isinstance(entry.body, User):
            images = entry.body.images if command.images is None else command.images
            self.tell(Send(entry.body.text if command.text is None else command.text, images))

    async def _inbox_changed(self) -> None:
        await self._inbox.save()
        self._inbox.announce()

    async def _update(self, **changes: Unpack[Changes]) -> None:
        def update() -> None:
            self._services.store.sessions.add(self._first_record)
            self._services.store.sessions.update(self.id, **changes)

        await self._journal.write(update)

    def _start(self, chore: Coroutine[Any, Any, None]) -> None:
        async def reported() -> None:
            try:
                await chore
            except RolltopError as error:
                self._journal.emit(Trouble(str(error)))

        task = asyncio.create_task(reported())
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)

    def _setup(self) -> Setup | None:
        entry = next(self.branch().entries_of(Setup), None)
        return entry.body if entry and isinstance(entry.body, Setup) else None

    def _new_turn(self) -> Turn:
        self._anticipation.stop()
        self._orientation.choice = self.choice
        return Turn(
            self._journal,
            self._inbox,
            self._orientation,
            self._folding,
            self._toolbox,
            self._services.settings.current,
            self._loan.checkpoints if self._loan else self._checkpoints,
        )
