"""Reads `hooks.json` and a folder's `.claude/settings*.json`, and records which parts of the latter are trusted.

Everything here reads the disk or the store, so call it from a worker thread.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rolltop.agent.claude_format.hook_definitions import UserHook, parse_hooks
from rolltop.agent.claude_format.locations import settings_paths
from rolltop.agent.claude_format.rules import RuleError, is_for_generated, translate
from rolltop.core.approvals import FolderRules
from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.core.text import counted, one_line
from rolltop.core.tools import RuleStore
from rolltop.tools.mcp.config import loose_json
from rolltop.workspace.files.read_write import FileError, read_user_text
from rolltop.workspace.files.versions import file_version

KIND = "trust-settings:"
_MOST_FAULTS = 5
_VARIABLE = re.compile(
    r"(?!ANTHROPIC_|CLAUDE_CODE_|\w*_API_KEY$)[A-Za-z_]\w*", re.A
)  # not Claude Code's own, nor a key


class Grant(Record, frozen=True):
    """One file's hooks, allow rules or variables: what waits for trust. `lines` are what the user is shown of it."""

    title: str
    lines: tuple[str, ...]
    fingerprint: str
    trusted: bool

    @property
    def shown(self) -> list[str]:
        """The lines, with whatever could hide part of a command written out."""
        return ["".join(c if c.isprintable() else repr(c)[1:-1] for c in line) for line in self.lines]


@dataclass
class ClaudeSettings:
    """The hooks and rules in force. `scripts` are the folder's files that those hooks name, with their versions."""

    hooks: list[UserHook] = field(default_factory=list)
    scripts: dict[Path, str] = field(default_factory=dict)
    rules: FolderRules = field(default_factory=FolderRules)
    variables: dict[str, str] = field(default_factory=dict)
    grants: list[Grant] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def untrusted(self) -> list[Grant]:
        return [grant for grant in self.grants if not grant.trusted]


def read_settings(
    root: Path,
    rule_store: RuleStore,
    personal: Path | None = None,
    project_local: Path | None = None,
    legacy: str = "",
    claude_user: Path | None = None,
) -> ClaudeSettings:
    """Reads the `.claude/settings*.json` of a workspace, and the other files that are named.

    `personal` is `hooks.json`. `project_local` is the settings.local.json of a worktree's project, and counts as the
    workspace's own. `claude_user` is the user's own file for Claude Code. Like one above the workspace in its
    repository, it counts only for what it restricts.
    """
    reader = _Reader(root, rule_store.rules(str(root)), legacy)
    if personal and os.path.lexists(personal):
        reader.add_personal(personal)
    if claude_user:
        reader.add_claude_user_file(claude_user, has_hooks=bool(personal and os.path.lexists(personal)))
    if project_local:
        reader.add_folder_file(project_local, root)
    for path in reversed(settings_paths(root)):  # a local file can turn off the hooks of the shared one
        reader.add_folder_file(path, path.parent.parent)
    return reader.settings


def set_trust(rule_store: RuleStore, root: Path, grants: Iterable[Grant]) -> None:
    """Trusts these grants, as they were when they were read, and no others."""
    rule_store.replace(str(root), KIND, [grant.fingerprint for grant in grants])


