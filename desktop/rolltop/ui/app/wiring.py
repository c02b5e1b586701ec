"""Connects the signals of the workbench's parts to each other."""

import sys
from functools import partial
from itertools import pairwise
from pathlib import Path

from PySide6.QtWidgets import QAbstractButton, QMenuBar, QWidget

from rolltop.agent.session import Session
from rolltop.ui.app.workbench import Workbench
from rolltop.ui.commands.checks import ROW_COMMANDS
from rolltop.ui.composer.draft import Draft
from rolltop.ui.conversation.message_actions import MessageActions
from rolltop.ui.conversation.view import ConversationView
from rolltop.ui.panels.catalog import PANELS
from rolltop.ui.state.titles import title_when_idle
from rolltop.ui.widgets.controls import key_name, tip
from rolltop.ui.widgets.formatting import session_name, workspace_name
from rolltop.ui.widgets.tasks import spawn
from rolltop.ui.window.frame import ROOM_FOR_ALL, bring_forward
from rolltop.ui.window.quick_prompt import QuickPrompt


def connect_parts(bench: Workbench) -> None:
    steps = (_places, _buttons, _navigation, _conversation, _gauges, _errors, _desktop, _panels, _progress, _tab_order)
    for step in steps:
        step(bench)
    _git(bench)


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
        "search-project": bench.sidebar.filters.project,
        "search-date": bench.sidebar.filters.date,
    }
    for name, button in buttons.items():
        command = bench.commands.commands[name]
        button.clicked.connect(bench.commands.actions[name].trigger)
        button.setToolTip(tip(f"{command.title.rstrip('…')} ({key_name(command.keys)})"))


def _navigation(bench: Workbench) -> None:
    def show_title() -> None:
        record = bench.session.record
        name = session_name(record) if record.name else "New session"
        bench.frame.show_title(name, workspace_name(record.workspace), record.workspace)

    def show(session: Session) -> None:
        workspace = session.record.workspace
        bench.welcome.show_workspace(workspace, bench.catalog.project(workspace), bench.navigator.recent_workspaces())
        bench.conversation.show_session(session)
        bench.sidebar.show_current(session.record)
        bench.dock.show_session(session)
        bench.setup_flow.follow_session()
        bench.catalog.mark_read(session)
        bench.frame.pane.composer.setFocus()
        show_title()
        spawn(bench.navigator.close_idle(lambda: [view.session for view in bench.conversations()]))

    def jump(id: str, entry: int) -> None:
        bench.navigator.open(id)
        if entry:
            bench.conversation.transcript.jump_to(entry, bench.sidebar.field.text())

    bench.navigator.shown.connect(show)
    bench.navigator.shown.connect(bench.banners.show_session)
    bench.catalog.changed.connect(show_title)
    bench.open_sessions.listeners.append(partial(title_when_idle, bench.catalog))
    bench.sidebar.opened.connect(jump)
    bench.sidebar.left.connect(bench.frame.pane.composer.setFocus)
    bench.sidebar.sessions.new_requested.connect(lambda path: bench.navigator.start(Path(path) if path else None))
    bench.sidebar.sessions.menu_requested.connect(bench.session_commands.show_menu)
    bench.welcome.open_requested.connect(partial(bench.commands.run, "open"))
    bench.welcome.workspace_chosen.connect(lambda path: bench.file_commands.open_folder(Path(path)))


def _conversation(bench: Workbench) -> None:
    composer = bench.frame.pane.composer
    composer.submitted.connect(bench.submit_router.take)
    composer.editor.paths_given.connect(bench.open_paths)
    _messages(bench, bench.conversation)
    bench.pickers.setup_requested.connect(bench.setup_flow.open)
    bench.setup_flow.models_requested.connect(partial(bench.commands.run, "models"))
    bench.preferences.changed.connect(bench.pickers.refresh)
    bench.preferences.changed.connect(bench.setup_flow.follow_settings)
    bench.setup_flow.toggled.connect(lambda shown: bench.frame.make_room(shown or bench.dock.panel is not None))


