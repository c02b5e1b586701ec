"""Loads instruction files (AGENTS.md): the user's, the project's, and those of subfolders that the model touches."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from rolltop.agent.extensions.instruction_imports import InstructionImports
from rolltop.agent.extensions.sources import ExtensionSources, Origin
from rolltop.agent.prompt import PromptSection
from rolltop.workspace.files.listing import SKIPPED_FOLDERS
from rolltop.workspace.files.read_write import FileError

NAMES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
PERSONAL = (".agents/AGENTS.md", ".claude/CLAUDE.md", ".codex/AGENTS.md", ".config/opencode/AGENTS.md")
TOPIC = "instructions:"
LONGEST = 64_000  # characters of one file with its imports
_MOST_RULE_FILES = 200


class Instructions:
    """The instruction files as they are at the start of a turn. The constructor reads the disk: use a thread."""

    def __init__(self, sources: ExtensionSources) -> None:
        self.warnings: list[str] = []
        self._sources, self._root = sources, sources.workspace.root
        self._files: dict[str, tuple[str, list[tuple[str, str]]]] = {}  # by topic: a heading, and labels with texts
        self._always_sent: set[Path] = set()
        self._folders = set(sources.project_folders)
        self._touched = 0
        personal = sources.personal(NAMES[0], *PERSONAL)
        rules = [path for folder in sources.others(".claude/rules") for path in _rule_files(folder)]
        self._load("instructions:personal", "The user's instructions", personal, "personal", self._always_sent, rules)
        for folder in reversed(sources.project_folders):
            self._load_folder(folder, "Project instructions", self._always_sent)

    def sections(self, window: int) -> Iterator[PromptSection]:
        """Yields a prompt section for each file with its imports, cut to about a third of the context window."""
        for topic, (heading, files) in self._files.items():
            room = min(LONGEST, window)
            parts: list[str] = []
            for label, text in files:
                parts.append((f"Imported from {label}:\n" if parts else "") + self._cut(label, text, room))
                room = max(0, room - len(text))
            yield PromptSection(topic, heading, "\n\n".join(parts))

    def folders_of(self, topics: Iterable[str]) -> list[Path]:
        """Returns the subfolders whose instructions the model was sent in earlier turns."""
        return [
            self._root / topic.removeprefix(TOPIC) for topic in topics if topic.startswith(TOPIC) and topic[-1] == "/"
        ]

    def new_folders(self, touched: dict[str, str], visited: Iterable[Path]) -> list[Path]:
        """Returns the folders not seen before. `touched` has the files read or written, and grows at its end."""
        fresh: list[Path] = []
        latest = [*islice(reversed(touched), max(0, len(touched) - self._touched))]
        for folder in (*(Path(name).parent for name in reversed(latest)), *visited):
            if folder not in self._folders and folder.is_relative_to(self._root):
                inner = folder.relative_to(self._root)
                # What a dependency ships is addressed to its own developers.
                if (SKIPPED_FOLDERS | {"site-packages", os.pardir}).isdisjoint(inner.parts):
                    fresh += [self._root / above for above in (*reversed(inner.parents), inner)]
        self._touched = len(touched)
        fresh = [folder for folder in dict.fromkeys(fresh) if folder not in self._folders]
        self._folders.update(fresh)
        return fresh

    def enter(self, folders: list[Path]) -> None:
        """Reads the instruction files of these subfolders; call it from a worker thread."""
        for folder in folders:
            self._load_folder(
                folder, f"Instructions for {self._sources.workspace.label(folder)}/", set(self._always_sent)
            )

    def _load_folder(self, folder: Path, heading: str, seen: set[Path]) -> None:
        topic = "instructions" if folder == self._root else f"{TOPIC}{self._sources.workspace.label(folder)}/"
        if folder != self._root / ".claude":  # its CLAUDE.md is the workspace's own
            beside = [folder / "CLAUDE.local.md", *_rule_files(folder / ".claude/rules")]
            self._load(topic, heading, [folder / name for name in NAMES], "project", seen, beside)

    def _load(
        self, topic: str, heading: str, paths: list[Path], origin: Origin, seen: set[Path], beside: Iterable[Path] = ()
    ) -> None:
        """Loads the first of `paths` that is not empty, and then those `beside` it that are not in `seen`."""
        files: list[tuple[str, str]] = []
        for path in paths:
            files = files or self._with_imports(path, origin, seen)
        for path in beside:
            files += self._with_imports(path, origin, seen) if Path(os.path.realpath(path)) not in seen else []
        self._files[topic] = f"{heading} ({files[0][0]})" if files else heading, files

    def _with_imports(self, path: Path, origin: Origin, seen: set[Path]) -> list[tuple[str, str]]:
        """Returns the labels and texts of a file, if it has any text, and of its imports that are not in `seen`."""
        label = self._sources.workspace.label(path)
        try:
            if os.path.lexists(path) and (text := self._sources.read(path, origin).strip()):
                imports = InstructionImports(self._sources, path, origin, seen, self._warn)
                return [(label, text), *imports.of(path, text)]
        except FileError as error:
            self._warn(f"Left out: {label} {error}")
        return []

    def _cut(self, label: str, text: str, most: int) -> str:
        if len(text) <= most:
            return text
        self._warn(f"The model is sent only the first {most:,} of the {len(text):,} characters of {label}.")
        line = text.count("\n", 0, most) + 1
        return f"{text[:most]}\n[Cut. For the rest, read {label} with offset={line}.]"

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


def _rule_files(folder: Path) -> list[Path]:
    """One with `paths` in its front matter is sent like the others, and so tells the model where it applies."""
    return sorted(islice(folder.rglob("*.md"), _MOST_RULE_FILES)) if os.path.isdir(folder) else []  # noqa: PTH112 (never raises)
