"""Matches the allow and deny rules against paths, commands and hosts."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from rolltop.agent.gate.words import spellings
from rolltop.core.approvals import matches, patterns_of
from rolltop.workspace.denied import PROTECTED_NAMES
from rolltop.workspace.secrets.file_kinds import is_secret
from rolltop.workspace.shell_syntax import ShellScript, SimpleCommand

# These only pass on what is piped into them: they are given no file.
_FILTER = re.compile(
    r"(head|tail)( -\d+| -[nc] ?\+?\d+)?|wc( -[lwc]+)?|cat|sort( -[rnuh]+)*|uniq( -c)?"
    r"""|grep( -[viEFcnw]+| -[ABCm] ?\d+)* (\w[\w.:-]*|'[^'-][^']*'|"[^"$`-][^"$`]*")"""
)


class Rules:
    """A list of rules, which either all allow or all deny."""

    def __init__(self, rules: Iterable[str]) -> None:
        self._rules = list(rules)

    def patterns(self, *kinds: str) -> list[str]:
        return patterns_of(self._rules, *kinds)

    def find(self, kind: str, *subjects: str) -> str:
        """Returns the first rule of a kind that matches one of the subjects, or ""."""
        found = (p for p in self.patterns(kind) if any(matches(p, subject) for subject in subjects))
        return next((f"{kind}:{pattern}" for pattern in found), "")

    def find_host(self, name: str, port: int, wildcards: bool = True) -> str:
        """Returns the rule for a host, with or without its port. `wildcards` admits patterns that start with `*`."""
        subjects = (name, f"{name}:{port}", f"[{name}]", f"[{name}]:{port}")
        rules = (f"host:{p.lower().rstrip('.')}" for p in self.patterns("host") if wildcards or not p.startswith("*"))
        return Rules(rules).find("host", *subjects)

    def find_in_script(self, kind: str, script: ShellScript) -> str:
        """Returns a rule that matches any command of a script, however deep it is and whatever runs it."""
        return self.find(kind, script.source.strip(), *spellings(script)) if self.patterns(kind) else ""

    def allow_path(self, kind: str, label: str, guarded: bool) -> bool:
        """Whether a rule allows a path. Relative patterns hold only in the workspace; a guarded file must be named."""
        patterns = (os.path.expanduser(pattern) for pattern in self.patterns(kind))  # noqa: PTH111 (never raises)
        return any(
            Path(pattern).is_absolute() == Path(label).is_absolute()
            and (matches(pattern, label) or pattern == label.rstrip("/") + "/*")
            and (not guarded or pattern == label or _names_guarded(pattern))
            for pattern in patterns
        )

    def allow_any(self, *kinds: str) -> bool:
        return "*" in self.patterns(*kinds)

    def allow_named(self, kinds: Sequence[str], script: ShellScript, commands: Sequence[SimpleCommand]) -> bool:
        """Whether rules other than `*` allow these commands of a script. One that is not plain needs its exact text."""
        patterns = [pattern for pattern in self.patterns(*kinds) if pattern != "*"]
        if script.source.strip() in patterns:
            return True
        return script.plain and all(any(matches(p, command.text) for p in patterns) for command in commands)


def is_filter(command: SimpleCommand) -> bool:
    """Whether a command is one like `tail -5`, which needs no rule of its own beside a command that has one."""
    return bool(_FILTER.fullmatch(command.text))


def _names_guarded(pattern: str) -> bool:
    stem = Path(pattern.partition("*")[0])
    return is_secret(stem) or not set(PROTECTED_NAMES).isdisjoint(stem.parts)
