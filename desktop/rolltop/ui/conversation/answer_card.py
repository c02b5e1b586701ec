"""What the cards that wait for the user's answer share: their keys, and a guard against a click meant for another."""

import sys
import time
import unicodedata

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from rolltop.core.approvals import Approval, Choice

HELD = "Ctrl+Alt" if sys.platform == "darwin" else "Alt"  # Option alone types a character
KEYS: dict[Choice, str] = {"once": f"{HELD}+Y", "always": f"{HELD}+A", "everywhere": f"{HELD}+E", "refuse": f"{HELD}+N"}
SKIP_KEYS = f"{HELD}+0"
CLICK_GUARD_SECONDS = 0.35  # so that the second half of a double click cannot allow the next card


def escape_invisible(text: str) -> str:
    """Replaces characters that hide or reorder others with their escape sequences."""
    hidden = {c for c in set(text) if c not in "\n\t" and unicodedata.category(c) in ("Cc", "Cf", "Zl", "Zp")}
    return text.translate({ord(c): ascii(c)[1:-1] for c in hidden})


class AnswerCard(QFrame):
    """The base of the cards for an approval, a question and a form. `answered` has the call's id and the `Decision`."""

    answered = Signal(str, object)

    def __init__(self) -> None:
        super().__init__()
        self._since: float | None = None

    @property
    def accepts_input(self) -> bool:
        return self._since is not None and time.monotonic() - self._since > CLICK_GUARD_SECONDS

    def _restart_guard(self, shown: Approval | None) -> None:
        """Call it whenever the card takes up another request, or with None is emptied."""
        self._since = time.monotonic() if shown else None
