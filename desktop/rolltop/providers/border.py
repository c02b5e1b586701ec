"""The one place that decides whether a request may leave the machine, and notes each that does."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from rolltop.core.departures import Departure, Purpose, current_sender
from rolltop.core.requests import ProviderError
from rolltop.core.settings import Settings
from rolltop.providers.addresses import is_loopback

_PASSED_ON = "ROLLTOP_DOWNLOAD_LOCAL_ONLY"


class LocalOnlyError(ProviderError):
    def __init__(self, url: str, folder: str = "") -> None:
        scope, setting = (f" for {folder}", "privacy.local_only_folders") if folder else ("", "local_only")
        super().__init__(
            f"Local-only is on{scope}, so nothing was sent to {_host(url)}. Use what is on this machine, "
            f"or turn it off with /local-only in the window or in the settings ({setting})."
        )


class Border:
    """`note` writes to the ledger, and may block."""

    def __init__(self, settings: Callable[[], Settings], note: Callable[[Departure], None]) -> None:
        self._settings, self._note = settings, note

    def admit(self, url: str) -> None:
        """Goes by the address as it is written, so that a refused name is not even looked up."""
        if is_loopback(url):
            return
        if self._settings().local_only:
            raise LocalOnlyError(url)
        if folders := local_only_folders(self._settings(), current_sender().workspace):
            raise LocalOnlyError(url, folders[0])

    async def cross(self, url: str, purpose: Purpose, size: int) -> None:
        """Awaited just before the bytes go. `size` is that of the body."""
        self.admit(url)
        if not is_loopback(url):
            parts = urlsplit(url)
            size += len(parts.path) + len(parts.query)
            departure = Departure(time.time(), _host(url), purpose, size, current_sender().session)
            await asyncio.to_thread(self._note, departure)

    async def start_download(self) -> dict[str, str]:
        """Returns the variables that make the downloading child keep to the switch when it is redirected."""
        await self.cross(hub_url(), "download", 0)
        return {_PASSED_ON: "1"} if self._settings().local_only else {}


def admit_in_download(url: str) -> None:
    if os.environ.get(_PASSED_ON) and not is_loopback(url):
        raise LocalOnlyError(url)


def hub_url() -> str:
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


def local_only_folders(settings: Settings, workspace: str) -> list[str]:
    """Those, as the settings spell them, whose files a session in `workspace` has in reach."""
    folders = [folder for folder in settings.privacy.local_only_folders if folder.strip()]
    places = [Path(workspace), *_main_checkout(Path(workspace))] if workspace and folders else []
    return [folder for folder in folders if any(_overlap(place, _real(folder)) for place in places)]


def _real(typed: str) -> Path:
    return Path(os.path.realpath(Path.home() / os.path.expanduser(typed.strip())))  # noqa: PTH111 (never raises)


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _main_checkout(workspace: Path) -> list[Path]:
    """A git worktree holds the same files in another place."""
    for folder in (workspace, *workspace.parents):
        with suppress(OSError, ValueError):
            if (folder / ".git").is_file():
                records = (
                    folder / os.fsdecode((folder / ".git").read_bytes()).removeprefix("gitdir:").strip()
                ).resolve()
                return (
                    [records.parents[2] / workspace.relative_to(folder)] if records.parent.name == "worktrees" else []
                )
    return []


def _host(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2].lower()
