"""Finds the secrets that can be told by their shape alone: tokens, private keys, and passwords in URLs."""

import base64
import re
from collections.abc import Iterable, Iterator
from functools import cache

from rolltop.workspace.secrets.grading import ValueGrade, grade_value, is_random
from rolltop.workspace.secrets.literals import LiteralFinder

Span = tuple[int, int]

# The prefixes that issuers give their tokens, and what follows them.
_ISSUED = {
    "ghp_ gho_ ghu_ ghs_ ghr_ npm_ hf_ gsk_ dop_v1_ doo_v1_ shpat_ shpss_ shpca_ lin_api_ ntn_": r"[A-Za-z0-9]{20,}",
    "sk_live_ sk_test_ rk_live_ rk_test_ whsec_ sbp_ sb_secret_ pplx- xai- tskey-auth- tskey-api-": r"[\w-]{16,}",
    "github_pat_ glpat- glrt- gldt- glptt- dckr_pat_ GOCSPX- pypi-AgE rubygems_ sntrys_ glsa_ PMAK-": r"[\w-]{20,}",
    "sk-ant- sk-proj- sk-svcacct- sk-or- xoxb- xoxp- xoxa- xoxr- xoxs- xapp- hvs. hvb. ya29.": r"[\w-]{20,}",
    "sk-": r"[A-Za-z0-9]{32,}",
    "AKIA ASIA": r"[A-Z0-9]{16}\b",
    "AIza": r"[\w-]{35}",
    "SG.": r"[\w-]{20,24}\.[\w-]{40,}",
    "secret_": r"[A-Za-z0-9]{40,}",
    "dapi": r"[0-9a-f]{32}",
    "AGE-SECRET-KEY-1": r"[A-Z0-9]{50,}",
    "eyJ": r"[\w-]{8,2000}+\.eyJ[\w-]{8,}+\.[\w-]{16,}",  # a JSON web token
}
# What stands before a secret and is itself none.
_LEADS = {
    "hooks.slack.com/services/": r"T\w+/B\w+/(\w{20,})",
    "discord.com/api/webhooks/": r"\d+/([\w-]{40,})",
    "sig=": r"([\w%+/]{40,}+={0,2})",  # a signed address
    "Signature=": r"([\w%+/~-]{40,}+={0,2})",
    "Bearer ": r"([\w+/=.~-]{16,})",
    "Basic ": r"([A-Za-z0-9+/]{12,}={0,2})",
}
_TELEGRAM = re.compile(r":AA(?<=\d{8}:AA)([\w-]{32,34}+)(?![\w-])")
_COOKIES = re.compile(r"""ookie["']?: ["']?([^\r\n]++)""")
_COOKIE = re.compile(r"""=([^\s;"']{16,}+)""")
_ENCODED_PEM = "LS0tLS1CRUdJTi"  # "-----BEGIN " in base64, as in a kubeconfig
_BASE64 = re.compile(r"[A-Za-z0-9+/]+={0,2}")
_URL = re.compile(
    r"""://([^\s/:@"'<>]{0,200}+)(?::((?![\d$%{]++[/}])(?:[^\s/"'<>]{1,200}|[^\s"'<>@,:]{1,60}+))@|@)(?=[\w\[$%{])"""
)
# In commands, in the addresses that Go's database drivers take, and in SQL.
_UNNAMED_PASSWORDS = [
    re.compile(r"""mysql[^\n|;&]{0,200}? -p(?!\d+:)["']?([^\s"',]++)"""),
    re.compile(r"""curl [^\n|;&]{0,200}?(?:-u|--user) ["']?[^\s:]{0,100}+:([^\s"']++)"""),
    re.compile(r"""(?:sshpass -p|docker login[^\n|;&]{0,200}? -p|redis-cli[^\n|;&]{0,200}? -a) ["']?([^\s"';]++)"""),
    re.compile(r""":(?<=\w:)([^\s:"']{1,100})@(?:tcp|unix)\("""),
    re.compile(r"""(?:PASSWORD|IDENTIFIED (?:WITH \w+ )?BY|with password|identified by) '([^'\s]++)'"""),
]
_PEM_EDGE = re.compile(r"-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_PEM_PIECE = re.compile(r"\\+[nr]|([^\r\n\\]++(?:\\/[^\r\n\\]*+)*+)")
_PEM_LINE = re.compile(
    r"""(?:\S*[:│]|\S*\d-|\s*\d+[\t│])?[-+<>]?+\s*+(?:b?["'])?((?:\\/|[A-Za-z0-9+/])++={0,2})["',+;)\s]*+"""
)
_PEM_RUN = re.compile(r"[A-Za-z0-9+/]{40,}+={0,2}")
_LONGEST_PEM = 16_000
_JWK_PRIVATE = re.compile(r"""(?:\b|(?<=\\n))(?:d[pq]?|p|qi?|k)\\*["']?[ ]?[:=][ ]?\\*["']?([\w+/-]{22,}+={0,2})""")
_KUBERNETES_DATA = re.compile(r"^[-+ ]?( *+)(?:data|stringData):\r?\n((?:[-+ ]?\1  .*\n?)++)", re.M)
_KUBERNETES_VALUE = re.compile(r"""^[-+]? ++[\w.-]++: ++["']?([^\s"'|>][^\r\n"']*+)""", re.M)


def shaped_secrets(text: str) -> Iterator[Span]:
    """Yields the places of tokens and private keys, which are secret in any text. No place spans a line end."""
    yield from _tokens(text)
    yield from private_key_lines(text)
    yield from (found.span(1) for found in _TELEGRAM.finditer(text) if is_random(found[1]))
    for header in _COOKIES.finditer(text):
        yield from (found.span(1) for found in _COOKIE.finditer(text, *header.span(1)) if is_random(found[1]))
    if "kty" in text:  # a JSON web key
        yield from (found.span(1) for found in _JWK_PRIVATE.finditer(text) if is_random(found[1]))
    if "kind: Secret" in text:
        yield from _kubernetes_secrets(text)


def login_passwords(text: str) -> Iterator[tuple[Span, ValueGrade]]:
    """Yields the place of each password in a URL, a flag or a statement, and of each token that is a URL's user."""
    for found in (found for pattern in _UNNAMED_PASSWORDS for found in pattern.finditer(text)):
        if grade := grade_value(found[1]):
            yield found.span(1), grade
    for found in _URL.finditer(text):
        over_http = text.endswith(("http", "https"), 0, found.start())
        if over_http and len(found[1]) >= 20 and (is_random(found[1]) or not found[2] or found[2] == "x-oauth-basic"):
            if grade := grade_value(found[1]):
                yield found.span(1), grade
        elif found[2] and (grade := grade_value(found[2])):
            yield found.span(2), grade


def private_key_lines(text: str) -> Iterator[Span]:
    """Finds the lines of PEM blocks, also inside JSON, YAML, code or a diff, and with either end cut off."""
    edges = list(_PEM_EDGE.finditer(text))
    for place, edge in enumerate(edges):
        previous = edges[place - 1] if place else None
        if edge[1] == "BEGIN":
            end = edges[place + 1].start() if place + 1 < len(edges) else len(text)
            yield from _pem_body(_PEM_PIECE.finditer(text, edge.end(), min(end, edge.end() + _LONGEST_PEM)))
        elif not previous or previous[1] == "END":
            start = max(previous.end() if previous else 0, edge.start() - _LONGEST_PEM)
            yield from _pem_body(reversed(list(_PEM_PIECE.finditer(text, start, edge.start()))))


def _pem_body(pieces: Iterable[re.Match[str]]) -> Iterator[Span]:
    misses, inside = 0, False
    for piece in (piece for piece in pieces if piece[1]):
        line = _PEM_LINE.fullmatch(piece.string, *piece.span())
        if line and not inside and piece[1].endswith(("='", '="')) and piece.string.startswith("-----", piece.end()):
            return  # code that assigns the last line of a key to a name
        if line and (inside or len(line[1]) >= 40 or re.search(r"\d.*[A-Za-z]|=$", line[1])):
            spans = [line.span(1)]
        else:
            spans = [run.span() for run in _PEM_RUN.finditer(piece.string, *piece.span()) if is_random(run[0])]
        if spans and not line:  # The lines were joined with spaces, as `echo $KEY` does.
            short = re.compile(rf" ({_BASE64.pattern}) *").fullmatch(piece.string, spans[-1][1], piece.end())
            spans += [short.span(1)] if short else []
        yield from spans
        inside, misses = bool(spans), 0 if spans else misses + 1
        if misses > 3:  # an encrypted key has two header lines
            return


@cache
def _prefixes() -> tuple[LiteralFinder, list[str]]:
    tails = {prefix: tail for prefixes, tail in _ISSUED.items() for prefix in prefixes.split()}
    tails |= _LEADS | {_ENCODED_PEM: _BASE64.pattern}
    return LiteralFinder(list(tails)), list(tails.values())


def _tokens(text: str) -> Iterator[Span]:
    prefixes, tails = _prefixes()
    done = 0
    for index, start, end in prefixes.find(text):
        inside_a_word = start and text[start - 1].isalnum() and text[start - 2 : start - 1] != "\\"
        if start < done or inside_a_word or not (tail := re.compile(tails[index], re.A).match(text, end)):
            continue
        done = tail.end()
        if tail.lastindex:
            if is_random(tail[1]) or (grade_value(tail[1]) and re.search(r"\d.*[A-Za-z]|=$", tail[1][:200])):
                yield tail.span(1)
        elif text.startswith(_ENCODED_PEM, start):
            head = text[start:done][:48]
            if len(head) == 48 and b"PRIVATE" in base64.b64decode(head + "=="):
                yield start, done
        elif _is_issued(tail[0][:200]):
            yield start, done


def _is_issued(tail: str) -> bool:
    """Tells a token from an identifier such as `hf_hub_download`, and from a manual's `ghp_xxxx`."""
    return not re.search(r"xxxx|XXXX|EXAMPLE", tail) and (
        tail.isupper() or is_random(tail) or not tail.islower() or any(map(str.isdigit, tail))
    )


def _kubernetes_secrets(text: str) -> Iterator[Span]:
    """Every value in the data of a Secret is one, whatever its name."""
    starts = [0, *(found.end() for found in re.finditer(r"^[-+ ]?---|^diff |^- apiVersion", text, re.M))]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        if re.compile(r"^[-+ ]{0,3}kind: Secret\r?$", re.M).search(text, start, end):
            for block in _KUBERNETES_DATA.finditer(text, start, end):
                values = _KUBERNETES_VALUE.finditer(text, *block.span(2))
                yield from (value.span(1) for value in values if grade_value(value[1]))
