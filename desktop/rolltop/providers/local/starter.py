"""The model that Rolltop offers to someone who has none."""

from rolltop.core.record import Record
from rolltop.core.resources import RESOURCES


class Starter(Record, frozen=True):
    """`size` is the download and the room it takes. If the hub withholds `ready`, all of `weights` is read instead."""

    name: str
    size: int
    ready: str
    weights: str


STARTER = Starter(
    name="SmolLM3-3B",
    size=1_920_000_000,
    ready="ggml-org/SmolLM3-3B-GGUF/SmolLM3-Q4_K_M.gguf",
    weights="HuggingFaceTB/SmolLM3-3B",
)


def starter_template() -> str:
    """Its publisher's template cannot show calls, and puts today's date in every prompt."""
    return RESOURCES.joinpath("templates/smollm3.jinja").read_text(encoding="utf-8")


def gigabytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB"
