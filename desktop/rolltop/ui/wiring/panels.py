"""Going back, the panels and the signs."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint

from rolltop.core.entries import Entry
from rolltop.ui.choices import Choice
from rolltop.ui.commands.past import move
from rolltop.ui.composer.message import Draft
from rolltop.ui.frame import ROOM_FOR_ALL
from rolltop.ui.panels.deferred import Plan, Subagents
from rolltop.ui.tasks import spawn

if TYPE_CHECKING:
    from rolltop.ui.past.bar import MessageBar
    from rolltop.ui.workbench import Workbench


def wire_panels(bench: Workbench) -> None:
    for part in (_messages, _panels, _skills, _signs):
        part(bench)


def _messages(bench: Workbench) -> None:
    transcript = bench.conversation.transcript

    def act(name: str, about: int | str) -> None:
        if isinstance(about, int):
            move(bench, name, about)
        else:
            bench.dock.show_panel(Subagents)
            assert bench.dock.panel
            bench.dock.panel.point_at(about)

    @cache
    def bar() -> MessageBar:
        from rolltop.ui.past.bar import MessageBar

        made = MessageBar(bench.theme, transcript.reader)
        made.asked.connect(act)
        made.menu_requested.connect(transcript.menu_requested)
        return made

    def attend(entry: Entry | None, corner: QPoint) -> None:
        if entry and not bench.session.running:
            bar().attend(entry, corner)
        elif bar.cache_info().currsize:
            bar().hide()

    transcript.asked.connect(act)
    transcript.attended.connect(attend)


def _panels(bench: Workbench) -> None:
    composer, dock = bench.frame.pane.composer, bench.dock

    dock.text_offered.connect(lambda text: composer.set_draft(composer.draft + Draft(text)))
    dock.open_path.connect(lambda path, line: spawn(bench.open_path(path, line)))
    dock.toggled.connect(lambda _: bench.frame.fit_panel(dock.panel.breadth) if dock.panel else None)


def _skills(bench: Workbench) -> None:
    composer = bench.frame.pane.composer

    def typed(name: str) -> str:
        """A space in front keeps the window from taking it for its own command of that name."""
        return f" /{name}" if name in bench.commands.commands else f"/{name}"

    def use(name: str) -> None:
        draft = composer.take()
        composer.set_draft(Draft(f"{typed(name)} {draft.typed}", draft.attachments))
        composer.setFocus()

    async def choices() -> list[Choice]:
        skills = await bench.session.extensions.skills() if bench.session.extensions else []
        return [
            Choice(f"/{one.name} {one.hint}".strip(), typed(one.name) + " " * bool(one.hint), one.description, one.kind)
            for one in skills
            if one.usable
        ]

    bench.dock.skill_chosen.connect(use)
    bench.conversation.completion.find_skills = choices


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
