"""What the two servers on stdio share."""

import asyncio
import signal
import sys
from collections.abc import Coroutine
from typing import Any


async def until_told_to_end(serving: Coroutine[Any, Any, None]) -> None:
    """A signal ends the server as the end of its input does, so that its caller can clean up."""
    task = asyncio.create_task(serving)
    if sys.platform != "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    await asyncio.wait([task])
    if not task.cancelled():
        task.result()
