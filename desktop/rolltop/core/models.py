"""Which model answers, and what it reports."""

from typing import Literal

from msgspec.structs import asdict, replace

from rolltop.core.record import Record

Thinking = Literal["off", "low", "high", "max"]
Profile = Literal["standard", "small"]


class ModelChoice(Record, frozen=True):
    """What the user picked. Whatever is left empty comes from the provider's preset or from the server."""

    provider: str = ""
    name: str = ""
    base_url: str = ""
    window: int | None = None
    profile: Profile | None = None
    thinking: Thinking | None = None

    def over(self, had: "ModelChoice") -> "ModelChoice":
        """What is asked for comes first. Where it names no provider, it adjusts the model that a session had."""
        return self if self.provider else replace(had, **{key: value for key, value in asdict(self).items() if value})


class Model(Record, frozen=True):
    """A choice with its gaps filled. No thinking level means the model's own default.

    `abilities` are the kinds and levels of thinking that the server lists for it, in the server's own words.
    """

    provider: str
    name: str
    window: int
    base_url: str = ""
    profile: Profile = "standard"
    thinking: Thinking | None = None
    vision: bool = False
    local: bool = False
    max_output: int | None = None
    abilities: tuple[str, ...] = ()


class Usage(Record, frozen=True):
    """Tokens of one request. `input` is the total, with those read from and written to the cache."""

    input: int = 0
    cached: int = 0
    cache_written: int = 0
    output: int = 0
