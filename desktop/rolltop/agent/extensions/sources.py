"""Finds the folders that hold instructions, skills and commands, and reads their files safely."""

import os
from functools import cached_property
from pathlib import Path
from typing import Literal

from rolltop.agent.gate.paths import PathPolicy
from rolltop.workspace.files.read_write import FileError, read_user_text
from rolltop.workspace.sandbox.layout import project_folders
from rolltop.workspace.secrets.file_kinds import is_secret
from rolltop.workspace.workspace import Workspace

Origin = Literal["project", "personal"]


class ExtensionSources:
    """The places that extensions are loaded from. Every method reads the disk, so call them from a worker thread."""

    def __init__(self, workspace: Workspace, other_agents: bool) -> None:
        self.workspace = workspace
        self._other_agents = other_agents

    @cached_property
    def project_folders(self) -> list[Path]:
        """The folders from the workspace up to the root of its repository."""
        return project_folders(self.workspace.root)

    def personal(self, own: str, *others: str) -> list[Path]:
        """Returns the user's own locations: `own` under Rolltop's home, and other agents' `others` under the user's."""
        home = self.workspace.home
        return list(dict.fromkeys([home.config / own, home.data / own, *self.others(*others)]))

    def others(self, *names: str) -> list[Path]:
        """Returns other agents' locations under the user's folder, unless the user has turned those off."""
        return [Path.home() / name for name in names if self._other_agents]

    def read(self, path: Path, origin: Origin) -> str:
        """Reads a file, but not through a link to a secret, nor through a project's link that leaves the project."""
        real = Path(os.path.realpath(path))
        if origin == "project" and not real.is_relative_to(self.project_folders[-1]):
            raise FileError("links to a file outside the project. Copy that file in.")
        if real.name != path.name and (".git" in real.parts or PathPolicy(self.workspace).is_secret(real)):
            raise FileError("links to a file that may hold secrets.")
        if rule := self.workspace.denied.reading(real):
            raise FileError(f"is denied by the rule {rule}.")
        return read_user_text(real, self.workspace.settings.legacy_encoding)

    def read_import(self, path: Path, top: Path, origin: Origin) -> str:
        """Reads a file that the instruction file `top` imports, with any secret in it masked."""
        real = Path(os.path.realpath(path))
        if origin == "personal":  # its folder also holds an agent's tokens and sessions
            folders = Path(os.path.realpath(top)).parent, Path(os.path.realpath(top.parent))
            if real.suffix.lower() != ".md" or not any(map(real.is_relative_to, folders)):
                raise FileError("is not a Markdown file in that file's folder.")
            secret = is_secret(real)
        elif real.is_relative_to(self.project_folders[-1]):
            secret = any(map(PathPolicy(self.workspace).is_secret, (real, Path(os.path.normpath(path)))))
        else:
            raise FileError("is outside the project. Copy that file in.")
        if secret or ".git" in map(str.lower, real.parts):
            raise FileError("may hold secrets.")
        text = self.read(real, origin)
        self.workspace.masks.learn_file(real)
        return self.workspace.masks.apply(text, self.workspace.label(real))
