"""The page for the default model and the fallback, the limits on a session, and the models on this machine."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from rolltop.core.egress import Sender, sending_for
from rolltop.core.errors import RolltopError, UsageError
from rolltop.core.models import ModelChoice
from rolltop.providers.account_list import Account, accounts_of
from rolltop.providers.presets import LOCAL, PRESETS
from rolltop.ui.settings import validators
from rolltop.ui.settings.controls import ChoiceMenu, ComboField
from rolltop.ui.settings.lists import TextList
from rolltop.ui.settings.page import CONTROL_WIDTH, Page, Row, section
from rolltop.ui.settings.pages.account_form import without_advice
from rolltop.ui.settings.parts import PageParts, account_keys
from rolltop.ui.settings.rows import ChoiceRow, SettingRow, SwitchRow, TextRow, number_row
from rolltop.ui.state.recent_models import source_name
from rolltop.ui.widgets.controls import button
from rolltop.ui.widgets.tasks import LatestTask

LEVELS = {None: "The model decides", "off": "Off", "low": "Low", "high": "High", "max": "Maximum"}
THINKING = {level: (name, "") for level, name in LEVELS.items()}
PROFILES = {
    None: ("By its size", "Small models get examples and fewer tools."),
    "standard": ("A capable model", "It calls tools by itself, and gets all of them."),
    "small": ("A small model", "It gets examples and fewer tools."),
}
AGENTS = ("Models for sub-agents", "Which model runs a sub-agent that asks for one by name.", "haiku: ollama qwen3")
FALLBACK = "Finishes a turn when the usual model is down, overloaded or out of credit."


def create_page(parts: PageParts) -> Page:
    return Page("Models", "What new sessions start with. Each session can change its own.", _sections(parts))


def _sections(parts: PageParts) -> Iterator[QWidget]:
    editor = parts.editor
    window = number_row(editor, "context_window", "Context window", "How much it reads at once.", "tokens", "Automatic")
    yield section(
        "Default model",
        AccountChoice(parts, ""),
        ModelRow(parts, "", window),
        ChoiceRow(editor, "thinking", "Thinking", "More is slower and costs more, but solves more.", THINKING),
        window,
        ChoiceRow(editor, "profile", "Treat it as", "", PROFILES),
    )
    yield section("Fallback", AccountChoice(parts, "fallback."), ModelRow(parts, "fallback."), about=FALLBACK)
    spending, steps = "A session stops once it has cost this much.", "A turn stops after this many replies."
    yield section(
        "Limits",
        number_row(editor, "spending_limit", "Spending limit", spending, "US$", "No limit"),
        number_row(editor, "max_steps", "Step limit", steps, "steps", "No limit"),
    )
    titles = "A hosted model names each session, in one small request."
    yield section(
        "Side tasks",
        SwitchRow(parts.theme, editor, "window.model_titles", "Write titles", titles),
        TextList(parts.theme, editor, parts.notices, "extensions.agent_models", AGENTS, validators.agent_model),
    )
    local, manage = Row(), button("Manage…", parts.show_local_models)
    local.lay_out("Local models", "Download, add and remove the models that Rolltop runs itself.", manage)
    own = "A llama-server of yours to run them with, as for a GPU."
    server = TextRow(editor, "llama_server", "Server program", own, "Automatic", validators.llama_server)
    yield section("On this machine", local, server)


class AccountChoice(SettingRow):
    """Picks the account of the default model, or with `table` "fallback." that of the fallback."""

    def __init__(self, parts: PageParts, table: str) -> None:
        self._parts, self._table, self._loading = parts, table, LatestTask()
        self._accounts: list[Account | None] = []
        self.menu = ChoiceMenu("Fallback account" if table else "Account")
        self.menu.setFixedWidth(CONTROL_WIDTH)
        self.menu.setPlaceholderText("Choose an account")
        super().__init__(
            parts.editor, f"{table}provider", "Account", "" if table else "Add more under Accounts.", self.menu
        )
        self.menu.activated.connect(lambda place: self.attempt(self._pick(self._accounts[place]), saves=True))

    @property
    def _choice(self) -> ModelChoice:
        return self._parts.fallback if self._table else self._parts.default

    def show_value(self, value: Any) -> None:
        if note := self.editor.override_note(f"{self._table}base_url"):
            self.say(note)
        try:
            if self._choice.provider:
                Account.of(self._choice)
        except UsageError as error:
            self.say(_explained(self._choice, error), failed=True)
        self._show_accounts([])
        self._loading.start(self._load())

    async def _load(self) -> None:
        with suppress(RolltopError):  # the page of accounts says why
            self._show_accounts(list(await self._parts.accounts()))

    def _show_accounts(self, known: list[Account]) -> None:
        now = next(accounts_of([self._choice]), None)
        listed = {*(known or filter(None, self._accounts)), *filter(None, [now]), Account(LOCAL)}
        ordered = sorted(
            listed, key=lambda one: (one.provider == LOCAL, source_name(one.choice()).lower(), one.base_url)
        )
        accounts = [None, *ordered] if self._table else [*ordered]
        if accounts != self._accounts:
            self._accounts = accounts
            self.menu.clear()
            self.menu.addItems([source_name(one.choice()) if one else "No fallback" for one in accounts])
        is_listed = now in accounts and bool(now) == bool(self._choice.provider)
        self.menu.setCurrentIndex(accounts.index(now) if is_listed else -1)

    async def _pick(self, account: Account | None) -> None:
        if account and account.serves(self._choice):
            return
        if self._table:
            await self._parts.keep_listed(self._choice)
            await self.editor.save({**account_keys(account, self._table), "fallback.model": ""})
        elif account:
            await self._parts.make_default(account)


def _explained(choice: ModelChoice, error: UsageError) -> str:
    name = choice.provider.partition(":")[0]
    if name in PRESETS:
        return str(error)
    return f"config.toml names “{name}”, which is no provider.{validators.suggestion(name, validators.PROVIDERS)}"


class ModelRow(SettingRow):
    """Picks or types a model's name. It asks the server for its list, and for what "automatic" comes to."""

    def __init__(self, parts: PageParts, table: str, window: TextRow | None = None) -> None:
        self._parts, self._table, self._window, self._loading = parts, table, window, LatestTask()
        self._asked: ModelChoice | None = None
        self._names: list[str] = []
        self._fault = ""
        self.field = ComboField("Fallback model" if table else "Model", narrows=True)
        self.field.setFixedWidth(CONTROL_WIDTH)
        super().__init__(parts.editor, f"{table}model", "Model", "", self.field)
        self.check_while_typing(self.field.line, self._check_start)
        self.field.line.editingFinished.connect(lambda: self._take() if self.field.line.isModified() else None)
        self.field.activated.connect(self._take)

    @property
    def _choice(self) -> ModelChoice:
        return self._parts.fallback if self._table else self._parts.default

    def refresh(self) -> None:
        if not (self.field.line.isModified() and self.field.hasFocus()):
            super().refresh()

    def show_value(self, value: Any) -> None:
        account = next(accounts_of([self._choice]), None)
        self.setVisible(account is not None)
        self.field.line.setText(value)
        self.field.line.setCursorPosition(0)
        if account and (asked := account.choice(value)) != self._asked:
            if not (self._asked and account.serves(self._asked)):
                self._show_names([])
            self._asked, self._fault = asked, ""
            self._loading.start(self._load(asked))
        self._remark_on(value)

    def hideEvent(self, event: object) -> None:
        self._asked = None  # a key may be added, or a server started, before it is next shown

    def _remark_on(self, name: str) -> None:
        try:
            self._check(name)
        except RolltopError as error:
            return self.say(str(error), failed=True)
        return self.say(self._fault, failed=True) if self._fault else None

    def _check_start(self, typed: str) -> None:
        if not any(typed.lower() in name.lower() for name in self._names):  # else the list is open, and offers it
            self._check(typed)

    def _check(self, typed: str) -> None:
        """Objects to a name that is not listed. It can still be saved, since a server may have more than it lists."""
        if typed and self._names and not {typed, f"{typed}:latest"}.intersection(self._names):
            near = validators.suggestion(typed, self._names)
            raise RolltopError(f"{source_name(self._choice)} lists no model called “{typed}”.{near}")

    def _show_names(self, names: list[str]) -> None:
        self._names = names
        self.field.offer(names)
        self.field.line.setPlaceholderText(f"Automatic: {names[0]}" if names else "Automatic")
        if self._window:
            self._window.line.setPlaceholderText("Automatic")

    async def _load(self, choice: ModelChoice) -> None:
        providers = self._parts.services.providers
        try:
            with sending_for(Sender(workspace=self._parts.workspace())):
                self._show_names([offer.name for offer in await providers.accounts.models(choice)])
                if not (self._names or choice.name):
                    local = choice.provider == LOCAL
                    raise RolltopError("None is installed yet. See Local models, below." if local else "Name a model.")
                if self._window:
                    model = await providers.resolve(replace(choice, name=choice.name or self._names[0]))
                    self._window.line.setPlaceholderText(f"Automatic: {model.window:,}")
        except RolltopError as error:
            self._fault = without_advice(error)
        if not self.field.line.isModified():
            self._remark_on(choice.name)

    def _take(self) -> None:
        self.field.line.setModified(False)
        self.save(self.field.currentText().strip())
