"""Chooses the model of a defined sub-agent. A folder's definition never chooses where the project is sent."""

import re
from collections.abc import Sequence
from contextlib import suppress

from rolltop.agent.extensions.agent_definitions import AgentDefinition
from rolltop.core.entries import Setup
from rolltop.core.errors import RolltopError, UsageError
from rolltop.core.models import Model, ModelChoice
from rolltop.providers.catalog.model_info import ModelInfo, cloud_host
from rolltop.providers.catalog.resolving import second_choice
from rolltop.providers.connections import Connections
from rolltop.providers.presets import COMPATIBLE, LOCAL, PRESETS

ALIASES = ("haiku", "sonnet", "opus", "fable")
_MAKER = re.compile(r".*/|[a-z]*")


async def choose_model(
    agent: AgentDefinition, parent: Setup, mapping: Sequence[str], providers: Connections
) -> tuple[ModelChoice, str]:
    """Returns the choice, and a warning if the definition asks for another. `mapping` is the user's `agent_models`."""
    wanted = agent.model.lower().removesuffix("[1m]")
    family = next((alias for alias in ALIASES if alias in wanted), "")
    if chosen := _mapped(mapping, [agent.name.lower(), wanted, family], parent.choice):
        return second_choice(chosen, parent.choice, "agent"), ""
    instead = f"The sub-agent {agent.name} uses {parent.model.name}"
    remedy = "To choose its model, set extensions.agent_models."
    if agent.provider or agent.base_url:
        if agent.origin == "personal":
            own = ModelChoice(agent.provider or COMPATIBLE, agent.model, agent.base_url)
            return second_choice(own, parent.choice, "agent"), ""
        return parent.choice, f"{instead}, as a folder cannot choose a provider. {remedy}"
    if wanted in ("", "inherit", "default") or wanted == parent.model.name.lower():
        return parent.choice, ""
    if wanted in ALIASES and (wanted in parent.model.name.lower() or "claude" not in parent.model.name.lower()):
        return parent.choice, ""
    offered = await _offered(agent, parent, providers)
    named = [name for name in offered if name.lower() in (wanted, f"{wanted}:latest")]
    alike = [name for name in offered if family and family in name.lower() and re.search(r"\d(:0)?$", name)]
    if name := next(iter(named), "") or max(alike, key=_version, default=""):
        return _beside(parent.choice, name), ""
    if agent.origin == "personal" and not offered and wanted not in ALIASES:  # not every server lists its models
        return _beside(parent.choice, agent.model), ""
    return parent.choice, "" if wanted in ALIASES else f"{instead}, as {agent.model[:80]} is not to be had. {remedy}"


def _mapped(mapping: Sequence[str], keys: Sequence[str], usual: ModelChoice) -> ModelChoice | None:
    """An entry is a name, a colon, and then any of a provider, an address and a model."""
    parts = (entry.partition(":") for entry in mapping)
    table = {key.strip().lower(): value.split() for key, _, value in parts}
    if not (words := next((table[key] for key in keys if key and table.get(key)), None)):
        return None
    provider = words.pop(0) if words[0].partition(":")[0] in PRESETS and words[0] != words[-1] else ""
    url = words.pop(0) if "://" in words[0] else ""
    if len(words) > 1:
        raise UsageError(
            f"extensions.agent_models: there is no provider {words[0]!r}. Write as in 'haiku: ollama qwen3'."
        )
    name = "".join(words)
    if provider or url:
        return ModelChoice(provider or COMPATIBLE, name, url)
    return usual if name == "inherit" else _beside(usual, name)


async def _offered(agent: AgentDefinition, parent: Setup, providers: Connections) -> list[str]:
    """The models at the parent's server. For a folder's definition, none that the server would pass on elsewhere."""
    with suppress(RolltopError):
        listed, near = await providers.accounts.models(parent.choice), _destination(parent.model, parent.model)
        return [one.name for one in listed if agent.origin == "personal" or _destination(one, parent.model) == near]
    return []


def _destination(model: Model | ModelInfo, usual: Model) -> str:
    """Stands for where a request ends up. A gateway sends each maker's models to that maker."""
    if host := model.remote_host or cloud_host(model.name):
        return host
    return "" if usual.self_hosted or usual.provider == LOCAL else _MAKER.findall(model.name.lower())[0]


def _version(name: str) -> list[int]:
    return [int(number) for number in re.findall(r"(?<!\d)\d{1,2}(?!\d)", name)]


def _beside(usual: ModelChoice, name: str) -> ModelChoice:
    return ModelChoice(usual.provider, name, usual.base_url)
