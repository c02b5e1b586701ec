import pytest


@pytest.fixture(autouse=True)
def user_home(tmp_path_factory, monkeypatch):
    """Away from the skills and instructions of whoever runs the tests."""
    folder = tmp_path_factory.mktemp("user").resolve()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    return folder
