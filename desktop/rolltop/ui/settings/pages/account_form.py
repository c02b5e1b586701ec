"""The card in which an account is added or edited, and the test of an account's connection."""

from collections.abc import Awaitable, Callable

from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFormLayout, QLineEdit

from rolltop.core.egress import Sender, sending_for
from rolltop.core.errors import RolltopError
from rolltop.core.models import ModelChoice
from rolltop.core.text import counted
from rolltop.providers.account_list import Account
from rolltop.providers.http.addresses import base_url
from rolltop.providers.keys import clean_key
from rolltop.providers.presets import COMPATIBLE, PRESETS, Preset
from rolltop.ui.settings import validators
from rolltop.ui.settings.controls import ComboField
from rolltop.ui.settings.page import Form
from rolltop.ui.settings.parts import PageParts
from rolltop.ui.setup.cards import secret_field
from rolltop.ui.state.recent_models import source_name
from rolltop.ui.widgets.controls import button, field, label
from rolltop.ui.widgets.layouts import row


async def try_connection(parts: PageParts, account: Account, key: str = "") -> tuple[Account, str]:
    """Asks a server for its models. Returns the account at the address that answered, and what to tell the user."""
    accounts, preset = parts.services.providers.accounts, account.preset
    with sending_for(Sender(workspace=parts.workspace())):
        if preset.name == COMPATIBLE:
            url, models = await accounts.models_at(account.base_url, key, account.provider)
            account = Account(account.provider, url)
        else:
            models = await accounts.models(account.choice(), key)
    if not preset.lists_models:
        return account, "The key works." if preset.key_check else "The first request will test the key."
    return account, f"Connected. It has {counted(len(models), 'model')}."


class AccountForm(Form):
    """Adds an account, or edits `editing`. `save` gets the account, any new key, and the outcome of the test."""

    def __init__(
        self, parts: PageParts, editing: Account | None, save: Callable[[Account, str, str], Awaitable[None]]
    ) -> None:
        super().__init__()
        self._parts, self._editing, self._save = parts, editing, save
        self._preset: Preset | None = None
        self.provider, self.secret = ComboField("Provider"), secret_field("API key")
        self.address, self.name = field("Address"), field("Name", "Optional, for a second account, such as work")
        self.provider.offer(list(validators.PROVIDERS))
        self.provider.line.setPlaceholderText("Choose or type one")
        self._key_page = button("Get a key…", self._open_key_page, "quiet")
        self._anyway = button("Save anyway", lambda: self._submit(test=False))
        self._lay_out()
        self.provider.currentTextChanged.connect(self._follow_provider)
        typed = (self.provider.line, validators.provider), (self.address, base_url), (self.name, _name)
        for line, check in (*typed, (self.secret, clean_key)):
            self.check_while_typing(line, check)
            line.textEdited.connect(self._start_over)
        for line in (self.address, self.name, self.secret):
            line.returnPressed.connect(self._submit)
        self.provider.line.returnPressed.connect(self.secret.setFocus)
        if editing:
            self._show_account(editing)
        self._follow_provider()
        self.setFocusProxy(self.secret if editing else self.provider)

    def dismiss(self) -> None:
        self.cancel()
        self.secret.clear()
        super().dismiss()

    def _lay_out(self) -> None:
        form = QFormLayout()
        form.setHorizontalSpacing(16)
        form.setVerticalSpacing(8)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        form.addRow(label("Provider", "dim"), self.provider)
        form.addRow(label("API key", "dim"), row(self.secret, self._key_page))
        form.addRow(label("Name", "dim"), self.name)
        form.addRow(label("Address", "dim"), self.address)
        title = f"Edit {source_name(self._editing.choice())}" if self._editing else "Add an account"
        self.lay_out_form(title, [form], self._anyway, button("Test and save", self._submit, "primary"))
        self._anyway.hide()

    def _show_account(self, account: Account) -> None:
        preset = PRESETS[account.preset.name]
        self.provider.setCurrentIndex(list(validators.PROVIDERS.values()).index(preset))
        self.provider.setEnabled(False)
        self.name.setText(account.name)
        self.address.setText(account.base_url)

    def _follow_provider(self) -> None:
        try:
            preset = validators.provider(self.provider.currentText().strip())
        except RolltopError:
            self._key_page.hide()
            return
        if self._preset and preset != self._preset:  # one provider's key must not be sent to another
            self.secret.clear()
            self.address.clear()
        self._preset = preset
        self._start_over()
        self.say("")
        self._key_page.setVisible(bool(preset.key_page))
        self.address.setPlaceholderText(preset.base_url or preset.address_form or "Such as localhost:8080")
        wanted = "Paste a key" if preset.hosted else "Only if the server wants one"
        self.secret.setPlaceholderText("Paste a new key, or leave it as it is" if self._editing else wanted)

    def _open_key_page(self) -> None:
        if self._preset:
            QDesktopServices.openUrl(self._preset.key_page)

    def _start_over(self) -> None:
        self.cancel()
        self._anyway.hide()

    def _submit(self, test: bool = True) -> None:
        self.restart(self._connect(test))

    async def _connect(self, test: bool) -> None:
        account, key, outcome = await self._typed_account(), clean_key(self.secret.text()), ""
        key = key or await self._parts.account_list.inherited_key(account, self._editing)
        if test:
            account, outcome = await self._tested(account, key)
        self.attempt(self._finish(account, key, outcome), saves=True)

    async def _typed_account(self) -> Account:
        preset, name = validators.provider(self.provider.currentText().strip()), _name(self.name.text().strip())
        if not (address := self.address.text().strip()) and not preset.base_url:
            self._ask_for(self.address, f"Give the address, as in {preset.address_form or 'localhost:8080'}")
        account = Account.of(ModelChoice(f"{preset.name}:{name}" if name else preset.name, base_url=address))
        await self._refuse_double(account)
        return account

    async def _refuse_double(self, account: Account) -> None:
        """Refuses an account that would hide another, or take the place of its key."""
        for other, source in (await self._parts.accounts()).items():
            overwrites = source.saved and self.secret.text() and other.key_place == account.key_place
            if other != self._editing and (overwrites or (other == account and source.place != "none")):
                self._ask_for(self.name, "You have an account there already. Give this one a name, such as work.")

    async def _tested(self, account: Account, key: str) -> tuple[Account, str]:
        accounts = self._parts.services.providers.accounts
        if not key and account.preset.owns(account.url) and not await accounts.has_key(account.provider, account.url):
            self._ask_for(self.secret, "Paste a key first.")
        self.say("Testing…")
        try:
            account, outcome = await try_connection(self._parts, account, key)
        except RolltopError as error:
            self._anyway.show()
            raise RolltopError(without_advice(error)) from None
        await self._refuse_double(account)
        return account, outcome

    async def _finish(self, account: Account, key: str, outcome: str) -> None:
        await self._save(account, key, outcome)
        self.dismiss()

    def _ask_for(self, line: QLineEdit, text: str) -> None:
        line.setFocus()
        raise RolltopError(text)


def without_advice(error: RolltopError) -> str:
    """An error's text without the advice on where to give a key, which is for those who are not on this page."""
    return str(error).partition(" Set ")[0] if "/setup" in str(error) else str(error)


def _name(typed: str) -> str:
    if typed and not (typed.isascii() and typed.isalnum()):
        raise RolltopError("A name has only letters and digits, such as work.")
    return typed
