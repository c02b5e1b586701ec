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

    local_only_folders: tuple[str, ...] = ()  # sessions here reach only this machine


class SafetySettings(Record, frozen=True):
    """Files, commands and checkpoints."""

    legacy_encoding: str = ""  # for files that are not Unicode; detected if empty
    command_seconds: Annotated[float, Meta(gt=0)] = 120  # A command that takes longer becomes a job
    sandbox: bool = True  # without the sandbox, auto mode asks before each command
    readable: tuple[str, ...] = ()  # more folders that sandboxed commands may read
    max_processes: Annotated[int, Meta(ge=16)] = 2048  # for a session's sandboxed commands together
    max_memory_mb: Annotated[int, Meta(ge=0)] = 0  # for the same; 0 is half of the machine's memory
    keep_variables: tuple[str, ...] = ()  # API keys that commands get after all, by name

    def __post_init__(self) -> None:
        try:
            "".encode(self.legacy_encoding or "ascii")  # unlike a look-up, this refuses a codec such as hex
        except LookupError:
            raise ValueError(f"legacy_encoding {self.legacy_encoding!r} is unknown. Use one like cp1252") from None


class CheckpointSettings(Record, frozen=True):
    """What makes a turn undoable."""

    storage_mb: Annotated[int, Meta(ge=1)] = 2000  # disk space for checkpoints; the oldest go first

    @property
    def storage(self) -> int:
        return self.storage_mb << 20

    @property
    def room(self) -> int:
        """How many bytes of one workspace are copied. The rest of the storage is for earlier versions."""
        return self.storage // 2


class CheckSettings(Record, frozen=True):
    """The `check` tool."""

    command: str = ""  # checks a project for errors; empty finds each project's own
    warm: bool = True  # run it again as files change, so that its answer comes sooner


class ContextSettings(Record, frozen=True):
    """What the model is sent."""

    shape: bool = True  # shorten tool output as it enters
    fold: FoldPolicy = "when-it-pays"  # when to fold; a full window is folded even if off
    threshold: Annotated[float, Meta(ge=0.1, le=0.95)] = 0.8  # the share of the window at which to fold
    keep_steps: Annotated[int, Meta(ge=1)] = 3  # recent steps that a fold leaves whole, if they fit
    strategy: Strategy = "auto"  # when a fold also gets the model's notes

    @property
    def saves(self) -> bool:
        return self.shape or self.fold == "when-it-pays"


class ExtensionSettings(Record, frozen=True):
    """Skills, MCP servers and the tools beyond the first six."""

    other_agents: bool = True  # use my skills and instructions in ~/.agents and ~/.claude
    tools_off: tuple[str, ...] = ()  # any of lookup, fetch, plan, task and mcp
    small_models: bool = False  # offer those five tools to small models too
    doc_commands: tuple[str, ...] = ()  # for lookup, as in: go: go doc {}
    agent_models: tuple[str, ...] = ()  # for sub-agents, as in: haiku: ollama qwen3
    mcp_off: tuple[str, ...] = ()  # MCP servers or tools that are off: server, server/tool
    mcp_seconds: Annotated[float, Meta(gt=0)] = 120  # how long an MCP server has to start, or to answer


class WindowSettings(Record, frozen=True):
    """How the window looks and behaves."""

    theme: Literal["system", "light", "dark"] = "system"  # system follows the desktop
    text_size: Annotated[int, Meta(ge=SMALLEST_TEXT, le=LARGEST_TEXT)] = 14  # in pixels
    editor: str = ""  # opens files, as in: code -g {path}:{line}. Empty looks for one
    terminal: str = ""  # as in: konsole --workdir {folder}. Empty looks for one
    hotkey: str = "Ctrl+Alt+Space"  # opens the quick prompt from anywhere; empty for none
    notifications: bool = True  # tell me when a run out of view ends or needs approval
    model_titles: bool = True  # let a hosted model title sessions, in one small request
    close_to_tray: bool = True  # stay in the tray on closing, even with nothing running
    start_at_login: bool = False  # start when I log in, in the tray where there is one


class FallbackSettings(Record, frozen=True):
    """The model that finishes a turn when the usual one is down, overloaded or out of credit."""

    provider: str = ""  # who serves it; empty is the usual model's server
    base_url: str = ""  # the server's address, if it is not the provider's usual one
    model: str = ""  # the model's name; with all three empty, there is no fallback

    def beside(self, usual: ModelChoice) -> ModelChoice | None:
        if self.provider or self.base_url:
            return ModelChoice(self.provider or "openai-compatible", self.model, self.base_url, thinking=usual.thinking)
        return ModelChoice(usual.provider, self.model, usual.base_url, thinking=usual.thinking) if self.model else None


class Settings(Record, frozen=True):
    provider: str = ""  # who serves the model
    base_url: str = ""  # the server's address, if it is not the provider's usual one
    model: str = ""  # the model's name; empty takes the server's own
    context_window: Annotated[int, Meta(ge=1024)] | None = None  # in tokens; unset asks the server
    thinking: Thinking | None = None  # how hard the model thinks; unset is its own default
    profile: ProfileName | None = None  # small models get examples and constrained replies
    llama_server: str = ""  # A llama-server of yours to run local models with, as on a GPU
    mode: Mode = "auto"  # what a new session may do without asking
    allow: tuple[str, ...] = ()  # rules for all workspaces, such as shell:git status*
    deny: tuple[str, ...] = ()  # rules for what is refused in every mode, such as read:*.pem
    max_steps: Annotated[int, Meta(ge=1)] | None = None  # replies in one turn; unset has no limit
    spending_limit: Annotated[float, Meta(gt=0)] | None = None  # US dollars a session; unset has no limit
    local_only: bool = False  # models, fetch, MCP and downloads reach only this machine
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