class _Reader:
    def __init__(self, root: Path, stored: list[str], legacy: str) -> None:
        self.settings = ClaudeSettings()
        self._root, self._stored, self._legacy = root, stored, legacy
        self._hooks_off = False

    def add_personal(self, path: Path) -> None:
        document = self._load(path, str(path), "None of its hooks runs.")
        self.settings.hooks += self._hooks(document.get("hooks", document), str(path))

    def add_claude_user_file(self, path: Path, has_hooks: bool) -> None:
        document = self._load(path, str(path), "None of its rules holds.")
        self._add_restrictions(document, self._root, str(path))
        if document.get("hooks") and not has_hooks:
            advice = (
                "Its hooks do not run here. To run them, link or copy it to hooks.json in Rolltop's settings folder."
            )
            self._warn(str(path), [advice])

    def add_folder_file(self, path: Path, folder: Path) -> None:
        name = Path(os.path.relpath(folder / ".claude" / path.name, self._root)).as_posix()
        document = self._load(path, name, "None of its rules or hooks holds.")
        permissions = self._add_restrictions(document, folder, name)
        if folder == self._root:
            self._hooks_off = document.get("disableAllHooks") is True or self._hooks_off
            if not self._hooks_off:
                self._add_hooks(self._hooks(document.get("hooks") or {}, name), name)
            allow = tuple(rule for rule in self._rules(permissions, "allow", folder, name) if rule[:6] != "agent:")
            if allow and self._is_trusted(f"{counted(len(allow), 'allow rule')} in {name}", allow):
                self.settings.rules = replace(self.settings.rules, allow=self.settings.rules.allow + allow)
            self._add_variables(document.get("env"), name)

    def _add_restrictions(self, document: dict[str, Any], folder: Path, name: str) -> dict[str, Any]:
        """Adds a file's deny and ask rules, and returns its table of permissions."""
        permissions = document.get("permissions") or {}
        if not isinstance(permissions, dict):
            self._warn(name, ["`permissions` must hold the lists deny, ask and allow, so no rule holds."])
            return {}
        denied, ask = (self._rules(permissions, verb, folder, name) for verb in ("deny", "ask"))
        deny, generated = tuple(filterfalse(is_for_generated, denied)), tuple(filter(is_for_generated, denied))
        had = self.settings.rules
        self.settings.rules = FolderRules(had.deny + deny, had.ask + ask, had.allow, had.generated + generated)
        return permissions

    def _add_variables(self, table: object, name: str) -> None:
        """A variable can make any command run the folder's code, so these wait for trust too."""
        given = table.items() if isinstance(table, dict) else ()
        texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in given}
        variables = {key: value for key, value in texts.items() if _VARIABLE.fullmatch(key) and "\0" not in value}
        lines = tuple(f"{key}={value}" for key, value in variables.items())
        if lines and self._is_trusted(f"{counted(len(lines), 'variable')} in {name}", lines):
            self.settings.variables = variables | self.settings.variables  # the local file is read first

    def _add_hooks(self, hooks: list[UserHook], name: str) -> None:
        if not hooks:
            return
        from rolltop.agent.gate.hook_files import started_scripts

        paths = [path for hook in hooks for path in started_scripts(hook.command, self._root)]
        scripts = {path: file_version(path) or "" for path in paths}
        title = f"{counted(len(hooks), 'hook')} in {name}"
        if self._is_trusted(title, tuple(hook.line for hook in hooks), *scripts.values()):
            self.settings.hooks += hooks
            self.settings.scripts |= scripts

    def _is_trusted(self, title: str, lines: tuple[str, ...], *versions: str) -> bool:
        fingerprint = hashlib.sha256("\0".join((*lines, *versions)).encode()).hexdigest()[:32]
        self.settings.grants.append(Grant(title, lines, fingerprint, KIND + fingerprint in self._stored))
        return self.settings.grants[-1].trusted

    def _load(self, path: Path, name: str, outcome: str) -> dict[str, Any]:
        try:
            if isinstance(document := loose_json(read_user_text(path, self._legacy)), dict):
                return document
            raise RolltopError("It must hold a JSON object.")
        except RolltopError as error:
            self.settings.warnings.append(f"{name}{' ' if isinstance(error, FileError) else ': '}{error} {outcome}")
            return {}

    def _hooks(self, table: object, name: str) -> list[UserHook]:
        hooks, faults = parse_hooks(table)
        self._warn(name, faults[:_MOST_FAULTS])
        return hooks

    def _rules(self, permissions: dict[str, Any], verb: str, folder: Path, name: str) -> tuple[str, ...]:
        """An allow rule that is left out takes nothing from the user, so only the others are reported."""
        typed, rules, faults = permissions.get(verb) or [], [], []
        for rule in map(str, typed if isinstance(typed, list) else [typed]):
            try:
                rules += translate(rule, folder, self._root, restricts=verb != "allow")
            except RuleError as error:
                faults.append(f"{one_line(rule, 80)} ({error})")
        if faults and verb != "allow":
            self._warn(name, [f"These {verb} rules do not hold: {one_line('; '.join(faults), 2000)}."])
        return tuple(dict.fromkeys(rules))

    def _warn(self, name: str, sentences: list[str]) -> None:
        self.settings.warnings += [f"{name}: {' '.join(sentences)}"] * bool(sentences)
