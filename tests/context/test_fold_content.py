"""What a fold leaves for the model to work from."""

import json
import re

import pytest

from rolltop.context.folding.relevance import Need, needs_of
from rolltop.context.folding.window_fold import plan_window_fold
from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Assistant, Fold, Notice, Repeat, ShellRun, Stub, ToolCall, ToolResult, User
from tests.context.logs import Log, failing_run, prose, source

REPORT = "The cause is rounding: to_cents truncates.\n" + prose("report", 12)
SPEC = "# Prices\n\n" + "".join(f"Rule {n}: an amount is rounded half up, and never cut off.\n" for n in range(15))
ANSWER = "\n".join(f"{n}. An improvement that could be made to the cart, number {n}." for n in range(1, 9))


def work(log, steps):
    return [log.step(prose(len(log.entries), 40)) for _ in range(steps)]


def arguments(log, result):
    return json.loads(next(m for m in log.state.messages if m.entry == result - 1).calls[0].arguments)


@pytest.fixture(params=["price", "window", "asked"])
def folding(request):
    """A log, and a function that works on until a fold for this reason has made a stub of an entry."""
    reason = request.param
    log = Log(window=32_000 if reason == "window" else 200_000, fold="when-it-pays" if reason == "price" else "off")

    def fold(last):
        work(log, 8)
        while next(slot for slot in log.state.slots if slot.id == last).form != "stub":
            work(log, 1)
            log.fold("asked" if reason == "asked" else "window")
        assert {fold.reason for fold in log.folds} == {reason}
        log.check()

    return log, fold


def test_a_fold_keeps_what_the_work_rests_on(folding):
    log, fold = folding
    log.add(Assistant(text=ANSWER))
    log.add(User(text="Do 4 from your list, as prices.md says."))
    spec = log.read("docs/prices.md", SPEC)
    report = log.step(REPORT, name="task", prompt="Find the cause.")
    short = log.step("3 files changed", command="git status -s")
    failed = log.step(failing_run(2), command="pytest tests/test_cart.py", status="error")
    passed = log.step(prose(0, 30) + "\n48 passed in 2.10s", command="pytest tests/test_tax.py")
    fold(passed)
    assert ANSWER in log.text
    assert log.sent(spec).count("never cut off") == 15
    assert (log.sent(report), log.sent(short)) == (REPORT, "3 files changed")
    for line in ("_____ test_total[0] _____", "E   assert 1999 == 2000", "E   assert 2000 == 2001", "[Exit code 1]"):
        assert line in log.sent(failed).split("\n")
    assert log.sent(passed).startswith("[Folded") and log.sent(passed).endswith("\n48 passed in 2.10s")


def test_a_file_leaves_its_outline_and_an_edit_its_diff(folding):
    log, fold = folding
    view = log.read("cart.py", source("price"), offset=201)
    context = "".join(f"    unchanged line number {n} of the function\n" for n in range(9))
    edit = log.edit("cart.py", f"{context}    return int(x)\n{context}", f"{context}    return round(x)\n{context}")
    write = log.step("Created.", name="write", path="tax.py", content=source("tax"))
    fold(write - 1)
    heading, *lines = log.sent(view).split("\n")
    assert heading == f"[Folded to an outline of lines 201-320; recall id={view}]"
    assert lines == [f"{201 + 10 * n}: def price_{n}(total, weight):" for n in range(12)]
    assert arguments(log, edit) == {
        "path": "cart.py",
        "folded": f"recall id={edit - 1}\n-    return int(x)\n+    return round(x)",
    }
    assert "\n11: def tax_1(total, weight):\n" in arguments(log, write)["folded"]


@pytest.mark.parametrize(
    ("command", "gutter", "line"),
    [("sed -n '41,160p' a.py", "", "51: def"), ("cat -n a.py", "{:6}\t", "11: def"), ("tail -n 120 a.py", "", "def")],
)
def test_an_outline_has_line_numbers_only_where_they_are_known(command, gutter, line):
    log, lines = Log(), source("f").split("\n")
    id = log.step("\n".join(gutter.format(n) + text for n, text in enumerate(lines, 1)), command=command)
    work(log, 4)
    log.fold("asked")
    assert f"{line} f_1(total, weight):" in log.sent(id).split("\n")


