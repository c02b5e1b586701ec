"""Gets the user what the model has left for them in the session's /tmp, which is deleted when the session closes."""

import asyncio
import os
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from rolltop.workspace.sandbox.kept_tmp import MOST_BYTES, MOST_FILES
from rolltop.workspace.sandbox.layout import TMP
from rolltop.workspace.sandbox.scratch import ScratchFolder, names_tmp_itself

_PUNCTUATION = r"[.!?*\]}”’]+(?=\s|$|[(,;:])"


class TmpHandover:
    """Only the user's own words put anything in the machine's /tmp, where other programs may pick it up."""

    def __init__(self, tmp: ScratchFolder, rescue: Path) -> None:
        self._tmp, self._rescue = tmp, rescue
        self._asked: set[str] = set()
        self._any_name = False  # the user has asked for /tmp, and left the name to the model
        self._denied: Callable[[Path], str] = lambda path: ""
        self._told: dict[str, object] = {}

    def note_request(self, text: str, denied: Callable[[Path], str]) -> None:
        """Takes in a message of the user's. `denied` returns the rule that forbids writing a path, if one does."""
        self._denied = denied
        if "/tmp" in text:
            self._asked |= self._names(text)
            self._any_name |= names_tmp_itself(text)

    async def sentences(self, answer: str) -> list[str]:
        """Runs `after_answer`, without a worker thread for the many turns that have nothing to hand over."""
        wanted = self._asked or self._any_name or "/tmp/" in answer
        return await asyncio.to_thread(self.after_answer, answer) if wanted else []

    def after_answer(self, answer: str) -> list[str]:
        """Hands over the entries that the user or the answer names, and says where each is. It writes to the disk."""
        named = self._names(answer)
        if self._any_name:
            bare = set(re.findall(r"[\w-]+(?:\.[\w-]+)+", answer))  # "I put report.md there"
            self._asked |= {name for name in named | bare if name[0] != "." and self._tmp.holds(name)}
        self._any_name = False
        sentences = []
        for name in filter(self._tmp.holds, sorted(self._asked | named)):
            try:
                sentences.append(self._hand_over(name))
            except OSError as error:
                sentences.append(f"/tmp/{name} could not be kept, and goes when the session closes: {error}")
        return list(filter(None, sentences))

    def _names(self, text: str) -> set[str]:
        return self._tmp.names_in(re.sub(_PUNCTUATION, "", text))

    def _hand_over(self, name: str) -> str:
        path, asked = self._tmp.folder / name, name in self._asked
        if path.is_symlink():
            return ""
        below = list(path.rglob("*"))
        # A command may have given a repository hooks, which the user's git would run.
        fit = asked and not self._denied(TMP / name) and all(one.name != ".git" for one in (path, *below))
        if fit and self._tmp.give_away(name):
            return f"/tmp/{name} is now in the machine's own /tmp."
        files = [one for one in (path, *below) if one.is_file() and not one.is_symlink()]
        version = [(one, status.st_size, status.st_mtime_ns) for one in files if (status := one.stat()).st_size]
        if not version or self._told.get(name) == version:  # a mount point has nothing in it
            return ""
        self._told[name] = version
        is_large = len(below) > MOST_FILES or sum(size for _, size, _ in version) > MOST_BYTES
        if path.is_dir() and is_large and not asked:
            return f"/tmp/{name} is too large to keep unasked. It is deleted from {path} when the session closes."
        copy = self._rescue / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}" / name
        copy.parent.mkdir(parents=True)
        if path.is_dir():
            shutil.copytree(path, copy, symlinks=True)
        else:
            shutil.copy2(path, copy, follow_symlinks=False)
        return f"/tmp/{name} is this session's own. A copy is kept at {copy}"
