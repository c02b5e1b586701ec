"""Finds a workspace's `.claude/settings*.json`. It is apart from their reader, which most sessions never import."""

import os
from pathlib import Path

from rolltop.workspace.sandbox.layout import project_folders, user_home


def personal_settings_path() -> Path | None:
    """The user's own settings for Claude Code, if there are any."""
    return path if os.path.lexists(path := user_home() / ".claude" / "settings.json") else None


def settings_paths(root: Path) -> list[Path]:
    """The files that exist, from the workspace up to the top of its repository. Call it from a worker thread."""
    folders = [folder for folder in project_folders(root) if folder != user_home()]  # those are no project's
    paths = (folder / ".claude" / name for folder in folders for name in ("settings.json", "settings.local.json"))
    return [path for path in paths if os.path.lexists(path)]
