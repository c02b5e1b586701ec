"""What a recorded reply must have had in view: the names and the lines that it quotes."""

import re
from collections.abc import Iterable, Iterator

from rolltop.core.text import TERMINAL_ESCAPE

SHORTEST_NAME = 6
LINE_WORDS, FEWEST_WORDS, SHORTEST_LINE = 8, 3, 20
NEIGHBOURS = 3  # words on each side, without which a name in a fold is only an item of a list
_TOKEN = re.compile(r"\w+(?:[.-]\w+)*")
_UNGUESSABLE = re.compile(r"[\d_.-]|[a-z][A-Z]")
_WORD = re.compile(r"[^\W\d]\w*")
_PREFIX = re.compile(
    r"""\s*
    (?P<path> \S{1,300}? \.\w+ (?: : | -(?=\d+-) ) )?  # as a search puts it before a match
    (?: \d+ [\t→:-] )?  # the line's number
    """,
    re.VERBOSE,
)


def quotable(text: str) -> frozenset[str]:
    """The terms of a text. A line stands as its last words, whatever is put before it. Only lines hold a space."""
    text = TERMINAL_ESCAPE.sub("", text)
    names = (name for token in set(_TOKEN.findall(text)) for name in _names(token))
    terms = {name for name in names if len(name) >= SHORTEST_NAME and _UNGUESSABLE.search(name)}
    for _, line in _split(text.splitlines()):
        words = _WORD.findall(line)[-LINE_WORDS:]
        if len(words) >= FEWEST_WORDS and len(ending := " ".join(words)) >= SHORTEST_LINE and " " in line.strip():
            terms.add(ending)
    return frozenset(terms)


def plain_lines(text: str) -> list[str]:
    return TERMINAL_ESCAPE.sub("", text).splitlines()


def phrases(name: str, lines: Iterable[str]) -> Iterator[str]:
    """The runs of words in which a name stands in these lines. A path before a match needs none."""
    for prefix, line in _split(line for line in lines if name in line):
        tokens = _TOKEN.findall(line)
        for at, token in enumerate(tokens):
            if name in token and name in _names(token):
                yield " ".join(tokens[max(0, at - NEIGHBOURS) : at + NEIGHBOURS + 1])
        yield from (token for token in _TOKEN.findall(prefix) if name in _names(token))


def as_phrase(text: str) -> str:
    """A text in the form in which `phrases` can be looked for in it."""
    return " ".join(_TOKEN.findall(text))


def _names(token: str) -> tuple[str, ...]:
    return (token, *token.split(".")) if "." in token else (token,)


def _split(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    for line in lines:
        start = found.end() if (found := _PREFIX.match(line)) else 0
        yield line[:start], line[start:]
