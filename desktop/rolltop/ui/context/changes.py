"""Changes to the context by hand. None is made before its price has been shown."""

from PySide6.QtWidgets import QWidget

from rolltop.agent.session import Session
from rolltop.core.commands import BringBack, Drop, Unfold
from rolltop.ui.context.wording import count, price
from rolltop.ui.controls import label
from rolltop.ui.dialogs import Question, accepted

QUESTIONS: dict[type, tuple[str, str, str]] = {
    Drop: ("Drop this from the context?", "Drop", "It stays in the transcript, and the model can recall it."),
    BringBack: ("Bring this back?", "Bring back", "The model sees it again, as it was first sent."),
    Unfold: ("Undo this fold?", "Undo the fold", "The model sees again all that the fold took."),
}


async def propose(parent: QWidget, session: Session, change: Drop | BringBack | Unfold) -> None:
    title, verb, effect = QUESTIONS[type(change)]
    if quote := await session.context.quote(change):
        words = f"{effect} The context becomes {count(quote.used)} tokens.\n\n{price(quote)}"
        if await accepted(Question(parent.window(), title, label(words, "dim", wrap=True), verb, loses=False)):
            session.tell(change)
