"""The MCP SDK's `OAuthStore` over the system's keyring."""

import asyncio
from collections.abc import Callable

from filelock import FileLock
from mcp.client.oauth import InMemoryOAuthStore, StoreKey

from rolltop.providers.saved_secrets import SavedSecrets

LOCK_SECONDS = 8


class TokenStore:
    """Saves tokens, and keeps what a sign-in needs meanwhile in memory. `seen` is given each saved value in use."""

    def __init__(self, saved: SavedSecrets, seen: Callable[[str], None]) -> None:
        self._saved, self._seen = saved, seen
        self._passing = InMemoryOAuthStore()

    async def get(self, key: StoreKey, /) -> str | None:
        if key.kind != "tokens":
            return await self._passing.get(key)
        if value := await asyncio.to_thread(self._get, _name(key)):
            self._seen(value)
        return value or None

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        if key.kind != "tokens":
            return await self._passing.compare_and_set(key, expected, value, ttl)
        if value:
            self._seen(value)
        return await asyncio.to_thread(self._swap, _name(key), expected or "", value)

    def _get(self, name: str) -> str:
        if not self._saved.file.exists():
            return ""
        with self._lock():
            return self._saved.get(name)

    def _swap(self, name: str, expected: str, value: str | None) -> bool:
        with self._lock():
            if self._saved.get(name) != expected:
                return False
            if value is None:
                self._saved.delete(name)
            else:
                self._saved.put(name, value)
            return True

    def _lock(self) -> FileLock:
        """The window and each `run` share the tokens, and a refresh token may be good for one use only."""
        return FileLock(self._saved.file.with_suffix(".lock"), LOCK_SECONDS)


def _name(key: StoreKey) -> str:
    """Names a server's tokens by a hash of its address, which may hold a secret itself."""
    return f"MCP sign-in {str(key)[-24:]}"
