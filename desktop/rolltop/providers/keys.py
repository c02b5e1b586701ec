"""API keys. Each is kept under its server's address, so it can go nowhere else."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping

from rolltop.core.errors import RolltopError
from rolltop.core.home import Home
from rolltop.providers.http.addresses import is_private, origin
from rolltop.providers.presets import Preset
from rolltop.providers.saved_secrets import SavedSecrets

LoginEnvironment = Callable[[], Awaitable[Mapping[str, str]]]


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
            key = await asyncio.to_thread(self._saved.get, _key_name(url, preset.account))
        if not key and self._login_environment and not is_private(url):
            key = _first(await self._login_environment(), variables)
        return clean_key(key)

    async def save(self, url: str, key: str, account: str = "") -> None:
        await asyncio.to_thread(self._saved.put, _key_name(url, account), clean_key(key))


def _key_name(url: str, account: str) -> str:
    return f"{origin(url)} {account}".strip()


def _first(environment: Mapping[str, str], variables: tuple[str, ...]) -> str:
    return next(filter(None, map(environment.get, variables)), "")
