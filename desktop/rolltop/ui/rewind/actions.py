"""Asks the user where to rewind, edit, retry, fork or switch to, and sends the session the command."""

import asyncio
from collections.abc import Callable, Mapping
from itertools import islice

from msgspec.structs import replace

from rolltop.agent.rewind.report import RewindPreview
from rolltop.agent.session import Session
from rolltop.core.commands import Fork, Resend, Rewind, RewindCommand, SwitchBranch, UndoRewind
from rolltop.core.entries import Entry, Rewound, User
from rolltop.core.errors import RolltopError
from rolltop.core.text import counted, one_line
from rolltop.ui.composer.draft import Attachment, Draft
from rolltop.ui.conversation.view import ConversationView
from rolltop.ui.rewind.dialog import RewindDialog
from rolltop.ui.widgets.choice_list import ListChoice
from rolltop.ui.widgets.chooser import Chooser
from rolltop.ui.widgets.dialogs import accepted
from rolltop.ui.widgets.formatting import age
from rolltop.ui.widgets.theme import Theme

MOST_PROMPTS = 200
BOTH, CONVERSATION, FILES = "Conversation and files", "Conversation only", "Files only"


class RewindActions:
    """The actions for the session in view, which must be idle. An `entry` of 0 means to ask, or to take the latest."""

    def __init__(self, theme: Theme, view: ConversationView, chooser: Chooser, can_run: Callable[[], bool]) -> None:
        self._theme, self._view, self._chooser, self._can_run = theme, view, chooser, can_run
        self._session = view.session
        if self._session.running:
            raise RolltopError("A turn is running. Stop it first, with Esc.")

    async def rewind(self, entry: int = 0) -> None:
        if not (prompt := await self._pick_prompt("Rewind to before", entry)):
            return
        both = Rewind(prompt.id)
        options = {BOTH: both, CONVERSATION: replace(both, files=False), FILES: replace(both, conversation=False)}
        dialog = await self._dialog("Rewind to before this prompt", "Rewind", options)
        dialog.quote(prompt.body.text)
        if await accepted(dialog):
            await self._go(dialog.command)
            if prompt.id not in self._session.branch():
                await self._hand_back(prompt)

    async def edit(self, entry: int = 0) -> None:
        if (prompt := await self._pick_prompt("Edit and resend", entry)) and self._can_run():
            dialog = await self._dialog("Edit and resend", "Send", _with_or_without_files(Resend(prompt.id)))
            field = dialog.edit(prompt.body.text)
            if await accepted(dialog):
                assert isinstance(dialog.command, Resend)
                await self._resend(replace(dialog.command, text=field.toPlainText()))

    async def retry(self, entry: int = 0) -> None:
        prompt = self._prompt_of(entry)
        if self._can_run():
            await self._offer("Retry this prompt", "Retry", Resend(prompt.id), prompt.body.text)

    async def fork(self, entry: int = 0) -> None:
        message = self._session.entry(entry) or self._view.transcript.current_entry()
        if message is None:
            raise RolltopError("There is no message to fork from yet.")
        await self._offer("Fork after this message", "Fork", Fork(message.id, files=True), message.body.text)

    async def switch(self) -> None:
        tips = {tip.entry: tip for tip in reversed(await self._session.rewinder.branches())}
        if len(tips) < 2:
            self._view.pane.notices.inform("There is no other timeline. A rewind, an edit or a fork leaves one.")
            return
        choices = [
            ListChoice(tip.prompt or "The start", id, counted(tip.prompts, "prompt"), age(tip.ts), "clock", tip.current)
            for id, tip in tips.items()
        ]
        if (id := await self._chooser.ask("Switch to a timeline", choices)) and not tips[id].current:
            await self._offer("Switch to this timeline", "Switch", SwitchBranch(id), tips[id].prompt or "The start")

    async def undo(self, entry: int = 0) -> None:
        """Undoes a rewind. It asks first only if the conversation has gone on since."""
        rewound = self._session.entry(entry) or next(self._session.branch().entries_of(Rewound), None)
        if rewound is None:
            raise RolltopError("There is no rewind to undo.")
        command = UndoRewind(rewound.id)
        preview = await self._session.rewinder.preview(command)
        if not preview.prompts or await accepted(await self._dialog("Undo the rewind", "Undo", {BOTH: command})):
            await self._go(command)

    async def _offer(self, title: str, verb: str, command: Resend | Fork | SwitchBranch, about: str) -> None:
        """Sends a command, after showing its preview if it could affect files."""
        preview = await self._session.rewinder.preview(command)
        if not (preview.touches_files or preview.has_caveats):
            await self._go(command)
            return
        dialog = self._made(title, verb, _with_or_without_files(command), preview)
        dialog.quote(about)
        if await accepted(dialog):
            await self._go(dialog.command)

    async def _dialog(self, title: str, verb: str, options: Mapping[str, RewindCommand]) -> RewindDialog:
        preview = await self._session.rewinder.preview(options[BOTH])
        return self._made(title, verb, options, preview)

    def _made(
        self, title: str, verb: str, options: Mapping[str, RewindCommand], preview: RewindPreview
    ) -> RewindDialog:
        options = options if preview.touches_files else {BOTH: options[BOTH]}
        dialog = RewindDialog(self._theme, self._view.pane.window(), title, verb, options, preview)
        dialog.diffs.open_path.connect(self._view.transcript.open_path)
        return dialog

    async def _resend(self, command: Resend) -> None:
        """Sends an edited prompt, and returns the text to the composer if that fails."""
        session = self._session
        latest = max(session.branch().ids_of(User))
        await self._go(command)
        if max(session.branch().ids_of(User), default=0) <= latest and not session.pending:
            self._view.pane.composer.put_back(Draft.of_message(command.text or ""))

    async def _go(self, command: RewindCommand) -> None:
        self._session.tell(command)
        self._view.transcript.scroll_to_end()
        self._view.pane.composer.setFocus()
        await self._session.settled()

    async def _pick_prompt(self, question: str, entry: int) -> Entry | None:
        if entry:
            return self._prompt_of(entry)
        self._prompt_of(0)
        id = await self._chooser.ask(question, await prompt_choices(self._session))
        return self._session.entry(id) if id else None

    def _prompt_of(self, entry: int) -> Entry:
        """Returns the prompt that an entry is or answers, or the latest prompt for 0."""
        if not (prompt := next(self._session.branch().prompts(before=entry + 1 if entry else None), None)):
            raise RolltopError("There is no prompt to go back to yet.")
        return prompt

    async def _hand_back(self, prompt: Entry) -> None:
        body, read = prompt.body, self._session.blobs.get
        assert isinstance(body, User)
        images = [Attachment(i.name, data=await asyncio.to_thread(read, i.blob), mime=i.mime) for i in body.images]
        if self._view.session is self._session:
            self._view.pane.composer.put_back(Draft.of_message(body.text) + Draft(attachments=tuple(images)))


async def prompt_choices(session: Session) -> list[ListChoice]:
    """Lists a session's prompts for a picker, the latest first."""

    def read() -> list[ListChoice]:
        prompts = islice(session.branch().prompts(), MOST_PROMPTS)
        return [
            ListChoice(one_line(entry.body.text, 200) or "(image)", entry.id, hint=age(entry.ts)) for entry in prompts
        ]

    return await asyncio.to_thread(read)


def _with_or_without_files(command: Resend | Fork | SwitchBranch) -> dict[str, RewindCommand]:
    return {BOTH: command, CONVERSATION: replace(command, files=False)}
