"""The types that all tools share: a tool's definition, the context of a call, and its output."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from msgspec.structs import replace

from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Image, ToolSpec, ToolStatus
from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.core.tools import Blobs, ToolHost
from rolltop.workspace.git.run import GitUse
from rolltop.workspace.shell_sequence import Step
from rolltop.workspace.workspace import Workspace, WriteScope

Arguments = TypeVar("Arguments")


class ToolError(RolltopError):
    """A call failed. The message goes to the model, so it says what to do next."""


class RefusedError(RolltopError):
    """The permission mode or the user does not allow the call."""


class Permissions(Protocol):
    """The permission checks of one call. Each returns if allowed, asking the user if needed, or raises RefusedError."""

    git: GitUse  # how the command that has passed uses git
    steps: Sequence[Step]  # it mixes git with other programs, and is to be run as these commands instead
    left_sandbox: bool  # it runs outside, though there is a sandbox

    def is_secret(self, path: Path) -> bool:
        """Whether the file is kept from the model until the user allows it."""

    def reads_freely(self, path: Path) -> bool: ...

    async def read(self, path: Path) -> None: ...

    def may_write(self) -> None:
        """Refuses a write before it is planned, in a mode that allows none."""

    async def write(self, path: Path, diff: FileDiff) -> None: ...

    async def write_all(self, changes: Sequence[tuple[Path, FileDiff]]) -> None:
        """Checks several changes, with one question for all of them."""

    async def command(
        self, command: str, outside: str = "", cwd: Path | None = None, in_steps: bool = False
    ) -> WriteScope:
        """Returns where the command may write. `outside` is the model's reason to leave the sandbox.

        With `in_steps` it may set `steps` instead, and the command as a whole has then not passed.
        """

    async def host(self, name: str, port: int, command: str, address: str = "") -> None:
        """Checks a host that the command connects to, or with `address` the private address that it leads to."""

    async def port(self, port: int, command: str) -> None: ...

    async def other(self, rule: str, title: str, subject: str, reason: str = "") -> None:
        """Checks a side effect that is no read, write or command. `rule` would allow it, as in mcp:server/tool."""

    def mask(self, text: str, source: str = "") -> str:
        """Hides secrets in text from the file `source`. Results are masked anyway, but mask before cutting a line."""


class ToolContext(Record, frozen=True):
    """What a tool is handed to carry out one call."""

    id: str
    workspace: Workspace
    host: ToolHost
    gate: Permissions
    blobs: Blobs


class CallOutput(Record, frozen=True):
    """What a tool returns: the fields of a `ToolResult` that the tool fills in."""

    text: str
    summary: str = ""
    status: ToolStatus = "ok"
    diffs: tuple[FileDiff, ...] = ()
    images: tuple[Image, ...] = ()
    versions: dict[str, str] = {}
    topic: str = ""

    def with_note(self, *notes: str) -> "CallOutput":
        """Appends each note that is not empty, on a line of its own."""
        text = self.text
        for note in filter(None, notes):
            text += note if text[-1:] in ("", "\n") else "\n" + note
        return replace(self, text=text)


def failure_output(error: Exception) -> CallOutput:
    """The output of a call that was refused, or that failed with a message for the model."""
    if isinstance(error, RefusedError):
        return CallOutput(str(error), "refused", "refused")
    return CallOutput(str(error), "failed", "error")


@dataclass(frozen=True)
class Tool(Generic[Arguments]):
    """A tool's schema, argument type and implementation. A `concurrent` tool only reads, and may run in parallel.

    `adapt` rewrites arguments that come in another agent's form. Whatever it leaves unknown is refused.
    """

    spec: ToolSpec
    arguments: type[Arguments]
    run: Callable[[Arguments, ToolContext], Awaitable[CallOutput]]
    adapt: Callable[[dict[str, Any]], dict[str, Any]] = dict
    concurrent: bool = False


def spec(name: str, description: str, required: Mapping[str, Any], optional: Mapping[str, Any] = {}) -> ToolSpec:
    """Builds a tool's JSON schema. Each argument maps to the name of its JSON type, or to a whole schema."""
    given = {**required, **optional}
    properties = {key: {"type": kind} if isinstance(kind, str) else kind for key, kind in given.items()}
    parameters: dict[str, Any] = {"type": "object", "properties": properties}
    return ToolSpec(name, description, parameters | ({"required": list(required)} if required else {}))
