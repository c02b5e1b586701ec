"""Ranks a project's passages by how much they have to do with a request. Call it from a worker thread."""

import math
import re
from collections import Counter
from collections.abc import Iterator

from rolltop.workspace.relevance.mentions import TOOL_SETTINGS, Mentions
from rolltop.workspace.relevance.passages import COMMENT, QUOTES, Passage, is_test_passage, key_of, passages
from rolltop.workspace.relevance.project_text import ProjectText
from rolltop.workspace.relevance.suites import is_test

_MOST_BYTES = 800_000  # of the likeliest files, whose passages are then looked at
_STEM = 5
Scored = tuple[float, Passage]
_TOKEN = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_STRING = re.compile(r"""["']([^"']*)["']""")
_SETTING = re.compile(r"""([\w-]+)["']?(?:: \w+)? *[=:] *(?:-?\d|["'[]|[Tt]rue|[Ff]alse)""")
_WORK = re.compile(
    r"""["'+*/%|]|&(?!(mut )?self)|(?<!#)\[|\b\d|==| [<>-] """
    r"""|\b(if|for|while|match|[Tt]rue|[Ff]alse)\b|\.\w+\(|\.\w+ = """
)
# A package describes itself in the very words that requests about its code use.
_BLURB = re.compile(r'\s*"?(description|keywords|categories|homepage|documentation|repository)"? *[=:]')
_CLASS = re.compile(r"\bclass (\w+)")
_PROSE = re.compile(
    r"\.(md|markdown|rst|txt|html|d\.ts|pyi)$|(^|/)((docs?|examples?|demos?|perf|bench(marks?|es)?)[/.]|\.\w+/)"
    rf"|{TOOL_SETTINGS.pattern}",
    re.IGNORECASE,
)
# Code seldom has these words, so they would count as rare ones. In other languages, few of them match any code.
FILLER = frozenset(
    _TOKEN.findall(
        "the and for that this with when what whats which where how why does should would can could need want make add"
        " change fix get getting set use used too also just still like looks instead please pls but not are was has"
        " have its there then them from into some someone something function method file code now only never any all"
        " actually again back"
    )
)
_RECORDS = re.compile(
    r"(^|/)((licen[cs]e|copying|notice|authors|change(s|log)|history|news|pkg-info)([.-](md|rst|txt|mit|apache))?$"
    r"|(locales?|i18n|l10n|translations?|dist|vendor|[^/]*\.egg-info)/)|\.(pot?|lock|map|svg|min\.js)$|-lock\.",
    re.IGNORECASE,
)


def is_record(path: str) -> bool:
    """Whether a file is a licence, a changelog, a translation or generated: it has the code's words, and no code."""
    return bool(_RECORDS.search(path))


def is_prose(path: str) -> bool:
    """Whether a file only tells of the code, as a manual, an example, declarations or a linter's settings do."""
    return bool(_PROSE.search(path))


def rank(project: ProjectText, said: Mentions) -> list[tuple[float, Passage]]:
    """Best first: what has something in common with the request, is in a file that it names, or is used by the best."""
    terms = _Terms(said)
    found = [
        (passage, terms.strengths(passage, project.lines(path)))
        for path in _likely_files(project, said)
        for passage in passages(path, project.lines(path))
    ]
    counts = Counter(term for _, strengths in found for term in strengths)
    weights = {term: math.log(1 + len(found) / (count + 3)) for term, count in counts.items()}
    weights |= {term: weights[term] / 5 for term in FILLER.intersection(weights)}
    scored = []
    for passage, strengths in found:
        score = sum(weights[term] * strength * (1 + (term in said.names)) for term, strength in strengths.items())
        score += 3 * (passage.name.lower() in {*said.words} - FILLER)
        score += 4 * (passage.name in said.names)
        score += 3 * any(owner in said.words for owner in _CLASS.findall(_outer_text(project, passage)))
        is_pointed_at = any(path == passage.path and line in passage.span for path, line in said.places)
        tests = is_test_passage(passage, project.lines(passage.path))
        score = score * (0.35 if tests and not is_test(passage.path) else 1) + 12 * (is_pointed_at and not tests)
        score = (score + (passage.path in said.files)) / (1 + len(passage.lines) / 120)
        scored.append((score * _worth(passage.path, said), passage))
    return sorted((pair for pair in _with_what_they_use(project, scored, said) if pair[0]), key=lambda pair: -pair[0])


def names_nothing(project: ProjectText, said: Mentions) -> bool:
    """Whether a request gives no file, name or word by which to find a place in the project."""
    words = [word[:_STEM] for word in said.words if word not in FILLER and not word.isdigit()]
    return not (said.files or said.absent or said.names or any(map(project.holding, words)))


def focus(project: ProjectText, said: Mentions, passage: Passage) -> int:
    """The line of a passage that a traceback points at, or else the one that has most in common with the request."""
    terms, lines = _Terms(said), project.lines(passage.path)
    found = {n: terms.found(lines[n][:400]) - FILLER for n in passage.lines}
    counts = Counter(term for there in found.values() for term in there)

    def score(n: int) -> float:
        share = sum((1 + 2 * (term in said.names)) / counts[term] for term in found[n])
        return share / (1 + lines[n].lstrip().startswith(COMMENT)) + 99 * ((passage.path, n) in said.places)

    return max(passage.lines, key=score)


