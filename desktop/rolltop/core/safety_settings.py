"""The `[safety]` table of `config.toml`."""

import codecs
from typing import Annotated

from msgspec import Meta

from rolltop.core.record import Record


class SafetySettings(Record, frozen=True):
    """Files, commands and checkpoints."""

    legacy_encoding: Annotated[str, Meta(description="For files that are neither UTF-8 nor UTF-16")] = "cp1252"
    command_seconds: Annotated[float, Meta(gt=0, description="A command that takes longer becomes a job")] = 120
    sandbox: Annotated[bool, Meta(description="Without the sandbox, auto mode asks before each command")] = True
    readable: Annotated[tuple[str, ...], Meta(description="More folders that sandboxed commands may read")] = ()
    keep_variables: Annotated[tuple[str, ...], Meta(description="API keys that commands get after all, by name")] = ()

    def __post_init__(self) -> None:
        try:
            codecs.lookup(self.legacy_encoding)
        except LookupError:
            raise ValueError(f"legacy_encoding {self.legacy_encoding!r} is unknown. Use one like cp1252") from None
