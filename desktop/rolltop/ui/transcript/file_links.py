"""Makes links of the paths in a transcript's rows. A worker thread finds out which of them exist."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from rolltop.render.markdown import prose_html
from rolltop.render.paths import any_target, with_file_links
from rolltop.ui.transcript.rows.row import DiffRow, ProseRow, TranscriptRow
from rolltop.ui.transcript.virtual_list.style import RowStyle
from rolltop.ui.transcript.virtual_list.text_widget import TextWidget
from rolltop.ui.widgets.tasks import WorkerThreads
from rolltop.workspace.locating import FileLocator
from rolltop.workspace.workspace import Workspace

MOST_KNOWN = 2000
LISTING_MS = 60_000  # then the list of the workspace's files gives its memory back
UNCOLOURED = ("", "text", "txt", "console", "bash", "sh")  # in other code, a dotted word is seldom a file


class FileLinks(QObject):
    """Knows which names are files. A name that is new is none until the answer has come, and `changed` is called."""

    def __init__(self, parent: QObject, changed: Callable[[], None]) -> None:
        super().__init__(parent)
        self.widgets: list[LinkedTextWidget] = []
        self._changed, self._workers = changed, WorkerThreads(self)
        self._locator = FileLocator(None)
        self._known: dict[str, str | None] = {}
        self._wanted: set[str] = set()
        self._looking = False
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._look)
        self._expiry = QTimer(self, singleShot=True, interval=LISTING_MS)
        self._expiry.timeout.connect(lambda: self._locator.forget_listing())

    def show_workspace(self, workspace: Workspace | None) -> None:
        self._locator, self._known, self._wanted = FileLocator(workspace), {}, set()
        for widget in self.widgets:
            widget.outdate()

    def locate(self, name: str) -> str | None:
        if name not in self._known:
            self._wanted.add(name)
            self._soon.start()
        return self._known.get(name)

    def check_again(self, thorough: bool) -> None:
        """Looks again for the names that the widgets hold, and forgets the others, since files may have changed."""
        if thorough:
            self._locator.forget_listing()
        self._wanted |= self._keep_shown()
        self._soon.start()

    def in_sight(self) -> list[str]:
        """Returns the files that the rows in sight link to, the latest row first."""
        widgets = sorted((widget for widget in self.widgets if widget.isVisible()), key=QWidget.y, reverse=True)
        paths = (self._known.get(name) for widget in widgets for name in widget.names)
        return [path for path in dict.fromkeys(paths) if path and not path.endswith("/")]

    def _keep_shown(self) -> set[str]:
        shown = {name for widget in self.widgets for name in widget.names}
        self._known = {name: path for name, path in self._known.items() if name in shown}
        return shown

    def _look(self) -> None:
        if self._wanted and not self._looking:
            names, self._wanted, self._looking = self._wanted, set(), True
            self._workers.run(partial(self._locator.locate_all, names), partial(self._take, self._locator))

    def _take(self, locator: FileLocator, found: dict[str, str | None]) -> None:
        self._looking = False
        if locator is self._locator:
            changed = {name for name, path in found.items() if path != self._known.get(name)}
            if len(self._known) > MOST_KNOWN:
                self._keep_shown()
            self._known |= found
            for widget in (widget for widget in self.widgets if not changed.isdisjoint(widget.names)):
                widget.outdate()
                self._changed()
        self._expiry.start()
        self._look()


class LinkedTextWidget(TextWidget):
    """Draws a row of text in which files are links. `names` are the words of it that might be files."""

    def __init__(self, style: RowStyle, parent: QWidget, links: FileLinks) -> None:
        super().__init__(style, parent)
        self.names: dict[str, None] = {}
        self._links, self._answers = links, 0
        links.widgets.append(self)

    def outdate(self) -> None:
        self._answers += 1

    def version_of(self, row: TranscriptRow) -> object:
        return super().version_of(row), self._answers

    def markup(self) -> str:
        row, self.names = self.row, {}
        if isinstance(row, DiffRow) or row.language not in UNCOLOURED:
            return super().markup()
        markup = prose_html(row.text, row.links, any_target) if isinstance(row, ProseRow) else super().markup()
        return with_file_links(markup, self._locate)

    def _locate(self, name: str) -> str | None:
        self.names[name] = None
        return self._links.locate(name)
