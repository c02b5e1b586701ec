"""All that a session has beyond the six tools: instructions, skills, MCP servers, the plan and further tools."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from rolltop.agent.claude_format.folder_settings import FolderSettings
from rolltop.agent.extensions.agent_definitions import AgentDefinition, agents_section, find_agents
from rolltop.agent.extensions.instructions import Instructions
from rolltop.agent.extensions.mcp_status import McpStatus
from rolltop.agent.extensions.skills import Skill, find_skills, skills_section
from rolltop.agent.extensions.sources import ExtensionSources
from rolltop.agent.extensions.subagents import SubagentRunner
from rolltop.agent.journal import Journal
from rolltop.agent.prompt import PromptSection
from rolltop.agent.services import Services
from rolltop.agent.toolbox import Toolbox
from rolltop.context.calls import paths_of
from rolltop.core.entries import Notice, ToolCall, ToolResult, ToolSpec
from rolltop.core.errors import RolltopError
from rolltop.core.events import Appended, Event, ToolStarted, TurnStarted
from rolltop.core.models import Model
from rolltop.core.settings import ExtensionSettings
from rolltop.core.text import cut_middle
from rolltop.tools import ask, fetch, lookup, plan, task
from rolltop.tools.mcp import tool as mcp
from rolltop.tools.tool import Tool
from rolltop.workspace.workspace import Workspace

MOST_FAULTS = 3
SUBAGENT = "Another agent gave you this job, and sees only your last message. Make it the report."


class Extensions:
    """Reads a session's extensions once a turn. A sub-agent gets neither the `task` tool nor the `plan` tool."""

    def __init__(
        self,
        journal: Journal,
        workspace: Workspace,
        toolbox: Toolbox,
        services: Services,
        subagents: SubagentRunner | None,
        folder_settings: FolderSettings,
        agent: AgentDefinition | None,
    ) -> None:
        """A main session has `subagents`, and a sub-agent has its definition, `agent`."""
        self._subagents, self._folder_settings, self._agent = subagents, folder_settings, agent
        if agent:
            toolbox.offers = agent.offers
        self._journal, self._workspace, self._toolbox, self._services = journal, workspace, toolbox, services
        self.servers = McpStatus(services, workspace)
        self._tools: list[Tool[Any]] = [lookup.tool(lambda: self._settings.doc_commands), fetch.tool(services.web)]
        self._tools += [plan.TOOL, task.tool(subagents.delegate)] if subagents else []
        self._tools += [ask.TOOL] if subagents and services.attended else []
        self._tools.append(mcp.tool(self.servers.usable))
        self._reading: tuple[ExtensionSources, Instructions, list[Skill]] | None = None
        self._facts: list[PromptSection] = []
        self._window = 0  # that the facts were cut to
        self._warned: set[str] = set()
        self._called = False
        self._running: dict[str, ToolCall] = {}
        self._named: list[str] = []  # by the calls of the last step
        journal.listeners.append(self._on_event)

    async def skills(self) -> list[Skill]:
        """Skills and commands as they are on disk now, with those that are shadowed or faulty, and MCP prompts."""
        skills = await asyncio.to_thread(find_skills, self._sources())
        return skills + await self.servers.prompts({skill.name.lower() for skill in skills})

    async def plan(self) -> tuple[plan.PlanStep, ...]:
        """The current plan. It can change with `HeadMoved`, a fold, or an entry for which `steps_of` gives steps."""
        await self._journal.load()
        id = self._journal.projection.lasting.get(plan.TOPIC, 0)
        entry = await asyncio.to_thread(self._journal.log.entry, id)
        return (entry and plan.steps_of(entry.body)) or ()

    def expand(self, text: str) -> str:
        """The text that a typed `/name` stands for, if any. It reads files, so call it from a worker thread."""
        if not text.lstrip().startswith("/"):
            return ""
        from rolltop.agent.extensions.slash_commands import expand_command

        return expand_command(text, self._sources())

    def specs(self, model: Model) -> tuple[ToolSpec, ...]:
        specs = (tool.spec for tool in self._tools if self._offers(tool.spec.name, model))
        return tuple(task.SPEC_WITH_AGENT if spec is task.SPEC and self._agents else spec for spec in specs)

    async def facts(self, model: Model) -> list[PromptSection]:
        """The instructions, skills and servers for the next request. A step with nothing new reads no file."""
        first_step, with_servers = self._reading is None, self._offers("mcp", model)
        if first_step and with_servers:
            await self.servers.usable()
        _, instructions, _ = self._reading = self._reading or await self._read()
        visited = instructions.folders_of(self._told()) if first_step else []
        if self._named:
            visited += await asyncio.to_thread(self._named_folders)
        if folders := instructions.new_folders(self._journal.versions, visited):
            await asyncio.to_thread(instructions.enter, folders)
        if first_step or folders or model.window != self._window:
            self._window, self._facts = model.window, self._build_facts(model)
        if not with_servers:
            return self._facts
        if self._services.attended or self._called:  # a script that needs one reply should not pay for the SDK
            self.servers.discover()
        return [*self._facts, self.servers.section()]

    async def warn(self) -> None:
        """Tells the user, once, what was left out. The model is sent none of it."""
        assert self._reading
        _, instructions, skills = self._reading
        faulty = [f"Left out: {skill.fault}" for skill in skills if skill.fault]
        warnings = [*instructions.warnings, *self.servers.warnings(), *self._still_on(), *faulty[:MOST_FAULTS]]
        if len(faulty) > MOST_FAULTS:
            warnings.append(f"{len(faulty)} skills are left out in all. `rolltop skills` says why.")
        if self._subagents:
            warnings += [f"Left out: {agent.fault}" for agent in self._subagents.defined if agent.fault][:MOST_FAULTS]
            warnings += [*self._folder_settings.warnings(), *self._subagents.warnings]
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                await self._journal.append(Notice(topic="warning", title=warning))

    @property
    def _settings(self) -> ExtensionSettings:
        return self._services.settings.current.extensions

    @property
    def _agents(self) -> list[AgentDefinition]:
        return self._subagents.usable if self._subagents else []

    def _still_on(self) -> list[str]:
        names = [tool.spec.name for tool in self._tools]
        others = [name for name in self._settings.tools_off if name not in names and self._subagents]
        return [f"tools_off cannot turn off {name!r}. It takes: {', '.join(names)}." for name in others]

    def _offers(self, name: str, model: Model) -> bool:
        is_on = name not in self._settings.tools_off and self._toolbox.offers(name)
        return is_on and (model.traits.extra_tools or self._settings.small_models)

    def _sources(self) -> ExtensionSources:
        return ExtensionSources(self._workspace, self._settings.other_agents)

    async def _read(self) -> tuple[ExtensionSources, Instructions, list[Skill]]:
        def read() -> tuple[ExtensionSources, Instructions, list[Skill]]:
            sources = self._sources()
            skills = find_skills(sources)
            if self._subagents:
                self._subagents.defined = find_agents(sources)
            self._toolbox.paths.skills = {Path(os.path.realpath(s.path)).parent for s in skills if _is_open(s)}
            return sources, Instructions(sources), skills

        for tool in self._tools:
            (self._toolbox.remove if tool.spec.name in self._settings.tools_off else self._toolbox.add)(tool)
        return await asyncio.to_thread(read)

    def _told(self) -> list[str]:
        state = self._journal.projection
        return [*(state.setup.told if state.setup else ()), *state.noticed]

    def _named_folders(self) -> list[Path]:
        """The folders that the last step's searches and listings named. Call it from a worker thread."""
        names, self._named = self._named, []
        folders = []
        for name in names:
            with suppress(RolltopError, OSError, ValueError):
                if (path := self._workspace.resolve(name)).exists():
                    folders.append(path if path.is_dir() else path.parent)
        return folders

    def _build_facts(self, model: Model) -> list[PromptSection]:
        assert self._reading
        sources, instructions, skills = self._reading
        agents = self._agents if self._offers("task", model) else []
        return [
            *instructions.sections(model.window),
            skills_section(skills, sources, model.window),
            _role(self._agent, model) if self._agent else agents_section(agents, model.window),
        ]

    def _on_event(self, event: Event) -> None:
        if isinstance(event, TurnStarted):
            self._reading = None
        elif isinstance(event, ToolStarted):
            self._called = True
            self._running[event.call.id] = event.call
        elif isinstance(event, Appended) and isinstance(result := event.entry.body, ToolResult):
            call = self._running.pop(result.call, None)
            if call and result.status == "ok" and not result.versions:
                self._named += paths_of(call)


def _role(agent: AgentDefinition, model: Model) -> PromptSection:
    prompt = cut_middle(agent.prompt, model.window, "Its definition")  # about a quarter of the window
    return PromptSection("role", "Role", f"{prompt}\n\n{SUBAGENT}".strip())


def _is_open(skill: Skill) -> bool:
    """Whether its folder may be read unasked. One that is only a link to some file has no folder of its own."""
    return skill.kind == "skill" and not skill.fault and os.path.realpath(skill.path).lower().endswith("skill.md")
