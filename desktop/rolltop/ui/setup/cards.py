"""The set-up page's cards, one for each source of a model: a running server, a hosted provider, a download."""

from collections.abc import Coroutine, Mapping, Sequence
from contextlib import aclosing
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFrame, QLineEdit, QPushButton

from rolltop.core.errors import RolltopError
from rolltop.core.models import ModelChoice
from rolltop.providers.accounts import Accounts
from rolltop.providers.local.catalogue import CATALOGUE, CatalogueModel, recommended
from rolltop.providers.local.ram import machine_ram
from rolltop.providers.local.starter import gigabytes
from rolltop.providers.presets import COMPATIBLE, LOCAL, Preset
from rolltop.ui.widgets.controls import (
    Dropdown,
    IconButton,
    IconLabel,
    ProgressBar,
    button,
    field,
    label,
    restyle,
    set_caption,
)
from rolltop.ui.widgets.layouts import LayoutItem, column, row
from rolltop.ui.widgets.tasks import LatestTask
from rolltop.ui.widgets.theme import Theme

Ports = Mapping[str, Sequence[int]]
CAUTION = "A small model: it gets most requests wrong, questions too."


class SetupCard(QFrame):
    """The base class of the cards. It emits `chosen` with a `ModelChoice` that is ready to use."""

    chosen = Signal(object)

    def __init__(self, theme: Theme, icon: str, title: str, about: str) -> None:
        super().__init__()
        self.setAccessibleName(title)
        self.setProperty("look", "card")
        self.status = label(look="small", wrap=True)
        self._work = LatestTask()
        self._heading = row(IconLabel(theme, icon, "accent"), label(title, "strong", wrap=True), gap=8)
        self._about = label(about, "small", wrap=True)

    def enter(self) -> None:
        """Refreshes the card when the set-up page is shown."""

    def lay_out(self, middle: Sequence[LayoutItem], action: LayoutItem) -> None:
        parts = (self._heading, self._about, 2, *middle, self.status, None, action)
        self.setLayout(column(*parts, gap=8, margins=(14, 14, 14, 14)))

    def show_text(self, text: str, failed: bool = False) -> None:
        self.status.setText(text)
        restyle(self.status, "look", "error" if failed else "small")

    def attempt(self, work: Coroutine[Any, Any, None]) -> None:
        """Starts work, cancelling the previous attempt. A failure is shown on the card."""

        async def reported() -> None:
            try:
                await work
            except RolltopError as error:
                self.show_text(str(error), failed=True)

        self._work.start(reported()).add_done_callback(lambda _: work.close())

    def _start_over(self) -> None:
        self._work.cancel()
        self._offer([])
        self.show_text("")

    def _offer(self, models: list[Any]) -> None:
        """Lists the models that were found."""


def secret_field(name: str) -> QLineEdit:
    line = field(name)
    line.setEchoMode(QLineEdit.EchoMode.Password)
    return line


def relabel(action: QPushButton, text: str, ready: bool) -> None:
    set_caption(action, text)
    restyle(action, "kind", "primary" if ready else "")


