"""The entries of a session's log. This is a stored format: add fields with defaults, and change none."""

from typing import Any, Literal

from rolltop.core.diffs import FileDiff
from rolltop.core.models import Model, ModelChoice, Usage
from rolltop.core.record import Record
from rolltop.core.verdicts import Verdict

ToolStatus = Literal["ok", "error", "refused", "stopped"]
Outcome = Literal["finished", "failed", "stopped", "crashed"]
FoldReason = Literal["window", "overflow", "price", "expiry", "asked", "drop", "clear"]


class Image(Record, frozen=True):
    """An image in a message. `blob` is the hash under which the store keeps the bytes."""

    blob: str
    mime: str
    name: str = ""


class ToolSpec(Record, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]


class ToolCall(Record, frozen=True):
    """A call of a tool. `arguments` is what the model wrote, which need not be JSON."""

    id: str
    name: str
    arguments: str


class Repeat(Record, frozen=True, array_like=True):
    """Line `at` of a shaped result points to `count` lines of the result `source`, from line `start`. All from 0."""

    at: int
    source: int
    start: int
    count: int


class Stub(Record, frozen=True):
    """What is sent in place of a message. A reply's stub has `arguments` for each of its calls."""

    entry: int
    text: str
    arguments: tuple[str, ...] = ()


class ShellRun(Record, frozen=True):
    """A command that the user ran, and how it ended. The model never gets output that is `withheld`."""

    command: str
    status: ToolStatus
    summary: str
    seconds: float = 0
    withheld: bool = False

    @property
    def prompt(self) -> str:
        """What stands before the output in the text of its notice."""
        return f"$ {self.command}\n"


class EntryBody(Record, frozen=True, tag_field="role", kw_only=True):
    """The body of an entry. `text` is what a person reads and searches, and is never shortened for a model."""

    text: str = ""


class Setup(EntryBody, frozen=True, tag="setup", kw_only=True):
    """The start of every later request. `text` is the system prompt.

    `told` maps each topic that the prompt covers to a digest of what it says, so that a change can be noticed.
    `claimed_window` is the one that the model was said to have, where an overflow has shown a smaller one.
    """

    model: Model
    choice: ModelChoice = ModelChoice()
    tools: tuple[ToolSpec, ...] = ()
    told: dict[str, str] = {}
    claimed_window: int | None = None


class User(EntryBody, frozen=True, tag="user", kw_only=True):
    """The user's message. A `steering` one came during a turn. `expansion` is what a typed `/name` stands for."""

    images: tuple[Image, ...] = ()
    steering: bool = False
    expansion: str = ""

    @property
    def shown(self) -> str:
        return self.expansion or self.text


class Assistant(EntryBody, frozen=True, tag="assistant", kw_only=True):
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


