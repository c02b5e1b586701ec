"""Masks the output of a job that is read in several polls, where a secret can be split between two of them."""

import re
from collections.abc import Callable

from rolltop.workspace.secrets.masks import Masks
from rolltop.workspace.secrets.stream import common_length

_CONTEXT = 8_000  # characters, enough to hold a private key
_WORD = re.compile(r"\S{,8000}")


class PolledOutput:
    """Mends the seams between one job's polls. Each piece must still be masked as a whole, as every result is."""

    def __init__(self, masks: Masks, source: str) -> None:
        self._masks, self._source = masks, source
        self._given = ""  # the end of what earlier polls returned, unmasked
        self._held = ""

    def settled(self, new: str, running: bool) -> str:
        """Returns the next piece as printed. While the job runs, a last word that may begin a secret waits."""
        text = self._held + new
        cut = self._settled_length(text) if running else len(text)
        text, self._held = text[:cut], text[cut:]
        self._given = (self._given + text[-_CONTEXT:])[-_CONTEXT:]
        return text

    def piece(self, new: str, running: bool, mask: Callable[[str, str], str]) -> str:
        """Like `settled`, but masks what only the earlier pieces show to be a secret."""
        given, text = self._given, self.settled(new, running)
        if not (given and text):
            return text
        end = word.end() if (word := _WORD.match(text, _CONTEXT)) else len(text)
        lines = given.count("\n")
        before, both = (mask(one, self._source).split("\n", lines)[-1] for one in (given, given + text[:end]))
        return both[common_length(before, both) :] + text[end:]

    def _settled_length(self, text: str) -> int:
        end = (self._given + text[-_CONTEXT:])[-_CONTEXT:]
        line = re.split(r"[\r\n]", end)[-1]
        kept = self._masks.unfinished(line)
        if line and self._masks.may_begin_secret(end, self._source):
            kept = min(kept, max(line.rfind(" "), line.rfind("\t")) + 1)
        return max(len(text) - len(line) + kept, 0)
