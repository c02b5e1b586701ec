"""The formats by name, which is also the file's suffix."""

from collections.abc import Iterator
from importlib import import_module

from rolltop.store.store import Store

FORMATS = {"md": "markdown", "html": "html", "jsonl": "jsonl"}


def exported(store: Store, session: str, format: str) -> Iterator[str]:
    """The file's text in pieces, to be written as UTF-8. Blocks."""
    yield from import_module(f"rolltop.agent.exports.{FORMATS[format]}").export(store, store.sessions.find(session))
