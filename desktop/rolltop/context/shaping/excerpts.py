"""Shortens output by choosing whole lines. Each comes with the headings above it, and each gap is marked."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, pairwise, zip_longest

WIDEST_LINE = 400
SHORTEST_POINT = 100  # characters
GAP_SIZE = 18  # characters of the mark for a gap
CONTEXT_BEFORE, CONTEXT_AFTER = 6, 8  # lines around a failure
SECTION, FILE, HEADING = -3, -2, -1  # levels above those of indentation
LINES_A_WORD = 20  # in a text that only recombines a few words
MANY_FAILURES, FAILURES_A_WORD = 100, 4  # the same for patterns of failure, as from trying all combinations
FEW = 3  # lines of one pattern are not yet repetition
_NO_DIGITS = str.maketrans("", "", "0123456789")
# These read a line's pattern, which is the line without its digits.
_FAILURE = re.compile(
    r"(?i:\b(?:errors?|fail(?:s|ed|ures?|ing)?|fatal|critical|panic(?:ked)?|exception|traceback|assert(?:ion)?|denied"
    r"|expected|received|undefined|cannot|not found|no such|timed out|segmentation|killed|aborted)\b)"
    r"|\w(?:Error|Exception)\b|^E  |^not ok|^\s*[●✗✘✕×❯]|ERR!|^\S+\.\w+(?:::: |: |:: |\(,\))"
)
_CAUSE = re.compile(r"^E  |^[\w.]*(?:Error|Exception)\b|^\W*(?:error|fatal|panic)(?:\[\w*\])?:| panicked at ")
# pytest prints each failing test's source, so that failures with one cause have few lines in common.
_CASE, _VERDICT = re.compile(r"([_=])\1{2,} \S.* \1{3,}$"), re.compile(r"E  |\S+:\d+: \w+$")
_REPEATS = ". Left out in all: {} failures with the error and line of an earlier one"
_WARNING = re.compile(r"warn(?:ing)?\b|deprecat", re.IGNORECASE)
_PASSING = re.compile(
    r"^(?:\S+[ :][\w:-]+:|\[[^\]]+\]|\S+ +\|)\s+(?:[✓✔√]|--- PASS|\(pass\))"  # after the name of its package
    r"|^\s*(?:[✓✔√]|ok\b|PASS\b|--- PASS|=== RUN|\(pass\)|(?:Compiling|Download(?:ing|ed)|Collecting) )"
    r"|\bPASSED\b|\.\.\. ok$"
)
_LOGGED = re.compile(r"\W?(?:[-/T ]*::|.{0,40}\b(?:INFO|DEBUG|TRACE|WARN(?:ING)?)\b)")  # a time, or a level
_SUMMARY = re.compile(r"^\W*(?:Tests?|Test Files|Test Suites|test result|Ran|Found|Total)\b|(?:^| ) pass(?:ed|ing)?\b")
_TAP_COUNT = re.compile(r"^[#ℹ] (?:pass|fail) +$")  # other lines follow these
_SECTION = re.compile(r"diff --git |==> .* <==$|\*\*\* \w+ File: |(?:\.|\S*/\S*):$")
_PATH = re.compile(r"(?!-)(?:[A-Z]:)?[\w@~-]*[./\\][\w@./\\-]*\w$")
_MATCH = re.compile(r"\d+(?::|-(?!\d\d-))|--$")  # a line of a search, under its file's name
_FOUND = re.compile(r"(\S{1,300}?:)??\d+:")
_POINT = re.compile(r"(?:\*\*)?\d+[.)] |\*\*\w")
_LABEL = re.compile(r"\*\*[^*]+(?::\*\*|\*\*:)\s*")
_BULLET = re.compile(r"[-*•] ")
_COMMIT = re.compile(r"^commit [a-f]*(?: |$)")
_HEADING = re.compile(r"@@|([_=-])\1{2,} .* \1{3,}$|#+ \S|commit [a-f]*$")


class Excerpt:
    """Collects lines of a text, the most wanted first, until it holds `most` characters.

    Of a command's output, it never takes a failure that only repeats an earlier one.
    """

    def __init__(self, text: str, most: int, width: int = WIDEST_LINE, is_output: bool = True) -> None:
        self.lines = text.removesuffix("\n").split("\n")
        self.patterns = [line[:WIDEST_LINE] for line in text.removesuffix("\n").translate(_NO_DIGITS).split("\n")]
        self._repeats = _repeated_cases(self.lines) if is_output and "\nE  " in text else []
        self._repeated = {number for case in self._repeats for number in case}
        self.left = most - GAP_SIZE - len(_REPEATS) * bool(self._repeats)
        self._width = min(max(width, most // len(self.lines)), most // 2)  # JSON may be all on one line
        self._kept: set[int] = set()

    def take(self, numbers: Iterable[int], most: float = float("inf")) -> None:
        """Adds these lines, counted from 0, and stops at the first for which `most` characters do not suffice."""
        for number in numbers:
            if number in self._repeated:
                continue
            wanted = []
            while number >= 0 and number not in self._kept:
                wanted.append(number)
                number = self._parents[number]
            size = sum(min(len(self.lines[n]), self._width) + 2 + GAP_SIZE * (n - 1 not in self._kept) for n in wanted)
            if size > min(most, self.left):
                return
            most, self.left = most - size, self.left - size
            self._kept.update(wanted)

    def narrow(self, width: int) -> None:
        """Cuts every line at `width` characters at most. Call it before any is taken."""
        self._width = min(self._width, width)

    def text(self, counted: bool = True) -> str:
        """The lines that were taken. Each gap is marked, and if `counted` with the number of its lines."""
        out, done = [], 0
        repeats = _REPEATS.format(len(self._repeats)) * bool(self._repeats)
        for number in (*sorted(self._kept), len(self.lines)):
            gap = number - done
            if gap and repeats and number > self._repeats[0].start:
                out.append(f"[… {gap} lines{repeats}]")
                repeats = ""
            elif gap > FEW or sum(len(line) + 1 for line in self.lines[done:number]) > GAP_SIZE:
                out.append(f"[… {gap} line{'s' * (gap > 1)}]" if counted else "…")
            else:
                out += self.lines[done:number]
            out += (line[: self._width] + "…" * (len(line) > self._width) for line in self.lines[number : number + 1])
            done = number + 1
        return "\n".join(out)

    def head(self, count: int | None = None) -> range:
        return range(len(self.lines))[:count]

    def tail(self, count: int | None = None) -> range:
        return range(len(self.lines))[::-1][:count]

    def matching(self, expression: re.Pattern[str]) -> list[int]:
        """The lines in whose pattern the expression is found."""
        return sorted(n for pattern, ns in self._by_pattern.items() if expression.search(pattern) for n in ns)

    def files(self) -> list[int]:
        """The lines that name the file to which the next ones belong."""
        return [number for number, level in enumerate(self._levels) if level <= FILE]

    def first_matches(self) -> list[int]:
        """Of a search, the first match in each file."""
        first: dict[tuple[int, str], int] = {}
        for number, line in enumerate(self.lines):
            if found := _FOUND.match(line):
                first.setdefault((self._parents[number], found[1] or ""), number)
        return list(first.values())

    def summary(self) -> list[int]:
        """The last lines, and those in which a test runner sums up."""
        return [*self.matching(_TAP_COUNT)[-2:], *self.tail(3), *self.matching(_SUMMARY)[:-5:-1]]

    @cached_property
    def failures(self) -> list[int]:
        """The first line of each pattern that tells of a failure, those that give a cause first."""
        return sorted((numbers[0] for numbers in self._failures), key=lambda n: not _CAUSE.search(self.patterns[n]))

    def variants(self) -> Iterator[int]:
        """The failures that differ from an earlier one only in their numbers, one of each pattern in turn."""
        distinct = (sorted({self.lines[n]: n for n in reversed(ns)}.values()) for ns in self._failures if len(ns) > 1)
        return (number for number in chain.from_iterable(zip_longest(*distinct)) if number is not None)

    def around_failures(self) -> Iterator[int]:
        for number in self.failures:
            near = range(max(0, number - CONTEXT_BEFORE), min(len(self.lines), number + CONTEXT_AFTER + 1))
            yield from (n for n in near if not _PASSING.search(self.patterns[n]))

    def warnings(self) -> list[int]:
        found = ((pattern, numbers) for pattern, numbers in self._by_pattern.items() if _WARNING.search(pattern))
        return [numbers[0] for pattern, numbers in found if not _PASSING.search(pattern)]

    def unrepeated(self) -> list[int]:
        """All lines but passing tests and the repetitions of a pattern."""
        kinds = (numbers for pattern, numbers in self._by_pattern.items() if not _PASSING.search(pattern))
        return sorted(n for numbers in kinds for n in (numbers if len(numbers) <= FEW else numbers[:1]))

    def new_words(self) -> list[int]:
        """Of a text that only recombines a few words, the line where each first stands. Of any other, nothing."""
        return self._first_uses(self._by_pattern.values(), len(self.lines) // LINES_A_WORD)

    def _first_uses(self, groups: Iterable[list[int]], most_words: int) -> list[int]:
        """The lines in which each word of these patterns first stands, or none if there are more than `most_words`."""
        first: dict[str, int] = {}
        for numbers in groups:
            for word in self.patterns[numbers[0]].split():
                first.setdefault(word, numbers[0])
            if len(first) > most_words:
                return []
        return sorted(set(first.values()))

    def folders(self) -> list[int]:
        """Of a listing, the first entry of each folder, the outer folders first."""
        first: dict[tuple[str, int], int] = {}
        for number, line in enumerate(self.lines):
            first.setdefault((line.replace("\\", "/").rpartition("/")[0], self._parents[number]), number)
        return sorted(first.values(), key=lambda n: (self.lines[n].count("/"), self._levels[n]))

    @property
    def is_repetitive(self) -> bool:
        """Whether most of the text is a log, passing tests, or lines that differ only in their numbers."""
        return self.is_log or sum(len(self.lines[n]) for n in self.unrepeated()) * 2 < sum(map(len, self.lines))

    @cached_property
    def is_log(self) -> bool:
        sample = self.patterns[:: len(self.patterns) // 100 + 1]
        return sum(bool(_LOGGED.match(pattern)) for pattern in sample) * 2 > len(sample)

    @cached_property
    def _by_pattern(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, pattern in enumerate(self.patterns):
            if number not in self._repeated and not self._names_passing_test(number):
                numbers[pattern].append(number)
        return numbers

    def _names_passing_test(self, number: int) -> bool:
        """TAP puts a test's name, which may well speak of errors, on a line above its results."""
        return self.lines[number].startswith("# ") and "".join(self.lines[number + 1 : number + 2]).startswith("ok ")

    @cached_property
    def _failures(self) -> list[list[int]]:
        """The lines of each pattern of failure. Of many that recombine a few words, those that bring a new one."""
        found = ((pattern, numbers) for pattern, numbers in self._by_pattern.items() if _FAILURE.search(pattern))
        groups = [numbers for pattern, numbers in found if not _PASSING.search(pattern)]
        telling = set(self._first_uses(groups, len(groups) // FAILURES_A_WORD if len(groups) > MANY_FAILURES else 0))
        return [numbers for numbers in groups if numbers[0] in telling] or groups

    @cached_property
    def _levels(self) -> list[int]:
        levels = {pattern: _level(pattern) for pattern in set(self.patterns)}
        matches = [bool(_MATCH.match(line)) for line in self.lines]
        # Without its digits, "12 passed" seems indented, and would only be taken with the line above it.
        own = (
            0 if levels[pattern] == 1 and line[0].isdigit() else levels[pattern]
            for line, pattern in zip(self.lines, self.patterns, strict=True)
        )
        return [
            0 if is_match else min(FILE, level) if before_match and pattern else level
            for pattern, level, is_match, before_match in zip(
                self.patterns, own, matches, [*matches[1:], False], strict=True
            )
        ]

    @cached_property
    def _parents(self) -> list[int]:
        """For each line, the nearest one above it at an outer level, or -1."""
        parents: list[int] = []
        above: list[int] = []
        levels, in_hunk = self._levels, False
        for number, level in enumerate(levels):
            while above and levels[above[-1]] >= level:
                above.pop()
            parents.append(above[-1] if above else -1)
            in_hunk = self.lines[number].startswith("@@") if level < 0 else in_hunk
            if level < 0 or not in_hunk:  # in a hunk, a line's sign hides its indentation
                above.append(number)
        return parents


def _repeated_cases(lines: list[str]) -> list[range]:
    """The lines of each failing test whose error, and the place where that was raised, an earlier one has shown."""
    seen: set[tuple[str, ...]] = set()
    cases = []
    for start, end in pairwise(n for n, line in enumerate(lines) if _CASE.match(line[:WIDEST_LINE])):
        verdict = tuple(line for line in lines[start:end] if _VERDICT.match(line[:WIDEST_LINE]))
        if verdict in seen and not verdict[-1].startswith("E  "):
            cases.append(range(start, end))
        elif verdict:
            seen.add(verdict)
    return cases


def _level(pattern: str) -> int:
    if not pattern.strip():
        return WIDEST_LINE
    for level, expression in ((SECTION, _SECTION), (FILE, _PATH), (HEADING, _HEADING)):
        if expression.match(pattern):
            return level
    return len(pattern) - len(pattern.lstrip(" \t\xa0│├└─"))


def essentials(excerpt: Excerpt, failed: bool, listing: bool = False, is_check: bool = False) -> Excerpt:
    """Takes what matters of bulk output: its summary, every distinct failure, its ends and its structure.

    Of a test run or a build that passed, little but the summary and the warnings is of use.
    """
    detail = 600 if is_check and not failed else 2000
    excerpt.take([*excerpt.summary(), *excerpt.head(2)], excerpt.left // 3)
    if listing:
        excerpt.take(excerpt.folders(), 4000)
    else:
        excerpt.take(excerpt.failures)
        excerpt.take(excerpt.around_failures(), excerpt.left // 2 if failed else detail)
        excerpt.take(excerpt.variants(), min(8000, excerpt.left // 2))
        excerpt.take(excerpt.warnings(), 1500)
        excerpt.take(excerpt.unrepeated(), excerpt.left if failed and not excerpt.is_log else detail)
    excerpt.take(excerpt.head(), min(800, detail // 2))
    excerpt.take(excerpt.tail(), 600)
    return excerpt


def beginning(text: str, most: int) -> Excerpt:
    """Takes as much of the start as fits, with the last lines and the names of the files that follow."""
    excerpt = Excerpt(text, most, width=most, is_output=False)
    excerpt.take(excerpt.tail(3), most // 8)
    excerpt.take(reversed(excerpt.files()), most // 6)
    excerpt.take(excerpt.head())
    return excerpt


def smallest_files(diff: str, most: int) -> Excerpt:
    """Takes the whole diffs of as many files as fit, so that a moved or generated file does not crowd out the rest.

    Of several commits it takes the first ones, since a file's diff says little apart from its commit.
    """
    excerpt = Excerpt(diff, most, width=most, is_output=False)
    starts = [number for number, line in enumerate(excerpt.lines) if line.startswith("diff --git ")]
    names = {excerpt.lines[number] for number in starts}
    if len(names) < max(2, len(starts)) or len(excerpt.matching(_COMMIT)) > 1:
        return beginning(diff, most)
    files = [range(start, end) for start, end in pairwise([*starts, len(excerpt.lines)])]
    excerpt.take(excerpt.tail(3), most // 8)
    excerpt.take(reversed(starts), most // 6)
    excerpt.take(excerpt.head(starts[0]), most // 4)
    excerpt.take(chain.from_iterable(sorted(files, key=lambda file: sum(len(excerpt.lines[n]) for n in file))))
    return excerpt


def main_points(text: str, most: int) -> Excerpt:
    """Takes from all over a report or an answer: its ends, its headings, and how each point and paragraph opens."""
    excerpt = Excerpt(text, most, is_output=False)
    prose, in_code = {}, False
    for number, line in enumerate(excerpt.lines):
        if line.lstrip().startswith("```"):
            in_code = not in_code
        elif not in_code and any(map(str.isalnum, line)):
            prose[number] = line
    headings = [n for n, line in prose.items() if line.startswith("#")]
    points = [n for n, line in prose.items() if _POINT.match(line)]
    openings = [after for before, after in pairwise(prose) if prose[before].startswith("#")]
    paragraphs = [n for n in prose if n - 1 not in prose]
    # Where even the first lines of its points are too many, each is cut short rather than the later ones lost.
    excerpt.narrow(max(SHORTEST_POINT, most // (len(headings or points) + 3) - GAP_SIZE))
    excerpt.take(list(prose)[:1] + list(prose)[-1:], most // 3)
    excerpt.take(headings)
    # Conclusions come last, so each kind is taken from both ends.
    for numbers in (openings, points, paragraphs, [n for n, line in prose.items() if _BULLET.match(line)]):
        for n in chain.from_iterable(zip(reversed(numbers), numbers, strict=True)):
            if not _LABEL.fullmatch(prose[n]):
                excerpt.take([n])
            elif n + 1 in prose:  # a label says nothing without the line under it
                excerpt.take([n + 1, n])
    excerpt.take(prose)
    return excerpt


def shortened(excerpt: Excerpt, id: int) -> str:
    """The excerpt of entry `id`, under a line that says how to get the rest."""
    return f"[Shortened; recall id={id} has it all.]\n{excerpt.text()}"
