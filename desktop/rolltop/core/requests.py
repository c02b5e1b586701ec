"""What a provider is given, and what it streams back."""

from collections.abc import AsyncGenerator, Sequence
from typing import Any, Literal, Protocol

from rolltop.core.entries import Assistant, Image, Setup, ToolCall
from rolltop.core.errors import RolltopError
from rolltop.core.events import Activity, ReasoningDelta, Retrying, TextDelta
from rolltop.core.record import Record


class Message(Record, frozen=True, gc=False):  # a long session has so many that collecting them would stall
    """One message of a request, valid on any wire.

    Every call has a unique id of at most 40 characters of `[A-Za-z0-9_-]`, a name from that alphabet, arguments that
    are a JSON object, and one result right after its message. No message is blank. `reasoning` and `opaque` are set
    only where the request's own model wrote them. A notice is sent as a user message.
    """

    entry: int
    role: Literal["user", "notice", "assistant", "tool"]
    text: str
    images: tuple[Image, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    answers: ToolCall | None = None
    failed: bool = False
    reasoning: str = ""
    opaque: Any = None


class Request(Record, frozen=True):
    """What a model is sent. An unchanged message is the same object in the next request, so its encoding can be kept.

    With a `schema`, the reply's text is held to that JSON schema where the server can do so. `limit` is the most tokens
    that a local model may reply with. A small model is stopped once it has written `ending`, and samples more freely
    on a `retry`. If all but the last message are worked examples, `examples` names them, so that they can be cached.
    """

    session: str
    setup: Setup
    messages: Sequence[Message]
    schema: dict[str, Any] | None = None
    limit: int | None = None
    ending: str = ""
    retry: bool = False
    examples: str = ""


def object_schema(**properties: Any) -> dict[str, Any]:
    """The JSON schema of an object with just these properties."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


class ProviderError(RolltopError):
    """A request failed for good."""


class OutageError(ProviderError):
    """The provider is down, overloaded or out of credit, so another might answer the same request."""


class ContextOverflowError(ProviderError):
    """The request is larger than the model's window, which is `window` tokens if the server said so."""

    def __init__(self, message: str, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window


StreamEvent = TextDelta | ReasoningDelta | Activity | Retrying | Assistant


class Provider(Protocol):
    """One session's connection to one model."""

    def stream(self, request: Request) -> AsyncGenerator[StreamEvent, None]:
        """Yields the reply as it comes, and last of all whole. `Retrying` voids the deltas before it."""

    def encode(self, request: Request) -> bytes:
        """The body that `stream` sends, byte for byte. Needs no connection."""
