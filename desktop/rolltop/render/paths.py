"""Finds the names of files in rendered text, and links those that exist."""

import html
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import quote

from rolltop.render.text import CJK, PATH_SCHEME, is_web, path_and_line

LONGEST_NAME = 300
_LINES = r"(?P<line>\d{1,9})(?:[:,C]\d{1,9})?(?:[-–]L?(?P<last>\d{1,9})(?:[:C]\d{1,9})?)?"
_PLACE = re.compile(rf"(?P<name>.+?)(?:(?::L?|#L|(?P<bracket>\()){_LINES}(?(bracket)\)|:?)|#[\w-]*|::\S+)?", re.DOTALL)
_WORD = re.compile(
    rf"(?<![\w.~/\\@+-])(?P<name>(?:[A-Za-z]:(?=\\))?(?:[\w.~/\\@+-]|(?<=/)[\[(][\w.-]{{1,60}}[\])])+)"
    rf"(?:(?::L?|#L){_LINES})?"
)
# As in a traceback, a compiler's `(12,5)`, or a sentence.
_LINES_AFTER = re.compile(rf"""(?:["']?,? \(?(?:at |on )?lines? |\((?=\d+,\d)){_LINES}""")
_LIKE_A_PATH = re.compile(r"\w[/\\]|[/\\]\.?\w|\.[A-Za-z]|[A-Z][a-z]{1,9}file|LICENSE|README")
_WITHOUT_CJK = re.compile(rf"[^{CJK}]+")
_PIECE = re.compile(
    r'<a href="(?P<href>[^"]*)">(?P<label>.*?)</a>|<code>(?P<code>[^<]*)</code>|<[^>]*>|(?P<text>[^<]+)'
)
_AUTOMATIC_LINK = re.compile(rf'<a href="{PATH_SCHEME}(?!0:)[^"]*">([^<]*)</a>')

Locate = Callable[[str], str | None]
"""Returns the path that a name stands for, or None if there is no such file."""


class Place(NamedTuple):
    """A file, and the first and last of the lines that are meant. Both are 0 for the whole file."""

    name: str
    line: int = 0
    last: int = 0


def parse_place(text: str) -> Place:
    """Splits `a.py:12`, `a.py:12:5`, `a.py:12-20`, `a.py#L12-L20` or `a.py(12,5)` into the name and the lines."""
    found = _PLACE.fullmatch(text)
    return _place(found["name"], found) if found else Place(text)


def any_target(address: str) -> str:
    """Returns the `href` for a link in Markdown whose address may be a file. `with_file_links` then settles it."""
    return address if is_web(address) else f"{PATH_SCHEME}0:{quote(address.removeprefix('file://'), errors='replace')}"


def with_file_links(markup: str, locate: Locate) -> str:
    """Links each file that the markup names. A link to one that does not exist becomes plain text."""

    def replaced(piece: re.Match[str]) -> str:
        if piece["href"] and (local := path_and_line(html.unescape(piece["href"]))):
            return _link(parse_place(local[0]), piece["label"], locate) or piece["label"]
        if code := piece["code"]:
            whole = _link(parse_place(html.unescape(code)), code, locate) if len(code) <= LONGEST_NAME else ""
            return f"<code>{whole or _linked_words(code, locate)}</code>"
        return _linked_words(piece["text"], locate) if piece["text"] else piece[0]

    return _PIECE.sub(replaced, _AUTOMATIC_LINK.sub(r"\1", markup))


def _place(name: str, lines: re.Match[str] | None) -> Place:
    line = int(lines["line"] or 0) if lines else 0
    return Place(name, line, max(line, int(lines["last"] or 0)) if lines and line else 0)


def _link(place: Place, label: str, locate: Locate) -> str:
    if not (path := locate(place.name)):
        return ""
    # A link carries one line number, so a range travels with the path.
    line, path = (0, f"{path}:{place.line}-{place.last}") if place.last > place.line else (place.line, path)
    return f'<a href="{PATH_SCHEME}{line}:{quote(path, errors="replace")}">{label}</a>'


def _linked_words(markup: str, locate: Locate) -> str:
    if not _LIKE_A_PATH.search(markup):
        return markup
    text, pieces, done = html.unescape(markup), [], 0
    for word in _WORD.finditer(text):
        for start, stop in _readings(text, *word.span("name")):
            whole = stop == word.end("name")
            lines = word if whole and word["line"] else _LINES_AFTER.match(text, stop)
            end = word.end() if whole else stop
            if link := _link(_place(text[start:stop], lines), html.escape(text[start:end]), locate):
                pieces += [html.escape(text[done:start]), link]
                done = end
                break
    return "".join(pieces) + html.escape(text[done:]) if pieces else markup


def _readings(text: str, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Yields the spans of a word that may be a path: without a full stop, an `@`, or CJK text, which has no spaces."""
    if stop - start > LONGEST_NAME or not _LIKE_A_PATH.search(word := text[start:stop].rstrip(".-")):
        return
    stop = start + len(word)
    yield start, stop
    if word.startswith("@"):
        yield start + 1, stop
    if not word.isascii():
        runs = [run.span() for run in _WITHOUT_CJK.finditer(text, start, stop)]
        spans = [(runs[0][0], runs[-1][1]), (start, runs[-1][1]), *runs]
        yield from (span for span in dict.fromkeys(spans) if _LIKE_A_PATH.search(text[span[0] : span[1]]))
