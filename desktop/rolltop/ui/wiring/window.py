"""The main window and the desktop around it."""

from __future__ import annotations

import sys
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QAbstractButton, QMenuBar, QWidget

from rolltop.agent.session import Session
from rolltop.ui.commands import sessions
from rolltop.ui.composer.message import Draft
from rolltop.ui.controls import key_name, tip
from rolltop.ui.frame import bring_forward
from rolltop.ui.tasks import spawn
from rolltop.ui.wiring.messages import wire_messages
from rolltop.ui.wording import session_name, workspace_name

if TYPE_CHECKING:
    from rolltop.ui.workbench import Workbench


def wire_window(bench: Workbench) -> None:
    for part in (_places, _buttons, _navigation, _conversation, _gauges, _troubles, _desktop, _tab_order):
        part(bench)


def _places(bench: Workbench) -> None:
    bench.frame.left_layout.addWidget(bench.sidebar)
    bench.frame.right_layout.addWidget(bench.dock)
    for button in bench.dock.buttons.values():
        bench.frame.panel_buttons.addWidget(button)
    if sys.platform == "darwin":
        QMenuBar(bench.frame).addActions(bench.commands.menu.actions())


def _buttons(bench: Workbench) -> None:
    buttons: dict[str, QAbstractButton] = {
        "sidebar": bench.frame.sidebar_button,
        "recent": bench.frame.workspace_picker,
        "menu": bench.frame.menu_button,
        "attach": bench.frame.pane.composer.attach_button,
        "new": bench.sidebar.new_button,
        "open": bench.sidebar.open_button,
        "settings": bench.sidebar.settings_button,
    }
    for name, button in buttons.items():
        command = bench.commands.commands[name]
        button.clicked.connect(bench.commands.actions[name].trigger)
        button.setToolTip(tip(f"{command.title.rstrip('…')} ({key_name(command.keys)})"))


def _navigation(bench: Workbench) -> None:
    def show_title() -> None:
        record = bench.session.record
        bench.frame.show_place(record.name or "New session", workspace_name(record.workspace), record.workspace)

    def show(session: Session) -> None:
        bench.welcome.show_workspace(session.record.workspace, bench.navigator.recent_workspaces())
        bench.conversation.show_session(session)
        bench.sidebar.show_current(session.record)
        bench.dock.show_session(session)
        bench.guide.follow_session()
        bench.roster.mark_read(session)
        bench.frame.pane.composer.setFocus()
        show_title()
        spawn(bench.navigator.put_away(lambda: [view.session for view in bench.conversations()]))

    def jump(id: str, entry: int) -> None:
        bench.navigator.open(id)
        if entry:
            bench.conversation.transcript.jump_to(entry, bench.sidebar.field.text())

    bench.navigator.shown.connect(show)
    bench.roster.changed.connect(show_title)
    bench.sidebar.opened.connect(jump)
    bench.sidebar.left.connect(bench.frame.pane.composer.setFocus)
    bench.sidebar.sessions.new_requested.connect(lambda path: bench.navigator.start(Path(path) if path else None))
    bench.sidebar.sessions.menu_requested.connect(partial(sessions.show_menu, bench))
    bench.welcome.open_requested.connect(partial(bench.commands.run, "open"))
    bench.welcome.workspace_chosen.connect(lambda path: bench.open_folder(Path(path)))


def _conversation(bench: Workbench) -> None:
    composer, transcript = bench.frame.pane.composer, bench.conversation.transcript
    composer.submitted.connect(bench.submissions.take)
    composer.editor.paths_given.connect(bench.take_paths)
    wire_messages(bench, bench.conversation)
    bench.pickers.setup_requested.connect(bench.guide.open)
    bench.guide.models_requested.connect(partial(bench.commands.run, "models"))
    bench.preferences.changed.connect(bench.pickers.refresh)
    bench.preferences.changed.connect(bench.guide.follow_settings)
    bench.dock.toggled.connect(bench.frame.show_panels)
    bench.dock.toggled.connect(lambda shown: shown or composer.setFocus())
    bench.guide.toggled.connect(lambda shown: bench.frame.make_room(shown or bench.dock.panel is not None))
    bench.dock.entry_requested.connect(transcript.jump_to)


def _gauges(bench: Workbench) -> None:
    bench.frame.pane.status.gauges.addWidget(bench.gauges)
    bench.navigator.shown.connect(bench.gauges.show_session)
    bench.desk.listeners.append(bench.gauges.hear)
    bench.preferences.changed.connect(bench.gauges.refresh)
    bench.gauges.inspect_requested.connect(bench.commands.actions["trace"].trigger)
    bench.gauges.savings_requested.connect(bench.commands.actions["savings"].trigger)


def _troubles(bench: Workbench) -> None:
    def warn(text: str) -> None:
        (bench.active_conversation() or bench.conversation).pane.notices.warn(text)

    def trouble(session: Session, text: str) -> None:
        here = session is (bench.active_conversation() or bench.conversation).session
        warn(text if here else f"In “{session_name(session.record)[:50]}”: {text}")

    bench.faults.happened.connect(warn)
    bench.presence.troubled.connect(trouble)


def _desktop(bench: Workbench) -> None:
    bench.frame.paths_dropped.connect(bench.take_paths)
    bench.frame.close_requested.connect(bench.presence.close_window)
    bench.frame.activated.connect(lambda: bench.roster.mark_read(bench.session))
    bench.frame.activated.connect(bench.preferences.reload)
    bench.effects.hotkey.pressed.connect(bench.summon_quick)
    bench.tray.clicked.connect(bench.summon_quick)
    bench.tray.notification_opened.connect(lambda id: bench.take_over(bench.desk.open(id), Draft()))
    bench.tray.menu.addAction("Open Rolltop", partial(bring_forward, bench.frame))
    bench.tray.menu.addActions([bench.commands.actions["quick"], bench.commands.actions["quit"]])


def _tab_order(bench: Workbench) -> None:
    """As the eye goes, and not as the parts were made."""
    frame, sidebar, composer, status = bench.frame, bench.sidebar, bench.frame.pane.composer, bench.frame.pane.status
    side = (sidebar.field, sidebar.new_button, sidebar.sessions, sidebar.hits, sidebar.open_button)
    header = (frame.sidebar_button, frame.workspace_picker, *bench.dock.buttons.values(), frame.menu_button)
    writing = (composer.editor, composer.attach_button, composer.mode_picker, composer.send_button)
    foot = (bench.gauges.savings, bench.gauges.meter, status.model_picker, status.thinking_picker)
    stops = (*side, sidebar.settings_button, *header, bench.conversation.transcript.reader, *writing, *foot)
    for one, following in pairwise(stops):
        QWidget.setTabOrder(one, following)
