"""Follows a command to the workspace's files that it runs: programs, git hooks, package scripts, and what they name."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from rolltop.agent.gate.words import own_program, real
from rolltop.workspace.files.listing import list_files
from rolltop.workspace.git.commands import classify
from rolltop.workspace.shell_syntax import SimpleCommand

# The files from which a program takes code to run, without being told to.
_IMPLICIT = {
    "npm|pnpm|yarn|bun|npx": "package.json .npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs bunfig.toml",
    r"pip[\d.]*|uv|poetry": "setup.py setup.cfg hatch_build.py build.py",
    "cargo": "build.rs */build.rs */*/build.rs .cargo/config .cargo/config.toml rust-toolchain.toml",
    "make": "Makefile makefile GNUmakefile *.mk",
    "just|task": "[jJ]ustfile Taskfile.y*ml",
    "mvnw?|gradlew?": "pom.xml .mvn/*.* *.gradle *.gradle.kts",
    "bundle|rake|composer": "Gemfile Rakefile *.gemspec composer.json",
    "pre[-_]commit|prek": ".pre-commit-config.yaml",
    "lefthook": "lefthook*.y*ml .lefthook*.y*ml",
    "lint-staged": "package.json .lintstagedrc* lint-staged.config.*",
    "commitlint": ".commitlintrc* commitlint.config.*",
    "eslint": "eslint.config.* .eslintrc.*js",
    "prettier": "prettier.config.* .prettierrc.*js",
}
TEST_RUNNERS = re.compile(
    r"\b(pytest|unittest|tox|vitest|jest|mocha|rspec|(cargo|go|bun|deno) test|node --test)\b(?![\w.-]*/)"
)
INTERPRETERS = re.compile(r"(ba|z|da)?sh|source|\.|node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php|make|uv|npx")
_INSTALLS = frozenset({"install", "i", "ci", "add", "update", "rebuild", "publish", "pack", "link", "yarn"})
_LIFECYCLE = frozenset({"install", "prepare", "publish", "prepublishOnly", "pack", "dependencies"})
_NO_HOOKS = ("config", "remote", "tag")
CODE = frozenset(".sh .bash .py .js .mjs .cjs .jsx .ts .mts .tsx .rb .pl .php .rs .go .mk .gyp".split())  # noqa: SIM905
_TEXT_OF_COMMANDS = frozenset({"", ".sh", ".bash", ".json", ".yaml", ".yml", ".mk", ".toml"})
_INSTALLED = frozenset({"node_modules", ".venv", "venv"})
_WORD = re.compile(r"[\w@./:-]+")
_MOST_FOLLOWED, _MOST_LISTED, _LARGEST = 300, 20_000, 1 << 20


class ScriptFiles:
    """`found` has the real paths, and `git_folders` says where git runs. The methods read the disk."""

    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self._root, self._env = root, env
        self.found: dict[Path, None] = {}
        self.git_folders: list[Path] = []
        self._mentioned: set[str] = set()  # every word so far, among them the names of package scripts
        self._followed: set[tuple[Path, bytes]] = set()

    def add_command(self, command: SimpleCommand, folder: Path) -> None:
        program, *arguments = command.words or [""]
        self._mentioned.update(command.words)
        self._follow([own_program(program, folder, self._root, self._env)], folder)
        name = program.rpartition("/")[2]
        if name == "git":
            git = classify(arguments, folder)
            self.git_folders += [git.folder] * (git.subcommand not in _NO_HOOKS)
            return
        # `--prefix web` or `-C docs` moves it, and `pip install ./pkg` builds there.
        places = [folder, *(folder / word for word in arguments if os.path.isdir(folder / word))]  # noqa: PTH112
        operands = [word for word in arguments if not word.startswith("-")]
        launched = operands[:1] if name == "npx" or "-m" in arguments[:1] else []
        for place in places:
            self._follow([path for one in (name, *launched) for path in self._implicit(one, place)], place)
        if name == "npx":
            self._follow([folder / "node_modules/.bin" / one for one in launched], folder)
        if INTERPRETERS.fullmatch(name):
            modules = [folder / f"{one.replace('.', '/')}.py" for one in launched]
            scripts = [folder / word for word in operands if os.path.isfile(folder / word)]  # noqa: PTH113
            self._follow(modules if "-m" in arguments[:1] else scripts[:1], folder)

    def add_hooks(self, top: Path, hooks: Path, settings: str) -> None:
        """Adds a repository's hooks, and what its settings name. Husky's hooks in `_` run those one folder up."""
        folders = (hooks, hooks.parent) if hooks.name == "_" else (hooks,)
        files = [path for folder in folders for path in sorted(folder.glob("[!.]*")) if path.suffix != ".sample"]
        for path in files:
            if not real(path).is_relative_to(self._root):  # the agent cannot change it, but what it runs it can
                self._scan(read_script(path), path, top)
        self._follow(files, top)
        self._scan(settings.encode("latin-1"), top / "config", top)

    def part_that_runs(self, path: Path, content: bytes) -> bytes:
        """Of a package.json, that is only the scripts that are called, so that a new dependency is no change."""
        with suppress(ValueError, AttributeError, RecursionError):
            if path.name == "package.json":
                package = json.loads(content or b"{}")
                called = self._mentioned | _LIFECYCLE if self._mentioned & _INSTALLS else self._mentioned
                scripts = package.get("scripts", {}).items()
                parts = [text for name, text in scripts if {name, re.sub("^(pre|post)", "", name)} & called]
                parts += [package[key] for key in ("lint-staged", "husky") if key in package and key in called]
                return json.dumps(parts).encode() if parts else b""
        return content

    def _follow(self, paths: Iterable[Path | None], folder: Path) -> None:
        for path in map(real, filter(None, paths)):
            if path.is_relative_to(self._root) and os.path.isfile(path):  # noqa: PTH113 (never raises)
                self.found[path] = None
                runs = self.part_that_runs(path, read_script(path))
                new = (path, runs) not in self._followed and len(self._followed) < _MOST_FOLLOWED
                if new and not is_installed(path.relative_to(self._root)):
                    self._followed.add((path, runs))
                    self._scan(runs, path, path.parent if path.name == "package.json" else folder)

    def _scan(self, content: bytes, file: Path, folder: Path) -> None:
        """Follows each word that is a program with files of its own, or the name of a script."""
        text = re.sub(r"(?m)^\s*#.*|\\[nt]", " ", content.decode(errors="replace")) if b"\0" not in content else ""
        words = dict.fromkeys(word for word in _WORD.findall(text) if len(word) < 200)
        suffixes = dict.fromkeys(["", file.suffix])  # an import leaves it out
        named = (base / (w.lstrip("/") + end) for w in words for base in {folder, file.parent} for end in suffixes)
        scripts = [path for path in named if path.suffix in CODE or (not path.suffix and os.access(path, os.F_OK))]
        if file.suffix in _TEXT_OF_COMMANDS:
            self._mentioned.update(words)
            scripts += [path for word in words for path in self._implicit(word.rpartition("/")[2], folder)]
            scripts += [folder / "node_modules/.bin" / word for word in words if "/" not in word]
            if TEST_RUNNERS.search(text):
                self.found |= dict.fromkeys(self._root / name for name in self._listing if Path(name).suffix in CODE)
        self._follow(scripts, folder)

    def _implicit(self, program: str, folder: Path) -> list[Path]:
        names = " ".join(files for programs, files in _IMPLICIT.items() if re.fullmatch(programs, program)).split()
        places = [above for above in (real(folder), *real(folder).parents) if above.is_relative_to(self._root)]
        paths = [path for place in places for name in names for path in place.glob(name)]
        if ".npmrc" in names and self._mentioned & _INSTALLS:  # a workspace's packages are installed with it
            paths += [self._root / name for name in self._listing if name.endswith(("/package.json", "binding.gyp"))]
        return paths

    @cached_property
    def _listing(self) -> list[str]:
        return list_files(self._root, _MOST_LISTED)


def is_installed(relative: Path) -> bool:
    return not _INSTALLED.isdisjoint(relative.parts)


def read_script(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_LARGEST)
    return b""
