"""The user's accounts: those that were added, and those that a key, a variable or a chosen model reveals."""

import asyncio
import re
from collections.abc import Iterable, Iterator

import msgspec

from rolltop.core.atomic_write import write_private
from rolltop.core.errors import RolltopError, UsageError
from rolltop.core.home import Home
from rolltop.core.models import ModelChoice
from rolltop.core.record import Record
from rolltop.providers.catalog.resolving import locate_server
from rolltop.providers.http.addresses import origin
from rolltop.providers.keys import Keys, KeySource
from rolltop.providers.presets import COMPATIBLE, HOSTED, LOCAL, PRESETS, Preset


class Account(Record, frozen=True):
    """A provider, as in `anthropic:work`, at an address. `base_url` is empty for the provider's usual one."""

    provider: str
    base_url: str = ""

    @classmethod
    def of(cls, choice: ModelChoice) -> "Account":
        """The account that serves a model, spelled in one way. Raises UsageError if the choice names none."""
        if choice.provider == LOCAL:
            return cls(LOCAL)
        preset, url = locate_server(choice)
        return cls(_provider(preset.name, preset.account), "" if url == preset.base_url else url)

    @property
    def preset(self) -> Preset:
        return locate_server(self.choice())[0]

    @property
    def url(self) -> str:
        return locate_server(self.choice())[1]

    @property
    def name(self) -> str:
        return self.provider.partition(":")[2]

    @property
    def key_place(self) -> tuple[str, str]:
        """Accounts of one name at one origin share their key."""
        return origin(self.url), self.name

    def choice(self, model: str = "") -> ModelChoice:
        return ModelChoice(self.provider, model, self.base_url)

    def serves(self, choice: ModelChoice) -> bool:
        return self in accounts_of([choice])


def accounts_of(choices: Iterable[ModelChoice]) -> Iterator[Account]:
    """Yields the account of each choice that names one."""
    for choice in choices:
        try:
            yield Account.of(choice)
        except UsageError:
            continue


class AccountList:
    """Lists, saves and removes accounts. `accounts.json` has their addresses, and never a key."""

    def __init__(self, home: Home, keys: Keys) -> None:
        self._file, self._keys = home.config / "accounts.json", keys

    async def all(self, in_use: Iterable[ModelChoice] = ()) -> dict[Account, KeySource]:
        """Lists every account with where its key comes from. Nothing is sent anywhere."""
        added = (account.choice() for account in await self.added())
        choices = [*added, *in_use, *_in_variables(await self._keys.variable_names())]
        accounts = [account for account in accounts_of(choices) if account.provider != LOCAL]
        places = {account.key_place for account in accounts}
        accounts += accounts_of(_keyed_at(*place) for place in await self._keys.saved_for() if place not in places)
        return {account: await self._keys.source(account.preset, account.url) for account in dict.fromkeys(accounts)}

    async def added(self) -> list[Account]:
        return await asyncio.to_thread(self._read)

    async def inherited_key(self, account: Account, replacing: Account | None) -> str:
        """The saved key that an edited account keeps. A key never follows its account to another origin."""
        if replacing and replacing.name != account.name and origin(replacing.url) == origin(account.url):
            return await self._keys.saved_key(*replacing.key_place)
        return ""

    async def save(self, account: Account, key: str = "") -> None:
        if key:
            await self._keys.save(account.url, key, account.name)
        await self._write([*await self.added(), account])

    async def remove(self, account: Account, others: Iterable[Account]) -> None:
        """Removes an account, and its saved key unless one of `others` uses that too."""
        if all(other.key_place != account.key_place for other in others if other != account):
            await self._keys.forget(*account.key_place)
        await self._write([one for one in await self.added() if one != account])

    def _read(self) -> list[Account]:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=list[Account])
        except FileNotFoundError:
            return []
        except (OSError, msgspec.DecodeError) as error:
            raise RolltopError(f"{self._file} cannot be read ({error}). Mend it, or move it aside.") from error

    async def _write(self, accounts: list[Account]) -> None:
        try:
            await asyncio.to_thread(write_private, self._file, msgspec.json.encode(list(dict.fromkeys(accounts))))
        except OSError as error:
            raise RolltopError(f"The accounts could not be saved in {self._file}: {error.strerror}.") from error


def _provider(preset: str, name: str) -> str:
    return f"{preset}:{name}" if name else preset


def _in_variables(names: set[str]) -> Iterator[ModelChoice]:
    for preset in HOSTED:
        if names.intersection(preset.key_variables):
            yield ModelChoice(preset.name)
        for name in sorted(names):
            if named := re.fullmatch(rf"{preset.name.upper()}_([A-Z0-9]+)_API_KEY", name):
                yield ModelChoice(_provider(preset.name, named[1]))


def _keyed_at(url: str, name: str) -> ModelChoice:
    """The account of a key that was saved with only its origin."""
    preset = next((preset for preset in HOSTED if preset.owns(url)), PRESETS[COMPATIBLE])
    return ModelChoice(_provider(preset.name, name), base_url=url if preset.hosted else f"{url}/v1")
