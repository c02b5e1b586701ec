"""`rolltop run PROMPT`: runs one turn without a window."""

import argparse
import asyncio
import os
import signal
import sys
from collections.abc import Coroutine

import msgspec

from rolltop.agent.checks.goal import MOST_ATTEMPTS, Goal, ladder_of
from rolltop.agent.moving import has_run_here, needs_folder
from rolltop.agent.open_sessions import OpenSessions
from rolltop.agent.rewind.concurrent_sessions import concurrency_warning
from rolltop.agent.session import Session
from rolltop.cli.app_protocol import AppProtocol
from rolltop.cli.options import add_session_flags, add_workspace_flag, default_workspace, load_settings, open_stored
from rolltop.cli.stdin import piped_text
from rolltop.cli.terminal import print_error
from rolltop.cli.turn_printer import JsonTurnPrinter, TextTurnPrinter, TurnPrinter
from rolltop.core.commands import Send, SetModel, Stop
from rolltop.core.errors import UsageError
from rolltop.core.models import ModelChoice
from rolltop.providers.catalog.resolving import locate_server
from rolltop.providers.presets import LOCAL


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", metavar="PROMPT", help="what to do; text piped in is added to it")
    add_workspace_flag(parser, filled_in=False)
    parser.add_argument("--json", action="store_true", help="print an event a line")
    parser.add_argument("--get-model", action="store_true", help="download the starter model if none is set up")
    parser.add_argument("--worktree", action="store_true", help="start in a new git worktree, on a branch of its own")
    parser.add_argument("--base", default="", metavar="BRANCH", help="what --worktree starts from (default: HEAD)")
    parser.add_argument("--until", metavar="COMMAND", help="go on until this passes, and fail if it does not")
    parser.add_argument("--attempts", metavar="N", help="with --until: start afresh on failure, up to N times in all")
    parser.add_argument(
        "--ladder", metavar="MODELS", help="with --until: one for each attempt, as in local,openai:NAME"
    )
    add_session_flags(parser)


def run(arguments: argparse.Namespace, app: AppProtocol) -> Coroutine[None, None, int]:
    """Reads stdin, then returns the turn's coroutine. An event loop would hold Ctrl+C back until the pipe closed."""
    load_settings(app)
    _apply_environment(arguments)
    if arguments.base and not arguments.worktree:
        raise UsageError("--base goes with --worktree.")
    arguments.goal = _goal(arguments, app.settings.current.choice)
    choice = app.settings.current.choice
    if choice.provider not in ("", LOCAL):
        locate_server(choice)  # a mistyped provider or address is wrong usage, and leaves no session behind
    prompt = "\n\n".join(filter(None, [arguments.prompt, piped_text(app.settings.current.safety.legacy_encoding)]))
    if not prompt.strip():
        raise UsageError("The prompt is empty. Say what to do, as in: rolltop run 'fix the failing test'")
    return _answer(prompt, arguments, app)


def _apply_environment(arguments: argparse.Namespace) -> None:
    """Reads the `ROLLTOP_` environment variables of the flags that are not settings."""
    arguments.json = arguments.json or _boolean_variable("ROLLTOP_JSON")
    if not (arguments.session or arguments.latest or arguments.worktree):
        arguments.session, arguments.latest = os.environ.get("ROLLTOP_SESSION"), _boolean_variable("ROLLTOP_CONTINUE")
        if arguments.session and arguments.latest:
            raise UsageError("ROLLTOP_SESSION cannot go with ROLLTOP_CONTINUE. Unset one of them.")


def _goal(arguments: argparse.Namespace, usual: ModelChoice) -> Goal:
    command, attempts, models = (
        os.environ.get(f"ROLLTOP_{name.upper()}") or None if (given := getattr(arguments, name)) is None else given
        for name in ("until", "attempts", "ladder")
    )
    if command is None and attempts is None and models is None:
        return Goal()
    if not (command and command.strip()):
        raise UsageError("Say what has to pass, as in: --until 'pytest -q'")
    ladder = () if models is None else ladder_of(models, usual)
    for choice in ladder:
        if choice.provider != LOCAL:
            locate_server(choice)
    fewest = max(1, len(ladder))
    if attempts is not None and not (attempts.isdecimal() and fewest <= int(attempts[:9]) <= MOST_ATTEMPTS):
        raise UsageError(f"--attempts must be a number from {fewest} to {MOST_ATTEMPTS}.")
    return Goal(command.strip(), int(attempts or len(ladder)), ladder)


def _boolean_variable(variable: str) -> bool:
    try:
        return msgspec.convert(os.environ.get(variable) or False, bool, strict=False)
    except msgspec.ValidationError:
        raise UsageError(f"{variable} must be true or false.") from None


async def _answer(prompt: str, arguments: argparse.Namespace, app: AppProtocol) -> int:
    open_sessions = app.open_sessions(attended=False)
    try:
        session = (
            await _in_worktree(open_sessions, arguments)
            if arguments.worktree
            else await _session(open_sessions, arguments)
        )
        if arguments.get_model and not session.choice.provider:
            from rolltop.cli import model

            await model.get_model("", app, open_sessions.services.providers.accounts)
        session.tell(SetModel(app.settings.current.choice.over(session.choice)))
        if session.checks:
            session.checks.standing = arguments.goal
        elif arguments.goal.command:
            raise UsageError("This session has no folder, so --until has nowhere to run.")
        if session.extensions and arguments.prompt:
            session.extensions.servers.piped = prompt.removeprefix(arguments.prompt)
        printer = JsonTurnPrinter(session) if arguments.json else TextTurnPrinter(session)
        await _run_turn(session, prompt, printer)
        printer.show_meter(await session.context.meter())
        return printer.finish()
    finally:
        await open_sessions.aclose()


async def _session(open_sessions: OpenSessions, arguments: argparse.Namespace) -> Session:
    folder = arguments.workspace or default_workspace()
    if not arguments.session:
        return open_sessions.latest(folder) if arguments.latest else open_sessions.create(folder)
    store = open_sessions.services.store
    record = store.sessions.find(arguments.session)
    imported = needs_folder(store, record) and not has_run_here(store, record)  # it goes on wherever you are
    return await open_stored(open_sessions, record.id, folder if imported else arguments.workspace)


async def _in_worktree(open_sessions: OpenSessions, arguments: argparse.Namespace) -> Session:
    if arguments.session or arguments.latest:
        raise UsageError("--worktree starts a new session. To go on in one, give only --session.")
    from rolltop.cli.worktree import set_up_new

    folder = arguments.workspace or default_workspace()
    session, branch = await open_sessions.create_in_worktree(folder, arguments.base, arguments.prompt)
    print_error(f"Working in {session.record.workspace}, on the branch {branch}.")
    await set_up_new(open_sessions, session.record)
    return session


async def _run_turn(session: Session, prompt: str, printer: TurnPrinter) -> None:
    if sys.platform != "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, session.tell, Stop())
    session.subscribe(printer.on_event)
    session.tell(Send(prompt))
    if others := await session.neighbours():
        print_error(concurrency_warning(others))
    await session.settled()
