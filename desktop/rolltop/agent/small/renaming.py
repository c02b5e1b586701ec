"""A rename, for which a small model only says the two names. It reaches every use or none. Use a worker thread."""

from pathlib import PurePosixPath
from typing import Any

from rolltop.agent.small.sorting import SortedRequest
from rolltop.agent.small.vetting import UnsoundEditError
from rolltop.core.languages import GRAMMARS, language_of
from rolltop.core.requests import object_schema
from rolltop.workspace.relevance.mentions import LONGEST_REQUEST, NAME, Mentions
from rolltop.workspace.relevance.passages import definitions
from rolltop.workspace.relevance.project_text import ProjectText
from rolltop.workspace.relevance.ranking import is_record

MOST_FILES = 40


def old_names(project: ProjectText, prompt: str, said: Mentions) -> list[str]:
    """The prompt's words that the project defines, or that look like code and are in it."""
    return [
        one for one in _words(prompt) if (project.using(one) if one in said.names else one[1:] and homes(project, one))
    ]


def _words(prompt: str) -> list[str]:
    return list(dict.fromkeys(NAME.findall(prompt[:LONGEST_REQUEST])))[:60]


def names_schema(project: ProjectText, prompt: str, said: Mentions) -> dict[str, Any]:
    return object_schema(old_name={"enum": old_names(project, prompt, said)}, new_name={"enum": _words(prompt)})


def homes(project: ProjectText, name: str) -> list[str]:
    """The files that define a name."""
    using = project.using(name)[:MOST_FILES]
    return [p for p in using if any(one.name == name for one in definitions(p, "\n".join(project.lines(p))))]


def rename_edits(
    project: ProjectText, old: str, new: str, said: Mentions, request: SortedRequest
) -> list[dict[str, Any]]:
    """With one definition, every use means it. Else a named file limits it to itself and what refers to that."""
    if old == new or not (NAME.fullmatch(old) and NAME.fullmatch(new)):
        raise UnsoundEditError("It did not find the two names.")
    using, own = [one for one in project.using(old) if not is_record(one)], homes(project, old)
    if len(own) != 1 and (named := [one for one in using if one in said.files and not request.forbids(one)]):
        users = {user for one in named if one in own for user in project.using(PurePosixPath(one).stem)}
        using = [one for one in using if one in named or (one in users and one not in own)]
    elif not own and old not in said.names:  # A plain word may mean something else in each file.
        using = [one for one in using if language_of(one) in GRAMMARS] or using
        if len(using) > 1:
            raise UnsoundEditError(f"{old} is in {len(using)} files, and none defines it.")
    if kept := [one for one in using if request.forbids(one) and language_of(one) in GRAMMARS]:
        raise UnsoundEditError(f"{old} is also in {kept[0]}, which is to stay as it is.")
    paths = [one for one in using if not request.forbids(one)]
    if taken := [one for one in homes(project, new) if one in paths]:
        raise UnsoundEditError(f"{taken[0]} defines {new} already.")
    if not 0 < len(paths) <= MOST_FILES:
        raise UnsoundEditError(f"{old} is in {len(paths)} files that may change.")
    return [{"path": path, "old": old, "new": new, "all": True} for path in paths]
