"""Saves the built-in model's KV cache of the system prompt: without a GPU, reading it again takes half a minute."""

import asyncio
import os
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from pathlib import Path

from msgspec.structs import replace

from rolltop.core.entries import Assistant, Setup
from rolltop.core.events import Activity
from rolltop.core.requests import Message, Provider, Request, StreamEvent
from rolltop.providers.http.addresses import Address
from rolltop.providers.http.client import HttpClient
from rolltop.providers.http.failures import RequestFailure
from rolltop.providers.local.server import LlamaServer
from rolltop.providers.wires.wire import Wire

_WORTH_SAVING = 200  # tokens
_SECONDS = 30


def prefill_request(request: Request) -> Request:
    """Makes a one-token request whose only use is to fill the server's cache before the next prompt."""
    has_prompt = request.messages and request.messages[-1].role == "user"
    return replace(request, messages=[*request.messages, *([] if has_prompt else [Message(0, "user", "Hi")])], limit=1)


class PromptCachingProvider:
    """A provider for the built-in server that first restores or fills a fresh model's cache of a request's fixed start.

    That is the system prompt, or the worked examples before a question. Nothing of a conversation is saved.
    """

    def __init__(self, client: Provider, server: LlamaServer, http: HttpClient) -> None:
        self._client, self._server, self._http = client, server, http

    def encode(self, request: Request) -> bytes:
        return self._client.encode(request)

    async def stream(self, request: Request) -> AsyncGenerator[StreamEvent, None]:
        server = self._server
        if waiting := server.delay or (server.prefilling.locked() and Activity("Reading the instructions")):
            yield waiting
        async with server.prefilling, server.use() as address:
            purpose = "opening" if request.setup.tools else request.examples
            if purpose and server.prefilled.get(purpose) != address:
                async with aclosing(self._open(request, purpose, address)) as activities:
                    async for activity in activities:
                        yield activity
                server.prefilled[purpose] = address
        async with aclosing(self._client.stream(request)) as events:
            async for event in events:
                yield event

    async def _open(self, request: Request, purpose: str, address: Address) -> AsyncGenerator[Activity, None]:
        saved, unread = self._server.prompt_cache_file.with_suffix(f".{purpose}"), 0
        if saved.exists():
            if address in self._server.prefilled.values():
                # Restoring drops what the server has read, whereas an unrelated request moves that to its memory.
                blank = Request(request.session, Setup(text=".", model=request.setup.model), [])
                async for _ in self._client.stream(prefill_request(blank)):
                    pass
            await self._slot("restore", saved, address)
        start = replace(request, messages=[] if request.setup.tools else request.messages[:-1], schema=None)
        async with aclosing(self._client.stream(prefill_request(start))) as events:
            async for event in events:
                if isinstance(event, Activity) and event.progress is not None:
                    yield Activity("Reading the instructions", event.progress)
                elif isinstance(event, Assistant) and event.usage:
                    unread = event.usage.input - event.usage.cached
        part = saved.with_suffix(f".{os.getpid()}")
        if (unread > _WORTH_SAVING or not saved.exists()) and await self._slot("save", part, address):
            await asyncio.to_thread(_keep_only, part, saved)

    async def _slot(self, action: str, file: Path, address: Address) -> bool:
        """Has the server save or restore its cache, and returns whether it did. A failure costs only time."""
        url = f"{address.url.removesuffix('/v1')}/slots/0?action={action}"
        with suppress(RequestFailure):
            await self._http.fetch_json(url, Wire.headers(address.key), _SECONDS, {"filename": file.name})
            return True
        return False


def _keep_only(part: Path, saved: Path) -> None:
    with suppress(OSError):
        part.replace(saved)
        for other in saved.parent.iterdir():
            if other.stem != saved.stem or other.suffix[1:].isdigit():
                other.unlink()
