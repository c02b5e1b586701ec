"""Resolves the user's `ModelChoice` to a `Model`, asking the server only for what is missing."""

from contextlib import suppress
from typing import Literal
from urllib.parse import urlsplit

from msgspec.structs import replace

from rolltop.core.errors import UsageError
from rolltop.core.models import Model, ModelChoice
from rolltop.core.requests import ProviderError
from rolltop.providers.catalog.listing import ModelLister
from rolltop.providers.catalog.model_info import ModelInfo, cloud_host, is_small
from rolltop.providers.diagnosis import user_error
from rolltop.providers.http.addresses import Address, base_url, is_loopback, is_private, origin
from rolltop.providers.http.client import HttpClient
from rolltop.providers.http.failures import RequestFailure
from rolltop.providers.presets import COMPATIBLE, LOCAL, Preset, preset_for


def locate_server(choice: ModelChoice) -> tuple[Preset, str]:
    """The preset and the base URL of a choice."""
    provider = choice.provider or COMPATIBLE
    preset = preset_for(provider)
    if preset.address_form and not choice.base_url:
        raise UsageError(f"{preset.title} needs your address there, as in --base-url {preset.address_form}")
    if not (choice.base_url or preset.base_url):
        raise UsageError("No server is named. Give --base-url or --provider, or run `rolltop model get`.")
    url = base_url(choice.base_url or preset.base_url)
    if preset.wire == "ollama":
        url = url.removesuffix("/v1")
    elif url == origin(url) and (usual := preset.base_url or preset.address_form):
        url += urlsplit(usual).path
    return preset_for(provider, url), url


def second_choice(choice: ModelChoice, usual: ModelChoice, account: Literal["fallback", "agent"]) -> ModelChoice:
    """Gives a server beside the usual one an account of its own, or both would be sent ROLLTOP_API_KEY."""
    if choice.provider == LOCAL:
        return choice
    preset, url = locate_server(choice)
    if (
        preset.account
        or preset.owns(url)
        or (usual.provider != LOCAL and origin(url) == origin(locate_server(usual)[1]))
    ):
        return choice
    return replace(choice, provider=f"{choice.provider or COMPATIBLE}:{account}")


async def resolve_model(choice: ModelChoice, preset: Preset, address: Address, http: HttpClient) -> Model:
    info = _unlisted(choice.name, address)
    if not (choice.name and choice.window) or _must_ask(choice.name, preset, address, http):
        info = await model_info_for(choice.name, preset, address, http)
    if info.remote_host:
        http.egress.check_allowed(info.remote_host, relayed=True)
    window, nearby = info.window or preset.window, is_private(address.url) and not info.remote_host
    if preset.wire == "ollama" and nearby:
        window = min(window, preset.window)  # Ollama sets aside memory for all that is asked of it.
    # The small profile gives tools through the prompt, so it also serves a model whose template has none.
    small = info.calls_tools is False or (nearby and is_small(info.name))
    return Model(
        provider=preset.name,
        name=info.name,
        window=choice.window or window,
        base_url=preset.url_for(address.url, info.name),
        account=preset.account,
        profile=choice.profile or ("small" if small else "standard"),
        thinking=choice.thinking,
        vision=info.vision is not False,  # If that is wrong, the first refusal puts it right.
        local=is_loopback(address.url) and not info.remote_host,
        max_output=info.max_output,
        abilities=info.abilities,
        remote_host=info.remote_host,
        self_hosted=info.self_hosted,
    )


def _must_ask(name: str, preset: Preset, address: Address, http: HttpClient) -> bool:
    """Anthropic's requests depend on what it says of a model, and only Ollama can say if it runs one itself."""
    if preset.name == COMPATIBLE and is_private(address.url):
        return ":" in name or ":11434" in address.url or http.egress.is_local_only()
    return preset.wire in ("messages", "ollama")


def _unlisted(name: str, address: Address) -> ModelInfo:
    return ModelInfo(name, remote_host=cloud_host(name) if is_private(address.url) else "")


async def model_info_for(name: str, preset: Preset, address: Address, http: HttpClient) -> ModelInfo:
    if not (name or preset.lists_models):
        raise UsageError(f"{preset.title} has no list of your models. Name a model or a deployment with --model.")
    lister = ModelLister(http, preset, address, seconds=3 if name and not preset.hosted else 10)
    try:
        models = await (lister.models() if name else lister.choices())
    except RequestFailure as failure:
        if not name:
            raise _nameless(failure, preset, address) from None
        if preset.wire == "ollama" and http.egress.is_local_only():  # the model might be a remote one
            raise user_error(failure, preset, address) from None
        models = []  # Not every server lists its models, and the request itself will show any real fault.
    if not (models or name):
        raise ProviderError(f"{preset.title} at {address.url} has no model. Load one there, or name one with --model.")
    info = (_named(name, models, preset) or _unlisted(name, address)) if name else models[0]
    if info.remote_host and not name:
        raise ProviderError(
            f"{preset.title} at {address.url} has only models that run elsewhere, such as {info.name}. "
            "Download one that runs here, or name one of those with --model."
        )
    if info.remote_host:  # Ollama may pass the question on
        http.egress.check_allowed(info.remote_host, relayed=True)
    with suppress(RequestFailure):
        info = await lister.detailed(info)
    return info


def _named(name: str, models: list[ModelInfo], preset: Preset) -> ModelInfo | None:
    if len(models) == 1 and models[0].loaded and preset.name in ("llama.cpp", COMPATIBLE):
        # This server answers with its one model, whatever name it is sent.
        return models[0] if preset.name == "llama.cpp" else replace(models[0], name=name)
    # Ollama ignores case, and takes a name without a tag for its latest.
    spellings = (name.lower(), f"{name.lower()}:latest")
    alike = (replace(info, name=name) for info in models if info.name.lower() in spellings)
    return next((info for info in models if info.name == name), None) or next(alike, None)


def _nameless(failure: RequestFailure, preset: Preset, address: Address) -> ProviderError:
    error = user_error(failure, preset, address)
    return ProviderError(f"{error} If it is right, name the model with --model.") if failure.status == 404 else error
