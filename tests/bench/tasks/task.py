"""What a task is, and the checks that decide it."""

import importlib.util
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Task:
    """With a `package`, the workspace is a copy of that installed project. `bug` is (path, right, wrong)."""

    name: str
    prompt: str
    check: Callable[[Path, str], bool]
    files: dict[str, str] = field(default_factory=dict)
    package: str = ""
    bug: tuple[str, str, str] | None = None

    def lay_out(self, folder):
        folder.mkdir()
        if self.package:
            source = Path(importlib.util.find_spec(self.package).origin).parent
            shutil.copytree(source, folder / self.package, ignore=shutil.ignore_patterns("__pycache__"))
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        if self.bug:
            path, right, wrong = self.bug
            text = (folder / path).read_text()
            assert right in text, f"{self.package} has changed, and {self.name} no longer fits it"
            (folder / path).write_text(text.replace(right, wrong, 1))
        assert not self.check(folder, ""), f"{self.name} passes before any work"


def python(folder, *arguments):
    command = [sys.executable, "-B", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60, stdin=subprocess.DEVNULL)


def holds(code):
    """The code runs in the workspace without an error."""
    return lambda folder, answer: python(folder, "-c", code).returncode == 0


def prints(script, text):
    return lambda folder, answer: python(folder, script).stdout.strip() == text


def answers(pattern):
    return lambda folder, answer: bool(re.search(pattern, answer))


def renamed(old, code):
    def check(folder, answer):
        left = any(re.search(rf"\b{old}\b", path.read_text()) for path in folder.rglob("*.py"))
        return not left and holds(code)(folder, answer)

    return check
