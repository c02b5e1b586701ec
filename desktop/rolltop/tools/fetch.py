"""`fetch`: a web page as Markdown."""

import asyncio
import re
from functools import partial
from urllib.parse import urljoin, urlsplit, urlunsplit

from rolltop.core.record import Record
from rolltop.core.text import counted
from rolltop.core.web import Page, Web
from rolltop.tools.tool import Call, Output, Tool, ToolError, spec
from rolltop.workspace.processes.supervisor import DeadlineError, Supervisor, module_command, module_environment

LARGEST = 3_000_000  # bytes
LONGEST_URL = 4000
MOST_REDIRECTS = 10
SECONDS = 30
ACCEPT = "text/markdown, text/html;q=0.9, */*;q=0.5"
SPEC = spec("fetch", "Get a web page as Markdown.", {"url": "string"})
_LAST_CHARACTER = re.compile(rb"[\xc0-\xff][\x80-\xbf]{0,2}\Z")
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
        web.admit(url)  # so that nobody is asked in vain
        reason = f"{source} redirects there." if source else "The site learns all that is in the address."
        await call.gate.other(f"fetch:{urlsplit(url).netloc}", "Fetch this page?", url, reason)
        page = await _get(web, url)
        if not page.location:
            return _output(await _text(page, url, call.workspace.supervisor), page, url, bool(source))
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


async def _text(page: Page, url: str, supervisor: Supervisor) -> str:
    """A large page takes seconds to convert. In a process of its own, that holds nothing up, and Stop ends it."""
    argv = module_command("rolltop.tools.web_text", url, page.content_type[:200])
    # A cut can fall within a character, and would make the whole look like another encoding.
    body = _LAST_CHARACTER.sub(b"", page.body) if page.cut else page.body
    try:
        done = await supervisor.run(argv, timeout=SECONDS, env=module_environment(), input=body)
    except DeadlineError:
        raise ToolError(f"{url} is too large to convert within {SECONDS} s. Download it with a command.") from None
    if done.code:
        raise ToolError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    return done.stdout.decode()


def _output(text: str, page: Page, url: str, redirected: bool) -> Output:
    parts = [f"[Redirected to {url}]"] * redirected + [text or "[The page has no text. It may need JavaScript.]"]
    parts += [f"[Only the first {LARGEST:,} bytes were fetched.]"] * page.cut
    return Output("\n".join(parts), counted(len(text), "character"))
