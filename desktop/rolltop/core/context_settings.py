"""The `[context]` table of `config.toml`."""

from rolltop.core.record import Record


class ContextSettings(Record, frozen=True):
    """What the model is sent."""
