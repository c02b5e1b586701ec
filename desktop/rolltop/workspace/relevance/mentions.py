"""What a request mentions: files, names from code, and other words. It may be in any language."""

import re
from collections.abc import Sequence

from rolltop.core.record import Record

LONGEST_REQUEST, MOST_TERMS = 4000, 24
_QUOTED = re.compile(r"""(?<!\w)(["'`])([^"'`\n]{2,80})\1(?!\w)""", re.ASCII)
_PATH = re.compile(r"[\w./-]*\w", re.ASCII)
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_À-ž]{2,}|[^\W\x00-\u024f]{4,}")
_CODE_LIKE = re.compile(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[A-Z]{5}")
_CALLED = re.compile(r"(\w{2,})\(", re.ASCII)
_FILE_LIKE = re.compile(
    r"(?!(Node|Vue|Next)\.js)[\w./-]*\w\.(py|[cm]?js|[jt]sx|ts|json|md|rst|txt|toml|ya?ml|ini|cfg|csv|html|css|sh|sql"
    r"|xml|go|rs|rb|java|c|h|cpp)|\.\w+ignore|Makefile|Dockerfile"
)
# Rare in code, so they would weigh the most. The words of other languages are not in code at all.
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """the and for that this with from what which where when how why who does are was has have should would could
        can you please our its into there them they not any all some now but also just only then than instead many much
        make change set add create write fix rename update tell show find use used uses using called named value file
        function project code library everywhere new currently here want need test tests fail fails failing pass bug""",
    )
)


class Mentions(Record, frozen=True):
    """`files` are in the project, and `absent` ones are not. `names` are as they were typed, `words` in lower case."""

    files: list[str]
    absent: list[str]
    names: list[str]
    words: list[str]


def mentions(request: str, project: Sequence[str]) -> Mentions:
    request = request[:LONGEST_REQUEST].replace("\\", "/")
    files, absent = [], []
    for path in list(dict.fromkeys(_PATH.findall(request)))[: MOST_TERMS * 10]:
        found = _files_called(path.removeprefix("./"), project) if "." in path or _FILE_LIKE.fullmatch(path) else []
        if found or _FILE_LIKE.fullmatch(path):
            files += found
            absent += [] if found else [path.removeprefix("./")]
            request = request.replace(path, " ")
    words = _WORD.findall(request)
    names = [*filter(_CODE_LIKE.search, words), *_CALLED.findall(request), *(t for _, t in _QUOTED.findall(request))]
    plain = [word.lower() for word in words if word not in names and word.lower() not in _FILLER]
    return Mentions(list(dict.fromkeys(files)), absent, _first(names), _first(plain))


def _files_called(name: str, project: Sequence[str]) -> list[str]:
    if name in project:
        return [name]
    ends = (f"/{name.lower()}", f"/{name.lower().replace('.', '/')}.py")
    return [path for path in project if f"/{path.lower()}".endswith(ends)]


def _first(terms: list[str]) -> list[str]:
    return list(dict.fromkeys(terms))[:MOST_TERMS]
