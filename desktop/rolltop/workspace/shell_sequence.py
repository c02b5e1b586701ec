"""Splits a command line at its outermost `&&`, `||`, `;` and line ends, into steps that can each have a shell."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from rolltop.core import languages
from rolltop.core.record import Record
from rolltop.workspace.shell_syntax import parse

if TYPE_CHECKING:
    from tree_sitter import Node

Operator = Literal["&&", "||", ";"]

MOST_STEPS = 30
# The parser hangs a redirection or a pipe on the whole list before it, where bash gives it to the last command.
_OUTERMOST = ("list", "redirected_statement", "pipeline")
_OWN_SHELL = ("subshell", "command_substitution", "process_substitution")
_LEAVES_STATE = ("declaration_command", "unset_command", "function_definition", "for_statement", "&")
_BUILTINS = re.compile(
    r"(cd|pushd|popd|set|shopt|source|\.|eval|exec|exit|trap|alias|umask|ulimit|read|mapfile|let|wait|job|builtin"
    r"|command|printf -v)( |$)"
)
_SHELL_STATE = re.compile(
    r"\$\{?(!|\$|_\b|PIPESTATUS|OLDPWD|BASH_REMATCH|SECONDS|\w+:?=)|\(\([^()]*([^=!<>]=(?!=)|\+\+|--)[^()]*\)\)"
)
READS_CODE = re.compile(r"\$\{?\?")
_PATH = r"""([\w./@+-]+|'[^']+'|"[^"$`\\]+")"""
MOVES = re.compile(rf"cd (?!-){_PATH}")
ACTIVATES = re.compile(r"(source|\.) [\w./-]*bin/activate")
SETS = re.compile(r"set( -[eu]+| -[eu]*o pipefail)+")


class Step(Record, frozen=True):
    """`operator` joins it to the step before, and so says after which exit code it runs. `is_git` is for the gate."""

    operator: Operator
    source: str
    is_git: bool = False

    def runs_after(self, code: int) -> bool:
        return self.operator == ";" or (self.operator == "&&") == (code == 0)


def steps_of(source: str) -> list[Step]:
    """Returns no steps if one could leave something in its shell for the next, but for `MOVES`, `ACTIVATES`, `SETS`."""
    root, data = languages.parse(source, "shell").root_node, source.encode(errors="replace")
    steps: list[Step] = []
    for statement in root.children:
        start, operator = statement.start_byte, ";"
        if statement.type in (";", "comment"):
            continue
        for joint in _joints(statement):
            steps.append(_step(operator, data[start : joint.start_byte]))
            start, operator = joint.end_byte, joint.type
        steps.append(_step(operator, data[start : statement.end_byte]))
    reads_state = _SHELL_STATE.search(source)
    if root.has_error or reads_state or len(steps) > MOST_STEPS or not all(map(_stands_alone, steps)):
        return []
    # Whether such a step's failure ends the script under `set -e` cannot be told from its exit code.
    is_compound = any(re.match(r"[!{]|(if|while|until|case|time)\b", step.source) for step in steps)
    return [] if is_compound and any(SETS.fullmatch(step.source) for step in steps) else steps


def _step(operator: str, source: bytes) -> Step:
    text = re.sub(r"^(\s|\\\n|#.*)+|(\s|\\\n)+\Z(?<!\\ )", "", source.decode(errors="replace"))
    return Step("&&" if operator == "&&" else "||" if operator == "||" else ";", text)


def _joints(statement: "Node") -> Iterator["Node"]:
    pending = [statement]
    while pending:
        node = pending.pop()
        if node.type in ("&&", "||"):
            yield node
        elif node.type in _OUTERMOST:
            pending += reversed(node.children)


def _stands_alone(step: Step) -> bool:
    if any(pattern.fullmatch(step.source) for pattern in (MOVES, ACTIVATES, SETS)):
        return True
    root = languages.parse(step.source, "shell").root_node
    pending = [] if root.has_error else [root]
    while pending:
        node = pending.pop()
        undivided = node.type in ("&&", "||") and node.parent is not None and node.parent.type == "heredoc_redirect"
        if undivided or node.type in _LEAVES_STATE or _assigns(node) or _is_builtin(node):
            return False
        pending += node.children if node.type not in _OWN_SHELL else ()
    return not root.has_error and root.named_child_count > 0


def _assigns(node: "Node") -> bool:
    return node.type == "variable_assignment" and not (node.parent and node.parent.type == "command")


def _is_builtin(node: "Node") -> bool:
    commands = parse((node.text or b"").decode(errors="replace")).commands if node.type == "command" else ()
    return bool(commands and _BUILTINS.match(" ".join(commands[0].words).removeprefix("time ")))
