import plistlib
import shlex
import shutil
import sys

import pytest

from rolltop.core.launch import Launch
from rolltop.ui.desktop.autostart import desktop_entry, launch_agent
from tests.support.agent import until
from tests.support.screen import Screen, wait_for
from tests.support.settings import click, open_page

linux = pytest.mark.skipif(sys.platform != "linux", reason="XDG autostart")


@linux
async def test_the_setting_writes_and_removes_the_entry(window, elsewhere, home):
    entry = elsewhere / "XDG_CONFIG_HOME" / "autostart" / "rolltop.desktop"
    assert not entry.exists()
    page = await open_page(window, "Appearance")
    await click(window, page, "Start at login")
    words = shlex.split(await until(lambda: entry.exists() and entry.read_text().partition("Exec=")[2]))
    assert words == ["/usr/bin/env", f"ROLLTOP_HOME={home.data}", sys.executable, "-P", "-m", "rolltop", "--tray"]
    await click(window, page, "Start at login")
    await until(lambda: not entry.exists())


@linux
async def test_an_entry_that_the_file_no_longer_wants_goes_at_the_next_login(open_window, elsewhere):
    entry = elsewhere / "XDG_CONFIG_HOME" / "autostart" / "rolltop.desktop"
    entry.parent.mkdir(parents=True)
    entry.touch()
    await open_window(Launch(tray=True))
    await until(lambda: not entry.exists())


def test_an_awkward_path_stays_one_argument():
    command = ['/opt/my "apps"/100%/$roll\\top', "--tray"]
    assert desktop_entry(command).endswith(rb'Exec="/opt/my \\"apps\\"/100%%/\\$roll\\\\top" --tray' + b"\n")
    assert plistlib.loads(launch_agent(command))["ProgramArguments"] == command


@pytest.mark.skipif(not all(map(shutil.which, ("Xvfb", "openbox", "xdotool", "trayer"))), reason="needs a desktop")
def test_it_starts_hidden_only_where_there_is_a_tray(server, home):
    words = ("-m", "rolltop", "--tray", "--base-url", server.url, "--model", "scripted")
    with Screen() as screen:
        process = screen.python(*words)
        screen.window("Rolltop$")
        process.terminate()
        process.wait()
        (home.data / "window.json").unlink(missing_ok=True)
        screen.start_tray()
        screen.python(*words)
        wait_for((home.data / "window.json").exists)  # it has opened a session
        assert screen.windows("— Rolltop$") == []
        screen.python(*words[:2], *words[3:])
        screen.window("— Rolltop$")