def _messages(bench: Workbench, view: ConversationView) -> None:
    """Connects the actions on messages, for the main window's conversation and the quick prompt's alike."""

    def leave_quick_prompt() -> None:
        if bench.quick and view is bench.quick.conversation:
            bench.quick.move_to_main()  # only the main window has room for a panel or a preview

    def run_row_command(name: str, about: int | str) -> None:
        leave_quick_prompt()
        if name in (*ROW_COMMANDS, "outline"):
            bench.commands.run(name)
        elif name == "parallel":
            bench.git_commands.fork_from(int(about))
        elif isinstance(about, int):
            bench.rewind_commands.run_on_entry(name, about)
        else:
            bench.dock.show_panel(name)
            assert bench.dock.panel
            bench.dock.panel.point_at(about)

    MessageActions(bench.theme, view)
    for signal in (view.transcript.open_path, view.transcript.images_opened, view.pane.composer.image_opened):
        signal.connect(lambda *_: leave_quick_prompt())
    view.transcript.open_path.connect(lambda path, line: spawn(bench.viewer_commands.open_path(path, line)))
    view.transcript.images_opened.connect(bench.viewer_commands.show_images)
    view.pane.composer.image_opened.connect(bench.viewer_commands.show_attached_image)
    view.transcript.asked.connect(run_row_command)
    view.transcript.rail.clicked.connect(lambda: run_row_command("outline", 0))
    view.approval.diffs.open_path.connect(view.transcript.open_path)
    view.completion.find_skills = lambda: bench.commands.skill_completions(view.session)


def _quick_prompt(bench: Workbench, quick: QuickPrompt) -> None:
    view = quick.conversation

    def submit(draft: Draft, queue: bool) -> None:
        if bench.preferences.read and view.session.choice.provider:
            view.send(draft, queue)
        else:  # what is missing is set up in the main window
            quick.move_to_main()
            bench.submit_router.take(draft, queue)

    def keep_reachable() -> None:
        if bench.frame.isVisible() or bench.tray.show_if_available():
            return
        if view.session.running:
            quick.move_to_main()
        else:
            bench.background_mode.ask_to_quit()

    quick.pane.composer.submitted.connect(submit)
    quick.moved.connect(bench.show_in_main_window)
    quick.dismissed.connect(keep_reachable)
    quick.pickers.setup_requested.connect(quick.move_to_main)
    quick.pickers.setup_requested.connect(bench.setup_flow.open)
    _messages(bench, view)


def _panels(bench: Workbench) -> None:
    composer, dock = bench.frame.pane.composer, bench.dock

    def follow_dock(shown: bool) -> None:
        bench.frame.show_panels(shown)
        if dock.current:
            bench.frame.fit_panel(PANELS[dock.current].width)
        else:
            composer.setFocus()

    def use_skill(name: str) -> None:
        draft = composer.take()
        composer.set_draft(Draft(f"{bench.commands.skill_call(name)} {draft.typed}", draft.attachments))
        composer.setFocus()

    bench.open_sessions.listeners.append(dock.on_event)
    bench.open_sessions.listeners.append(bench.review_commands.on_event)
    dock.toggled.connect(follow_dock)
    dock.entry_requested.connect(bench.conversation.transcript.jump_to)
    dock.skill_chosen.connect(use_skill)
    dock.images_opened.connect(bench.viewer_commands.show_images)
    dock.open_path.connect(lambda path, line: spawn(bench.viewer_commands.open_path(path, line)))


def _progress(bench: Workbench) -> None:
    unasked = False  # the plan's panel opened by itself

    def follow_dock() -> None:
        nonlocal unasked
        unasked = False
        bench.progress.leave_plan_to_panel(bench.dock.current == "plan")

    def leave_plan() -> None:
        if unasked:
            bench.dock.show_panel(None)

    def show_plan() -> None:
        nonlocal unasked
        if bench.dock.panel is None and bench.frame.width() >= ROOM_FOR_ALL:
            focus = bench.frame.focusWidget()
            bench.dock.show_panel("plan")
            (focus or bench.frame.pane.composer).setFocus()
            unasked = True

    bench.navigator.shown.connect(bench.progress.show_session)
    bench.navigator.shown.connect(leave_plan)
    bench.progress.strip.asked.connect(bench.commands.run)
    bench.pickers.refreshed.connect(bench.progress.refresh)
    bench.progress.planned.connect(show_plan)
    bench.dock.toggled.connect(follow_dock)


