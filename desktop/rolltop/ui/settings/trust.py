"""The question whether a folder's own MCP servers may run."""

from pathlib import Path

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from rolltop.agent.extensions.servers import Servers
from rolltop.core.errors import RolltopError
from rolltop.ui.controls import column, framed, label
from rolltop.ui.dialogs import Question, accepted
from rolltop.ui.theme import Theme

STAKES = (
    "Its .mcp.json runs or reaches these with all of your rights, outside the sandbox. "
    "The trust ends when an entry changes."
)


async def ask_trust(theme: Theme, parent: QWidget, servers: Servers, root: Path | None) -> None:
    """What is trusted is what was shown, whatever the file says by the time of the answer."""
    lineup = await servers.for_folder(root)
    if not (root and lineup.fingerprint):
        raise RolltopError(
            " ".join(lineup.faults) or "There is no .mcp.json with servers here, so nothing needs trust."
        )
    own = (f"{server.name}: {server.config.details}" for server in lineup.servers if server.origin == "project")
    listing = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
    listing.setPlainText("\n\n".join(own))
    listing.setAccessibleName("The folder's servers")
    listing.setProperty("look", "log")
    listing.setFont(theme.mono)
    listing.document().setDocumentMargin(8)
    listing.setFixedSize(520, 130)
    body = framed(column(label(STAKES, "dim", wrap=True), listing, gap=10))
    if await accepted(Question(parent, f"Trust the servers in “{root.name}”?", body, "Trust", loses=True)):
        await servers.trust(root, lineup.fingerprint)
