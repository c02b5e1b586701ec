"""The things that one prompt asks for, of which a small model does the first and forgets the rest. Blocks."""

import os
import re

from rolltop.agent.small import slips
from rolltop.agent.small.advice import Advice
from rolltop.core.diffs import FileDiff
from rolltop.core.nudges import Expected
from rolltop.workspace.relevance.mentions import LONGEST_REQUEST, Mentions, mentions
from rolltop.workspace.relevance.project_text import ProjectText

_MAKING = "create|write|add|make"
_ORDER = rf"(?:please )?(?:in \S+ )?(?:{_MAKING}|set|change|update|replace|rename|remove|delete|append|bump|fix)\b"
_BETWEEN = re.compile(rf"(?:[.,;] |\n| (?=and |then ))(?:and |then |also |- )*(?={_ORDER})", re.IGNORECASE)
_NEW_FILE = re.compile(rf"(?:please )?(?:{_MAKING}) (?:(?:an?|new|\w+ file|file|script|module|called|named) )*", re.I)
_PLACE = re.compile(r"\b(?:in|into|inside|under|to) (?:the )?[`'\"]?([\w/-]+)")
_FOLDER = re.compile(r"\b(?:folder|directory|package|next to|beside)\b")
MOST_ERRANDS = 6


class Errands:
    """Only English is taken apart. In another language the prompt is one errand, which needs no reminder."""

    def __init__(self, prompt: str) -> None:
        parts = _BETWEEN.split(prompt.strip()[:LONGEST_REQUEST])
        self._orders = [part for part in parts if re.match(_ORDER, part, re.IGNORECASE)][:MOST_ERRANDS]
        self._starts_with_order = self._orders[:1] == parts[:1]
        self._changes: list[FileDiff] = []

    def note(self, diff: FileDiff) -> None:
        self._changes.append(diff)

    def opening(self, project: ProjectText) -> Advice | None:
        """Left to itself, it may edit the file that it is to create, or put it in some folder that it has seen."""
        if self._starts_with_order and project.files and (path := self._new_file(project, self._orders[0])):
            calls = (Expected("write", {"path": path}), Expected("read"))
            return Advice(f"Told the model to write {path}", self._orders[0], calls)
        return None

    def unwritten(self, project: ProjectText) -> Advice | None:
        for order in self._orders:
            if path := self._new_file(project, order):
                text = f"There is no {path} yet. The request says: {order}"
                return Advice(f"Told the model to write {path}", text, (Expected("write", {"path": path}),))
        return None

    def undone(self, project: ProjectText) -> Advice | None:
        for order in self._orders if self._changes and len(self._orders) > 1 else ():
            said = mentions(order, project.files)
            if (said.files or said.names) and not any(_does(diff, said) for diff in self._changes):
                return Advice("Reminded the model of the rest of the request", f"Now do this part too: {order}")
        return None

    def _new_file(self, project: ProjectText, order: str) -> str:
        """The file that the order plainly says to create, unless it is there or its folder is named apart."""
        start, absent = _NEW_FILE.match(order), mentions(order, project.files).absent
        if not (start and absent and order[start.end() :].lstrip("`'\"").removeprefix("./").startswith(absent[0])):
            return ""
        folders = {part for path in project.files for part in path.split("/")[:-1]}
        placed = any(word in folders or word.endswith("/") for word in _PLACE.findall(order))
        if placed or _FOLDER.search(order) or os.path.lexists(project.workspace.root / absent[0]):
            return ""
        return absent[0]


def _does(diff: FileDiff, said: Mentions) -> bool:
    changed = "\n".join(slips.side(diff, "-") + slips.side(diff, "+"))
    is_there = not said.files or diff.path in said.files
    return is_there and (not said.names or any(name in changed for name in said.names))
