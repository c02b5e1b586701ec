"""The parts that all of a process's sessions share."""

from dataclasses import dataclass

from rolltop.core.home import Home
from rolltop.core.requests import Providers
from rolltop.store.settings_file import SettingsFile
from rolltop.store.store import Store
from rolltop.workspace.supervisor import Supervisor


@dataclass(frozen=True)
class Services:
    """`attended` means that someone is there to answer approvals."""

    home: Home
    store: Store
    settings: SettingsFile
    providers: Providers
    supervisor: Supervisor
    attended: bool
