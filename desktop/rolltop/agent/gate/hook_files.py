"""Finds the workspace's files that a user's hook may run, so that the agent cannot use one to leave the sandbox."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from rolltop.agent.gate.script_files import CODE, INTERPRETERS, ScriptFiles, is_installed, read_script
from rolltop.agent.gate.words import commands_in, expanded, real
from rolltop.workspace.shell_syntax import parse

_PROJECT = re.compile(r"\$CLAUDE_PROJECT_DIR\b|\$\{CLAUDE_PROJECT_DIR[^}]*\}")
_PATH = re.compile(r"(?:~|\$HOME|\$\{HOME\})?[\w@./-]+")
# Run like this, Python looks for every module in the current folder first.
_PYTHON_HERE = re.compile(r"""python[\d.]*["',\s]+(?:-\w+["',\s]+)*(?:-\w*[cm]\b|-\s|<)""")
# These build or run the project, or load plug-ins that its settings name.
_RUNS_PROJECT = re.compile(
    r"\b(make|just|task|rake|cargo|mvnw?|gradlew?|dotnet|mix|nox|mypy|pylint|flake8|rubocop|phpunit|phpstan|turbo|nx"
    r"|vite|next|webpack|playwright|cypress|pre-commit|go (run|generate)|(uv|poetry|pdm|hatch) run(?! --script))\b"
)
_QUOTES_ONE = re.compile(f"""["'`]{_RUNS_PROJECT.pattern}""")  # in other languages, many of those are also words
_SETTINGS = (".toml", ".ini", ".cfg", ".json", ".yaml", ".yml", ".xml", ".gradle", ".kts", ".csproj", ".ex", ".exs")
_MOST_OUTSIDE = 30


def started_scripts(command: str, root: Path) -> list[Path]:
    """The workspace's scripts that a hook starts itself. A file that it only hands to a checker is not one."""
    found = []
    for one, folder in commands_in(parse(_PROJECT.sub(".", command)), root):
        words = [expanded(word) for word in one.words]
        launches = words and INTERPRETERS.fullmatch(words[0].rpartition("/")[2]) and "-m" not in words
        names = [word for word in words[1:] if Path(word).suffix in CODE][:1] if launches and words[0] != "npx" else []
        found += [real(folder / name) for name in (*(word for word in words[:1] if "/" in word), *names)]
    inside = (path for path in found if path.is_relative_to(root) and not is_installed(path.relative_to(root)))
    return [path for path in inside if os.path.isfile(path)]  # noqa: PTH113 (never raises)


class HookFiles(ScriptFiles):
    """Nobody looks at a hook before it runs, so this follows more than `ScriptFiles` does, and errs towards too much.

    `outside` has the hook's scripts beyond the workspace.
    """

    def __init__(self, root: Path, env: Mapping[str, str], command: str) -> None:
        super().__init__(root, env)
        self.outside: list[Path] = []
        for one, folder in commands_in(parse(_PROJECT.sub(".", command)), root):
            self.add_command(one, folder)
        self._scan(os.fsencode(command), root / "hook", root)

    def _scan(self, content: bytes, file: Path, folder: Path) -> None:
        if b"\0" in content:
            return
        text = _PROJECT.sub(".", re.sub(r"(?m)^\s*#.*", "", content.decode(errors="replace")))
        super()._scan(text.encode(), file, folder)
        super()._scan(text.encode(), file.with_name("script"), folder)  # any language can start a program
        words = list(dict.fromkeys(word for word in _PATH.findall(text) if len(word) < 200))
        if _PYTHON_HERE.search(text):
            self._add_modules(folder)
        if file.suffix == ".py":
            self._add_modules(file.parent)
        if (_RUNS_PROJECT if file.suffix in ("", ".sh", ".bash", ".json") else _QUOTES_ONE).search(text):
            names = (name for name in self._listing if Path(name).suffix in (*CODE, *_SETTINGS) or "." not in name)
            self.found |= dict.fromkeys(self._root / name for name in names)
        for place in (
            place for place in os.get_exec_path(self._env) if real(folder / place).is_relative_to(self._root)
        ):
            self._follow([folder / place / word for word in words if "/" not in word], folder)
        for path in (real(file.parent / expanded(word)) for word in words if Path(word).suffix in CODE or "/" in word):
            self._add_outside(path, folder)

    def _add_modules(self, folder: Path) -> None:
        """A file beside a Python script takes the place of any module of its name."""
        if folder.is_relative_to(self._root):
            for pattern in ("*.py", "*.pyc", "*.so", "*/__init__.py*", "*/__main__.py"):
                self.found |= dict.fromkeys(folder.glob(pattern))

    def _add_outside(self, path: Path, folder: Path) -> None:
        if path.is_relative_to(self._root) or path in self.outside or len(self.outside) == _MOST_OUTSIDE:
            return
        if (path.suffix in CODE or os.access(path, os.X_OK)) and (script := read_script(path)) and b"\0" not in script:
            self.outside.append(path)
            self._scan(script, path, folder)
