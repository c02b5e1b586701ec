"""The commands that a view can send to a session."""

from rolltop.core.approvals import Decision, Mode
from rolltop.core.entries import Image
from rolltop.core.models import ModelChoice
from rolltop.core.record import Record


class Send(Record, frozen=True):
    """Starts a turn. During one it steers, or with `queue` waits for the turn to end."""

    text: str
    images: tuple[Image, ...] = ()
    queue: bool = False


class Prefill(Record, frozen=True):
    """Has the built-in model load and read the draft that is being typed. Nothing is stored, or sent elsewhere."""

    draft: str


class EditPending(Record, frozen=True):
    """Rewrites a message that the model has not seen yet. No text withdraws it."""

    id: int
    text: str | None


class Stop(Record, frozen=True):
    pass


class RunShell(Record, frozen=True):
    """Runs a command at once as the user, with no sandbox or approval. The model sees it, but no turn starts."""

    command: str


class StopShell(Record, frozen=True):
    """Stops one of the user's commands, and nothing else."""

    id: str


class Continue(Record, frozen=True):
    """Takes up a turn that failed, was stopped or crashed."""


class Answer(Record, frozen=True):
    call: str
    decision: Decision


class SetMode(Record, frozen=True):
    mode: Mode


class ApprovePlan(Record, frozen=True):
    """Leaves read-only mode, for the mode that new sessions get, and has the plan carried out."""


class RunTests(Record, frozen=True):
    """Runs this command, or else the project's tests, and appends a notice with the new verdict."""

    command: str = ""


class FindBreak(Record, frozen=True):
    """Finds the step that broke this command, or else the check that failed last, and appends a notice of it."""

    command: str = ""


class SetModel(Record, frozen=True):
    """Changes the model from the next step on."""

    choice: ModelChoice


class SetPin(Record, frozen=True):
    """Pins both halves of an exchange, or unpins the one message."""

    entry: int
    pinned: bool = True


class Compact(Record, frozen=True):
    """Folds the context now."""


class Clear(Record, frozen=True):
    """Starts a fresh context that holds only the pins."""


class Drop(Record, frozen=True):
    """Leaves only a note of these messages in the request."""

    entries: tuple[int, ...]


class BringBack(Record, frozen=True):
    """Sends messages that were folded or dropped again."""

    entries: tuple[int, ...]


class Unfold(Record, frozen=True):
    fold: int


class Rewind(Record, frozen=True):
    """Goes back to just before the prompt `entry`. What followed stays, as a branch."""

    entry: int
    files: bool = True
    conversation: bool = True
    also: tuple[str, ...] = ()  # paths whose unattributed changes go back too; "." is all of them


class Resend(Record, frozen=True):
    """Rewinds to the prompt `entry` and sends it again: with new `text` or `images` an edit, and else a retry."""

    entry: int
    text: str | None = None
    images: tuple[Image, ...] | None = None
    files: bool = True
    also: tuple[str, ...] = ()


class Fork(Record, frozen=True):
    """Starts a branch right after the message `entry`."""

    entry: int
    files: bool = False
    also: tuple[str, ...] = ()


class SwitchBranch(Record, frozen=True):
    """Takes up the branch that ends at `entry`."""

    entry: int
    files: bool = True
    also: tuple[str, ...] = ()


class UndoRewind(Record, frozen=True):
    """Reverses the rewind that the `Rewound` entry `entry` records."""

    entry: int


class Revert(Record, frozen=True):
    """Takes back one file's changes: those of the turn that the prompt `turn` started, or else all."""

    path: str
    turn: int | None = None


RewindCommand = Rewind | Resend | Fork | SwitchBranch | UndoRewind | Revert
ContextCommand = Compact | Clear | Drop | BringBack | Unfold
TurnCommand = Send | Prefill | EditPending | Stop | Continue | Answer | ApprovePlan | RunTests | FindBreak
Command = TurnCommand | RunShell | StopShell | SetMode | SetModel | SetPin | ContextCommand | RewindCommand
