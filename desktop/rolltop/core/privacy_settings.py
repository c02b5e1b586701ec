"""The `[privacy]` table of `config.toml`."""

from typing import Annotated

from msgspec import Meta

from rolltop.core.record import Record


class PrivacySettings(Record, frozen=True):
    """What may leave the machine."""

    local_only_folders: Annotated[tuple[str, ...], Meta(description="Sessions here reach only this machine")] = ()
