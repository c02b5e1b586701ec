"""The model, and the run in view."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from rolltop.core.commands import Continue
from rolltop.ui.approval import KEYS, Answer
from rolltop.ui.commands.registry import Command
from rolltop.ui.transcript.live_rows import UNFINISHED

if TYPE_CHECKING:
    from rolltop.ui.workbench import Workbench


def answer(choice: Answer, bench: Workbench) -> None:
    bench.conversation.approval.press(choice)


def edit_pending(bench: Workbench) -> None:
    if bench.session.pending:
        bench.conversation.intake.take_back(bench.session, bench.session.pending[-1])


def go_on(bench: Workbench) -> None:
    unfinished = bench.session.record.outcome in UNFINISHED
    if (unfinished or bench.session.pending) and bench.submissions.can_run():
        bench.session.tell(Continue())


COMMANDS = (
    Command(
        "model", "Choose the model…", lambda b, typed: b.pickers.pick_model(typed), "Model", "Ctrl+Shift+M", "name"
    ),
    Command("thinking", "Thinking…", lambda b, typed: b.pickers.pick_thinking(typed), "Model", "Ctrl+Shift+T", "level"),
    Command("mode", "Mode…", lambda b, typed: b.pickers.pick_mode(typed), "Model", "Ctrl+.", "name"),
    Command("setup", "Add a model…", lambda bench: bench.guide.open(), "Model", "Ctrl+Shift+S"),
    Command("stop", "Stop", lambda bench: bench.conversation.stop(), "Model", "Esc", only_shown=True),
    Command("continue", "Continue", go_on, "Model", "F5"),
    Command("unqueue", "Edit the last waiting message", edit_pending, "Model", "Alt+Up"),
    Command("allow", "Allow once", partial(answer, "once"), "Model", KEYS["once"], only_shown=True),
    Command("always", "Always allow here", partial(answer, "always"), "Model", KEYS["always"], only_shown=True),
    Command("refuse", "Refuse…", partial(answer, "refuse"), "Model", KEYS["refuse"], only_shown=True),
)
