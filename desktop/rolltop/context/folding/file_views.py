"""Reads a result that shows files, and writes its outline: the lines that define something, with their numbers."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache

from msgspec.structs import replace

from rolltop.context.calls import command_of, paths_of, understood
from rolltop.context.shaping.output_kinds import EDIT, FILE, kind_of
from rolltop.core.entries import ToolCall, ToolResult
from rolltop.core.languages import MARKDOWN, language_of, outline
from rolltop.core.record import Record
from rolltop.core.text import on_screen, one_line

WIDEST_LINE, LONGEST_OUTLINE = 160, 6000  # characters
_PATH = re.compile(r"(?<![\w$.-])[\w@./\\-]{0,200}\w\.[A-Za-z]\w{0,9}(?![\w(./-])")
_PATCHED = re.compile(r"^\*\*\* (?:\w+ File|Move to): (.+)", re.MULTILINE)
_HEADING = re.compile(r"^==> (.+) <==\n", re.MULTILINE)
_OWN_GUTTER, _GUTTER = re.compile(r"([1-9]\d{0,8})│"), re.compile(r" {0,8}([1-9]\d{0,8})[\t→│]")
_NOTE = re.compile(r"\[(?:Lines \d+-\d+ of |Exit code )")
_WRAPPER = re.compile(r"\A(?:[A-Z][^\n]{0,60}\n){1,5}?Output:\n")  # around the commands of an imported Codex session
_ONE_VIEW = re.compile(
    r"(?:cd \S+ && )?(?:cat|head(?: -n)?(?: -?\d+)?"
    r"""|sed -n ['"]?(?P<first>\d{1,9}),(?:(?P<last>\d{1,9})|\$)p['"]?) [^\s|;&*]+(?: 2>\S+)?(?: \| head[ n\d-]*)?"""
)
_NUMBERING = re.compile(r"\b(?:nl|bat|cat\s+-\w*n\w*)\b")
# For where a grammar is missing, or cannot make sense of a part of a file.
_DECLARES = re.compile(
    r"\s*(?:(?:export|pub|public|private|protected|static|async|abstract|override|default) )*"
    r"(?:(?:def|class|func|function|fn|fun|module|interface|struct|enum|trait|impl|sub) [\w(]"
    r"|(?:it|test|describe)\(['\"`]|(?!(?:if|for|while|switch|catch|return)\b)\w+\([^'\"()]*\)(?:: [^=;]+)? \{$)"
)
_KEY = re.compile(r"""(?:\t| {0,2})(?:"[^"]+"|[\w-]+) ?[:=]|\[[\w.\[\]"-]+\]""")
_SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")
_RECORD = re.compile(r"\b(?:struct|interface|enum|type)(?: +[\w{]|\{|$)(?![^(]*\))")  # and not as a parameter's type
LONGEST_RECORD = 25  # lines of a type whose fields are shown


class FileView(Record, frozen=True):
    """Lines of one file. `numbers` are theirs in the file, or empty if the command does not tell."""

    path: str
    lines: list[str]
    numbers: list[int]
    enclosing: str = ""


@lru_cache(maxsize=2048)
def files_of(call: ToolCall) -> tuple[str, ...]:
    """The files that a call shows or changes, each by its last two names, since a path is spelt in many ways."""
    if kind_of(call) not in (FILE, EDIT):
        return ()
    return tuple(dict.fromkeys(map(file_key, named_paths(call))))


def file_key(path: str) -> str:
    return "/".join(path.replace("\\", "/").removeprefix("./").split("/")[-2:])


def any_of(files: tuple[str, ...], others: Collection[str]) -> bool:
    """A file at the top of the workspace may be named with its folder or without."""
    for file in files:
        name = file.rpartition("/")[2]
        if file in others or name in others or (name == file and any(other.endswith(f"/{name}") for other in others)):
            return True
    return False


def named_paths(call: ToolCall) -> list[str]:
    if kind_of(call) == EDIT:
        return paths_of(call) or _PATCHED.findall("\n".join(map(str, understood(call)[1].values())))
    return paths_of(call) or _PATH.findall(command_of(call)[:2000])


@lru_cache(maxsize=2048)
def span_of(call: ToolCall) -> tuple[int, float | None] | None:
    """The first and last line that a view asks for, where the call tells."""
    if command := command_of(call):
        if not (found := _ONE_VIEW.fullmatch(command.strip())):
            return None
        return int(found["first"] or 1), int(found["last"]) if found[
            "last"
        ] else None if "head" in command else math.inf
    offset, limit, end = (understood(call)[1].get(name) for name in ("offset", "limit", "end"))
    first = offset if isinstance(offset, int) and offset > 0 else 1
    return first, first + limit - 1 if isinstance(limit, int) and limit > 0 else None if limit or end else math.inf


