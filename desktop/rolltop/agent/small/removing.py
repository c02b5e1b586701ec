"""Deletes a whole definition or file. A small model only says whether the request means that. Use a worker thread."""

import re
from collections.abc import Iterator

from rolltop.agent.small.renaming import MOST_FILES, homes, old_names
from rolltop.agent.small.sorting import SortedRequest
from rolltop.agent.small.vetting import UnsoundEditError, broken
from rolltop.core.languages import GRAMMARS, language_of
from rolltop.workspace.relevance.mentions import Mentions
from rolltop.workspace.relevance.passages import COMMENT, QUOTES, definitions
from rolltop.workspace.relevance.project_text import ProjectText
from rolltop.workspace.relevance.ranking import FILLER, is_prose
from rolltop.workspace.relevance.suites import is_test

_LISTING = re.compile(r"\s*(from|import|export|(pub )?use|__all__|(module\.)?exports|(const|let|var) \{)")


def targets(project: ProjectText, prompt: str, said: Mentions, request: SortedRequest) -> list[str]:
    """The definitions and then the files that a request names, one of which it may want gone."""
    words = [one for one in old_names(project, prompt, said) if one not in {*FILLER, *request.kept_names}]
    defined = sorted((one for one in words if _home(project, one, said)), key=lambda one: one not in said.names)
    return [*defined[:1], *(path for path in said.files[:1] if not request.forbids(path))]


def without(project: ProjectText, name: str, said: Mentions, request: SortedRequest) -> dict[str, list[str]]:
    """New versions of the files that define, test, import or export a name. It must have no other use."""
    home, changed = _home(project, name, said), {}
    is_shared = len(homes(project, name)) > 1
    for path in [home] if is_shared else project.using(name)[:MOST_FILES]:
        if language_of(path) not in GRAMMARS or (path != home and is_prose(path) and path not in homes(project, name)):
            continue
        before = project.lines(path)
        after = list(_unlisted(_without_definitions(path, before, name), name))
        if _is_used(after, name):
            raise UnsoundEditError(f"{name} is still used in {path}.")
        if after != before:
            if request.forbids(path):
                raise UnsoundEditError(f"{name} is also in {path}, which is to stay as it is.")
            if fault := broken(path, "\n".join(before), "\n".join(after)):
                raise UnsoundEditError(fault)
            changed[path] = after
    return changed


def _home(project: ProjectText, name: str, said: Mentions) -> str:
    found = homes(project, name)
    found = [one for one in found if one in said.files] or [one for one in found if not is_prose(one)]
    return found[0] if len(found) == 1 else ""


def _without_definitions(path: str, lines: list[str], name: str) -> list[str]:
    """Takes out the name's definition, with the comment above it, and each test that is named after it."""
    gone, plain = set[int](), name.replace("_", "").lower()
    for one in definitions(path, "\n".join(lines)):
        start, stop = one.first_line - 1, one.last_line
        is_own_test = plain in one.name.replace("_", "").lower() and _is_used(lines[start:stop], name)
        if one.name == name or (is_own_test and (is_test(path) or "#[test]" in "".join(lines[start : one.line]))):
            while start and lines[start - 1].lstrip().startswith(COMMENT):
                start -= 1
            if (
                stop < len(lines)
                and not lines[stop].strip()
                and (not start or lines[start - 1].rstrip()[-1:] in ("{", ":"))
            ):
                stop += 1  # It was the first in its block.
            while start and not lines[start - 1].strip():
                start -= 1
            gone.update(range(start, stop))
    return [line for n, line in enumerate(lines) if n not in gone]


def _unlisted(lines: list[str], name: str) -> Iterator[str]:
    """Takes the name out of imports and exports, and out of lists that give it a line of its own."""
    word = rf"""["']?(?<![\w$.]){re.escape(name)}(?![\w$])["']?"""
    alone = re.compile(rf"\s*({word}(: {word})?,?|[\w.]+\.{re.escape(name)} = {word};?|from \S+ import {word})")
    for line in lines:
        if not alone.fullmatch(line):
            yield re.sub(rf", *{word}(?= *[,;)\]}}]|$)|{word}, *", "", line) if _LISTING.match(line) else line


def _is_used(lines: list[str], name: str) -> bool:
    code = "\n".join(line for line in lines if not line.lstrip().startswith(COMMENT))
    outside_docstrings = "".join(QUOTES.split(code)[::2])
    return bool(re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", outside_docstrings))
