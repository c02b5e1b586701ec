"""Replaces text in a file's content, and keeps everything else, including each line's own line end."""

import re
from collections import Counter
from itertools import islice

from rolltop.core.errors import RolltopError
from rolltop.core.near_match import explain_mismatch
from rolltop.workspace.files.diffing import changes, split_lines

_END = re.compile(r"\r\n?|\n")
_SHOWN = 5
_WIDTH = 240


class MatchError(RolltopError):
    """The text to replace is missing or occurs several times. The message quotes the file."""


def to_lf(text: str) -> str:
    """Turns CRLF and CR line ends into LF, which is how the model reads and writes text."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def replace(text: str, old: str, new: str, every: bool = False) -> str:
    """Replaces `old` with `new`. A line end in `old` matches any kind, and one in `new` becomes the file's kind."""
    if old != new and to_lf(old) == to_lf(new) and old in text and (every or text.count(old) == 1):
        return text.replace(old, new)  # The line ends themselves are what is to change.
    plain, old, new = to_lf(text), to_lf(old), to_lf(new)
    first = plain.find(old)
    if first < 0:
        raise MatchError(f"`old` is not in the file. {explain_mismatch(plain, old)}")
    if not every and plain.find(old, first + 1) >= 0:
        raise MatchError(_several(plain, old))
    if "\r" not in text:
        return text.replace(old, new)
    pattern = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)".join(map(re.escape, old.split("\n")))
    usual = _usual_end(text)
    return re.sub(pattern, lambda match: _with_ends(new, match[0], _end_after(text, match.end()) or usual), text)


def rewrite(text: str, content: str) -> str:
    """Returns a file's new content with the old content's line ends, unless the new has CRs of its own."""
    if "\r" in content or "\r" not in text:
        return content
    return _with_ends(content, text, _usual_end(text))


def _with_ends(new: str, original: str, default: str) -> str:
    """Gives `new` the line ends of `original`: a changed line takes the end of the line that it replaces."""
    before, after = split_lines(original), split_lines(new)
    lines: list[str] = []
    at = 0
    for change in changes([to_lf(line) for line in before], after):
        lines += before[at : change.old.start]
        for rank, index in enumerate(change.new):
            model = before[min(change.old.start + rank, max(change.old.stop - 1, 0))] if before else ""
            lines.append(after[index].replace("\n", model[len(model.rstrip("\r\n")) :] or default))
        at = change.old.stop
    return "".join(lines + before[at:])


def _usual_end(text: str) -> str:
    return Counter(_END.findall(text, 0, 100_000)).most_common(1)[0][0] if _END.search(text, 0, 100_000) else "\n"


def _end_after(text: str, position: int) -> str:
    match = _END.search(text, position, position + 1000)
    return match[0] if match else ""


def _several(text: str, old: str) -> str:
    starts = [match.start() for match in islice(re.finditer(f"(?={re.escape(old)})", text), _SHOWN)]
    lines = text.split("\n")
    numbers = dict.fromkeys(text.count("\n", 0, start) for start in starts)
    places = "\n".join(f"{number + 1}│{lines[number][:_WIDTH]}" for number in numbers)
    if len({lines[number] for number in numbers}) < len(numbers):  # only the lines above can tell them apart
        above = (next((n for n in range(number - 1, -1, -1) if lines[n].strip()), number) for number in numbers)
        pairs = (dict.fromkeys(pair) for pair in zip(above, numbers, strict=True))
        places = "\n--\n".join("\n".join(f"{n + 1}│{lines[n][:_WIDTH]}" for n in pair) for pair in pairs)
    count = max(text.count(old), len(starts))
    return f"`old` matches {count} times. Add nearby lines to make it unique, or set all=true. Matches:\n{places}"
