"""What a fetched page says, without its furniture. Slow to import, and all of it blocks."""

import re
from contextlib import suppress
from email.message import Message
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag, UnicodeDammit
from markdownify import MarkdownConverter

from rolltop.core.web import Page
from rolltop.tools.tool import ToolError

_TEXT = re.compile(r"text/.*|application/(.*\+)?(json|xml|javascript|yaml|toml|x-sh|octet-stream)")
_LAST_CHARACTER = re.compile(rb"[\xc0-\xff][\x80-\xbf]{0,2}\Z")
_FURNITURE = frozenset({"script", "style", "noscript", "template", "svg", "iframe", "nav", "footer", "button"})


def page_text(page: Page, url: str) -> str:
    header = Message()
    header["content-type"] = page.content_type or "text/html"
    kind, charset = header.get_content_type(), header.get_content_charset()
    html = kind in ("text/html", "application/xhtml+xml")
    # A cut can fall within a character, and would make the whole look like another encoding.
    body = _LAST_CHARACTER.sub(b"", page.body) if page.cut else page.body
    text = None
    if _TEXT.fullmatch(kind):
        text = UnicodeDammit(body, [charset] if charset else [], is_html=html, user_encodings=["utf-8"]).unicode_markup
    if text is None or "\0" in text:
        raise ToolError(f"{url} is not text ({kind}). Download it with a command instead.")
    return _markdown(text, url) if html else text


def _markdown(html: str, url: str) -> str:
    soup = BeautifulSoup(html, "html.parser")
    content = soup.find("main") or soup.find(role="main") or soup
    for tag in content.find_all(True):
        _tidy(tag, url)
    converter = MarkdownConverter(heading_style="atx", escape_underscores=False, escape_asterisks=False, bullets="-")
    try:
        text: str = converter.convert_soup(content)
    except RecursionError:  # tags that are never closed nest without end
        text = content.get_text("\n")
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def _tidy(tag: Tag, url: str) -> None:
    if tag.name in _FURNITURE or tag.has_attr("hidden"):
        tag.extract()
    elif tag.name == "img":
        tag.replace_with(str(tag.get("alt", "")))
    elif tag.name == "a" and (target := str(tag.attrs.pop("href", "#"))) and not target.startswith("#"):
        with suppress(ValueError):
            if (whole := urljoin(url, target)).startswith("http"):
                tag["href"] = whole
