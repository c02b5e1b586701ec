"""`rolltop servers`: lists, checks, adds or removes MCP servers, turns them on or off, and signs in to them."""

import argparse
import asyncio
import sys
import threading
from collections.abc import Coroutine

from rolltop.agent.mcp.registry import FolderServers, McpRegistry
from rolltop.cli.app_protocol import AppProtocol
from rolltop.cli.options import add_workspace_flag, load_settings
from rolltop.cli.stdin import piped_text
from rolltop.cli.terminal import print_error, print_row
from rolltop.core.egress import Sender, sending_for
from rolltop.core.errors import RolltopError, UsageError
from rolltop.core.text import counted, first_few
from rolltop.workspace.root import resolve_workspace

ACTIONS = ("list", "check", "add", "remove", "on", "off", "login", "logout")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action", nargs="?", choices=ACTIONS, help="check starts each one; on and off take NAME/TOOL too"
    )
    parser.add_argument("value", nargs="?", default="", metavar="JSON|NAME", help="add also reads what is piped in")
    parser.add_argument("--no-browser", action="store_true", help="for login: only print the address to open")
    add_workspace_flag(parser)
    parser.epilog = "A line a server: name, origin, state, tools and what it runs, separated by tabs."


def run(arguments: argparse.Namespace, app: AppProtocol) -> Coroutine[None, None, int]:
    load_settings(app)
    if arguments.action == "add" and not arguments.value:
        arguments.value = piped_text(app.settings.current.safety.legacy_encoding)
    if arguments.action not in (None, "list", "check") and not arguments.value:
        raise UsageError("Say which server: `add` takes its JSON, and the others its name.")
    return _act(arguments, app)


async def _act(arguments: argparse.Namespace, app: AppProtocol) -> int:
    root, open_sessions = resolve_workspace(arguments.workspace), app.open_sessions(attended=False)
    servers = open_sessions.services.servers
    try:
        if arguments.action == "add":
            await servers.add(arguments.value)
        elif arguments.action == "remove":
            if all(server.name != arguments.value for server in (await servers.for_folder(None)).servers):
                raise RolltopError(f"There is no server {arguments.value!r} in {servers.file}.")
            await servers.remove(arguments.value)
        with sending_for(Sender(workspace=str(root))):
            if arguments.action in ("on", "off", "login", "logout"):
                await _change(arguments, servers, await servers.for_folder(root))
            configured = await servers.for_folder(root)
            if arguments.action == "check":
                await asyncio.gather(*(server.listed() for server in configured.usable), return_exceptions=True)
        return _report(configured)
    finally:
        await open_sessions.aclose()


async def _change(arguments: argparse.Namespace, servers: McpRegistry, configured: FolderServers) -> None:
    name, _, tool = arguments.value.partition("/")
    server = next((one for one in (*configured.usable, *configured.servers) if one.name == name), None)
    if server is None or (tool and arguments.action in ("login", "logout")):
        raise RolltopError(f"There is no server {arguments.value!r}. `rolltop servers` lists them.")
    if arguments.action == "login":
        await server.sign_in(lambda url: _show(url, not arguments.no_browser))
        await server.listed()
    elif arguments.action == "logout":
        await server.sign_out()
    else:
        if tool and arguments.action == "off" and "*" not in tool:
            names = [one.name for one in (server.catalog or await server.listed()).tools]
            if tool not in names:
                raise RolltopError(f"{name} has no tool {tool!r}. It has: {first_few(names, 50)}.")
        await servers.set_enabled(server, arguments.action == "on", tool)


def _show(url: str, in_browser: bool) -> None:
    import webbrowser

    print(f"To sign in, open this in a browser on this machine: {url}", file=sys.stderr, flush=True)
    if in_browser:  # some browsers hold the call until they close
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _report(configured: FolderServers) -> int:
    for server in configured.servers:
        tools = counted(len(server.catalog.tools), "tool") if server.catalog else "not yet run"
        tools += f", {len(server.tools_off)} off" * bool(server.tools_off)
        print_row(server.name, server.origin, server.state, tools, server.config.target)
    faults = [*configured.faults, *(f"{server.name}: {server.fault}" for server in configured.servers if server.fault)]
    for line in (*configured.warnings, *faults):
        print_error(line)
    return int(bool(faults))
