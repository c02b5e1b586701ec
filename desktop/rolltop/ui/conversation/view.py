"""Connects a pane to a session: the session's events update the widgets, and user input becomes its commands."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from rolltop.agent.session import Session
from rolltop.core import events
from rolltop.core.approvals import Decision
from rolltop.core.commands import Answer, EditPending, Stop
from rolltop.core.entries import Entry, Setup
from rolltop.ui.composer.autosave import DraftAutosave
from rolltop.ui.composer.completion import CompletionPopup
from rolltop.ui.composer.draft import Draft
from rolltop.ui.composer.pending import PendingList
from rolltop.ui.composer.sender import DraftSender
from rolltop.ui.conversation.approval_card import ApprovalCard
from rolltop.ui.conversation.form_card import FormCard
from rolltop.ui.conversation.pane import ConversationPane
from rolltop.ui.conversation.question_card import QuestionCard
from rolltop.ui.state.navigator import folder_of, is_blank
from rolltop.ui.transcript.view import TranscriptView
from rolltop.ui.widgets.choice_list import ListChoice
from rolltop.ui.widgets.paint_delay import PaintDelay
from rolltop.ui.widgets.tasks import spawn
from rolltop.ui.widgets.theme import Theme

SENDING_MS = 32  # a turn's start changes the window eight times, and painting each would hold up the request
STREAMED = (events.TextDelta, events.ReasoningDelta, events.ToolOutput, events.ShellChanged)


class ConversationView(QObject):
    """Shows one session at a time. `blank_page` takes the place of an empty transcript."""

    changed = Signal()  # the session's model or mode may have changed
    cover_escaped = Signal()
    session: Session  # set by the first call of `show_session`

    def __init__(
        self, theme: Theme, pane: ConversationPane, blank_page: QWidget, commands: Callable[[], list[ListChoice]]
    ) -> None:
        super().__init__(pane)
        self.pane, self._blank_page = pane, blank_page
        self.transcript = TranscriptView(theme)
        self.approval, self.question, self.pending = ApprovalCard(theme), QuestionCard(theme), PendingList(theme)
        self.form = FormCard(theme)
        self.completion = CompletionPopup(theme, pane.composer, commands)
        self.autosave, self.draft_sender = DraftAutosave(pane.composer), DraftSender(pane.composer)
        self._cover: QWidget | None = None
        self._unsubscribe: Callable[[], None] | None = None
        self._last_event: type[events.Event] | None = None
        pane.pages.addWidget(blank_page)
        pane.pages.addWidget(self.transcript)
        pane.stack_cards(self.pending, self.form, self.question, self.approval)
        self._connect()

    def show_session(self, session: Session) -> None:
        self._detach()
        self.session, self._last_event = session, None
        self._unsubscribe = session.subscribe(self._on_event)
        self.transcript.show_session(session)
        self.autosave.switch(session)
        self.completion.set_root(folder_of(session))
        self.completion.servers = session.extensions.servers if session.extensions else None
        self.draft_sender.load_history(session)
        self._show_state()
        self.changed.emit()
        spawn(session.refresh())

    def close(self) -> None:
        self.autosave.save()
        self._detach()
        self.transcript.show_session(None)

    def forget(self, id: str) -> None:
        """Drops the draft and the prompt history of a session that is being deleted and is no longer shown."""
        self.autosave.forget(id)
        self.pane.composer.editor.history = []
        self.draft_sender.load_history(self.session)

    def cover(self, page: QWidget | None) -> None:
        """Shows a page in place of the transcript, until None is given."""
        self._cover = page
        if page and self.pane.pages.indexOf(page) < 0:
            self.pane.pages.addWidget(page)
        self._show_page()

    def send(self, draft: Draft, queue: bool = False) -> None:
        PaintDelay(self.pane.window(), SENDING_MS)
        self.autosave.save()
        self.transcript.scroll_to_end()
        if draft.command is None:
            spawn(self.draft_sender.send(self.session, draft, queue), lasting=True)
        else:
            self.draft_sender.run_command(self.session, draft)

    def attach(self, paths: list[Path]) -> None:
        encoding = self.session.settings.safety.legacy_encoding
        spawn(self.draft_sender.attach(paths, folder_of(self.session), encoding, self.session.supervisor))

    def stop(self) -> None:
        self.session.tell(Stop())

    def _detach(self) -> None:
        if self._unsubscribe:
            self._unsubscribe()
            self._unsubscribe = None

    def _connect(self) -> None:
        self.pane.resized.connect(self.approval.arrange)
        self.pane.resized.connect(self.pending.fit)
        self.pane.escaped.connect(self._escape)
        self.pane.paged.connect(lambda up: self.transcript.page_up() if up else self.transcript.page_down())
        self.pane.composer.stop_requested.connect(self.stop)
        self.completion.completed_command.connect(self.pane.composer.submit)
        self.approval.answered.connect(self._answer)
        self.question.answered.connect(self._answer)
        self.form.answered.connect(self._answer)
        self.pending.edit_requested.connect(lambda message: self.draft_sender.take_back(self.session, message))
        self.pending.withdrawn.connect(lambda id: self.session.tell(EditPending(id, None)))

    def _escape(self) -> None:
        if self._cover:
            self.cover_escaped.emit()
        elif self.approval.note.hasFocus() or self.form.has_focus or not self.session.running:
            self.pane.composer.setFocus()
        else:
            self.stop()

    def _answer(self, call: str, verdict: Decision) -> None:
        self.pane.composer.setFocus()
        self.session.tell(Answer(call, verdict))

    def _on_event(self, event: events.Event) -> None:
        repeated, self._last_event = type(event) is self._last_event, type(event)
        if not isinstance(event, STREAMED):
            self._show_state(event)
        elif not repeated:
            self.pane.status.show_text(*self._activity())
        match event:
            case events.TurnStarted() | events.Idle() | events.HeadMoved() | events.Appended(Entry(body=Setup())):
                self.changed.emit()

    def _show_state(self, event: events.Event | None = None) -> None:
        self._show_page()
        approvals = self.session.approvals
        self.approval.show_first([one for one in approvals if not (one.choices or one.form)])
        # A form shares its keys with the other two cards, so it waits for them.
        self.form.show_question(approvals[0] if approvals and all(one.form for one in approvals) else None)
        self.question.show_question(self.session.question)
        if self.pending.messages or not isinstance(event, events.TurnStarted | events.Appended):
            # The prompt that opens a turn is pending for an instant, which is not worth showing.
            self.pending.show_messages(self.session.pending, self.session.running)
        self.pane.composer.set_running(self.session.running, asked=bool(self.session.question))
        self.pane.status.show_text(*self._activity())

    def _show_page(self) -> None:
        page = self._cover or (self._blank_page if is_blank(self.session) else self.transcript)
        self.pane.pages.setCurrentWidget(page)

    def _activity(self) -> tuple[str, float | None]:
        live = self.session.live
        if not self.session.running:
            return "Running in another Rolltop" if self.session.record.outcome == "running" else "", None
        if self.session.approvals:
            return f"Waiting for your {'answer' if self.session.question or self.form.question else 'approval'}", None
        match live.activity:
            case events.Activity(text, progress):
                return text, progress
            case events.Retrying(reason, attempt, attempts, delay):
                return f"Try {attempt} of {attempts} in {delay:.0f} s: {reason}", None
        if self.session.user_commands and self.session.record.outcome != "running":
            return "Running your command", None
        if live.calls:
            return f"Running {', '.join(dict.fromkeys(call.name for call in live.calls.values()))}", None
        return "Writing" if live.text else "Thinking" if live.reasoning else "Waiting for the model", None
