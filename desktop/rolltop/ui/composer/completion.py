"""Completes `@` with the workspace's files and MCP resources, and a leading `/` with commands."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent, QTextCursor

from rolltop.agent.extensions.mcp_status import McpStatus
from rolltop.ui.composer.composer import Composer
from rolltop.ui.widgets.choice_list import ChoiceList, ListChoice, best_matches
from rolltop.ui.widgets.chooser import Popover
from rolltop.ui.widgets.controls import ENTER
from rolltop.ui.widgets.layouts import column
from rolltop.ui.widgets.tasks import LatestTask
from rolltop.ui.widgets.theme import Theme
from rolltop.workspace.files.listing import CachedListing

MOST_FILES, MOST_CHOICES, MOST_ROWS = 100_000, 50, 8
MENTION = re.compile(r"(?<!\S)@\S*$")
COMMAND = re.compile(r"/[\w:-]*")


def mention(path: str) -> str:
    return f'@"{path}" ' if re.search(r"\s", path) else f"@{path} "


def _file_choice(path: str) -> ListChoice:
    folder, _, name = path.rpartition("/")
    return ListChoice(name, mention(path), folder, icon="file")


def _resource_choice(address: str, name: str) -> ListChoice:
    """A template is inserted up to its first blank, for the user to go on."""
    text = mention(address) if "{" not in address else f"@{address.partition('{')[0]}"
    return ListChoice(name or address, text, address, icon="server")


class CompletionPopup(Popover):
    """The list of completions, whose values are the text to insert. Enter also runs a command; Tab only inserts it."""

    completed_command = Signal()

    def __init__(self, theme: Theme, composer: Composer, commands: Callable[[], list[ListChoice]]) -> None:
        super().__init__(composer.window())
        self._composer, self._editor, self._commands = composer, composer.editor, commands
        self._root: Path | None = None
        self._tree: CachedListing | None = None
        self._files: list[str] = []
        self._word = ""
        self._skills: list[ListChoice] = []
        self.find_skills: Callable[[], Awaitable[list[ListChoice]]] | None = None
        self.servers: McpStatus | None = None
        self._resources: dict[str, str] = {}
        self._listing, self._matching, self._asking = LatestTask(), LatestTask(), LatestTask()
        self.list = ChoiceList(theme, "Completions")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setFocusProxy(self._editor)
        self.list.chosen.connect(self._insert)
        self.setLayout(column(self.list, margins=(5, 5, 5, 5)))
        self._editor.textChanged.connect(self._follow)
        self._editor.cursorPositionChanged.connect(self._follow)
        self._editor.installEventFilter(self)

    def set_root(self, root: Path | None) -> None:
        if root != self._root:
            self._listing.cancel()
            self._root, self._files, self._skills, self._resources = root, [], [], {}
            self._tree = CachedListing(root) if root else None
        self._dismiss()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if self.isHidden() or self._editor.composing:
            return False
        if event.type() == QEvent.Type.FocusOut:
            self._dismiss()
        return isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and self._handle_key(event)

    def _handle_key(self, event: QKeyEvent) -> bool:
        if event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier:
            return False
        if event.key() == Qt.Key.Key_Escape:
            self._dismiss()
        elif event.key() == Qt.Key.Key_Tab:
            self._insert(f"{self.list.choices[self.list.currentRow()].value.rstrip()} ")
        elif event.key() in ENTER:
            self.list.choose()
            if COMMAND.fullmatch(self._editor.text()):
                self.completed_command.emit()
        else:
            return self.list.handle_key(event)
        return True

    def _word_at_cursor(self) -> str:
        if self._composer.draft.command is not None:
            return ""
        if COMMAND.fullmatch(text := self._editor.text()):
            return text if self._editor.textCursor().atEnd() else ""
        cursor = self._editor.textCursor()
        cursor.clearSelection()
        cursor.movePosition(QTextCursor.MoveOperation.StartOfBlock, QTextCursor.MoveMode.KeepAnchor)
        found = MENTION.search(cursor.selectedText()[-300:])
        return found[0] if found and self._root else ""

    def _follow(self) -> None:
        before, self._word = self._word, self._word_at_cursor()
        if self._word == before:
            return
        if self._word.startswith("@") and self._tree:
            if not before.startswith("@"):
                self._listing.start(self._list_files(self._tree))
            if not before.startswith("@") or (":" in self._word) > (":" in before):
                self._asking.start(self._list_resources())
            self._matching.start(self._match_files())
        elif self._word:
            if not before.startswith("/"):
                self._listing.start(self._list_skills())
            self._match_commands()
        else:
            self._dismiss()

    def _match_commands(self) -> None:
        # Enter runs the first, so a loose match would turn "/etc" into some command.
        commands = [one for one in self._commands() + self._skills if one.value.lstrip().startswith(self._word)]
        places = best_matches(self._word[1:], (choice.value.strip() for choice in commands), len(commands))
        self._offer([commands[place] for place in places])

    async def _list_skills(self) -> None:
        async for _ in self._as_servers_answer():
            self._skills = await self.find_skills() if self.find_skills else []
            if self._word.startswith("/"):
                self._match_commands()

    async def _list_resources(self) -> None:
        async for _ in self._as_servers_answer():
            self._resources = await self.servers.resources() if self.servers else {}
            if self._word.startswith("@"):
                self._matching.start(self._match_files())

    async def _as_servers_answer(self) -> AsyncIterator[None]:
        """Yields at once, for what is known, and again if MCP servers had to be asked for more."""
        yield
        if self.servers and await self.servers.list_offers(self._word):
            yield

    async def _list_files(self, tree: CachedListing) -> None:
        """Lists the workspace's files in a thread. The previous list is used until then."""
        self._files = await asyncio.to_thread(tree.files, MOST_FILES)
        if self._word.startswith("@"):
            self._matching.start(self._match_files())

    async def _match_files(self) -> None:
        resources, names = self._resources, [*self._files, *self._resources]
        found = [names[place] for place in await asyncio.to_thread(best_matches, self._word[1:], names, MOST_CHOICES)]
        self._offer([_resource_choice(one, resources[one]) if one in resources else _file_choice(one) for one in found])

    def _offer(self, choices: list[ListChoice]) -> None:
        if choices != self.list.choices or self.isHidden():
            self.list.set_choices(choices)
        self.list.fit(MOST_ROWS)
        if choices and self.window().focusWidget() is self._editor:
            self.float_at(self._composer, self._composer.width())
        else:
            self.hide()

    def _insert(self, text: str) -> None:
        cursor = self._editor.textCursor()
        end = cursor.position()
        cursor.setPosition(end - len(self._word.encode("utf-16-le", "surrogatepass")) // 2)  # as Qt counts
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        cursor.insertText(text)
        self._dismiss()

    def _dismiss(self) -> None:
        self._listing.cancel()
        self._matching.cancel()
        self._asking.cancel()
        self.hide()
