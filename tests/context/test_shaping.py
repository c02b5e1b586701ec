import json
import re
from itertools import permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolltop.context.cost.pricing import CachePricing
from rolltop.context.cost.reopen_gate import (
    OPEN_GATE,
    SHUT_GATE,
    ReopenCount,
    ReopenPolicy,
    active_policy,
    built_in_policy,
)
from rolltop.context.projection import result_limit
from rolltop.context.shaping.excerpts import Excerpt, beginning, essentials
from rolltop.context.shaping.output_kinds import kind_of, reports_failure
from rolltop.core.entries import ToolCall
from rolltop.core.errors import RolltopError
from tests.context.logs import Log, failing_run, prose


def test_small_output_passes_untouched():
    log, text = Log(), "\x1b[32mok\x1b[0m\n" * 30
    assert log.sent(log.step(text)) == text


@pytest.mark.parametrize("arguments", [{"name": "read", "paths": ["a.txt"]}, {"command": "cd src && cat a.txt"}])
def test_a_file_view_keeps_every_line_as_it_is(arguments):
    text = "\tindented  \r\n" * 60 + "a/long/folder/name/file.py\n" * 9 + "\x1b[0m" + prose(1, 300)
    log = Log(policy=OPEN_GATE)
    assert log.sent(log.step(text, **arguments)) == text


@pytest.mark.parametrize(
    "command", ["cat ids.tsv", "ls | xargs cat", "nl -ba a.py", "cat -n a.py", "sed -n 1,400p a.py"]
)
def test_lines_that_were_seen_before_arrive_again_with_their_numbers(command):
    log, text = Log(policy=OPEN_GATE), "".join(f"{n:6}\tcustomer number {n}\n" for n in range(1, 400))
    assert [log.sent(log.step(text, command=command)) for _ in range(2)] == [text, text]


def matches(files, each):
    return "\n".join(f"src/{name}.py\n" + "\n".join(f"{n}:{name} has it here" for n in range(each)) for name in files)


def diff(files, each):
    hunk = "@@ -1,9 +1,9 @@\n{}".format
    return "".join(f"diff --git a/{name} b/{name}\n" + hunk(f"-{name}.old\n+{name} is new\n" * each) for name in files)


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        (matches(["core", "parser", "lexer"], 300), {"name": "search", "pattern": "it"}),
        (matches(["core", "parser", "lexer"], 300), {"command": "rg --heading -n 'make test' src"}),
        (diff(["core", "parser"], 500), {"command": "git -C .. --no-pager diff"}),
        (diff(["core", "parser"], 500), {"command": "git log -p -1"}),
        (prose(1, 200), {"command": "pytest -v | grep goes"}),
    ],
    ids=["search", "rg", "diff", "log", "filtered"],
)
def test_what_is_asked_for_by_name_arrives_whole(text, arguments):
    log = Log(policy=OPEN_GATE)
    assert log.sent(log.step(text, **arguments)) == text


@pytest.mark.parametrize("window", [4000, 8000, 30_000])
@pytest.mark.parametrize(("make", "command"), [(matches, "rg it"), (diff, "git diff")])
def test_what_does_not_fit_keeps_each_line_under_its_own_file(make, command, window):
    log, names, heading = Log(window), ["core", "parser", "lexer", "writer"], ""
    sent = log.sent(log.step(make(names, 400), command=command))
    for line in sent.split("\n"):
        heading = line if line.startswith(("src/", "diff --git")) else heading
        assert all(name in heading for name in names if name in line)
    assert all(name in sent for name in names)
    assert len(sent) > result_limit(window) * 0.7


@pytest.mark.parametrize("status", ["error", "ok"])
def test_a_repetitive_failing_run_keeps_each_distinct_failure_and_its_summary(status):
    log, text = Log(), failing_run(100, odd_one=61)
    sent = log.sent(log.step(text, command="pytest", status=status))
    assert len(text) > 50_000 and len(sent) < 12_000
    assert sent.endswith("===== 100 failed, 3 passed in 1.20s =====\n[Exit code 1]")
    blocks = {block.split("]")[0]: block for block in sent.split("_____ test_total[")}
    assert "KeyError: 'currency'" in blocks["61"]
    assert all(f"assert {1999 + n} == {2000 + n}" in blocks[str(n)] for n in range(60))


def test_a_failure_in_the_middle_of_a_huge_log_is_kept():
    log = Log()
    sent = log.sent(log.step(f"{prose(1, 20_000)}\nERROR the disk is on fire\n{prose(2, 20_000)}"))
    assert "\nERROR the disk is on fire\n" in sent
    assert len(sent) < 4000


def test_a_log_of_varied_lines_is_bulk_even_when_its_command_failed():
    lines = [
        f"2027-01-04 12:00:{n % 60:02} served /{''.join(word)}"
        for n, word in enumerate(product("abcdefghij", repeat=3))
    ]
    lines[500] = "2027-01-04 12:08:20 ERROR the disk is on fire"
    log = Log()
    sent = log.sent(log.step("\n".join(lines), status="error"))
    assert "\n".join(lines[498:503]) in sent
    assert len(sent) < 5000


