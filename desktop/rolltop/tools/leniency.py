"""A small model's edit, read the way it was meant. It makes the same few slips, and cannot put them right when told."""

import re
from itertools import takewhile

from rolltop.workspace.splicing import replace, rewrite, unix

_OTHER_QUOTES = str.maketrans("'\"", "\"'")  # it avoids those that it would have to escape


def lenient_replace(text: str, old: str, new: str, every: bool) -> str:
    plain = unix(text)
    if not old:  # It garbles the nearby line that it would have to repeat, so it may append.
        return rewrite(text, plain.removesuffix("\n") + "\n" + unix(new).removesuffix("\n") + "\n")
    if every and old.isidentifier() and new.isidentifier():
        # It does not think of the longer names that hold this one.
        renamed, count = re.subn(rf"(?a)(?<!\w){old}(?!\w)", new, text)
        if count or old in new:
            return renamed
    if old not in plain and old.translate(_OTHER_QUOTES) in plain:
        # Any further quote in `new` may be an apostrophe, which must stay one.
        alike = all(old.count(quote) == new.count(quote) for quote in "'\"")
        old, new = old.translate(_OTHER_QUOTES), new.translate(_OTHER_QUOTES) if alike else new
    if old not in plain:
        old, new = _indented(plain, old, new)
    return replace(text, _with_repeated_lines(plain, old, new), new, every)


def _indented(text: str, old: str, new: str) -> tuple[str, str]:
    """It copies a passage from the left margin. That is put right only where the passage then fits in one place."""
    first = old.partition("\n")[0].strip()
    margins = set(re.findall(rf"^([ \t]+){re.escape(first)}$", text, re.MULTILINE)) if first else set()
    given = len(old) - len(old.lstrip(" \t"))
    pads = [margin[given:] for margin in margins if _shifted(old, margin[given:]) in text]
    return (_shifted(old, pads[0]), _shifted(new, pads[0])) if len(pads) == 1 else (old, new)


def _shifted(passage: str, pad: str) -> str:
    """The first line has its margin in the file already."""
    return re.sub(r"\n(?=[^\n])", "\n" + pad, passage)


def _with_repeated_lines(text: str, old: str, new: str) -> str:
    """It names a function by its first line, and then repeats its body in `new`."""
    if not new.startswith(old) or text.count(old) != 1:
        return old
    pairs = zip(text[text.index(old) :].split("\n"), new.split("\n"), strict=False)
    shared = "\n".join(line for line, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)).rstrip()
    return max(old, shared, key=len)
