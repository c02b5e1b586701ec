"""The banners shown unasked above the composer: a shared or missing folder, untrusted servers, a repair, and so on."""

import asyncio
from collections.abc import Callable
from functools import partial
from os.path import lexists
from pathlib import Path

from rolltop.agent.claude_format.locations import settings_paths
from rolltop.agent.open_sessions import OpenSessions
from rolltop.agent.session import Session
from rolltop.core.events import Event, Idle, TurnStarted
from rolltop.core.text import one_line
from rolltop.store.files import RepairReport
from rolltop.tools.mcp.tool import PROJECT_FILE
from rolltop.ui.state.session_catalog import SessionCatalog
from rolltop.ui.state.window_state import WindowState
from rolltop.ui.widgets.formatting import session_name
from rolltop.ui.widgets.notices import NoticeAction, NoticeList
from rolltop.ui.widgets.tasks import LatestTask


class Banners:
    """Shows banners about the session in view, and removes them when it is left. `run` runs a command by name."""

    def __init__(
        self,
        open_sessions: OpenSessions,
        catalog: SessionCatalog,
        notices: NoticeList,
        state: WindowState,
        run: Callable[[str], None],
    ) -> None:
        self._open_sessions, self._notices, self._state, self._run = open_sessions, notices, state, run
        self._session: Session | None = None
        self._shown: list[str] = []
        self._reports: list[str] = []  # those that offer nothing to do, and so go when a turn starts
        self._shared_folder_warning = ""
        self._untrusted: set[str] = set()
        self._counting, self._checking = LatestTask(), LatestTask()
        self._catalog = catalog
        self._running: set[str] = set()
        catalog.changed.connect(self._count_others)
        open_sessions.listeners.append(self._on_event)
        catalog.repaired.connect(self._tell_of_repair)

    def show_session(self, session: Session) -> None:
        self.clear()
        if self._session and self._session.id != session.id:
            self._notices.dismiss_stale_warnings()
        self._session, self._running = session, set()
        self._counting.cancel()
        self._count_others()
        self._checking.start(self._look_at_folder(session))

    def show(self, text: str, action: NoticeAction | None = None) -> None:
        def take(action: Callable[[], object]) -> None:
            self._notices.dismiss(text)
            action()

        (self._shown if action else self._reports).append(text)
        self._notices.inform(text, action and (action[0], partial(take, action[1])))

    def clear(self) -> None:
        self._clear_reports()
        while self._shown:
            self._notices.dismiss(self._shown.pop())
        self._shared_folder_warning = ""

    async def offer_import(self) -> None:
        """Offers to import other agents' sessions, only once ever. The command stays in the palette."""
        if self._state.get("import") or not self._open_sessions.services.settings.current.extensions.other_agents:
            return
        if agents := await asyncio.to_thread(_other_agents):
            self._state.set("import", "offered")
            names = " and ".join(filter(None, [", ".join(agents[:-1]), agents[-1]]))
            text = f"Your sessions from {names} can be searched and continued here. /import does it at any time."
            self.show(text, ("Import…", partial(self._run, "import")))
            self._shown.remove(text)  # it is about no one session

    def _clear_reports(self) -> None:
        while self._reports:
            self._notices.dismiss(self._reports.pop())

    def _on_event(self, session: Session, event: Event) -> None:
        if session is self._session and isinstance(event, TurnStarted):
            self._clear_reports()
        if session is self._session and isinstance(event, Idle) and session.record.outcome == "failed":
            self._checking.start(self._look_at_folder(session))

    def _tell_of_repair(self, report: RepairReport) -> None:
        """Shows a repair's report once, even if another process made it while the window was closed."""
        if report.id > self._state.get("repair"):
            self._state.set("repair", report.id)
            self._notices.warn(report.text, ("OK", partial(self._notices.dismiss, report.text)))

    async def _warn_of_shared_folder(self, session: Session) -> None:
        others = await session.neighbours() if session.workspace else []
        name = one_line(session_name(others[0]), 40) if others else ""
        text = name and f"“{name}” is also at work in this folder. Undo cannot tell its changes from this session's."
        if text != self._shared_folder_warning:
            self._notices.dismiss(self._shared_folder_warning)
            self._shared_folder_warning = text
            if text:
                self.show(text, ("Start in a worktree", partial(self._run, "worktree")))

    async def _look_at_folder(self, session: Session) -> None:
        if not session.workspace:
            return
        root = session.workspace.root
        there, has_servers = await asyncio.to_thread(lambda: (root.is_dir(), lexists(root / PROJECT_FILE)))
        untrusted = [
            await self._untrusted_hooks(root) if await asyncio.to_thread(settings_paths, root) else "",
            await self._untrusted_servers(root) if has_servers else "",
        ]
        if what := ", and ".join(filter(None, untrusted)):
            text = f"This folder has {what}. They stay off until you trust them."
            self.show(text, ("Review…", partial(self._run, "trust")))
        elif not there and self._catalog.worktree(str(root)):
            text = "This session's worktree was removed. Merge or discard its commits to go on in the project."
            self.show(text, ("Choose…", partial(self._run, "git")))
        elif not there and session.record.head:
            text = f"This session's folder, {root}, is not here. If it was renamed, the session can follow it."
            self.show(text, ("Choose a folder…", partial(self._run, "settle")))

    async def _untrusted_servers(self, root: Path) -> str:
        """Names a folder's untrusted MCP servers, once per launch for the same servers."""
        configured = await self._open_sessions.services.servers.for_folder(root)
        if not configured.untrusted or configured.fingerprint in self._untrusted:
            return ""
        self._untrusted.add(configured.fingerprint)
        return f"MCP servers ({one_line(', '.join(server.name for server in configured.untrusted), 80)})"

    async def _untrusted_hooks(self, root: Path) -> str:
        from rolltop.agent.claude_format.settings_files import read_settings

        waiting = (await asyncio.to_thread(read_settings, root, self._open_sessions.services.store.rules)).untrusted
        new = {grant.fingerprint for grant in waiting} - self._untrusted
        self._untrusted |= new
        return "hooks or allow rules" if new else ""

    def _count_others(self) -> None:
        """Checks for another run in this folder. It asks the store only when another session starts or ends a turn."""
        if session := self._session:
            running = {id for id, record in self._catalog.records.items() if record.outcome == "running"} - {session.id}
            if running != self._running:
                self._running = running
                self._counting.start(self._warn_of_shared_folder(session))


def _other_agents() -> list[str]:
    from rolltop.agent.transfer.imports.sources import find_sources

    return [source.agent for source in find_sources()]
