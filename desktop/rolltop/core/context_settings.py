"""The `[context]` table of `config.toml`."""

from typing import Annotated, Literal

from msgspec import Meta

from rolltop.core.record import Record

Folding = Literal["when-it-pays", "at-threshold", "off"]
Strategy = Literal["pointer", "summary"]


class ContextSettings(Record, frozen=True):
    """What the model is sent."""

    shape: Annotated[bool, Meta(description="Shorten tool output as it enters")] = True
    fold: Annotated[Folding, Meta(description="When to fold; a full window is folded even if off")] = "when-it-pays"
    threshold: Annotated[float, Meta(ge=0.1, le=0.95, description="The share of the window at which to fold")] = 0.8
    keep_steps: Annotated[int, Meta(ge=1, description="Recent steps that a fold leaves whole, if they fit")] = 3
    strategy: Annotated[Strategy, Meta(description="A fold leaves an index, or also the model's summary")] = "pointer"

    @property
    def saves(self) -> bool:
        return self.shape or self.fold == "when-it-pays"
