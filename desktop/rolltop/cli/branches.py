"""`rolltop branches ID`"""

import argparse

from rolltop.cli.options import add_session_id, open_desk
from rolltop.cli.parts import Parts
from rolltop.cli.rewind import go_back
from rolltop.cli.terminal import print_row, timestamp
from rolltop.core.commands import SwitchBranch


def configure(parser: argparse.ArgumentParser) -> None:
    add_session_id(parser)
    parser.add_argument(
        "--switch", type=int, metavar="ENTRY", help="take up the branch that ends there, with its files"
    )


async def run(arguments: argparse.Namespace, parts: Parts) -> int:
    async with open_desk(parts) as desk:
        session = desk.open(arguments.id)
        if arguments.switch is not None:
            await go_back(session, SwitchBranch(arguments.switch))
        else:
            for tip in await session.past.branches():
                print_row(tip.entry, timestamp(tip.ts), "current" if tip.current else "", tip.prompt)
    return 0
