"""What all of the gate's checks share for one tool call: the mode, the rules, and asking the user."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from rolltop.agent.gate.rules import Rules
from rolltop.core.approvals import EVERY_WORKSPACE, Approval, Decision, FolderRules, Mode
from rolltop.core.diffs import FileDiff
from rolltop.core.settings import Settings
from rolltop.core.tools import RuleStore, ToolHost
from rolltop.tools.tool import RefusedError

READ_ONLY = "Refused: this session is read-only. Say what you would do; the user can change the mode."


class Approver:
    def __init__(
        self,
        call: str,
        root: Path,
        settings: Callable[[], Settings],
        host: ToolHost,
        stored: RuleStore,
        folder: Callable[[], FolderRules] = FolderRules,
    ):
        self.call, self.settings = call, settings
        self._root, self._host, self._stored = str(root), host, stored
        self._folder, self._questions = folder, 0

    @property
    def mode(self) -> Mode:
        return self._host.mode

    @property
    def allowed(self) -> Rules:
        stored = [*self._stored.rules(self._root), *self._stored.rules(EVERY_WORKSPACE)]
        return Rules([*self.settings().allow, *stored, *self._folder().allow])

    @property
    def denied(self) -> Rules:
        return Rules([*self.settings().deny, *self._folder().deny])

    @property
    def asked_about(self) -> Rules:
        return Rules(self._folder().ask)

    @asynccontextmanager
    async def insisting(
        self, rule: str, title: str, subject: str, diffs: tuple[FileDiff, ...] = ()
    ) -> AsyncIterator[None]:
        """Surrounds a check. If the ask rule `rule` was found and the check has asked nothing, asks, in any mode."""
        before = self._questions
        yield
        if rule and self._questions == before:
            reason = f"This folder's rule {rule} asks for approval."
            await self._put(Approval(self.call, title, subject, reason, diffs), reason)

    def may_write(self) -> None:
        if self.mode == "read-only":
            raise RefusedError(READ_ONLY)

    async def ask(self, approval: Approval, cause: str = "") -> None:
        """Asks the user, unless the mode is `full`, and raises on a refusal. `cause` tells the model why it asked."""
        if self.mode == "full":
            return
        self.may_write()
        decision = await self._put(approval, cause)
        self.may_write()  # The mode may have changed while the question was open.
        if decision.choice != "once":
            workspace = EVERY_WORKSPACE if decision.choice == "everywhere" and approval.everywhere else self._root
            for rule in approval.rules:
                await asyncio.to_thread(self._stored.allow, workspace, rule)

    async def _put(self, approval: Approval, cause: str) -> Decision:
        self._questions += 1
        decision = await self._host.ask(approval)
        if decision.choice == "refuse":
            raise RefusedError(" ".join(filter(None, ["Refused: this was not approved.", cause, decision.note])))
        return decision


def refuse_if_denied(rule: str, what: str = "this") -> None:
    """Raises if `rule`, the deny rule that was found for something, is not empty."""
    if rule:
        raise RefusedError(
            f"Refused: the user's deny rule {rule} forbids {what}. Do not look for another way to do it."
        )
