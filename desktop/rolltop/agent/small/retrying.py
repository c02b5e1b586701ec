"""After an edit that did not fit, a small model sends the same one again, unless it is given the lines. Blocks."""

import os
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

from rolltop.agent.small.advice import Advice
from rolltop.core.nudges import Expected
from rolltop.workspace.relevance.outline import NAME
from rolltop.workspace.relevance.project_text import ProjectText

MOST_CHOICES, MOST_LINES, MOST_FILES, WIDTH = 4, 3, 20, 200
TITLE = "Asked the model to try the edit again"


def try_again(project: ProjectText, edit: Mapping[str, Any], named: Sequence[str], may_replace_all: bool) -> Advice:
    """`named` are the files that the request names. In any other, it may just have mixed up where it saw the line."""
    path, old, new = (str(edit.get(name, "")) for name in ("path", "old", "new"))
    path = path.removeprefix("./")
    if path not in named and len(homes := _homes(project, old)) == 1:
        path = homes[0]
    if not os.path.lexists(project.workspace.root / path):
        return Advice(TITLE, f"There is no {path}.", (Expected("write", {"path": path}), Expected("search")))
    lines = project.lines(path) if path in project.files else []
    passages = [text for text in _passages(lines, old, new) if project.workspace.masks.apply(text) == text]
    if not passages:
        text = "Nothing has changed yet. Try again, in the right file, with one line in old, copied exactly."
        return Advice(TITLE, text, (Expected("edit"), Expected("read")))
    calls = [Expected("edit", {"path": path, "old": passage}) for passage in passages]
    if may_replace_all and "\n".join(lines).count(old) > 1:
        calls.append(Expected("edit", {"path": path, "old": old, "new": new, "all": True}))
    return Advice(TITLE, "Nothing has changed yet. Pick the right line, and put all of it, changed, in new.", (*calls,))


def _homes(project: ProjectText, old: str) -> list[str]:
    first = old.strip().partition("\n")[0]
    holding = project.holding(first)[:MOST_FILES] if first else []
    return [path for path in holding if any(line.strip().startswith(first) for line in project.lines(path))]


def _passages(lines: list[str], old: str, new: str) -> Iterator[str]:
    """The likeliest lines, each with as many before it as make it match once."""
    meant = next((line.strip() for line in old.split("\n") if line.strip() and line not in new.split("\n")), "")
    words, whole = set(NAME.findall(meant)), "\n".join(lines)

    def likeness(at: int) -> tuple[bool, float]:
        return meant in lines[at], SequenceMatcher(None, meant[:WIDTH], lines[at].strip()).ratio()

    sharing = [
        at
        for at, line in enumerate(lines)
        if meant and len(line) <= WIDTH and (len(words.intersection(NAME.findall(line))) * 2 > len(words) or not words)
    ]
    for at in sorted((at for at in sharing[:5000] if words or meant in lines[at]), key=likeness)[::-1][:MOST_CHOICES]:
        passages = ("\n".join(lines[max(at - before, 0) : at + 1]).lstrip() for before in range(MOST_LINES))
        if unique := next((passage for passage in passages if whole.count(passage) == 1), ""):
            yield unique
