"""One Qt event loop for all tests, and a home of its own for each."""

import gc
import os

import pytest
from hypothesis import settings
from PySide6.QtWidgets import QApplication

from rolltop.core.home import Home
from rolltop.ui.loop import Loop

pytest_plugins = ["tests.support.desk"]
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_asyncio_loop_factories(config, item):
    return {"qt": lambda: Loop(QApplication.instance() or QApplication([]))}


@pytest.fixture(autouse=True)
def collect_on_this_thread():
    """As in the window: a Qt object that is collected on a worker thread takes the process down."""
    gc.disable()
    yield
    gc.collect(1)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Rolltop's home, away from the user's settings, skills and keyring."""
    folder = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith("ROLLTOP_") or name.endswith("_API_KEY")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ROLLTOP_HOME", str(folder))
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("user")))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    return Home(folder, folder)


@pytest.fixture
def project(tmp_path):
    """An empty workspace."""
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    return folder
