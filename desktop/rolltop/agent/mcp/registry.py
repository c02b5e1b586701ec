"""The registry of MCP servers in this process: the user's own and those of each folder. Sessions share them."""

import asyncio
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rolltop.agent.mcp import trust as mcp_trust
from rolltop.core.approvals import matches
from rolltop.core.egress import Web
from rolltop.core.errors import RolltopError
from rolltop.core.home import Home
from rolltop.core.record import Record
from rolltop.core.tools import RuleStore
from rolltop.providers.saved_secrets import SavedSecrets
from rolltop.store.settings_file import SettingsFile
from rolltop.tools.mcp.config import ServerConfig, ServerFile, loose_json, parse_servers, server_name, table_of
from rolltop.tools.mcp.connector import McpServices, ServerOrigin
from rolltop.tools.mcp.server import McpServer
from rolltop.tools.mcp.tool import PROJECT_FILE
from rolltop.workspace.files import read_write
from rolltop.workspace.files.read_write import read_user_text
from rolltop.workspace.processes.environment import without_keys
from rolltop.workspace.processes.supervisor import Supervisor

_Key = tuple[str, str, ServerOrigin, bool]


class FolderServers(Record, frozen=True):
    """The MCP servers for one folder. `fingerprint` identifies the folder's own, for trusting them."""

    servers: tuple[McpServer, ...] = ()
    faults: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    fingerprint: str = ""

    @property
    def usable(self) -> list[McpServer]:
        return [server for server in self.servers if server.usable]

    @property
    def untrusted(self) -> list[McpServer]:
        return [server for server in self.servers if server.state == "untrusted"]


