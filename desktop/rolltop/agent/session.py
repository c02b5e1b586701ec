"""A conversation with a model about one workspace: commands in, events out."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from rolltop.agent.assembly import Assembly
from rolltop.agent.context.pins import set_pin
from rolltop.agent.extensions.subagents import Loan
from rolltop.agent.journal import Listener
from rolltop.agent.runs import Runs
from rolltop.agent.services import Services
from rolltop.agent.undo.neighbours import neighbours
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
from rolltop.core.entries import Entry, User
from rolltop.core.errors import RolltopError
from rolltop.core.events import Pending, Trouble
from rolltop.core.models import Model, ModelChoice
from rolltop.core.settings import Settings
from rolltop.providers.presets import LOCAL
from rolltop.store.branch import Branch
from rolltop.store.draft_images import DraftImage
from rolltop.store.sessions import Changes, SessionRecord

if TYPE_CHECKING:
    from rolltop.agent.context.inspector import Inspector
    from rolltop.agent.undo.rewind import Past


class Session:
    """Opening one reads next to nothing of its log; that waits for its next turn. A sub-agent has a `loan`."""

    def __init__(self, record: SessionRecord, services: Services, loan: Loan | None = None) -> None:
        parts = Assembly(record, services, loan, lambda record, loan: Session(record, services, loan))
        self.id = record.id
        self.blobs = services.store.blobs(record.id)
        self.live = parts.journal.live
        self.workspace = parts.workspace
        self.extensions = parts.extensions
        self.recollection = parts.recollection
        self.spending = parts.spending
        self._services, self._first_record, self._parts = services, record, parts
        self._journal, self._inbox, self._host = parts.journal, parts.inbox, parts.host
        self._runs = Runs(self._journal, self._inbox, services.store, lambda: parts.new_turn(self.choice))
        self._picked: ModelChoice | None = None
        self._chores: set[asyncio.Task[None]] = set()

    @cached_property
    def context(self) -> "Inspector":
        """The meter, the requests as they were sent, and the price of changing the next."""
        from rolltop.agent.context.inspector import Inspector

        return Inspector(self._journal, self._parts.folding, self._services)

    @cached_property
    def past(self) -> "Past":
        """Previews of going back, the changes to review, and the branches."""
        from rolltop.agent.undo.rewind import Past

        return Past(self._journal, self._parts.checkpoints, self._parts.settings)

    @property
    def record(self) -> SessionRecord:
        return self._services.store.sessions.get(self.id) or self._first_record

    @property
    def settings(self) -> Settings:
        return self._parts.settings()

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
        setup = self.branch().setup()  # one that was imported names no provider
        return setup.choice if setup and setup.choice.provider else self._services.settings.current.choice

    @property
    def model(self) -> Model | None:
        """What `choice` turned out to be, once it has been used."""
        setup = self.branch().setup()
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
        self._start(self._journal.in_order(lambda: self._services.store.draft_images.keep(self.id, images)))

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
        self._runs.close()
        await self.settled()
        await self._parts.aclose()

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
                self._picked = self._parts.orientation.choice = choice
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
            self._parts.orientation.choice = choice
            self._parts.anticipation.follow(draft)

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
        if self._services.attended and self.mode in ("read-only", "ask") and self.record.mode is None:
            self.keep(mode=self.mode)  # or it would fall back to a looser default at the next launch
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

        await self._journal.in_order(update)

    def _start(self, chore: Coroutine[Any, Any, None]) -> None:
        async def reported() -> None:
            try:
                await chore
            except RolltopError as error:
                self._journal.emit(Trouble(str(error)))

        task = asyncio.create_task(reported())
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
