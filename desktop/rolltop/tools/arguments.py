"""A call's arguments, read the way the model meant them."""

import json
from typing import Any

import msgspec

from rolltop.tools.tool import Arguments, Tool, ToolError


def parse_arguments(tool: Tool[Arguments], text: str) -> Arguments:
    try:
        given = json.loads(text.strip() or "{}", strict=False)
        if isinstance(given, str):  # Encoded twice.
            given = json.loads(given, strict=False)
        if not isinstance(given, dict):
            raise ValueError("Expected an object")
        msgspec.json.encode(given)  # Half a surrogate pair could be neither saved nor stored.
        return msgspec.convert(_renamed(tool, given), tool.arguments, strict=False)
    except (ValueError, RecursionError, OverflowError, msgspec.MsgspecError) as error:
        raise ToolError(f"Invalid arguments: {error}. Send one JSON object: {_signature(tool)}.") from None


def _renamed(tool: Tool[Any], given: dict[str, Any]) -> dict[str, Any]:
    """Also drops nulls, which stand for arguments that were left out."""
    proper = {_bare(other): name for name, others in tool.aliases.items() for other in (name, *others)}
    present = {key: value for key, value in given.items() if value is not None}
    return {proper[_bare(key)]: value for key, value in present.items() if _bare(key) in proper} | present


def _bare(name: str) -> str:
    return name.lower().replace("_", "")


def _signature(tool: Tool[Any]) -> str:
    required = tool.spec.parameters.get("required", ())
    properties = tool.spec.parameters.get("properties", {})
    fields = (f"{name}{'' if name in required else '?'}: {kind.get('type')}" for name, kind in properties.items())
    return "{" + ", ".join(fields) + "}"
