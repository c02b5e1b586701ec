"""The sidebar's list of sessions by workspace. Rows have one height, so thousands cost no more than a screenful."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPoint, QRect, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QContextMenuEvent, QFont, QFontMetrics, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from rolltop.core.record import Record
from rolltop.store.sessions import SessionRecord
from rolltop.ui.state.session_catalog import SessionCatalog, SessionStatus
from rolltop.ui.widgets.choice_list import Index
from rolltop.ui.widgets.controls import ENTER, draw_background, draw_icon, draw_text, tip
from rolltop.ui.widgets.formatting import age, session_name, short_path, workspace_name
from rolltop.ui.widgets.theme import Theme
from rolltop.workspace.worktrees.records import BRANCH_PREFIX

ARCHIVED = "archived"  # no workspace has this name, as theirs are absolute paths
FEWEST_SHOWN, SCREENFUL = 5, 24
MARKS = {
    "running": ("running", "accent"),
    "needs approval": ("shield", "accent"),
    "unread": ("dot", "accent"),
    "failed": ("warning", "error"),
}
INDENT, BUTTON = 28, 28
ROOT = QModelIndex()


class SidebarRow(Record, frozen=True):
    """A row of the list. `key` is a session's id, or else the workspace of the group."""

    kind: Literal["group", "session", "more"]
    key: str
    title: str
    state: SessionStatus = ""
    updated: float = 0
    folded: bool = False
    branch: str = ""  # of a session in a worktree
    prompt: str = ""  # its first


@dataclass
class SidebarGroups:
    """Groups sessions into rows, and tracks how far each group is open. An open, unread or running one always shows.

    The latest come first. But once a session has been opened, only a prompt moves it, and no step or merge does.
    """

    folded: set[str] = field(default_factory=lambda: {ARCHIVED})
    shown: dict[str, int] = field(default_factory=dict)
    _share: int = FEWEST_SHOWN
    _groups: dict[str, list[SessionRecord]] = field(default_factory=dict)
    _opened: dict[str, float] = field(default_factory=dict)  # by id, a session's time when it was first shown
    _sorted: tuple[object, object] = (None, None)  # what `_groups` was made from

    def fold(self, key: str) -> None:
        self.folded ^= {key}
        self.shown.pop(key, None)

    def show_more(self, key: str) -> None:
        self.shown[key] = self.shown.get(key, self._share) * 2 + SCREENFUL

    def rows(self, current: SessionRecord, catalog: SessionCatalog) -> list[SidebarRow]:
        records, id = catalog.records, current.id
        if self._sorted[0] is not records or self._sorted[1] is not current:
            self._sorted = records, current
            self._opened.setdefault(id, current.updated)
            self._sort(records.values() if id in records else (current, *records.values()), id, catalog)
        return [row for key, members in self._groups.items() for row in self._group(key, members, id, catalog)]

    def _sort(self, records: Iterable[SessionRecord], current: str, catalog: SessionCatalog) -> None:
        project = cache(catalog.project)
        groups: defaultdict[str, list[SessionRecord]] = defaultdict(list)
        held = self._opened | catalog.prompted
        for record in sorted(records, key=lambda one: -held.get(one.id, one.updated)):
            if record.prompt or record.title or record.draft or record.pending or record.id == current:
                groups[ARCHIVED if record.archived else project(record.workspace)].append(record)
        self._share = max(FEWEST_SHOWN, SCREENFUL // max(1, len(groups.keys() - {ARCHIVED})))
        self._groups = {key: groups[key] for key in sorted(groups, key=lambda key: key == ARCHIVED)}

    def _group(
        self, key: str, records: list[SessionRecord], current: str, catalog: SessionCatalog
    ) -> Iterator[SidebarRow]:
        folded = key in self.folded
        limit = 0 if folded else self.shown.get(key, self._share)
        title = "Archived" if key == ARCHIVED else workspace_name(key) if key else "Chats"
        yield SidebarRow("group", key, title, folded=folded)
        late = [one for one in records[limit:] if one.id == current or one.unread or one.outcome == "running"]
        for record in records[:limit] + late:
            worktree, name = catalog.worktree(record.workspace), session_name(record)
            branch = worktree.branch if worktree else ""
            state = catalog.state(record)
            yield SidebarRow("session", record.id, name, state, record.updated, branch=branch, prompt=record.prompt)
        if not folded and (hidden := len(records) - limit - len(late)) > 0:
            yield SidebarRow("more", key, f"{hidden:,} more")


class SessionList(QListView):
    picked = Signal(object)
    new_requested = Signal(str)
    menu_requested = Signal(str, QPoint)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.theme = theme
        self.rows: list[SidebarRow] = []
        self.open_session = ""
        self._model = _SessionModel(self)
        self.setModel(self._model)
        self.setItemDelegate(_SessionDelegate(self))
        self.setAccessibleName("Sessions")
        self.setUniformItemSizes(True)
        self.setMouseTracking(True)
        self.setAutoScroll(False)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        ageing = QTimer(self, interval=60_000)
        ageing.timeout.connect(self.viewport().update)
        ageing.start()

    @property
    def cursor_row(self) -> SidebarRow | None:
        return self.rows[self.currentIndex().row()] if self.currentIndex().isValid() else None

    def show_rows(self, rows: list[SidebarRow], open_session: str) -> None:
        moved, self.open_session = open_session != self.open_session, open_session
        at = self.cursor_row
        cursor = (at.kind, at.key) if at and not moved else ("session", open_session)
        if rows != self.rows:
            self._model.beginResetModel()
            self.rows = rows
            self._model.endResetModel()
        place = next((place for place, row in enumerate(rows) if (row.kind, row.key) == cursor), 0)
        self.setCurrentIndex(self._model.index(place))
        if moved:
            self.scrollTo(self.currentIndex())
        self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        index = self.indexAt(event.position().toPoint())
        if event.button() != Qt.MouseButton.LeftButton or not index.isValid():
            return
        row, on_button = self.rows[index.row()], event.position().x() > self.viewport().width() - BUTTON
        if on_button and row.kind == "session":
            self.menu_requested.emit(row.key, event.globalPosition().toPoint())
        elif on_button and row.kind == "group" and row.key != ARCHIVED:
            self.new_requested.emit(row.key)
        else:
            self.picked.emit(row)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (*ENTER, Qt.Key.Key_Space) and self.cursor_row:
            self.picked.emit(self.cursor_row)
        else:
            super().keyPressEvent(event)
            self.scrollTo(self.currentIndex())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if (row := self.cursor_row) and row.kind == "session":
            self.menu_requested.emit(row.key, event.globalPos())


class _SessionModel(QAbstractListModel):
    def __init__(self, view: SessionList) -> None:
        super().__init__(view)
        self._view = view

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self._view.rows)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        row = self._view.rows[index.row()]
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole):
            return ", ".join(filter(None, (row.title, row.branch, row.state, "folded" if row.folded else "")))
        if role == Qt.ItemDataRole.ToolTipRole:
            about = "\n".join(filter(None, dict.fromkeys((row.title, row.prompt, row.branch, row.state.capitalize()))))
            return tip(short_path(row.key) if row.kind == "group" else about)
        return None


