"""Creates every part of the window, hands each what it needs, and runs what involves several of them."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from rolltop.agent.open_sessions import OpenSessions
from rolltop.agent.session import Session
from rolltop.core.commands import SetMode, SetModel
from rolltop.core.settings import Settings
from rolltop.providers.accounts import USUAL_PORTS
from rolltop.ui.app.early_window import EarlyWindow
from rolltop.ui.app.error_reporter import ErrorReporter
from rolltop.ui.commands.checks import CheckCommands
from rolltop.ui.commands.context import ContextCommands
from rolltop.ui.commands.files import FileCommands
from rolltop.ui.commands.git import GitCommands
from rolltop.ui.commands.models import ModelCommands
from rolltop.ui.commands.outline import OutlineCommands
from rolltop.ui.commands.privacy import PrivacyCommands
from rolltop.ui.commands.registry import CommandRegistry, UiCommand
from rolltop.ui.commands.review import ReviewCommands
from rolltop.ui.commands.rewind import RewindCommands
from rolltop.ui.commands.runs import RunCommands
from rolltop.ui.commands.sessions import SessionCommands
from rolltop.ui.commands.settings import SettingsCommands
from rolltop.ui.commands.submit import SubmitRouter
from rolltop.ui.commands.transfer import TransferCommands
from rolltop.ui.commands.view import ViewCommands, transcript_commands
from rolltop.ui.commands.viewer import ViewerCommands
from rolltop.ui.composer.draft import Draft
from rolltop.ui.conversation.gauges import Gauges
from rolltop.ui.conversation.pickers import Pickers
from rolltop.ui.conversation.progress import ProgressPresenter
from rolltop.ui.conversation.view import ConversationView
from rolltop.ui.conversation.welcome import Welcome
from rolltop.ui.desktop.background_mode import BackgroundMode
from rolltop.ui.desktop.single_instance import LaunchRequest
from rolltop.ui.desktop.tray import Tray
from rolltop.ui.git.status_pill import GitStatusPill
from rolltop.ui.panels.catalog import create_panel
from rolltop.ui.panels.dock import Dock
from rolltop.ui.settings.applier import SettingsApplier
from rolltop.ui.setup.cards import Ports
from rolltop.ui.setup.flow import SetupFlow, SetupPage
from rolltop.ui.sidebar.sidebar import Sidebar
from rolltop.ui.state.navigator import Navigator, folder_of
from rolltop.ui.state.recent_models import RecentModels
from rolltop.ui.state.session_catalog import SessionCatalog
from rolltop.ui.widgets.chooser import Chooser
from rolltop.ui.widgets.tasks import end_all_tasks, spawn, workers_finished
from rolltop.ui.window.banners import Banners
from rolltop.ui.window.frame import bring_forward
from rolltop.ui.window.quick_prompt import QuickPrompt

CHOICE_FIELDS = {"model": "name", "context_window": "window", "profile": "profile", "thinking": "thinking"}


class Workbench(QObject):
    """Owns the window's parts; `wiring.connect_parts` connects their signals. No part is ever handed the workbench.

    `ports` are where set-up looks for model servers that are already running.
    """

    quick_prompt_created = Signal(object)

    def __init__(self, early: EarlyWindow, open_sessions: OpenSessions, ports: Ports = USUAL_PORTS) -> None:
        super().__init__()
        accounts, notices = open_sessions.services.providers.accounts, early.frame.pane.notices
        theme, frame, preferences = early.theme, early.frame, early.preferences
        self._early, self.open_sessions = early, open_sessions
        self.theme, self.frame, self.preferences = theme, frame, preferences
        self.errors = ErrorReporter(early.home.data / "rolltop.log")
        self.commands = CommandRegistry(frame)
        self.navigator = Navigator(open_sessions, early.state)
        self.catalog = SessionCatalog(open_sessions)
        self.sidebar = Sidebar(theme, self.catalog, open_sessions.services.store.search)
        self.welcome = Welcome(theme)
        self.conversation = ConversationView(theme, frame.pane, self.welcome, self.commands.for_completion)
        self.chooser = Chooser(theme, frame)
        self.models = RecentModels(accounts, preferences, early.state)
        self.pickers = Pickers(self.conversation, self.chooser, self.models)
        create_page = partial(SetupPage, theme, accounts, ports)
        self.setup_flow = SetupFlow(self.conversation, preferences, self.models, create_page)
        self.dock = Dock(theme, partial(create_panel, theme, open_sessions))
        self.gauges = Gauges(theme, lambda: preferences.current.context.saves)
        self.git_status = GitStatusPill(theme)
        self.tray = Tray()
        self.background_mode = BackgroundMode(open_sessions, frame, self.tray, preferences, self._in_view)
        open_config = partial(self.commands.run, "config")
        self.settings_applier = SettingsApplier(preferences, theme, open_sessions, notices, open_config)
        self.submit_router = SubmitRouter(
            self.conversation, self.commands, self.setup_flow, self.settings_applier.settings_known
        )
        self.quick: QuickPrompt | None = None
        self.banners = Banners(open_sessions, self.catalog, notices, early.state, self.commands.run)
        self.progress = ProgressPresenter(theme, frame.pane, open_sessions)
        self._add_commands()

    @property
    def session(self) -> Session:
        return self.navigator.session

    def _add_commands(self) -> None:
        """Creates the command groups, and registers their commands."""
        sessions, services = self.open_sessions, self.open_sessions.services
        store, settings_known = services.store, self.settings_applier.settings_known
        preferences, can_run = self.preferences, self.submit_router.can_run
        common = (self.theme, self.frame, self.conversation, self.chooser, self.navigator)
        self.file_commands = FileCommands(*common, self.catalog, sessions.create)
        self.viewer_commands = ViewerCommands(*common, preferences, self.dock)
        self.settings_commands = SettingsCommands(
            *common,
            preferences,
            services,
            self.models,
            self.settings_applier.hotkey,
            lambda: self.model_commands.dialog,
            self.banners,
            self.viewer_commands.edit_path,
        )
        self.session_commands = SessionCommands(
            *common, self.sidebar, self.catalog, sessions.open, self.delete_session, self.commands
        )
        run_commands = RunCommands(*common, self.pickers, self.setup_flow, can_run)
        self.model_commands = ModelCommands(*common, services, preferences, self.setup_flow, settings_known)
        self.privacy_commands = PrivacyCommands(*common, preferences, store)
        self.rewind_commands = RewindCommands(*common, can_run)
        self.git_commands = GitCommands(*common, sessions, self.catalog, self.banners, self.commands, self.git_status)
        submit = self.submit_router.take
        self.review_commands = ReviewCommands(*common, self.commands, self.dock, self._early.state, submit)
        self.commands.add(
            *self.file_commands.commands(),
            *self.viewer_commands.commands(),
            UiCommand("quick", "Quick prompt", self.show_quick_prompt, "File", "Ctrl+Shift+Space"),
            *self.settings_commands.commands(),
            UiCommand("close", "Close the window", self.frame.close, "File", "Ctrl+W"),
            UiCommand("quit", "Quit", self.background_mode.ask_to_quit, "File", "Ctrl+Q"),
            *self.session_commands.commands(),
            *run_commands.commands(),
            *self.model_commands.commands(),
            *self.privacy_commands.commands(),
            *self.rewind_commands.commands(),
            *self.git_commands.commands(),
            *CheckCommands(*common, can_run).commands(),
            *run_commands.plan_commands(),
            *self.settings_commands.server_commands(),
            *TransferCommands(*common, sessions, store, self.catalog, self.banners).commands(),
            *ContextCommands(*common, preferences, store.memories, self.dock).commands(),
            *OutlineCommands(*common).commands(),
            *transcript_commands(self.conversation.transcript, self.chooser),
            *ViewCommands(*common, self.commands, preferences, self.sidebar, self.dock).commands(),
            *self.review_commands.commands(),
        )

    def begin(self, first: LaunchRequest, given: list[Path]) -> None:
        """Shows what the first launch asked for, and then handles what the user dropped and sent while it loaded."""
        dropped, sent = self._early.take_input()
        session = self._requested_session(first) or self._try_open(self.navigator.last)
        self.navigator.show(session or self.open_sessions.create(None))
        self.settings_applier.starts_at_login = first.launch.tray
        self.settings_applier.apply()
        self._apply_request(first)
        self.open_paths(given + dropped)
        for draft in sent:
            self.submit_router.take(draft)
        spawn(self.catalog.reload())
        if not first.launch.quick:
            spawn(self.banners.offer_import())
        if self._early.closed:
            self.frame.close_requested.emit()

    def handle_launch(self, later: LaunchRequest) -> None:
        """Shows what a later launch asked for. Its `--mode` applies to its own session alone."""
        self.preferences.override({name: value for name, value in later.flags.items() if name != "mode"})
        if session := self._requested_session(later):
            self.navigator.show(session)
        self._apply_request(later)
        if not (later.launch.quick or later.launch.tray):
            bring_forward(self.frame)

    async def aclose(self) -> None:
        self.frame.remember()
        self._early.state.flush()
        self.settings_applier.hotkey.bind("")
        self.catalog.close()
        self.gauges.stop()
        for conversation in self.conversations():
            conversation.pane.window().hide()
        self.tray.icon.hide()
        await end_all_tasks()
        for conversation in self.conversations():
            conversation.close()
        await workers_finished()
        await self.open_sessions.aclose()
        await end_all_tasks()
        self.errors.close()

    async def delete_session(self, session: Session) -> None:
        """Deletes a session. Every view leaves it first, so that nothing writes it back."""
        if self.quick:
            self.quick.leave(session.id)
        if session is self.session:
            folder = folder_of(session) and Path(self.catalog.project(session.record.workspace))
            self.navigator.show(self.open_sessions.create(folder if folder and folder.is_dir() else None))
        for conversation in self.conversations():
            conversation.forget(session.id)
        await self.catalog.delete(session.id)

    def open_paths(self, paths: list[Path]) -> None:
        if folder := next(filter(Path.is_dir, paths), None):
            self.file_commands.open_folder(folder)
        elif models := [path for path in paths if path.suffix.lower() == ".gguf"]:
            self.model_commands.dialog.enter()
            self.model_commands.dialog.add(models)
        elif paths:
            self.conversation.attach(paths)

    def show_quick_prompt(self) -> None:
        if self.quick is None:
            self.quick = QuickPrompt(self.theme, self.open_sessions, self.models, self.file_commands.workspaces)
            self.quick_prompt_created.emit(self.quick)
        self.quick.show_for(folder_of(self.session))

    def show_in_main_window(self, session: Session, draft: Draft) -> None:
        self.navigator.show(session)
        self.frame.pane.composer.put_back(draft)
        bring_forward(self.frame)

    def active_conversation(self) -> ConversationView | None:
        """Returns the conversation of the active window, or None while another program is in front."""
        windows = ((view, view.pane.window()) for view in self.conversations())
        return next((view for view, window in windows if window.isVisible() and window.isActiveWindow()), None)

    def conversations(self) -> list[ConversationView]:
        return [self.conversation, *([self.quick.conversation] if self.quick else [])]

    def _requested_session(self, request: LaunchRequest) -> Session | None:
        return self._try_open(partial(self.navigator.asked_for, request.launch))

    def _try_open(self, find: Callable[[], Session | None]) -> Session | None:
        try:
            return find()
        except Exception as error:  # one damaged session must not keep the window from opening
            self.errors.report(error)
            return None

    def _apply_request(self, request: LaunchRequest) -> None:
        view: Workbench | QuickPrompt = self
        if request.launch.quick:
            self.show_quick_prompt()
            view = self.quick or self
        apply_flags(view.conversation.session, request.flags, self.preferences.current)
        view.pickers.refresh()
        self.setup_flow.follow_session()

    def _in_view(self, session: Session) -> bool:
        view = self.active_conversation()
        return view is not None and view.session is session


def apply_flags(session: Session, flags: Mapping[str, Any], settings: Settings) -> None:
    """Applies a launch's model and mode flags to a session. Flags that name no server adjust its present model."""
    asked = settings.choice
    if "provider" in flags or "base_url" in flags:
        session.tell(SetModel(asked))
    elif changes := {field: getattr(asked, field) for flag, field in CHOICE_FIELDS.items() if flag in flags}:
        session.tell(SetModel(replace(session.choice, **changes)))
    if flags.get("mode", session.mode) != session.mode:
        session.tell(SetMode(flags["mode"]))
