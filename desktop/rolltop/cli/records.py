"""An entry as scripts see it."""

from typing import Any

import msgspec

from rolltop.core.entries import Entry


def entry_record(entry: Entry, pinned: bool = False) -> dict[str, Any]:
    """Flat. `id`, `parent`, `ts`, `role`, `text`, `reasoning` and `pinned` are always there."""
    always = {"id": entry.id, "parent": entry.parent, "ts": entry.ts, "role": "", "text": "", "reasoning": ""}
    return {**always, **msgspec.to_builtins(entry.body), "pinned": pinned}
