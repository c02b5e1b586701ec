"""The `task` tool: hands a job to a sub-agent, which the session starts."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from msgspec import Meta

from rolltop.core.record import Record
from rolltop.tools.tool import CallOutput, Tool, ToolContext, spec

SPEC = spec(
    "task",
    "Give a sub-agent a self-contained job, and get only its report. It sees nothing but prompt. Several run at once.",
    {"prompt": "string"},
    {"read_only": "boolean"},
)
# Offered only where some sub-agent is defined.
SPEC_WITH_AGENT = spec("task", SPEC.description, {"prompt": "string"}, {"read_only": "boolean", "agent": "string"})


class TaskArguments(Record, frozen=True):
    prompt: Annotated[str, Meta(pattern=r"\S")]
    read_only: bool = False
    agent: str = ""


def tool(delegate: Callable[[TaskArguments, ToolContext], Awaitable[CallOutput]]) -> Tool[TaskArguments]:
    return Tool(SPEC, TaskArguments, delegate, concurrent=True)
