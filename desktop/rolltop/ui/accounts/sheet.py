"""The frame that these dialogs share."""

from PySide6.QtWidgets import QDialog, QFrame, QLayout, QWidget

from rolltop.ui.controls import Item, button, column, framed, label, row, scrolling

SIDE = 28


class Sheet(QDialog):
    """A heading, a body that scrolls, and a footer that ends in Close."""

    def __init__(self, parent: QWidget, title: str, height: int) -> None:
        super().__init__(parent)
        self._title = title
        self.about = label(look="dim", wrap=True)
        self.close_button = button("Close", self.reject)
        self.setWindowTitle(f"{title} — Rolltop")
        self.setAccessibleName(title)
        self.resize(min(720, parent.width() - 40), min(height, parent.height() - 40))

    def lay_out(self, body: QLayout, *footer: Item, below: Item = 0) -> None:
        heading = framed(column(label(self._title, "large"), self.about, margins=(SIDE, 22, SIDE, 12)), "header")
        middle = scrolling(column(body, None, margins=(SIDE, 0, SIDE, 0)))
        end = column(below, row(*footer, self.close_button, gap=8), gap=8, margins=(SIDE, 6, SIDE, 18))
        self.setLayout(column(heading, middle, end, gap=0))


def ruled(*items: Item, stretch: int, height: int = 10) -> QFrame:
    """A line of a list. The item at `stretch` takes the spare width."""
    line = row(*items, gap=12, margins=(0, height, 0, height))
    line.setStretch(stretch, 1)
    return framed(line, "header")
