"""Lists the panels and creates them. Each listed panel gets a command, and with `in_header` a button."""

from collections.abc import Callable

from rolltop.agent.open_sessions import OpenSessions
from rolltop.core.record import Record
from rolltop.ui.panels.drawer import DrawerPanel
from rolltop.ui.panels.jobs import JobsPanel
from rolltop.ui.panels.panel import Panel
from rolltop.ui.panels.plan import PlanPanel
from rolltop.ui.panels.skills import SkillsPanel
from rolltop.ui.panels.subagents import SubagentsPanel
from rolltop.ui.widgets.theme import Theme

WIDE = 520


class PanelInfo(Record, frozen=True):
    title: str
    icon: str
    keys: str
    in_header: bool = False
    width: int = 0  # in pixels, if it needs more than the usual


PANELS = {
    "changes": PanelInfo("Changes", "diff", "Ctrl+G", in_header=True, width=WIDE),
    "trace": PanelInfo("Inspector", "eye", "Ctrl+T", in_header=True, width=360),
    "memory": PanelInfo("Memory", "bookmark", "F4", in_header=True),
    "plan": PanelInfo("Plan", "checklist", "Ctrl+Shift+P"),
    "jobs": PanelInfo("Jobs", "terminal", "Ctrl+J", width=WIDE),
    "skills": PanelInfo("Skills", "tool", "Ctrl+/"),
    "subagents": PanelInfo("Sub-agents", "agent", "Ctrl+Alt+G", width=WIDE),
    "file": PanelInfo("File", "file", "Ctrl+Alt+E", width=WIDE + 80),
    "drawer": PanelInfo("Drawer", "pin", "Ctrl+D", in_header=True),
}


def create_panel(theme: Theme, open_sessions: OpenSessions, name: str) -> Panel:
    """Creates a panel with what it needs. The large ones are imported only here, since they would slow the launch."""
    services = open_sessions.services
    match name:
        case "trace":
            from rolltop.ui.panels.inspector.panel import InspectorPanel

            return InspectorPanel(theme)
        case "memory":
            from rolltop.providers.local.embedder import Embedder
            from rolltop.ui.panels.memory.panel import MemoryPanel

            embedder = Embedder(services.home, services.supervisor)
            return MemoryPanel(theme, services.store.memories, embedder, services.web)
        case "file":
            from rolltop.ui.panels.file import FilePanel

            return FilePanel(theme)
        case "subagents":
            return SubagentsPanel(theme, services.store.sessions.owned_by, open_sessions.open)
    simple: dict[str, Callable[[Theme], Panel]] = {
        "plan": PlanPanel,
        "jobs": JobsPanel,
        "skills": SkillsPanel,
        "drawer": DrawerPanel,
    }
    return simple[name](theme)
