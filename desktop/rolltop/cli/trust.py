"""`rolltop trust [FOLDER]`: lets a folder's own MCP servers, hooks and allow rules count, or revokes that."""

import argparse
import sys
from pathlib import Path

from rolltop.agent.claude_format.settings_files import ClaudeSettings, read_settings, set_trust
from rolltop.agent.mcp.registry import FolderServers
from rolltop.cli.app_protocol import AppProtocol
from rolltop.cli.options import unattended_sessions
from rolltop.cli.terminal import print_error, print_row
from rolltop.core.errors import RolltopError
from rolltop.workspace.root import resolve_workspace


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="FOLDER", help="default: this one")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.add_argument("--revoke", action="store_true", help="take the trust back")


async def run(arguments: argparse.Namespace, app: AppProtocol) -> int:
    async with unattended_sessions(app) as open_sessions:
        root, services = resolve_workspace(arguments.folder), open_sessions.services
        configured, settings = FolderServers(), ClaudeSettings()
        if not arguments.revoke:
            configured, settings = await services.servers.for_folder(root), read_settings(root, services.store.rules)
            _confirm(configured, settings, root, arguments.yes)
        await services.servers.trust(root, configured.fingerprint)
        set_trust(services.store.rules, root, settings.grants)
    state = "off" if arguments.revoke else "trusted until they change"
    print(f"The servers, hooks and allow rules of {root} are {state}.")
    return 0


def _confirm(configured: FolderServers, settings: ClaudeSettings, root: Path, yes: bool) -> None:
    faults = [*configured.faults, *settings.warnings]
    if not (configured.fingerprint or settings.grants):
        raise RolltopError(" ".join(faults) or f"{root} has no servers, hooks or allow rules, so nothing needs trust.")
    for fault in faults:
        print_error(fault)
    for server in configured.servers:
        if server.origin == "project":
            print_row(server.name, server.config.details)
    for grant in settings.grants:
        print(grant.title, *grant.shown, sep="\n  ")
    question = "These run with all of your rights, outside the sandbox. Trust them? [y/N] "
    if not yes and not (sys.stdin.isatty() and input(question).strip().lower() in ("y", "yes")):
        raise RolltopError("Nothing was trusted. Answer y on a terminal, or pass --yes.")
