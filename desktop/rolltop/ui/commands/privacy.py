"""Commands that limit or show what a session sends and spends: local-only, the ledger and the spending limit."""

import math
from dataclasses import dataclass

from rolltop.core.errors import RolltopError
from rolltop.core.models import dollars
from rolltop.providers.http.egress import local_only_folders
from rolltop.store.store import Store
from rolltop.ui.commands.registry import CommandGroup, UiCommand
from rolltop.ui.reports.ledger import LedgerDialog
from rolltop.ui.state.preferences import Preferences
from rolltop.ui.widgets.choice_list import ListChoice
from rolltop.ui.widgets.controls import Pill
from rolltop.ui.widgets.dialogs import accepted, ask_text
from rolltop.ui.widgets.tasks import spawn

MEANING = (
    "Local-only is on: models, fetch and MCP over HTTP reach only this machine. "
    "It does not hold back commands and hooks that run outside the sandbox, or MCP servers that are programs."
)
SCOPES = {
    "off": ("Off", "Hosted models and the web can be reached"),
    "folder": ("In this folder", "Its sessions reach only this machine"),
    "everywhere": ("Everywhere", "All sessions, and downloads too"),
}


@dataclass
class PrivacyCommands(CommandGroup):
    preferences: Preferences
    store: Store

    def commands(self) -> list[UiCommand]:
        return [
            UiCommand("local-only", "Local-only…", self._pick_scope, "Model", "Ctrl+Shift+Y", "scope"),
            UiCommand("ledger", "What left this machine…", self._show_ledger, "Model", "Ctrl+Shift+J"),
            UiCommand("limit", "Spending limit…", self._set_limit, "Model", "Ctrl+Shift+B", "dollars"),
        ]

    def add_indicator(self) -> None:
        """Puts a "Local only" button in the status line, which is visible while local-only is on."""
        indicator = Pill(self.theme, "shield", "Local only", opens=False)
        indicator.show_text("Local only", MEANING)
        indicator.clicked.connect(lambda: spawn(self._pick_scope("")))
        self.frame.pane.status.gauges.insertWidget(0, indicator)
        indicator.hide()
        for changed in (self.navigator.shown, self.preferences.changed):
            changed.connect(lambda *_: indicator.setVisible(self._scope() != "off"))

    def _scope(self) -> str:
        settings = self.preferences.current
        if settings.local_only:
            return "everywhere"
        return "folder" if local_only_folders(settings, self.session.record.workspace) else "off"

    async def _pick_scope(self, typed: str) -> None:
        workspace, now = self.session.record.workspace, self._scope()
        scopes = [scope for scope in SCOPES if workspace or scope != "folder"]
        choices = [ListChoice(SCOPES[scope][0], scope, SCOPES[scope][1], current=scope == now) for scope in scopes]
        scope = {"on": scopes[1]}.get(typed.lower(), typed.lower()) or await self.chooser.ask("Local-only", choices)
        if scope and scope not in scopes:
            raise RolltopError(f"{typed!r} is not a choice. Use one of: {', '.join(scopes)}.")
        if scope:
            await self._set_scope(scope, workspace)

    async def _set_scope(self, scope: str, workspace: str) -> None:
        settings = self.preferences.current
        folders, covering = settings.privacy.local_only_folders, local_only_folders(settings, workspace)
        if scope == "off":
            folders = tuple(folder for folder in folders if folder not in covering)
        elif scope == "folder" and not covering:
            folders = (*folders, workspace)
        await self.preferences.save(
            {"local_only": scope == "everywhere" or None, "privacy.local_only_folders": folders or None}
        )
        self.notices.dismiss(MEANING)
        if scope != "off":
            self.notices.inform(MEANING)
        elif set(covering) - {workspace}:
            self.notices.inform(f"Local-only is now off for all of {', '.join(covering)}.")

    async def _show_ledger(self) -> None:
        dialog = LedgerDialog(self.theme, self.store, self.session.id, self.frame)
        dialog.refresh()
        await accepted(dialog)

    async def _set_limit(self, typed: str) -> None:
        session = self.session
        spent, limit = dollars(await session.spending.spent()), session.spending.limit
        question = f"This session has spent {spent}. Stop it at how many US dollars?"
        answer = typed or await ask_text(self.frame, question, f"{limit:g}" if limit else "none", "Set the limit")
        if answer is not None:
            amount = _parse_limit(answer)
            session.update(spending_limit=amount)
            now = f"stops at {dollars(amount)}" if amount else "has no spending limit"
            self.notices.inform(f"This session {now}. It has spent {spent}.")


def _parse_limit(typed: str) -> float:
    """Returns dollars, or 0 for no limit. A typed 0 is refused, since someone may mean it as "spend nothing"."""
    if typed.lower() in ("", "none", "off"):
        return 0
    try:
        amount = float(typed.strip("$ "))
    except ValueError:
        amount = 0
    if not 0 < amount < math.inf:
        raise RolltopError(f"{typed!r} is not a limit. Give dollars, as in /limit 2.50, or /limit none.")
    return amount
