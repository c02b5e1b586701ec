"""`config.toml`. A class is a table; a top-level key has the name of its flag."""

from typing import Annotated, Literal

from msgspec import Meta

from rolltop.core.approvals import Mode
from rolltop.core.models import ModelChoice, ProfileName, Thinking
from rolltop.core.record import Record

FoldPolicy = Literal["when-it-pays", "at-threshold", "off"]
Strategy = Literal["auto", "pointer", "summary"]
SMALLEST_TEXT, LARGEST_TEXT = 10, 24


class PrivacySettings(Record, frozen=True):
    """What may leave the machine."""

    local_only_folders: Annotated[tuple[str, ...], Meta(description="Sessions here reach only this machine")] = ()


class SafetySettings(Record, frozen=True):
    """Files, commands and checkpoints."""

    legacy_encoding: Annotated[str, Meta(description="For files that are not Unicode; detected if empty")] = ""
    command_seconds: Annotated[float, Meta(gt=0, description="A command that takes longer becomes a job")] = 120
    sandbox: Annotated[bool, Meta(description="Without the sandbox, auto mode asks before each command")] = True
    readable: Annotated[tuple[str, ...], Meta(description="More folders that sandboxed commands may read")] = ()
    max_processes: Annotated[int, Meta(ge=16, description="For a session's sandboxed commands together")] = 2048
    max_memory_mb: Annotated[int, Meta(ge=0, description="For the same; 0 is half of the machine's memory")] = 0
    keep_variables: Annotated[tuple[str, ...], Meta(description="API keys that commands get after all, by name")] = ()

    def __post_init__(self) -> None:
        try:
            "".encode(self.legacy_encoding or "ascii")  # unlike a look-up, this refuses a codec such as hex
        except LookupError:
            raise ValueError(f"legacy_encoding {self.legacy_encoding!r} is unknown. Use one like cp1252") from None


class CheckpointSettings(Record, frozen=True):
    """What makes a turn undoable."""

    storage_mb: Annotated[int, Meta(ge=1, description="Disk space for checkpoints; the oldest go first")] = 2000

    @property
    def storage(self) -> int:
        return self.storage_mb << 20

    @property
    def room(self) -> int:
        """How many bytes of one workspace are copied. The rest of the storage is for earlier versions."""
        return self.storage // 2


class CheckSettings(Record, frozen=True):
    """The `check` tool."""

    command: Annotated[str, Meta(description="Checks a project for errors; empty finds each project's own")] = ""
    warm: Annotated[bool, Meta(description="Run it again as files change, so that its answer comes sooner")] = True


class ContextSettings(Record, frozen=True):
    """What the model is sent."""

    shape: Annotated[bool, Meta(description="Shorten tool output as it enters")] = True
    fold: Annotated[FoldPolicy, Meta(description="When to fold; a full window is folded even if off")] = "when-it-pays"
    threshold: Annotated[float, Meta(ge=0.1, le=0.95, description="The share of the window at which to fold")] = 0.8
    keep_steps: Annotated[int, Meta(ge=1, description="Recent steps that a fold leaves whole, if they fit")] = 3
    strategy: Annotated[Strategy, Meta(description="When a fold also gets the model's notes")] = "auto"

    @property
    def saves(self) -> bool:
        return self.shape or self.fold == "when-it-pays"


class ExtensionSettings(Record, frozen=True):
    """Skills, MCP servers and the tools beyond the first six."""

    other_agents: Annotated[bool, Meta(description="Use my skills and instructions in ~/.agents and ~/.claude")] = True
    tools_off: Annotated[tuple[str, ...], Meta(description="Any of lookup, fetch, plan, task and mcp")] = ()
    small_models: Annotated[bool, Meta(description="Offer those five tools to small models too")] = False
    doc_commands: Annotated[tuple[str, ...], Meta(description="For lookup, as in: go: go doc {}")] = ()
    agent_models: Annotated[tuple[str, ...], Meta(description="For sub-agents, as in: haiku: ollama qwen3")] = ()
    mcp_off: Annotated[tuple[str, ...], Meta(description="MCP servers or tools that are off: server, server/tool")] = ()
    mcp_seconds: Annotated[float, Meta(gt=0, description="How long an MCP server has to start, or to answer")] = 120


