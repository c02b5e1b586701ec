"""`rolltop compact ID`"""

import argparse

from rolltop.cli.options import load_settings
from rolltop.cli.parts import Parts
from rolltop.core.commands import Clear, Compact
from rolltop.core.entries import Fold


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="from `rolltop sessions`")
    parser.add_argument("--clear", action="store_true", help="keep only the pins")


async def run(arguments: argparse.Namespace, parts: Parts) -> int:
    load_settings(parts)
    desk = parts.desk(attended=False)
    try:
        entry = await desk.open(arguments.id).context.obey(Clear() if arguments.clear else Compact())
    finally:
        await desk.aclose()
    if entry and isinstance(entry.body, Fold):
        print(f"Folded from {entry.body.before:,} to {entry.body.after:,} tokens, as entry {entry.id}.")
    else:
        print("There is nothing to fold.")
    return 0
