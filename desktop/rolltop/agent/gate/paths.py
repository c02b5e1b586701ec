"""Classifies a resolved path: in the workspace, outside it, secret or protected."""

import os
from functools import cached_property
from pathlib import Path

from rolltop.workspace.denied import PROTECTED_NAMES
from rolltop.workspace.files.hidden_home import HiddenHome
from rolltop.workspace.secrets import file_kinds
from rolltop.workspace.workspace import Workspace

OUTSIDE = "It is outside the workspace."
HIDDEN_HOME = "It is one of the home folder's hidden files, which are outside every workspace."
SECRET = "It may hold secrets."


class PathPolicy:
    """Says why a path needs approval. A `why_ask` method returns a sentence for the user, or "" if none is needed."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.skills: set[Path] = set()  # the real folders of the skills that were found
        self._root = workspace.root
        self._hidden_home = HiddenHome(self._root)

    def is_inside(self, path: Path) -> bool:
        """Whether a path is in the workspace. The home folder's hidden files never are."""
        return path.is_relative_to(self._root) and not self._hidden_home.holds(path)

    def rule_subject(self, path: Path) -> str:
        """Names a path as a rule does: relative only if it is in the workspace."""
        label = self.workspace.label(path)
        return str(self._root / label if not self.is_inside(path) else label)

    def is_secret(self, path: Path) -> bool:
        inside = self._root in path.parents
        return file_kinds.is_secret(path.relative_to(self._root) if inside else path) or self._is_app_data(path)

    def why_ask_to_read(self, path: Path) -> str:
        if self.is_secret(path):
            return SECRET
        within = self.is_inside(path) or self._is_skill(path) or self.workspace.sandbox.in_scratch(path)
        return "" if within or any(map(path.is_relative_to, self.skills)) else self._outside(path)

    def why_ask_to_write(self, path: Path, new: bool) -> str:
        if not self.is_inside(path):
            return "" if self.workspace.sandbox.in_scratch(path) else self._outside(path)
        if name := self.protected_by(path):
            return f"What is in {name} can run programs outside the sandbox."
        if path in self.workspace.git.settings_files():
            return "Git reads settings from it, and those can run programs outside the sandbox."
        if path in self.workspace.hook_scripts():
            return "A hook runs it outside the sandbox."
        if self._is_app_data(path):
            return "It is one of Rolltop's own files."
        return SECRET if not new and self.is_secret(path) else ""

    def protected_by(self, path: Path) -> str:
        """Returns the protected name, such as `.git`, that covers a path in the workspace, or ""."""
        # Many file systems ignore case, and Windows ignores trailing dots.
        parts = {part.lower().rstrip(". ") for part in path.relative_to(self._root).parts}
        found = (n for n in PROTECTED_NAMES if n in parts or path.is_relative_to(os.path.realpath(self._root / n)))
        return next(found, "")

    def _outside(self, path: Path) -> str:
        return HIDDEN_HOME if path.is_relative_to(self._root) else OUTSIDE

    def _is_app_data(self, path: Path) -> bool:
        """Whether a path is in Rolltop's home, other than a skill or a workspace (a worktree) that lies there."""
        own_work = path.is_relative_to(self._root)
        homes = (
            home for home in self._homes if not (own_work and self._root.is_relative_to(home) and home != self._root)
        )
        return any(map(path.is_relative_to, homes)) and not self._is_skill(path)

    def _is_skill(self, path: Path) -> bool:
        return any(path.is_relative_to(home / "skills") for home in self._homes)

    @cached_property
    def _homes(self) -> set[Path]:
        return {Path(os.path.realpath(folder)) for folder in (self.workspace.home.data, self.workspace.home.config)}
