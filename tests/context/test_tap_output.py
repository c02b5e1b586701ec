"""A long run in TAP's format is shortened to its failures."""

from tests.context.logs import Log, prose


def test_the_names_of_passing_tests_go_and_that_of_a_failing_one_stays():
    names = [line[:50] for line in prose("names", 400).splitlines()]
    passing = "".join(f"# throws an error for {name}\nok {n} should be equal\n" * 2 for n, name in enumerate(names))
    failing = "# joins with commas\nok 900 one\nnot ok 901 two\n  ---\n    expected: 'a'\n    actual:   'b'\n  ...\n"
    log = Log(window=48_000)
    log.step(f"{passing}{failing}{passing}# pass  1600\n# fail  1\n", command="npm test", status="error")
    sent = log.state.messages[-1].text
    assert all(line in sent for line in ("# joins with commas", "not ok 901", "actual:   'b'", "# fail  1"))
    assert len(sent) < 3000
