"""Each model's prices, from the offline list of genai-prices.

That library is slow to load and large, so a child process asks it once a model, and the answer is kept in a file.
"""

import re
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec

from rolltop.core.atomic_write import write_private
from rolltop.core.home import Home
from rolltop.core.models import Model, Rates
from rolltop.core.processes import Launcher

Tiers = tuple[Rates, ...]
_HOSTED_ONLY = re.compile(r"claude|gemini|gpt-\d|^o\d|deepseek-(?:chat|reasoner|v\d)|grok")


def is_probably_free(model: Model) -> bool:
    """A server on this machine charges nothing, unless it is a gateway to a model that only its maker runs."""
    return is_surely_free(model) or (model.local and not _HOSTED_ONLY.search(model.name.lower()))


def is_surely_free(model: Model) -> bool:
    """A server on this machine that has not shown what it is may be a gateway, even on another's usual port."""
    return model.local and (model.self_hosted or model.provider in ("local", "ollama"))


class Prices:
    def __init__(self, home: Home, launcher: Launcher) -> None:
        self._path, self._launcher = home.data / "prices.json", launcher
        self._known: dict[str, Tiers] | None = None

    def known(self, model: Model) -> Tiers | None:
        """Returns a model's price tiers, smallest first: empty if free or unlisted, None until `fetch` has run."""
        if is_probably_free(model):
            return ()
        if self._known is None:
            self._known = self._read()
        return self._known.get(_key(model))

    async def fetch(self, model: Model) -> Tiers:
        if (tiers := self.known(model)) is not None:
            return tiers
        child = await self._launcher.launch_module(
            "rolltop.providers.catalog.price_process", [model.provider, model.name], {}
        )
        output = b""
        try:
            while chunk := await child.read():
                output += chunk
        finally:
            child.kill()
        try:
            tiers = msgspec.json.decode(output.strip().rpartition(b"\n")[2], type=Tiers)
        except msgspec.DecodeError:
            return ()
        self._known = self._read() | {_key(model): tiers}
        with suppress(OSError):  # then it is asked again next time
            write_private(self._path, msgspec.json.encode(self._known))
        return tiers

    def _read(self) -> dict[str, Tiers]:
        try:
            kept = msgspec.json.decode(self._path.read_bytes(), type=dict[str, Tiers])
        except (OSError, msgspec.DecodeError):
            return {}
        return {key: tiers for key, tiers in kept.items() if key.startswith(f"{_edition()} ")}


def _key(model: Model) -> str:
    return f"{_edition()} {model.provider} {model.name}"


@cache
def _edition() -> int:
    """Returns a number that changes when genai-prices is upgraded."""
    spec = find_spec("genai_prices")
    with suppress(OSError):
        return int(Path(spec.origin).stat().st_mtime) if spec and spec.origin else 0
    return 0
