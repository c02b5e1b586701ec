"""Tells from a script's words whether it only looks, or is plain git. The sandbox, not this, is what confines it."""

import re
from collections.abc import Iterator
from itertools import compress
from pathlib import Path

from msgspec.structs import replace

from rolltop.agent.gate.words import commands_in, expanded, programs
from rolltop.workspace.git.commands import HARMLESS_VARIABLE, GitCommand, classify
from rolltop.workspace.shell_sequence import READS_CODE, Step, steps_of
from rolltop.workspace.shell_syntax import ShellScript, SimpleCommand, parse

_LOOKS = re.compile(
    r"(ls|cat|head|tail|wc|grep|rg|find|stat|du|pwd|cd|echo|printf|true|:|cut|tr|nl|diff|test)( |$)"
    r"(?!(.* )?-(delete|exec|ok|fprint|fls|-pre))"
    r"|sort( -[rnuhfV]+| -k ?[\d,]+)*$|uniq( -[cdu]+)*$|sed -n [\d,$]+p( [^-]\S*)*$",
    re.S,
)
_GLUE = re.compile(r"set( -[eux]+| -[eux]*o pipefail)+|exit( \d+)?|false|sleep [\d.]+|date( -[uI]\w*)*( \+.*)?")
# Whatever a substitution adds to these, it cannot make them throw anything away or run a program.
_TAKE_SUBSTITUTIONS = ("add", "commit", "reset", "restore", "rm", "mv", "switch", "checkout", "cherry-pick", "revert")


def git_commands(script: ShellScript, root: Path) -> Iterator[GitCommand]:
    """Yields every call of git in a script, plain or not."""
    for words, folder in programs(script, root) if "git" in script.source else ():
        if words[0] == "git":
            yield classify([*map(expanded, words[1:])], folder)


def only_looks(script: ShellScript, root: Path) -> bool:
    """Whether a script loses nothing by running where nothing is writable. It then waits for no checkpoint."""
    return script.plain and all(_effect(command, folder) == "looks" for command, folder in commands_in(script, root))


def is_only_git(script: ShellScript, root: Path) -> bool:
    """Whether a script is nothing but git that names no program to run, and commands that only look."""
    return script.simple and all(_effect(command, folder) != "other" for command, folder in commands_in(script, root))


def git_apart(source: str, root: Path) -> list[Step]:
    """Divides a line that mixes plain git with other programs. Returns no steps if that would not part the two."""
    steps = [] if is_only_git(parse(source), root) else steps_of(source)
    scripts = [parse(step.source) for step in steps]
    writes = [any(git.effect != "looks" for git in git_commands(script, root)) for script in scripts]
    if any(not is_only_git(script, root) or READS_CODE.search(script.source) for script in compress(scripts, writes)):
        return []
    return [replace(step, is_git=is_git) for step, is_git in zip(steps, writes, strict=True)]


def _effect(command: SimpleCommand, folder: Path) -> str:
    if not all(map(HARMLESS_VARIABLE.fullmatch, command.variables)):
        return "other"
    if command.words[:1] not in (("git",), ("/usr/bin/git",)):
        if _GLUE.fullmatch(" ".join(command.words)):
            return "plain"
        return "looks" if _LOOKS.match(" ".join(command.words)) else "other"
    git = classify(command.words[1:], folder)
    unknown = command.substitutes and git.effect != "looks" and git.subcommand not in _TAKE_SUBSTITUTIONS
    return "other" if unknown else git.effect
