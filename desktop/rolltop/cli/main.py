"""Finds the subcommand, runs it, and turns its failure into a message and an exit code.

A subcommand is a module here with `configure(parser)` and `run(arguments, app)`, which may be a coroutine and
returns the exit code, and a line in `COMMANDS`.
"""

import argparse
import errno
import io
import os
import sys
from collections.abc import Callable, Coroutine, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TextIO

from rolltop.cli.app_protocol import AppProtocol
from rolltop.cli.terminal import print_error
from rolltop.core.errors import RolltopError, UsageError
from rolltop.core.settings import Settings

COMMANDS = {
    "run": "one turn without a window",
    "sessions": "list the sessions, newest first",
    "history": "print a session",
    "search": "search all sessions",
    "pin": "pin an exchange, so that the model always sees it",
    "unpin": "unpin one message",
    "drawer": "list a session's pins",
    "model": "list, get, add or remove models",
    "doctor": "check the model, the sandbox and the store",
    "ledger": "list what left this machine",
    "rewind": "take the conversation and the files back to before a prompt",
    "changes": "show what a session changed, or revert a file",
    "bisect": "find the step of a session that broke a check",
    "timelines": "list the timelines that rewinds and forks have left, or switch to one",
    "worktree": "merge or discard a session's git worktree",
    "compact": "fold a session's context now",
    "context": "show or change what the model sees",
    "recall": "search one session, as its model would",
    "memory": "list, add or forget memories",
    "eval": "replay recorded sessions through the context policy",
    "skills": "list the skills and commands that /name runs",
    "servers": "list, add, turn off or sign in to MCP servers",
    "trust": "let a folder's own MCP servers, hooks and allow rules count",
    "quick": "open the quick prompt",
    "import": "import sessions of Claude Code, Codex, pi or Rolltop",
    "export": "print a session as Markdown, HTML or JSON lines",
    "serve": "be the agent of an editor, over ACP",
    "mcp": "lend optimize, exec and recall to another agent, over MCP",
    "completion": "print the script for a shell's Tab key",
    "backup": "copy the store, even while it is in use",
}
SYNONYMS = {"branches": "timelines"}
WINDOW = "window"  # what runs when no subcommand is named
INTERRUPTED, PIPE_CLOSED = 130, 141


def parser_for(name: str) -> argparse.ArgumentParser:
    if name == WINDOW:
        listing = "\n".join(f"  {command:<11}{summary}" for command, summary in COMMANDS.items())
        parser = argparse.ArgumentParser(
            "rolltop",
            description="Rolltop, a desktop coding agent. With no command, this opens the window.",
            epilog=f"commands (each has a --help):\n{listing}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
    else:
        parser = argparse.ArgumentParser(f"rolltop {name}", description=COMMANDS[name], allow_abbrev=False)
    module = import_module(f"rolltop.cli.{name}")
    module.configure(parser)
    parser.set_defaults(run=module.run)
    return parser


def run_command(words: Sequence[str], make_app: Callable[[Mapping[str, object]], AppProtocol]) -> int:
    sys.stdout, sys.stderr = _in_utf8(sys.stdout), _in_utf8(sys.stderr)
    try:
        arguments = _parse(words)
        flags = {flag: value for flag, value in vars(arguments).items() if flag in Settings.__struct_fields__}
        return _run(arguments, make_app(flags))
    except RolltopError as error:
        print_error(str(error))
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        _discard_stdout()
        return PIPE_CLOSED
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        _discard_stdout()
        print_error("The disk is full, so the output is not whole. Free some space, or send it elsewhere.")
        return 1


def _in_utf8(stream: TextIO | None) -> TextIO:
    """Switches a stream to UTF-8. A closed one becomes the null device, or `print` would use stdout in its place."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding="utf-8", errors="replace")
    return stream or Path(os.devnull).open("w", encoding="utf-8", errors="replace")


def _discard_stdout() -> None:
    """Points stdout at the null device, so that the flush at exit does not fail too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _parse(words: Sequence[str]) -> argparse.Namespace:
    words = [SYNONYMS.get(word, word) for word in words[:1]] + list(words[1:])
    name, words = (words[0], words[1:]) if words and words[0] in COMMANDS else (WINDOW, words)
    parser = parser_for(name)
    arguments, extra = parser.parse_known_args(words)
    folder = str(arguments.folder or "") if name == WINDOW else ""
    if folder and not os.path.lexists(folder) and (meant := _closest_command(folder)):
        raise UsageError(f"There is no folder {folder} here. If you meant `rolltop {meant}`, give that word first.")
    if extra:
        unquoted = name == "run" and not extra[0].startswith("-")
        parser.error(f"unrecognized arguments: {' '.join(extra)}{'. Put the prompt in quotes.' * unquoted}")
    return arguments


def _closest_command(word: str) -> str:
    from difflib import get_close_matches

    return "".join(get_close_matches(word, [*COMMANDS, "--help", "--version"], 1, 0.75))


def _run(arguments: argparse.Namespace, app: AppProtocol) -> int:
    code = arguments.run(arguments, app)
    if isinstance(code, Coroutine):
        import asyncio

        code = asyncio.run(code)
    sys.stdout.flush()
    app.close()
    return int(code)
