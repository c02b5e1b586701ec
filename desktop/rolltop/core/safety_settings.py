"""The `[safety]` table of `config.toml`."""

from rolltop.core.record import Record


class SafetySettings(Record, frozen=True):
    """Files, commands and checkpoints."""
