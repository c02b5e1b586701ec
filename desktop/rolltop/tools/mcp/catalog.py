"""What an MCP server offers: its tools, prompts and resources. It is cached, so that listing them starts no server."""

from contextlib import suppress
from pathlib import Path

import msgspec

from rolltop.core.entries import ToolSpec
from rolltop.core.record import Record


class PromptArgument(Record, frozen=True):
    name: str
    required: bool = False


class PromptSpec(Record, frozen=True):
    name: str
    description: str = ""
    arguments: tuple[PromptArgument, ...] = ()


class ResourceSpec(Record, frozen=True):
    """A resource, or a template whose `uri` has parts in braces to fill in."""

    uri: str
    name: str = ""


class Catalog(Record, frozen=True):
    """A server's offers. Its prompts and resources are listed after its tools, and are known once it is `complete`."""

    tools: tuple[ToolSpec, ...] = ()
    instructions: str = ""
    prompts: tuple[PromptSpec, ...] = ()
    resources: tuple[ResourceSpec, ...] = ()
    complete: bool = False


def read_catalog(file: Path) -> Catalog | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Catalog)
    except (OSError, msgspec.MsgspecError):
        return None


def write_catalog(file: Path, catalog: Catalog) -> None:
    with suppress(OSError, UnicodeError):  # it is only a cache
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(msgspec.json.encode(catalog))