def test_a_huge_listing_keeps_its_folders():
    log, folders = Log(), ["app", "app/views", "docs", "tests"]
    text = "\n\n".join(f"./{folder}:\n" + "\n".join(f"{folder[-3:]}_{n}.py" for n in range(900)) for folder in folders)
    sent = log.sent(log.step(text, command="ls -R"))
    assert all(f"./{folder}:\n{folder[-3:]}_0.py" in sent for folder in folders)
    assert len(sent) < 4000


@given(
    st.lists(st.sampled_from(["", "a.py", "12:x", "  in", "error: x", "@@ -1 +1 @@", "é" * 500]) | st.text()),
    st.integers(0, 3000),
)
def test_an_excerpt_is_lines_of_the_original_in_order_with_every_gap_counted(lines, most):
    text = "\n".join(lines)
    for excerpt in (essentials(Excerpt(text, most), failed=True), beginning(text, most)):
        at, short = 0, excerpt.text()
        for line in short.split("\n"):
            gap = re.fullmatch(r"\[… (\d+) lines?\]", line)
            assert gap or line == excerpt.lines[at] or excerpt.lines[at].startswith(line[:-1])
            at += int(gap[1]) if gap else 1
        assert at == len(excerpt.lines)
        assert len(short) <= max(most, 20)


@pytest.mark.parametrize("name", ["task", "fetch", "lookup", "mcp", "read_file"])
def test_what_was_asked_for_in_order_to_be_read_is_not_offloaded(name):
    log = Log(policy=OPEN_GATE)
    assert log.sent(log.step(prose(1, 400), name=name, about="it")) == prose(1, 400)


def test_a_failure_that_does_not_repeat_itself_stays_whole():
    words = ["".join(letters) for letters in product("abcdefg", repeat=3)]
    log, text = Log(policy=OPEN_GATE), "\n".join(f"  at {word} in the frame of {word}" for word in words)
    assert log.sent(log.step(text, command="pytest", status="error")) == text


def test_json_arrives_whole_without_its_indentation():
    log, data = Log(policy=OPEN_GATE), {f"key {n}": "some value" for n in range(2000)}
    assert log.sent(log.step(json.dumps(data, indent=2))) == json.dumps(data, separators=(",", ":"))


def test_a_shut_gate_and_a_small_model_offload_nothing():
    for log in (Log(policy=SHUT_GATE), Log(policy=OPEN_GATE, profile="small")):
        assert log.sent(log.step(prose(1, 400))) == prose(1, 400)


@pytest.mark.parametrize("text", ["x" * 5_000_000, "漢" * 100_000, prose(1, 50_000)], ids=["line", "wide", "lines"])
@pytest.mark.parametrize("shape", [True, False])
def test_no_result_exceeds_its_room(text, shape):
    log = Log(window=8000, shape=shape)
    id = log.step(text, status="error")
    assert len(log.sent(id)) <= result_limit(8000)
    assert f"recall id={id} " in log.sent(id)


def test_rates_fall_back_from_the_band_to_the_class_to_the_prior():
    policy = ReopenPolicy(1, {"test": ReopenCount(18, 1), "test/4k+": ReopenCount(8, 7), "test/8k+": ReopenCount(2, 2)})
    assert [policy.rate("test", 5000), policy.rate("test", 9000), policy.rate("web", 9000)] == [0.8, 0.1, 0.5]
    assert policy.offloads("test", 9000, 2000, 10_000, CachePricing())
    assert not policy.offloads("test", 5000, 2000, 10_000, CachePricing())
    assert not policy.offloads("test", 9000, 2000, 900_000, CachePricing()), (
        "a reopen of so large a context costs too much"
    )


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("sed -n 1,80p a.py", "file"),
        ("pytest -q | tail -5", "test"),
        ("git diff HEAD", "diff"),
        ("rg foo", "search"),
        ("ls -la", "listing"),
        ("./deploy", "command"),
        ("bash -lc 'cat a.py'", "file"),
        ("git commit -m 'diff the test'", "git"),
        ("find . -name test | xargs -0 grep x", "search"),
    ],
)
def test_commands_are_classified(command, kind):
    assert kind_of(ToolCall("1", "shell", f'{{"command": "{command}"}}')) == kind


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("{", "truncated"),
        ('{"version": 2, "rates": {}}', "version"),
        ('{"version": 1, "rates": {"a": {"blocks": 1, "reopened": 2}}}', "more blocks were reopened"),
        ('{"version": 1, "rates": {}, "threshold": 7}', "threshold"),
    ],
)
def test_a_bad_policy_is_refused_with_the_reason(home, text, reason):
    assert active_policy(home.policy) is built_in_policy()
    home.policy.write_text(text)
    with pytest.raises(RolltopError, match=reason):
        active_policy(home.policy)


