"""Commands that choose the model and the mode, stop or continue a turn, and answer approvals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from rolltop.core.commands import ApprovePlan, Continue
from rolltop.ui.commands.registry import CommandGroup, UiCommand
from rolltop.ui.conversation.answer_card import KEYS
from rolltop.ui.conversation.pickers import Pickers
from rolltop.ui.setup.flow import SetupFlow
from rolltop.ui.transcript.rows.live import UNFINISHED


@dataclass
class RunCommands(CommandGroup):
    pickers: Pickers
    setup_flow: SetupFlow
    can_run: Callable[[], bool]

    def commands(self) -> list[UiCommand]:
        press = self.conversation.approval.press
        return [
            UiCommand("model", "Choose the model…", self.pickers.pick_model, "Model", "Ctrl+Shift+M", "name"),
            UiCommand("thinking", "Thinking…", self.pickers.pick_thinking, "Model", "Ctrl+Shift+T", "level"),
            UiCommand("mode", "Mode…", self.pickers.pick_mode, "Run", "Ctrl+.", "name"),
            UiCommand("setup", "Add a model…", self.setup_flow.open, "Model", "Ctrl+Shift+S"),
            UiCommand("stop", "Stop", self.conversation.stop, "Run", "Esc", only_shown=True),
            UiCommand("continue", "Continue", self._continue, "Run", "F5"),
            UiCommand("unqueue", "Edit the last waiting message", self._edit_pending, "Run", "Alt+Up"),
            UiCommand("allow", "Allow once", partial(press, "once"), "Run", KEYS["once"], only_shown=True),
            UiCommand("always", "Always allow here", partial(press, "always"), "Run", KEYS["always"], only_shown=True),
            UiCommand(
                "everywhere",
                "Always allow everywhere",
                partial(press, "everywhere"),
                "Run",
                KEYS["everywhere"],
                only_shown=True,
            ),
            UiCommand(
                "enlarge", "Show more or less of what is asked", self.conversation.approval.toggle_size, "Run", "Alt+M"
            ),
            UiCommand("refuse", "Refuse…", partial(press, "refuse"), "Run", KEYS["refuse"], only_shown=True),
        ]

    def plan_commands(self) -> list[UiCommand]:
        return [UiCommand("approve", "Approve the plan", self._approve_plan, "Run", "Ctrl+Alt+Return")]

    def _edit_pending(self) -> None:
        if self.session.pending:
            self.conversation.draft_sender.take_back(self.session, self.session.pending[-1])

    def _continue(self) -> None:
        if (self.session.record.outcome in UNFINISHED or self.session.pending) and self.can_run():
            self.session.tell(Continue())

    def _approve_plan(self) -> None:
        if self.can_run():
            self.session.tell(ApprovePlan())
