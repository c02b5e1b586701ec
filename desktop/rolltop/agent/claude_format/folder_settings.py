"""Keeps a workspace's hooks and its folder's rules up to date. With no file of them, their reader is not imported."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rolltop.agent.claude_format.locations import personal_settings_path, settings_paths
from rolltop.core.approvals import FolderRules
from rolltop.core.settings import Settings
from rolltop.core.tools import RuleStore
from rolltop.workspace.workspace import Workspace

if TYPE_CHECKING:
    from rolltop.agent.claude_format.settings_files import ClaudeSettings

UNTRUSTED = "These are off until you trust this folder, with /trust or `rolltop trust`: {}."
_NO_RULES = FolderRules()


class FolderSettings:
    """Gives the workspace its rules, variables and hook scripts. The files are read on first use and by `refresh`."""

    def __init__(self, workspace: Workspace, rule_store: RuleStore, settings: Callable[[], Settings]) -> None:
        self._workspace, self._rule_store, self._settings = workspace, rule_store, settings
        workspace.folder_rules = lambda: self.current.rules if self.current else _NO_RULES
        workspace.hook_scripts = lambda: self.current.scripts if self.current else {}
        workspace.folder_variables = lambda: self.current.variables if self.current else {}

    @cached_property
    def current(self) -> "ClaudeSettings | None":
        return self._read()

    def refresh(self) -> None:
        """Reads the files again. Call it from a worker thread."""
        self.current = self._read()

    def warnings(self) -> list[str]:
        if not self.current:
            return []
        waiting = ", ".join(grant.title for grant in self.current.untrusted)
        return [*self.current.warnings, *[UNTRUSTED.format(waiting)] * bool(waiting)]

    def _read(self) -> "ClaudeSettings | None":
        root, personal = self._workspace.root, self._workspace.home.hooks
        project_local = self._projects_local_file()
        claude_user = personal_settings_path() if self._settings().extensions.other_agents else None
        if not (os.path.lexists(personal) or project_local or claude_user or settings_paths(root)):
            return None
        from rolltop.agent.claude_format.settings_files import read_settings

        legacy = self._workspace.settings.legacy_encoding
        return read_settings(root, self._rule_store, personal, project_local, legacy, claude_user)

    def _projects_local_file(self) -> Path | None:
        """A worktree lacks settings.local.json, which git ignores, so its project's counts there."""
        root, home, name = self._workspace.root, self._workspace.home, ".claude/settings.local.json"
        if not root.is_relative_to(os.path.realpath(home.data)) or os.path.lexists(root / name):
            return None
        from rolltop.workspace.worktrees.records import project_of

        return path if os.path.lexists(path := Path(project_of(home, str(root)), name)) else None
