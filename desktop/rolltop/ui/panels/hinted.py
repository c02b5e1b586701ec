"""A panel's content, or in its place a word on how to get some."""

from PySide6.QtWidgets import QLayout, QWidget

from rolltop.ui.controls import column, framed, label


class Hinted(QWidget):
    def __init__(self, content: QLayout) -> None:
        super().__init__()
        self.hint = label(look="small", wrap=True)
        self._content, self._instead = framed(content), framed(column(self.hint, None, margins=(14, 0, 14, 0)))
        self.setLayout(column(self._content, self._instead, gap=0))
        self._content.hide()

    def show_hint(self, hint: str) -> None:
        """With none, the content shows. A focus that would be lost stays in the panel."""
        panel, focus = self.parentWidget(), self.window().focusWidget()
        if hint and panel and focus and self._content.isAncestorOf(focus):
            panel.setFocus()
        self.hint.setText(hint)
        self._instead.setVisible(bool(hint))
        self._content.setVisible(not hint)
        if not hint and panel and focus is panel:
            panel.focusNextChild()
            if not panel.isAncestorOf(self.window().focusWidget() or panel):
                panel.setFocus()
