"""How the window names places and times."""

import time
from pathlib import Path

from rolltop.core.text import opening_line
from rolltop.store.sessions import SessionRecord

SPANS = ((365 * 86400, "y"), (30 * 86400, "mo"), (7 * 86400, "w"), (86400, "d"), (3600, "h"), (60, "m"))


def age(moment: float) -> str:
    seconds = time.time() - moment
    return next((f"{int(seconds // span)}{unit}" for span, unit in SPANS if seconds >= span), "now")


def session_name(record: SessionRecord) -> str:
    return record.name or (f"Draft: {opening_line(record.draft, 80)}" if record.draft.strip() else "New session")


def workspace_name(workspace: str) -> str:
    return (Path(workspace).name or workspace) if workspace else "No folder"


def short_path(workspace: str) -> str:
    path, home = Path(workspace), Path.home()
    return str("~" / path.relative_to(home)) if path.is_relative_to(home) else workspace
