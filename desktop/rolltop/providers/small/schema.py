"""Builds the JSON schema of a small model's next reply: an answer, or one of the calls that the coach has left open."""

import json
from collections.abc import Mapping
from typing import Any

from rolltop.core.entries import ToolSpec
from rolltop.core.nudges import Expected, expected_after
from rolltop.core.requests import Request, object_schema
from rolltop.providers.small.reply import ANSWER

Schema = dict[str, Any]
_ANSWER_TOOL = ToolSpec(ANSWER, "", {"properties": {"text": {"type": "string"}}, "required": ["text"]})


def reply_schema(request: Request) -> Schema:
    tools = {tool.name: tool for tool in request.setup.tools}
    expected = _expected(request) or [Expected(name) for name in tools]
    calls = [_call(tools[call.tool], call.arguments) for call in expected if call.tool in tools]
    return {"anyOf": [*calls, _call(_ANSWER_TOOL, {})]}


def _expected(request: Request) -> list[Expected]:
    """Those of the latest nudge since the user spoke that names any."""
    for message in reversed(request.messages):
        if message.role == "user":
            break
        if message.role == "notice" and (expected := expected_after(message.text)):
            return expected
    return []


def _call(tool: ToolSpec, settled: Mapping[str, Any]) -> Schema:
    arguments = {"type": "object", "additionalProperties": False, **tool.parameters}
    if settled:
        properties = {name: tool.parameters["properties"][name] for name in tool.parameters["required"]}
        properties |= {name: {"enum": one if isinstance(one, list) else [one]} for name, one in settled.items()}
        arguments |= {"properties": properties, "required": list(properties)}
    elif '"$ref"' in json.dumps(arguments):  # A reference would not be found from inside our schema.
        arguments = {"type": "object"}
    return object_schema(name={"const": tool.name}, arguments=arguments)
