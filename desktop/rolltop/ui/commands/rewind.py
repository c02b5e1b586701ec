"""Commands that rewind, edit, retry and fork."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rolltop.ui.commands.registry import CommandGroup, UiCommand
from rolltop.ui.widgets.tasks import spawn

if TYPE_CHECKING:
    from rolltop.ui.rewind.versions import VersionActions


@dataclass
class RewindCommands(CommandGroup):
    can_run: Callable[[], bool]

    def commands(self) -> list[UiCommand]:
        actions, step = self._actions, self._step_version
        return [
            UiCommand("rewind", "Rewind to a prompt…", lambda: actions().rewind(), "Session", "Ctrl+Shift+R"),
            UiCommand("edit", "Edit a prompt and resend…", lambda: actions().edit(), "Session", "Ctrl+Shift+E"),
            UiCommand("retry", "Retry the last prompt", lambda: actions().retry(), "Session", "Ctrl+F5"),
            UiCommand("fork", "Fork from the message", lambda: actions().fork(), "Session", "Ctrl+Alt+K"),
            UiCommand("timelines", "Switch to a timeline…", lambda: actions().switch(), "Session", "Ctrl+Alt+H"),
            UiCommand("earlier", "Earlier version of the prompt", lambda: step(-1), "Session", "Alt+Left"),
            UiCommand("later", "Later version of the prompt", lambda: step(1), "Session", "Alt+Right"),
            UiCommand("undo", "Undo the last rewind", lambda: actions().undo(), "Session", "Ctrl+Alt+Z"),
        ]

    def run_on_entry(self, name: str, entry: int) -> None:
        """Runs the command "rewind", "edit", "retry", "fork", "version" or "undo" on one entry of the transcript."""
        spawn(getattr(self._actions(), name)(entry))

    def _step_version(self, step: int) -> None:
        spawn(self._actions().step_version(step))

    def _actions(self) -> "VersionActions":
        from rolltop.ui.rewind.versions import VersionActions  # loads the checkpoint code: 40 ms

        return VersionActions(self.theme, self.conversation, self.chooser, self.can_run)
