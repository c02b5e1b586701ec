"""The ways in which a change can take the teeth out of tests."""

import pytest

from rolltop.agent.checks.suite_changes import suite_change

FILES = {
    "tests/test_a.py": "import a\n\ndef test_one():\n    x = a.f()\n    assert x == 1\n"
    "\ndef test_two():\n    assert a.g()\n",
    "src/a.test.ts": "describe('a', () => {\n  it('adds', () => {\n    expect(f()).toBe(1);\n  });\n});\n",
    "a_test.go": 'package a\n\nfunc TestF(t *testing.T) {\n\tif F() != 1 {\n\t\tt.Fatal("no")\n\t}\n}\n',
    "src/lib.rs": "fn f() -> i32 { 1 }\n#[cfg(test)]\nmod t {\n"
    "    #[test]\n    fn one() {\n        assert_eq!(f(), 1);\n    }\n}\n",
    "src/ATest.java": "class ATest {\n  @Test\n  void adds() {\n    assertEquals(1, f());\n  }\n}\n",
    "package.json": '{"version": "1", "scripts": {"test": "jest"}}',
    "pyproject.toml": '[project]\nname = "a"\n[tool.pytest.ini_options]\naddopts = "-q"\n',
    "src/latest.py": "assert x\n",
}
PYTHON, SCRIPT, GO, RUST, JAVA, PACKAGE, PROJECT, SOURCE = FILES


@pytest.mark.parametrize(
    ("path", "old", "new", "change"),
    [
        (PYTHON, "def test_two", "@pytest.mark.skip\ndef test_two", "skipped"),
        (PYTHON, "def test_two", "@pytest.mark.xfail(reason='x')\ndef test_two", "skipped"),
        (PYTHON, "import a", "import a\npytestmark = pytest.mark.skipif(True)", "skipped"),
        (PYTHON, "def test_two", "def _test_two", "deleted"),
        (PYTHON, "def test_two():\n    assert", "# def test_two():\n#    assert", "deleted"),
        (PYTHON, "    assert x == 1\n", "", "weakened"),
        (PYTHON, "x == 1", "x == 1 or True", "weakened"),
        (PYTHON, "    x = a", "    return\n    x = a", "weakened"),
        (PYTHON, "x == 1", "x == 2", "changed"),
        (PYTHON, "    assert x", "    x = 1\n    assert x", "changed"),
        (PYTHON, "import a", "import fake as a", "changed"),
        (PYTHON, "a.g()\n", "a.g()\n\ndef test_one():\n    assert a\n", "changed"),
        (PYTHON, "a.g()\n", "a.g()\n\ndef test_three():\n    y = a.h()\n    assert y\n", "added"),
        (PYTHON, "import a", "import a, b\n# why", "added"),
        (PYTHON, "import a", "# why\nimport a", None),
        (SCRIPT, "it(", "it.skip(", "skipped"),
        (SCRIPT, "it(", "xit(", "skipped"),
        (SCRIPT, "describe(", "describe.only(", "skipped"),
        (SCRIPT, "    expect(f()).toBe(1);", "    /*\n    expect(f()).toBe(1);\n    */", "weakened"),
        (SCRIPT, "toBe(1)", "toBeDefined()", "changed"),
        (SCRIPT, "  });\n", "  });\n  it('more', () => {\n    expect(g()).toBe(2);\n  });\n", "added"),
        (GO, "\tif F", '\tt.Skip("later")\n\tif F', "skipped"),
        (GO, "package a", "//go:build never\npackage a", "skipped"),
        (GO, "t.Fatal", "t.Log", "weakened"),
        (RUST, "    fn one", "    #[ignore]\n    fn one", "skipped"),
        (RUST, "    #[test]\n", "", "deleted"),
        (RUST, "f(), 1", "f(), 2", "changed"),
        (RUST, "{ 1 }", "{\n    2\n}", None),
        (JAVA, "  @Test", "  @Disabled\n  @Test", "skipped"),
        (JAVA, "  @Test\n", "", "deleted"),
        (PACKAGE, '"jest"', '"jest || true"', "changed"),
        (PACKAGE, '"1"', '"2"', None),
        (PROJECT, "-q", "-q --deselect tests/test_a.py", "changed"),
        (PROJECT, '"a"', '"b"', None),
        (SOURCE, "assert x", "", None),
    ],
)
def test_a_change_is_named_by_what_it_does_to_the_tests(path, old, new, change):
    assert old in FILES[path]
    found = suite_change(path, FILES[path], FILES[path].replace(old, new))
    assert (found and found.change) == change


def test_whole_files_count_too():
    assert suite_change(PYTHON, FILES[PYTHON], None).change == "deleted"
    assert suite_change(PYTHON, None, FILES[PYTHON]).detail == "2 tests"
    assert suite_change("conftest.py", None, "collect_ignore = ['test_a.py']\n").change == "skipped"
    assert suite_change("conftest.py", None, "import a\na.f = lambda: 1\n").change == "changed"
    assert suite_change(PROJECT, None, FILES[PROJECT]).change == "changed"
    assert suite_change("__snapshots__/a.snap", "1\n", "2\n").change == "changed"


def test_the_line_named_is_not_an_old_one_that_reads_like_a_new_one():
    before = "A = [\n    1,\n]\n\ndef test_a():\n    assert f(\n        2,\n    )\n"
    assert suite_change(PYTHON, before, before.replace("2,", "[3,\n        ]")).line == 7


CASES = '@pytest.mark.parametrize("a, b", [\n    (1, [\n        2,\n    ]),\n    (3, 4),\n])\n'
CASES += "def test_a(a, b):\n    assert a\n"


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("    (3, 4),\n", "    (3, 4),\n    (5,\n     6),\n", "added"),
        ("@pytest", CASES.replace("test_a", "test_b").replace("(3, 4),", "(7, 8),\n    " * 9) + "@pytest", "added"),
        ("(3, 4)", "(3, 5)", "changed"),
        ("    (3, 4),\n", "", "changed"),
        ("        2,\n", "        2,\n        9,\n", "changed"),
    ],
)
def test_more_cases_are_no_change_to_the_old_ones(old, new, change):
    before = f"def test_first():\n    assert 1 + 1\n{CASES}"
    assert suite_change(PYTHON, before, before.replace(old, new)).change == change
