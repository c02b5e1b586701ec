"""The `[checkpoints]` and `[check]` tables of `config.toml`."""

from typing import Annotated

from msgspec import Meta

from rolltop.core.record import Record


class CheckpointSettings(Record, frozen=True):
    """What makes a turn undoable."""

    storage_mb: Annotated[int, Meta(ge=1, description="Disk space for checkpoints; the oldest are dropped first")] = (
        2000
    )

    @property
    def storage(self) -> int:
        return self.storage_mb << 20

    @property
    def room(self) -> int:
        """How many bytes of one workspace are copied. The rest of the storage is for earlier versions."""
        return self.storage // 2


class CheckSettings(Record, frozen=True):
    """The `check` tool."""

    command: Annotated[str, Meta(description="Checks a project for errors; empty finds each project's own")] = ""
    warm: Annotated[bool, Meta(description="Run it again as files change, so that its answer comes sooner")] = True
