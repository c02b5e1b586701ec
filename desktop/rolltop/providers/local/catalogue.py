"""A few models that are good at calling tools, one for each size of machine."""

import os
import platform
import shutil
import sys

from rolltop.core.record import Record
from rolltop.providers.local.gpu import PROGRAM, has_gpu
from rolltop.providers.local.ram import SHARE, WORKING_BYTES
from rolltop.providers.local.starter import STARTER

LICENCE = "Apache-2.0"  # of all
_WINDOW_BYTES = 1_100_000_000  # about what 32,768 tokens take in these


class CatalogueModel(Record, frozen=True):
    """A model of the catalogue. `name` is the one it has once installed. The starter has no `repository`."""

    title: str
    name: str
    repository: str
    size: int
    about: str
    cores: int = 0  # of a processor, for it to read about 50 tokens a second

    @property
    def source(self) -> str:
        return f"{self.repository}/{self.name}.gguf" if self.repository else ""

    @property
    def memory(self) -> int:
        """What a machine should have, to run it beside other programs."""
        return round((self.size + _WINDOW_BYTES + WORKING_BYTES) / SHARE)

    def runs_in(self, memory: int) -> bool:
        return self.size + WORKING_BYTES <= memory


# From the weakest to the strongest.
CATALOGUE = (
    CatalogueModel(STARTER.name, STARTER.name, "", STARTER.size, "The starter. It gets most requests wrong."),
    CatalogueModel(
        "Qwen3.5-4B",
        "Qwen3.5-4B-Q4_K_M",
        "unsloth/Qwen3.5-4B-GGUF",
        2_740_000_000,
        "Short tasks, on a laptop.",
        cores=4,
    ),
    CatalogueModel(
        "Qwen3.5-9B",
        "Qwen3.5-9B-Q4_K_M",
        "unsloth/Qwen3.5-9B-GGUF",
        5_680_000_000,
        "Tasks of several steps. Slow without a GPU.",
        cores=10,
    ),
    CatalogueModel(
        "gpt-oss-20b",
        "gpt-oss-20b-Q4_K_M",
        "unsloth/gpt-oss-20b-GGUF",
        11_620_000_000,
        "Steady with tools, and quick for its size.",
        cores=6,
    ),
    CatalogueModel(
        "Qwen3.6-35B-A3B",
        "Qwen3.6-35B-A3B-UD-Q4_K_M",
        "unsloth/Qwen3.6-35B-A3B-GGUF",
        22_130_000_000,
        "The best coder here, and quick for its size.",
        cores=6,
    ),
)


def machine_cores() -> int:
    """How many cores a model can work on. A GPU that it can use counts as enough for any."""
    import psutil

    is_apple_silicon = sys.platform == "darwin" and platform.machine() == "arm64"
    if is_apple_silicon or (has_gpu() and shutil.which(PROGRAM)):
        return max(listed.cores for listed in CATALOGUE)
    allowed = os.cpu_count() or 1
    if sys.platform == "linux":
        allowed = len(os.sched_getaffinity(0))
    return min(allowed, psutil.cpu_count(logical=False) or allowed)


def recommended(memory: int, cores: int | None = None) -> CatalogueModel:
    """The strongest model that fits in the memory and runs at a usable speed, or else the starter."""
    cores = cores or machine_cores()
    return next((one for one in reversed(CATALOGUE) if one.memory <= memory and one.cores <= cores), CATALOGUE[0])


def verdict(listed: CatalogueModel, memory: int) -> str:
    if not listed.runs_in(memory):
        return "Too large for this machine"
    if listed is recommended(memory):
        return "Recommended"
    return "A tight fit" if listed.memory > memory else "Slow on this machine" * (listed.cores > machine_cores())


def find_in_catalogue(typed: str) -> CatalogueModel | None:
    return next((one for one in CATALOGUE if typed.strip().lower() in (one.title.lower(), one.name.lower())), None)
