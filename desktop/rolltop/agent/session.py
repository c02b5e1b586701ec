"""A session: one conversation with a model about one workspace. Views send it commands and hear its events."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack, cast

from rolltop.agent.context.pins import set_pin
from rolltop.agent.extensions.subagents import ParentContext
from rolltop.agent.inbox import require_fitting
from rolltop.agent.journal import Listener
from rolltop.agent.rewind.concurrent_sessions import concurrent_sessions
from rolltop.agent.rewind.versions import Versions, prompt_versions
from rolltop.agent.services import Services
from rolltop.agent.session_parts import SessionParts
from rolltop.agent.turn_runner import TurnRunner
from rolltop.agent.user_shell import UserCommand
from rolltop.core.approvals import Approval, Decision, Mode
from rolltop.core.commands import (
    Answer,
    ApprovePlan,
    Clear,
    Command,
    ContextCommand,
    Continue,
    EditPending,
    FindBreak,
    Prefill,
    Resend,
    RewindCommand,
    RunShell,
    RunTests,
    Send,
    SetMode,
    SetModel,
    SetPin,
    Stop,
    StopShell,
)
from rolltop.core.entries import Entry, User
from rolltop.core.errors import RolltopError
from rolltop.core.events import Pending, Trouble
from rolltop.core.models import Model, ModelChoice
from rolltop.core.settings import Settings
from rolltop.core.text import well_formed
from rolltop.providers.presets import LOCAL
from rolltop.store.branch import Branch
from rolltop.store.draft_images import DraftImage
from rolltop.store.sessions import SessionChanges, SessionRecord

if TYPE_CHECKING:
    from rolltop.agent.context.inspector import ContextInspector
    from rolltop.agent.rewind.rewinder import Rewinder


class Session:
    """Takes commands from the views and emits events to them. Its log is not read until the next turn needs it."""

    def __init__(self, record: SessionRecord, services: Services, parent: ParentContext | None = None) -> None:
        parts = SessionParts(record, services, parent, lambda record, parent: Session(record, services, parent))
        self.id = record.id
        self.blobs = services.store.blobs(record.id)
        self.supervisor = services.supervisor
        self.live = parts.journal.live
        self.workspace = parts.workspace
        self.extensions = parts.extensions
        self.history_search = parts.history_search
        self.spending = parts.spending
        self.checks = parts.checks
        self._services, self._first_record, self._parts = services, record, parts
        self._journal, self._inbox, self._host = parts.journal, parts.inbox, parts.host
        self._runner = TurnRunner(parts, services.store, lambda: self.choice)
        self._picked: ModelChoice | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    @cached_property
    def context(self) -> "ContextInspector":
        """The meter, the requests as they were sent, and the price of changing the next."""
        from rolltop.agent.context.inspector import ContextInspector

        return ContextInspector(self._journal, self._parts.folding, self._services)

    @cached_property
    def rewinder(self) -> "Rewinder":
        """Previews of rewinds, the changes to review, and the branches."""
        from rolltop.agent.rewind.rewinder import Rewinder

        return Rewinder(self._journal, self._parts.checkpoints, self._parts.settings)

    @property
    def record(self) -> SessionRecord:
        return self._services.store.sessions.get(self.id) or self._first_record

    @property
    def settings(self) -> Settings:
        return self._parts.settings()

    @property
    def running(self) -> bool:
        return self._runner.task is not None

    @property
    def mode(self) -> Mode:
        return self._host.mode

    @property
    def choice(self) -> ModelChoice:
        """The model for the next step: the one picked for this session, else its last one, else the default."""
        if self._picked:
            return self._picked
        setup = self.branch().setup()  # one that was imported names no provider
        return setup.choice if setup and setup.choice.provider else self._services.settings.current.choice

    @property
    def model(self) -> Model | None:
        """The model that `choice` resolved to, once a request has used it."""
        setup = self.branch().setup()
        return setup.model if setup and setup.choice == self.choice else None

    @property
    def pending(self) -> tuple[Pending, ...]:
        return self._inbox.messages

    @property
    def user_commands(self) -> list[UserCommand]:
        """The user's own commands that are not in the log yet."""
        return list(self._parts.user_shell.unlogged)

    @property
    def approvals(self) -> list[Approval]:
        return self._host.approvals

    @property
    def question(self) -> Approval | None:
        """The model's own question, if it is waiting for an answer."""
        return next((approval for approval in self.approvals if approval.choices), None)

    @property
    def subagents(self) -> dict[str, "Session"]:
        """The sub-agents that are at work now, by the id of the call that started each."""
        return cast("dict[str, Session]", dict(self._parts.subagents.running)) if self._parts.subagents else {}

    def branch(self) -> Branch:
        """The current branch, up to the last entry that the views were told of."""
        return self._journal.log.branch(self._journal.head)

    def entry(self, id: int) -> Entry | None:
        return self._journal.log.entry(id)

    def pins(self) -> list[int]:
        return self.branch().pins()

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """Sends each event to `listener`, until the returned function is called."""
        self._journal.listeners.append(listener)
        return lambda: self._journal.listeners.remove(listener)

    def tell(self, command: Command) -> None:
        """Carries out a command in the background. What cannot be done comes back as a `Trouble` event."""
        try:
            if work := self._dispatch(command):
                self._start(work)
        except RolltopError as error:
            self._journal.emit(Trouble(str(error)))

    def update(self, **changes: Unpack[SessionChanges]) -> None:
        """Stores changes to the session's record, such as its title or its draft."""
        self._start(self._update(**changes))

    def draft_images(self) -> list[DraftImage]:
        return self._services.store.draft_images.of(self.id)

    def save_draft_images(self, images: list[DraftImage]) -> None:
        self._start(self._journal.in_order(lambda: self._services.store.draft_images.save(self.id, images)))

    async def refresh(self) -> None:
        """Takes in what other processes wrote, and closes a turn that a crash left open."""
        await self._journal.refresh()

    def expect_prompt(self) -> None:
        """Gets ready for a prompt that is being typed. Nothing is stored or sent."""
        if not self.running:
            self._parts.request_warm_up.prepare(lambda: self.choice)

    async def ask_for_title(self) -> None:
        from rolltop.agent.titles.from_model import name_session

        await name_session(self._journal, self.spending, self._services)

    async def prompt_versions(self) -> Versions:
        return await asyncio.to_thread(prompt_versions, self._journal.log)

    async def neighbours(self) -> list[SessionRecord]:
        """The other sessions that are running in this folder now, in any process."""
        return await asyncio.to_thread(concurrent_sessions, self._services.store, self._first_record)

    @asynccontextmanager
    async def between_turns(self) -> AsyncIterator[None]:
        """Keeps a turn from starting while a view changes files through `rewinder`. Raises if one is running."""
        self._require_idle()
        async with self._runner.turn_lock:
            yield

    async def settled(self) -> None:
        """Waits until all that the session was told is done."""
        while tasks := [*self._tasks, *filter(None, [self._runner.task])]:
            await asyncio.wait(tasks)

    async def aclose(self) -> None:
        self._runner.close()
        await self.settled()
        await self._parts.aclose()

    def _dispatch(self, command: Command) -> Coroutine[Any, Any, None] | None:
        """Does the part of a command that needs no disk, and returns the rest as a coroutine."""
        match command:
            case Send():
                return self._send(command)
            case Prefill(draft):
                self._prefill(draft)
            case EditPending(id, text):
                self._inbox.edit(id, text)
                return self._inbox_changed()
            case Stop():
                self._runner.stop()
            case RunShell(text):
                self._runner.run_shell(text)
            case StopShell(id):
                self._parts.user_shell.stop(id)
            case Continue():
                self._runner.start(resume=self.record.outcome != "finished")
            case Answer(call, verdict):
                self._host.answer(call, verdict)
            case SetMode(mode):
                self._host.mode = mode
                return self._update(mode=mode)
            case ApprovePlan():
                return self._approve_plan()
            case SetModel(choice):
                self._picked = self._parts.request_setup.choice = choice
            case _:
                return self._change_history(command)
        return None

    def _change_history(self, command: Command) -> Coroutine[Any, Any, None] | None:
        match command:
            case _ if isinstance(command, RewindCommand):
                self._require_idle()
                return self._rewind(command)
            case RunTests() | FindBreak():
                self._require_idle()
                self._runner.check(command)
            case SetPin():
                return set_pin(self._journal, command)
            case _ if isinstance(command, ContextCommand):
                return self._change_context(command)
        return None

    def _prefill(self, draft: str) -> None:
        if draft.strip() and not self.running and (choice := self.choice).provider == LOCAL:
            self._parts.request_setup.choice = choice
            self._parts.prefiller.follow(draft)

    def _require_idle(self) -> None:
        if self.running:
            raise RolltopError("A turn is running. Stop it first.")

    async def _approve_plan(self) -> None:
        if not (self.extensions and any(step.state != "done" for step in await self.extensions.plan())):
            raise RolltopError("There is no plan to carry out. Ask for one first.")
        if self.mode == "read-only":
            usual = self._services.settings.current.mode
            self.tell(SetMode("auto" if usual == "read-only" else usual))
        self.tell(Send("The plan is approved. Carry it out."))

    async def _change_context(self, command: ContextCommand) -> None:
        if isinstance(command, Clear) and self.running:
            raise RolltopError("Stop the turn first, or let it finish, and then clear the context.")
        if not await self.context.execute(command):
            raise RolltopError("There is nothing to fold.")

    def _send(self, send: Send) -> Coroutine[Any, Any, None] | None:
        if (question := self.question) and not send.queue:  # otherwise the two would wait for each other
            if send.text.strip() and not send.images:
                require_fitting(send.text)
                self._host.answer(question.call, Decision("once", well_formed(send.text)))
                return None
            self._host.answer(question.call, Decision("once", "See my next message."))
        waits = self.running
        self._inbox.add(send, queued=send.queue and waits)
        self._runner.start()
        if self._services.attended and self.mode in ("read-only", "ask") and self.record.mode is None:
            self.update(mode=self.mode)  # or it would fall back to a looser default at the next launch
        return self._inbox_changed() if waits else None

    async def _rewind(self, command: RewindCommand) -> None:
        self._picked = self.choice  # the entry that names the model may leave the branch
        async with self._runner.turn_lock:
            await self.rewinder.rewind(command)
        if isinstance(command, Resend) and (entry := self.entry(command.entry)) and isinstance(entry.body, User):
            images = entry.body.images if command.images is None else command.images
            self.tell(Send(entry.body.text if command.text is None else command.text, images))

    async def _inbox_changed(self) -> None:
        await self._inbox.save()
        self._inbox.announce()

    async def _update(self, **changes: Unpack[SessionChanges]) -> None:
        def update() -> None:
            self._services.store.sessions.add(self._first_record)
            self._services.store.sessions.update(self.id, **changes)

        await self._journal.in_order(update)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        async def reported() -> None:
            try:
                await work
            except RolltopError as error:
                self._journal.emit(Trouble(str(error)))

        task = asyncio.create_task(reported())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
