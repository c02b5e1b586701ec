"""Escapes plain text for HTML, and decides which addresses may become links."""

import html
import re
from urllib.parse import quote, unquote

# Controls draw nothing or break lines, and direction overrides can make code read as something that it is not.
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
WEB = re.compile(r"(?:https?://|mailto:)\S+", re.IGNORECASE)
PLACE = r"(?P<path>(?:[A-Za-z]:\\)?[\w.~/\\@+-]{1,300}\.(?!(?:com|org|net|io|dev|local):)[A-Za-z]\w{0,9})"
LINE = r"(?::|#L)(?P<line>\d{1,9})(?:[:-]L?\d+)?"
PATH_AND_LINE = re.compile(PLACE + LINE)
CJK = r"\u1100-\u11ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
CJK_PUNCTUATION = r"\u3000-\u3004\u3008-\u303f\uff01-\uff65"
ENDS_A_URL = rf"\s<>\"'`{CJK_PUNCTUATION}"
URL = rf"(?P<url>(?<![A-Za-z0-9_])https?://[^{ENDS_A_URL}]*[^{ENDS_A_URL}.,;:!?)\]}}])"
LINKABLE = re.compile(rf"{URL}|(?<![\w.~/\\@+-]){PLACE}{LINE}")
# CJK text puts no space before a path, so a sentence is taken to end where the script changes.
WORDS_BEFORE_A_PATH = re.compile(rf"(?:.*\.[A-Za-z]+[{CJK}]*|[^/\\]*)[{CJK}](?=[A-Za-z_~]|\.\.?/|\.\w+[/.])")
SIGN_OF_A_LINK = re.compile(r":[/\d]|#L")  # far quicker to look for, and most texts have none
FENCED = re.compile(r"^((`{3,})[\w+#-]*\n)(.*?\n)(\2)$", re.MULTILINE | re.DOTALL)
PATH_SCHEME = "path:"


def escape(text: str) -> str:
    return html.escape(UNPRINTABLE.sub("\ufffd", text))


def coloured(markup: str, colour: str) -> str:
    return f'<span style="color:{colour}">{markup}</span>' if colour and markup else markup


def is_web(address: str) -> bool:
    return WEB.fullmatch(address) is not None


def link_target(address: str) -> str:
    """Returns the `href` for an address in a text, or "" if it must not be a link."""
    if is_web(address):
        return address
    place = PATH_AND_LINE.fullmatch(address)
    return f"{PATH_SCHEME}{place['line']}:{quote(place['path'])}" if place else ""


def path_and_line(target: str) -> tuple[str, int] | None:
    """Returns the file and line that a result of `link_target` stands for, if it stands for one."""
    if not target.startswith(PATH_SCHEME):
        return None
    line, _, path = target.removeprefix(PATH_SCHEME).partition(":")
    return unquote(path), int(line)


def linked(text: str, prose: bool = True) -> str:
    """Escapes the text, with a link at each web address and each `path:line`."""
    if not SIGN_OF_A_LINK.search(text):
        return escape(text)
    pieces, done = [], 0
    for found in LINKABLE.finditer(text):
        words = WORDS_BEFORE_A_PATH.match(found["path"]) if prose and found["path"] else None
        start = found.start() + (words.end() if words else 0)
        address = text[start : found.end()]
        pieces.append(escape(text[done:start]))
        pieces.append(f'<a href="{escape(link_target(address))}">{escape(address)}</a>')
        done = found.end()
    return "".join(pieces) + escape(text[done:])


def typed_html(text: str, dim: str) -> str:
    """Like `linked`, but what is fenced is set as code. Every character stays, with the fences in the colour `dim`."""
    pieces, done = [], 0
    for found in FENCED.finditer(text):
        code = coloured(escape(found[1]), dim) + linked(found[3], prose=False) + coloured(found[4], dim)
        pieces += [linked(text[done : found.start()]), f"<code>{code}</code>"]
        done = found.end()
    return "".join(pieces) + linked(text[done:])
