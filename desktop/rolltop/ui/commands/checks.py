"""Commands that check the work: run the tests, go on until a command passes, bisect, and review."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from rolltop.core.commands import FindBreak, RunTests
from rolltop.core.errors import RolltopError
from rolltop.ui.commands.registry import CommandGroup, UiCommand
from rolltop.ui.composer.draft import Draft

ROW_COMMANDS = ("test", "bisect")


@dataclass
class CheckCommands(CommandGroup):
    can_run: Callable[[], bool]

    def commands(self) -> list[UiCommand]:
        command = partial(UiCommand, yields=True)
        return [
            command("test", "Run the tests", self._test, "Run", "Ctrl+F8", "command"),
            command("until", "Go on until a command passes…", self._until, "Run", "Shift+F8", "command"),
            command("bisect", "Which step broke it?", self._bisect, "Run", "Ctrl+Shift+F8", "command"),
            command("review", "Review the changes", self._review, "Run", "Ctrl+F7", "turn|session|branch"),
        ]

    def _test(self, command: str) -> None:
        self.session.tell(RunTests(command))

    def _bisect(self, command: str) -> None:
        self.session.tell(FindBreak(command))

    def _until(self, typed: str) -> None:
        if typed:
            self._send(f"/until {typed}", queue=False)
        else:
            self.composer.put_back(Draft("/until "))

    def _review(self, typed: str) -> None:
        self._send(f"/review {typed}".strip(), queue=True)

    def _send(self, text: str, queue: bool) -> None:
        """The session reads these two in the prompt itself, so a retry or an edit of it keeps them."""
        if not self.session.workspace:
            raise RolltopError("There is nothing to check without a folder. Open one first.")
        if self.can_run():
            self.conversation.send(Draft(text), queue)
        else:
            self.composer.put_back(Draft(text))
