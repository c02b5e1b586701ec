"""`fetch`: a web page as Markdown."""

import asyncio
import re
from functools import partial
from urllib.parse import urljoin, urlsplit, urlunsplit

from rolltop.core.record import Record
from rolltop.core.web import Page, Web
from rolltop.tools.tool import Call, Output, Tool, ToolError, counted, spec

LARGEST = 3_000_000  # bytes
LONGEST_URL = 4000
MOST_REDIRECTS = 10
SECONDS = 30
ACCEPT = "text/markdown, text/html;q=0.9, */*;q=0.5"
SPEC = spec("fetch", "Get a web page as Markdown.", {"url": "string"})
_SITE = re.compile(r"([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?")


class Fetch(Record, frozen=True):
    url: str


def tool(web: Web) -> Tool[Fetch]:
    names = ("webfetch", "web_fetch")
    return Tool(SPEC, Fetch, partial(fetch, web), {"url": ("uri", "link")}, names, concurrent=True)


async def fetch(web: Web, arguments: Fetch, call: Call) -> Output:
    typed = arguments.url.strip()
    url, source = _checked(typed if "://" in typed else f"https://{typed}"), ""
    for _ in range(MOST_REDIRECTS + 1):
        reason = f"{source} redirects there." if source else "The site learns all that is in the address."
        await call.gate.other(f"fetch:{urlsplit(url).netloc}", "Fetch this page?", url, reason)
        page = await _get(web, url)
        if not page.location:
            return await _output(page, url, bool(source))
        url, source = _checked(page.location, url), url
    raise ToolError(f"The page redirects more than {MOST_REDIRECTS} times. Try another address.")


def _checked(address: str, base: str = "") -> str:
    """In one spelling, so that the site which the gate judges is the site that is reached."""
    try:
        parts = urlsplit(urljoin(base, address))
        site = parts.netloc.lower().encode("idna").decode()
        valid = parts.scheme in ("http", "https") and _SITE.fullmatch(site) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or len(address) > LONGEST_URL or not address.isprintable():
        raise ToolError(f"{address[:200]!r} cannot be fetched. Give an http or https address with no password in it.")
    return urlunsplit((parts.scheme, site, parts.path or "/", parts.query, ""))


async def _get(web: Web, url: str) -> Page:
    try:
        async with asyncio.timeout(SECONDS):
            return await web.get(url, ACCEPT, LARGEST)
    except TimeoutError:
        raise ToolError(f"{url} did not arrive within {SECONDS} s.") from None


async def _output(page: Page, url: str, redirected: bool) -> Output:
    def convert() -> str:
        from rolltop.tools.web_text import page_text

        return page_text(page, url)

    text = await asyncio.to_thread(convert)
    parts = [f"[Redirected to {url}]"] * redirected + [text or "[The page has no text. It may need JavaScript.]"]
    parts += [f"[Only the first {LARGEST:,} bytes were fetched.]"] * page.cut
    return Output("\n".join(parts), counted(len(text), "character"))
