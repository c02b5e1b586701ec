"""The dialogs that ask whether to trust a folder's own MCP servers, and its hooks and allow rules."""

import asyncio
from pathlib import Path

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from rolltop.agent.claude_format.settings_files import read_settings, set_trust
from rolltop.agent.mcp.registry import McpRegistry
from rolltop.core.errors import RolltopError
from rolltop.core.tools import RuleStore
from rolltop.ui.widgets.controls import label
from rolltop.ui.widgets.dialogs import ConfirmDialog, accepted
from rolltop.ui.widgets.layouts import column, framed
from rolltop.ui.widgets.theme import Theme

WIDTH = 680
SERVER_STAKES = (
    "Its .mcp.json runs or reaches these with all of your rights, outside the sandbox. "
    "The trust ends when an entry changes."
)
SETTINGS_STAKES = (
    "Hooks run with all of your rights, outside the sandbox, and allow rules let the model act unasked. "
    "The trust ends when they change."
)


async def confirm_listing(theme: Theme, parent: QWidget, title: str, stakes: str, text: str, verb: str) -> bool:
    """Shows what is at stake above the exact `text`. Enter cancels."""
    listing = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
    listing.setPlainText(text)
    listing.setAccessibleName("What the folder would run")
    listing.setProperty("look", "log")
    listing.setFont(theme.mono)
    listing.document().setDocumentMargin(8)
    listing.setMinimumHeight(130 if len(text) < 200 else 240)
    body = framed(column(label(stakes, "dim", wrap=True), listing, gap=10))
    dialog = ConfirmDialog(parent, title, body, verb, loses=True)
    dialog.resize(WIDTH, dialog.heightForWidth(WIDTH))
    return await accepted(dialog)


async def ask_server_trust(theme: Theme, parent: QWidget, servers: McpRegistry, root: Path | None) -> None:
    """Asks whether to trust a folder's servers. It trusts the ones shown, even if the file has changed meanwhile."""
    configured = await servers.for_folder(root)
    if not (root and configured.fingerprint):
        raise RolltopError(
            " ".join(configured.faults) or "There is no .mcp.json with servers here, so nothing needs trust."
        )
    own = (f"{server.name}: {server.config.details}" for server in configured.servers if server.origin == "project")
    if await confirm_listing(
        theme, parent, f"Trust the servers in “{root.name}”?", SERVER_STAKES, "\n\n".join(own), "Trust"
    ):
        await servers.trust(root, configured.fingerprint)


async def ask_settings_trust(
    theme: Theme, parent: QWidget, rule_store: RuleStore, root: Path, may_revoke: bool
) -> bool:
    """Asks about a folder's hooks and allow rules, and trusts those shown. Returns whether the folder has any."""
    settings = await asyncio.to_thread(read_settings, root, rule_store)
    text = "\n\n".join(
        "\n".join([grant.title, *(f"• {line}" for line in grant.shown)])
        for grant in settings.untrusted or settings.grants
    )
    if settings.untrusted:
        if await confirm_listing(
            theme, parent, f"Trust the settings in “{root.name}”?", SETTINGS_STAKES, text, "Trust"
        ):
            await asyncio.to_thread(set_trust, rule_store, root, settings.grants)
    elif settings.grants and may_revoke:
        title = f"The settings in “{root.name}” are trusted"
        if await confirm_listing(theme, parent, title, SETTINGS_STAKES, text, "Stop trusting"):
            await asyncio.to_thread(set_trust, rule_store, root, ())
    return bool(settings.grants)