class ServerCard(SetupCard):
    def __init__(self, theme: Theme, accounts: Accounts, ports: Ports) -> None:
        super().__init__(theme, "server", "Your server", "Ollama, llama.cpp, LM Studio or any compatible server.")
        self._accounts, self._ports = accounts, ports
        self._choices: list[ModelChoice] = []
        self.models = Dropdown("Model on the server")
        self.models.setPlaceholderText("All run elsewhere. Pick one")
        self.address, self.key = field("Other address"), secret_field("Its key, if any")
        self.action = button("Look again", self._act)
        self.address.returnPressed.connect(self._act)
        self.key.returnPressed.connect(self._act)
        self.address.textEdited.connect(self._start_over)
        self.key.textEdited.connect(self._start_over)
        self.lay_out([self.models, column(self.address, self.key)], self.action)
        self._start_over()

    def enter(self) -> None:
        self.attempt(self._look())

    def _act(self) -> None:
        if self._choices and self.models.currentIndex() < 0:
            self.models.showPopup()
        else:
            self.attempt(self._use(self._choices[self.models.currentIndex()]) if self._choices else self._look())

    async def _look(self) -> None:
        self._offer([])
        self.show_text("Looking…")
        if address := self.address.text().strip():
            address, offers = await self._accounts.models_at(address, self.key.text())
            self._offer([(ModelChoice(COMPATIBLE, offer.name, address), offer.where) for offer in offers])
            titles = ["the server"]
        else:
            servers = await self._accounts.find_servers(self._ports)
            self._offer([(server.choice(offer.name), offer.where) for server in servers for offer in server.models])
            titles = [server.title for server in servers]
        found = f"Found {' and '.join(titles)}{'.' if self._choices else ', but no model. Load one there.'}"
        self.show_text(found if titles else "None is running on this machine.")

    async def _use(self, choice: ModelChoice) -> None:
        if self.address.text().strip() and self.key.text().strip():
            await self._accounts.save_key(choice, self.key.text())
            self.key.clear()
        self.chosen.emit(choice)

    def _offer(self, offers: list[tuple[ModelChoice, str]]) -> None:
        """Lists models, each with where it runs if that is elsewhere. Such a one is never preselected."""
        offers = sorted(offers, key=lambda offer: bool(offer[1]))
        self._choices = choices = [choice for choice, _ in offers]
        typed = bool(self.address.text().strip())
        self.models.clear()
        self.models.addItems([f"{choice.name} ({where})" if where else choice.name for choice, where in offers])
        self.models.setCurrentIndex(-1 if offers and offers[0][1] else 0)
        self.models.setVisible(bool(choices))
        self.key.setVisible(typed)
        relabel(self.action, "Use this model" if choices else "Connect" if typed else "Look again", bool(choices))


class HostedCard(SetupCard):
    """The card for a hosted provider. Its API key is sent nowhere until the user asks to test it."""

    def __init__(self, theme: Theme, accounts: Accounts) -> None:
        super().__init__(theme, "key", "An API key", "The strongest models. What they read goes to the provider.")
        self._accounts = accounts
        self.providers, self.models = Dropdown("Provider"), Dropdown("Model of the provider")
        self.providers.addItems([preset.title for preset in accounts.hosted])
        self.key, self.account = secret_field("Paste a key"), field("Account name (optional)")
        self.address, self.model = field("Your address there"), field("Model or deployment")
        self.action = button("Test the key", self._act)
        key_page = IconButton(theme, "external", "Get a key from the provider")
        key_page.clicked.connect(lambda: QDesktopServices.openUrl(self._preset.key_page))
        self.providers.activated.connect(self._change_provider)
        fields = (self.address, self.model, self.account, self.key)
        for line in fields:
            line.textEdited.connect(self._start_over)
            line.returnPressed.connect(self._act)
        self.lay_out([row(self.providers, key_page, gap=2), *fields, self.models], self.action)
        self._show_fields(has_key=False)
        self._start_over()

    def enter(self) -> None:
        if not self.key.text():
            self.attempt(self._find_key(range(self.providers.count())))

    @property
    def _preset(self) -> Preset:
        return self._accounts.hosted[self.providers.currentIndex()]

    @property
    def _choice(self) -> ModelChoice:
        provider = ":".join(filter(None, [self._preset.name, self.account.text().strip()]))
        return ModelChoice(
            provider, self.models.currentText() or self.model.text().strip(), self.address.text().strip()
        )

    def _change_provider(self, place: int) -> None:
        self.key.clear()  # one provider's key must not be sent to another
        self.attempt(self._find_key(range(place, place + 1)))

    def _act(self) -> None:
        if self.models.count():
            self.chosen.emit(self._choice)
        else:
            self.attempt(self._test(self._choice, self.key.text().strip()))

    async def _find_key(self, places: range) -> None:
        self._offer([])
        self.show_text("")
        self._show_fields(has_key=False)
        for place in places:
            if await self._accounts.has_key(self._accounts.hosted[place].name):
                self.providers.setCurrentIndex(place)
                self.show_text("You already have a key for it.")
                self._show_fields(has_key=True)
                return

    def _show_fields(self, has_key: bool) -> None:
        """Shows, empty, the fields that this provider needs. A second account is offered once there is a first."""
        form = self._preset.address_form
        self.address.setToolTip(form)
        for line, shown in (
            (self.address, form),
            (self.model, not self._preset.lists_models),
            (self.account, has_key or form),
        ):
            line.clear()
            line.setVisible(bool(shown))

    async def _test(self, choice: ModelChoice, key: str) -> None:
        preset = self._preset
        if preset.address_form and not choice.base_url:
            return self._ask_for(self.address, f"Give your address, as in {preset.address_form}")
        if not (preset.lists_models or choice.name):
            return self._ask_for(self.model, "Name the model or the deployment.")
        if not key and not await self._accounts.has_key(choice.provider, choice.base_url):
            return self._ask_for(self.key, "Paste a key first.")
        self.show_text("Testing…")
        names = [offer.name for offer in await self._accounts.models(choice, key)]
        if key:
            await self._accounts.save_key(choice, key)
        self._offer(names if preset.lists_models else [choice.name])
        if not (preset.lists_models or preset.key_check):
            return self.show_text("The first request will test the key.")
        return self.show_text("The key works." if self.models.count() else "The key works, but gives no model.")

    def _ask_for(self, line: QLineEdit, text: str) -> None:
        self.show_text(text)
        line.setFocus()

    def _offer(self, names: list[str]) -> None:
        self.models.clear()
        self.models.addItems(names)
        self.models.setVisible(bool(names) and self._preset.lists_models)
        relabel(self.action, "Use this model" if names else "Test the key", bool(names))


