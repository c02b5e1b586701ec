"""An X server of its own, with a window manager and a tray, to test the real program as a desktop sees it."""

import os
import shutil
import subprocess
import sys
import time

NEEDED = ("Xvfb", "openbox", "xdotool", "trayer")
PATIENCE = 30
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def missing_programs():
    return [name for name in NEEDED if not shutil.which(name)]


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return value


class Screen:
    """Leaving the `with` block ends all that was started on it."""

    def __init__(self, managed=True, size=(1600, 1000)):
        self._managed, self._shape = managed, "{}x{}x24".format(*size)

    def __enter__(self):
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", self._shape, "-nolisten", "tcp", "-noreset"]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self._processes = [server]
        # With no session bus, neither the tray icon nor a notification can end up on the user's own desktop.
        self.variables = {
            "DISPLAY": f":{server.stdout.readline().strip()}",
            "QT_QPA_PLATFORM": "xcb",
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
        }
        if self._managed:
            self.start("openbox", **QUIET)
            wait_for(lambda: self.xdotool("set_num_desktops", 1, "get_num_desktops") == "1")  # it obeys, so it is up
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes):
            process.terminate()
            process.communicate()

    def start(self, *command, **options):
        self._processes.append(subprocess.Popen(list(map(str, command)), env=os.environ | self.variables, **options))
        return self._processes[-1]

    def python(self, *words, **options):
        return self.start(sys.executable, *words, **options)

    def start_tray(self):
        """Its first icon is at the screen's bottom left."""
        self.start("trayer", "--edge", "bottom", "--align", "left", "--height", "32", **QUIET)
        wait_for(lambda: self.xdotool("search", "--onlyvisible", "--class", "trayer"))

    def xdotool(self, *words):
        command = ["xdotool", *map(str, words)]
        return subprocess.run(command, env=os.environ | self.variables, capture_output=True, text=True).stdout.strip()

    def windows(self, title):
        return self.xdotool("search", "--onlyvisible", "--name", title).split()

    def window(self, title):
        return wait_for(lambda: self.windows(title))[0]

    def focused(self):
        """The title of the window that gets keys, once the X server and the window manager agree on it.

        The manager goes on naming a dead window, whose id the next program gets, and is late to learn of a new one.
        """
        window = self.xdotool("getwindowfocus", "-f")
        agreed = window and (not self._managed or window == self.xdotool("getactivewindow"))
        return self.xdotool("getwindowname", window) if agreed else ""

    def await_focus(self, title):
        wait_for(lambda: title in self.focused())

    def send(self, text):
        self.xdotool("type", "--delay", "2", text)
        self.xdotool("key", "Return")
