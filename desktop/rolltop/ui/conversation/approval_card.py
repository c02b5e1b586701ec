"""The card above the composer that asks the user to allow or refuse a tool call."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QResizeEvent, QShortcut, QTextOption
from PySide6.QtWidgets import QBoxLayout, QPushButton, QTextEdit

from rolltop.core.approvals import Approval, Choice, Decision
from rolltop.ui.conversation.answer_card import KEYS, AnswerCard, escape_invisible
from rolltop.ui.transcript.embedded_views import DiffView
from rolltop.ui.widgets.controls import (
    ElidedLabel,
    IconButton,
    IconLabel,
    button,
    field,
    key_name,
    label,
    show_if_text,
    tip,
)
from rolltop.ui.widgets.layouts import column, row
from rolltop.ui.widgets.theme import Theme

MORE = {False: ("chevron-up", "Show more of it"), True: ("chevron-down", "Show less of it")}
ROOM_FOR_KEYS_EMS, ROOM_FOR_SHORT_NOTE_EMS, ROOM_FOR_NOTE_EMS = 33, 41, 48
ROOM_FOR_ROW_EMS, EVERYWHERE_EMS = 19, 11  # the second is what the fourth button adds to each of these
AROUND_EMS = 27  # of height, for the rest of the card and the window


class ApprovalCard(AnswerCard):
    """Shows the first waiting approval. Its buttons never take the focus, so no key meant for the composer answers."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.approval: Approval | None = None
        self._title, self._count = ElidedLabel(look="strong"), label(look="small")
        self._reason, self._rules = label(look="small", wrap=True), label(look="small", wrap=True)
        self.diffs = DiffView(theme)
        self.note = field("Refuse with a note to the model")
        self.note.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.note.returnPressed.connect(partial(self.answer, "refuse"))
        self.once = self._button("Allow once", "once", "primary")
        self.always = self._button("Always allow", "always")
        self.everywhere = self._button("Everywhere", "everywhere")
        self.refuse = self._button("Refuse", "refuse")
        self._more = IconButton(theme, *MORE[False], 20, self.toggle_size)
        self._more.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._enlarged = False
        self.subject = self._subject_view()
        heading = row(IconLabel(theme, "shield", "accent"), self._title, None, self._count, self._more, gap=8)
        self._buttons = row(row(self.once, self.always), row(self.everywhere, self.refuse), None)
        self._answers = column(self._buttons, self.note)
        parts = (heading, self._reason, self.subject, self.diffs, self._rules, self._answers)
        self._parts = column(*parts)
        self.setLayout(self._parts)
        theme.changed.connect(self._take_font)
        self.note.textEdited.connect(self.arrange)
        self.hide()

    def show_first(self, approvals: list[Approval]) -> None:
        first = approvals[0] if approvals else None
        lines = first.subject.count("\n") + 1 if first else 0  # some may be out of sight
        counts = [f"{lines:,} lines"] * (lines > 1) + [f"1 of {len(approvals)}"] * (len(approvals) > 1)
        self._count.setText(" · ".join(counts))
        if first is not self.approval:
            self.approval = first
            self._restart_guard(first)
            self.note.clear()
            if first:
                self._fill(first)
            self.setVisible(first is not None)

    def answer(self, choice: Choice) -> None:
        offered = {"always": not self.always.isHidden(), "everywhere": not self.everywhere.isHidden()}
        if self.approval and self.accepts_input and offered.get(choice, True):
            note = self.note.text().strip() if choice == "refuse" else ""
            self.answered.emit(self.approval.call, Decision(choice, note))

    def press(self, choice: Choice) -> None:
        """Answers by shortcut. A refusal first focuses the note; Enter, or the same key again, then refuses."""
        if choice == "refuse" and self.approval and self.window().focusWidget() is not self.note:
            self.note.setFocus()
        else:
            self.answer(choice)

    def toggle_size(self) -> None:
        """Gives a long command or diff most of the window, or takes that back."""
        self._enlarge(not self._enlarged)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange()

    def arrange(self) -> None:
        """Fits the card to its width, and to the window's height."""
        cramped = self._theme.is_cramped(self)
        self._parts.setSpacing(5 if cramped else 8)
        self._parts.setContentsMargins(*((12, 6, 12, 8) if cramped else (14, 12, 14, 12)))
        ems = self.width() / self._theme.text_size - (0 if self.everywhere.isHidden() else EVERYWHERE_EMS)
        beside = ems > (ROOM_FOR_KEYS_EMS if cramped and not self.note.text() else ROOM_FOR_NOTE_EMS)
        with_keys = ems > (ROOM_FOR_SHORT_NOTE_EMS if beside else ROOM_FOR_KEYS_EMS)
        short = beside and ems <= ROOM_FOR_NOTE_EMS
        self.note.setPlaceholderText("Say why" if short else "Or say what to do instead")
        for one in (self.once, self.always, self.everywhere, self.refuse):
            keys = f"   {one.toolTip()}" if with_keys else ""
            one.setText(one.accessibleName() + keys)
        narrow = not self.everywhere.isHidden() and ems < ROOM_FOR_ROW_EMS
        self._buttons.setDirection(QBoxLayout.Direction.TopToBottom if narrow else QBoxLayout.Direction.LeftToRight)
        self._answers.setDirection(QBoxLayout.Direction.LeftToRight if beside else QBoxLayout.Direction.TopToBottom)
        self._answers.setStretchFactor(self.note, int(beside))
        self._fit()

    def _fill(self, approval: Approval) -> None:
        self.setAccessibleName(f"{approval.title} {approval.subject[:300]}")
        self._title.show_text(approval.title)
        show_if_text(self._reason, approval.reason[:600])
        self._take_font()
        self.subject.setPlainText(escape_invisible(approval.subject))
        self.subject.setVisible(approval.subject not in [diff.path for diff in approval.diffs])
        self.diffs.show_diffs(approval.diffs)
        self.diffs.setVisible(bool(approval.diffs))
        rules = escape_invisible(", ".join(approval.rules))
        self._rules.setText(f"“Always” covers {rules[:400]} in this workspace{', or in all' * approval.everywhere}.")
        self._rules.setToolTip(tip(rules))
        self._rules.setVisible(bool(approval.rules))
        self.always.setVisible(bool(approval.rules))
        self.always.setAccessibleName("Always here" if approval.everywhere else "Always allow")
        self.everywhere.setVisible(approval.everywhere)
        self._enlarge(False)

    def _take_font(self) -> None:
        self.subject.setFont(self._theme.mono)

    def _enlarge(self, enlarged: bool) -> None:
        self._enlarged = enlarged
        self._more.show_icon(*MORE[enlarged])
        self.arrange()

    def _subject_view(self) -> QTextEdit:
        view = QTextEdit(readOnly=True)
        view.setAccessibleName("What is asked for")
        view.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        view.document().setDocumentMargin(8)
        view.document().documentLayout().documentSizeChanged.connect(self._fit)
        return view

    def _fit(self) -> None:
        height, typed = self.window().height(), round(self.subject.document().size().height()) + 2
        usual = max(80, height // 6, height // 2 - 240)
        room = max(usual, height - AROUND_EMS * self._theme.text_size) if self._enlarged else usual
        self.diffs.setMaximumHeight(room)
        self.subject.setFixedHeight(min(typed, room))
        self._more.setVisible(max(typed, self.diffs.sizeHint().height()) > usual)

    def _button(self, text: str, choice: Choice, kind: str = "") -> QPushButton:
        result = button(text, partial(self.answer, choice), kind)
        result.setToolTip(key_name(KEYS[choice]))
        result.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        shortcut = QShortcut(QKeySequence(KEYS[choice]), self)
        shortcut.setAutoRepeat(False)
        shortcut.activated.connect(partial(self.press, choice))
        return result