class ToolResult(EntryBody, frozen=True, tag="tool", kw_only=True):
    """A call's result. `text` is the whole output, and `sent` what the model may know of it, where that differs.

    `shaped` is the shorter form in which the model was given that, if any, and `repeats` are its pointers. The latest
    result or notice of a `topic` outlives folds.

    `summary` is the outcome in a few words ("exit 1", "12 matches"). `versions` maps each file that the call read or
    wrote, by its real path, to a digest of its bytes. A sub-agent's result has its `session`, and what each of its
    requests `spent`, on the model `spent_on`. `enclosing` names the definitions in which a range of a file starts.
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
    shaped: str | None = None
    repeats: tuple[Repeat, ...] = ()
    topic: str = ""
    session: str = ""
    spent: tuple[Usage, ...] = ()
    spent_on: Model | None = None
    enclosing: str = ""

    @property
    def disclosed(self) -> str:
        """All that may ever reach the model. `text` can hold secrets."""
        return self.text if self.sent is None else self.sent

    @property
    def shown(self) -> str:
        return self.disclosed if self.shaped is None else self.shaped


class Notice(EntryBody, frozen=True, tag="notice", kw_only=True):
    """Something that Rolltop tells the model, such as a changed mode. `title` is the line that the user sees.

    One that is `ahead` is sent before the prompt that it follows, so that the user has the last word. One that is
    `lasting`, or has a `digest`, outlives folds until a later one of its topic comes. `unread` maps each file that it
    says has changed to the change, so that none is told twice.
    """

    topic: str
    title: str
    ahead: bool = False
    digest: str = ""
    lasting: bool = False
    unread: dict[str, str] = {}
    versions: dict[str, str] = {}
    verdict: Verdict | None = None  # of tests that the user ran
    diffs: tuple[FileDiff, ...] = ()  # of the step that a bisection found
    detail: str = ""  # for the user alone, such as what a hook printed
    spent: tuple[Usage, ...] = ()  # by the sub-agent that wrote a review
    spent_on: Model | None = None
    images: tuple[Image, ...] = ()  # of an MCP resource or prompt
    ran: ShellRun | None = None  # the user's own command, whose output is in `text`
    shaped: str | None = None  # what the model is sent, if that is not `text`

    @property
    def shown(self) -> str:
        return self.text if self.shaped is None else self.shaped


class TurnEnd(EntryBody, frozen=True, tag="turn_end", kw_only=True):
    """Ends a turn. `text` says what went wrong, if anything did. One that changed files has a `verdict`."""

    outcome: Outcome
    seconds: float = 0
    verdict: Verdict | None = None


class Pin(EntryBody, frozen=True, tag="pin", kw_only=True):
    entries: tuple[int, ...]
    pinned: bool = True


class Fold(EntryBody, frozen=True, tag="fold", kw_only=True):
    """The messages that are `gone` leave the request, and `stubs` shorten others. The log keeps them all.

    `text`, if any, is sent in `parts`, each after the place of its entry, or first of all if that is 0. Without
    `parts` it is sent whole, after `at`. `before` and `after` are the request's tokens. A later fold carries on the
    `listed` lines and the `files`. `usage` paid for the model's `summary`. Only 0.1.0 wrote `requests` and `names`.
    """

    reason: FoldReason
    at: int = 0
    gone: tuple[int, ...] = ()
    stubs: tuple[Stub, ...] = ()
    before: int = 0
    after: int = 0
    requests: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    summary: str = ""
    usage: Usage | None = None
    parts: tuple[Stub, ...] = ()
    listed: tuple[Stub, ...] = ()


class Restore(EntryBody, frozen=True, tag="restore", kw_only=True):
    """Brings `entries` back as they were first sent, or as `stubs`. It undoes the `fold` that it names, if any."""

    entries: tuple[int, ...]
    stubs: tuple[Stub, ...] = ()
    fold: int = 0


class Rewound(EntryBody, frozen=True, tag="rewind", kw_only=True):
    """Marks a rewind, a fork, a switch of branch or a revert. The model is not sent it.

    `previous` was the head, if the conversation moved. With `files`, the `restored` ones were put back, apart from
    those `left_alone` because someone else had changed them, and those `not_held` by a checkpoint, for a reason given.
    """

    previous: int | None = None
    files: bool = False
    restored: tuple[str, ...] = ()
    left_alone: tuple[str, ...] = ()
    not_held: dict[str, str] = {}
    unattributed: tuple[str, ...] = ()  # left alone, since the user may have made those changes
    in_use: dict[str, str] = {}  # databases that were left alone, each with the program that had it open
    failed: dict[str, str] = {}  # what could not be put back, and why


class Unreadable(EntryBody, frozen=True, tag="unreadable", kw_only=True):
    """Stands for an entry that was damaged on disk, with whatever is left of its text. The model is not sent it."""

    fault: str


Body = Setup | User | Assistant | ToolResult | Notice | TurnEnd | Pin | Fold | Restore | Rewound | Unreadable


class Entry(Record, frozen=True):
    """One entry of a log. Ids count from 1 in a session, the first one's parent is 0, and `ts` is Unix time."""

    id: int
    parent: int
    ts: float
    body: Body


def role(body: Body | type[Body]) -> str:
    return str(body.__struct_config__.tag)
