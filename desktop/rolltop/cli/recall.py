"""`rolltop recall ID TEXT`: searches one session as its model would."""

import argparse

from rolltop.cli.app_protocol import AppProtocol
from rolltop.cli.options import unattended_sessions
from rolltop.cli.terminal import print_error, print_row
from rolltop.core.errors import UsageError
from rolltop.providers.local.embedder import Embedder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="from `rolltop sessions`")
    parser.add_argument("text", nargs="*", metavar="TEXT", help="what to look for")
    parser.add_argument("--get-embedder", action="store_true", help="download the 23 MB model that searches by meaning")
    parser.epilog = "A line a match, as the model would find it: entry, role and excerpt, separated by tabs."


async def run(arguments: argparse.Namespace, app: AppProtocol) -> int:
    if not (arguments.text or arguments.get_embedder):
        raise UsageError("Name a session and what to look for, as in: rolltop recall ID why the build failed")
    async with unattended_sessions(app) as open_sessions:
        if arguments.get_embedder:
            await Embedder(app.home, open_sessions.services.supervisor).get(open_sessions.services.web)
            print_error("The embedder is ready.")
        if arguments.text:
            found = await open_sessions.open(arguments.id).history_search.search(" ".join(arguments.text))
            for match in found:
                print_row(match.entry, match.role, match.excerpt)
            if not found:
                print_error("Nothing matches.")
    return 0
