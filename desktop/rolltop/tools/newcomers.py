"""A sandbox can protect `.git` or `.rolltop` only where they exist. One that a command makes is asked about after."""

import asyncio
import os
import shutil
import time
from pathlib import Path

from rolltop.tools.tool import Call, RefusedError
from rolltop.workspace.survey import PROTECTED


class Newcomers:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._before = self._states()

    async def settle(self, command: str) -> str:
        """Returns a note for the model on what the user did not want to keep."""
        made = [name for name, state in self._states().items() if state != self._before.get(name)]
        return "\n".join(filter(None, [await self._settle(name, command) for name in made]))

    def _states(self) -> dict[str, Path | bool]:
        """A link, too, can be replaced from within the sandbox."""
        paths = (self._call.workspace.root / name for name in PROTECTED)
        return {path.name: path.is_symlink() and path.readlink() for path in paths if os.path.lexists(path)}

    async def _settle(self, name: str, command: str) -> str:
        reason = f"It appeared while this command ran. What is in {name} can run programs outside the sandbox."
        try:
            await self._call.gate.other(f"write:{name}", f"Keep the new {name}?", command, reason)
        except RefusedError as refusal:
            # It is moved and not deleted, for it could be the user's own work.
            workspace = self._call.workspace
            folder = workspace.home.data / "rescue" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
            folder.mkdir(parents=True)
            await asyncio.to_thread(shutil.move, workspace.root / name, folder / name)
            return f"[Creating {name} needs approval, so it was moved to {folder}. {refusal}]"
        return ""
