"""The window's parts, made in one place. Commands are handed it; widgets never are."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from rolltop.agent.desk import Desk
from rolltop.agent.session import Session
from rolltop.providers.accounts import USUAL_PORTS
from rolltop.ui.choices import Choice
from rolltop.ui.chooser import Chooser
from rolltop.ui.commands.accounts import models_dialog, show_local_only
from rolltop.ui.commands.built_in import BUILT_IN
from rolltop.ui.commands.extensions import SERVERS_PAGE
from rolltop.ui.commands.registry import Registry
from rolltop.ui.composer.message import Draft
from rolltop.ui.context.gauges import Gauges
from rolltop.ui.conversation import Conversation
from rolltop.ui.desktop.editor import open_in_editor
from rolltop.ui.desktop.instance import Handover
from rolltop.ui.desktop.presence import Presence
from rolltop.ui.desktop.quick import QuickPrompt
from rolltop.ui.desktop.tray import Tray
from rolltop.ui.faults import Faults
from rolltop.ui.frame import bring_forward
from rolltop.ui.known_models import KnownModels
from rolltop.ui.launches import apply_flags
from rolltop.ui.navigator import Navigator, folder_of, is_blank
from rolltop.ui.opening import Opening
from rolltop.ui.outlook import Outlook
from rolltop.ui.panels.dock import Dock
from rolltop.ui.pickers import Pickers
from rolltop.ui.settings.dialog import SettingsDialog
from rolltop.ui.settings.effects import Effects
from rolltop.ui.setup.guide import Guide
from rolltop.ui.setup.page import SetupPage
from rolltop.ui.setup.server import Ports
from rolltop.ui.sidebar.roster import Roster
from rolltop.ui.sidebar.sidebar import Sidebar
from rolltop.ui.signs import Signs
from rolltop.ui.submissions import Submissions
from rolltop.ui.tasks import end_all, spawn
from rolltop.ui.transcript.background import background_ended
from rolltop.ui.welcome import Welcome
from rolltop.ui.wiring.panels import wire_panels
from rolltop.ui.wiring.quick import wire_quick
from rolltop.ui.wiring.window import wire_window
from rolltop.ui.wording import short_path, workspace_name

if TYPE_CHECKING:
    from rolltop.ui.accounts.models import ModelsDialog


class Workbench:
    """`ports` are where to look for servers that are already running."""

    def __init__(self, opening: Opening, desk: Desk, ports: Ports = USUAL_PORTS) -> None:
        accounts = self._accounts = desk.services.providers.accounts
        theme, frame, preferences = opening.theme, opening.frame, opening.preferences
        self._opening, self.desk = opening, desk
        self.theme, self.frame, self.preferences = theme, frame, preferences
        self.faults = Faults(opening.home.data / "rolltop.log")
        self.commands = Registry(frame, self)
        self.commands.add(*BUILT_IN)
        self.navigator = Navigator(desk, opening.memory)
        self.roster = Roster(desk)
        self.sidebar = Sidebar(theme, self.roster, desk.services.store.search)
        self.welcome = Welcome(theme)
        self.conversation = Conversation(theme, frame.pane, self.welcome, self.commands.for_completion)
        self.chooser = Chooser(theme, frame)
        self.models = KnownModels(accounts, preferences, opening.memory)
        self.pickers = Pickers(self.conversation, self.chooser, self.models)
        self.guide = Guide(self.conversation, preferences, self.models, partial(SetupPage, theme, accounts, ports))
        self.dock = Dock(theme, desk)
        self.gauges = Gauges(theme, lambda: preferences.current.context.saves)
        self.tray = Tray()
        self.presence = Presence(desk, frame, self.tray, preferences, self._in_view)
        self.effects = Effects(preferences, theme, desk, frame.pane.notices, partial(self.commands.run, "config"))
        self.submissions = Submissions(self.conversation, self.commands, self.guide, self.effects.settings_known)
        self.quick: QuickPrompt | None = None
        self.signs = Signs(desk, self.roster, frame.pane.notices, opening.memory, self.commands.run)
        self.outlook = Outlook(theme, frame.pane, desk)
        wire_window(self)
        wire_panels(self)
        show_local_only(self)

    @property
    def session(self) -> Session:
        return self.navigator.session

    @cached_property
    def settings_dialog(self) -> SettingsDialog:
        from rolltop.ui.settings.servers import ServersPage

        dialog = SettingsDialog(self.theme, self.preferences, self.desk.services.store.rules, self.frame)
        dialog.add_page(SERVERS_PAGE, ServersPage(self.theme, self.desk.services, lambda: folder_of(self.session)))
        dialog.file_requested.connect(dialog.accept)
        dialog.file_requested.connect(partial(self.commands.run, "config"))
        return dialog

    @cached_property
    def models_dialog(self) -> "ModelsDialog":
        return models_dialog(self, self._accounts)

    def begin(self, first: Handover, given: list[Path]) -> None:
        """Shows what the launch asked for, and then does what the user did while waiting."""
        dropped, sent = self._opening.hand_over()
        self.navigator.show(self._asked_for(first) or self._opened(self.navigator.last) or self.desk.create(None))
        self.effects.starts_at_login = first.launch.tray
        self.effects.apply()
        self._arrive(first)
        self.take_paths(given + dropped)
        for draft in sent:
            self.submissions.take(draft)
        spawn(self.roster.reload())
        if not first.launch.quick:
            spawn(self.signs.offer_import())
        if self._opening.closed:
            self.frame.close_requested.emit()

    def obey(self, later: Handover) -> None:
        """A later launch's mode is for its own session alone."""
        self.preferences.override({name: value for name, value in later.flags.items() if name != "mode"})
        if session := self._asked_for(later):
            self.navigator.show(session)
        self._arrive(later)
        if not (later.launch.quick or later.launch.tray):
            bring_forward(self.frame)

    async def aclose(self) -> None:
        self.frame.remember()
        self._opening.memory.flush()
        self.effects.hotkey.bind("")
        self.roster.close()
        self.gauges.close_down()
        for conversation in self.conversations():
            conversation.pane.window().hide()
        self.tray.icon.hide()
        await end_all()
        for conversation in self.conversations():
            conversation.close()
        await background_ended()
        await self.desk.aclose()
        await end_all()
        self.faults.close()

    def open_folder(self, folder: Path | None) -> None:
        """A prompt that was typed before any folder was chosen comes along."""
        session, composer = self.desk.create(folder), self.frame.pane.composer
        draft = composer.take() if is_blank(self.session) else Draft()
        self.navigator.show(session)
        composer.put_back(draft)

    async def forget(self, session: Session) -> None:
        """Every view lets go of it first, so that nothing writes it back."""
        if self.quick:
            self.quick.leave(session.id)
        if session is self.session:
            folder = folder_of(session)
            self.navigator.show(self.desk.create(folder if folder and folder.is_dir() else None))
        for conversation in self.conversations():
            conversation.forget(session.id)
        await self.roster.delete(session.id)

    def take_paths(self, paths: list[Path]) -> None:
        if folder := next(filter(Path.is_dir, paths), None):
            self.open_folder(folder)
        elif models := [path for path in paths if path.suffix.lower() == ".gguf"]:
            self.models_dialog.enter()
            self.models_dialog.add(models)
        elif paths:
            self.conversation.attach(paths)

    def workspaces(self) -> list[Choice]:
        known = dict.fromkeys([*self.navigator.recent_workspaces(), *self.roster.workspaces()])
        folders = [Choice(workspace_name(path), path, short_path(path), icon="folder") for path in known]
        return [*folders, Choice("No folder", "", "A plain chat", icon="chat")]

    async def open_path(self, path: str, line: int, session: Session | None = None) -> None:
        file = (folder_of(session or self.session) or Path.home()) / Path(path).expanduser()
        await open_in_editor(self.desk.services.supervisor, self.preferences.current.window.editor, file, line)

    def summon_quick(self) -> None:
        if self.quick is None:
            self.quick = QuickPrompt(self.theme, self.desk, self.models, self.workspaces)
            wire_quick(self, self.quick)
        self.quick.summon(folder_of(self.session))

    def take_over(self, session: Session, draft: Draft) -> None:
        self.navigator.show(session)
        self.frame.pane.composer.put_back(draft)
        bring_forward(self.frame)

    def active_conversation(self) -> Conversation | None:
        """The one in the window that the user is in, if that is one of ours."""
        windows = ((view, view.pane.window()) for view in self.conversations())
        return next((view for view, window in windows if window.isVisible() and window.isActiveWindow()), None)

    def conversations(self) -> list[Conversation]:
        return [self.conversation, *([self.quick.conversation] if self.quick else [])]

    def _asked_for(self, handover: Handover) -> Session | None:
        return self._opened(partial(self.navigator.asked_for, handover.launch))

    def _opened(self, find: Callable[[], Session | None]) -> Session | None:
        try:
            return find()
        except Exception as error:  # one damaged session must not keep the window from opening
            self.faults.report(error)
            return None

    def _arrive(self, handover: Handover) -> None:
        view: Workbench | QuickPrompt = self
        if handover.launch.quick:
            self.summon_quick()
            view = self.quick or self
        apply_flags(view.conversation.session, handover.flags, self.preferences.current)
        view.pickers.refresh()
        self.guide.follow_session()

    def _in_view(self, session: Session) -> bool:
        view = self.active_conversation()
        return view is not None and view.session is session
