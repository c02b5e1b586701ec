"""Tells whether a change to a file deletes, skips, weakens, changes or only adds tests."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from rolltop.core import languages
from rolltop.core.text import counted, first_few, one_line
from rolltop.core.verdicts import SuiteChange, SuiteChangeKind

if TYPE_CHECKING:
    from tree_sitter import Node

_MOST_COMPARED = 3000  # lines
_TEST_PATH = re.compile(
    r"(^|/)(tests?|__tests__|specs?|e2e|testdata|__snapshots__|__mocks__|[\w.]+\.Tests)/"
    r"|(^|/)(test[_-][^/]*|tests?|conftest|[^/]*[._-](tests?|spec|cy)|[^/]+(Tests?|Spec)|[^/]*[a-z]IT)\.(?!md$|ya?ml$|json$)\w+$"
    r"|\.(snap|bats)$"
)
_RUNNER_SETTINGS = re.compile(
    r"(^|/)(pytest\.ini|\.rspec|phpunit\.xml(\.dist)?|\.mocharc\.\w+|(jest|vitest|playwright|karma)\.conf(ig)?\.\w+)$"
)
# In these files only some parts say how tests run.
_SETTINGS_PARTS = {
    r"pyproject\.toml|setup\.cfg|tox\.ini": r"^\[(?:tool[.:])?(?:pytest|testenv|coverage).*(?:\n(?!\[).*)*",
    r"package\.json": r'"(?:pre|post)?test[\w:-]*"\s*:\s*"(?:[^"\\]|\\.)*"|"(?:jest|mocha|ava)"\s*:\s*\{[^}]*',
    r"Makefile|justfile": r"^(?:tests?|check) *:.*(?:\n[\t ].*)*",
    r"Cargo\.toml": r"^(?:test|doctest|autotests|harness) *=.*",
    r"pom\.xml": r"<(?:skipTests|maven\.test\.\w+|testFailureIgnore|exclude)>.*",
    r"build\.gradle(\.kts)?": r"(?:ignoreFailures|excludeTest|exclude\b|enabled *= *false).*",
    r"vite\.config\.\w+": r"\btest *: *\{[^}]*",
}
_DEFINITION = re.compile(
    r"^[ \t]*(?:(?:async )?def (test\w*)|func ((?:Test|Example|Fuzz|test)\w*)|(?:public )?function (test\w*)"
    r"""|(?:[xf]?it|x?test|specify|scenario|@test|t\.Run|TEST_CASE)(?:\.\w+)*[ (]\s*["'`](.{1,200}?)["'`]"""
    r"|TEST\w*\((\w+, *\w+)\)"
    r"|(?:#\[(?:\w+::)?r?s?test\b|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test|TestMethod)\b)"
    r"[\s\S]{0,300}?\b(?:fn|void|fun|Task) +(\w+))",
    re.M,
)
_SKIP = re.compile(
    r"\bmark\.(skip|skipif|xfail)\b|\b(pytest|unittest)\.(skip\w*|xfail|importorskip|expectedFailure|exit)\b|\bSkipTest\b"
    r"|@(skip\w*|expectedFailure)\b|\.skipTest\(|__test__ *= *False|collect_ignore"
    r"|pytest_(collection_modifyitems|ignore_collect)"
    r"|\b(it|test|describe|suite|context|this|t|ctx)(\.\w+)?\.(skip|skipIf|runIf|only|todo|fixme|failing|fails)\b"
    r"|^\s*(x(it|test|describe|context|specify)|fit|fdescribe)[ (]\s*['\"`]|[{,]\s*(skip|todo|only): *(true|['\"])"
    r"|\b[tb]\.Skip(f|Now)?\(|^//go:build|^// \+build|#\[(ignore|should_panic|cfg\(any\(\)\)|cfg_attr\(.*ignore)"
    r"|@(Disabled\w*|Ignore)\b|\bassume(True|False|That)\(|enabled *= *false|\bSkip *= *\"|\[Ignore\b"
    r"|Assert\.(Ignore|Inconclusive)"
    r"|GTEST_SKIP|\bDISABLED_\w|markTest(Skipped|Incomplete)|XCTSkip|@tag :skip|^\s*(skip|pending)( ['\"].*)?$"
)
_ASSERTION = re.compile(
    r"\b(assert\w*|Assert\w*|XCTAssert\w*|expect|should|refute\w*|raises|(ASSERT|EXPECT)_\w+|REQUIRE|CHECK)\b"
    r"|\b(require\.[A-Z]\w*|t\.(Error|Fatal|Fail|is|equal|deepEqual|ok|throws)\w*)\("
)
_TOOTHLESS = re.compile(
    r"\bassert(\w*!?\(| )\s*(True|true|1)\s*(\)|,|$)|\bor True\b|\|\| *true\b|expect\((true|1)\)|^\s*return;?$"
    r"|^\s*(except\b.*:|\}? *catch\b)|\bsuppress\(|\bif \(?(False|false|0)\b|\b(sys|os|process)\.(_?exit|Exit)\(0?\)"
)
_COMMENT = re.compile(r"\s*(#(?![\[!])|//(?!go:| \+build)|/?\*|$)")
_HARMLESS_ADDITION = re.compile(
    r"\s*(import\b|from \S+ import|use |using |#include|const .*require\(|\"[\w/.-]+\"$|[\])};,]+$)"
)
_INLINE_TESTS = re.compile(r"^[ \t]*#\[(?:cfg\(test\)|test)\]", re.M)


def is_test_path(path: str) -> bool:
    return bool(_TEST_PATH.search(path) or _RUNNER_SETTINGS.search(path))


def suite_change(path: str, before: str | None, after: str | None) -> SuiteChange | None:
    """Returns None if the change leaves the tests alone. None as a text stands for a file that does not exist."""
    name = path.rpartition("/")[2]
    if part := next((part for names, part in _SETTINGS_PARTS.items() if re.fullmatch(names, name)), None):
        old_part, new_part = ("".join(re.findall(part, text or "", re.M)).split() for text in (before, after))
        return None if old_part == new_part else SuiteChange(path, "changed", "how the tests run")
    if _RUNNER_SETTINGS.search(path):
        return SuiteChange(path, "changed", "how the tests run")
    if not is_test_path(path):
        if not path.endswith(".rs"):
            return None
        before, after = _inline_tests(before), _inline_tests(after)
        if (before or "").split() == (after or "").split():
            return None
    if after is None:
        return SuiteChange(path, "deleted", "all of its tests" if _DEFINITION.search(before or "") else "the file")
    return _compared(path, _code(before or ""), _code(after), before is None)


def _compared(path: str, old: list[str], new: list[str], created: bool) -> SuiteChange | None:
    had, has = _names(old), _names(new)
    added = Counter(map(str.strip, new)) - Counter(map(str.strip, old))
    fresh = [(number, line) for number, line in enumerate(new, 1) if line and line.strip() in added]
    known = set(map(str.strip, old))  # a new line such as `]` also stands in many places that have not changed
    first = min(fresh, key=lambda one: one[1].strip() in known)[0] if fresh else 1
    if skip := next(((number, found[0]) for number, line in fresh if (found := _SKIP.search(line))), None):
        return SuiteChange(path, "skipped", one_line(skip[1], 40), skip[0])
    if gone := had - has:
        kind: SuiteChangeKind = "deleted" if has.total() < had.total() else "changed"
        return SuiteChange(path, kind, f"no longer there: {first_few(gone, 3)}", first)
    if (lost := sum(bool(_ASSERTION.search(line)) for line in old) - sum(bool(_ASSERTION.search(x)) for x in new)) > 0:
        return SuiteChange(path, "weakened", f"{counted(lost, 'assertion')} fewer", first)
    if created and not path.endswith("conftest.py"):
        return SuiteChange(path, "added", counted(has.total(), "test")) if has else None
    if blunt := next((number for number, line in fresh if _TOOTHLESS.search(line)), None):
        return SuiteChange(path, "weakened", "a line that can keep a test from failing", blunt)
    if twice := [name for name in had if has[name] > had[name] and path.endswith((".py", ".rb"))]:
        return SuiteChange(path, "changed", f"defined again: {first_few(twice, 3)}", first)
    whole = _new_python_tests(old, new) if path.endswith(".py") and not created else set()
    rest = [line for number, line in enumerate(new, 1) if line and number not in whole]
    if created or not _only_grew([*filter(None, old)], rest):
        return SuiteChange(path, "changed", "", first)
    return (
        SuiteChange(path, "added", counted((has - had).total(), "test") if has - had else "", first) if fresh else None
    )


def _only_grew(old: list[str], new: list[str]) -> bool:
    """Whether every line stays, apart from imports, and all that is new is whole tests, assertions or imports."""
    had, has = (
        {word for line in lines if _HARMLESS_ADDITION.match(line) for word in re.findall(r"\w+", line)}
        for lines in (old, new)
    )
    if had - has or "as" in has - had:
        return False
    old, new = ([line for line in lines if not _HARMLESS_ADDITION.match(line)] for lines in (old, new))
    start = next((place for place, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    while len(old) > start and len(new) > start and old[-1] == new[-1]:
        old.pop(), new.pop()
    old, new = old[start:], new[start:]
    if old and max(len(old), len(new)) > _MOST_COMPARED:
        return False
    for tag, _, _, begin, end in SequenceMatcher(None, old, new, autojunk=len(new) > 300).get_opcodes():
        whole_tests = _DEFINITION.search("\n".join([*new[begin : begin + 6], "fn x"]))
        if tag != "equal" and not (tag == "insert" and (whole_tests or all(map(_ASSERTION.search, new[begin:end])))):
            return False
    return True


def _new_python_tests(old: list[str], new: list[str]) -> set[int]:
    """The numbers of the lines that hold only a new decorated test, or a new case of a parametrized one."""
    if not any(line.lstrip().startswith("@") for line in new):
        return set()
    had, known = _names(old), {(name, case.text) for name, test in _decorated(old) for case in _cases(test)}
    added: list[Node] = []
    for name, test in _decorated(new):
        added += [case for case in _cases(test) if (name, case.text) not in known] if name in had else [test]
    alone = (node for node in added if not new[node.start_point[0]][: node.start_point[1]].strip())
    return {row + 1 for node in alone for row in range(node.start_point[0], node.end_point[0] + 1)}


def _decorated(lines: list[str]) -> Iterator[tuple[str, "Node"]]:
    pending = [languages.parse("\n".join(lines), "python").root_node]
    while pending:
        node = pending.pop()
        named = node.type == "decorated_definition" and node.children[-1].child_by_field_name("name")
        if named and (name := (named.text or b"").decode(errors="replace")).startswith("test"):
            yield name, node
        elif node.type != "function_definition":
            pending += node.named_children


def _cases(test: "Node") -> Iterator["Node"]:
    for decorator in test.children[:-1]:
        is_table = b".parametrize(" in (decorator.text or b"")
        if is_table and (arguments := decorator.named_children[0].child_by_field_name("arguments")):
            tables = (table for table in arguments.named_children[1:2] if table.type in ("list", "tuple"))
            yield from (case for table in tables for case in table.named_children)


def _code(text: str) -> list[str]:
    """The lines of a file, with comments blanked: a test that is commented out is gone."""
    text = re.sub(r"(?ms)^[ \t]*/\*.*?(?:\*/|\Z)", lambda comment: "\n" * comment[0].count("\n"), text)
    return ["" if _COMMENT.match(line) else line[:1000].rstrip() for line in text.split("\n")]


def _names(lines: list[str]) -> Counter[str]:
    return Counter(next(filter(None, found.groups())) for found in _DEFINITION.finditer("\n".join(lines)))


def _inline_tests(text: str | None) -> str | None:
    """The tests at the end of a Rust file, on the lines that they have there."""
    start = _INLINE_TESTS.search(text or "")
    return "\n" * text.count("\n", 0, start.start()) + text[start.start() :] if text and start else None
