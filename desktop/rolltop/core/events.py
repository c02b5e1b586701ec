"""The events that a session emits to its views. `rolltop run --json` prints these, with the tag as `type`."""

from rolltop.core.approvals import Approval
from rolltop.core.entries import Entry, Image, ToolCall
from rolltop.core.record import Record


class Event(Record, frozen=True, tag_field="type"):
    pass


class TurnStarted(Event, frozen=True, tag="turn_started"):
    """A turn has begun. It lasts until a `TurnEnd` entry is appended."""


class Appended(Event, frozen=True, tag="entry"):
    """The entry is committed. It replaces the deltas or the live output that led up to it."""

    entry: Entry


class HeadMoved(Event, frozen=True, tag="head_moved"):
    """The branch changed other than by `Appended`, so read it again."""


class TextDelta(Event, frozen=True, tag="text"):
    text: str


class ReasoningDelta(Event, frozen=True, tag="reasoning"):
    text: str


class Activity(Event, frozen=True, tag="activity"):
    """What the turn is waiting for ("Loading the model"), and how far along that is, from 0 to 1.

    One with no text ends the last.
    """

    text: str
    progress: float | None = None


class Retrying(Event, frozen=True, tag="retrying"):
    """The request failed, and try number `attempt` follows in `delay` seconds. What had streamed is void."""

    reason: str
    attempt: int
    attempts: int
    delay: float


class ToolStarted(Event, frozen=True, tag="tool_started"):
    call: ToolCall


class ToolOutput(Event, frozen=True, tag="tool_output"):
    """Live output. Only part of a flood is sent; the result has the whole."""

    call: str
    text: str


class ShellChanged(Event, frozen=True, tag="shell_changed"):
    """One of the user's own commands has started, printed or ended, so read `Session.user_commands` again."""


class Delegated(Event, frozen=True, tag="delegated"):
    """The call has started a sub-agent, whose session can be opened by its id."""

    call: str
    session: str


class ApprovalAsked(Event, frozen=True, tag="approval_asked"):
    approval: Approval


class ApprovalSettled(Event, frozen=True, tag="approval_settled"):
    call: str


class Pending(Record, frozen=True):
    """A message that the model has not seen yet: it steers the turn or, if `queued`, follows it."""

    id: int
    text: str
    images: tuple[Image, ...] = ()
    queued: bool = False


class PendingChanged(Event, frozen=True, tag="pending"):
    messages: tuple[Pending, ...]


class Idle(Event, frozen=True, tag="idle"):
    """Nothing runs any more, and the session is free for another writer."""


class Trouble(Event, frozen=True, tag="trouble"):
    """A failure that is not in the log: the disk is full, say, or another process has the session."""

    text: str
