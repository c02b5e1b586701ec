"""Finds the workspace's files that a user's hook may run, so that the agent cannot use one to leave the sandbox."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from rolltop.agent.gate.script_files import CODE, INTERPRETERS, TEST_RUNNERS, ScriptFiles, is_installed, read_script
from rolltop.agent.gate.words import commands_in, expanded, real
from rolltop.workspace.shell_syntax import parse

_PROJECT = re.compile(r"\$CLAUDE_PROJECT_DIR\b|\$\{CLAUDE_PROJECT_DIR[^}]*\}")
_PATH = re.compile(r"(?:~|\$HOME|\$\{HOME\})?[\w@./-]+")
# Run like this, Python looks for every module in the current folder first.
_PYTHON_HERE = re.compile(r"""python[\d.]*["',\s]+(?:-\w+["',\s]+)*(?:-\w*c\b|-m json\.tool|-\s|<)""")
# These build or run the project, or load plug-ins that its settings name.
_TOOLS = (
    r"(rake|cargo|mvnw?|gradlew?|dotnet|nox|mypy|pylint|flake8|rubocop|phpunit|phpstan|composer|bundle exec|webpack"
    r"|prettier|eslint|stylelint|playwright|cypress|pre-commit|go (run|generate)|(npm|pnpm|yarn|bun|deno) [a-z]+"
    r"""|(uv|poetry|pdm|hatch|pipenv) run(?! --script)|python[\d.]*["',\s]+-m(?! json\.tool))\b(?![\w.-]*/)"""
)
_ALSO_WORDS = r"(make|just|task|mix|turbo|nx|vite|yarn)\b(?![-.:=/])"
_IN_SHELL = re.compile(
    rf"""\b{_TOOLS}|(^|[;&|({{!`]|\b(then|do|else|if|exec|time|\d+|-c ["']))\s*{_ALSO_WORDS}""", re.M
)
_IN_CODE = re.compile(rf"""\b{_TOOLS}|[(\[]\s*["'`]{_ALSO_WORDS}""")
_PACKAGE = re.compile(r"""\b(?:require|from|import)[\s(]*["']((?:@[\w.-]+/)?\w[\w.-]*)""")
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

    `runs_project` says that it may run any of the project or its dependencies, of which `found` is then only a part.
    `outside` has the hook's scripts beyond the workspace.
    """

    def __init__(self, root: Path, env: Mapping[str, str], command: str) -> None:
        super().__init__(root, env)
        self.runs_project = False
        self.outside: list[Path] = []
        self._scan(os.fsencode(command), root / "hook", root)
        self.runs_project |= any(is_installed(path.relative_to(root)) for path in self.found)

    def _scan(self, content: bytes, file: Path, folder: Path) -> None:
        if b"\0" in content:
            return
        text = _PROJECT.sub(".", re.sub(r"(?m)^\s*#(?!!).*", "", content.decode(errors="replace")))
        words = list(dict.fromkeys(word for word in _PATH.findall(text) if len(word) < 200))
        self.runs_project = self.runs_project or self._starts_project(text, words, file, folder)
        if not self.runs_project:
            super()._scan(text.encode(), file, folder)
            super()._scan(text.encode(), file.with_name("script"), folder)  # any language can start a program
            self.git_folders += [folder] * bool(re.search(r"\bgit\b.*\b(commit|push|merge|pull|checkout)\b", text))
            for one, place in commands_in(parse(text), folder) if file.suffix in ("", ".sh", ".bash") else ():
                self.add_command(one, place)
        if file.suffix == ".py" and file.is_relative_to(self._root):
            self.found |= dict.fromkeys(_modules(file.parent))
        for path in (real(file.parent / expanded(word)) for word in words if Path(word).suffix in CODE or "/" in word):
            self._add_outside(path, folder)

    def _follow(self, paths: Iterable[Path | None], folder: Path) -> None:
        """The agent can put a link to any program, or to a file in its /tmp, where a script was."""
        named = [path for path in paths if path and os.path.isfile(path)]  # noqa: PTH113 (never raises)
        inside = (path for path in named if Path(os.path.normpath(path)).is_relative_to(self._root))
        self.runs_project |= any(real(path) != Path(os.path.normpath(path)) for path in inside)
        super()._follow(named, folder)

    def _starts_project(self, text: str, words: list[str], file: Path, folder: Path) -> bool:
        is_shell = file.suffix in ("", ".sh", ".bash", ".json")
        if TEST_RUNNERS.search(text) or (_IN_SHELL if is_shell else _IN_CODE).search(text):
            return True
        own_modules = set(_modules(folder).values()) if _PYTHON_HERE.search(text) else set()
        if own_modules & {*sys.stdlib_module_names, *re.findall(r"\w+", text)}:
            return True
        # Nothing records what the agent does to dependencies, and their programs are often links to elsewhere.
        places = [folder / one for one in os.get_exec_path(self._env) if real(folder / one).is_relative_to(self._root)]
        programs = [place / word.rpartition("/")[2] for place in places for word in words]
        programs += [folder / word.lstrip("/") for word in words if is_installed(Path(word))]
        packages = (folder / "node_modules" / name for name in _PACKAGE.findall(text))
        return any(map(os.path.isfile, programs)) or any(map(os.path.lexists, packages))

    def _add_outside(self, path: Path, folder: Path) -> None:
        if path.is_relative_to(self._root) or path in self.outside or len(self.outside) == _MOST_OUTSIDE:
            return
        if (path.suffix in CODE or os.access(path, os.X_OK)) and (script := read_script(path)) and b"\0" not in script:
            self.outside.append(path)
            self._scan(script, path, folder)


def _modules(folder: Path) -> dict[Path, str]:
    """The Python modules in a folder, with their names. Each takes the place of any installed one of that name."""
    patterns = ("*.py", "*.pyc", "*.so", "*/__init__.py*")
    paths = (path for pattern in patterns for path in folder.glob(pattern))
    return {path: path.relative_to(folder).parts[0].partition(".")[0] for path in paths}