class WindowSettings(Record, frozen=True):
    """How the window looks and behaves."""

    theme: Annotated[Literal["system", "light", "dark"], Meta(description="System follows the desktop")] = "system"
    text_size: Annotated[int, Meta(ge=SMALLEST_TEXT, le=LARGEST_TEXT, description="In pixels")] = 14
    editor: Annotated[str, Meta(description="Opens files, as in: code -g {path}:{line}. Empty looks for one")] = ""
    terminal: Annotated[str, Meta(description="As in: konsole --workdir {folder}. Empty looks for one")] = ""
    hotkey: Annotated[str, Meta(description="Opens the quick prompt from anywhere; empty for none")] = "Ctrl+Alt+Space"
    notifications: Annotated[bool, Meta(description="Tell me when a run out of view ends or needs approval")] = True
    model_titles: Annotated[bool, Meta(description="Let a hosted model title sessions, in one small request")] = True
    close_to_tray: Annotated[bool, Meta(description="Stay in the tray on closing, even with nothing running")] = True
    start_at_login: Annotated[bool, Meta(description="Start when I log in, in the tray where there is one")] = False


class FallbackSettings(Record, frozen=True):
    """The model that finishes a turn when the usual one is down, overloaded or out of credit."""

    provider: Annotated[str, Meta(description="Who serves it; empty is the usual model's server")] = ""
    base_url: Annotated[str, Meta(description="The server's address, if it is not the provider's usual one")] = ""
    model: Annotated[str, Meta(description="The model's name; with all three empty, there is no fallback")] = ""

    def beside(self, usual: ModelChoice) -> ModelChoice | None:
        if self.provider or self.base_url:
            return ModelChoice(self.provider or "openai-compatible", self.model, self.base_url, thinking=usual.thinking)
        return ModelChoice(usual.provider, self.model, usual.base_url, thinking=usual.thinking) if self.model else None


class Settings(Record, frozen=True):
    provider: Annotated[str, Meta(description="Who serves the model")] = ""
    base_url: Annotated[str, Meta(description="The server's address, if it is not the provider's usual one")] = ""
    model: Annotated[str, Meta(description="The model's name; empty takes the server's own")] = ""
    context_window: Annotated[int, Meta(ge=1024, description="In tokens; unset asks the server")] | None = None
    thinking: Annotated[Thinking, Meta(description="How hard the model thinks; unset is its own default")] | None = None
    profile: Annotated[ProfileName, Meta(description="Small models get examples and constrained replies")] | None = None
    llama_server: Annotated[str, Meta(description="A llama-server of yours to run local models with, as on a GPU")] = ""
    mode: Annotated[Mode, Meta(description="What a new session may do without asking")] = "auto"
    allow: Annotated[tuple[str, ...], Meta(description="Rules for all workspaces, such as shell:git status*")] = ()
    deny: Annotated[
        tuple[str, ...], Meta(description="Rules for what is refused in every mode, such as read:*.pem")
    ] = ()
    max_steps: Annotated[int, Meta(ge=1, description="Replies in one turn; unset has no limit")] | None = None
    spending_limit: Annotated[float, Meta(gt=0, description="US dollars a session; unset has no limit")] | None = None
    local_only: Annotated[bool, Meta(description="Models, fetch, MCP and downloads reach only this machine")] = False
    fallback: FallbackSettings = FallbackSettings()
    privacy: PrivacySettings = PrivacySettings()
    safety: SafetySettings = SafetySettings()
    checkpoints: CheckpointSettings = CheckpointSettings()
    check: CheckSettings = CheckSettings()
    context: ContextSettings = ContextSettings()
    extensions: ExtensionSettings = ExtensionSettings()
    window: WindowSettings = WindowSettings()

    @property
    def choice(self) -> ModelChoice:
        """With no provider, no model is set up yet."""
        provider = self.provider or ("openai-compatible" if self.base_url else "")
        return ModelChoice(provider, self.model, self.base_url, self.context_window, self.profile, self.thinking)
