"""Lists of rows that come and go, and the list that edits a setting of several texts."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from functools import partial
from typing import Generic, TypeVar

from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from rolltop.ui.settings import validators
from rolltop.ui.settings.controls import RemoveButton
from rolltop.ui.settings.editor import SettingsEditor
from rolltop.ui.settings.page import Row, discard
from rolltop.ui.widgets.controls import ElidedLabel, IconButton, button, field, label, restyle
from rolltop.ui.widgets.file_dialog import ask_paths
from rolltop.ui.widgets.layouts import column, row
from rolltop.ui.widgets.notices import NoticeList
from rolltop.ui.widgets.tasks import LatestTask, spawn
from rolltop.ui.widgets.theme import Theme

Item = TypeVar("Item", bound=Hashable)
ROWS_A_TURN, FIRST_ROWS = 4, 20


class ItemList(QWidget, Generic[Item]):
    """A row for each item. A row stays while its item does, and so keeps the focus. A long list shows its start."""

    def __init__(self, make_row: Callable[[Item], QWidget], first: bool = False) -> None:
        super().__init__()
        self.rows: dict[Item, QWidget] = {}
        self._make_row, self._first, self._most = make_row, first, FIRST_ROWS
        self._items: Sequence[Item] = ()
        self._list, self._filling = column(gap=0), LatestTask()
        self._more = button("Show more", self._show_more, "quiet")
        self.setLayout(column(self._list, self._more, gap=0))
        self._more.hide()

    def show_items(self, items: Sequence[Item]) -> None:
        self._items = items
        self._filling.start(self._fill())

    def _show_more(self) -> None:
        self._most *= 4
        self.show_items(self._items)

    async def _fill(self) -> None:
        if not isValid(self):  # it was in a row that has gone
            return None
        shown = list(dict.fromkeys(self._items))[: self._most]
        for item in self.rows.keys() - shown:
            gone = self.rows.pop(item)
            discard(gone)  # while it has its place, from which the focus moves on
            self._list.removeWidget(gone)
        self._more.setText(f"Show {len(self._items) - self._most} more")
        self._more.setVisible(len(self._items) > self._most)
        for place, item in enumerate(shown):
            if is_new := item not in self.rows:
                self.rows[item] = self._make_row(item)
            restyle(self.rows[item], "first", self._first and place == 0)
            if self._list.indexOf(self.rows[item]) != place:
                self._list.insertWidget(place, self.rows[item])
            if is_new and place % ROWS_A_TURN == ROWS_A_TURN - 1:
                await asyncio.sleep(0.001)
                return await self._fill()
        return None


def offer_undo(notices: NoticeList, text: str, undo: Callable[[], Awaitable[object]]) -> None:
    async def take_back() -> None:
        notices.dismiss(text)
        await undo()

    notices.clear()
    notices.inform(text, ("Undo", lambda: spawn(take_back())))


class TextList(Row):
    """Edits a setting that is a list of texts, such as folders. One is typed, checked and added at a time."""

    def __init__(
        self,
        theme: Theme,
        editor: SettingsEditor,
        notices: NoticeList,
        key: str,
        words: tuple[str, str, str],
        check: Callable[[str], str],
    ) -> None:
        """`words` are the title, the explanation and an example."""
        super().__init__()
        self._theme, self._editor, self._notices, self.key, self._check = theme, editor, notices, key, check
        title, about, example = words
        self.setAccessibleDescription(f"{title}\n{about}")
        self.items, self.line = ItemList(self._item_row), field(title, f"Such as {example}")
        add = button("Add", self._add)
        add.setAccessibleName(f"Add to {title}")
        browse = IconButton(theme, "folder", f"Choose for {title}", clicked=lambda: self.attempt(self._browse()))
        heading = column(label(title), label(about, "small", wrap=True), gap=2)
        self.fill(heading, self.items, row(self.line, browse, add))
        browse.setVisible(check is validators.folder)
        self.check_while_typing(self.line, check)
        self.line.returnPressed.connect(self._add)

    def refresh(self) -> None:
        self.setEnabled(not self._editor.preferences.fault)
        self.items.show_items(self._editor.stored(self.key))

    def _item_row(self, text: str) -> QWidget:
        shown, line = ElidedLabel(text), QWidget()
        shown.setFont(self._theme.mono)
        remove = RemoveButton(self._theme, f"Remove {text}", lambda: self.attempt(self._remove(text), saves=True))
        line.setLayout(row(shown, remove, grow=shown))
        return line

    def _add(self) -> None:
        self.line.setFocus()
        if typed := self.line.text().strip():
            self.attempt(self._save(typed), saves=True)

    async def _browse(self) -> None:
        for path in await ask_paths(self, "Choose a folder", None, folder=True):
            await self._save(str(path))

    async def _save(self, typed: str) -> None:
        await self._editor.swap(self.key, "", self._check(typed))
        self.line.clear()
        self.say("")

    async def _remove(self, text: str) -> None:
        self.line.setFocus()
        await self._editor.swap(self.key, text, "")
        offer_undo(self._notices, f"Removed {text}", partial(self._editor.swap, self.key, "", text))
