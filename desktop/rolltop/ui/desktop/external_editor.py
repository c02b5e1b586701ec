"""Opens a file at a line in the user's editor."""

import shlex
import shutil
import sys
from pathlib import Path

from rolltop.core.errors import RolltopError
from rolltop.workspace.processes.supervisor import Supervisor

# The desktop's own "open" is never asked: a model names these files, and it would run some of them.
EDITORS = (
    "code -g {path}:{line}",
    "cursor -g {path}:{line}",
    "codium -g {path}:{line}",
    "zed {path}:{line}",
    "subl {path}:{line}",
    "idea --line {line} {path}",
    "pycharm --line {line} {path}",
    "kate --line {line} {path}",
    "gedit +{line} {path}",
    "gvim +{line} {path}",
    "gnome-text-editor {path}",
    "mousepad {path}",
    *{"darwin": ["open -t {path}"], "win32": ["notepad {path}"]}.get(sys.platform, []),
)


def editor_command(template: str, path: Path, line: int) -> list[str]:
    """Fills in an editor's command line. The path goes in after splitting, so it stays one word whatever it holds."""
    try:
        words = shlex.split(template.replace("\\", "/") if sys.platform == "win32" else template)
    except ValueError as error:
        raise RolltopError(f"The editor in Settings cannot be read: {error}.") from error
    words += [] if "{path}" in template else ["{path}"]
    return [word.replace("{line}", str(max(line, 1))).replace("{path}", str(path)) for word in words]


def usual_editor(folders: str | None) -> str:
    """Returns the command line of the first common editor in `folders`, which is a PATH, or ""."""
    return next((one for one in EDITORS if shutil.which(one.split()[0], path=folders)), "")


async def open_in_editor(supervisor: Supervisor, template: str, path: Path, line: int = 1) -> None:
    if not path.exists():
        raise RolltopError(f"{path} does not exist. It may have been moved or deleted.")
    folders = (await supervisor.environment()).get("PATH")
    template = template.strip() or usual_editor(folders)
    if not template:
        raise RolltopError(f"No editor was found to open {path}. Name yours in Settings, under Appearance.")
    await supervisor.open_detached(editor_command(template, path.absolute(), line))
