"""Small rules about text that several layers share."""

import re

SURROGATE = re.compile("[\ud800-\udfff]")


def well_formed(text: str) -> str:
    """Without lone surrogates, which neither SQLite nor any provider accepts."""
    return text if text.isascii() else SURROGATE.sub("\ufffd", text)


def one_line(text: str, width: int) -> str:
    line = " ".join(text.lstrip()[: width * 8].split())
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"
