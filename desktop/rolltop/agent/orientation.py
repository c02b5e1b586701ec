"""Keeps the log true to the model, the mode and the instructions that are in force, before each request."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import msgspec

from rolltop.agent.host import Host
from rolltop.agent.journal import Journal
from rolltop.agent.prompt import Fact, changes, environment, system_prompt
from rolltop.agent.toolbox import Toolbox
from rolltop.core.entries import Notice, Setup, ToolSpec
from rolltop.core.errors import RolltopError
from rolltop.core.models import Model, ModelChoice
from rolltop.core.requests import Message, Provider, Request
from rolltop.providers.connections import Connections
from rolltop.workspace.workspace import Workspace

if TYPE_CHECKING:
    from rolltop.agent.small.coach import Coach

NO_MODEL = "No model is set up. Pick one in the window, run `rolltop model get`, or pass --base-url or --provider."


class Orientation:
    def __init__(
        self, journal: Journal, providers: Connections, host: Host, workspace: Workspace | None, toolbox: Toolbox | None
    ) -> None:
        self.choice = ModelChoice()
        self.more_tools: list[Callable[[Model], tuple[ToolSpec, ...]]] = []
        self.news: list[Callable[[bool], Awaitable[None]]] = []  # each may append notices, `ahead` or not
        self._journal, self._providers, self._host = journal, providers, host
        self._workspace, self._toolbox = workspace, toolbox
        self._line: tuple[ModelChoice, Model, Provider] | None = None
        self.sources: list[Callable[[], Fact]] = []  # of further facts; each may block
        self._standing: list[Fact] = []  # read once a turn
        self._further: list[Fact] = []
        self.findings: list[Callable[[Model], Awaitable[list[Fact]]]] = []  # of facts that any step may change
        self._found: list[Fact] = []

    async def begin_turn(self, prompt: str | None) -> None:
        if self._line and self._line[1].local:
            self._line = None  # a local server may have loaded another model since
        await self._refresh_facts()
        model, _ = await self.begin_step(ahead=prompt is not None)
        if prompt and (notice := await self.files_for(prompt, model)):
            await self._journal.append(notice)

    async def files_for(self, prompt: str, model: Model) -> Notice | None:
        if self._workspace is None or model.profile != "small":
            return None
        from rolltop.agent.small.briefing import briefing

        return await asyncio.to_thread(briefing, self._workspace, prompt, model, self._journal.versions)

    def coach_for(self, prompt: str | None) -> "Coach | None":
        """Once the turn has begun."""
        small = self._line and self._line[1].profile == "small"
        if not (small and prompt and self._workspace) or self._host.mode == "read-only":
            return None
        from rolltop.agent.small.coach import Coach

        return Coach(self._workspace, prompt)

    async def coming_request(self) -> Request:
        """What the next turn will send before its prompt and its files. The log stays as it is."""
        await self._refresh_facts()
        choice, state = self.choice, self._journal.projection
        model = self._as_learnt(await self._providers.resolve(choice))
        self._found = [fact for find in self.findings for fact in await find(model)]
        setup = self._setup_for(choice, model)
        news = [Message(0, "notice", told.text) for told in changes(self._facts(), setup.told | state.noticed, True)]
        return Request(self._journal.session, setup, [*state.messages, *news])

    async def begin_step(self, ahead: bool = False) -> tuple[Model, Provider]:
        if not self.choice.provider:
            raise RolltopError(NO_MODEL)
        if self._line is None or self._line[0] != self.choice:
            choice = self.choice
            model = self._as_learnt(await self._providers.resolve(choice))
            self._line = choice, model, self._providers.connect(model)
        choice, model, provider = self._line
        self._found = [fact for find in self.findings for fact in await find(model)]
        setup = self._setup_for(choice, model)
        if setup is not self._journal.projection.setup:
            await self._journal.append(setup)
        for notice in changes(self._facts(), setup.told | self._journal.projection.noticed, ahead):
            await self._journal.append(notice)
        for tell in self.news:
            await tell(ahead)
        return model, provider

    async def renew_setup(self) -> None:
        """Before a fold that loses the cache anyway: the prompt takes in what notices have told since."""
        assert self._line
        old, new = self._journal.projection.setup, self.fresh_setup(*self._line[:2])
        if old and (old.text, old.tools) != (new.text, new.tools):
            await self._journal.append(msgspec.structs.replace(new, claimed_window=old.claimed_window))

    async def learn_window(self, window: int) -> Provider:
        """An overflow has shown that the window is at most this."""
        setup = self._journal.projection.setup
        assert self._line and setup
        if window < setup.model.window:
            model = msgspec.structs.replace(setup.model, window=window)
            claimed = setup.claimed_window or setup.model.window
            await self._journal.append(msgspec.structs.replace(setup, model=model, claimed_window=claimed))
            self._line = self._line[0], model, self._providers.connect(model)
        return self._line[2]

    def fresh_setup(self, choice: ModelChoice, model: Model) -> Setup:
        """Worth writing only when the provider's cache is lost anyway."""
        facts = self._facts()
        more = tuple(spec for specs in self.more_tools for spec in specs(model))
        return Setup(
            text=system_prompt("system" if self._toolbox else "chat", facts),
            model=model,
            choice=choice,
            tools=self._toolbox.specs + more if self._toolbox else (),
            told={fact.topic: fact.digest for fact in facts},
        )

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
        if self._workspace:
            self._standing = await asyncio.to_thread(self._read_facts, self._workspace)
        self._further = await asyncio.to_thread(lambda: [source() for source in self.sources])

    def _read_facts(self, workspace: Workspace) -> list[Fact]:
        if not workspace.root.is_dir():
            raise RolltopError(f"The folder {workspace.root} is gone. Put it back, or start a session in another.")
        return [environment(workspace.root, workspace.shell)]

    def _facts(self) -> list[Fact]:
        if self._toolbox is None:
            return self._further
        mode = Fact("mode", "Mode", self._toolbox.describe_mode(self._host.mode))
        return [*self._standing, mode, *self._found, *self._further]
