"""`config.toml`. A top-level key has the name of its flag. A description is shown in the settings dialog."""

from typing import Annotated

from msgspec import Meta

from rolltop.core.approvals import Mode
from rolltop.core.checkpoint_settings import CheckpointSettings, CheckSettings
from rolltop.core.context_settings import ContextSettings
from rolltop.core.extension_settings import ExtensionSettings
from rolltop.core.models import ModelChoice, Profile, Thinking
from rolltop.core.privacy_settings import PrivacySettings
from rolltop.core.record import Record
from rolltop.core.safety_settings import SafetySettings
from rolltop.core.window_settings import WindowSettings


class Settings(Record, frozen=True):
    provider: Annotated[str, Meta(description="Who serves the model")] = ""
    base_url: Annotated[str, Meta(description="The server's address, if it is not the provider's usual one")] = ""
    model: Annotated[str, Meta(description="The model's name; empty takes the server's own")] = ""
    context_window: Annotated[int, Meta(ge=1024, description="In tokens; unset asks the server")] | None = None
    thinking: Annotated[Thinking, Meta(description="How hard the model thinks; unset is its own default")] | None = None
    profile: Annotated[Profile, Meta(description="Small models get examples and constrained replies")] | None = None
    mode: Annotated[Mode, Meta(description="What a new session may do without asking")] = "auto"
    allow: Annotated[tuple[str, ...], Meta(description="Rules for all workspaces, such as shell:git status*")] = ()
    max_steps: Annotated[int, Meta(ge=1, description="Replies in one turn; unset has no limit")] | None = None
    spending_limit: Annotated[float, Meta(gt=0, description="US dollars a session; unset has no limit")] | None = None
    local_only: Annotated[bool, Meta(description="Models, fetch, MCP and downloads reach only this machine")] = False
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