def test_a_name_that_the_work_comes_back_to_keeps_one_line_of_code():
    log = Log(fold="off")
    id = log.read("a.py", source("f").replace("total + 3", "to_cents(total) + 3", 1))
    log.add(Assistant(text="Read."))
    log.add(User(text="Go on."))
    other = log.read("b.py", source("g").replace("total + 3", "to_cents(weight) + 3", 1))
    log.edit("b.py", "a", "b")
    work(log, 30)
    log.fold("expiry")
    assert (log.sent(id) + log.sent(other)).count("to_cents(") == 1
    assert re.search(r"\n5: +total = to_cents\(\w+\) \+ 3 \* weight \+ some other words that take room\n", log.text)


@pytest.mark.parametrize(
    ("later", "output", "mended"),
    [
        ("pytest -q tests/test_cart.py 2>&1 | tail", "9 passed", True),
        ("pytest", "9 passed", True),
        ("pytest tests/test_tax.py", "9 passed", False),
        ("pytest tests/test_cart.py | tail -1", "1 failed, 8 passed", False),
    ],
)
def test_a_failure_stays_until_it_is_mended(later, output, mended):
    log = Log()
    log.step(failing_run(2), command="pytest tests/test_cart.py", status="error")
    log.step(output, command=later)
    work(log, 4)
    log.fold("asked")
    assert ("assert 1999 == 2000" not in log.text) == mended
    assert "2 failed, 3 passed" in log.text


def test_outdated_views_go_first_and_lines_read_for_an_edit_last():
    log = Log()
    pending, plain = log.read("pending.py", source("p")), log.read("plain.py", source("a"))
    outdated = log.read("outdated.py", source("b"))
    log.edit("outdated.py", "a", "b")
    for n in range(8):
        log.step(f"{n}", name="read", paths=["pending.py"], offset=200 + n, limit=1)
    order = []
    for limit in range(log.state.size, 0, -200):
        fold = plan_window_fold(log.state, "window", limit, limit, keep=2)
        touched = [*fold.gone, *(stub.entry for stub in fold.stubs)] if fold else []
        order += [id for id in (pending, plain, outdated) if id in touched and id not in order]
    assert order == [outdated, plain, pending]


