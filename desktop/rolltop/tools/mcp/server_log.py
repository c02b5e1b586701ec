"""The last lines that an MCP server has logged."""

from collections import deque
from collections.abc import Iterator

from rolltop.core.text import one_line
from rolltop.tools.mcp.known_tokens import KnownTokens

LOG_LINES = 500


class ServerLog:
    def __init__(self) -> None:
        self.tokens = KnownTokens()
        self._lines: deque[str] = deque(maxlen=LOG_LINES)

    def __iter__(self) -> Iterator[str]:
        return iter(self._lines)

    def __len__(self) -> int:
        return len(self._lines)

    def add(self, line: str) -> None:
        if line.strip():
            self._lines.append(self.tokens.hide(line).rstrip()[:1000])

    def tail(self) -> str:
        return f"Its log ends: {one_line(' | '.join(list(self._lines)[-3:]), 500)}" if self._lines else ""
