"""The registry of commands, from which menus, shortcuts, `/` completion and the palette are all built."""

import re
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from rolltop.agent.session import Session
from rolltop.core.errors import RolltopError
from rolltop.ui.commands.menus import MENUS, groups_of
from rolltop.ui.composer.composer import Composer
from rolltop.ui.composer.draft import Draft
from rolltop.ui.conversation.view import ConversationView
from rolltop.ui.state.navigator import Navigator, is_blank
from rolltop.ui.widgets.choice_list import ListChoice
from rolltop.ui.widgets.chooser import Chooser
from rolltop.ui.widgets.controls import key_name
from rolltop.ui.widgets.menu import Menu
from rolltop.ui.widgets.notices import NoticeList
from rolltop.ui.widgets.tasks import spawn
from rolltop.ui.widgets.theme import Theme
from rolltop.ui.window.frame import MainFrame

SYNONYMS = {"branches": "timelines"}
TYPED = re.compile(r"/(?P<name>[\w:-]+)(?:\s+(?P<argument>.*))?", re.DOTALL)


@dataclass(frozen=True)
class UiCommand:
    """Something that the user can run by name, menu or keys. `run` is a function or a coroutine function.

    With an `argument`, which describes it, `run` gets what was typed after `/name`, or else "". `only_shown` is for
    `keys` that a widget handles by itself. One that `yields` leaves `/name` to the user's own skill of that name, since
    people have long had a `/commit` or a `/review`; its menu item and keys still run it.
    """

    name: str
    title: str
    run: Callable[..., Any]
    menu: str = ""
    keys: str = ""
    argument: str = ""
    only_shown: bool = False
    yields: bool = False


class CommandRegistry:
    def __init__(self, window: QWidget) -> None:
        self._window = window
        self.commands: dict[str, UiCommand] = {}
        self.actions: dict[str, QAction] = {}
        self.menu = Menu(window)
        self.menu.setAccessibleName("Menu")
        self.menus = {title: Menu(title, self.menu) for title in MENUS}
        for menu in self.menus.values():
            self.menu.addMenu(menu)

    def add(self, *commands: UiCommand) -> None:
        for command in commands:
            self.commands[command.name] = command
            self.actions[command.name] = self._action(command)
        self._arrange()

    def run(self, name: str, argument: str = "") -> None:
        command = self.commands[name]
        if argument and not command.argument:
            raise RolltopError(f"/{name} takes nothing after it. To send this as a message, put a space in front.")
        result = command.run(argument) if command.argument else command.run()
        if isinstance(result, Coroutine):
            spawn(result)

    def typed(self, text: str) -> tuple[str, str] | None:
        """Returns the name and the argument if the text calls a command. A path such as /usr/bin calls none."""
        call = TYPED.fullmatch(text.rstrip())
        name = SYNONYMS.get(call["name"], call["name"]) if call else ""
        return (name, call["argument"] or "") if call and name in self.commands else None

    def for_palette(self) -> list[ListChoice]:
        return [ListChoice(one.title, one.name, f"/{one.name}", key_name(one.keys)) for one in self.commands.values()]

    def for_completion(self) -> list[ListChoice]:
        return [
            ListChoice(f"/{one.name} {one.argument}".strip(), f"/{one.name}", one.title, key_name(one.keys))
            for one in self.commands.values()
        ]

    def skill_call(self, name: str) -> str:
        """Returns the text that calls a skill. A space in front keeps it from calling a command of the same name."""
        return f" /{name}" if name in self.commands and not self.commands[name].yields else f"/{name}"

    async def skill_completions(self, session: Session) -> list[ListChoice]:
        skills = await session.extensions.skills() if session.extensions else []
        usable = [(one, self.skill_call(one.name) + " " * bool(one.hint)) for one in skills if one.usable]
        return [ListChoice(f"/{one.name} {one.hint}".strip(), text, one.description, one.kind) for one, text in usable]

    def _arrange(self) -> None:
        """Fills the menus, and puts the commands in the same order."""
        ordered: dict[str, UiCommand] = {}
        for title, menu in self.menus.items():
            menu.clear()
            for group in groups_of(title, [one.name for one in self.commands.values() if one.menu == title]):
                if not menu.isEmpty():
                    menu.addSeparator()
                menu.addActions([self.actions[name] for name in group])
                ordered |= {name: self.commands[name] for name in group}
        self.commands = ordered | self.commands

    def _action(self, command: UiCommand) -> QAction:
        action = QAction(command.title.replace("&", "&&"), self._window)
        action.setShortcut(QKeySequence(command.keys))
        action.setShortcutVisibleInContextMenu(True)
        action.triggered.connect(lambda: self.run(command.name))
        if command.only_shown:
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        else:
            self._window.addAction(action)
        return action


@dataclass
class CommandGroup:
    """Holds the widgets that most commands use. A subclass adds fields, and lists its commands in `commands()`."""

    theme: Theme
    frame: MainFrame
    conversation: ConversationView
    chooser: Chooser
    navigator: Navigator

    @property
    def session(self) -> Session:
        return self.navigator.session

    @property
    def composer(self) -> Composer:
        return self.frame.pane.composer

    @property
    def notices(self) -> NoticeList:
        return self.frame.pane.notices

    def show_new_session(self, session: Session) -> None:
        """Switches to a new session. A prompt typed in the blank session before it comes along."""
        draft = self.composer.take() if is_blank(self.session) else Draft()
        self.navigator.show(session)
        self.composer.put_back(draft)
