"""A sandbox can protect `.git` or `.rolltop` only where they exist. One that a command makes is asked about after."""

import asyncio
import os
import shutil
import time

from rolltop.tools.tool import Call, RefusedError
from rolltop.workspace.survey import PROTECTED


class Newcomers:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._absent = [name for name in PROTECTED if not os.path.lexists(call.workspace.root / name)]

    async def settle(self, command: str) -> str:
        """Returns a note for the model on what the user did not want to keep."""
        made = [name for name in self._absent if os.path.lexists(self._call.workspace.root / name)]
        return "\n".join(filter(None, [await self._settle(name, command) for name in made]))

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
