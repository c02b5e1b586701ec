"""The panels and the signs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rolltop.ui.composer.message import Draft
from rolltop.ui.frame import ROOM_FOR_ALL
from rolltop.ui.panels.deferred import Plan
from rolltop.ui.tasks import spawn
from rolltop.ui.wiring.messages import typed_skill

if TYPE_CHECKING:
    from rolltop.ui.workbench import Workbench


def wire_panels(bench: Workbench) -> None:
    for part in (_panels, _signs):
        part(bench)


def _panels(bench: Workbench) -> None:
    composer, dock = bench.frame.pane.composer, bench.dock

    def use_skill(name: str) -> None:
        draft = composer.take()
        composer.set_draft(Draft(f"{typed_skill(bench, name)} {draft.typed}", draft.attachments))
        composer.setFocus()

    dock.skill_chosen.connect(use_skill)
    dock.text_offered.connect(lambda text: composer.set_draft(composer.draft + Draft(text)))
    dock.open_path.connect(lambda path, line: spawn(bench.open_path(path, line)))
    dock.toggled.connect(lambda _: bench.frame.fit_panel(dock.panel.breadth) if dock.panel else None)


def _signs(bench: Workbench) -> None:
    def show_plan() -> None:
        if bench.dock.panel is None and bench.frame.width() >= ROOM_FOR_ALL:
            focus = bench.frame.focusWidget()
            bench.dock.show_panel(Plan)
            (focus or bench.frame.pane.composer).setFocus()

    bench.navigator.shown.connect(bench.signs.show_session)
    bench.navigator.shown.connect(bench.outlook.show_session)
    bench.outlook.asked.connect(bench.commands.run)
    bench.pickers.refreshed.connect(bench.outlook.refresh)
    bench.outlook.planned.connect(show_plan)
