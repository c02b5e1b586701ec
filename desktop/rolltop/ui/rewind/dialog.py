"""The dialog that shows what a rewind, edit, retry or fork would change, before it is done."""

from collections.abc import Mapping
from itertools import islice

from msgspec.structs import replace
from PySide6.QtWidgets import QButtonGroup, QDialog, QRadioButton, QWidget

from rolltop.agent.rewind.report import DROPPED, RewindPreview
from rolltop.core.commands import RewindCommand
from rolltop.core.diffs import FileDiff
from rolltop.core.text import counted, one_line
from rolltop.ui.rewind.unattributed import UnattributedList
from rolltop.ui.transcript.embedded_views import DiffView
from rolltop.ui.widgets.controls import ElidedLabel, IconLabel, SubmitField, button, label
from rolltop.ui.widgets.layouts import column, framed, row
from rolltop.ui.widgets.theme import Theme

MOST_NAMED = 6


class RewindDialog(QDialog):
    """Offers `options`, which are commands by their labels. `preview` is of the one that takes back the most."""

    def __init__(
        self,
        theme: Theme,
        parent: QWidget,
        title: str,
        verb: str,
        options: Mapping[str, RewindCommand],
        preview: RewindPreview,
    ) -> None:
        super().__init__(parent)
        self._options, self._preview = list(options.values()), preview
        self._choice = QButtonGroup(self)
        self._subject = column()
        self.outcome = label(wrap=True)
        self.diffs = DiffView(theme)
        self.unattributed = UnattributedList(preview.unattributed)
        self._files = framed(column(self.diffs, *_warnings(theme, preview), gap=8))
        self.unattributed.changed.connect(self._describe)
        self.yes = button(verb, self.accept, "primary")
        self.no = button("Cancel", self.reject)
        self.no.setAutoDefault(True)  # Enter cancels while it has the focus
        self.yes.setDefault(True)
        choices = [self._option(name, number) for number, name in enumerate(options)] if len(options) > 1 else []
        buttons = row(ElidedLabel("This can be undone.", "small"), None, self.no, self.yes, gap=8)
        parts = (label(title, "heading"), self._subject, row(*choices, None, gap=18), self.unattributed)
        layout = column(*parts, self.outcome, self._files, None, buttons, gap=12, margins=(22, 20, 22, 18))
        self.setLayout(layout)
        self.setWindowTitle("Rolltop")
        self.setAccessibleName(title)
        self.setFixedWidth(min(680, parent.width() - 60))
        self.setMaximumHeight(parent.height() - 30)
        (choices[0] if choices else self.yes).setFocus()
        self._choice.idToggled.connect(self._describe)
        self._describe()

    @property
    def command(self) -> RewindCommand:
        command, also = self._options[max(0, self._choice.checkedId())], self.unattributed.ticked
        return replace(command, also=tuple(diff.path for diff in also)) if also else command

    def quote(self, text: str) -> None:
        excerpt = ElidedLabel(one_line(text, 400) or "(image)")
        self._subject.addWidget(framed(row(excerpt, margins=(12, 9, 12, 9)), "quote"))

    def edit(self, text: str) -> SubmitField:
        field = SubmitField("Prompt")
        field.setProperty("look", "field")
        field.submitted.connect(self.accept)
        field.insertPlainText(text)
        field.setFixedHeight(field.fontMetrics().lineSpacing() * 5 + 18)
        self._subject.addWidget(field)
        field.setFocus()
        return field

    def _option(self, name: str, number: int) -> QRadioButton:
        option = QRadioButton(name)
        option.setAccessibleName(name)
        option.setChecked(number == 0)
        self._choice.addButton(option, number)
        return option

    def _describe(self) -> None:
        files, talk = getattr(self.command, "files", True), getattr(self.command, "conversation", True)
        self._files.setVisible(files)
        self.unattributed.setVisible(files and bool(self._preview.unattributed) and hasattr(self.command, "also"))
        diffs = list({diff.path: diff for diff in (*self._preview.diffs, *self.unattributed.ticked)}.values())
        self.diffs.show_diffs(diffs)
        self.diffs.setVisible(bool(diffs))
        self.outcome.setText(f"{_of_prompts(self._preview.prompts * talk)} {_of_files(diffs * files)}".strip())
        if self.isVisible():
            self.adjustSize()


def _of_prompts(count: int) -> str:
    leave = "leaves the conversation, and is kept" if count == 1 else "leave the conversation, and are kept"
    return f"{counted(count, 'prompt')} {leave} as a timeline." if count else ""


def _of_files(diffs: list[FileDiff]) -> str:
    return f"{counted(len(diffs), 'file')} will change:" if diffs else "No file changes."


def _warnings(theme: Theme, preview: RewindPreview) -> list[QWidget]:
    caveats = (
        ("warning", "Left alone, because a program has them open", preview.in_use),
        ("warning", "Left alone, because they have changed since", dict.fromkeys(preview.left_alone, "")),
        ("warning", "In no checkpoint, so they cannot be taken back", preview.not_held),
        ("info", "Checkpoints leave out", preview.left_out),
    )
    lines = [(icon, f"{lead}: {_named(paths)}.") for icon, lead, paths in caveats if paths]
    lines = [("branch", preview.git)] * bool(preview.git) + lines + [("warning", DROPPED)] * preview.dropped
    return [_caveat(theme, *line) for line in lines]


def _caveat(theme: Theme, icon: str, text: str) -> QWidget:
    line = row(column(1, IconLabel(theme, icon, size=14), None, gap=0), label(text, "small", wrap=True), gap=8)
    line.setStretch(1, 1)
    return framed(line)


def _named(reasons: Mapping[str, str]) -> str:
    names = [f"{path} ({why})" if why else path for path, why in islice(reasons.items(), MOST_NAMED)]
    return ", ".join(names + [f"and {len(reasons) - MOST_NAMED:,} more"] * (len(reasons) > MOST_NAMED))