class _SessionDelegate(QStyledItemDelegate):
    def __init__(self, view: SessionList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, self._view.fontMetrics().height() + 14)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, colours = self._view.rows[index.row()], self._view.theme.palette
        hovered = bool(option.state & QStyle.StateFlag.State_MouseOver)
        box = option.rect.adjusted(0, 6 if row.kind == "group" else 1, 0, -1)
        painter.save()
        if row.kind == "session" and row.key == self._view.open_session:
            draw_background(painter, box, colours.selected)
        elif hovered:
            draw_background(painter, box, colours.hover)
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(colours.accent)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(box.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
        painter.setFont(self._font(smaller=True, bold=row.kind == "group"))
        if row.kind == "session":
            self._paint_session(painter, box, row, hovered)
        else:
            self._paint_group(painter, box, row, hovered)
        painter.restore()

    def _paint_group(self, painter: QPainter, box: QRect, row: SidebarRow, hovered: bool) -> None:
        dim = self._view.theme.palette.dim
        draw_text(painter, box.adjusted(INDENT, 0, -BUTTON, 0), row.title, dim)
        if row.kind == "more":
            return
        resting = "archive" if row.key == ARCHIVED else "folder" if row.key else "chat"
        icon = "chevron-right" if row.folded else "chevron-down" if hovered else resting
        draw_icon(painter, _left(box), icon, dim, 14)
        if hovered and row.key != ARCHIVED:
            draw_icon(painter, _right(box), "plus", dim, 14)

    def _paint_session(self, painter: QPainter, box: QRect, row: SidebarRow, hovered: bool) -> None:
        colours = self._view.theme.palette
        if row.state:
            icon, colour = MARKS[row.state]
            draw_icon(painter, _left(box), icon, getattr(colours, colour), 13)
        taken = BUTTON - 8
        font = self._font(smaller=False, bold=row.state == "unread")
        if hovered:
            draw_icon(painter, _right(box), "more", colours.dim, 14)
        elif row.branch and row.state != "needs approval":
            room = box.width() - INDENT - QFontMetrics(font).horizontalAdvance(row.title) - 12
            taken = self._paint_badge(painter, box, row.branch.removeprefix(BRANCH_PREFIX), room)
        else:
            waiting = row.state == "needs approval"
            note, colour = ("Waiting", colours.accent) if waiting else (age(row.updated), colours.dim)
            taken = draw_text(painter, box.adjusted(0, 0, -8, 0), note, colour, right=True)
        painter.setFont(font)
        draw_text(painter, box.adjusted(INDENT, 0, -taken - 16, 0), row.title, colours.text)

    def _paint_badge(self, painter: QPainter, box: QRect, branch: str, room: int) -> int:
        """Draws a branch's badge at the right, with its name if `room` holds that, and returns the width taken."""
        colours = self._view.theme.palette
        whole = painter.fontMetrics().horizontalAdvance(branch) + 27
        width, branch = (whole, branch) if whole <= room else (20, "")
        badge = QRect(box.right() - width - 3, box.y() + 4, width, box.height() - 8)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(colours.border)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(badge.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
        draw_icon(painter, QRect(badge.x() + 4, badge.y(), 12, badge.height()), "branch", colours.dim, 11)
        draw_text(painter, badge.adjusted(19, 0, -5, 0), branch, colours.dim)
        return width - 6

    def _font(self, smaller: bool, bold: bool) -> QFont:
        font = self._view.font()
        font.setPixelSize(self._view.theme.text_size - (2 if smaller else 1))
        font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
        return font


def _left(box: QRect) -> QRect:
    return QRect(box.x() + 2, box.y(), INDENT - 4, box.height())


def _right(box: QRect) -> QRect:
    return QRect(box.right() - BUTTON, box.y(), BUTTON, box.height())
