"""The Protocols through which a tool call reaches its session, the blob store and the stored rules."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, Protocol

from rolltop.core.approvals import Approval, Decision, Mode
from rolltop.core.entries import Entry
from rolltop.core.models import Model
from rolltop.core.record import Record

# What is about to change: these files, or whatever a sandboxed command, one outside or an MCP server writes.
ChangeTarget = Sequence[Path] | Literal["workspace", "temporary", "anywhere", "server"]
# Entered in a worker thread around a write to named files: it saves them, and then records what they have become.
Recording = Callable[[], AbstractContextManager[None]]


class Blobs(Protocol):
    """Bytes kept under their hash. Both calls may block."""

    def put(self, data: bytes) -> str: ...

    def get(self, digest: str) -> bytes: ...


class RecallHit(Record, frozen=True):
    """A match in the session's own history."""

    entry: int
    role: str
    excerpt: str


class ToolHost(Protocol):
    @property
    def mode(self) -> Mode: ...

    @property
    def model(self) -> Model: ...

    @property
    def room(self) -> int:
        """How many characters of one result the model can be sent. A longer result is cut on its way there."""

    @property
    def file_room(self) -> int:
        """The same for a view of files, which may be longer while the window has space."""

    @property
    def versions(self) -> dict[str, str]:
        """The digest of each file as the model last saw it, by real path. Results keep it current."""

    def entry(self, id: int) -> Entry | None:
        """Any entry of this session. May block."""

    async def search(self, query: str) -> list[RecallHit]:
        """Searches this session's history, best match first."""

    def show(self, call: str, text: str) -> None:
        """Sends a running call's output to the views."""

    async def ask(self, approval: Approval) -> Decision:
        """Asks the user for approval. With nobody to ask, the answer is a refusal whose note says so."""

    async def before_change(self, target: ChangeTarget = "server") -> Recording:
        """Awaited after the gate, and before anything that may change the workspace."""


class RuleStore(Protocol):
    """What the user has allowed for good, by the real path of the workspace."""

    def rules(self, workspace: str) -> list[str]: ...

    def allow(self, workspace: str, rule: str) -> None: ...

    def revoke(self, workspace: str, rule: str) -> None: ...

    def replace(self, workspace: str, prefix: str, values: Iterable[str]) -> None: ...
