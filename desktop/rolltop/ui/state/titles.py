"""Has the model title a session of the window after a finished turn, where its first prompt is too long for one."""

from rolltop.agent.session import Session
from rolltop.agent.titles.from_prompt import needs_title
from rolltop.core.events import Event, Idle
from rolltop.ui.state.session_catalog import SessionCatalog
from rolltop.ui.widgets.tasks import spawn


def title_when_idle(catalog: SessionCatalog, session: Session, event: Event) -> None:
    async def ask() -> None:
        await session.ask_for_title()
        await catalog.reload_one(session.id)

    if isinstance(event, Idle) and session.settings.window.model_titles and needs_title(session.record):
        spawn(ask())
