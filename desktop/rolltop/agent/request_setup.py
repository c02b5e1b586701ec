"""Sets up each request: resolves the model, and brings the system prompt, tools and notices in the log up to date."""

import asyncio
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from rolltop.agent.journal import Journal
from rolltop.agent.prompt import PromptSection, change_notices, environment_section, system_prompt
from rolltop.agent.rewind.call_checkpoints import CallCheckpoints
from rolltop.agent.tool_host import SessionHost
from rolltop.agent.toolbox import Toolbox
from rolltop.agent.turn_callbacks import TurnCallbacks
from rolltop.core.entries import Notice, Setup
from rolltop.core.errors import RolltopError
from rolltop.core.events import Retrying
from rolltop.core.models import Model, ModelChoice
from rolltop.core.requests import Message, OutageError, Provider, Request
from rolltop.core.settings import FallbackSettings
from rolltop.providers.catalog.resolving import second_choice
from rolltop.providers.connections import Connections
from rolltop.workspace.workspace import Workspace

if TYPE_CHECKING:
    from rolltop.agent.small.coach import Ask, Coach, Perform

NO_MODEL = "No model is set up. Pick one in the window, run `rolltop model get`, or pass --base-url or --provider."


class Connected(NamedTuple):
    choice: ModelChoice
    model: Model
    provider: Provider


