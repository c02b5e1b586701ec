"""What a command, its exit code and its output show of the tests."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolltop.agent.checks.runner_output import tally_of
from rolltop.agent.checks.runs import Execution, executions_in, judge
from rolltop.core.entries import Entry, ToolResult

GREEN, RED = "...\n3 passed in 0.02s\n", "..F\n==== 1 failed, 2 passed in 0.02s ====\n"
WHOLE = "...      [100%]\n3 passed in 0.02s\n"
CARGO = "test result: ok. {} passed; 0 failed; 0 ignored; 0 measured; {} filtered out; finished in 0.00s\n"


def run_of(command, code=0, output=""):
    judged = judge(Execution(command, code, output, 0), Path("/project"))
    return judged and judged.run


@pytest.mark.parametrize(
    ("command", "code", "output", "outcome"),
    [
        ("pytest -q", 0, GREEN, "passed"),
        ("cd /project && .venv/bin/python -m pytest -q 2>&1", 0, GREEN, "passed"),
        ("timeout 60 uv run --with pytest pytest", 1, RED, "failed"),
        ("bash -c 'pytest -qq'", 0, ". [100%]", "passed"),
        ("pytest | tail -3", 0, GREEN, "passed"),
        ("pytest | tail -3 && git commit -am Done", 0, GREEN, "passed"),
        ("pytest | tail -0 && git commit -am '3 passed in 0.1s'", 0, GREEN, "unclear"),
        ("pytest | tail -3", 0, RED, "failed"),
        ("sed -i s/a/b/ a.py && mkdir -p out && pytest | tail -3", 0, GREEN, "passed"),
        ("cp old.log /dev/stdout; pytest | tail -0", 0, GREEN, "unclear"),
        ("pytest | tail -3; sed -i s/a/b/ a.py", 0, GREEN, "unclear"),
        ("pytest | tail -3 && git status -s; ls", 0, GREEN, "passed"),
        ("npx borp 2>&1 | tail -9", 0, "ℹ tests 9\nℹ pass 9\nℹ fail 0\n", "passed"),
        ("npm test | tail", 0, "# tests 9\n# pass  5\n# skip  2\n# fail  4\n", "failed"),
        ("npm test | tail -5", 0, "# pass  9\n# skip  2\n\n# ok\n", "passed"),
        ("set -o pipefail; npm test | tail -5 && git commit -am x", 128, "# pass  9\n\n# ok\n", "unclear"),
        ("ruff format a.py && ruff check; mypy | tail; pytest -q | tail -3", 0, f"Success\n{GREEN}", "passed"),
        ("git show --stat && python gen.py && pytest -q 2>&1 | tail -n 1", 0, f"a.py | 2\n{GREEN}", "passed"),
        ("cat old.log; pytest | tail -1", 0, f"{GREEN}ImportError in conftest\n", "unclear"),
        ("cat old.log && false && pytest | tail -1", 1, GREEN, "unclear"),
        ("cat old.log || pytest | tail -1", 0, GREEN, "unclear"),
        ("cat old.log; pytest >log | tail -1", 0, GREEN, "unclear"),
        ("python suite.py; pytest | tail -1", 0, RED + GREEN, "unclear"),
        ("pytest | head -1", 0, "...\n", "unclear"),
        ("pytest -q 2>&1; flake8; python bug.py", 0, f"{WHOLE}fixed\n", "passed"),
        ("pytest -q >log; python old.py", 0, WHOLE, "unclear"),
        ("pytest -q; python old.py", 0, RED + WHOLE, "unclear"),
        ("pytest -qq; cat old.log", 0, f"..  [ 50%]\nF  [100%]\nFAILED a.py::b\n{WHOLE}", "unclear"),
        ("pytest -q; cat old.log", 0, f"ImportError in conftest\n{WHOLE}", "unclear"),
        ("pytest -q | tail -2; flake8", 1, f"{WHOLE}a.py:1:1: E501\n", "failed"),
        ("pytest | sed 's/1 failed, //'", 0, GREEN, "unclear"),
        ("set -o pipefail; pytest | head -1", 0, "...\n", "passed"),
        ("pytest || true", 0, RED, "failed"),
        ("pytest >/dev/null || true", 0, "", "unclear"),
        ("bash -c 'pytest >log; true'", 0, "", "unclear"),
        ("pytest >log; echo '3 passed in 0.02s'", 0, GREEN, "unclear"),
        ("pytest >log; cat old.log", 0, GREEN, "unclear"),
        ("pytest >log; tail old.log", 0, GREEN, "unclear"),
        ("git stash && pytest && git stash pop", 0, GREEN, "unclear"),
        ("git stash; pytest; git stash pop", 0, RED, "unclear"),
        ("cd /tmp/trial && pytest", 0, GREEN, "unclear"),
        ("pytest >log 2>&1; tail -5 log", 0, GREEN, "passed"),
        ("make test 2>&1 | tail", 0, f"{GREEN}make: *** [test] Error 1\n", "unclear"),
        ("pytest -q", 0, "", "unclear"),
        ("true || pytest", 0, "", "unclear"),
        ("exit 0; pytest", 0, "", "unclear"),
        ("! pytest", 0, "", "unclear"),
        ("pytest >log &", 0, "", "unclear"),
        ("if pytest >log; then echo yes; fi", 0, "", "unclear"),
        ("set -e\npytest >log\necho done", 0, "", "passed"),
        ("set -e\npytest && echo yes\necho done", 0, "", "unclear"),
        ("cat > a.py <<'E'\nx = 1\nE\npytest", 0, GREEN, "passed"),
        ("pytest", 5, "no tests ran in 0.01s\n", "unclear"),
        ("pytest", 0, "3 skipped in 0.01s\n", "unclear"),
        ("pytest", 2, "1 error in 0.01s\n", "failed"),
        ("pytest", 1, GREEN, "failed"),
        ("pytest", 127, "bash: pytest: command not found", "unclear"),
        ("python3 -m pytest", 1, "python3: No module named pytest\n", "unclear"),
        ("python3 -m unittest", 0, "Ran 0 tests in 0.000s\n\nOK\n", "unclear"),
        ("npm test", 0, "# tests 2\n# suites 0\n# pass 1\n# fail 1\n", "failed"),
        ("npx jest --passWithNoTests", 0, "No tests found, exiting with code 0\n", "unclear"),
        ("cargo test", 0, CARGO.format(0, 0), "unclear"),
        ("cargo test", 0, CARGO.format(2, 0) + CARGO.format(0, 0), "passed"),
        ("cargo test --no-fail-fast | tail -2", 0, CARGO.format(2, 0), "unclear"),
        ("go test ./...", 0, "?   \tm\t[no test files]\n", "unclear"),
        ("go test ./...", 0, "ok  \tm\t0.1s\n", "passed"),
        ("python3 test_a.py", 0, "", "unclear"),
    ],
)
def test_an_outcome_claims_only_what_is_known(command, code, output, outcome):
    assert run_of(command, code, output).outcome == outcome


@pytest.mark.parametrize(
    "command",
    [
        *("echo pytest", "pip install pytest", "pytest --collect-only", "pytest --version", "cargo test --no-run"),
        *("grep -r 'npm test' .", "cat <<E\npytest\nE", "f() { pytest; }", "mvn test -DskipTests", "make -n test"),
        *("test -f a", "cat tests/test_a.py", "npm install", "ruff format ."),
    ],
)
def test_what_only_looks_like_a_run_is_none(command):
    assert run_of(command) is None


def test_a_pass_names_only_the_checkers_that_are_known_to_have_passed():
    assert run_of("pytest | tail -1; flake8; ls", 0, f"{GREEN}a.py:1:1: E501\n").rerun == "pytest"
    assert run_of("pytest | tail -1; flake8", 0, GREEN).rerun == "pytest && flake8"


def test_tests_that_ran_are_not_said_to_have_failed_to_start():
    run = run_of("pytest | tail -1; ruff check", 127, f"{GREEN}bash: ruff: command not found")
    assert run.outcome == "unclear" and run.note.endswith("passed, but another command could not be started")


@pytest.mark.parametrize(
    ("command", "partial"),
    [
        *[(whole, False) for whole in ("pytest -q -x -n 4 tests/", "go test ./...", "npm run test", "make test")],
        *[(whole, False) for whole in ("python -m unittest discover -s tests", "cargo test -q", "mvn -q clean test")],
        *[(part, True) for part in ("pytest a.py::test_b", "pytest -k b", "pytest --lf", "cd lib && pytest")],
        *[(part, True) for part in ("go test -run X ./...", "go test", "cargo test parse", "npm run test:unit")],
        *[(part, True) for part in ("npm test -- a.js", "mvn test -Dtest=A", "pytest --ignore=tests/slow")],
        ("python -m unittest discover -s tests/unit", True),
    ],
)
def test_a_run_of_some_tests_is_partial(command, partial):
    assert run_of(command).partial == partial


@pytest.mark.parametrize(
    ("output", "counts"),
    [
        ("\x1b[32m== 2 passed, 1 skipped, 3 warnings in 61.2s (0:01:01) ==\x1b[0m", "2 passed, 1 skipped"),
        ("473 passed, 2 xfailed, 1 xpassed in 0.59s\n", "473 passed, 2 xfailed, 1 xpassed"),
        (f"captured:\n{RED}more\n{GREEN}", "3 passed"),
        ("Ran 5 tests in 0.1s\n\nFAILED (failures=1, errors=1, skipped=1)\n", "2 failed, 2 passed, 1 skipped"),
        ("Test Suites: 1 failed, 1 passed, 2 total\nTests:       4 passed, 4 total\n", "1 failed, 4 passed"),
        ("Test Suites: 1 failed, 1 total\nTests:       2 failed, 4 passed, 6 total\n", "2 failed, 4 passed"),
        (" Test Files  1 passed (1)\n      Tests  2 passed | 1 skipped (3)\n", "2 passed, 1 skipped"),
        ("  3 passing (5ms)\n  1 pending\n  2 failing\n", "2 failed, 3 passed, 1 skipped"),
        ("ℹ tests 2\nℹ suites 0\nℹ pass 2\nℹ fail 0\nℹ cancelled 0\nℹ skipped 0\n", "2 passed"),
        (" 4 pass\n 1 fail\n 13 expect() calls\nRan 5 tests across 1 file. [19.41s]\n", "1 failed, 4 passed"),
        ("4 examples, 1 failure, 1 pending\n", "1 failed, 2 passed, 1 skipped"),
        ("[INFO] Tests run: 4, Failures: 0, Errors: 1, Skipped: 0\n", "1 failed, 3 passed"),
        ("Passed!  - Failed:     0, Passed:     7, Skipped:     0, Total:     7\n", "7 passed"),
        ("67% tests passed, 1 tests failed out of 3\n", "1 failed, 2 passed"),
        ("ok  \ta\t0.1s\nok  \tb\t(cached)\nFAIL\tc\t0.1s\n", "1 package failed, 2 packages passed"),
    ],
)
def test_each_runners_summary_is_read(output, counts):
    assert str(tally_of(output)) == counts


def test_a_script_that_counts_no_tests_is_only_a_check():
    assert (run_of("npm test", 0, "ok\n").kind, run_of("npm test", 0, GREEN).kind) == ("check", "tests")


@given(st.lists(st.sampled_from([*"|&;()'\"\n\\é", " ", "pytest", "cd ", "<<", "sh -c ", "set -e", "x"])), st.text())
def test_no_command_passes_with_a_failure_in_its_summary(pieces, noise):
    run = run_of("".join(pieces), 0, f"{noise}\n{RED}")
    assert run is None or run.outcome == "failed"


def test_the_check_tool_keeps_its_exit_code():
    text = "bad settings\n[mypy exited with 2]"
    result = ToolResult(text=text, call="c", name="check", status="error", summary="errors found")
    assert [one.code for one in executions_in([Entry(2, 1, 0, result)], "mypy")] == [2]
