"""Routes a submitted draft: it runs as a command, goes to the session, or returns to the composer if it cannot."""

from collections.abc import Callable
from dataclasses import dataclass

from rolltop.core.errors import RolltopError
from rolltop.ui.commands.registry import CommandRegistry
from rolltop.ui.composer.draft import Draft
from rolltop.ui.conversation.view import ConversationView
from rolltop.ui.setup.flow import SetupFlow
from rolltop.ui.widgets.tasks import spawn


@dataclass
class SubmitRouter:
    conversation: ConversationView
    commands: CommandRegistry
    setup_flow: SetupFlow
    settings_known: Callable[[], bool]

    def take(self, draft: Draft, queue: bool = False) -> None:
        call = self.commands.typed(draft.typed)
        if call and self.commands.commands[call[0]].yields:
            spawn(self._prefer_skill(draft, queue, call))
        else:
            self._route(draft, queue, call)

    async def _prefer_skill(self, draft: Draft, queue: bool, call: tuple[str, str]) -> None:
        extensions = self.conversation.session.extensions
        skills = await extensions.skills() if extensions else []
        self._route(draft, queue, None if any(one.usable and one.name == call[0] for one in skills) else call)

    def _route(self, draft: Draft, queue: bool, call: tuple[str, str] | None) -> None:
        if call:
            self.conversation.pane.composer.put_back(Draft(attachments=draft.attachments))
            self._run(*call, typed=draft.typed)
        elif self.settings_known() if draft.command is not None else self.can_run():
            self.setup_flow.hide()
            self.conversation.send(draft, queue)
        else:
            self.conversation.pane.composer.put_back(draft)

    def can_run(self) -> bool:
        """Returns whether the settings are read and a model is chosen. If not, it tells the user what is missing."""
        return self.settings_known() and self.setup_flow.has_model()

    def _run(self, name: str, argument: str, typed: str) -> None:
        try:
            self.commands.run(name, argument)
        except RolltopError as error:
            self.conversation.pane.composer.put_back(Draft(typed))
            self.conversation.pane.notices.warn(str(error))
