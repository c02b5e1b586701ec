"""The control for one field of an MCP server's form, under its title and description."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QSizePolicy, QWidget

from rolltop.tools.mcp.forms import EXAMPLES, FormField
from rolltop.ui.conversation.answer_card import escape_invisible
from rolltop.ui.widgets import controls
from rolltop.ui.widgets.layouts import column

PLACEHOLDERS = {"number": "A number", "integer": "A whole number"}


class FormControl(QWidget):
    """Shows a field with `value` in it. `entered` returns what it holds, unchecked. Enter emits `submitted`."""

    submitted = Signal()

    def __init__(self, field: FormField, value: Any) -> None:
        super().__init__()
        self.field = field
        self._title = escape_invisible(field.title)
        self.entered: Callable[[], Any]
        build = {"boolean": self._switch, "choice": self._dropdown, "choices": self._ticks}.get(field.kind, self._line)
        self.inputs = build(value)
        is_switch = isinstance(self.inputs[0], QCheckBox) and field.kind == "boolean"
        title = [] if is_switch else [controls.label(self._title + " (required)" * field.required, wrap=True)]
        about = [controls.label(escape_invisible(field.description), "small", wrap=True)] if field.description else []
        self.setLayout(column(*title, *self.inputs, *about, gap=3))
        self.setFocusProxy(self.inputs[0])

    def _line(self, value: Any) -> list[QWidget]:
        line = controls.field(self._title)
        line.setPlaceholderText(EXAMPLES.get(self.field.format) or PLACEHOLDERS.get(self.field.kind, ""))
        line.setMaxLength(1_000_000)
        line.setText("" if value is None else str(value))
        line.returnPressed.connect(self.submitted)
        self.entered = line.text
        return [line]

    def _switch(self, value: Any) -> list[QWidget]:
        if not self.field.required and self.field.default is None:  # unanswered is not the same as no
            return self._dropdown(value, {True: "Yes", False: "No"})
        box = _tick(self._title, value is True)
        self.entered = box.isChecked
        return [box]

    def _dropdown(self, value: Any, options: dict[Any, str] | None = None) -> list[QWidget]:
        box, labels = controls.Dropdown(self._title), {None: "Not chosen"} | (options or self.field.options)
        values = list(labels)
        box.addItems([escape_invisible(text) for text in labels.values()])
        box.setCurrentIndex(values.index(value) if value in values else 0)
        self.entered = lambda: values[box.currentIndex()]
        return [box]

    def _ticks(self, value: Any) -> list[QWidget]:
        ticked = value if isinstance(value, list) else []
        boxes = {name: _tick(escape_invisible(text), name in ticked) for name, text in self.field.options.items()}
        self.entered = lambda: [name for name, box in boxes.items() if box.isChecked()]
        return list(boxes.values())


def _tick(text: str, checked: bool) -> QCheckBox:
    box = QCheckBox(text.replace("&", "&&"))
    box.setChecked(checked)
    box.setToolTip(controls.tip(text))
    box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)  # a long label must not widen the card
    return box
