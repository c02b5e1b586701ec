"""The folder that a session works in."""

import os
from functools import cached_property
from pathlib import Path

from rolltop.core.home import Home
from rolltop.core.safety_settings import SafetySettings
from rolltop.workspace.environment import find_shell
from rolltop.workspace.supervisor import Supervisor


class Workspace:
    def __init__(self, root: Path, home: Home, supervisor: Supervisor, settings: SafetySettings) -> None:
        self.root = Path(os.path.realpath(root))
        self.home = home
        self.supervisor = supervisor
        self.settings = settings
        self.owner = os.urandom(4).hex()

    @cached_property
    def shell(self) -> str:
        return find_shell()

    async def aclose(self) -> None:
        await self.supervisor.dismiss(self.owner)
