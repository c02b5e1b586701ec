"""What a view can tell a session."""

from rolltop.core.approvals import Mode, Verdict
from rolltop.core.entries import Image
from rolltop.core.models import ModelChoice
from rolltop.core.record import Record


class Send(Record, frozen=True):
    """Starts a turn. During one it steers, or with `queue` waits for the turn to end."""

    text: str
    images: tuple[Image, ...] = ()
    queue: bool = False


class EditPending(Record, frozen=True):
    """Rewrites a message that the model has not seen yet. No text withdraws it."""

    id: int
    text: str | None


class Stop(Record, frozen=True):
    pass


class Continue(Record, frozen=True):
    """Takes up a turn that failed, was stopped or crashed."""


class Answer(Record, frozen=True):
    call: str
    verdict: Verdict


class SetMode(Record, frozen=True):
    mode: Mode


class SetModel(Record, frozen=True):
    """Takes effect at the next step."""

    choice: ModelChoice


class SetPin(Record, frozen=True):
    """Pinning takes both halves of an exchange; unpinning takes the one message."""

    entry: int
    pinned: bool = True


Command = Send | EditPending | Stop | Continue | Answer | SetMode | SetModel | SetPin