class RequestSetup:
    """Connects to the chosen model, and appends a `Setup` or a notice wherever the log is out of date."""

    def __init__(
        self,
        journal: Journal,
        providers: Connections,
        host: SessionHost,
        workspace: Workspace | None,
        toolbox: Toolbox | None,
        callbacks: TurnCallbacks,
    ) -> None:
        self.choice, self.fallback = ModelChoice(), FallbackSettings()
        self._down: ModelChoice | None = None  # the choice that the fallback stands in for, until the turn ends
        self._journal, self._providers, self._host, self._callbacks = journal, providers, host, callbacks
        self._workspace, self._toolbox = workspace, toolbox
        self._connected: Connected | None = None
        self._workspace_facts: list[PromptSection] = []
        self._turn_facts: list[PromptSection] = []
        self._step_facts: list[PromptSection] = []

    async def begin_turn(self, prompt: str | None) -> None:
        if self._down or (self._connected and self._connected.model.local):
            self._connected = self._down = None  # it may be back, and a local server may have loaded another model
        await self._refresh_facts()
        await self.begin_step(ahead=prompt is not None)

    async def files_for(self, prompt: str, model: Model) -> Notice | None:
        """The excerpts of the project that a small model will most likely be given ahead of a prompt."""
        if self._workspace is None or not model.traits.guided:
            return None
        from rolltop.agent.small.briefing import question_briefing

        return await asyncio.to_thread(question_briefing, self._workspace, prompt, model)

    def coach_for(
        self, model: Model, checkpoints: CallCheckpoints | None, ask: "Ask", perform: "Perform"
    ) -> "Coach | None":
        """The coach that takes a small model through a request in a workspace."""
        if not (model.traits.guided and self._workspace and checkpoints):
            return None
        from rolltop.agent.small.coach import Coach

        return Coach(self._journal, self._workspace, checkpoints, ask, perform)

    async def coming_request(self) -> Request:
        """The request that the next turn will start with, up to its prompt. Nothing is appended to the log."""
        await self._refresh_facts()
        choice, state = self.choice, self._journal.projection
        model = self._as_learnt(await self._providers.resolve(choice))
        self._step_facts = await self._callbacks.step_facts(model)
        setup = self._setup_for(choice, model)
        notices = [
            Message(0, "notice", told.text) for told in change_notices(self._facts(), setup.told | state.noticed, True)
        ]
        return Request(self._journal.session, setup, [*state.messages, *notices])

    async def begin_step(self, ahead: bool = False) -> tuple[Model, Provider]:
        if not self.choice.provider:
            raise RolltopError(NO_MODEL)
        if self._connected is None or self._connected.choice != self.choice:
            self._connected = await self._connect(self.choice)
        choice, model, provider = self._connected
        self._step_facts = await self._callbacks.step_facts(model)
        setup = self._setup_for(choice, model)
        if setup is not self._journal.projection.setup:
            await self._journal.append(setup)
        for notice in change_notices(self._facts(), setup.told | self._journal.projection.noticed, ahead):
            await self._journal.append(notice)
        await self._callbacks.before_request(ahead)
        return model, provider

    async def fall_back(self, outage: OutageError) -> Provider:
        """Hands the rest of the turn to the fallback model, or raises `outage` if there is none left."""
        assert self._connected
        await self._note_outage(self._connected.choice, outage)
        self._connected = None
        return (await self.begin_step())[1]

    async def renew_setup(self) -> None:
        """Rewrites the system prompt with what notices have said since, before a fold loses the cache anyway."""
        assert self._connected
        old, new = self._journal.projection.setup, self.fresh_setup(self._connected.choice, self._connected.model)
        if old and (old.text, old.tools) != (new.text, new.tools):
            await self._journal.append(msgspec.structs.replace(new, claimed_window=old.claimed_window))

    async def learn_window(self, window: int) -> Provider:
        """Records that the model's window is at most `window`, as an overflow has shown, and connects again."""
        setup = self._journal.projection.setup
        assert self._connected and setup
        if window < setup.model.window:
            model = msgspec.structs.replace(setup.model, window=window)
            claimed = setup.claimed_window or setup.model.window
            await self._journal.append(msgspec.structs.replace(setup, model=model, claimed_window=claimed))
            self._connected = self._connected_to(self._connected.choice, model)
        return self._connected.provider

    def fresh_setup(self, choice: ModelChoice, model: Model) -> Setup:
        """A `Setup` with every current fact in its system prompt. Appending one loses the provider's cache."""
        facts = self._facts()
        return Setup(
            text=system_prompt("system" if self._toolbox else "chat", facts),
            model=model,
            choice=choice,
            tools=self._toolbox.specs(model) + self._callbacks.extra_tools(model) if self._toolbox else (),
            told={fact.topic: fact.digest for fact in facts},
        )

    async def _connect(self, choice: ModelChoice) -> Connected:
        stand_in = self.fallback.beside(choice) if choice == self._down else None
        stand_in = stand_in and second_choice(stand_in, choice, "fallback")
        try:
            return self._connected_to(choice, self._as_learnt(await self._providers.resolve(stand_in or choice)))
        except OutageError as outage:
            await self._note_outage(choice, outage)
            return await self._connect(choice)

    def _connected_to(self, choice: ModelChoice, model: Model) -> Connected:
        return Connected(choice, model, self._providers.connect(model, waits_offline=not self._has_fallback(choice)))

    def _has_fallback(self, choice: ModelChoice) -> bool:
        return choice != self._down and self.fallback.beside(choice) is not None

    async def _note_outage(self, choice: ModelChoice, outage: OutageError) -> None:
        if not self._has_fallback(choice):
            raise outage
        self._down, name = choice, self.fallback.model or self.fallback.provider or self.fallback.base_url
        await self._journal.discard_reply(Retrying("Changing to the fallback model", 1, 1, 0))
        await self._journal.append(Notice(topic="warning", title=f"This turn goes on with {name}. {outage}"))

    def _as_learnt(self, model: Model) -> Model:
        """A learnt window holds for as long as the same model makes the same wrong claim."""
        setup = self._journal.projection.setup
        claim = model.provider, model.name, model.window
        if setup and (setup.model.provider, setup.model.name, setup.claimed_window) == claim:
            return msgspec.structs.replace(model, window=setup.model.window)
        return model

    def _setup_for(self, choice: ModelChoice, model: Model) -> Setup:
        setup = self._journal.projection.setup
        if setup is None or (setup.model.provider, setup.model.name) != (model.provider, model.name):
            return self.fresh_setup(choice, model)
        if (setup.model, setup.choice) == (model, choice):
            return setup
        claimed = setup.claimed_window if model.window == setup.model.window else None
        return msgspec.structs.replace(setup, model=model, choice=choice, claimed_window=claimed)

    async def _refresh_facts(self) -> None:
        self._workspace_facts, self._turn_facts = await asyncio.to_thread(self._read_facts)

    def _read_facts(self) -> tuple[list[PromptSection], list[PromptSection]]:
        workspace = self._workspace
        return [environment_section(workspace.root, workspace.shell)] if workspace else [], self._callbacks.turn_facts()

    def _facts(self) -> list[PromptSection]:
        if self._toolbox is None:
            return self._turn_facts
        mode = PromptSection("mode", "Permissions", self._toolbox.describe_mode(self._host.mode, self._host.attended))
        return [*self._workspace_facts, mode, *self._step_facts, *self._turn_facts]


async def warn_of_unseen_images(journal: Journal, after_prompt: bool) -> None:
    """Tells the user when a prompt's images cannot go to the model."""
    state = journal.projection
    if not after_prompt or state.model is None or state.model.vision:
        return
    if next((message.images for message in reversed(state.messages) if message.entry == state.prompt), ()):
        title = f"{state.model.name} cannot see images, so it gets only the text. Choose a model that can."
        await journal.append(Notice(topic="warning", title=title))
