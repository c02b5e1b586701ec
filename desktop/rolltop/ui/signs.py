"""What the window points out unasked: a crowded folder, servers that wait for trust, and history to import."""

import asyncio
import os
from collections.abc import Callable
from functools import partial

from rolltop.agent.desk import Desk
from rolltop.agent.session import Session
from rolltop.core.events import Event, Idle, TurnStarted
from rolltop.core.text import one_line
from rolltop.tools.mcp.tool import PROJECT_FILE
from rolltop.ui.memory import Memory
from rolltop.ui.notices import Notices, Remedy
from rolltop.ui.tasks import Latest
from rolltop.ui.wording import session_name


class Signs:
    """Each is about the session in view, and goes with it. `run` runs a command by name."""

    def __init__(self, desk: Desk, notices: Notices, memory: Memory, run: Callable[[str], None]) -> None:
        self._desk, self._notices, self._memory, self._run = desk, notices, memory, run
        self._session: Session | None = None
        self._told: list[str] = []
        self._crowded = ""
        self._untrusted: set[str] = set()
        self._counting, self._checking = Latest(), Latest()
        desk.listeners.append(self._hear)

    def show_session(self, session: Session) -> None:
        self.clear()
        self._session = session
        self._counting.start(self._warn_of_neighbours(session))
        self._checking.start(self._ask_for_trust(session))

    def tell(self, text: str, remedy: Remedy | None = None) -> None:
        def take(action: Callable[[], object]) -> None:
            self._notices.dismiss(text)
            action()

        self._told.append(text)
        self._notices.inform(text, remedy and (remedy[0], partial(take, remedy[1])))

    def clear(self) -> None:
        while self._told:
            self._notices.dismiss(self._told.pop())
        self._crowded = ""

    async def offer_import(self) -> None:
        """Once ever. The command stays in the palette."""
        if self._memory.recall("import") or not self._desk.services.settings.current.extensions.other_agents:
            return
        if agents := await asyncio.to_thread(_other_agents):
            self._memory.keep("import", "offered")
            names = " and ".join(filter(None, [", ".join(agents[:-1]), agents[-1]]))
            text = f"Your sessions from {names} can be searched and continued here. /import does it at any time."
            self.tell(text, ("Import…", partial(self._run, "import")))
            self._told.remove(text)  # it is about no one session

    async def _warn_of_neighbours(self, session: Session) -> None:
        others = await session.neighbours() if session.workspace else []
        name = one_line(session_name(others[0]), 40) if others else ""
        text = name and f"“{name}” is also at work in this folder. Undo cannot tell its changes from this session's."
        if text != self._crowded:
            self._notices.dismiss(self._crowded)
            self._crowded = text
            if text:
                self.tell(text, ("Start in a worktree", partial(self._run, "worktree")))

    async def _ask_for_trust(self, session: Session) -> None:
        """Once a launch for the same servers."""
        if not (session.workspace and await asyncio.to_thread(os.path.lexists, session.workspace.root / PROJECT_FILE)):
            return
        roster = await self._desk.services.servers.roster(session.workspace.root)
        if roster.untrusted and roster.fingerprint not in self._untrusted:
            self._untrusted.add(roster.fingerprint)
            names = one_line(", ".join(server.name for server in roster.untrusted), 80)
            text = f"This folder has MCP servers ({names}). They stay off until you trust them."
            self.tell(text, ("Review…", partial(self._run, "trust")))

    def _hear(self, session: Session, event: Event) -> None:
        if self._session and (isinstance(event, TurnStarted) or (isinstance(event, Idle) and self._crowded)):
            self._counting.start(self._warn_of_neighbours(self._session))


def _other_agents() -> list[str]:
    from rolltop.agent.imports.sources import find_sources

    return [source.agent for source in find_sources()]
