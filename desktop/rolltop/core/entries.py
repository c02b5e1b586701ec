"""What a session's log holds. This is a stored format: add fields with defaults, and change none."""

from typing import Any, Literal

from rolltop.core.diffs import FileDiff
from rolltop.core.models import Model, ModelChoice, Usage
from rolltop.core.record import Record

ToolStatus = Literal["ok", "error", "refused", "stopped"]
Outcome = Literal["finished", "failed", "stopped", "crashed"]


class Image(Record, frozen=True):
    """`blob` is the hash under which the store keeps the bytes."""

    blob: str
    mime: str
    name: str = ""


class ToolSpec(Record, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]


class ToolCall(Record, frozen=True):
    """`arguments` is what the model wrote, which need not be JSON."""

    id: str
    name: str
    arguments: str


class Part(Record, frozen=True, tag_field="role", kw_only=True):
    """The body of an entry. `text` is what a person reads and searches, and is never shortened for a model."""

    text: str = ""


class Setup(Part, frozen=True, tag="setup", kw_only=True):
    """The start of every later request. `text` is the system prompt.

    `told` maps each topic that the prompt covers to a digest of what it says, so that a change can be noticed.
    """

    model: Model
    choice: ModelChoice = ModelChoice()
    tools: tuple[ToolSpec, ...] = ()
    told: dict[str, str] = {}


class User(Part, frozen=True, tag="user", kw_only=True):
    """A steering message came during a run, and starts no turn."""

    images: tuple[Image, ...] = ()
    steering: bool = False


class Assistant(Part, frozen=True, tag="assistant", kw_only=True):
    """One reply. A `cut` reply did not finish, and has no calls.

    `opaque` is what a provider must be sent back, such as signed reasoning. Only the model that wrote it gets it.
    """

    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    usage: Usage | None = None
    seconds: float = 0
    reasoning_seconds: float = 0
    cut: bool = False
    opaque: Any = None


class ToolResult(Part, frozen=True, tag="tool", kw_only=True):
    """`text` is the whole output, and `sent` what the model got instead, where that differs.

    `summary` is the outcome in a few words ("exit 1", "12 matches"). `versions` maps each file that the call read or
    wrote, by its real path, to a digest of its bytes.
    """

    call: str
    name: str
    status: ToolStatus = "ok"
    summary: str = ""
    sent: str | None = None
    seconds: float = 0
    diffs: tuple[FileDiff, ...] = ()
    images: tuple[Image, ...] = ()
    versions: dict[str, str] = {}


class Notice(Part, frozen=True, tag="notice", kw_only=True):
    """Something that Rolltop tells the model, such as a changed mode. `title` is the line that the user sees.

    One that is `ahead` is sent before the prompt that it follows, so that the user has the last word.
    """

    topic: str
    title: str
    ahead: bool = False
    digest: str = ""
    versions: dict[str, str] = {}


class TurnEnd(Part, frozen=True, tag="turn_end", kw_only=True):
    """`text` says what went wrong, if anything did."""

    outcome: Outcome
    seconds: float = 0


class Pin(Part, frozen=True, tag="pin", kw_only=True):
    entries: tuple[int, ...]
    pinned: bool = True


class Unreadable(Part, frozen=True, tag="unreadable", kw_only=True):
    """Stands for an entry that was damaged on disk, with whatever is left of its text. The model is not sent it."""

    fault: str


Body = Setup | User | Assistant | ToolResult | Notice | TurnEnd | Pin | Unreadable


class Entry(Record, frozen=True):
    """Ids count up from 1 within a session. The first entry's parent is 0. `ts` is in seconds since the epoch."""

    id: int
    parent: int
    ts: float
    body: Body


def role(body: Body | type[Body]) -> str:
    return str(body.__struct_config__.tag)