def value_lines(project: ProjectText, said: Mentions, passage: Passage) -> list[int]:
    """The lines of code that have a phrase which the request quotes, or set something that it names to a value."""
    terms, lines = _Terms(said), project.lines(passage.path)
    code = {n: lines[n][:400] for n in passage.lines if not lines[n].lstrip().startswith(COMMENT)}
    vague = FILLER | {"version"}  # It may be that of a dependency.
    quoting = [n for n, line in code.items() if any(" " in name and name in line for name in said.names)]
    matches = {n: len(terms.found(" ".join(_SETTING.findall(line))) - vague) for n, line in code.items()}
    return quoting or [n for n, count in matches.items() if count and count == max(matches.values())]


def _with_what_they_use(project: ProjectText, scored: list[Scored], said: Mentions) -> Iterator[Scored]:
    """The best passages pass a share of their score on to the definitions that they name."""
    best = sorted(scored, key=lambda pair: -pair[0])[:3]
    code = [
        [line for n in one.lines if not (line := project.lines(one.path)[n].lstrip()).startswith(COMMENT)]
        for _, one in best
    ]
    used = [set(_TOKEN.findall(" ".join(lines))) - {one.name} for (_, one), lines in zip(best, code, strict=True)]
    homes = Counter(one.name for _, one in scored)
    for score, one in scored:
        shares = (top for (top, _), names in zip(best, used, strict=True) if one.name in names)
        share = max(shares, default=0) * 0.4 * min(_worth(one.path, said), 1) / homes[one.name]
        yield max(score, min(score + share, best[0][0] * 0.95)) * (0.6 if is_bare(project, one) else 1), one


def is_bare(project: ProjectText, passage: Passage) -> bool:
    """Whether code has no value and no logic of its own, as a declaration, a getter or another name for something."""
    code = [
        line
        for n in passage.lines
        if not (line := project.lines(passage.path)[n].strip()).startswith((*COMMENT, '"""'))
    ]
    return not any(_WORK.search(line) for line in code)


def _outer_text(project: ProjectText, passage: Passage) -> str:
    return " ".join(project.lines(passage.path)[n] for n in passage.outer).lower()


def _worth(path: str, said: Mentions) -> float:
    if path in said.files:
        return 0.5 if is_test(path) and said.places else 4
    return 0.1 if is_record(path) else 0.35 if is_test(path) or is_prose(path) else 0.97 ** path.count("/")


def _likely_files(project: ProjectText, said: Mentions) -> Iterator[str]:
    likely = Counter[str](dict.fromkeys(said.files, 1000))
    for term in (*said.names, *(word[:_STEM] for word in said.words)):
        files = project.holding(term)
        likely.update(dict.fromkeys(files, 1 + round(10 * math.log((len(project.files) + 1) / (len(files) + 1)))))
    left = _MOST_BYTES
    for path in sorted(project.lowered, key=lambda path: -(1 + likely[path]) * _worth(path, said)):
        if left > 0:
            yield path
            left -= len(project.lowered[path])


class _Terms:
    """A word matches its other forms and its abbreviations, as `maximum` does in MAX_SIZE. A name matches itself."""

    def __init__(self, said: Mentions) -> None:
        self._phrases = [name for name in said.names if not _TOKEN.fullmatch(name)]
        self._names = {name.lower(): name for name in said.names}
        self._words = {*said.words, *(p.lower() for name in said.names for p in _PART.findall(name) if len(p) > 2)}
        self._known: dict[str, frozenset[str]] = {}

    def strengths(self, passage: Passage, lines: list[str]) -> dict[str, float]:
        """A term counts most in the passage's name, then in a setting's, in code, in comments and around it."""
        strengths = dict.fromkeys(self.found(" ".join([passage.path, *(lines[n] for n in passage.outer)])), 0.6)
        in_docstring, is_manifest = False, passage.path.endswith((".toml", "package.json"))
        for n in passage.span:
            is_comment = in_docstring or QUOTES.search(lines[n]) or lines[n].lstrip().startswith(COMMENT)
            in_docstring ^= len(QUOTES.findall(lines[n])) == 1 and (passage.name != "" or not passage.span.start)
            line = blurb[0] if (blurb := _BLURB.match(lines[n])) and is_manifest else lines[n][:400]
            keys = self.found(" ".join([key_of(line), *_STRING.findall(line)]))
            settings = self.found(" ".join(_SETTING.findall(line)))
            for term in self.found(line):
                strength = 0.4 if is_comment else 2.2 if term in settings else 1.5 if term in keys else 1
                strengths[term] = max(strengths.get(term, 0), strength)
        parts = _PART.findall(passage.name)
        share = sum(bool(self.found(part)) for part in parts) / max(len(parts), 1)
        return strengths | dict.fromkeys(
            self.found(passage.name), 1.4 + 1.2 * share + 0.8 * (share == 1 and len(parts) > 1)
        )

    def found(self, text: str) -> set[str]:
        found = {phrase for phrase in self._phrases if phrase in text}
        for token in _TOKEN.findall(text):
            if token not in self._known:
                self._known[token] = frozenset(self._matching(token))
            found |= self._known[token]
        return found

    def _matching(self, token: str) -> Iterator[str]:
        if token.lower() in self._names:
            yield self._names[token.lower()]
        for part in map(str.lower, _PART.findall(token)):
            yield from (word for word in self._words if _alike(word, part))


def _alike(word: str, part: str) -> bool:
    if word.isdigit():
        return word == part
    shortened = len(part) > 2 and word.startswith(part)
    inside = len(word) > 3 and (part.startswith(word.removesuffix("s")) or part.endswith(word))
    return shortened or inside or word[:_STEM] == part[:_STEM] or part in (f"{word}s", f"{word[:-1]}ies")
