"""The page for what the model may do: the mode, the rules, the network, the sandbox and the trusted folders."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtWidgets import QWidget

from rolltop.core.approvals import MODES, RULE_KINDS
from rolltop.ui.settings import validators
from rolltop.ui.settings.lists import ItemList, TextList
from rolltop.ui.settings.page import Page, Row, section
from rolltop.ui.settings.pages.rules import KINDS, NETWORK, RuleList
from rolltop.ui.settings.parts import PageParts
from rolltop.ui.settings.rows import ChoiceRow, SwitchRow
from rolltop.ui.widgets.controls import button, label
from rolltop.ui.widgets.formatting import short_path
from rolltop.ui.widgets.layouts import column
from rolltop.ui.widgets.tasks import LatestTask

ALLOWED = "Done without asking. “Always allow” on an approval adds one. A * stands for anything."
DENIED = "Refused in every mode, whatever is allowed."
HOSTS = "What sandboxed commands and fetch may reach without asking."
LOCAL_ONLY = ("Local-only everywhere", "Models, fetch, MCP over HTTP and downloads reach only this machine.")
LOCAL_FOLDERS = ("Local-only folders", "Sessions in these folders reach only this machine.", "~/clients/acme")
SANDBOX = ("Run commands in a sandbox", "Without it, Auto asks before each command.")
READABLE = ("More folders to read", "Sandboxed commands may read these, but not change them.", "~/datasets")
VARIABLES = ("API keys that commands get", "All others are taken out of a command's environment.", "STRIPE_API_KEY")
# What a folder is trusted with, by the kind of its rule in the store.
TRUSTS = {
    "trust": "Its MCP servers may run.",
    "trust-settings": "Its hooks may run, and its allow rules hold.",
    "worktree-setup": "Its set-up script may run outside the sandbox.",
}
NO_TRUST = "None yet. Rolltop asks before it runs a folder's own MCP servers, hooks or set-up script."


def create_page(parts: PageParts) -> Page:
    return Page("Permissions", "What the model may do without asking, and what it may never do.", _sections(parts))


def _sections(parts: PageParts) -> Iterator[QWidget]:
    theme, editor, notices = parts.theme, parts.editor, parts.notices
    modes = {mode: (name, f"{means}.") for mode, (name, means) in MODES.items()}
    yield section("Mode", ChoiceRow(editor, "mode", "New sessions start in", "", modes))
    actions = [kind for kind in KINDS if kind not in NETWORK]
    yield section("Always allowed", RuleList(parts, "allow", actions, "allowed action"), about=ALLOWED)
    yield section("Allowed hosts", RuleList(parts, "allow", NETWORK, "allowed host"), about=HOSTS)
    yield section("Never allowed", RuleList(parts, "deny", list(KINDS), "denied action"), about=DENIED)
    yield section(
        "Local-only",
        SwitchRow(theme, editor, "local_only", *LOCAL_ONLY),
        TextList(theme, editor, notices, "privacy.local_only_folders", LOCAL_FOLDERS, validators.folder),
    )
    yield section("Trusted folders", TrustedFolders(parts))
    yield section(
        "Sandbox",
        SwitchRow(theme, editor, "safety.sandbox", *SANDBOX),
        TextList(theme, editor, notices, "safety.readable", READABLE, validators.folder),
        TextList(theme, editor, notices, "safety.keep_variables", VARIABLES, validators.variable),
    )


class TrustedFolders(Row):
    """Lists the folders whose own programs may run. That trust is a rule in the store, of a kind that no one types."""

    def __init__(self, parts: PageParts) -> None:
        super().__init__()
        self._services, self._loading = parts.services, LatestTask()
        self.items, self._none = ItemList(self._folder_row, first=True), label(NO_TRUST, "small", wrap=True)
        self._none.setContentsMargins(14, 12, 12, 12)
        self.setLayout(column(self.items, self._none, gap=0))

    def refresh(self) -> None:
        self._loading.start(self._load())

    async def _trusts(self) -> list[tuple[str, str]]:
        stored = await asyncio.to_thread(self._services.store.rules.all)
        return [(folder, rule) for folder, rule in stored if rule.partition(":")[0] not in RULE_KINDS]

    async def _load(self) -> None:
        trusts = list(dict.fromkeys((folder, rule.partition(":")[0]) for folder, rule in await self._trusts()))
        self.items.show_items(trusts)
        self._none.setVisible(not trusts)

    def _folder_row(self, trust: tuple[str, str]) -> QWidget:
        made, (folder, kind) = Row(), trust
        end = button("Stop trusting", lambda: made.attempt(self._revoke(folder, kind), saves=True))
        end.setAccessibleName(f"Stop trusting {folder}")
        made.lay_out(short_path(folder) if folder else "Every folder", TRUSTS.get(kind, kind), end)
        return made

    async def _revoke(self, folder: str, kind: str) -> None:
        for owner, rule in await self._trusts():
            if (owner, rule.partition(":")[0]) == (folder, kind):
                await asyncio.to_thread(self._services.store.rules.revoke, folder, rule)
        if self._services.servers_loaded:
            await self._services.servers.for_folder(Path(folder))  # stops those that have lost their trust
        self.refresh()
