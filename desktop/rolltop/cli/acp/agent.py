"""Handles an editor's ACP requests: creates, loads, lists, prompts and closes sessions."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from acp import PROTOCOL_VERSION, Client, RequestError, schema

from rolltop.agent.open_sessions import OpenSessions
from rolltop.agent.session import Session
from rolltop.cli.acp.session import AcpSession
from rolltop.cli.terminal import timestamp
from rolltop.core.approvals import MODES
from rolltop.core.commands import SetMode, SetModel
from rolltop.core.errors import RolltopError
from rolltop.tools.mcp.config import ServerConfig, server_name
from rolltop.workspace.root import resolve_workspace

STEER = "rolltop/steer"
INVALID_PARAMS, INTERNAL_ERROR = -32602, -32603
PAGE_SIZE = 100


@contextmanager
def _as_request_error(code: int = INVALID_PARAMS) -> Iterator[None]:
    try:
        yield
    except RolltopError as error:
        raise RequestError(code, str(error)) from error


class AcpAgent:
    def __init__(self, open_sessions: OpenSessions) -> None:
        self._open_sessions = open_sessions
        self._sessions: dict[str, AcpSession] = {}
        self._forms: schema.ElicitationCapabilities | None = None
        self._announcing: set[asyncio.Task[None]] = set()

    def on_connect(self, conn: Client) -> None:
        self._client = conn

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        self._forms = client_capabilities.elicitation if client_capabilities else None
        sessions = schema.SessionCapabilities(
            list=schema.SessionListCapabilities(),
            resume=schema.SessionResumeCapabilities(),
            close=schema.SessionCloseCapabilities(),
        )
        capabilities = schema.AgentCapabilities(
            load_session=True,
            prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
            mcp_capabilities=schema.McpCapabilities(http=True),
            session_capabilities=sessions,
            field_meta={"rolltop": {"steer": True}},
        )
        about = schema.Implementation(name="rolltop", title="Rolltop", version=version("rolltop"))
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION, agent_capabilities=capabilities, auth_methods=[], agent_info=about
        )

    async def new_session(self, cwd: str, mcp_servers: Any = None, **_: Any) -> schema.NewSessionResponse:
        with _as_request_error():
            await asyncio.to_thread(self._open_sessions.services.settings.load)
            session = self._attach(self._open_sessions.create(_folder(cwd)), mcp_servers).session
        return schema.NewSessionResponse(session_id=session.id, modes=_modes(session))

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Any = None, **_: Any
    ) -> schema.LoadSessionResponse:
        with _as_request_error():
            opened = await self._reopen(session_id, _folder(cwd), mcp_servers)
            await opened.replay()
        return schema.LoadSessionResponse(modes=_modes(opened.session))

    async def resume_session(
        self, cwd: str, session_id: str, mcp_servers: Any = None, **_: Any
    ) -> schema.ResumeSessionResponse:
        with _as_request_error():
            opened = await self._reopen(session_id, _folder(cwd), mcp_servers)
        return schema.ResumeSessionResponse(modes=_modes(opened.session))

    async def list_sessions(
        self, cwd: str | None = None, cursor: str | None = None, **_: Any
    ) -> schema.ListSessionsResponse:
        with _as_request_error():
            folder = cwd and str(_folder(cwd))
            records = await asyncio.to_thread(self._open_sessions.services.store.sessions.all)
        records = [r for r in records if r.prompt and r.workspace and not r.archived and folder in (None, r.workspace)]
        start = int(cursor) if cursor and cursor.isdecimal() else 0
        sessions = [
            schema.SessionInfo(session_id=r.id, cwd=r.workspace, title=r.name, updated_at=timestamp(r.updated))
            for r in records[start : start + PAGE_SIZE]
        ]
        more = str(start + PAGE_SIZE) if start + PAGE_SIZE < len(records) else None
        return schema.ListSessionsResponse(sessions=sessions, next_cursor=more)

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        opened = self._open_session(session_id)
        del self._sessions[session_id]
        await self._open_sessions.close(session_id)
        await opened.aclose()
        return schema.CloseSessionResponse()

    async def prompt(self, session_id: str, prompt: list[object], **_: Any) -> schema.PromptResponse:
        with _as_request_error(INTERNAL_ERROR):
            return await self._open_session(session_id).prompt(prompt)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if opened := self._sessions.get(session_id):
            opened.cancel()

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> schema.SetSessionModeResponse:
        if mode_id not in MODES:
            raise RequestError(INVALID_PARAMS, f"There is no mode {mode_id!r}. Use {', '.join(MODES)}.")
        self._open_session(session_id).session.tell(SetMode(mode_id))
        return schema.SetSessionModeResponse()

    async def ext_method(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if method != STEER:
            raise RequestError.method_not_found(f"_{method}")
        request = schema.PromptRequest.model_validate(params)
        with _as_request_error():
            return {"steered": await self._open_session(request.session_id).steer(request.prompt)}

    async def aclose(self) -> None:
        await self._open_sessions.aclose()
        await asyncio.gather(*(opened.aclose() for opened in self._sessions.values()))

    async def _reopen(self, id: str, folder: Path, servers: Any) -> AcpSession:
        session = await self._open_sessions.open_in(id, folder)
        if (attached := self._sessions.get(session.id)) and attached.session is not session:  # it has moved
            await self._sessions.pop(session.id).aclose()
        await session.refresh()
        return self._attach(session, servers)

    def _attach(self, session: Session, servers: Any) -> AcpSession:
        services, folder = self._open_sessions.services, session.record.workspace
        services.servers.from_editor[Path(folder)] = {server_name(s.name): _config(s, folder) for s in servers or ()}
        if session.id not in self._sessions:
            self._sessions[session.id] = AcpSession(session, self._client, self._forms)
            session.tell(SetModel(services.settings.current.choice.over(session.choice)))
        announcing = asyncio.create_task(self._sessions[session.id].send_commands())
        self._announcing.add(announcing)
        announcing.add_done_callback(self._announcing.discard)
        return self._sessions[session.id]

    def _open_session(self, id: str) -> AcpSession:
        if id not in self._sessions:
            raise RequestError(INVALID_PARAMS, f"Session {id} is not open. Load it first.")
        return self._sessions[id]


def _folder(cwd: str) -> Path:
    if not Path(cwd).is_absolute():
        raise RolltopError(f"The folder {cwd!r} must be given by its whole path.")
    return resolve_workspace(Path(cwd))


def _modes(session: Session) -> schema.SessionModeState:
    modes = [schema.SessionMode(id=id, name=name, description=text) for id, (name, text) in MODES.items()]
    return schema.SessionModeState(current_mode_id=session.mode, available_modes=modes)


def _config(server: object, folder: str) -> ServerConfig:
    match server:
        case schema.McpServerStdio(command=command, args=args, env=env):
            return ServerConfig(command, tuple(args), {pair.name: pair.value for pair in env}, folder)
        case schema.HttpMcpServer(url=url, headers=headers):
            return ServerConfig(url=url, headers={pair.name: pair.value for pair in headers})
    raise RolltopError("An MCP server must be on stdio or HTTP.")
