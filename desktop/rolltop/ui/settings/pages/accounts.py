"""The page that lists the accounts with where each one's key comes from, and adds, tests, edits and removes them."""

from functools import partial

from PySide6.QtWidgets import QWidget

from rolltop.core.errors import RolltopError
from rolltop.providers.account_list import Account
from rolltop.providers.http.addresses import host_of
from rolltop.providers.keys import KeySource
from rolltop.ui.settings.controls import RemoveButton
from rolltop.ui.settings.lists import ItemList
from rolltop.ui.settings.page import ListPage, Page, Row, group
from rolltop.ui.settings.pages.account_form import AccountForm, try_connection, without_advice
from rolltop.ui.settings.parts import PageParts, account_keys
from rolltop.ui.state.recent_models import source_name
from rolltop.ui.widgets.controls import ElidedLabel, IconButton, IconLabel, button, label, show_if_text
from rolltop.ui.widgets.dialogs import confirm
from rolltop.ui.widgets.formatting import join_facts
from rolltop.ui.widgets.layouts import column, row
from rolltop.ui.widgets.tasks import LatestTask

ABOUT = "Where models come from. An API key goes only to its own address."
NONE_YET = "No accounts yet. Add a provider's API key, or a server of yours such as Ollama."
PLACES = {
    "none": "No key",
    "keyring": "Key in the system's keyring",
    "file": "Key in keys.json (private)",
    "environment": "Key from {}",
    "login shell": "Key from {} in your shell",
}


def create_page(parts: PageParts) -> Page:
    return AccountsPage(parts)


def key_words(source: KeySource) -> str:
    words = PLACES[source.place].format(source.variable)
    return f"{words}, which overrides the saved one" if source.variable and source.saved else words


class AccountRow(Row):
    def __init__(self, parts: PageParts, account: Account, page: "AccountsPage") -> None:
        super().__init__()
        self._parts, self._account, theme, name = parts, account, parts.theme, source_name(account.choice())
        self._role, self._facts = label(look="mark"), label(look="small", wrap=True)
        self._use = button("Make default", lambda: self.attempt(parts.make_default(account), saves=True), "quiet")
        self.test_button = button("Test", lambda: self.restart(self._test()))
        self._use.setAccessibleName(f"Make {name} the default")
        self.test_button.setAccessibleName(f"Test {name}")
        edit = IconButton(theme, "edit", f"Edit {name}", clicked=partial(page.edit, account))
        remove = RemoveButton(theme, f"Remove {name}", lambda: self.attempt(page.remove(account)))
        words = column(row(ElidedLabel(name, "strong"), self._role, None, gap=8), self._facts, gap=2)
        icon = IconLabel(theme, "key" if account.preset.hosted else "server")
        self.fill(row(icon, 6, words, self._use, self.test_button, edit, remove, gap=4, grow=words))
        self.remark.setIndent(26)

    def show_source(self, source: KeySource) -> None:
        account, parts = self._account, self._parts
        host, is_default = host_of(account.url), account.serves(parts.default)
        is_news = account.base_url and host not in source_name(account.choice())
        self._facts.setText(join_facts(host if is_news else "", key_words(source)))
        show_if_text(self._role, "Default" if is_default else "Fallback" if account.serves(parts.fallback) else "")
        self._use.setVisible(not is_default)

    async def _test(self) -> None:
        self.say("Testing…")
        try:
            self.say((await try_connection(self._parts, self._account))[1])
        except RolltopError as error:
            self.say(without_advice(error), failed=True)


class AccountsPage(ListPage):
    def __init__(self, parts: PageParts) -> None:
        super().__init__("Accounts", ABOUT, "Add an account", partial(self.edit, None))
        self._parts, self._list, self._loading = parts, parts.account_list, LatestTask()
        self._sources: dict[Account, KeySource] = {}
        self._outcomes: dict[Account, str] = {}  # of the tests on saving, for rows that are not made yet
        self.items = ItemList(self._account_row, first=True)
        self.sections.addWidget(group(self.items, self.status))

    def refresh(self) -> None:
        self._loading.start(self._load())

    def edit(self, account: Account | None) -> None:
        """Opens the form for an account, or for a new one."""
        self.open_form(AccountForm(self._parts, account, partial(self._save, account)))

    async def remove(self, account: Account) -> None:
        source, parts = self._sources[account], self._parts
        in_use = account.serves(parts.default) or account.serves(parts.fallback)
        if source.variable and not (source.saved or in_use or account in await self._list.added()):
            raise RolltopError(f"It is listed because {source.variable} is set. Unset that, and restart Rolltop.")
        losses = [
            "Its saved key is deleted." * source.saved,
            "New sessions will need another model." * account.serves(parts.default),
            "There will be no fallback." * account.serves(parts.fallback),
            f"{source.variable} stays set." * bool(source.variable),
            "Past sessions are kept.",
        ]
        if await confirm(self, f"Remove {source_name(account.choice())}?", " ".join(filter(None, losses)), "Remove"):
            await self._replace(account, None)
            self.add_button.setFocus()
            self.refresh()

    async def _load(self) -> None:
        try:
            sources = await self._parts.accounts()
        except RolltopError as error:
            return show_if_text(self.status, str(error))
        self._sources = dict(sorted(sources.items(), key=lambda pair: source_name(pair[0].choice()).lower()))
        for account, shown in self.items.rows.items():
            if isinstance(shown, AccountRow) and account in sources:
                self._describe(account, shown)
        self.items.show_items(list(self._sources))
        return show_if_text(self.status, "" if sources else NONE_YET)

    def _account_row(self, account: Account) -> QWidget:
        made = AccountRow(self._parts, account, self)
        self._describe(account, made)
        return made

    def _describe(self, account: Account, shown: AccountRow) -> None:
        shown.show_source(self._sources.get(account, KeySource()))
        if account in self._outcomes:
            shown.say(self._outcomes.pop(account))

    async def _save(self, earlier: Account | None, account: Account, key: str, outcome: str) -> None:
        await self._list.save(account, key)
        unnamed = not (earlier or account.preset.lists_models)
        self._outcomes[account] = f"{outcome} Name its model under Models.".strip() if unnamed else outcome
        if not earlier:
            self._parts.recent.remember(account.choice())  # so that the picker offers it
        if earlier and earlier != account:
            await self._replace(earlier, account)
            self._parts.account_moved(earlier, account)
        elif not (self._parts.default.provider or self._parts.editor.preferences.fault):
            await self._parts.make_default(account)
        self.refresh()

    async def _replace(self, earlier: Account, account: Account | None) -> None:
        """Removes an account, and points the settings that named it at its successor, or at nothing."""
        parts, preferences = self._parts, self._parts.editor.preferences
        changes: dict[str, object] = {}
        if earlier.serves(parts.fallback) and (not account or parts.editor.value("fallback.provider")):
            changes |= account_keys(account, "fallback.") | ({} if account else {"fallback.model": ""})
        for choice in (preferences.file.stored.choice, parts.default):
            if earlier.serves(choice):
                changes |= account_keys(account) | {"model": choice.name if account else ""}
        if changes:
            await parts.editor.save(changes)
        await self._list.remove(earlier, [*self._sources, *filter(None, [account])])
        parts.recent.forget(earlier.serves)
