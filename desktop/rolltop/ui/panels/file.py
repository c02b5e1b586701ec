"""The panel that holds the file viewer. Each session keeps the file that it had open."""

from rolltop.agent.session import Session
from rolltop.ui.panels.panel import Panel
from rolltop.ui.viewer.file_viewer import FileViewer, ViewedFile
from rolltop.ui.widgets.layouts import column
from rolltop.ui.widgets.theme import Theme


class FilePanel(Panel):
    def __init__(self, theme: Theme) -> None:
        super().__init__(theme)
        self.viewer = FileViewer(theme)
        self._left: dict[str, ViewedFile | None] = {}
        self.setLayout(column(self.viewer))
        self.setFocusProxy(self.viewer)

    def show_session(self, session: Session) -> None:
        if self._session and self._session.id != session.id:
            self._left[self._session.id] = self.viewer.file
            if file := self._left.pop(session.id, None):
                self.viewer.show_file(file)
            else:
                self.viewer.clear()
        self._session = session
