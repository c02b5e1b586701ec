"""Finds matching lines with ripgrep, and with the Python fallback where ripgrep is missing or misreads a file."""

import os
import re
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing, suppress
from pathlib import Path
from typing import NamedTuple

from rolltop.tools.formats.notebook import is_notebook
from rolltop.tools.search import fallback
from rolltop.workspace.files.encoding import NOT_UTF8
from rolltop.workspace.files.hidden_home import HiddenHome
from rolltop.workspace.files.listing import SKIPPED_FOLDERS
from rolltop.workspace.processes.child import ChildProcess
from rolltop.workspace.processes.supervisor import module_command, module_environment
from rolltop.workspace.project_setup import installed_program
from rolltop.workspace.workspace import Workspace

_RIPGREP = (
    *("--no-config", "--no-messages", "--no-ignore-messages", "--hidden", "--no-require-git", "--color=never"),
    *("--no-heading", "--with-filename", "--line-number", "--null", f"--max-columns={fallback.WIDTH}"),
    *("--max-columns-preview", *(f"--glob=!{name}" for name in sorted(SKIPPED_FOLDERS))),
)
_LONE_CR = r"(?-u:\r[^\r\n])"
_NOTEBOOK = r'"nbformat" ?:'
_RECORD = re.compile(rb"([^\0]+)\0(\d+)([:-])(.*)")


class PatternError(Exception):
    """The pattern is not a valid regular expression."""


class FoundLine(NamedTuple):
    text: bytes
    matches: bool  # otherwise it is context


class SearchQuery(NamedTuple):
    """`per_file` is the most matches to take from one file, and `most` from all."""

    pattern: str
    ignore_case: bool
    around: tuple[int, int]
    per_file: int
    most: int


class MatchCollector:
    """Collects the lines of one search by file and number. What it has found stays if it is cancelled."""

    def __init__(self, workspace: Workspace, targets: list[Path], chosen: Callable[[str], bool]) -> None:
        self.files: dict[str, dict[int, FoundLine]] = {}
        self.stopped = False  # there were more matches than the query's `most`
        self._workspace, self._targets, self._chosen = workspace, targets, chosen

    @property
    def count(self) -> int:
        return sum(line.matches for lines in self.files.values() for line in lines.values())

    async def run(self, query: SearchQuery) -> None:
        env = await self._workspace.supervisor.environment()
        if not (program := await installed_program("rg", self._workspace)):
            return await self._in_python(query, map(str, self._targets))
        hidden = ["--glob=!/.*"] * any(HiddenHome(target).active for target in self._targets)
        ripgrep, targets = [program, *_RIPGREP, *hidden], ["--", *map(str, self._targets)]
        notebooks: dict[str, dict[int, FoundLine]] = {}
        await self._collect(self._start([*ripgrep, *_options(query), *targets], env), query, notebooks)
        # To ripgrep, lines that end in a lone CR are all one line.
        misread = {file for file, lines in self.files.items() if any(b"\r" in line.text for line in lines.values())}
        # There an anchor finds nothing, nor does a letter beyond ASCII in a legacy encoding.
        anchored = bool(re.search(r"(?<![\\[])[$^]|\\[nAzZ]", query.pattern))
        unusual = ["-e", _LONE_CR] * anchored + ["-e", NOT_UTF8] * (not query.pattern.isascii())
        # A notebook's JSON also escapes quotes, backslashes and tabs.
        if unusual := unusual + ["-e", _NOTEBOOK] * bool(unusual or re.search(r'"|\t|\\[\\t]', query.pattern)):
            listing = self._start([*ripgrep, "--max-count=1", *unusual, *targets], env)
            async with aclosing(_records(listing)) as records:
                misread |= {file async for file, _, _ in records if self._chosen(file)}
        misread |= notebooks.keys()
        if misread and not self.stopped:
            earlier = {file: self.files.pop(file) for file in misread & self.files.keys()}
            with suppress(PatternError):  # Python does not know all of ripgrep's syntax
                return await self._in_python(query, sorted(misread))
            self.files |= earlier | notebooks
        return None

    async def _in_python(self, query: SearchQuery, paths: Iterable[str]) -> None:
        settings = map(str, (query.ignore_case, *query.around, self._workspace.settings.legacy_encoding))
        child = self._start(module_command(fallback.__name__, query.pattern, *settings), module_environment(), paths)
        await self._collect(child, query)

    def _start(self, argv: list[str], env: dict[str, str], paths: Iterable[str] = ()) -> "_Search":
        names = b"".join(os.fsencode(path) + b"\0" for path in paths)
        folder = self._targets[0] if self._targets[0].is_dir() else self._workspace.root
        return _Search(self._workspace.supervisor.start(argv, folder, env, stdin=bool(names), errors=True), names)

    async def _collect(
        self, search: "_Search", query: SearchQuery, notebooks: dict[str, dict[int, FoundLine]] | None = None
    ) -> None:
        """If `notebooks` is given, what is found in their JSON is set aside there, and does not count."""
        count, counts = self.count, dict[str, int]()
        async with aclosing(_records(search)) as records:
            async for file, number, line in records:
                taken = counts.get(file, 0)
                if not self._chosen(file) or taken >= query.per_file or number in self.files.get(file, ()):
                    continue
                if notebooks is not None and is_notebook(file):
                    notebooks.setdefault(file, {})[number] = line
                    continue
                if line.matches and count >= query.most:
                    self.stopped = True
                    return
                self.files.setdefault(file, {})[number] = line
                count, counts[file] = count + line.matches, taken + line.matches


class _Search(NamedTuple):
    child: ChildProcess
    stdin: bytes


def _options(query: SearchQuery) -> list[str]:
    pattern, options = query.pattern, ["--crlf", "--engine=auto", f"--max-count={query.per_file}"]
    if fallback.spans_lines(pattern):
        options.append("--multiline")
        tokens = re.findall(r"(?s)\[(?:\\.|[^]\\])*\]|\\.|.", pattern)
        pattern = "".join(r"(?:\r?\n)" if token in ("\n", r"\n") else token for token in tokens)
    case = "--ignore-case" if query.ignore_case else "--case-sensitive"
    return [*options, case, f"--before-context={query.around[0]}", f"--after-context={query.around[1]}", "-e", pattern]


async def _records(search: _Search) -> AsyncGenerator[tuple[str, int, FoundLine], None]:
    """Yields each line that a search prints with its file and number, and stops the process when it is closed."""
    child, rest, name, file = search.child, b"", b"", ""
    try:
        if search.stdin:
            await child.write(search.stdin, close=True)
        while data := await child.read():
            *lines, rest = (rest + data).split(b"\n")
            for record in filter(None, map(_RECORD.fullmatch, lines)):
                if record[1] != name:
                    name, file = record[1], os.fsdecode(record[1])
                yield file, int(record[2]), FoundLine(record[4].removesuffix(b"\r"), record[3] == b":")
        if child.code == 2 and child.errors and re.search(rb"regex|not allowed|PCRE2", await child.errors.read_all()):
            raise PatternError
    finally:
        await child.aclose()
