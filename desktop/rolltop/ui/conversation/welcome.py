"""The welcome page, which a session shows until its first prompt."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QWidget

from rolltop.ui.widgets.controls import IconLabel, Pill, button, key_name, label
from rolltop.ui.widgets.formatting import short_path, workspace_name
from rolltop.ui.widgets.layouts import clear_layout, column, framed, row
from rolltop.ui.widgets.theme import Theme

MOST_RECENT = 3
KEYS = (("@", "files"), ("/", "commands"), ("Ctrl+K", "palette"))


class Welcome(QWidget):
    open_requested = Signal()
    workspace_chosen = Signal(str)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.heading, self._advice = _middle(label(look="large", wrap=True)), _middle(label(look="dim", wrap=True))
        self._open = button("Open a folder", self.open_requested.emit, "primary")
        self.worktree_offer = Pill(theme, "branch", "Work in a worktree", opens=False)
        self.worktree_offer.hide()
        self._recent = row(gap=2)
        self._keys = {key: framed(row(label(key_name(key), "key"), label(use, "small"))) for key, use in KEYS}
        keys = row(None, *self._keys.values(), None, gap=18)
        emblem = row(None, IconLabel(theme, "desk", size=40), None)
        offers = (row(None, self._open, None), row(None, self._recent, self.worktree_offer, None))
        page = column(None, emblem, 4, self.heading, self._advice, 8, *offers, 8, keys, None, gap=8)
        self.setLayout(row(page, margins=(24, 0, 24, 0)))

    def show_workspace(self, workspace: str, project: str, recent: list[str]) -> None:
        """`project` differs from the `workspace` if that is in a worktree."""
        if workspace:
            self.heading.setText(f"What shall we do in {workspace_name(workspace)}?")
            place = "a worktree of " * (project != workspace) + short_path(project)
            self._advice.setText(f"The model can read, edit and run things in {place}.")
        else:
            self.heading.setText("Drop a folder here")
            self._advice.setText("A model then reads, edits and runs things in it.\nOr just ask below, with no files.")
        self._keys["@"].setVisible(bool(workspace))
        self._open.setVisible(not workspace)
        clear_layout(self._recent)
        for path in [] if workspace else recent[:MOST_RECENT]:
            pill = Pill(self._theme, "folder", "Recent workspace", opens=False)
            pill.show_text(workspace_name(path), path)
            pill.clicked.connect(lambda _=False, path=path: self.workspace_chosen.emit(path))
            self._recent.addWidget(pill)


def _middle(words: QLabel) -> QLabel:
    words.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return words
