"""Definitions and blocks, told by the look of the lines, so in any language."""

import re
from collections.abc import Sequence

NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_MODIFIERS = r"(?:(?:export|default|async|pub|public|private|static|final|const|let|var)\s+)*"
_DECLARED = re.compile(rf"\s*{_MODIFIERS}(?:def|class|function|fn|struct|interface|func(?: \(.*?\))?)\s+(\w+)")
_ASSIGNED = re.compile(rf"""\s*{_MODIFIERS}(?:self\.|this\.|#define )?["']?([\w-]+)["']?\s*(?:=(?!=)|:\s*\S)""")
_DOCSTRING = re.compile(r'\s*r?"""')
_LONG_DOCSTRING = 12  # lines. A shorter one is not worth the gap, which a model may copy into an edit.


def declared(line: str) -> str:
    """The function or type that the line starts."""
    return match[1] if (match := _DECLARED.match(line)) else ""


def defined(line: str) -> str:
    """What the line declares, or gives a value to."""
    return declared(line) or (match[1] if (match := _ASSIGNED.match(line)) else "")


def exported(line: str) -> str:
    """What the line defines in a way that other code can name."""
    return declared(line) or ("" if indent(line) else defined(line))


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def block(lines: Sequence[str], start: int) -> list[int]:
    """The line with all that belongs under it, but for a long docstring."""
    end, depth = start + 1, indent(lines[start])
    while end < len(lines) and _belongs(lines[end], depth):
        end += 1
    while end > start + 1 and not lines[end - 1].strip():
        end -= 1
    skipped = _long_docstring(lines, start, end)
    return [n for n in range(start, end) if n not in skipped]


def enclosing(lines: Sequence[str], at: int) -> int:
    """The start of the function or type that the line is in, or else the line itself."""
    depth = indent(lines[at])
    for n in range(at - 1, -1, -1):
        if lines[n].strip()[:1] not in ("", ")") and indent(lines[n]) < depth:
            if declared(lines[n]):
                return n
            depth = indent(lines[n])
    return at


def _belongs(line: str, depth: int) -> bool:
    return not line.strip() or indent(line) > depth or (indent(line) == depth and line.lstrip()[0] in ")]}")


def _long_docstring(lines: Sequence[str], start: int, end: int) -> range:
    first = next((n for n in range(start + 1, end) if _DOCSTRING.match(lines[n])), end)
    if first == end or lines[first].count('"""') > 1:
        return range(0)
    last = next((n for n in range(first + 1, end) if '"""' in lines[n]), first)
    return range(first, last + 1) if last - first >= _LONG_DOCSTRING else range(0)