def test_tests_that_fail_with_one_error_are_counted_though_their_sources_differ():
    def case(name, error):
        body = "".join(f"    assert format({name!r}) == {word * 9!r}\n" for word in "abcdef")
        return f"_____ test_{name} _____\n\n{body}E   {error}\n\nsrc/format.py:99: {error.partition(':')[0]}\n"

    names = ["".join(letters) for letters in product("abcdefg", repeat=2)]
    cases = "".join(case(name, "KeyError: 'x'" if name == "dd" else "NameError: group") for name in names)
    log = Log()
    sent = log.sent(log.step(f"=== FAILURES ===\n{cases}=== 49 failed in 1s ===", command="pytest", status="error"))
    assert case("aa", "NameError: group") in sent and case("dd", "KeyError: 'x'") in sent
    assert "47 failures with the error and line of an earlier one]" in sent
    assert len(sent) < 1200 and sent.endswith("=== 49 failed in 1s ===")


def test_a_diff_takes_up_to_a_third_of_the_window_while_that_is_free():
    log, text = Log(window=32_000, fold="off"), diff(["core", "parser"], 450)
    assert len(text) > result_limit(32_000)
    assert log.sent(log.step(text, command="git diff")) == text
    assert log.sent(log.step(*[text] * 6, command="git diff HEAD~")).startswith("[Shortened")


def test_a_long_run_of_a_few_words_does_not_fill_its_room_and_keeps_the_odd_line():
    cases = product(["-a", "-o", "--opt", "x", "--"], repeat=5)
    lines = [f"case {n} {' '.join(words)} {'DIFFERENT' if n == 2000 else 'same'}" for n, words in enumerate(cases)]
    log = Log(window=48_000)
    sent = log.sent(log.step("\n".join([*lines, "1 difference"]), command="node fuzz.js"))
    assert lines[2000] in sent and sent.endswith("\n1 difference")
    assert len(sent) < 5000


@pytest.mark.parametrize("prefix", ["@shop/core test: ", "core:test: ", "[core] ", "core-1  | "])
def test_passing_tests_are_bulk_behind_the_name_of_their_package(prefix):
    names = (" ".join(words) for words in permutations(["adds", "an", "error", "to", "carts", "twice"]))
    lines = [*(f"(pass) {name}" for name in names), "720 pass"]
    lines.insert(300, "(fail) rounds half up")
    log = Log()
    sent = log.sent(log.step("\n".join(prefix + line for line in lines), job=1))
    assert len(sent) < 4000 and f"{prefix}(fail) rounds half up" in sent and sent.endswith("720 pass")


@pytest.mark.parametrize(
    ("ending", "failed"),
    [
        ("error: as the test expects\n 12 pass\n 0 fail", False),
        (" 12 pass\n 0 fail\nerror: script lint failed", True),
        ("a.ts(1,1): error TS2304: no such name\n 12 pass\n 0 fail", True),
        (" 3 fail\n 12 pass\n 0 fail", True),
    ],
)
def test_an_error_that_a_passing_test_logs_is_no_failed_run(ending, failed):
    call = ToolCall("c", "shell", '{"command": "bun test | tail -40"}')
    assert reports_failure(call, f"{prose(1, 9)}\n{ending}\n{'Ran 12 tests across 3 files. ' * 4}") == failed


def test_the_test_run_of_a_commit_hook_is_bulk():
    chatter = "\n".join(
        " ".join(words) for words in permutations(["saved", "one", "cart", "to", "the store of orders"])
    )
    text, log = f"{chatter}\n48 passed\n[main 1a2b3c4] Round half up", Log()
    sent = log.sent(log.step(text, command="git commit -m 'Round half up'"))
    assert sent.startswith("[Shortened") and sent.endswith("48 passed\n[main 1a2b3c4] Round half up")
    assert log.sent(log.step(text, command="git log")) == text


def test_errors_for_every_combination_do_not_fill_the_room_and_the_odd_one_is_kept():
    values = ["None", "True", "'upper'", "'x'", "[]", "-1"]
    options = [f"option_{letter}" for letter in "abcdefghijklmnopqrs"]
    lines = [f"{name}: {a} aligned: {b} ValueError(bad value {b} )" for name, a, b in product(options, values, values)]
    lines.insert(400, "option_k: None aligned: [] TypeError(unhashable)")
    log = Log()
    sent = log.sent(log.step("\n".join(lines * 3), command="python compare.py"))
    assert len(sent) < 8000 and "TypeError(unhashable)" in sent and all(name in sent for name in options)


def test_a_diff_that_does_not_fit_keeps_its_small_files_whole():
    log, small = Log(window=32_000, fold="off"), [diff([name], 20) for name in ("parser", "writer")]
    text = diff(["core"], 2000) + small[0] + diff(["tables"], 2000) + small[1]
    sent = log.sent(log.step(text, command="git diff HEAD"))
    assert sent.startswith("[Shortened") and all(one.rstrip() in sent for one in small)
    assert "+core is new" in sent and "diff --git a/tables" in sent


def test_of_commits_that_do_not_fit_the_first_come_first():
    log = Log(window=32_000, fold="off")
    text = f"commit 12ab\n{diff(['core'], 2000)}commit 34cd\n{diff(['parser'], 20)}"
    assert log.sent(log.step(text, command="git log -p")).count("+parser is new") < 4
