"""The quick prompt."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rolltop.ui.composer.message import Draft
from rolltop.ui.desktop.quick import QuickPrompt
from rolltop.ui.wiring.messages import wire_messages

if TYPE_CHECKING:
    from rolltop.ui.workbench import Workbench


def wire_quick(bench: Workbench, quick: QuickPrompt) -> None:
    view = quick.conversation

    def submit(draft: Draft, queue: bool) -> None:
        if bench.preferences.read and view.session.choice.provider:
            view.send(draft, queue)
        else:  # what is missing is set up in the main window
            quick.move_to_main()
            bench.submissions.take(draft, queue)

    def leave_a_way_back() -> None:
        if bench.frame.isVisible() or bench.tray.appear():
            return
        if view.session.running:
            quick.move_to_main()
        else:
            bench.presence.ask_to_quit()

    quick.pane.composer.submitted.connect(submit)
    quick.moved.connect(bench.take_over)
    quick.dismissed.connect(leave_a_way_back)
    quick.pickers.setup_requested.connect(quick.move_to_main)
    quick.pickers.setup_requested.connect(bench.guide.open)
    wire_messages(bench, view)
