"""Commands of the review, and what ties it to the window around it. Its code is loaded on first use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QWidget

from rolltop.agent.session import Session
from rolltop.core.events import ApprovalAsked, Event
from rolltop.ui.commands.registry import CommandGroup, CommandRegistry, UiCommand
from rolltop.ui.commands.viewer import PANEL as VIEWER
from rolltop.ui.composer.draft import Draft
from rolltop.ui.panels.dock import Dock
from rolltop.ui.review.keys import ACTIONS
from rolltop.ui.state.window_state import WindowState

if TYPE_CHECKING:
    from rolltop.ui.review.panel import ReviewPanel

PANEL = "changes"
WAITING = "The model is waiting for your answer."


@dataclass
class ReviewCommands(CommandGroup):
    registry: CommandRegistry
    dock: Dock
    state: WindowState
    submit: Callable[[Draft], None]
    _panel: "ReviewPanel | None" = None
    _covers: bool = False
    _opened_file: bool = False

    def __post_init__(self) -> None:
        self.dock.creators[PANEL] = self._create
        self.dock.toggled.connect(self._follow_dock)

    def commands(self) -> list[UiCommand]:
        keys = "Ctrl+Alt+Shift+G"
        return [
            UiCommand("uncommitted", "Review what is uncommitted", self._show_uncommitted, "Git", keys, yields=True),
            *(
                UiCommand(f"review-{name}", f"Review: {title}", partial(self._run, name), keys=key, only_shown=True)
                for name, (title, key) in ACTIONS.items()
            ),
        ]

    def on_event(self, session: Session, event: Event) -> None:
        if isinstance(event, ApprovalAsked) and session is self.session and self.frame.filled:
            self.notices.inform(WAITING, ("Show", partial(self._fill, False)))
        elif WAITING in self.notices.shown and not self.session.approvals:
            self.notices.dismiss(WAITING)

    @property
    def _fills(self) -> bool:
        return self.state.get("review") != "beside"

    def _create(self) -> "ReviewPanel":
        from rolltop.ui.review.panel import ReviewPanel

        self._panel = panel = ReviewPanel(self.theme, self.chooser)
        panel.show_split(self.state.get("diffs") == "split")
        panel.asked.connect(self._do)
        panel.open_path.connect(lambda: self._note_opened_file())
        panel.refused.connect(self.notices.warn)
        panel.commented.connect(self._send)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(panel.focus_moved)
        panel.focus_moved.connect(self._follow_focus)
        # As a dialog closes, the window is not active yet, and a move of its focus is not signalled.
        self.frame.activated.connect(lambda: self._follow_focus(None, self.frame.focusWidget()))
        return panel

    def _follow_dock(self, shown: bool) -> None:
        """A file that was opened from the review takes its place. Closing that file leads back to the review."""
        self._fill(self.dock.current == PANEL and self._fills)
        if self._opened_file and self.dock.current != VIEWER:
            self._opened_file = False
            if not shown:
                QTimer.singleShot(0, self.dock, partial(self.dock.show_panel, PANEL))

    def _note_opened_file(self) -> None:
        self._opened_file = True

    def _show_uncommitted(self) -> None:
        from rolltop.agent.review.files import Scope

        self.dock.show_panel(PANEL)
        assert self._panel
        self._panel.show_scope(Scope("uncommitted"))

    def _run(self, name: str) -> None:
        """If the review is closed, nothing is in view to act on, and so this only opens it."""
        if self._panel and self.dock.current == PANEL:
            self._panel.run(name)
        else:
            self.dock.show_panel(PANEL)

    def _do(self, name: str) -> None:
        if name == "commit":
            self.registry.run(name)
        elif name == "fill":
            self.state.set("review", "beside" if self.frame.filled else "")
            self._fill(self._fills)
        elif self._panel:
            self.state.set("diffs", "" if self.state.get("diffs") else "split")
            self._panel.show_split(self.state.get("diffs") == "split")

    def _fill(self, filled: bool) -> None:
        self._covers = False  # the focus passes through the sidebar as the conversation is hidden
        self.frame.fill_with_panel(filled)
        self._covers = filled
        if not filled:
            self.notices.dismiss(WAITING)
        if self._panel:
            self._panel.bar.show_filled(filled)

    def _follow_focus(self, _: QWidget | None, focus: QWidget | None) -> None:
        """Whatever takes the focus to the conversation or the sidebar brings them back into view."""
        if focus and self._covers and any(part.isAncestorOf(focus) for part in (self.frame.middle, self.frame.left)):
            self._fill(False)

    def _send(self, prompt: str) -> None:
        if self.frame.filled:
            self.dock.show_panel(None)
        self.submit(Draft(prompt))
