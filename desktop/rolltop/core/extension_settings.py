"""The `[extensions]` table of `config.toml`."""

from typing import Annotated

from msgspec import Meta

from rolltop.core.record import Record


class ExtensionSettings(Record, frozen=True):
    """Skills, MCP servers and the tools beyond the first six."""

    other_agents: Annotated[bool, Meta(description="Use my skills and instructions in ~/.agents and ~/.claude")] = True
    tools_off: Annotated[tuple[str, ...], Meta(description="Any of lookup, fetch, plan, task and mcp")] = ()
    small_models: Annotated[bool, Meta(description="Offer those five tools to small models too")] = False
    doc_commands: Annotated[tuple[str, ...], Meta(description="For lookup, as in: go: go doc {}")] = ()
    mcp_seconds: Annotated[float, Meta(gt=0, description="How long an MCP server has to start, or to answer")] = 120