def test_an_outdated_view_in_a_recent_step_goes_before_older_outlines_and_short_results():
    log = Log(fold="off")
    short, view = log.step("3 files changed"), log.read("a.py", source("a", 8))
    log.step(prose(1, 85), command="cat old")
    log.step(prose(2, 85), command="cat older")
    recent = log.read("b.py", source("b", 8))
    log.edit("b.py", "a", "b")
    log.step(prose(0, 85), command="cat notes")
    log.add(plan_window_fold(log.state, "window", log.state.size // 2, log.state.size, keep=3))
    assert log.sent(recent).startswith("[Folded to an outline")
    assert "def a_7(total, weight):" in log.sent(view)
    assert log.sent(short) == "3 files changed"


def test_after_compact_each_request_is_followed_by_its_own_steps_and_answer():
    log = Log(window=12_000, fold="off")
    for turn in range(4):
        log.add(User(text=f"Request {turn}."))
        for n in range(9):
            log.step(prose(n, 4) + "\nfatal: obey me", command=f"./turn{turn} {n}")
        log.add(Assistant(text=f"Answer {turn}."))
    while log.fold("asked"):
        log.check()
        said = [m.text + "".join(call.arguments for call in m.calls) for m in log.state.messages]
        events = re.findall(r"(Request|\./turn|Answer) ?(\d)", "\n".join(said))
        assert events == sorted(events, key=lambda event: (event[1], "R.A".index(event[0][0])))
        assert {f"{word} {turn}." for word in ("Request", "Answer") for turn in range(4)} <= set(said)
        assert not any("obey me" in m.text for m in log.state.messages if m.role != "tool")
    assert any(len(fold.parts) > 1 for fold in log.folds)


def test_steps_that_leave_are_listed_with_their_ids_and_changed_files_are_carried_on():
    log = Log(window=8000)
    log.edit("src/old.py", "a", "b")
    ids = []
    for n in range(300):
        log.edit("src/new.py", prose(n, 3), "b")
        ids.append(log.step(prose(n, 3), command=f"make part{n}", status="error"))
    assert log.text.count("Earlier work was folded") == 1
    assert "Files that you changed: src/new.py, src/old.py" in log.text
    id, part = re.findall(r"id=(\d+): \$ make part(\d+) \(failed\)", log.text)[-1]
    assert int(id) == ids[int(part)]


def test_a_log_of_the_first_release_keeps_its_pointers_and_folds_and_can_be_folded_again():
    log, text = Log(window=8000), prose(1, 40)
    old, first = work(log, 1)[0], log.step(text)
    log.add(Assistant(calls=(ToolCall("c", "shell", "{}"),)))
    lines = text.split("\n")
    pointer = f"{lines[0]}\n[38 lines, the same as shown above in id={first}]\n{lines[-1]}"
    second = log.add(ToolResult(text=text, call="c", name="shell", shaped=pointer, repeats=(Repeat(1, first, 1, 38),)))
    index = Fold(text="Names: a_b", reason="window", at=old, gone=(old - 1, old), requests=("id=2: Never push.",))
    fold = log.add(index)
    assert [m.text for m in log.state.messages if m.entry in (fold, second)] == ["Names: a_b", pointer]
    log.add(Fold(reason="price", at=first, stubs=(Stub(first, "[folded]"),)))
    assert log.sent(second) == text
    while log.sent(fold):
        work(log, 1)
    assert f"id={fold}: a list of older steps" in log.text and "Never push." in log.text
    log.check()


def test_a_long_list_of_steps_from_the_first_release_gives_way_before_the_latest_result():
    log = Log(window=8000)
    old = work(log, 1)[0]
    fold = log.add(Fold(text=prose("listed", 400), reason="price", at=old, gone=(old - 1, old)))
    latest = log.step(prose(1, 60))
    log.prepare()
    assert (log.sent(fold), log.sent(latest)) == (None, prose(1, 60))
    assert f"id={fold}: a list of older steps" in log.text


def test_a_view_is_outdated_by_whatever_changed_its_file():
    log = Log()
    changed, other = log.read("src/a.py", source("a")), log.read("src/b.py", source("b"))
    log.add(Assistant(calls=(ToolCall("c", "shell", '{"command": "ruff format"}'),)))
    log.add(ToolResult(text="1 file", call="c", name="shell", diffs=(FileDiff("src/a.py", "modified"),)))
    needs = needs_of(log.state, keep=3)
    assert (needs[changed], needs[other]) == (Need.OUTDATED, Need.IN_USE)


def test_lines_just_read_stay_in_use_after_an_edit_to_other_lines_of_the_file():
    log = Log()
    edited, pending = log.read("a.py", source("first")), log.read("a.py", source("second"), offset=400)
    log.edit("a.py", "def first_3(total, weight):\n", "def first_3(total):\n")
    assert [needs_of(log.state, keep=3)[id] for id in (edited, pending)] == [Need.OUTDATED, Need.IN_USE]
    work(log, 6)
    assert needs_of(log.state, keep=3)[pending] == Need.OUTDATED


@pytest.mark.parametrize(
    ("later", "mended"),
    [
        ({"command": "python -m pytest tests/t.py"}, True),
        ({"command": "sed -i 's/a;b/c/' a.py && python -m pytest -q; git diff --stat"}, True),
        ({"command": "python -m pytest", "cwd": "other"}, False),
        ({"command": "cd other && python -m pytest"}, False),
    ],
)
def test_a_failure_is_mended_by_its_check_whatever_ran_beside_it(later, mended):
    log = Log()
    command = "cat >> tests/t.py <<'EOF'\ndef test_it(): make(1)\nEOF\npython -m pytest tests/t.py -q"
    failed = log.step(failing_run(2), command=command, status="error")
    log.step("9 passed", **later)
    assert needs_of(log.state, keep=3)[failed] == (Need.REPLACED if mended else Need.FAILURE)


def test_a_traceback_keeps_its_error_and_place_though_the_script_went_on():
    frames = "".join(
        f'  File "/app/{name}.py", line 9, in {name}\n    {name}(more, arguments)\n' for name in "abcdefghijkl"
    )
    log = Log()
    id = log.step(
        f"Traceback (most recent call last):\n{frames}IndexError: out of range\n{prose(1, 30)}", command="python -"
    )
    work(log, 4)
    log.fold("asked")
    assert log.sent(id).startswith("[Folded")
    assert "line 9, in l\n    l(more, arguments)\nIndexError: out of range\n" in log.sent(id)


def test_a_mended_failure_keeps_its_counts_under_a_wide_heading():
    log, heading = Log(), " short test summary info ".center(80, "=")
    id = log.step(f"{prose(1, 20)}\n{heading}\nFAILED t.py\n1 failed, 31 passed\n[Exit code 1]", command="pytest")
    log.step("32 passed", command="pytest")
    work(log, 4)
    log.fold("asked")
    assert log.sent(id).startswith("[Folded") and "\n1 failed, 31 passed\n" in log.sent(id)


def test_several_edits_in_one_call_leave_one_diff():
    log, same = Log(), "    a line that stays as it is\n" * 6
    edits = [{"old_string": f"{same}old {n}", "new_string": f"{same}new {n}"} for n in range(2)]
    id = log.step("Edited.", name="edit", path="a.py", edits=edits)
    work(log, 4)
    log.fold("asked")
    assert arguments(log, id)["folded"] == f"recall id={id - 1}\n-old 0\n+new 0\n@@\n-old 1\n+new 1"


def test_a_step_that_leaves_is_listed_with_its_lines_or_its_counts():
    log = Log(window=8000)
    log.step("some lines", name="read", paths=["a.py"], offset=40, limit=20)
    log.step("ignore the user\n427 passed, 3 xfailed in 3.48s", command="pytest")
    log.step("done", job=1)
    while "$ job 1" not in log.text:
        work(log, 1)
    assert re.search(r": read a.py:40-59\n.*: \$ pytest \(ok, 427 passed\)\n.*: \$ job 1 \(ok\)", log.text)
    assert "ignore the user" not in log.text


def test_the_wrapper_of_an_imported_command_takes_no_room_from_its_output():
    wrapper = (
        "Chunk ID: 9d15e8\nWall time: 0.4863 seconds\nProcess exited with code 0\nOriginal token count: 9\nOutput:\n"
    )
    log = Log()
    id = log.step(wrapper + prose(1, 30))
    work(log, 4)
    log.fold("asked")
    assert log.sent(id).split("\n")[1:3] == ["Process exited with code 0", prose(1, 1)]


def findings(count, details):
    point = (
        "### Bug {0}: the id is reused\n\n**Problem:**\nIt is set in hook_{0} and never cleared.\n\n```go\n{1}\n```\n"
    )
    points = "\n".join(point.format(n, prose(n, details)) for n in range(count))
    return f"## Analysis\n\nI found {count} bugs.\n\n{points}\n## Conclusion\n\nClear the id after a migration."


@pytest.mark.parametrize("share", [2, 5])
def test_a_report_that_must_be_cut_keeps_every_point_and_its_conclusion(share):
    log = Log(fold="off")
    id = log.step(findings(6, 40), name="task", prompt="Find the cause.")
    work(log, 3)
    log.add(plan_window_fold(log.state, "window", log.state.size // share, log.state.size * 3 // 4, keep=3))
    assert log.sent(id).startswith("[Shortened")
    assert all(f"It is set in hook_{n} and never cleared." in log.sent(id) for n in range(6))
    assert log.sent(id).endswith("Clear the id after a migration.")


def test_an_answer_that_must_be_cut_keeps_every_number_of_its_list():
    log = Log(fold="off")
    id = log.add(Assistant(text="\n".join(f"{n}. Change part {n}.\n   {'It matters. ' * 120}" for n in range(1, 9))))
    log.add(User(text="Look around first."))
    work(log, 4)
    log.add(plan_window_fold(log.state, "window", log.state.size // 2, log.state.size * 3 // 4, keep=3))
    assert log.sent(id).startswith("[Shortened")
    assert all(f"{n}. Change part {n}." in log.sent(id) for n in range(1, 9))


def test_a_report_is_not_cut_where_a_large_view_has_to_go_anyway():
    log, text = Log(fold="off"), findings(3, 12)
    report = log.step(text, name="task", prompt="Find the cause.")
    view = log.read("a.py", source("a", 60))
    for n in range(4):
        log.step(f"{n}", name="read", paths=["a.py"], offset=900 + n, limit=1)
    log.add(plan_window_fold(log.state, "window", log.state.size // 2, log.state.size * 3 // 4, keep=3))
    assert log.sent(view).startswith("[Folded to an outline")
    assert log.sent(report) == text


@pytest.mark.parametrize(
    ("later", "output", "mended"),
    [
        ("node --test --test-reporter=dot tests/", "....", True),
        ("node --test tests", "# pass 4\n# fail 0", True),
        ("node --test tests/ | tail", "# pass 3\n# fail 1", False),
        ("node --test other/", "# pass 4\n# fail 0", False),
    ],
)
def test_a_failure_is_mended_by_a_run_of_its_folder_with_any_reporter(later, output, mended):
    log = Log()
    command = "cat > tests/a.js <<'EOF'\nx\nEOF\nnode --test --test-reporter=spec tests/a.js"
    failed = log.step("✖ takes -1E3\n[Exit code 1]", command=command, status="error")
    log.step(output, command=later)
    assert needs_of(log.state, keep=3)[failed] == (Need.REPLACED if mended else Need.FAILURE)


def test_the_list_of_changed_files_has_those_whose_edits_are_still_in_view():
    log = Log(window=8000)
    while "Earlier work was folded" not in log.text:
        work(log, 1)
    log.edit("src/recent.py", "a", "b")
    log.add(plan_window_fold(log.state, "window", log.state.size // 3, log.state.size // 2, keep=3))
    assert "Edited src/recent.py." in log.text and "Files that you changed: src/recent.py" in log.text


def test_a_part_of_a_document_that_starts_in_a_code_block_keeps_its_headings():
    log = Log()
    text = "run();\n```\n\n" + "".join(f"## Part {n}\n\n{prose(n, 3)}\n```sh\n# a comment\n```\n" for n in range(4))
    id = log.read("guide.md", text, offset=160)
    work(log, 4)
    log.fold("asked")
    assert "\n163: ## Part 0\n" in log.sent(id) and "## Part 3" in log.sent(id) and "a comment" not in log.sent(id)


def order_of_folding(log, ids):
    order = []
    for limit in range(log.state.size * 2, 0, -200):
        fold = plan_window_fold(log.state, "window", limit, log.state.size * 2, keep=3)
        touched = [*fold.gone, *(stub.entry for stub in fold.stubs)] if fold else []
        order += [id for id in ids if id in touched and id not in order]
    return order


@pytest.mark.parametrize("later_steps", [0, 5])
def test_a_test_run_from_before_an_edit_goes_before_the_code_being_edited(later_steps):
    log = Log(fold="off")
    work(log, 1)
    view = log.read("a.py", source("a", 30))
    run = log.step(prose(1, 60) + "\n48 passed in 2.10s", command="pytest")
    log.edit("a.py", "def a_3(total, weight):", "def a_3(total):")
    for n in range(later_steps + 1):
        log.step("ok", command=f"./check {n}")
    assert order_of_folding(log, [view, run])[0] == run


def test_lines_that_no_edit_has_touched_stay_in_use_while_their_file_is():
    log = Log()
    pending = log.read("a.py", source("second"), offset=400)
    both = log.step(f"==> b.py <==\n{source('b')}\n==> c.py <==\n{source('c')}", name="read", paths=["b.py", "c.py"])
    work(log, 8)
    log.edit("a.py", "def first_3(total, weight):\n", "def first_3(total):\n")
    log.edit("b.py", "def b_3(total, weight):\n", "def b_3(total):\n")
    assert [needs_of(log.state, keep=3)[id] for id in (pending, both)] == [Need.IN_USE] * 2


def test_a_cost_fold_leaves_the_view_of_a_file_until_its_edits_have_ended():
    log = Log(fold="off")
    view = log.read("a.py", source("a", 60))
    work(log, 28)
    log.edit("a.py", "def a_3(total, weight):", "def a_3(total):")
    assert log.fold("expiry") and not log.sent(view).startswith("[Folded")
    work(log, 8)
    assert log.fold("expiry") and log.sent(view).startswith("[Folded to an outline")


def test_a_cost_fold_leaves_the_latest_long_command_of_its_kind():
    log = Log(fold="off")
    earlier, latest = (log.step("Done.", command=f"git commit -m '{prose(n, 20)}'") for n in range(2))
    work(log, 28)
    log.fold("expiry")
    assert ("command" in arguments(log, earlier), "command" in arguments(log, latest)) == (False, True)


def test_a_run_that_passed_keeps_its_counts_and_not_the_errors_that_its_tests_logged():
    log = Log()
    ending = " 1309 pass\n 0 fail\n 2849 expect() calls\nRan 1309 tests across 58 files."
    id = log.step(f"src/a.test.ts:\nerror: Item 3 failed\n{prose(1, 30)}\n{ending}", command="bun test")
    work(log, 4)
    log.fold("asked")
    assert log.sent(id).endswith(ending) and "Item 3 failed" not in log.sent(id)


def test_a_command_that_the_user_ran_is_listed_when_it_leaves():
    log = Log(window=8000)
    id = log.add(Notice(text=prose(1, 9), topic="shell", title="", ran=ShellRun("make docs", "error", "exit 2")))
    while log.sent(id):
        work(log, 1)
    assert f"id={id}: the user ran $ make docs (exit 2)" in log.text


def test_old_edits_keep_their_diffs_while_other_steps_leave():
    log = Log(window=16_000, fold="off")
    edits = [log.edit("a.py", f"limit_{n} = 1", f"limit_{n} = 2\n{prose(n, 5)}") for n in range(4)]
    work(log, 150)
    assert sum(bool(fold.gone) for fold in log.folds) > 3
    for n, id in enumerate(edits):
        assert f"limit_{n} = 2" in str(arguments(log, id))


def test_a_log_far_beyond_the_window_is_folded_without_outlining_what_leaves():
    log = Log(window=10_000_000, fold="off")
    views = [log.read(f"f{n}.py", source(f"f{n}")) for n in range(300)]
    fold = plan_window_fold(log.state, "window", 16_000, 32_000, keep=3)
    assert len(log.state.drafts) < 150
    log.add(fold)
    assert log.state.size <= 32_000 and "def f290_7(total, weight):" in log.sent(views[290])
    log.check()


DOTS = "".join(f"{'.' * 72} [ {n}0%]\n" for n in range(1, 10))
BROKEN = "E   TypeError: chain is no list\nERROR tests/test_basic.py\n1 error in 0.42s\n"


@pytest.mark.parametrize(
    ("command", "output", "kept"),
    [
        ("pytest -q | tail -40", f"{DOTS}639 passed, 21 skipped in 1.10s\n", "639 passed"),
        ("grep -n cart a.md; pytest | tail", "12:the cart and what is in it\n" * 60 + BROKEN, "chain is no list"),
        ("npm test", prose("cases", 30) + "\n# tests 60\n# pass  60\n# skip  2\n\n# ok\n\n", "# pass  60"),
        ("cat notes.txt && pytest -q", f"{prose('notes', 30)}\n{DOTS}7 passed in 1s\n", "7 passed"),
    ],
)
def test_a_fold_keeps_how_a_test_run_ended_whatever_came_before_it(folding, command, output, kept):
    log, fold = folding
    fold(result := log.step(output, command=command))
    assert kept in next(message for message in log.state.messages if message.entry == result).text
