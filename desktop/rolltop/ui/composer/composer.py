"""The composer widget, which holds a message's text, its attachments and its buttons."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QGridLayout

from rolltop.ui.composer.draft import Attachment, Draft
from rolltop.ui.composer.editor import PromptEditor
from rolltop.ui.widgets.controls import ElidedLabel, IconButton, Pill, restyle
from rolltop.ui.widgets.layouts import clear_layout, column, row
from rolltop.ui.widgets.theme import Theme

CHIPS_IN_A_ROW = 3
ROOM_FOR_HINT = 580


class Composer(QFrame):
    submitted = Signal(object, bool)  # the draft, and whether to queue it; a receiver that cannot send it puts it back
    stop_requested = Signal()
    edited = Signal()
    image_opened = Signal(str, object)  # its name and its bytes

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self._attachments: tuple[Attachment, ...] = ()
        self._running = self._asked = False
        self.editor = PromptEditor()
        self.attach_button = IconButton(theme, "attach", "Attach files")
        self.mode_picker = Pill(theme, "shield", "Mode")
        self.send_button = IconButton(theme, "send", "Send")
        self.send_button.setObjectName("send")
        self._hint = ElidedLabel(look="small")
        self._shell_label = ElidedLabel("Runs as you, outside the sandbox", "small")
        self._shell_label.setObjectName("shell")
        self._shell_label.hide()
        self._chips = QGridLayout()
        self._chips.setSpacing(6)
        self._chips.setColumnStretch(CHIPS_IN_A_ROW, 1)
        left = (self.attach_button, self.mode_picker, self._shell_label)
        buttons = row(*left, None, self._hint, 8, self.send_button, gap=2)
        buttons.addStrut(self.send_button.height())
        self.setLayout(column(self._chips, row(3, self.editor, gap=0), buttons, margins=(8, 9, 8, 7)))
        self.setFocusProxy(self.editor)
        self.mode_picker.hide()
        self._connect()
        self._show_state()

    @property
    def draft(self) -> Draft:
        return Draft(self.editor.text(), self._attachments)

    def set_draft(self, draft: Draft) -> None:
        self._set_attachments(draft.attachments)
        self.editor.set_text(draft.typed)

    def take(self) -> Draft:
        draft = self.draft
        self.set_draft(Draft())
        return draft

    def put_back(self, draft: Draft) -> None:
        self.set_draft(draft + self.draft)

    def attach(self, attachment: Attachment) -> None:
        self._set_attachments((*self._attachments, attachment))

    def open_attachment(self, attachment: Attachment) -> None:
        """Shows an attached image, or lets the user edit an attached text."""
        from rolltop.ui.widgets.tasks import spawn  # the first paint does without asyncio

        if attachment.mime:
            self.image_opened.emit(attachment.name, attachment.data)
        else:
            spawn(self._edit(attachment))

    def set_running(self, running: bool, asked: bool = False) -> None:
        """`asked` says that the model waits for an answer, which the next message is."""
        self._running, self._asked = running, asked
        self._show_state()

    def submit(self, queue: bool = False) -> None:
        if self.draft and self.draft.command != "":
            self.submitted.emit(self.take(), queue)

    def _connect(self) -> None:
        self.editor.entered.connect(self.submit)
        self.editor.tabbed.connect(partial(self.submit, queue=True))
        self.editor.textChanged.connect(self.edited)
        self.editor.text_given.connect(self._attach_paste)
        self.send_button.clicked.connect(self._press)
        self.edited.connect(self._show_state)

    def _press(self) -> None:
        if self.draft:
            self.submit()
        else:
            self.stop_requested.emit()

    def _attach_paste(self, text: str) -> None:
        self.attach(Attachment("Pasted text", text))

    def _detach(self, attachment: Attachment) -> None:
        self.editor.setFocus()
        self._set_attachments(tuple(item for item in self._attachments if item is not attachment))

    def _set_attachments(self, attachments: tuple[Attachment, ...]) -> None:
        self._attachments = attachments
        clear_layout(self._chips)
        for place, attachment in enumerate(attachments):
            self._chips.addWidget(chip := self._chip(attachment), *divmod(place, CHIPS_IN_A_ROW))
            chip.show()
            self.setTabOrder(self.editor, chip)
            self.setTabOrder(chip, self.editor)  # the two have changed places
        self.edited.emit()

    def _chip(self, attachment: Attachment) -> QFrame:
        from rolltop.ui.composer.chips import Chip  # the first paint does without

        chip = Chip(self._theme, attachment)
        chip.opened.connect(lambda: self.open_attachment(attachment))
        chip.removed.connect(lambda: self._detach(attachment))
        return chip

    async def _edit(self, attachment: Attachment) -> None:
        from rolltop.ui.composer.chips import edited_text

        text = await edited_text(self._theme, self.window(), attachment)
        if text is not None:
            edited = (Attachment(one.name, text) if one is attachment else one for one in self._attachments)
            self._set_attachments(tuple(one for one in edited if one.mime or one.text.strip()))
        self.editor.setFocus()

    def _show_command_mode(self, command: str | None) -> None:
        typing = command is not None
        if typing != self._shell_label.isVisibleTo(self):
            restyle(self, "command", typing)
            self.editor.document().setDefaultFont(self._theme.mono if typing else self.editor.font())
            self._shell_label.setVisible(typing)
            self.mode_picker.setMaximumWidth(0 if typing else Pill.WIDEST)  # the mode has no say in a command
        if typing:
            self.editor.takes_tab = False
            self._hint.show_text("A space before the ! makes it a message" * (self.width() > ROOM_FOR_HINT))
            self.send_button.setEnabled(bool(command))
            self.send_button.show_icon("terminal", "Run", "on_accent" if command else "dim")

    def _show_state(self) -> None:
        ready = bool(self.draft)
        self.editor.takes_tab = self._running and ready
        self.editor.setPlaceholderText(
            "Your own answer" if self._asked else "Steer the run" if self._running else "Ask anything"
        )
        hint = f"Enter {'answers' if self._asked else 'steers'} · Tab queues" if ready else "Esc stops"
        self._hint.show_text(hint if self._running else "")
        self.send_button.setEnabled(ready or self._running)
        if self._running and not ready:
            self.send_button.show_icon("stop", "Stop", "on_accent")
        else:
            self.send_button.show_icon("send", "Send", "on_accent" if ready else "dim")
        self._show_command_mode(self.draft.command)
