"""Renders Markdown as HTML. HTML in it stays text, an image becomes a link, and `link_target` vets every link."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import unquote

from rolltop.render.blocks import FenceBlock, Links, ProseBlock, fenced_code, split_blocks
from rolltop.render.code import code_html
from rolltop.render.diffs import parse_patch, patch_rows_html
from rolltop.render.emphasis import emphasis_beside_cjk, literal_marks
from rolltop.render.palette import Palette
from rolltop.render.text import escape, is_web, link_target, linked

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

PATCH_LANGUAGES = ("diff", "patch")
TASK = re.compile(r"(<li>(?:<p>)?)\[([ xX])\] ")
TO_DO, DONE = "☐ ", "☑\ufe0e "
SIMPLE = {"softbreak": "<br>", "hardbreak": "<br>", "hr": "<hr>"}


def markdown_html(text: str, palette: Palette) -> str:
    """Renders a whole Markdown text, with its code and diffs, for an exported page."""
    blocks = split_blocks(text)
    pieces = []
    for number, block in enumerate(blocks):
        if isinstance(block, ProseBlock):
            pieces.append(prose_html(block.text, block.links))
        elif isinstance(block, FenceBlock):
            pieces.append(_fence_html(fenced_code(blocks, number), block.language, palette))
    return "\n".join(pieces)


def prose_html(text: str, links: Links = (), vet: Callable[[str], str] = link_target) -> str:
    """Renders one block of Markdown that holds no fenced code. `vet` gives a link's `href`, or "" for no link."""
    from markdown_it.common.utils import normalizeReference

    references = {normalizeReference(label): {"href": address, "title": ""} for label, address in reversed(links)}
    markup = "".join(_tags(_parser().parse(text, {"references": references}), vet))
    return TASK.sub(lambda task: task[1] + (TO_DO if task[2] == " " else DONE), markup)


def _fence_html(code: str, language: str, palette: Palette) -> str:
    if language in PATCH_LANGUAGES:
        return f'<table class="diff">{patch_rows_html(parse_patch(code, headers=True), "", palette)}</table>'
    return f"<pre>{code_html(code, language, palette)}</pre>"


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    # Definitions of links stay in sight as a list of sources, and so does a line such as `[ERROR]: failed`.
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")
    parser.inline.ruler.before("escape", "literal_marks", literal_marks)
    parser.inline.ruler.at("emphasis", emphasis_beside_cjk)
    usual = parser.validateLink
    parser.validateLink = lambda url: url.startswith("file:///") or usual(url)  # type: ignore[method-assign]
    return parser


def _tags(tokens: Sequence[Token], vet: Callable[[str], str]) -> Iterator[str]:
    for token in tokens:
        if token.type == "inline":
            yield from _inline(token.children or (), vet)
        elif token.type in ("fence", "code_block"):
            yield f"<pre>{escape(token.content.rstrip())}</pre>"
        elif not token.hidden:
            yield _tag(token)


def _inline(tokens: Sequence[Token], vet: Callable[[str], str]) -> Iterator[str]:
    target = ""
    for token in tokens:
        match token.type:
            case "text":
                yield escape(token.content) if target else linked(token.content)
            case "code_inline":
                yield f"<code>{escape(token.content) if target else linked(token.content, prose=False)}</code>"
            case "link_open":
                target = vet(_address(token, "href"))
                yield f'<a href="{escape(target)}">' if target else ""
            case "link_close":
                yield "</a>" if target else ""
                target = ""
            case "image":
                label, source = escape(token.content or "image"), vet(_address(token, "src"))
                yield f'<a href="{escape(source)}">{label}</a>' if source and not target else label
            case _:
                yield _tag(token)


def _address(token: Token, attribute: str) -> str:
    address = str(token.attrs[attribute])
    return address if is_web(address) else unquote(address)


def _tag(token: Token) -> str:
    if token.nesting == 0:
        return SIMPLE.get(token.type, "")
    if token.nesting < 0:
        return f"</{token.tag}>"
    if "start" in token.attrs:
        return f'<ol start="{int(token.attrs["start"])}">'
    if token.tag in ("td", "th"):
        return f'<{token.tag} align="{str(token.attrs.get("style", "left")).removeprefix("text-align:")}">'
    return f"<{token.tag}>"
