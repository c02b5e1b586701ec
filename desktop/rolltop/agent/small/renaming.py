"""Follows a rename that a small model has begun, until the old name is gone. Blocks."""

from rolltop.agent.small import slips
from rolltop.agent.small.advice import Advice
from rolltop.core.nudges import Expected
from rolltop.workspace.relevance.mentions import mentions
from rolltop.workspace.relevance.outline import exported
from rolltop.workspace.relevance.project_text import ProjectText

MOST_FILES, MOST_LINES = 12, 3


class Renaming:
    def __init__(self, prompt: str) -> None:
        self._prompt = prompt
        self._names: tuple[str, str] | None = None

    def note(self, before: str, after: str, is_rename: bool) -> None:
        """Takes in a change, made or only tried. Unless the task `is_rename`, only a definition's counts."""
        names = slips.swapped(before, after, self._prompt)
        if names and (is_rename or all(map(_defines, (before, after), names))):
            self._names = self._names or names

    def advice(self, project: ProjectText) -> Advice | None:
        if self._names is None or not (left := slips.leftovers(project, self._names[0])):
            return None
        (old, new), paths = self._names, list(dict.fromkeys(line.path for line in left))
        homes = {line.path for line in (*left, *project.uses(new)) if exported(line.text) in self._names}
        named = mentions(self._prompt, project.files).files
        path = next((path for path in paths if path in named), paths[0])
        quoted = slips.quote([line.text for line in left if line.path == path][:MOST_LINES])
        text, title = f"{old} is still in {path}:\n{quoted}\n", f"Showed the model that {old} is still in use"
        # With a single definition, every use means it. Otherwise only the request can say how far the rename goes.
        is_plain = len(homes) == 1 or not (homes or named)
        if path in named or (is_plain and len(paths) <= MOST_FILES):
            call = Expected("edit", {"path": path, "old": old, "new": new, "all": True})
            return Advice(title, f"{text}Rename it there too.", (call,))
        return Advice(title, f"{text}If the request covers that, edit {path} too, with all=true. If not, answer.")


def _defines(text: str, name: str) -> bool:
    return any(exported(line) == name for line in text.split("\n"))
