"""What a tool is, what it is given, and what it gives back."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Image, ToolSpec, ToolStatus
from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.core.tools import Blobs, ToolHost
from rolltop.workspace.workspace import Reach, Workspace

Arguments = TypeVar("Arguments")


class ToolError(RolltopError):
    """The message is for the model, and says what to do next. So does that of any RolltopError from a tool."""


class RefusedError(RolltopError):
    """The mode or the user does not allow the call."""


class Gate(Protocol):
    """Each method returns if the call may go on, after asking the user where it must, or raises RefusedError."""

    def is_secret(self, path: Path) -> bool:
        """Whether the file is kept from the model until the user allows it."""

    def reads_freely(self, path: Path) -> bool: ...

    async def read(self, path: Path) -> None: ...

    def may_write(self) -> None:
        """Refuses early where nothing can be written."""

    async def write(self, path: Path, diff: FileDiff) -> None: ...

    async def command(self, command: str, outside: str = "") -> Reach:
        """`outside` is the model's reason to leave the sandbox."""

    async def port(self, port: int, command: str) -> None: ...

    async def other(self, rule: str, title: str, subject: str, reason: str = "") -> None:
        """Any other side effect. `rule` is the one that allows it, such as mcp:server/tool."""

    def mask(self, text: str) -> str:
        """Hides secret values. The toolbox does so for every result; a tool does so itself before it cuts a line."""


@dataclass(frozen=True)
class Call:
    """One call's surroundings."""

    id: str
    workspace: Workspace
    host: ToolHost
    gate: Gate
    blobs: Blobs


class Output(Record, frozen=True):
    """The fields of a `ToolResult` that are the tool's to fill."""

    text: str
    summary: str = ""
    status: ToolStatus = "ok"
    diffs: tuple[FileDiff, ...] = ()
    images: tuple[Image, ...] = ()
    versions: dict[str, str] = {}
    topic: str = ""


@dataclass(frozen=True)
class Tool(Generic[Arguments]):
    """`aliases` gives the other names that models use for an argument, and `names` those for the tool itself."""

    spec: ToolSpec
    arguments: type[Arguments]
    run: Callable[[Arguments, Call], Awaitable[Output]]
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    names: tuple[str, ...] = ()
    concurrent: bool = False


PATH_ALIASES = ("file_path", "filepath", "file", "filename", "file_name", "target_file")


def spec(name: str, description: str, required: Mapping[str, Any], optional: Mapping[str, Any] = {}) -> ToolSpec:
    """An argument is given by the name of its JSON type, or by a whole schema."""
    given = {**required, **optional}
    properties = {key: {"type": kind} if isinstance(kind, str) else kind for key, kind in given.items()}
    parameters: dict[str, Any] = {"type": "object", "properties": properties}
    return ToolSpec(name, description, parameters | ({"required": list(required)} if required else {}))
