"""Formats times, paths, session names and token counts for display."""

import time
from pathlib import Path

from rolltop.agent.titles.from_prompt import title_from
from rolltop.core.text import first_line
from rolltop.store.sessions import SessionRecord

SPANS = ((365 * 86400, "y"), (30 * 86400, "mo"), (7 * 86400, "w"), (86400, "d"), (3600, "h"), (60, "m"))


def age(moment: float) -> str:
    seconds = time.time() - moment
    return next((f"{int(seconds // span)}{unit}" for span, unit in SPANS if seconds >= span), "now")


def session_name(record: SessionRecord) -> str:
    name = record.title or title_from(record.prompt)
    return name or (f"Draft: {first_line(record.draft, 80)}" if record.draft.strip() else "New session")


def workspace_name(workspace: str) -> str:
    return (Path(workspace).name or workspace) if workspace else "No folder"


def short_path(workspace: str) -> str:
    path, home = Path(workspace), Path.home()
    return str("~" / path.relative_to(home)) if path.is_relative_to(home) else workspace


def join_facts(*facts: str) -> str:
    return " · ".join(filter(None, facts))


def timestamp(ts: float) -> str:
    then = time.localtime(ts)
    return time.strftime("%H:%M:%S" if then[:3] == time.localtime()[:3] else "%d %b %Y, %H:%M", then)


def short_count(tokens: float) -> str:
    """Formats a count with at most three digits, as in 950, 12.3k or 1M."""
    for unit, size in (("M", 1e6), ("k", 1e3)):
        if tokens >= size * 0.9995:
            return f"{tokens / size:.{1 if tokens < size * 99.95 else 0}f}".removesuffix(".0") + unit
    return f"{tokens:.0f}"


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"
