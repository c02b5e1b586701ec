"""Cuts a file into the passages that are worth showing alone: its definitions, and the paragraphs between them."""

import re
from collections.abc import Iterator, Sequence

from rolltop.core.languages import GRAMMARS, Definition, language_of, outline
from rolltop.core.record import Record
from rolltop.workspace.relevance.suites import is_test

LONGEST_PASSAGE, PARAGRAPH = 1300, 700  # characters
COMMENT = ("#", "//", "/*", "*")
QUOTES = re.compile("\"\"\"|'''")
_DOCSTRING = re.compile(rf"\s*r?({QUOTES.pattern})")
_INLINE_TEST = re.compile(r"\s*(#\[(cfg\()?test\b|mod tests?\b)")
_HEAD = re.compile(r"\s*(?:(?:pub|async|export)\s+)*(?:function|def|fn|func|class|struct|enum)\s+([\w$]+)")
_KEY = re.compile(r"""\s*(?:(?:export|const|let|var)\s+)*["']?(?:\w+\.)*([\w$:-]*\w)["']?\s*(?:=(?!=)|:(?:\s|$))""")


class Passage(Record, frozen=True):
    """Lines count from 0. `lines` are those to show, `outer` the ones that they stand under, such as a class's."""

    path: str
    name: str
    span: range
    lines: list[int]
    outer: list[int]


def definitions(path: str, text: str) -> tuple[Definition, ...]:
    language = language_of(path)
    return outline(text, language) if language in GRAMMARS else ()


def key_of(line: str) -> str:
    """The name to which a line of code or of settings gives a value."""
    return match[1] if (match := _KEY.match(line)) else ""


def indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def is_test_passage(passage: Passage, lines: Sequence[str]) -> bool:
    """Rust keeps its tests in the files of its code."""
    opening = (lines[n] for n in (*passage.outer, *passage.lines[:2]))
    return is_test(passage.path) or any(map(_INLINE_TEST.match, opening))


def passages(path: str, lines: Sequence[str]) -> Iterator[Passage]:
    found, at = definitions(path, "\n".join(lines)), 0
    for one, following in zip(found, (*found[1:], None), strict=False):
        if (following and following.depth > one.depth) or one.first_line <= at:
            continue
        start = one.first_line - 1
        while start > at and lines[start - 1].lstrip().startswith(COMMENT):
            start -= 1
        yield from _paragraphs(path, lines, range(at, start), "")
        span, at = range(start, one.last_line), one.last_line
        shown = _without_long_comments(lines, span, one.first_line - 1)
        if sum(len(lines[n]) for n in shown) <= LONGEST_PASSAGE:
            yield Passage(path, one.name, span, shown, _outer(lines, one.line - 1))
        else:
            yield from _paragraphs(path, lines, span, one.name)
    yield from _paragraphs(path, lines, range(at, len(lines)), "")


def _without_long_comments(lines: Sequence[str], span: range, first: int) -> list[int]:
    """A long comment or docstring takes a slow model longer to read than the code does. Its start stays."""
    skipped = set(range(span.start + 2, first - 1)) if first - span.start > 4 else set()
    opening = next((n for n in span if _DOCSTRING.match(lines[n])), None)
    if opening is not None and len(QUOTES.findall(lines[opening])) == 1:
        closing = next((n for n in range(opening + 1, span.stop) if QUOTES.search(lines[n])), opening)
        skipped |= set(range(opening + 2, closing)) if closing - opening > 5 else set()
    return [n for n in span if n not in skipped]


def _paragraphs(path: str, lines: Sequence[str], span: range, name: str) -> Iterator[Passage]:
    """Cuts at blank lines, or by size. Inside a long definition, short paragraphs join, unless one is a function."""
    groups: list[list[int]] = []
    size, level = 0, ""
    for n in (n for n in span if lines[n].strip() and len(lines[n]) < PARAGRAPH):
        level = indent(lines[n]) if name and n == span.start + 1 else level
        is_level = indent(lines[n]) <= level
        is_apart = groups and n > groups[-1][-1] + 1 and (not name or size > PARAGRAPH // 2 or _HEAD.match(lines[n]))
        is_full = size > (PARAGRAPH if is_level else LONGEST_PASSAGE) and lines[n].lstrip()[0] not in ")]}"
        is_section = path.endswith(".json") and len(indent(lines[n])) <= 4 and lines[n].endswith(("{", "["))
        if not groups or is_full or is_section or (is_apart and is_level):
            groups.append([])
            size, level = 0, indent(lines[n])
        groups[-1].append(n)
        size += len(lines[n])
    for group in groups:
        whole = range(group[0], group[-1] + 1)
        shown = [n for n in whole if len(lines[n]) < PARAGRAPH]
        own = match[1] if (match := _HEAD.match(lines[group[0]])) else name or key_of(lines[group[0]])
        yield Passage(path, own, whole, shown, _outer(lines, group[0]))


def _outer(lines: Sequence[str], at: int) -> list[int]:
    found, depth = [], len(indent(lines[at]))
    while depth and (at := at - 1) >= 0:
        if lines[at].strip()[:1] not in ("", ")", "*", "/", "#") and len(indent(lines[at])) < depth:
            found.append(at)
            depth = len(indent(lines[at]))
    return [n for n in found if len(lines[n]) < PARAGRAPH]