class LocalModelCard(SetupCard):
    """Offers the best model that this machine runs at a usable speed, and the starter if that cannot be had."""

    more_requested = Signal()

    def __init__(self, theme: Theme, accounts: Accounts) -> None:
        super().__init__(theme, "download", "A model on this machine", "")
        self._accounts, self._remark = accounts, label(look="small", wrap=True)
        self.progress = ProgressBar("Download")
        self.progress.hide()
        self.action = button("Download", self._act)
        more = button("Other models…", self.more_requested.emit, "quiet")
        self.lay_out([self._remark, self.progress], column(more, self.action, gap=4))
        self._propose(recommended(machine_ram().total))

    def enter(self) -> None:
        if self.progress.isHidden() and self._is_installed():
            relabel(self.action, "Use this model", ready=True)

    def _propose(self, listed: CatalogueModel) -> None:
        self._listed = listed
        self._about.setText(f"{listed.title}, {gigabytes(listed.size)}. Runs here, with no account.")
        self._remark.setText(CAUTION if listed is CATALOGUE[0] else f"The best that runs well here. {listed.about}")

    def _is_installed(self) -> bool:
        return self._listed.name in self._accounts.model_store.sizes()

    def _act(self) -> None:
        if not self.progress.isHidden():
            self._work.cancel()
            self.show_text("Stopped. What has arrived is kept.")
        elif self._is_installed():
            self.chosen.emit(ModelChoice(LOCAL, self._listed.name))
        else:
            self.attempt(self._download())

    async def _download(self) -> None:
        self.progress.show()
        self.show_text("Starting…")
        relabel(self.action, "Cancel", ready=False)
        has_begun, caption = False, "Resume"
        try:
            async with aclosing(self._accounts.download(self._listed.name)) as steps:
                async for step in steps:
                    has_begun = True
                    self.progress.set_share(step.share)
                    self.show_text(step.text)
        except RolltopError:
            if not has_begun and self._listed is not CATALOGUE[0]:
                self._propose(CATALOGUE[0])
                caption = "Get the starter"
            raise
        finally:
            self.progress.hide()
            relabel(self.action, caption, ready=False)
        self.show_text("")
        self.enter()
        if self.isVisibleTo(self.window()):  # or the user has gone on with another model
            self.chosen.emit(ModelChoice(LOCAL, self._listed.name))
