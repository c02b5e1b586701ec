"""`rolltop worktree merge|discard|restore|setup ID`: ends a session's worktree, brings it back, or sets it up."""

import argparse
import asyncio

from rolltop.agent.open_sessions import OpenSessions
from rolltop.agent.worktrees.set_up import SCRIPT, SetUpScript
from rolltop.cli.app_protocol import AppProtocol
from rolltop.cli.options import add_session_id, unattended_sessions
from rolltop.cli.terminal import print_error
from rolltop.core.errors import RolltopError
from rolltop.store.sessions import SessionRecord

ACTIONS = {
    "merge": "bring the worktree's commits and uncommitted work into the project, and remove it",
    "discard": "remove the worktree and its branch",
    "restore": "undo a discard",
    "setup": f"run {SCRIPT} in the worktree again",
}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    parsers = {name: actions.add_parser(name, help=about, description=about) for name, about in ACTIONS.items()}
    for one in parsers.values():
        add_session_id(one)
    parsers["merge"].add_argument("-m", "--message", default="", help="for uncommitted work (default: the title)")
    parsers["setup"].add_argument("--trust", action="store_true", help="run it outside the sandbox, until it changes")


async def run(arguments: argparse.Namespace, app: AppProtocol) -> int:
    async with unattended_sessions(app) as open_sessions:
        record, worktrees = app.store.sessions.find(arguments.id), open_sessions.worktrees
        match arguments.action:
            case "merge":
                print(await worktrees.merge(record, arguments.message))
            case "discard":
                print(await worktrees.discard(record), f"To undo it: rolltop worktree restore {record.id}")
            case "restore":
                print(await worktrees.restore(record.id), app.store.sessions.find(record.id).workspace, sep="\n")
            case _ if await _set_up(open_sessions, record, arguments.trust):
                print(f"{SCRIPT} has run.")
            case _:
                raise RolltopError(f"The project has no {SCRIPT}, so there is nothing to run.")
    return 0


async def set_up_new(open_sessions: OpenSessions, record: SessionRecord) -> None:
    """Sets up a new worktree for `rolltop run`, which goes on if that fails."""
    try:
        await _set_up(open_sessions, record)
    except RolltopError as error:
        print_error(f"{error}\nTo run it outside the sandbox: rolltop worktree setup {record.id} --trust")


async def _set_up(open_sessions: OpenSessions, record: SessionRecord, trust: bool = False) -> bool:
    worktree = await open_sessions.worktrees.of(record)
    script = await asyncio.to_thread(SetUpScript, open_sessions.services, worktree.project)
    if script.text:
        if trust:
            await script.trust()
        print_error(f"Running {SCRIPT}{'' if script.trusted else ' in the sandbox'}.")
        await script.run(worktree)
    return bool(script.text)
