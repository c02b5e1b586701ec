"""The card above the composer in which the model asks the user to choose (the `ask` tool)."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QPushButton, QSizePolicy

from rolltop.core.approvals import Approval, Decision
from rolltop.tools.ask import MAX_CHOICES
from rolltop.ui.conversation.answer_card import HELD, SKIP_KEYS, AnswerCard, escape_invisible
from rolltop.ui.widgets.controls import IconLabel, button, key_name, label
from rolltop.ui.widgets.layouts import clear_layout, column, row
from rolltop.ui.widgets.theme import Theme


class QuestionCard(AnswerCard):
    """Shows a question and its choices. It never takes the focus, so that the composer can take another answer."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.question: Approval | None = None
        self.choices: list[QPushButton] = []
        self._title, self._list = label(look="strong", wrap=True), column(gap=4)
        self.skip = button(f"Skip   {key_name(SKIP_KEYS)}", partial(self.choose, 0), "quiet")
        self.skip.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        icon = column(IconLabel(theme, "question", "accent"), None, margins=(0, 1, 0, 0))
        hint = label("Or type your own answer below.", "small", wrap=True)
        parts = row(icon, self._title, gap=8, grow=self._title), self._list, row(hint, self.skip, grow=hint)
        self.setLayout(column(*parts, gap=8, margins=(14, 12, 14, 8)))
        for number in range(MAX_CHOICES + 1):
            QShortcut(QKeySequence(f"{HELD}+{number}"), self, partial(self.choose, number)).setAutoRepeat(False)
        self.hide()

    def show_question(self, question: Approval | None) -> None:
        if question is self.question:
            return
        self.question = question
        self._restart_guard(question)
        clear_layout(self._list)
        self.choices = [self._choice(*pair) for pair in enumerate(question.choices if question else (), 1)]
        if question:
            self._title.setText(escape_invisible(question.title))
            self.setAccessibleName(question.title)
        self.setVisible(question is not None)

    def choose(self, number: int) -> None:
        """Answers with the choice of that number, from 1. Number 0 skips the question."""
        if self.question and self.accepts_input and number <= len(self.question.choices):
            decision = Decision("once", self.question.choices[number - 1]) if number else Decision("refuse")
            self.answered.emit(self.question.call, decision)

    def _choice(self, number: int, text: str) -> QPushButton:
        """A button's own text cannot wrap, so this one holds labels."""
        choice, words = QPushButton(), label(escape_invisible(text), wrap=True)
        choice.setAccessibleName(text)
        choice.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        choice.setSizePolicy(words.sizePolicy().horizontalPolicy(), QSizePolicy.Policy.Preferred)
        keys = label(key_name(f"{HELD}+{number}"), "small")
        choice.setLayout(row(words, keys, gap=12, margins=(12, 6, 12, 6), grow=words))
        choice.clicked.connect(lambda: self.choose(number))
        self._list.addWidget(choice)
        return choice
