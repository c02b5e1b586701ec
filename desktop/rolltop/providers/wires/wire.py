"""The base class of the wire formats. It encodes a request's body incrementally, since that only grows at its end."""

import base64
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from importlib import import_module
from itertools import groupby
from typing import Any, ClassVar, NamedTuple

from rolltop.core.entries import Image, Setup, ToolSpec
from rolltop.core.images import is_sendable
from rolltop.core.models import Model
from rolltop.core.requests import Message, Request
from rolltop.core.text import counted
from rolltop.core.tools import Blobs
from rolltop.providers.http.event_stream import WireEvent
from rolltop.providers.http.failures import RequestFailure
from rolltop.providers.presets import Preset
from rolltop.providers.wires.reply import ReplyBuilder

Json = dict[str, Any]
IMAGES = "images"
THINKING = "the thinking level"
OLD_REASONING = "earlier reasoning"
SCHEMA = "the reply's schema"
SUMMARY = "a summary of its thinking"  # OpenAI gives one only to organisations that it has verified
USAGE = "a count of tokens"
TRIMMING = "trimming earlier reasoning"  # a model behind a gateway may demand it back, as DeepSeek does
LONG_IDS = "long ids for calls"  # this and the next are limits of Mistral's templates
PROMPT_AFTER_RESULT = "a prompt straight after a result"
_REFUSED_WITH = {
    LONG_IDS: r"with a length of 9|alphanumeric strings with length 9",
    PROMPT_AFTER_RESULT: r"unexpected role .user. after role .tool.",
    TRIMMING: r"reasoning_content.{0,60}(must be passed back|is missing)",
    USAGE: r"stream_options|include_usage",
    OLD_REASONING: r"invalid_encrypted_content|bound to a different conversation|invalid .?signature"
    r"|corrupted thought signature|thought signature is not valid|without its required"
    r"|items are not persisted",
    IMAGES: r"\bimages?\b|image_url|multi-?modal|\bvision\b",
    SUMMARY: r"reasoning[. ]summar",
    THINKING: r"reasoning[_. ]?(effort|is mandatory)|support (thinking|effort)|thinking\.(type|adaptive)|block_binding"
    r"|chat_template_kwargs|encrypted content is not|start with a thinking block",
    SCHEMA: r"response_format|json_schema",
}
RETRY_TEMPERATURE = 0.7
_SEES_NO_IMAGES = (
    r"multi-?modal|\bvision\b|unknown variant|image input|not support images?\b(?! (type|format))"
    r"|(images?|image_url)\W* (is|are) (not|only) supported"
)
_LEAST_OUTPUT = 2000
_QUICK_MESSAGES = 100
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


class _Encoded(NamedTuple):
    start: tuple[object, ...] = ()
    messages: list[Message] = []
    pieces: list[bytes] = []


