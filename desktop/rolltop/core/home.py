"""Where Rolltop keeps its files."""

from pathlib import Path

from rolltop.core.record import Record


class Home(Record, frozen=True):
    data: Path
    config: Path

    @property
    def settings(self) -> Path:
        return self.config / "config.toml"

    @property
    def database(self) -> Path:
        return self.data / "rolltop.db"

    @property
    def policy(self) -> Path:
        return self.config / "policy.json"

    @property
    def servers(self) -> Path:
        return self.config / "mcp.json"

    @property
    def hooks(self) -> Path:
        return self.config / "hooks.json"

    @property
    def rescue(self) -> Path:
        """Copies of files that are being written in place, and what a command made unasked."""
        return self.data / "rescue"

    def kept_tmp(self, session: str) -> Path:
        """The small files of a closed session's /tmp."""
        return self.data / "kept-tmp" / session.encode().hex()

    def review_notes(self, session: str) -> Path:
        """A session's unsent comments on changes, and which files were seen."""
        return self.data / "reviews" / f"{session.encode().hex()}.json"

    @property
    def models(self) -> Path:
        return self.data / "models"
