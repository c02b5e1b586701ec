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
MOST_ERRANDS = 6


class Errands:
    """Only English is taken apart. In another language the prompt is one errand, which needs no reminder."""

    def __init__(self, prompt: str) -> None:
        parts = _BETWEEN.split(prompt.strip()[:LONGEST_REQUEST])
        self._orders = [part for part in parts if re.match(_ORDER, part, re.IGNORECASE)][:MOST_ERRANDS]
        self._changes: list[FileDiff] = []

    def note(self, diff: FileDiff) -> None:
        self._changes.append(diff)

    def unwritten(self, project: ProjectText) -> Advice | None:
        """A file that the prompt plainly tells it to create."""
        for order in self._orders:
            start, absent = _NEW_FILE.match(order), mentions(order, project.files).absent
            named = start and absent and order[start.end() :].lstrip("`'\"").removeprefix("./").startswith(absent[0])
            if named and not self._has_file(project, absent[0]):
                text = f"There is no {absent[0]} yet. The request says: {order}"
                return Advice(f"Told the model to write {absent[0]}", text, (Expected("write", {"path": absent[0]}),))
        return None

    def undone(self, project: ProjectText) -> Advice | None:
        for order in self._orders if self._changes and len(self._orders) > 1 else ():
            said = mentions(order, project.files)
            if (said.files or said.names) and not any(_does(diff, said) for diff in self._changes):
                return Advice("Reminded the model of the rest of the request", f"Now do this part too: {order}")
        return None

    def _has_file(self, project: ProjectText, name: str) -> bool:
        """The prompt may have said in other words which folder it goes in."""
        written = any(f"/{diff.path}".endswith(f"/{name}") for diff in self._changes)
        return written or os.path.lexists(project.workspace.root / name)


def _does(diff: FileDiff, said: Mentions) -> bool:
    changed = "\n".join(slips.side(diff, "-") + slips.side(diff, "+"))
    return any(name in changed for name in said.names) if said.names else diff.path in said.files
