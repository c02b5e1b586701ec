"""The dialog that asks whether to trust a folder's own MCP servers."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from rolltop.core.errors import RolltopError
from rolltop.ui.setup.trust_dialog import confirm_listing
from rolltop.ui.widgets.theme import Theme

if TYPE_CHECKING:
    from rolltop.agent.mcp.registry import McpRegistry

STAKES = (
    "Its .mcp.json runs or reaches these with all of your rights, outside the sandbox. "
    "The trust ends when an entry changes."
)


async def ask_trust(theme: Theme, parent: QWidget, servers: McpRegistry, root: Path | None) -> None:
    """Asks whether to trust a folder's servers. It trusts the ones shown, even if the file has changed meanwhile."""
    lineup = await servers.for_folder(root)
    if not (root and lineup.fingerprint):
        raise RolltopError(
            " ".join(lineup.faults) or "There is no .mcp.json with servers here, so nothing needs trust."
        )
    own = (f"{server.name}: {server.config.details}" for server in lineup.servers if server.origin == "project")
    if await confirm_listing(theme, parent, f"Trust the servers in “{root.name}”?", STAKES, "\n\n".join(own), "Trust"):
        await servers.trust(root, lineup.fingerprint)
