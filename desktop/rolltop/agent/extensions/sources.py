"""Where instructions, skills and commands come from, and which of those files may be read unasked."""

import os
from functools import cached_property
from pathlib import Path
from typing import Literal

from rolltop.agent.gate.places import Places
from rolltop.workspace.files import FileError
from rolltop.workspace.sandbox.layout import project_top
from rolltop.workspace.user_files import read_typed
from rolltop.workspace.workspace import Workspace

Origin = Literal["project", "personal"]


class Sources:
    """One look at the disk. All of it blocks."""

    def __init__(self, workspace: Workspace, other_agents: bool) -> None:
        self.workspace = workspace
        self._other_agents = other_agents

    @cached_property
    def project_folders(self) -> list[Path]:
        """From the workspace up to the top of its repository."""
        root = self.workspace.root
        top = project_top(root)
        return [folder for folder in (root, *root.parents) if folder.is_relative_to(top)]

    def personal(self, own: str, *others: str) -> list[Path]:
        """`own` is in Rolltop's home, and `others` are where other agents keep the same in the user's."""
        home = self.workspace.home
        shared = [Path.home() / name for name in others if self._other_agents]
        return list(dict.fromkeys([home.config / own, home.data / own, *shared]))

    def read(self, path: Path, origin: Origin) -> str:
        """A cloned project can hold a link to any file. The user's own links may lead anywhere but to a secret."""
        real = Path(os.path.realpath(path))
        if origin == "project" and not real.is_relative_to(self.project_folders[-1]):
            raise FileError("links to a file outside the project. Copy that file in.")
        if real.name != path.name and (".git" in real.parts or Places(self.workspace).is_secret(real)):
            raise FileError("links to a file that may hold secrets.")
        return read_typed(real, self.workspace.settings.legacy_encoding)
