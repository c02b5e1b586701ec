"""The inspector's Parts page: a request's parts, the chosen one's exact text, and buttons to drop or pin it."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from rolltop.agent.session import Session
from rolltop.context.inspection import RequestPart
from rolltop.core.commands import BringBack, Drop, SetPin, Unfold
from rolltop.ui.panels.inspector.token_list import TokenItem, TokenList
from rolltop.ui.transcript.embedded_views import TextView
from rolltop.ui.widgets.context_change import PricedButton, confirm_change
from rolltop.ui.widgets.controls import label
from rolltop.ui.widgets.layouts import column, framed
from rolltop.ui.widgets.tasks import spawn
from rolltop.ui.widgets.theme import Theme

ICONS = {
    "system": "settings",
    "tools": "tool",
    "user": "person",
    "assistant": "chat",
    "tool": "terminal",
    "notice": "info",
    "fold": "fold",
}
SPOKEN = {"user": "from you", "assistant": "from the model", "tool": "a result", "notice": "a notice", "fold": "a fold"}
PAST = "This request has been sent. Only the next one can be changed."
SETUP = "Every request starts with this. It comes from AGENTS.md, your memories, skills and servers."


class PartsPage(QWidget):
    entry_requested = Signal(int)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.list, self.text = TokenList(theme, "Parts of the request"), TextView(theme, "The part, as it is sent")
        self.change, self.pin = PricedButton(), PricedButton()
        self.parts: Sequence[RequestPart] = ()
        self._note = label(look="small", wrap=True)
        self._session: Session | None = None
        self._heaviest = 1
        foot = framed(column(self.text, self.change, self.pin, self._note, gap=8, margins=(12, 10, 12, 10)), "foot")
        layout = column(column(self.list, margins=(6, 0, 4, 4)), foot, gap=0)
        layout.setStretch(0, 3)
        layout.setStretch(1, 2)
        self.setLayout(layout)
        self.setFocusProxy(self.list)
        self.list.moved.connect(self._show_part)
        self.list.opened.connect(self._open)
        self.list.removed.connect(self._drop)

    @property
    def part(self) -> RequestPart | None:
        return self.parts[self.list.current] if 0 <= self.list.current < len(self.parts) else None

    def show_parts(self, parts: Sequence[RequestPart], heaviest: int, session: Session | None) -> None:
        """Lists the parts, which are of a past request if there is no session. The choice stays unless it was last."""
        old, place = self.part, len(parts) - 1
        if old and old is not self.parts[-1]:
            place = next((n for n, new in enumerate(parts) if new.entry == old.entry and new.role == old.role), place)
        self.parts, self._heaviest, self._session = parts, max(1, heaviest), session
        self.list.set_items(len(parts), self._item, place)

    def _item(self, number: int) -> TokenItem:
        part = self.parts[number]
        calls = part.role == "assistant" and any(after.role == "tool" for after in self.parts[number + 1 : number + 2])
        title = ("Calls " if calls else {"tools": "Tools: ", "fold": "Fold: "}.get(part.role, "")) + part.title
        icon, foreground = ("pin-filled", "pin") if part.pinned else (ICONS[part.role], "dim")
        spoken = SPOKEN.get(part.role, "") + ", pinned" * part.pinned
        share, note = part.tokens / self._heaviest, "shortened" * part.shortened
        return TokenItem(icon, title, part.tokens, share, note, foreground, spoken, calls)

    def _show_part(self) -> None:
        if (part := self.part) is None:
            return
        self.text.show_text(part.text)
        self._note.setText(SETUP if self._session else PAST)
        self._note.setVisible(not (self._session and part.entry))
        if self._session and part.entry:
            self._offer(self._session, part)
        else:
            self.change.withdraw()
            self.pin.withdraw()

    def _offer(self, session: Session, part: RequestPart) -> None:
        if part.role == "fold":
            self.change.offer("Unfold", session, Unfold(part.entry))
        elif part.pinned:
            self.change.withdraw()
        elif part.shortened:
            self.change.offer("Restore", session, BringBack((part.entry,)))
        else:
            self.change.offer("Drop", session, Drop((part.entry,)))
        if part.role in ("fold", "notice"):
            self.pin.withdraw()
        else:
            self.pin.offer("Unpin" if part.pinned else "Pin", session, SetPin(part.entry, not part.pinned))

    def _open(self) -> None:
        if self.part and self.part.entry:
            self.entry_requested.emit(self.part.entry)

    def _drop(self) -> None:
        if self._session and (part := self.part) and part.entry and not part.shortened:
            spawn(confirm_change(self, self._session, Drop((part.entry,))))