class Wire(ABC):
    """Encodes requests and parses events for one format. `dropped` names the parts that the server has refused."""

    path: ClassVar[str]
    list_field: ClassVar[str] = "messages"
    system_as_message: ClassVar[bool] = False

    def __init__(self, model: Model, preset: Preset, blobs: Blobs) -> None:
        self.model, self.preset, self._blobs = model, preset, blobs
        self.dropped: set[str] = set() if model.vision else {IMAGES}
        self.affordable = 0  # the longest reply that the balance allows, once the server has said so
        self._refused_images: set[str] = set()
        self._encoded = _Encoded()

    @staticmethod
    def headers(key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    @abstractmethod
    def fields(self, request: Request) -> Json:
        """Returns all of the body but its list of messages."""

    def opening(self, setup: Setup) -> list[Json]:
        """Returns the items that come before the first message: the system prompt, where that is no field."""
        has_prompt = self.system_as_message and setup.text.strip()
        return [{"role": "system", "content": setup.text}] if has_prompt else []

    @abstractmethod
    def user(self, message: Message) -> list[Json]: ...

    @abstractmethod
    def assistant(self, message: Message, setup: Setup) -> list[Json]: ...

    @abstractmethod
    def results(self, messages: list[Message]) -> list[Json]:
        """Encodes the results of all calls of one reply."""

    @abstractmethod
    def read(self, event: WireEvent, reply: ReplyBuilder) -> None: ...

    def opaque(self, reply: ReplyBuilder) -> Any:
        """Returns what the server needs back with this reply in later requests, such as signed reasoning."""
        return None

    def recover(self, failure: RequestFailure, reply: ReplyBuilder) -> bool:
        """Finishes the reply from a failure that only reports the model's own mistake, and returns whether it did."""
        return False

    def encode(self, request: Request) -> bytes:
        start, done, pieces = self._reusable(request)
        pieces = list(pieces) or self._head(request)
        for item in self._items(request.messages[len(done) :], request.setup, done[-1].role if done else ""):
            pieces.append((b"," if len(pieces) > 1 else b"") + _bytes(item))
        self._encoded = _Encoded(start, list(request.messages), pieces)
        return b"".join([*pieces, b"]}"])

    def is_slow_to_encode(self, request: Request) -> bool:
        new = request.messages[len(self._reusable(request).messages) :]
        return len(new) > _QUICK_MESSAGES or any(message.images for message in new)

    def drop_refused(self, failure: RequestFailure, request: Request) -> str | None:
        """Finds an optional part that the server refused, leaves it out from now on, and returns its name.

        It may decode images, so call it from a worker thread.
        """
        afforded = re.search(r"can only afford (\d+)", failure.detail)
        if afforded and _LEAST_OUTPUT <= int(afforded[1]) < (self.affordable or float("inf")):
            self.affordable = int(afforded[1]) * 3 // 4  # each request lowers the balance
            return f"replies of over {self.affordable:,} tokens"
        sent = {
            LONG_IDS: self.preset.wire == "chat",
            PROMPT_AFTER_RESULT: self.preset.wire == "chat",
            TRIMMING: self.preset.wire == "chat" and not self.preset.resends_reasoning,
            SUMMARY: self.preset.wire == "responses",
            USAGE: self.preset.wire == "chat",
            OLD_REASONING: any(message.opaque for message in request.messages),
            IMAGES: any(map(self.images, request.messages)),
            THINKING: self.model.thinking is not None or self.preset.wire != "chat",
            SCHEMA: request.schema is not None,
        }
        if failure.status in (0, 400, 404, 422, 500) and not failure.overflowed:
            for part, pattern in _REFUSED_WITH.items():
                if sent[part] and part not in self.dropped and failure.mentions(pattern):
                    if part == IMAGES and not failure.mentions(_SEES_NO_IMAGES):
                        return self._refuse_images(request)
                    self.dropped.add(part)
                    return part
        return None

    def sampling(self, request: Request, limit_field: str) -> Json:
        """Returns the sampling fields. A small model errs less when cool, and needs a limit as it can repeat itself."""
        if (temperature := self.model.traits.temperature) is None:
            return {limit_field: request.limit} if request.limit else {}
        temperature = RETRY_TEMPERATURE if request.retry else temperature
        return {"temperature": temperature, limit_field: request.limit or self.model.window // 4}

    def text(self, message: Message) -> str:
        if message.images and IMAGES in self.dropped:
            return f"{message.text}\n[An image is left out: this model cannot see it.]".lstrip()
        if len(self.images(message)) < len(message.images):
            return f"{message.text}\n[An image is left out: the server refused it.]".lstrip()
        return message.text

    def images(self, message: Message) -> list[Image]:
        return [
            image for image in message.images if IMAGES not in self.dropped and image.blob not in self._refused_images
        ]

    def base64(self, image: Image) -> str:
        return base64.b64encode(self._blobs.get(image.blob)).decode()

    def data_url(self, image: Image) -> str:
        return f"data:{image.mime};base64,{self.base64(image)}"

    def kept(self, message: Message) -> Json:
        """What `opaque` returned for this message, if it is still to be sent."""
        return message.opaque if isinstance(message.opaque, dict) and OLD_REASONING not in self.dropped else {}

    def _refuse_images(self, request: Request) -> str:
        """The server does not say which image it means, so the damaged ones go first, and else the newest."""
        sent = [[image.blob for image in images] for images in map(self.images, request.messages) if images]
        refused = {blob for blobs in sent for blob in blobs if not is_sendable(self._blobs.get(blob))} or set(sent[-1])
        self._refused_images |= refused
        return counted(len(refused), "image")

    def _reusable(self, request: Request) -> _Encoded:
        refused = frozenset(self.dropped), len(self._refused_images), self.affordable
        start = (request.session, request.setup, request.schema, request.limit, request.retry, refused)
        last = self._encoded
        # Lists compare by identity first, so this does not read the messages.
        grew = last.start == start and list(request.messages[: len(last.messages)]) == last.messages
        return last if grew else _Encoded(start)

    def _head(self, request: Request) -> list[bytes]:
        session = {self.preset.session_field: request.session} if self.preset.session_field else {}
        fields = {"model": self.model.name, "stream": True, **self.preset.fields, **session, **self.fields(request)}
        return [_bytes({**fields, self.list_field: []}).removesuffix(b"]}"), *map(_bytes, self.opening(request.setup))]

    def _items(self, messages: Sequence[Message], setup: Setup, before: str) -> Iterator[Json]:
        for role, run in groupby(messages, lambda message: message.role):
            if before == "tool" and role in ("user", "notice") and PROMPT_AFTER_RESULT in self.dropped:
                yield from self.assistant(Message(0, "assistant", "Noted."), setup)
            if role == "tool":
                yield from self.results(list(run))
            else:
                for message in run:
                    yield from self.assistant(message, setup) if role == "assistant" else self.user(message)
            before = role


def _bytes(value: Json) -> bytes:
    return _ENCODER.encode(value).encode(errors="replace")


def tool_schema(tool: ToolSpec, parameters_field: str = "parameters") -> Json:
    return {"name": tool.name, "description": tool.description, parameters_field: tool.parameters}


def function_tools(setup: Setup) -> Json:
    return {"tools": [{"type": "function", "function": tool_schema(t)} for t in setup.tools]} if setup.tools else {}


def stated_cost(usage: Json) -> float | None:
    """Reads the dollars that OpenRouter, xAI, Perplexity and some gateways add to a count of tokens."""
    cost = usage.get("cost") or (usage.get("cost_in_usd_ticks") or 0) / 1e10
    if usage.get("is_byok"):  # then `cost` is only OpenRouter's fee
        cost += (usage.get("cost_details") or {}).get("upstream_inference_cost") or 0
    cost = cost.get("total_cost") if isinstance(cost, dict) else cost
    return float(cost) if isinstance(cost, int | float) and 0 < cost < 1e6 else None


def as_text(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def headers_for(preset: Preset, key: str) -> dict[str, str]:
    """Returns a wire's headers with the key where the provider wants it. Google's access tokens go as bearers."""
    if not (preset.key_header and key):
        return wire_for(preset).headers(key)
    is_bearer = preset.key_header == "Authorization" or key.startswith("ya29.")
    return wire_for(preset).headers("") | (Wire.headers(key) if is_bearer else {preset.key_header: key})


def wire_for(preset: Preset) -> type[Wire]:
    """Imports a preset's wire class by name: the format `chat` is `ChatWire` in `chat.py`."""
    wire: type[Wire] = getattr(import_module(f"{__package__}.{preset.wire}"), f"{preset.wire.title()}Wire")
    return wire
