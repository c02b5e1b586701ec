"""Why a request failed, whether it can heal, and what the user can do."""

import json
import re
from collections.abc import Mapping
from typing import Any

from rolltop.core.requests import ContextOverflowError, ProviderError
from rolltop.providers.addresses import Address, is_nearby, origin
from rolltop.providers.keys import key_variables
from rolltop.providers.presets import LOCAL, Preset

_OVERFLOW = (
    r"context[_ ]length[_ ]exceeded|maximum context length|exceed_context_size|exceeds? the (available )?context"
    r"|prompt is too long|input token count.*exceeds|context (length|size|window).*(exceed|only|overflow)|n_keep"
    r"|(greater|longer|larger) than the (model's )?context|request_too_large"
)
_WINDOW = (
    r'(?:"n_ctx":|n_ctx:|maximum context length is|context size \(|context length of only|tokens >|tokens allowed \()'
    r"\s*(\d+)"
)
_SPENT = r"insufficient_quota|enforced_spend_limit|insufficient (balance|credits)|credit balance is too low|PerDay"
_WRONG_KEY = r"api[ _]key[ _](not valid|invalid)|valid api key|authentication_error"
_NO_MODEL = r"model_not_found|model\b.*(not found|not exist)|(unknown|invalid|not a valid|no such) model|\"model: "
_NO_TOOLS = r"not support tools|support tool use|--jinja|enable-auto-tool-choice"
_FINAL = r"invalid_request|invalid_prompt|content_filter|content_policy"


class Failure(Exception):
    """One try went wrong. `detail` is all that the server said; with no `status`, it broke off a reply."""

    def __init__(self, message: str, status: int = 0, detail: str = "", headers: Mapping[str, str] | None = None):
        super().__init__(message)
        self.status, self.detail, self.headers = status, detail or message, headers or {}

    def mentions(self, pattern: str) -> bool:
        return re.search(pattern, self.detail, re.IGNORECASE) is not None

    @property
    def overflowed(self) -> bool:
        return self.status == 413 or (self.status != 429 and self.mentions(_OVERFLOW))

    @property
    def may_heal(self) -> bool:
        if self.overflowed or self.mentions(f"{_SPENT}|{_NO_TOOLS}"):
            return False
        if advice := self.headers.get("x-should-retry"):
            return advice == "true"
        return self.status in (408, 409, 429) or self.status >= 500 if self.status else not self.mentions(_FINAL)

    @property
    def retry_after(self) -> float | None:
        for header, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
            if re.fullmatch(r"\d+(\.\d+)?", value := self.headers.get(header, "")):
                return float(value) * seconds
        return None


class Unreachable(Failure):
    """No connection was made. `offline` blames the network rather than the server."""

    def __init__(self, message: str, offline: bool = False) -> None:
        super().__init__(message)
        self.offline = offline

    @property
    def may_heal(self) -> bool:
        return not self.mentions("certificate|SSL")


def refusal(status: int, body: bytes, headers: Mapping[str, str]) -> Failure:
    text = body.decode(errors="replace")
    try:
        message = _message(json.loads(text))
    except ValueError:
        message = re.sub(r"<[^<>]*>", " ", text)
    return Failure(_brief(message) or "no reason given", status, text, headers)


def streamed_error(event: Mapping[str, Any]) -> Failure:
    error = event.get("error")
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and 400 <= code < 600 else 0
    return Failure(_brief(_message(event)), status, json.dumps(event))


def _message(body: Any) -> str:
    if isinstance(body, list) and body:
        return _message(body[0])
    if isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
        return _message(inner)
    return str(body)


def _brief(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().split())[:500].rstrip(".")


def reason(failure: Failure, address: Address) -> str:
    """Some servers quote the key that they refuse."""
    text = f"{failure} (HTTP {failure.status})" if failure.status else str(failure)
    return text.replace(address.key, "[key]") if len(address.key) > 3 else text


def explained(failure: Failure, preset: Preset, address: Address, model: str = "") -> ProviderError:
    said = reason(failure, address)
    if failure.overflowed:
        window = re.search(_WINDOW, failure.detail.replace("\\", ""))
        message = f"The conversation does not fit the model's window: {said}."
        return ContextOverflowError(message, int(window[1]) if window else None)
    who = preset.title if preset.name == LOCAL or preset.owns(address.url) else f"{preset.title} at {address.url}"
    cause, remedy = _diagnosis(failure, preset, address, model)
    return ProviderError(f"{who} {cause}: {said}. {remedy}".strip())


def _diagnosis(failure: Failure, preset: Preset, address: Address, model: str) -> tuple[str, str]:
    if isinstance(failure, Unreachable):
        return "cannot be reached", _reach_remedy(failure, address.url)
    if failure.status == 402 or failure.mentions(_SPENT):
        return "says that the account's credit or quota is used up", "Top it up, or choose another model."
    if failure.status in (401, 403) or failure.mentions(_WRONG_KEY):
        cause = "refused the API key" if address.key else "needs an API key"
        return cause, key_remedy(preset, address.url)
    if failure.mentions(_NO_TOOLS):
        return "cannot give this model tools", "Turn tool calls on in the server, or use --profile small."
    if model and failure.status in (400, 404) and failure.mentions(_NO_MODEL):
        return f"has no model called {model!r}", "`rolltop model list` shows the names that --model takes."
    if failure.status in (404, 405) or 300 <= failure.status < 400:
        return "serves no model there", f"Check the base URL, which often is {origin(address.url)}/v1."
    if failure.may_heal:
        return "failed", "Try again in a while, or choose another model."
    return "refused the request", ""


def _reach_remedy(failure: Failure, url: str) -> str:
    if failure.mentions("certificate"):
        return "If you trust its certificate, add that to the system's trust store."
    if is_nearby(url):
        return "Check that the server is running, and that the base URL is right."
    return "Check the network connection, the proxy settings and the base URL."


def key_remedy(preset: Preset, url: str) -> str:
    source = f" Keys come from {preset.key_page}." if preset.owns(url) else ""
    return f"Set {key_variables(preset, url)[0]}, or add a key with /setup in the window.{source}"
