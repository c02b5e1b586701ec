"""Explains which part of a command line kept its git from writing in `.git`, and what to write instead."""

import re
from collections.abc import Iterator
from pathlib import Path

from rolltop.core import languages
from rolltop.core.text import one_line
from rolltop.workspace.git.commands import HARMLESS_VARIABLE, classify
from rolltop.workspace.shell_syntax import SimpleCommand, parse

_ENCLOSING = {
    "function_definition": "a shell function",
    **dict.fromkeys(("for_statement", "c_style_for_statement", "while_statement"), "a loop"),
}
_REMEDIES = {
    "rebase": " For a rebase, use `git commit --fixup`, then `GIT_SEQUENCE_EDITOR=: git rebase -i --autosquash`.",
    "hash-object": " To stage a part of a file, write a patch and use `git apply --cached`.",
}
_ELSEWHERE = r"""(?:\bcd|-C) +["']?(?:/tmp|\$)"""


def why_read_only(source: str, has_failed: bool) -> str:
    """Explains a read-only `.git`. It is empty unless git `has_failed`, or would do so unseen."""
    calls = list(_writing_git(source))
    if not (has_failed or _fails_unseen(source, [command for command, place in calls if place])):
        return ""
    if place := next((place for _, place in calls if place), ""):
        return f".git is read-only for git in {place}. Write the git commands out, one after the other."
    for command, _ in calls:
        git = classify(command.words[1:], Path())
        variables = [one.partition("=")[0] for one in command.variables if not HARMLESS_VARIABLE.fullmatch(one)]
        if variables or git.effect == "other":
            what = f"git with {variables[0]} set" if variables else f"`{one_line(command.text, 80)}`"
            remedy = _REMEDIES.get(git.subcommand, "")
            return f".git is read-only for {what}: only everyday git that names no program to run may write.{remedy}"
    if calls:
        return ".git is read-only in this command line. Run the git part as a command of its own, without variables."
    return ".git is read-only for scripts and other programs. Run git directly, as a command of its own."


def _fails_unseen(source: str, enclosed: list[SimpleCommand]) -> bool:
    """Whether git writes in a function or a loop, with nothing to show that it failed. `stash` never says so."""
    if not enclosed or re.search(_ELSEWHERE, source):
        return False
    return any("stash" in one.words for one in enclosed) or bool(re.search(r"(2|&)> ?/dev/null|/dev/null 2>&1", source))


def _writing_git(source: str) -> Iterator[tuple[SimpleCommand, str]]:
    """Yields each call of git that does more than look, with what encloses it. `"$@"` stands for a function's words."""
    everything = parse(source).commands
    pending = [(languages.parse(source, "shell").root_node, "", "")]
    while pending:
        node, place, function = pending.pop()
        if node.type == "function_definition":
            function = (node.named_children[0].text or b"").decode(errors="replace")
        commands = parse((node.text or b"").decode(errors="replace")).commands if node.type == "command" else ()
        for command in (one for one in commands[:1] if one.words[:1] == ("git",)):
            spellings = [command.words]
            if function and command.words[-1] == "$@":
                spellings = [command.words[:-1] + one.words[1:] for one in everything if one.words[:1] == (function,)]
            for words in spellings:
                if classify(words[1:], Path()).effect != "looks":
                    yield SimpleCommand(command.text, words, command.variables), place
        pending += ((child, place or _ENCLOSING.get(node.type, ""), function) for child in node.named_children[::-1])
