"""Prepares a checkout's virtual environment. It uses the standard library alone, since nothing else is there yet."""

import hashlib
import importlib.util
import os
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

import system_packages

CHECKOUT = Path(__file__).resolve().parent.parent
VENV = CHECKOUT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
PINS = CHECKOUT / "packaging" / "constraints.txt"


def prepare(extra: str = "") -> None:
    """Installs Rolltop with its pinned dependencies, unless that is done already."""
    inputs = (CHECKOUT / "pyproject.toml").read_bytes() + PINS.read_bytes() + bytes(CHECKOUT)
    stamp, digest = VENV / f"installed-{extra or 'app'}", hashlib.sha256(inputs).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == digest:
        return
    print("Installing Rolltop's dependencies in .venv. This happens once.", file=sys.stderr)
    if not importlib.util.find_spec("ensurepip"):
        system_packages.install([system_packages.VENV])
    _must("create .venv", sys.executable, "-m", "venv", str(VENV))
    install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-c", "packaging/constraints.txt"]
    _must("install the dependencies", str(PYTHON), *install, "-e", f".[{extra}]" if extra else ".")
    stamp.write_text(digest)


def become(module: str, arguments: list[str]) -> NoReturn:
    """Hands this process over to a module in the environment. `-P` keeps the user's project off its import path."""
    command = [str(PYTHON), "-P", "-m", module, *arguments]
    if sys.platform == "win32":
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


def _must(purpose: str, *command: str) -> None:
    if subprocess.call(command, cwd=CHECKOUT, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit(f"Could not {purpose}; the cause is above. Mend that, and run this command again.")
