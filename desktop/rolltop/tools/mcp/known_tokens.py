"""Hides a sign-in's tokens in what its server says. Unlike other secrets, they are hidden in every mode."""

import asyncio
from typing import Any

from rolltop.workspace.secrets.placeholder import MASK

SHORTEST = 8


class KnownTokens:
    def __init__(self) -> None:
        self._tokens: frozenset[str] = frozenset()

    def add(self, *tokens: str | None) -> None:
        self._tokens |= {token for token in tokens if token and len(token) >= SHORTEST}

    def hide(self, text: str) -> str:
        for token in self._tokens:
            text = text.replace(token, MASK)
        return text

    async def hide_in_result(self, result: dict[str, Any]) -> dict[str, Any]:
        return await asyncio.to_thread(self._hide_within, result) if self._tokens else result

    def _hide_within(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.hide(key): self._hide_within(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._hide_within, value))
        return self.hide(value) if isinstance(value, str) else value
