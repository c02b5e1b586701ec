"""What Rolltop needs from a Linux distribution. It is installed where that is permitted, else the line is printed."""

import ctypes
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Need(NamedTuple):
    """`probe` is a library, a program, a folder or `ensurepip`. The other fields are its package, by installer."""

    probe: str
    apt: str
    dnf: str = ""
    pacman: str = ""


VENV = Need("ensurepip", "python3-venv")
SANDBOX = [Need("bwrap", "bubblewrap", "bubblewrap", "bubblewrap")]
MODEL = [Need("libgomp.so.1", "libgomp1", "libgomp", "gcc-libs")]
WINDOW = [
    Need("libEGL.so.1", "libegl1", "libglvnd-egl", "libglvnd"),
    Need("libGL.so.1", "libgl1", "libglvnd-glx", "libglvnd"),
    Need("libglib-2.0.so.0", "libglib2.0-0", "glib2", "glib2"),
    Need("libdbus-1.so.3", "libdbus-1-3", "dbus-libs", "dbus"),
    Need("libfontconfig.so.1", "libfontconfig1", "fontconfig", "fontconfig"),
    Need("libxkbcommon-x11.so.0", "libxkbcommon-x11-0", "libxkbcommon-x11", "libxkbcommon-x11"),
    Need("libxcb-cursor.so.0", "libxcb-cursor0", "xcb-util-cursor", "xcb-util-cursor"),
    Need("libxcb-icccm.so.4", "libxcb-icccm4", "xcb-util-wm", "xcb-util-wm"),
    Need("libxcb-image.so.0", "libxcb-image0", "xcb-util-image", "xcb-util-image"),
    Need("libxcb-keysyms.so.1", "libxcb-keysyms1", "xcb-util-keysyms", "xcb-util-keysyms"),
    Need("libxcb-render-util.so.0", "libxcb-render-util0", "xcb-util-renderutil", "xcb-util-renderutil"),
    Need("libxcb-shape.so.0", "libxcb-shape0", "libxcb", "libxcb"),
    Need("libxcb-xkb.so.1", "libxcb-xkb1", "libxcb", "libxcb"),
    Need("/usr/share/fonts", "fonts-dejavu-core", "dejavu-sans-fonts", "ttf-dejavu"),
]
TESTS = [
    Need("git", "git", "git", "git"),
    Need("rg", "ripgrep", "ripgrep", "ripgrep"),
    Need("Xvfb", "xvfb", "xorg-x11-server-Xvfb", "xorg-server-xvfb"),
    Need("openbox", "openbox", "openbox", "openbox"),
    Need("xdotool", "xdotool", "xdotool", "xdotool"),
    Need("trayer", "trayer"),
]
BUNDLE = [Need("objdump", "binutils", "binutils", "binutils"), Need("xz", "xz-utils", "xz", "xz")]
INSTALLERS = {
    "apt": [["apt-get", "update", "-qq"], ["apt-get", "install", "-y", "-qq", "--no-install-recommends"]],
    "dnf": [["dnf", "install", "-y", "-q"]],
    "pacman": [["pacman", "-S", "--needed", "--noconfirm"]],
}


def ensure(needs: list[Need]) -> None:
    """Every script makes a virtual environment next, so what that takes goes on the same line."""
    if sys.platform == "linux" and (missing := [need for need in (VENV, *needs) if not present(need.probe)]):
        _install(missing)


def _install(needs: list[Need]) -> None:
    """Never fails: Rolltop may do without, and says so itself where it cannot."""
    installer = next((name for name, steps in INSTALLERS.items() if shutil.which(steps[0][0])), None)
    if installer is None:
        print(f"Install what provides: {', '.join(need.probe for need in needs)}", file=sys.stderr)
        return
    packages = sorted({getattr(need, installer) for need in needs} - {""})
    *first, last = INSTALLERS[installer]
    steps = [*first, [*last, *packages]]
    if packages and not _as_root(steps):
        line = " && ".join(shlex.join(["sudo", *step]) for step in steps)
        print(f"Rolltop needs some system packages. To install them, run:\n\n    {line}\n", file=sys.stderr)


def _as_root(steps: list[list[str]]) -> bool:
    prefix = ["env", "DEBIAN_FRONTEND=noninteractive"]
    if sys.platform != "win32" and os.geteuid() != 0:
        if not shutil.which("sudo") or subprocess.call(["sudo", "-n", "true"], stderr=subprocess.DEVNULL):
            return False
        prefix = ["sudo", "-n", *prefix]
    print(f"Installing system packages: {shlex.join(steps[-1])}", file=sys.stderr)
    codes = [subprocess.call([*prefix, *step], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) for step in steps]
    return codes[-1] == 0  # one unreachable source fails an update, and need not stop the rest


def present(probe: str) -> bool:
    if probe == VENV.probe:
        importlib.invalidate_caches()
        return importlib.util.find_spec(probe) is not None
    if ".so" not in probe:
        return bool(shutil.which(probe)) or (probe.startswith("/") and Path(probe).is_dir())
    try:
        ctypes.CDLL(probe)
    except OSError:
        return False
    return True
