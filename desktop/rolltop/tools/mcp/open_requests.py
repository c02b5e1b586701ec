"""The requests that one MCP server is working on: their deadlines, and which of them takes the server's questions."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

Elicit = Callable[[dict[str, Any]], Coroutine[Any, Any, dict[str, Any]]]  # from the protocol's request to its result


@dataclass(eq=False)
class _Request:
    deadline: asyncio.Timeout
    seconds: float
    elicit: Elicit | None
    questions: set[asyncio.Task[dict[str, Any]]] = field(default_factory=set)


_current: ContextVar[_Request | None] = ContextVar("mcp_request", default=None)


class OpenRequests:
    """No deadline runs while the user is asked, since a server may hold up its other requests for the answer too."""

    def __init__(self) -> None:
        self._open: list[_Request] = []

    @asynccontextmanager
    async def within(self, seconds: float, elicit: Elicit | None) -> AsyncIterator[None]:
        """Holds a request open. Raises TimeoutError when the server has been silent for `seconds`."""
        async with asyncio.timeout(None if self._is_asking else seconds) as deadline:
            self._open.append(request := _Request(deadline, seconds, elicit))
            token = _current.set(request)
            try:
                yield
            finally:
                _current.reset(token)
                self._open.remove(request)
                for question in request.questions:
                    question.cancel()

    async def elicit(self, asked: dict[str, Any]) -> dict[str, Any]:
        """Passes a question to the request that it came with or, where the protocol does not say, to the newest."""
        newest = [one for one in reversed(self._open) if one.elicit]
        request = _current.get() or min(newest, key=lambda one: len(one.questions), default=None)
        if not (request and request.elicit and request in self._open):
            return {"action": "decline"}
        request.questions.add(question := asyncio.create_task(request.elicit(asked)))
        self._set_deadlines()
        try:
            await asyncio.wait([question])
            return {"action": "cancel"} if question.cancelled() else question.result()
        finally:
            question.cancel()
            request.questions.discard(question)
            self._set_deadlines()

    @property
    def _is_asking(self) -> bool:
        return any(request.questions for request in self._open)

    def _set_deadlines(self) -> None:
        now = asyncio.get_running_loop().time()
        for request in self._open:
            if not request.deadline.expired():
                request.deadline.reschedule(None if self._is_asking else now + request.seconds)
