"""Starts the system's terminal in a folder."""

import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from rolltop.core.errors import RolltopError
from rolltop.workspace.processes.supervisor import Supervisor

# Each also gets the folder as its own. Those that hand over to a running instance must be told of it as well.
FOLDER_OPTIONS = {
    "xdg-terminal-exec": "",
    "x-terminal-emulator": "",
    "ptyxis": "--new-window --working-directory={folder}",
    "gnome-terminal": "--working-directory={folder}",
    "kgx": "--working-directory={folder}",
    "konsole": "--workdir {folder}",
    "xfce4-terminal": "--working-directory={folder}",
    "ghostty": "--working-directory={folder}",
    "wezterm": "start --cwd {folder}",
    "kitty": "",
    "alacritty": "",
    "foot": "",
    "mate-terminal": "--working-directory={folder}",
    "tilix": "--working-directory={folder}",
    "lxterminal": "--working-directory={folder}",
    "qterminal": "",
    "xterm": "",
}


def terminal_command(template: str, folder: Path, env: Mapping[str, str], platform: str = sys.platform) -> list[str]:
    """Returns the terminal that the settings name, else `$TERMINAL`, else the system's usual one."""
    if not (template := template.strip()):
        template = _usual(env, platform)
    try:
        words = shlex.split(template.replace("\\", "/") if platform == "win32" else template)
    except ValueError as error:
        raise RolltopError(f"The terminal in Settings cannot be read: {error}.") from error
    if len(words) == 1:
        words += FOLDER_OPTIONS.get(Path(words[0]).name, "").split()
    return [word.replace("{folder}", str(folder)) for word in words]


def _usual(env: Mapping[str, str], platform: str) -> str:
    if platform == "darwin":
        return "open -a Terminal {folder}"
    if platform == "win32":  # both would read marks in the folder's name as their own syntax, so neither is given it
        return "wt -d ." if shutil.which("wt", path=env.get("PATH")) else "cmd /c start cmd"
    for name in filter(None, [env.get("TERMINAL", "").strip(), *FOLDER_OPTIONS]):
        if shutil.which(name.split()[0], path=env.get("PATH")):
            return name
    raise RolltopError("No terminal was found. Name yours in Settings.")


async def open_terminal(supervisor: Supervisor, template: str, folder: Path) -> None:
    if not folder.is_dir():
        raise RolltopError(f"{folder} does not exist. It may have been moved or deleted.")
    await supervisor.open_detached(terminal_command(template, folder, await supervisor.environment()), folder)
