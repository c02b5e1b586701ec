"""Puts the parts together. Each is imported when it is first needed, so that a command pays only for its own."""

from __future__ import annotations

import gc
import sys
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from rolltop.cli.main import run_command
from rolltop.cli.terminal import print_error
from rolltop.core.launch import Launch
from rolltop.store.home import find_home
from rolltop.store.settings_file import SettingsFile

if TYPE_CHECKING:
    from rolltop.agent.open_sessions import OpenSessions
    from rolltop.store.store import Store


class App:
    def __init__(self, flags: Mapping[str, object]) -> None:
        self.home = find_home()
        self.settings = SettingsFile(self.home.settings, flags)

    @cached_property
    def store(self) -> Store:
        from rolltop.store.store import Store

        return Store(self.home, on_repair=print_error)

    def open_sessions(self, attended: bool) -> OpenSessions:
        """Builds the services that sessions share. It blocks while it opens the store; any thread may call it."""
        from rolltop.agent.open_sessions import OpenSessions
        from rolltop.agent.services import Services
        from rolltop.providers.connections import Connections
        from rolltop.providers.http.egress import EgressPolicy
        from rolltop.workspace.processes.supervisor import Supervisor

        supervisor = Supervisor()
        egress = EgressPolicy(lambda: self.settings.current, self.store.egress_log)
        providers = Connections(self.home, supervisor, self.store.blobs(), egress, supervisor.login_environment)
        return OpenSessions(
            Services(self.home, self.store, self.settings, providers, supervisor, attended, providers.web)
        )

    def close(self) -> None:
        """Backs up what the command has written since its last turn."""
        if "store" in vars(self) and self.store.database.written:
            self.store.backups.update()

    def show_window(self, launch: Launch) -> int:
        from rolltop.ui.app.start import start

        return start(launch, self.home, self.settings, lambda: self.open_sessions(attended=True))


def _app_after_imports(flags: Mapping[str, object]) -> App:
    gc.freeze()  # the subcommand's modules stay for good, and a collection would take 10 ms to find that out
    return App(flags)


def main() -> None:
    sys.dont_write_bytecode = False  # people set that for their projects; here it would double every start
    gc.set_threshold(50_000)  # importing makes many objects and no garbage
    sys.modules["httpx._main"] = None  # type: ignore[assignment]  # its own command line, which loads three libraries
    sys.exit(run_command(sys.argv[1:], _app_after_imports))
