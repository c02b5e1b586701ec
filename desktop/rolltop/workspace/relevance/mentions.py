"""What a request mentions: files, places in them, names from code, and other words. It may be in any language."""

import re
from collections.abc import Sequence

from rolltop.core.record import Record

LONGEST_REQUEST, MOST_TERMS = 4000, 32
NAME = re.compile(r"[A-Za-z_$][\w$]*", re.ASCII)
TOOL_SETTINGS = re.compile(r"(?:^|/)(?:\.([\w-]+?)(?:rc)?|([\w-]+)\.config)\.(?:ya?ml|json|toml|[cm]?[jt]s)$")
_QUOTED = re.compile(r"""(?<!\w)(["'`])((?:(?!\1).|(?<=\w)'(?=\w)){2,80}?)\1(?!\w)""", re.ASCII)
_URL = re.compile(r"\b[a-z]+://[^\s\"'`]*")
_PATH = re.compile(r"[\w./-]*\w", re.ASCII)
PLACE = re.compile(r'([\w./-]{1,200}\.\w+)(?::|", line )(\d{1,7})')
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_À-ž]{2,}|[^\W\x00-\u024f]{4,}|\d{2,}")
_CODE_LIKE = re.compile(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[A-Z]{5}")
_VERSION = re.compile(r"(?<![\d.])\d+\.\d+\.\d+(?!\.?\d)")
_CALLED = re.compile(r"(\w{2,})\(", re.ASCII)
_MANIFESTS = {
    "package.json": {"npm", "yarn", "pnpm", "node", "engines"},
    "Cargo.toml": {"cargo", "crate", "edition"},
    "pyproject.toml": {"pip", "poetry", "setuptools"},
}
_FILE_LIKE = re.compile(
    r"(?!(Node|Vue|Next|node)\.js)[\w./-]*\w\.(py|[cm]?js|[jt]sx|ts|json|md|rst|txt|toml|ya?ml|ini|cfg|csv|html|css|sh"
    r"|sql|xml|go|rs|rb|java|c|h|cpp)|\.\w+(ignore|config|rc)|Makefile|Dockerfile"
)


class Mentions(Record, frozen=True):
    """`files` are in the project, and `absent` ones are not. `names` are as they were typed, `words` in lower case.

    `places` are a traceback's files and lines, from 0.
    """

    files: list[str]
    absent: list[str]
    places: list[tuple[str, int]]
    names: list[str]
    words: list[str]


def mentions(request: str, project: Sequence[str]) -> Mentions:
    request = request[:LONGEST_REQUEST].replace("\\", "/")
    request = _URL.sub(lambda url: url[0] if url[0].startswith("file:") else " ", request)  # A value is no path.
    places = [(path, int(line) - 1) for name, line in PLACE.findall(request) for path in _files_called(name, project)]
    files, absent = [], []
    for path in list(dict.fromkeys(_PATH.findall(request)))[: MOST_TERMS * 10]:
        found = _files_called(path, project) if "." in path or path.isupper() or _FILE_LIKE.fullmatch(path) else []
        if found or _FILE_LIKE.fullmatch(path):
            files += found
            absent += [] if found or path.startswith("/") else [path.removeprefix("./")]
            request = re.sub(rf"(?<![\w./-]){re.escape(path)}(?![\w/-])", " ", request)
    words = _WORD.findall(request)
    names = [*filter(_CODE_LIKE.search, words), *_CALLED.findall(request), *(t for _, t in _QUOTED.findall(request))]
    plain = [word.lower() for word in words if word not in names]
    plain += ["version"] * bool(_VERSION.search(request))  # which is what code calls such a number
    files += [path for path in project if (tool := TOOL_SETTINGS.match(path)) and (tool[1] or tool[2]) in plain]
    return Mentions(list(dict.fromkeys(files)), absent, places, _first(names), _first(plain))


def manifests(request: str, project: Sequence[str]) -> list[str]:
    """The settings files of the package managers that a request names."""
    words = NAME.findall(request[:LONGEST_REQUEST].lower())
    return [path for path, tools in _MANIFESTS.items() if path in project and not tools.isdisjoint(words)]


def _files_called(name: str, project: Sequence[str]) -> list[str]:
    """A name may be the end of a file's path, a Python module, a README without its suffix, or a longer path."""
    name = name.removeprefix("./")
    if name in project:
        return [name]
    ends = (f"/{name.lower()}", f"/{name.lower().replace('.', '/')}.py")
    found = [path for path in project if f"/{path.lower()}".endswith(ends) or path.partition(".")[0] == name]
    return found or [path for path in project if name.startswith("/") and name.endswith(f"/{path}")][-1:]


def _first(terms: list[str]) -> list[str]:
    return list(dict.fromkeys(terms))[:MOST_TERMS]
