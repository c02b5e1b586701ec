"""API keys. Each is kept under its server's address, so it can go nowhere else."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Literal

from rolltop.core.errors import RolltopError
from rolltop.core.home import Home
from rolltop.core.record import Record
from rolltop.providers.http.addresses import is_private, origin
from rolltop.providers.presets import Preset
from rolltop.providers.saved_secrets import SavedSecrets

LoginEnvironment = Callable[[], Awaitable[Mapping[str, str]]]
# The accounts that a fallback's and a sub-agent's server get. They only keep ROLLTOP_API_KEY from it.
IMPLIED_ACCOUNTS = ("fallback", "agent")


class KeySource(Record, frozen=True):
    """Where the key in use comes from. `variable` names it in an environment, where it may hide a `saved` one."""

    place: Literal["none", "environment", "keyring", "file", "login shell"] = "none"
    variable: str = ""
    saved: bool = False


def key_variables(preset: Preset, url: str) -> tuple[str, ...]:
    if preset.account:
        return (f"{preset.name if preset.owns(url) else 'rolltop'}_{preset.account}_API_KEY".upper(),)
    return preset.key_variables if preset.owns(url) else ("ROLLTOP_API_KEY",)


def clean_key(pasted: str) -> str:
    key = pasted.strip().strip("\"'").removeprefix("Bearer ")
    if not (key.isascii() and key.isprintable()):
        raise RolltopError("The API key holds a line break or a character that no key has. Copy it again.")
    return key


class Keys:
    """Finds and saves keys."""

    def __init__(self, home: Home, login_environment: LoginEnvironment | None = None) -> None:
        self._saved = SavedSecrets(home.config / "keys.json")
        self._login_environment = login_environment

    async def find(self, preset: Preset, url: str = "") -> str:
        """Finds a server's key in the environment, else as saved, else in the login shell. Empty if there is none.

        A login shell can take seconds, so it is not asked for a server on a private address, which seldom wants a key.
        """
        url = url or preset.base_url
        variables = key_variables(preset, url)
        key = _first(os.environ, variables)
        if not key and self._saved.file.exists():
            key = await self.saved_key(url, preset.account)
            if not key and preset.account in IMPLIED_ACCOUNTS and not preset.owns(url):
                key = await self.saved_key(url, "")
        if not key and self._login_environment and not is_private(url):
            key = _first(await self._login_environment(), variables)
        return clean_key(key)

    async def save(self, url: str, key: str, account: str = "") -> None:
        await asyncio.to_thread(self._saved.put, _key_name(url, account), clean_key(key))

    async def source(self, preset: Preset, url: str) -> KeySource:
        """Says where `find` would get a server's key, without opening the keyring."""
        variables, name = key_variables(preset, url), _key_name(url, preset.account)
        saved = await asyncio.to_thread(self._saved.in_keyring)
        if variable := next(filter(os.environ.get, variables), ""):
            return KeySource("environment", variable, name in saved)
        if name in saved:
            return KeySource("keyring" if saved[name] else "file", saved=True)
        login = await self._login_environment() if self._login_environment and not is_private(url) else {}
        variable = next(filter(login.get, variables), "")
        return KeySource("login shell", variable) if variable else KeySource()

    async def saved_for(self) -> list[tuple[str, str]]:
        """Lists the origin and the account's name of each saved key."""
        return [name.partition(" ")[::2] for name in await asyncio.to_thread(self._saved.in_keyring)]

    async def variable_names(self) -> set[str]:
        """Names the variables that are set, here or in the login shell."""
        login = await self._login_environment() if self._login_environment else {}
        return {name for name, value in (*os.environ.items(), *login.items()) if value}

    async def saved_key(self, url: str, account: str) -> str:
        return await asyncio.to_thread(self._saved.get, _key_name(url, account))

    async def forget(self, url: str, account: str) -> None:
        await asyncio.to_thread(self._saved.delete, _key_name(url, account))


def _key_name(url: str, account: str) -> str:
    return f"{origin(url)} {account}".strip()


def _first(environment: Mapping[str, str], variables: tuple[str, ...]) -> str:
    return next(filter(None, map(environment.get, variables)), "")
