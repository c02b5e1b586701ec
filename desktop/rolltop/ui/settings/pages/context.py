"""The page for what the model is sent: shortening results, and folding old steps."""

from collections.abc import Iterator

from PySide6.QtWidgets import QWidget

from rolltop.ui.settings.page import Page, section
from rolltop.ui.settings.parts import PageParts
from rolltop.ui.settings.rows import ChoiceRow, SwitchRow, number_row

FOLDS = {
    "when-it-pays": ("When it saves money", "At the limit, and sooner if that is cheaper."),
    "at-threshold": ("At the limit below", "Only when the window is that full."),
    "off": ("Only when it must", "Only when a request would not fit the window."),
}
NOTES = {
    "auto": ("When the window fills", "A capable model first writes down what it knows."),
    "summary": ("Also when I fold", "Any model does, also for a fold that you ask for."),
    "pointer": ("Never", "A fold then costs no request."),
}


def create_page(parts: PageParts) -> Page:
    return Page(
        "Context", "What the model is sent. Whatever is left out is kept, and can be recalled.", _sections(parts)
    )


def _sections(parts: PageParts) -> Iterator[QWidget]:
    editor = parts.editor
    shorten = "Long logs and listings are cut to what matters. You still see all of it."
    yield section("Results", SwitchRow(parts.theme, editor, "context.shape", "Shorten tool output", shorten))
    yield section(
        "Folding",
        ChoiceRow(editor, "context.fold", "Fold old steps", "", FOLDS),
        number_row(editor, "context.threshold", "Fold limit", "How full the window may get before a fold.", "%"),
        number_row(editor, "context.keep_steps", "Keep whole", "The latest steps, which a fold leaves alone.", "steps"),
        ChoiceRow(editor, "context.strategy", "Ask the model for notes", "", NOTES),
        about="A fold replaces old steps with a short account. Pins and your instructions stay word for word.",
    )
