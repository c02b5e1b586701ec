"""What the pages of the settings are made from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from rolltop.agent.services import Services
from rolltop.core.models import ModelChoice
from rolltop.providers.account_list import Account, AccountList, accounts_of
from rolltop.providers.keys import Keys, KeySource
from rolltop.providers.presets import LOCAL
from rolltop.ui.desktop.hotkey import Hotkey
from rolltop.ui.settings.editor import SettingsEditor
from rolltop.ui.state.recent_models import RecentModels
from rolltop.ui.widgets.notices import NoticeList
from rolltop.ui.widgets.theme import Theme


@dataclass(frozen=True)
class PageParts:
    """`workspace` gives the folder of the session in view, or "". `notices` stand at the foot of the dialog."""

    theme: Theme
    editor: SettingsEditor
    services: Services
    recent: RecentModels
    hotkey: Hotkey
    notices: NoticeList
    workspace: Callable[[], str]
    show_local_models: Callable[[], None]
    account_moved: Callable[[Account, Account], None]

    @cached_property
    def account_list(self) -> AccountList:
        return AccountList(self.services.home, Keys(self.services.home, self.services.supervisor.login_environment))

    @property
    def default(self) -> ModelChoice:
        return self.editor.preferences.current.choice

    @property
    def fallback(self) -> ModelChoice:
        """The fallback model, which has no provider if there is none."""
        return self.editor.preferences.current.fallback.beside(self.default) or ModelChoice()

    async def accounts(self) -> dict[Account, KeySource]:
        in_use = [self.default, self.editor.preferences.file.stored.choice, self.fallback, *self.recent.recent()]
        return await self.account_list.all(in_use)

    async def keep_listed(self, choice: ModelChoice) -> None:
        """Saves the account of a model that is about to be replaced, as nothing else may have its address."""
        for account in accounts_of([choice]):
            if account.provider != LOCAL and (account.base_url or not account.preset.hosted):
                await self.account_list.save(account)

    async def make_default(self, account: Account) -> None:
        """Makes an account's own pick the default model. The window and the profile were the earlier model's."""
        await self.keep_listed(self.default)
        await self.editor.save({**account_keys(account), "model": "", "context_window": None, "profile": None})


def account_keys(account: Account | None, table: str = "") -> dict[str, object]:
    """The settings that name an account, or none. `table` is "fallback." for the fallback's."""
    account = account or Account("")
    return {f"{table}provider": account.provider, f"{table}base_url": account.base_url}
