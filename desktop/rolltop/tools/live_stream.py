"""Passes a running command's output on to a view: decoded, masked, and in batches."""

import asyncio
import codecs
from collections.abc import Callable

from rolltop.workspace.secrets.stream import MaskedStream

_BATCH_BYTES, _BATCH_SECONDS = 16_000, 0.05


class LiveStream:
    """Shows output in batches, and of a flood only the newest. A quick command ends before the first batch."""

    def __init__(self, masked: MaskedStream, show: Callable[[str], None]) -> None:
        self._masked, self._show = masked, show
        self._pending = b""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._timer: asyncio.TimerHandle | None = None

    def add(self, data: bytes) -> None:
        if len(self._pending) + len(data) > _BATCH_BYTES:
            self._masked.skip()
        self._pending = (self._pending + data[-_BATCH_BYTES:])[-_BATCH_BYTES:]
        self._timer = self._timer or asyncio.get_running_loop().call_later(_BATCH_SECONDS, self._flush)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _flush(self) -> None:
        data, self._pending, self._timer = self._pending, b"", None
        self._show(self._masked.feed(self._decoder.decode(data)))
