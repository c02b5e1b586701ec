"""Remembers the models that the user has picked, and names them for display."""

from collections.abc import Callable, Iterable

import msgspec
from msgspec.structs import replace

from rolltop.agent.session import Session
from rolltop.core.commands import SetModel
from rolltop.core.models import ModelChoice
from rolltop.providers.accounts import Accounts
from rolltop.providers.presets import COMPATIBLE, LOCAL, PRESETS
from rolltop.ui.state.preferences import Preferences
from rolltop.ui.state.window_state import WindowState

MOST_RECENT = 6


def distinct(models: Iterable[ModelChoice]) -> list[ModelChoice]:
    firsts: dict[tuple[str, str, str], ModelChoice] = {}
    for one in models:
        firsts.setdefault((one.provider, one.name, one.base_url), one)
    return list(firsts.values())


def model_name(choice: ModelChoice) -> str:
    return choice.name or source_name(choice) or "Choose a model"


def source_name(choice: ModelChoice) -> str:
    if choice.provider == LOCAL:
        return "Built in"
    provider, _, account = choice.provider.partition(":")
    host = choice.base_url.partition("://")[2].partition("/")[0]
    name = (host or provider) if provider == COMPATIBLE or provider not in PRESETS else PRESETS[provider].title
    return f"{name} ({account})" if account else name


class RecentModels:
    """The recently picked models. The last one picked becomes the default for new sessions."""

    def __init__(self, accounts: Accounts, preferences: Preferences, state: WindowState) -> None:
        self._accounts, self._preferences, self._state = accounts, preferences, state

    def recent(self) -> list[ModelChoice]:
        try:
            return msgspec.json.decode(self._state.get("models"), type=list[ModelChoice])
        except msgspec.DecodeError:
            return []

    def remember(self, *choices: ModelChoice) -> None:
        earlier = (replace(one, thinking=None) for one in (*choices, *self.recent()) if one.provider)
        self._state.set("models", msgspec.json.encode(distinct(earlier)[:MOST_RECENT]).decode())

    def forget(self, gone: Callable[[ModelChoice], bool]) -> None:
        self._state.set("models", msgspec.json.encode([one for one in self.recent() if not gone(one)]).decode())

    async def beside(self, choice: ModelChoice) -> dict[ModelChoice, str]:
        """Lists the models that a model's server offers, each with where it runs if that is elsewhere."""
        offers = await self._accounts.models(choice)
        return {ModelChoice(choice.provider, offer.name, choice.base_url): offer.where for offer in offers}

    async def adopt(self, session: Session, choice: ModelChoice) -> None:
        self.remember(choice, session.choice)
        session.tell(SetModel(choice))
        await self._preferences.save(
            {
                "provider": choice.provider,
                "model": choice.name or None,
                "base_url": choice.base_url or None,
                "context_window": choice.window,
                "profile": choice.profile,
                "thinking": choice.thinking,
            }
        )