class McpRegistry:
    """Loads, trusts, adds and removes MCP servers. `listeners` hear of any change in a server or in the list."""

    def __init__(
        self, home: Home, settings: SettingsFile, rule_store: RuleStore, supervisor: Supervisor, web: Web
    ) -> None:
        self.file = home.servers
        self.listeners: list[Callable[[], None]] = []
        self.from_editor: dict[Path | None, dict[str, ServerConfig]] = {}  # by an editor, for its folder
        self._home, self._settings, self._rule_store, self._supervisor = home, settings, rule_store, supervisor
        self._around = McpServices(
            supervisor,
            web,
            home.data / "cache" / "mcp",
            SavedSecrets(home.config / "mcp-tokens.json"),
            self._variables,
            lambda: settings.current.extensions,
            self._changed,
        )
        self._servers: dict[_Key, McpServer] = {}
        self._by_folder: dict[Path | None, FolderServers] = {}
        self._order = asyncio.Lock()

    async def for_folder(self, root: Path | None) -> FolderServers:
        """Rereads the configuration files. Starts nothing, and stops servers that are no longer listed or trusted."""
        async with self._order:
            self._by_folder[root] = configured = await asyncio.to_thread(self._read, root)
            listed = {server for configured in self._by_folder.values() for server in configured.servers}
            for key in [key for key, server in self._servers.items() if server not in listed]:
                await self._servers.pop(key).retire()
            for server in [server for server in listed if server.state == "off"]:
                await server.stop()
            return configured

    async def trust(self, root: Path, fingerprint: str) -> FolderServers:
        """Trusts a folder's servers by the fingerprint that the user was shown. An empty one revokes the trust."""
        await asyncio.to_thread(mcp_trust.set_trust, self._rule_store, root, fingerprint)
        self._changed()
        return await self.for_folder(root)

    async def add(self, pasted: str, replacing: str = "") -> list[str]:
        """Saves pasted servers as the user's own, in place of any of the same name. Returns their names.

        `replacing` names an entry that was edited. If it was renamed, what was turned off stays off.
        """
        declared = parse_servers(pasted)
        if declared.faults or not declared.servers:
            raise RolltopError(" ".join(declared.faults) or "There is no server in it.")
        added = {server_name(name): fields for name, fields in table_of(loose_json(pasted)).items()}
        if replacing and replacing not in added:
            old = [one for one in self._off if one.partition("/")[0] == replacing]
            await self._save_off([next(iter(added)) + one.removeprefix(replacing) for one in old])
        await self._rewrite(({replacing: None} if replacing else {}) | added)
        return list(declared.servers)

    async def remove(self, name: str) -> None:
        """Removes one of the user's own servers, and its sign-in unless another entry has the same address."""
        removed = [server for server in (await self.for_folder(None)).servers if server.name == name]
        await self._rewrite({name: None})
        for server in removed:
            if all(one.config.url != server.config.url for one in self._servers.values()):
                with suppress(RolltopError):  # the entry is gone, whatever the keyring says
                    if await server.signed_in():
                        await server.sign_out()

    async def entry(self, name: str) -> str:
        """Returns one of the user's own servers as JSON to edit, with its variables not filled in."""
        text = await asyncio.to_thread(read_user_text, self.file, self._settings.current.safety.legacy_encoding)
        for typed, fields in table_of(loose_json(text)).items():
            if server_name(typed) == name:
                return json.dumps({name: fields}, indent=2, ensure_ascii=False)
        raise RolltopError(f"There is no server {name!r} in {self.file}.")

    async def set_enabled(self, server: McpServer, on: bool, tool: str = "") -> None:
        """Turns a server or one of its tools on or off, in the settings. A running turn follows at its next step."""
        name = f"{server.name}/{tool}" if tool else server.name
        await self._save_off([] if on else [name], without=name)
        await self._reread()
        if on and (broader := next((one for one in self._off if matches(one, name)), "")):
            raise RolltopError(f"{name} stays off, since extensions.mcp_off in the settings has {broader!r}.")
        if on and not tool and server.config.disabled:
            await self._enable_entry(server)

    async def aclose(self) -> None:
        await asyncio.gather(*(server.retire() for server in self._servers.values()))

    @property
    def _off(self) -> tuple[str, ...]:
        return self._settings.current.extensions.mcp_off

    async def _save_off(self, added: list[str], without: str = "") -> None:
        def save() -> None:
            self._settings.load()  # another process may have added to the list
            names = [one for one in self._off if one not in (without, *added)] + added
            if tuple(names) != self._off:
                self._settings.save({"extensions.mcp_off": names or None})

        async with self._order:
            await asyncio.to_thread(save)

    async def _enable_entry(self, server: McpServer) -> None:
        if server.origin == "project":
            raise RolltopError(f"{server.name} is disabled in the folder's {PROJECT_FILE}. Change it there.")
        fields = json.loads(await self.entry(server.name))[server.name]
        kept = {key: value for key, value in fields.items() if key.strip().lower() not in ("disabled", "enabled")}
        await self._rewrite({server.name: kept})

    def _read(self, root: Path | None) -> FolderServers:
        # In the workspace, `npx` or `python -m` would run an untrusted project's code.
        own = self._declared(self.file, Path.home(), root)
        folder = self._declared(root / PROJECT_FILE, root, root) if root else ServerFile()
        fingerprint = mcp_trust.fingerprint(folder.servers, root) if root and folder.servers else ""
        trusted = bool(root and fingerprint and mcp_trust.is_trusted(self._rule_store, root, fingerprint))
        kept = {name: config for name, config in own.servers.items() if not (trusted and name in folder.servers)}
        kept = {
            name: config for name, config in self.from_editor.get(root, {}).items() if name not in folder.servers
        } | kept
        servers = [self._server(name, config, "project", trusted) for name, config in folder.servers.items()]
        servers += [self._server(name, config, "personal", True) for name, config in kept.items()]
        return FolderServers(tuple(servers), own.faults + folder.faults, own.warnings + folder.warnings, fingerprint)

    def _declared(self, path: Path, cwd: Path, root: Path | None) -> ServerFile:
        if not os.path.lexists(path):
            return ServerFile()
        try:
            declared = parse_servers(read_user_text(path, self._settings.current.safety.legacy_encoding))
        except RolltopError as error:
            return ServerFile(faults=(f"{path}{' ' if isinstance(error, read_write.FileError) else ': '}{error}",))
        known = dict.fromkeys(("workspaceFolder", "CLAUDE_PROJECT_DIR"), str(root)) if root else {}
        filled = {name: config.expanded(known, strict_variables=False) for name, config in declared.servers.items()}
        return ServerFile(
            {name: replace(config, cwd=str(cwd / os.path.expanduser(config.cwd))) for name, config in filled.items()},  # noqa: PTH111
            tuple(f"{path}: {fault}" for fault in declared.faults),
            tuple(f"{path}: {warning}" for warning in declared.warnings),
        )

    def _server(self, name: str, config: ServerConfig, origin: ServerOrigin, trusted: bool) -> McpServer:
        key = name, config.digest, origin, trusted
        if key not in self._servers:
            self._servers[key] = McpServer(name, config, origin, trusted, self._around)
        return self._servers[key]

    async def _variables(self, origin: ServerOrigin) -> dict[str, str]:
        """Returns the variables that a config may use. A project's gets an API key only if the settings name it."""
        login = await self._supervisor.login_environment()
        kept = {name: login[name] for name in self._settings.current.safety.keep_variables if name in login}
        return login if origin == "personal" else without_keys(login) | kept

    async def _rewrite(self, changes: dict[str, Any]) -> None:
        try:
            await asyncio.to_thread(self._save, changes)
        except (read_write.FileError, OSError) as error:
            raise RolltopError(f"Nothing was saved: {self.file} {error}") from None
        await self._reread()

    async def _reread(self) -> None:
        for root in list(self._by_folder):
            await self.for_folder(root)
        self._changed()

    def _save(self, changes: dict[str, Any]) -> None:
        path = Path(os.path.realpath(self.file))
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(0o600)  # it may hold tokens
        before = read_write.load(path)
        try:
            document = json.loads(before) if before and before.strip() else {"mcpServers": {}}
        except ValueError as error:
            raise read_write.FileError(f"has comments or a fault ({error}), so change it in an editor.") from None
        table = table_of(document)
        for name in [name for name in table if server_name(name) in changes]:
            del table[name]
        table |= {name: fields for name, fields in changes.items() if fields is not None}
        text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
        read_write.save(path, text.encode(), before, self._home.rescue)

    def _changed(self) -> None:
        for listener in tuple(self.listeners):
            listener()
