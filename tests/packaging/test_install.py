import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rolltop.tools.python_apis import interpreter

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the archive is for Linux")


@pytest.fixture
def user(tmp_path):
    return tmp_path / "ada's $100%"


@pytest.fixture
def install(tmp_path, user):
    folder = shutil.copytree(Path(__file__).parents[2] / "packaging" / "linux", tmp_path / "my apps")
    for name in ("rolltop", "rolltop.svg"):
        (folder / name).write_text(name)
    env = {"HOME": str(user), "PATH": os.environ["PATH"]}
    return lambda *words: subprocess.run([folder / "install.sh", *words], env=env, capture_output=True, text=True)


def test_installing_twice_and_removing_leaves_nothing(install, user, tmp_path):
    assert (install().returncode, "to your PATH" in install().stdout) == (0, True)
    assert (user / ".local/bin/rolltop").read_text() == "rolltop"
    entry = (user / ".local/share/applications/rolltop.desktop").read_text()
    assert rf"""Exec="{tmp_path}/ada's \\$100%%/.local/bin/rolltop" %f""" in entry
    assert install("--remove").returncode == 0
    assert [path for path in user.rglob("*") if not path.is_dir()] == []


def test_a_rolltop_from_pip_is_neither_replaced_nor_removed(install, user):
    program = user / ".local/bin/rolltop"
    program.parent.mkdir(parents=True)
    program.write_text("pip's")
    assert ("there already" in install().stderr, install("--remove").returncode) == (True, 0)
    assert program.read_text() == "pip's"


def test_an_unknown_word_installs_nothing(install, user):
    assert (install("--uninstall").returncode, user.exists()) == (2, False)


def test_a_bundle_does_not_take_itself_for_the_project_s_python(project, monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setenv("PATH", str(project))
    with pytest.raises(FileNotFoundError, match="on PATH"):
        interpreter(project)
