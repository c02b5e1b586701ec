"""The card above the composer in which an MCP server asks the user to fill in a form, or to open a page."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import QPushButton

from rolltop.core.approvals import Approval, Decision
from rolltop.core.errors import RolltopError
from rolltop.tools.mcp.forms import CANCELLED, DECLINED, fields_of, values_of
from rolltop.ui.conversation.answer_card import HELD, KEYS, SKIP_KEYS, AnswerCard, escape_invisible
from rolltop.ui.conversation.form_controls import FormControl
from rolltop.ui.widgets.controls import ElidedLabel, IconLabel, button, key_name, label, set_caption, show_if_text
from rolltop.ui.widgets.layouts import clear_layout, column, row, scrolling
from rolltop.ui.widgets.theme import Theme

FIELD_KEYS = f"{HELD}+1"
ROOM_FOR_KEYS_EMS, MOST_KEPT = 30, 10


class FormCard(AnswerCard):
    """Shows a server's question. It does not take the focus, so nothing meant for the composer goes to the server."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.question: Approval | None = None
        self.controls: list[FormControl] = []
        self._left: dict[int, tuple[Approval, dict[str, Any]]] = {}  # what was entered in forms that are out of view
        self._title, self._hint = ElidedLabel(look="strong"), label(look="small")
        self._message, self.address = label(wrap=True), label(look="small", wrap=True)
        self.fault = label(look="error", wrap=True)
        self._fields = column(gap=10)
        self._body = scrolling(column(self._message, self.address, self._fields, gap=8, margins=(0, 0, 6, 0)))
        self._body.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._keys: dict[QPushButton, str] = {}
        self.send = self._button("Send", self.submit, KEYS["once"], "primary")
        self.decline = self._button("Decline", lambda: self._answer(DECLINED), KEYS["refuse"])
        self.cancel = self._button("Cancel", lambda: self._answer(CANCELLED), SKIP_KEYS, "quiet")
        heading = row(IconLabel(theme, "question", "accent"), self._title, None, self._hint, gap=8)
        buttons = row(self.send, self.decline, None, self.cancel)
        self.setLayout(column(heading, self._body, self.fault, buttons, gap=8, margins=(14, 12, 14, 12)))
        QShortcut(QKeySequence(FIELD_KEYS), self, lambda: self._go_to(self.controls[0]) if self.controls else None)
        self.hide()

    @property
    def has_focus(self) -> bool:
        return (focused := self.window().focusWidget()) is not None and self.isAncestorOf(focused)

    def show_question(self, question: Approval | None) -> None:
        if question is self.question:
            return
        if self.question and self.controls:
            self._left[id(self.question)] = self.question, self._entered()
            self._left = dict([*self._left.items()][-MOST_KEPT:])  # one whose turn was stopped never comes back
        self.question, self.controls = question, []
        self._restart_guard(question)
        clear_layout(self._fields)
        if question:
            self._fill(question)
        self.setVisible(question is not None)
        self._fit()

    def submit(self) -> None:
        if not (self.question and self.question.form and self.accepts_input and self._check()):
            return
        if self.question.form.url and not QDesktopServices.openUrl(QUrl(self.question.form.url)):
            show_if_text(self.fault, "No browser could be opened.")
        else:
            self._answer(Decision("once", values=values_of([one.field for one in self.controls], self._entered())))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _check(self) -> bool:
        """Returns whether every entry fits, and else points at the first that does not."""
        for control in self.controls:
            try:
                control.field.value_of(control.entered())
            except RolltopError as error:
                show_if_text(self.fault, escape_invisible(str(error)))
                self._go_to(control)
                return False
        return True

    def _fill(self, question: Approval) -> None:
        assert question.form
        url, (_, entered) = question.form.url, self._left.pop(id(question), (question, {}))
        self.controls = [
            FormControl(one, entered.get(one.name, one.default)) for one in fields_of(question.form.schema)
        ]
        for control in self.controls:
            self._fields.addWidget(control)
            control.submitted.connect(self.submit)
        self._title.show_text(
            f"The server “{question.subject}” asks" + f" you to open {urlsplit(url).hostname}" * bool(url)
        )
        self._hint.setText(f"{key_name(FIELD_KEYS)} to fill in" * bool(self.controls))
        show_if_text(self._message, escape_invisible(f"{question.reason}\n{question.title}".strip()))
        show_if_text(self.address, "\u200b".join(url))  # so that a long one wraps, and is seen whole
        self.fault.hide()
        set_caption(self.send, "Open" if url else "Send" if self.controls else "Accept")
        self.setAccessibleName(f"{self._title.text()}: {question.title}")
        self._body.verticalScrollBar().setValue(0)

    def _fit(self) -> None:
        for one, keys in self._keys.items():
            wide = self.width() / self._theme.text_size > ROOM_FOR_KEYS_EMS
            one.setText(one.accessibleName() + f"   {key_name(keys)}" * wide)
        if sheet := self._body.widget():
            for control in self.controls:
                control.show()
            wanted = max(sheet.heightForWidth(self._body.viewport().width()), 0) or sheet.sizeHint().height()
            self._body.setFixedHeight(min(wanted, max(80, self.window().height() * 3 // 5 - 160)))

    def _go_to(self, control: FormControl) -> None:
        control.setFocus()
        self._body.ensureWidgetVisible(control)

    def _entered(self) -> dict[str, Any]:
        return {control.field.name: control.entered() for control in self.controls}

    def _answer(self, decision: Decision) -> None:
        if self.question and self.accepts_input:
            self.controls = []
            self.answered.emit(self.question.call, decision)

    def _button(self, text: str, pressed: Callable[[], None], keys: str, kind: str = "") -> QPushButton:
        result = button(text, pressed, kind)
        result.setToolTip(key_name(keys))
        result.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        QShortcut(QKeySequence(keys), self, pressed).setAutoRepeat(False)
        self._keys[result] = keys
        return result
