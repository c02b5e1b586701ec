"""The `[window]` table of `config.toml`."""

from rolltop.core.record import Record


class WindowSettings(Record, frozen=True):
    """How the window looks and behaves."""
