"""Lists Rolltop's own callbacks that run during a turn, in their order. The user's hooks are in `user_hooks/`."""

from collections.abc import Awaitable, Callable

from rolltop.agent.prompt import PromptSection
from rolltop.core.entries import Notice, ToolCall, ToolResult, ToolSpec
from rolltop.core.models import Model
from rolltop.core.record import Record
from rolltop.core.tools import ChangeTarget, Recording


class TurnCallbacks(Record, frozen=True, kw_only=True):
    """The callbacks of a turn, in the order in which it calls them. `SessionParts` has a method for each."""

    # Once a turn, in a worker thread: the text that a typed `/name` stands for, and the facts that hold for the turn.
    expand_prompt: Callable[[str], str]
    turn_facts: Callable[[], list[PromptSection]]

    # With each message of the user's, also one that steers, once it is in the log.
    on_prompt: Callable[[str], Awaitable[None]]

    # Before each request. The last may append notices or end the turn; its argument says if a prompt has just come.
    step_facts: Callable[[Model], Awaitable[list[PromptSection]]]
    extra_tools: Callable[[Model], tuple[ToolSpec, ...]]
    before_request: Callable[[bool], Awaitable[None]]

    # Once the step's messages of the user's are all in the log: appends what they name on MCP servers.
    after_messages: Callable[[Model], Awaitable[None]]

    # After a fold: what the model must be told again.
    after_fold: Callable[[], list[Notice]]

    # For each call: before the gate, where a result takes the call's place; once the gate has passed a change; once
    # the tool has run; and before the result enters the log, however the call ended.
    before_call: Callable[[ToolCall], Awaitable[ToolCall | ToolResult]]
    before_change: Callable[[ChangeTarget], Awaitable[Recording]]
    after_tool: Callable[[ToolCall, ToolResult], Awaitable[ToolResult]]
    before_logging: Callable[[ToolResult], Awaitable[ToolResult]]

    # With the text of the reply with which the model stopped. Returns whether it has told the model to go on.
    after_answer: Callable[[str], Awaitable[bool]]
