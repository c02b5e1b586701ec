import pytest

from tests.support.window import open_window, window

__all__ = ["open_window", "window"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path_factory, monkeypatch):
    """Stands for the folders of other agents and of the desktop, so that the window never looks in the user's."""
    folder = tmp_path_factory.mktemp("elsewhere")
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(folder / name))
    return folder
