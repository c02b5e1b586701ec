"""Finds skills and slash commands: instructions that are loaded only when the model or the user asks for them."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from rolltop.agent.extensions.front_matter import split_front_matter
from rolltop.agent.extensions.sources import ExtensionSources, Origin
from rolltop.agent.prompt import PromptSection
from rolltop.core.record import Record
from rolltop.core.text import one_line, well_formed
from rolltop.workspace.files.listing import SKIPPED_FOLDERS, entries_of
from rolltop.workspace.files.read_write import FileError

SkillKind = Literal["skill", "command", "prompt"]

MOST = 1000  # in one place
DEEPEST = 3
LONGEST_DESCRIPTION, SHORTEST_DESCRIPTION = 1024, 60
GUIDE = "When the task matches one of these, first read its file and follow it."
KNOWN_FIELDS = frozenset(
    {"name", "description", "license", "compatibility", "metadata", "version", "allowed-tools", "argument-hint"}
    | {"disable-model-invocation", "user-invocable", "when-to-use"}
)
_NAME = re.compile(r"\w[\w.:-]{0,63}")


class Skill(Record, frozen=True):
    """A skill or slash command. It is unusable if it has a `fault`, or is `shadowed` by a nearer one of its name.

    `listed` says that the model is told of it, and `hint` says what to type after `/name`.
    """

    name: str
    kind: SkillKind
    origin: Origin
    path: Path
    description: str = ""
    hint: str = ""
    listed: bool = False
    shadowed: bool = False
    fault: str = ""
    warning: str = ""

    @property
    def usable(self) -> bool:
        return not (self.fault or self.shadowed)


def find_skills(sources: ExtensionSources) -> list[Skill]:
    """Reads the skills and commands from disk, nearest first and each file once; call it from a worker thread."""
    found: dict[str, Skill] = {}
    for kind, origin, folder in _places(sources):
        for name, path in islice(_skill_files(folder) if kind == "skill" else markdown_files(folder), MOST):
            real = os.path.realpath(path)
            if real not in found or found[real].fault:
                found[real] = _load(Skill(re.sub(r"\s+", "-", well_formed(name)), kind, origin, path), sources)
    skills, taken = [], set()
    for skill in found.values():
        skills.append(replace(skill, shadowed=True) if skill.name.lower() in taken else skill)
        if not skill.fault:
            taken.add(skill.name.lower())
    return skills


def skills_section(skills: list[Skill], sources: ExtensionSources, window: int) -> PromptSection:
    """Builds the prompt's list of skills. Past a sixth of the window, descriptions are shortened, then skills cut."""
    listed = [skill for skill in skills if skill.usable and skill.listed]
    rows = [(skill.name, skill.description, f" ({sources.workspace.label(skill.path)})") for skill in listed]
    return PromptSection("skills", "Skills", "\n".join([GUIDE, *fitted_list(rows, window // 2)]) if listed else "")


def fitted_list(rows: list[tuple[str, str, str]], room: int) -> list[str]:
    """Lists names, each with its description and an ending, in `room` characters."""
    lines: list[str] = []
    for width in (LONGEST_DESCRIPTION, 400, 160, SHORTEST_DESCRIPTION):
        lines = [f"- {name}: {one_line(description, width)}{ending}" for name, description, ending in rows]
        if sum(map(len, lines)) <= room:
            break
    kept = [line for line in lines if (room := room - len(line)) >= 0]
    more = [f"[And {len(lines) - len(kept)} more, which do not fit.]"] * (len(kept) < len(lines))
    return [*kept, *more]


def _places(sources: ExtensionSources) -> Iterator[tuple[SkillKind, Origin, Path]]:
    personal_skills = sources.personal("skills", ".agents/skills", ".claude/skills")
    for folder in sources.project_folders:
        for owner in (".rolltop", ".agents", ".claude"):
            yield "skill", "project", folder / owner / "skills"
        for owner in (".rolltop", ".claude"):
            yield "command", "project", folder / owner / "commands"
    yield from (("skill", "personal", folder) for folder in personal_skills)
    yield from (("command", "personal", folder) for folder in sources.personal("commands", ".claude/commands"))


def _skill_files(folder: Path) -> Iterator[tuple[str, Path]]:
    for inner in islice(_folders(folder, lambda path: _skill_file(path) is None), 1, MOST):
        if path := _skill_file(inner):
            yield inner.name, path


def _skill_file(folder: Path) -> Path | None:
    return next((Path(entry.path) for entry in entries_of(str(folder)) if entry.name.lower() == "skill.md"), None)


def markdown_files(folder: Path) -> Iterator[tuple[str, Path]]:
    """Yields the Markdown files in and below a folder, each with a name such as `git:ship`."""
    for inner in islice(_folders(folder, lambda path: True), MOST):
        for path in (Path(entry.path) for entry in entries_of(str(inner))):
            if path.suffix.lower() == ".md" and not path.name.startswith("."):
                yield ":".join(path.relative_to(folder).with_suffix("").parts), path


def _folders(top: Path, enter: Callable[[Path], bool], depth: int = 0) -> Iterator[Path]:
    """Yields a folder and its subfolders, in which people group skills and commands."""
    yield top
    if depth < DEEPEST and (depth == 0 or enter(top)):
        for entry in entries_of(str(top)):
            if os.path.isdir(entry) and not entry.name.startswith(".") and entry.name not in SKIPPED_FOLDERS:  # noqa: PTH112
                yield from _folders(Path(entry.path), enter, depth + 1)


def _load(skill: Skill, sources: ExtensionSources) -> Skill:
    try:
        fields, body = split_front_matter(sources.read(skill.path, skill.origin))
        if not (body or fields):
            raise FileError("is empty.")
    except FileError as error:
        return replace(skill, fault=f"{sources.workspace.label(skill.path)} {error}")
    described = " ".join(filter(None, [fields.get("description"), fields.get("when-to-use")]))
    warnings = [f"The field {key} is ignored." for key in fields if key not in KNOWN_FIELDS]
    if skill.kind == "skill" and not described:
        warnings.append("It has no description, so its first line stands in.")
    named = skill.kind == "skill" and _NAME.fullmatch(fields.get("name", ""))
    return replace(
        skill,
        name=fields["name"] if named else skill.name,
        description=one_line(described or body.partition("\n")[0].lstrip("# "), LONGEST_DESCRIPTION),
        hint=fields.get("argument-hint", ""),
        listed=skill.kind == "skill" and not fields.get("disable-model-invocation", "").lower().startswith(("t", "y")),
        warning=" ".join(warnings),
    )