def views_in(call: ToolCall, result: ToolResult) -> list[FileView]:
    """The files in a result."""
    command, paths, text = command_of(call), named_paths(call) or [""], on_screen(result.disclosed)
    own = result.versions and not command  # no row of data can be taken for the gutter of our own `read`
    first = span[0] if (span := span_of(call)) else None
    gutter = _OWN_GUTTER if own else _GUTTER if not command or _NUMBERING.search(command) else None
    text = _WRAPPER.sub("", text) if command else text
    if len(paths) > 1 and text.startswith("==> "):
        _, *parts = _HEADING.split(text)
        return [_view(path, part, first, gutter) for path, part in zip(parts[::2], parts[1::2], strict=False)]
    view = _view(next(filter(language_of, paths), paths[0]), text, first, gutter)
    return [replace(view, enclosing=result.enclosing)]


def unwrapped(text: str) -> str:
    """A command's output in an imported Codex session, with only the line of its wrapper that says how it ended."""
    if not (found := _WRAPPER.match(text)) or "Wall time: " not in found[0]:
        return text
    ending = (line for line in found[0].split("\n") if line.startswith(("Process ", "Exit code")))
    return "\n".join([*ending, text[found.end() :]])


def outline_of(view: FileView, most: int, uses: Callable[[Sequence[str]], list[int]]) -> list[str]:
    """Whole lines of the view: its definitions, details up to `most` characters, and the lines that `uses` picks.

    If `most` is 0, only the last are given.
    """
    chosen: dict[int, str] = {}
    complete, size = True, 0
    for rank, at, line in sorted(_candidates(view)):
        if at not in chosen and size + len(line) < (LONGEST_OUTLINE if most and rank <= 1 else most):
            chosen[at], size = line, size + len(line) + 6
        complete &= at in chosen or rank > 1 or not most
    chosen |= {at: "  " + view.lines[at].strip() for at in uses(view.lines) if at not in chosen}
    lines = [f"{view.numbers[at]}: {chosen[at]}" if view.numbers else chosen[at] for at in sorted(chosen)]
    return lines if complete else [*lines, "[… and more definitions]"]


def _view(path: str, text: str, first: int | None, gutter: re.Pattern[str] | None) -> FileView:
    """Numbers may stand on every line or only on some, so each one that fits the count is taken off."""
    lines = text.rstrip("\n").split("\n")
    while lines and _NOTE.match(lines[-1]):
        lines.pop()
    numbers, number = [], first
    for at, line in enumerate(lines):
        if gutter and (found := gutter.match(line)) and (at == 0 or int(found[1]) == number or first is None):
            lines[at], number = line[found.end() :], int(found[1])
        elif first is None:
            number = None
        numbers.append(number or 0)
        number = number and number + 1
    return FileView(path, lines, numbers if all(numbers) and not path.endswith((".pdf", ".ipynb")) else [])


def _candidates(view: FileView) -> Iterator[tuple[int, int, str]]:
    """Each line that could stand in an outline: how late it is taken, its place in the view, and its text."""
    language, lines = language_of(view.path), view.lines
    definitions = outline("\n".join(lines), language) if language else ()
    # A range that starts inside a function is parsed without it, and its locals then seem to be the file's variables.
    inside = next((at for at, line in enumerate(lines) if line[:1].isalpha()), len(lines))
    definitions = tuple(one for one in definitions if not one.is_variable or one.line > inside)
    for one in definitions:
        if (at := one.line - 1) < len(lines):
            yield min(one.depth, 1), at, " " * one.depth * (language != MARKDOWN) + one.signature
            if language == MARKDOWN:
                opening = [n for n in range(one.line, min(one.last_line, one.line + 3)) if lines[n].strip()][:1]
                yield from ((3, n, one_line(lines[n], WIDEST_LINE)) for n in opening)
            elif one.last_line - one.line <= LONGEST_RECORD and _RECORD.search(one.signature):
                fields = (n for n in range(one.line, one.last_line - 1) if lines[n].strip()[:1].isalpha())
                yield from ((3, n, " " + one_line(lines[n], WIDEST_LINE)) for n in fields)
    is_settings = view.path.endswith(_SETTINGS)
    for at, line in enumerate(lines):
        if _KEY.match(line) if is_settings else language != MARKDOWN and _DECLARES.match(line[:400]):
            yield 2, at, " " * line[0].isspace() + one_line(line, WIDEST_LINE)
        elif not (definitions or view.enclosing) and at < 4 and line.strip():
            yield 4, at, one_line(line, WIDEST_LINE)
