"""Finds the sub-agents that people define in Markdown files, each with its own prompt, tools and model."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from rolltop.agent.extensions.front_matter import split_front_matter
from rolltop.agent.extensions.skills import LONGEST_DESCRIPTION, MOST, fitted_list, markdown_files
from rolltop.agent.extensions.sources import ExtensionSources, Origin
from rolltop.agent.prompt import PromptSection
from rolltop.core.record import Record
from rolltop.core.text import one_line, well_formed
from rolltop.core.tool_aliases import canonical_tool
from rolltop.workspace.files.read_write import FileError

GUIDE = "Where a job fits one of these, call task with its name as `agent`."
_OURS = {"glob": "search", "bashoutput": "shell", "killshell": "shell", "notebookedit": "edit", "notebookread": "read"}
_TOOL = re.compile(r"(?<![\w*-])([\w*][\w*./-]*)(\([^)]*\))?")


class AgentDefinition(Record, frozen=True):
    """A kind of sub-agent. `tools` has Rolltop's names and `mcp__…` patterns, and is None for all of them.

    A definition can only take away: it has no field that loosens the mode or a rule.
    """

    name: str
    origin: Origin = "personal"
    description: str = ""
    prompt: str = ""
    tools: tuple[str, ...] | None = None
    tools_off: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()  # the only ones that its shell may run, if there are any
    read_only: bool = False
    model: str = ""
    provider: str = ""
    base_url: str = ""
    fault: str = ""
    warning: str = ""

    @property
    def limits_tools(self) -> bool:
        return self.tools is not None or bool(self.tools_off)

    def offers(self, tool: str) -> bool:
        """Whether the model is told of one of Rolltop's tools."""
        if tool == "mcp" and any(name.startswith("mcp__") for name in self.tools or ()):
            return True
        return self.permits(["edit" if tool == "apply_patch" else tool])

    def permits(self, names: Sequence[str]) -> bool:
        """Whether it may use a tool that has all of these names. `recall` opens only what it was already given."""
        ours = [_our_name(name) for name in names]

        def listed(patterns: Sequence[str]) -> bool:
            return any(fnmatchcase(name, pattern) for name in ours for pattern in patterns)

        return "recall" in ours or ((self.tools is None or listed(self.tools)) and not listed(self.tools_off))


GENERAL = AgentDefinition("general-purpose")
# Models have learnt to ask for these.
BUILT_IN = (GENERAL, AgentDefinition("Explore", read_only=True), AgentDefinition("Plan", read_only=True))


def find_agents(sources: ExtensionSources) -> list[AgentDefinition]:
    """Reads the definitions, and keeps the nearest of each name and the faulty ones; call it from a worker thread."""
    found: dict[str, AgentDefinition] = {}
    for origin, folder in _places(sources):
        for _, path in islice(markdown_files(folder), MOST):
            if agent := _load(path, origin, sources):
                found.setdefault(os.path.realpath(path) if agent.fault else agent.name.lower(), agent)
    return list(found.values())


def agents_section(agents: Sequence[AgentDefinition], window: int) -> PromptSection:
    rows = [(agent.name, agent.description, "") for agent in agents]
    return PromptSection("agents", "Sub-agents", "\n".join([GUIDE, *fitted_list(rows, window // 4)]) if rows else "")


def _places(sources: ExtensionSources) -> Iterator[tuple[Origin, Path]]:
    for folder in sources.project_folders:
        yield from (("project", folder / owner / "agents") for owner in (".rolltop", ".agents", ".claude"))
    yield from (("personal", folder) for folder in sources.personal("agents", ".agents/agents", ".claude/agents"))


def _load(path: Path, origin: Origin, sources: ExtensionSources) -> AgentDefinition | None:
    """Returns None for a file with no fields, such as a README."""
    agent = AgentDefinition(well_formed(path.stem), origin)
    try:
        fields, body = split_front_matter(sources.read(path, origin))
    except FileError as error:
        return replace(agent, fault=f"{sources.workspace.label(path)} {error}")
    if not fields:
        return None
    plain = {key.replace("-", ""): re.sub(r"(^|\s)#.*", "", value).strip("\"' ") for key, value in fields.items()}
    listed, off = (_TOOL.findall(plain.get(key, "")) for key in ("tools", "disallowedtools"))
    switched_off = re.findall(r"([\w*-]+): *false\b", plain.get("tools", ""))  # some agents write a table of switches
    is_list = not re.search(r": *(true|false)\b", plain.get("tools", "")) and (listed or plain.get("tools") == "[]")
    shells = [pattern for name, pattern in listed if _our_name(name) == "shell"]
    return replace(
        agent,
        name=re.sub(r"\s+", "-", plain.get("name") or agent.name)[:64],
        description=one_line(fields.get("description") or body.partition("\n")[0].lstrip("# "), LONGEST_DESCRIPTION),
        prompt=body,
        tools=tuple(_our_name(name) for name, _ in listed) if is_list else None,
        tools_off=tuple(map(_our_name, [*(name for name, _ in off), *switched_off])),
        commands=tuple(f"Bash{pattern}" for pattern in shells) if all(shells) else (),
        read_only=plain.get("permissionmode") == "plan" or plain.get("readonly", "").lower() == "true",
        model=plain.get("model", ""),
        provider=plain.get("provider", ""),
        base_url=plain.get("baseurl", ""),
        warning=f"The hooks in {sources.workspace.label(path)} do not run. Move them to the settings."
        * ("hooks" in plain),
    )


def _our_name(name: str) -> str:
    return _OURS.get(name.lower()) or canonical_tool(name)
