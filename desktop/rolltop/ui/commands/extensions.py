"""The plan and MCP servers."""

from __future__ import annotations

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


COMMANDS = (
    Command("approve", "Approve the plan", approve, "Model", "Ctrl+Alt+Return"),
    Command("servers", "MCP servers…", show_servers, "Model", "F7"),
    Command("trust", "Trust this folder's MCP servers…", trust, "Model", "Shift+F7"),
)
