"""`rolltop changes ID [ENTRY]`"""

import argparse
import os
from pathlib import Path

from rolltop.cli.options import add_session_id, open_desk
from rolltop.cli.parts import Parts
from rolltop.cli.rewind import go_back
from rolltop.cli.terminal import harmless, print_row
from rolltop.core.commands import Revert


def configure(parser: argparse.ArgumentParser) -> None:
    add_session_id(parser)
    parser.add_argument("entry", type=int, nargs="?", metavar="ENTRY", help="a prompt (default: the whole session)")
    parser.add_argument("--revert", metavar="PATH", help="take back the changes to this file")


async def run(arguments: argparse.Namespace, parts: Parts) -> int:
    async with open_desk(parts) as desk:
        session = desk.open(arguments.id)
        if arguments.revert:
            await go_back(session, Revert(_within(session.record.workspace, arguments.revert), arguments.entry))
            return 0
        for change in await session.past.changes(arguments.entry):
            diff = change.diff
            print_row("reverted" if change.reverted else diff.change, diff.path, diff.note)
            print(harmless(diff.patch).rstrip("\n") + "\n" * bool(diff.patch))
    return 0


def _within(workspace: str, typed: str) -> str:
    """As `changes` lists it, though a shell completes it as `./app.py` or in full."""
    path = Path(os.path.normpath(typed))
    return (path.relative_to(workspace) if workspace and path.is_relative_to(workspace) else path).as_posix()
