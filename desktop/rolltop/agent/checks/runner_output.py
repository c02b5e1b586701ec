"""Reads the counts of passed, failed and skipped tests from the output of a test runner."""

import re
from collections import Counter

from rolltop.core.record import Record
from rolltop.core.text import counted, on_screen

_READ = 200_000  # characters from the end
_COUNT = re.compile(r"(\d{1,9}) ([a-z]+)")
_NAMED_COUNT = re.compile(r"([A-Za-z][a-z ]{0,20})[=: ] *(\d{1,9})")
_MEANINGS = {
    word: meaning
    for meaning, words in {
        "passed": "passed passing pass",
        "failed": "failed failing fail failure failures error errors cancelled",
        "skipped": "skipped pending ignored todo skip skips excluded incomplete",
        "xfailed": "xfailed",
        "xpassed": "xpassed",
        "left_out": "deselected filtered",
        "total": "total test tests example examples runs run",
    }.items()
    for word in words.split()
}
# The lines that sum up a run, and whether a number comes before its name. One such line holds the whole result.
_FINAL = (
    (r"^=* ?((?:\d+ [a-z ]+, )*\d+ [a-z ]+|no tests ran) in [\d.]+ ?s(?:econds)?(?: \([\d:]+\))? ?=*$", _COUNT),
    (r"^(Ran \d+ tests?) in [\d.]+s\n+(?:OK|FAILED|NO TESTS RAN)(.*)", None),
    (r"^ *Test (?:Suites:|Files) +(\d+ failed)?.*\n *Tests:? +(.*(?:\n *Errors +.*)?)", _COUNT),
    (r"^([#ℹ] pass +\d+\n?(?:[#ℹ] (?:fail|cancelled|skip|skipped|todo) +\d+\n?)*)", _NAMED_COUNT),
    (r"^ *(\d+ pass\n(?: *\d+ .*\n){1,7})Ran \d+ tests? across", _COUNT),
    (r"^ *(\d+ passing) \(\w+\)\n((?: *\d+ (?:pending|failing)\n?)*)", _COUNT),
    (r"^(?:\d+ doctests?, )?(\d+ (?:examples?|tests?|runs), (?:\d+ assertions, )?\d+ failures?.*)", _COUNT),
    (r"^(?:\[\w+\] )?Tests (run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+)$", _NAMED_COUNT),
    (r"^(?:OK \((\d+ tests?), \d+ assertions?\))", _COUNT),
    (r"^(Tests: \d+, Assertions: .*)", _NAMED_COUNT),
    (r"^ *Summary \[.*\] \d+ tests? run: (.*)", _COUNT),
    (r"^\d+% tests passed, (\d+) tests( failed) out of (\d+)", None),
)
# These come once for each package or program, so the output may lack some of them.
_PARTS = (
    (r"^test result: \w+\. (.*)", _COUNT),
    (r"^(?:Passed|Failed)! +- (Failed:.*)", _NAMED_COUNT),
)
_GO = re.compile(r"^(ok  |FAIL|\?   )\t\S+(.*)", re.M)
_NOTHING = re.compile(
    r"^(No tests? (files )?(found|were found|to run|executed)|\[INFO\] (No tests to|Tests are sk))", re.M
)


class Tally(Record, frozen=True):
    """`summaries` counts the lines that each hold the whole result of a run. Go's tally counts `packages`."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0
    left_out: int = 0
    summaries: int = 0
    packages: bool = False
    xfailed: int = 0
    xpassed: int = 0

    def __str__(self) -> str:
        counts = {"failed": self.failed, "passed": self.passed, "skipped": self.skipped}
        counts |= {"xfailed": self.xfailed, "xpassed": self.xpassed}
        said = [
            f"{counted(count, 'package') if self.packages else f'{count:,}'} {word}"
            for word, count in counts.items()
            if count
        ]
        return ", ".join(said) or "no tests ran"


def tally_of(output: str, runs: int = 1) -> Tally | None:
    """Adds up the last `runs` summaries, since tests may print those of other runs. None means that there is none."""
    text = re.sub(r" {9,}", " ", "\n".join(line[:500] for line in on_screen(output[-_READ:]).split("\n")))
    final = sorted(_summaries(text, _FINAL), key=lambda found: found[0])[-runs:]
    counts = sum((found for _, found in final + _summaries(text, _PARTS)), Counter[str]())
    packages = _GO.findall(text)
    counts["failed"] += sum(word == "FAIL" for word, _ in packages)
    counts["passed"] += sum(word == "ok  " and "[no test" not in rest for word, rest in packages)
    if not (final or packages or counts.total() or "test result: " in text or _NOTHING.search(text)):
        return None
    usual = counts["passed"], counts["failed"], counts["skipped"], counts["left_out"]
    return Tally(*usual, len(final), bool(packages), counts["xfailed"], counts["xpassed"])


def _summaries(text: str, forms: tuple[tuple[str, re.Pattern[str] | None], ...]) -> list[tuple[int, Counter[str]]]:
    return [(found.end(), _counts(found, form)) for line, form in forms for found in re.finditer(line, text, re.M)]


def _counts(found: re.Match[str], form: re.Pattern[str] | None) -> Counter[str]:
    line, counts = " ".join(filter(None, found.groups())), Counter[str]()
    if re.match(r" *Test [SF]", found[0]) and "failed" in found[2]:  # failed files count only if no test in them ran
        line = found[2]
    if "% tests" in found[0]:
        return Counter(failed=int(found[1]), passed=int(found[3]) - int(found[1]))
    pairs = [(name, number) for number, name in _COUNT.findall(line)] if form is not _NAMED_COUNT else []
    pairs += _NAMED_COUNT.findall(line.replace("expected failures", "skipped")) if form is not _COUNT else []
    for name, number in pairs:
        counts[_MEANINGS.get(name.strip().lower(), "")] += int(number)
    counts["failed"] = counts["failed"] or int("\nFAILED" in found[0])
    if form is not _COUNT or "Tests" not in found[0]:  # these give a total, and leave the passed ones to be worked out
        counts["passed"] = counts["passed"] or max(0, counts["total"] - counts["failed"] - counts["skipped"])
    return counts
