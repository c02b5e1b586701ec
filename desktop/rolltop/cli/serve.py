"""`rolltop serve`"""

import argparse
import asyncio
import signal
import sys
from contextlib import suppress

from rolltop.cli.options import add_turn_flags, load_settings
from rolltop.cli.parts import Parts


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "An editor starts it, and speaks the Agent Client Protocol on its stdin and stdout."
    add_turn_flags(parser)


async def run(arguments: argparse.Namespace, parts: Parts) -> int:
    from acp import run_agent

    from rolltop.cli.acp.agent import EditorAgent

    load_settings(parts)
    agent = EditorAgent(parts.desk(attended=True))
    serving = asyncio.create_task(run_agent(agent))  # type: ignore[arg-type]  # the SDK finds the methods that it has
    if sys.platform != "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
    try:
        with suppress(asyncio.CancelledError):
            await serving
    finally:
        await agent.aclose()
    return 0
