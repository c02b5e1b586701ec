"""`rolltop completion SHELL`. The script asks `--for` at each Tab, so it stays true to the parsers and the store."""

import argparse
from collections.abc import Sequence

from rolltop.cli.main import COMMANDS, WINDOW, parser_for
from rolltop.cli.parts import Parts
from rolltop.cli.terminal import print_row
from rolltop.core.errors import UsageError
from rolltop.core.resources import RESOURCES
from rolltop.core.text import one_line

SHELLS = ("bash", "zsh", "fish")
MOST_SESSIONS = 40

Offers = dict[str, str]
"""Words, each with what it means."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", nargs="?", choices=SHELLS, help="print the script for this shell")
    parser.add_argument("--for", dest="words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    parser.epilog = 'For bash or zsh, add to its rc file: eval "$(rolltop completion bash)"'


def run(arguments: argparse.Namespace, parts: Parts) -> int:
    if arguments.words is not None:
        *before, typed = arguments.words or [""]
        for word, meaning in offers(before, typed, parts).items():
            if word.startswith(typed):
                print_row(word, meaning)
    elif arguments.shell:
        print((RESOURCES / "completion" / f"rolltop.{arguments.shell}").read_text("utf-8"), end="")
    else:
        raise UsageError(f"Name a shell: {', '.join(SHELLS)}.")
    return 0


def offers(before: Sequence[str], typed: str, parts: Parts) -> Offers:
    """Where there are none, the shell offers files."""
    if not before and not typed.startswith("-"):
        return COMMANDS
    name, words = (before[0], before[1:]) if before and before[0] in COMMANDS else (WINDOW, before)
    parser, wanted = _next_argument(parser_for(name), words)
    if typed.startswith("-") or wanted is None:
        shown = (action for action in parser._actions if action.help != argparse.SUPPRESS)
        return {flag: action.help or "" for action in shown for flag in action.option_strings}
    if wanted.metavar == "ID":
        records = [record for record in parts.store.sessions.all() if record.prompt and record.id.startswith(typed)]
        return {record.id: one_line(record.name, 60) for record in records[:MOST_SESSIONS]}
    return dict.fromkeys(map(str, wanted.choices or ()), "")


def _next_argument(
    parser: argparse.ArgumentParser, words: Sequence[str]
) -> tuple[argparse.ArgumentParser, argparse.Action | None]:
    """What the word after these would be, and the parser that it belongs to."""
    places = [action for action in parser._actions if not action.option_strings]
    flag = None
    for number, word in enumerate(words):
        if flag:
            flag = flag if word == "=" else None  # bash splits `--mode=ask` in three
        elif word.startswith("-"):
            flag = next((a for a in parser._actions if word in a.option_strings and a.nargs != 0), None)
        elif places and isinstance(places[0].choices, dict) and word in places[0].choices:
            return _next_argument(places[0].choices[word], words[number + 1 :])
        elif places and places[0].nargs not in ("*", "+"):
            places.pop(0)
    return parser, flag or next(iter(places), None)
