"""The plan, MCP servers, and sessions on their way in or out."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING

from rolltop.core.commands import ApprovePlan
from rolltop.ui.commands.registry import Command
from rolltop.ui.navigator import folder_of

if TYPE_CHECKING:
    from rolltop.ui.workbench import Workbench

SERVERS_PAGE = "MCP servers"


def approve(bench: Workbench) -> None:
    if bench.submissions.can_run():
        bench.session.tell(ApprovePlan())


def show_servers(bench: Workbench) -> None:
    bench.commands.run("settings")
    bench.settings_dialog.turn_to(SERVERS_PAGE)


async def trust(bench: Workbench) -> None:
    from rolltop.ui.settings.trust import ask_trust

    await ask_trust(bench.theme, bench.frame, bench.desk.services.servers, folder_of(bench.session))
    bench.signs.clear()


def _transfers() -> ModuleType:
    from rolltop.ui import transfers

    return transfers


COMMANDS = (
    Command("approve", "Approve the plan", approve, "Model", "Ctrl+Alt+Return"),
    Command("servers", "MCP servers…", show_servers, "Model", "F7"),
    Command("trust", "Trust this folder's MCP servers…", trust, "Model", "Shift+F7"),
    Command("import", "Import from other agents…", lambda b: _transfers().import_found(b), "File", "Ctrl+Alt+I"),
    Command("import-file", "Import from files…", lambda b: _transfers().import_files(b), "File", "Ctrl+Alt+O"),
    Command("settle", "Move an imported session…", lambda b: _transfers().settle(b), "Session", "Ctrl+Alt+M"),
    Command(
        "export", "Export the session…", lambda b, typed: _transfers().export(b, typed), "File", "Ctrl+S", "format"
    ),
    Command("backup", "Back up all sessions…", lambda bench: _transfers().backup(bench), "File", "Ctrl+Alt+B"),
)