def _git(bench: Workbench) -> None:
    def offer_worktree(in_repository: bool) -> None:
        offer.setVisible(in_repository and not bench.catalog.worktree(bench.session.record.workspace))

    status, offer = bench.git_status, bench.welcome.worktree_offer
    bench.frame.git_place.addWidget(status)
    QWidget.setTabOrder(bench.frame.workspace_picker, status)
    status.clicked.connect(bench.commands.actions["git"].trigger)
    status.found.connect(offer_worktree)
    offer.clicked.connect(bench.commands.actions["worktree"].trigger)
    bench.navigator.shown.connect(bench.git_commands.show_session)
    bench.catalog.changed.connect(bench.git_commands.follow_moves)
    bench.conversation.draft_sender.before_sending = bench.git_commands.name_branch
    bench.frame.activated.connect(status.refresh)
    bench.open_sessions.listeners.append(status.on_event)


def _gauges(bench: Workbench) -> None:
    bench.frame.pane.status.gauges.addWidget(bench.gauges)
    bench.privacy_commands.add_indicator()
    bench.navigator.shown.connect(bench.gauges.show_session)
    bench.open_sessions.listeners.append(bench.gauges.on_event)
    bench.preferences.changed.connect(bench.gauges.refresh)
    bench.gauges.inspect_requested.connect(bench.commands.actions["trace"].trigger)
    bench.gauges.savings_requested.connect(bench.commands.actions["savings"].trigger)


def _errors(bench: Workbench) -> None:
    def warn(text: str) -> None:
        (bench.active_conversation() or bench.conversation).pane.notices.warn(text)

    def trouble(session: Session, text: str) -> None:
        here = session is (bench.active_conversation() or bench.conversation).session
        warn(text if here else f"In “{session_name(session.record)[:50]}”: {text}")

    bench.errors.reported.connect(warn)
    bench.background_mode.session_error.connect(trouble)


def _desktop(bench: Workbench) -> None:
    bench.frame.paths_dropped.connect(bench.open_paths)
    bench.frame.close_requested.connect(bench.background_mode.close_window)
    bench.frame.activated.connect(lambda: bench.catalog.mark_read(bench.session))
    bench.frame.activated.connect(bench.preferences.reload)
    bench.settings_applier.hotkey.pressed.connect(bench.show_quick_prompt)
    bench.settings_applier.hotkey.changed.connect(bench.tray.show_hotkey)
    bench.quick_prompt_created.connect(partial(_quick_prompt, bench))
    bench.tray.session_requested.connect(lambda id: bench.show_in_main_window(bench.open_sessions.open(id), Draft()))
    bench.tray.quick_prompt_requested.connect(bench.show_quick_prompt)
    bench.tray.window_requested.connect(partial(bring_forward, bench.frame))
    bench.tray.quit_requested.connect(bench.background_mode.ask_to_quit)


def _tab_order(bench: Workbench) -> None:
    """Sets the Tab order to the order on the screen, in place of the order of creation."""
    frame, sidebar, composer, status = bench.frame, bench.sidebar, bench.frame.pane.composer, bench.frame.pane.status
    filters = (sidebar.filters.button, sidebar.new_button, sidebar.filters.project, sidebar.filters.date)
    side = (sidebar.field, *filters, sidebar.sessions, sidebar.hits, sidebar.open_button)
    header = (frame.sidebar_button, frame.workspace_picker, *bench.dock.buttons.values(), frame.menu_button)
    writing = (composer.editor, composer.attach_button, composer.mode_picker, composer.send_button)
    foot = (bench.gauges.savings, bench.gauges.meter, status.model_picker, status.thinking_picker)
    stops = (*side, sidebar.settings_button, *header, bench.conversation.transcript.row_view, *writing, *foot)
    for one, following in pairwise(stops):
        QWidget.setTabOrder(one, following)
