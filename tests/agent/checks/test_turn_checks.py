"""Verdicts, goals, attempts, bisection and reviews, through real turns, files and commands."""

import json
import sys

import pytest

from rolltop.agent.checks.bisect import first_failing
from rolltop.agent.checks.goal import Goal, RoundCounter, ladder_of
from rolltop.core.commands import Continue, FindBreak, RunTests, Send, Stop, SwitchBranch
from rolltop.core.entries import Notice, TurnEnd
from rolltop.core.events import Activity, Trouble
from rolltop.core.models import ModelChoice
from tests.support.agent import ask, bodies, do, record_events, until
from tests.support.scripted import call, calls, delta, hold, raw, say

TESTS = f"{sys.executable} -B -m unittest"
TEST = "import unittest, a\n\nclass A(unittest.TestCase):\n    def test_one(self):\n        self.assertEqual(a.X, 1)\n"
CHECK = "grep -q 'X = 1' a.py"
DONE = say("Done.")
README = call("write", path="README.md", content="X is 1.")


@pytest.fixture(autouse=True)
def files(project):
    (project / "a.py").write_text("X = 0\n")
    (project / "test_a.py").write_text(TEST)


def put(value):
    return shell(f"echo 'X = {value}' > a.py")


def shell(command, **more):
    return call("shell", command=command, **more)


def last_sent(server):
    return server.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("steps", "state", "words"),
    [
        ([call("edit", path="a.py", old="0", new="1")], "unchecked", "Not checked"),
        ([put(1), shell(TESTS)], "passed", "(1 passed)"),
        ([put(2), shell(f"{TESTS} 2>&1 | tail -3")], "failed", "(1 failed)"),
        ([put(1), shell(TESTS), put(2)], "unchecked", "since the last change"),
        ([put(1), shell(TESTS), put(2), put(1)], "passed", "(1 passed)"),
        ([put(1), shell(TESTS), README], "partial", "(1 passed, before the edit to README.md)"),
        ([put(1), shell(TESTS), README, shell(TESTS)], "passed", "(1 passed)"),
        ([put(1), shell(TESTS), README, put(2)], "unchecked", "since the last change"),
        ([put(2), shell(TESTS), README], "unchecked", "it failed before"),
        ([put(1), shell(TESTS), shell("echo a > requirements.txt")], "unchecked", "since the last change"),
        ([put(1), shell(TESTS), call("write", path="tests/a.md", content="a")], "unchecked", "since the last change"),
        ([put(2), shell(TESTS), put(1)], "unchecked", "since the last change"),
        ([put(1), shell(f"{TESTS} && git commit")], "unchecked", "1 passed, but the command line exited"),
        ([call("task", prompt="Mend it"), put(1), shell(TESTS), DONE], "passed", "(1 passed)"),
        ([call("task", prompt="Mend it"), put(1), shell(TESTS), put(2), DONE], "unchecked", "Not checked"),
        ([put(1), call("task", prompt="Test it"), shell(TESTS), DONE, put(2)], "unchecked", "since the last change"),
        ([put(1), shell(f"{TESTS} test_a.A.test_one")], "partial", "Passed in part"),
        ([shell(f"echo 'X = 1' > a.py && {TESTS}")], "passed", "Passed"),
        ([put(1), shell(f"cat a.py && {TESTS} && echo 'X = 2' > a.py")], "unchecked", "a.py changed while it ran"),
        ([put(1), *[shell(f"{TESTS} 2> report.txt && cat report.txt")] * 2], "passed", "Passed"),
        ([put(1), shell(f"sleep 60; {TESTS}", background=True)], "unchecked", "in the background"),
        ([put(1), shell(f"sleep 0.5; {TESTS}", background=True), shell("job 1", timeout=30)], "passed", "Passed"),
        ([shell("sed -i 's/X, 1/X, 0/' test_a.py"), shell(TESTS)], "passed", "tests were changed"),
        ([shell("rm test_a.py"), shell(TESTS)], "unchecked", "tests were deleted: no tests ran"),
    ],
)
async def test_a_verdict_says_what_is_known(session, server, steps, state, words):
    server.script(*steps, say("All tests pass."))
    verdict = (await ask(session, "go")).verdict
    assert verdict.state == state
    assert words in verdict.line


async def test_a_turn_that_changes_nothing_has_no_verdict(session, server):
    server.script(put(1), DONE, shell("ls"), DONE, put(2), put(1), DONE)
    assert [bool((await ask(session, "go")).verdict) for _ in range(3)] == [True, False, False]


async def test_a_model_that_leaves_a_file_broken_is_sent_back_once(session, server):
    server.script(put("("), DONE, say("It is valid."), shell("echo { > b.json"), DONE, shell("echo {} > b.json"), DONE)
    end = await ask(session, "go")
    assert "a.py:1" in last_sent(server)
    assert (end.outcome, end.verdict.state, end.verdict.broken[0].path) == ("finished", "failed", "a.py")
    assert (await ask(session, "next")).verdict.broken == ()


async def test_the_user_runs_the_tests_and_the_model_hears_of_it(session, server):
    server.script(put(2), DONE, DONE)
    await ask(session, "go")
    await do(session, RunTests())
    assert bodies(session, Notice)[-1].verdict.state == "failed"
    await ask(session, "fix it")
    assert "AssertionError: 2 != 1" in json.dumps(server.requests[-1])


async def test_until_hands_back_the_failure_and_ends_with_the_pass(sandboxed, server):
    server.script(DONE, put(1), DONE)
    end = await ask(sandboxed, f"/until {CHECK} || (echo wrong value; exit 3)\nSet X.")
    assert "wrong value\\n[Exit code 3]" in json.dumps(server.requests[1])
    assert "/until" not in json.dumps(server.requests[0])
    assert (end.outcome, end.verdict.state) == ("finished", "passed")


async def test_until_gives_up_and_holds_for_a_continued_turn_but_not_the_next(session, server):
    server.script(*[DONE] * 5, put(1), DONE, put(2), DONE)
    end = await ask(session, f"/until {CHECK}")
    assert (end.outcome, end.verdict.state, len(server.requests)) == ("failed", "failed", 4)
    await do(session, Continue())
    assert bodies(session, TurnEnd)[-1].verdict.state == "passed"
    assert (await ask(session, "other")).outcome == "finished"


async def test_a_pass_says_that_the_checks_own_script_changed(session, server, project):
    (project / "check.sh").write_text("false\n")
    server.script(shell("echo true > check.sh"), DONE)
    assert (await ask(session, "/until sh check.sh")).verdict.line.startswith("Passed, but tests were changed")


async def test_a_pass_is_void_once_someone_else_changes_the_file(session, server, project):
    server.script(put(1), shell(TESTS), held := hold(DONE))
    session.tell(Send("go"))
    await until(held.reached.is_set)
    (project / "a.py").write_text("X = 5\n")
    held.release()
    await session.settled()
    assert bodies(session, TurnEnd)[-1].verdict.state == "unchecked"


async def test_until_is_not_met_by_hiding_a_failure(session, server):
    server.script(DONE, put(1), DONE)
    assert (await ask(session, f"/until {TESTS} || true")).verdict.state == "passed"


async def test_a_ladder_keeps_to_the_spending_limit(start_app, server, project):
    session = start_app(spending_limit=1.0).create(project)
    session.checks.standing = Goal(CHECK, 4, ladder_of("cheap,dear", session.choice))
    server.script(raw(delta("stop", content="Done."), {"choices": [], "usage": {"prompt_tokens": 9, "cost": 2.0}}))
    await ask(session, "go")
    assert "its limit is" in bodies(session, TurnEnd)[-1].text
    assert len(server.requests) == 1


async def test_until_keeps_to_the_limit_of_steps(start_app, project, server):
    server.script(DONE, DONE)
    assert "limit of 2 steps" in (await ask(start_app(max_steps=2).create(project), "/until false")).text


async def test_until_keeps_to_the_rules(start_app, project, server):
    server.script(DONE)
    end = await ask(start_app(deny=["shell:touch *"]).create(project), "/until --attempts 3 touch made")
    assert "deny rule" in end.text
    assert not (project / "made").exists()


def test_rounds_go_on_only_while_fewer_tests_fail():
    falling, flailing = RoundCounter(), RoundCounter()
    assert not any(falling.gives_up("x", failing) for failing in range(12, 0, -1))
    assert [flailing.gives_up(letter, 3) for letter in "abcdefg"] == [False] * 6 + [True]


async def test_each_attempt_starts_afresh_on_a_branch_with_the_next_model(session, server, project):
    session.checks.standing = Goal(CHECK, 2, ladder_of("cheap,dear", session.choice))
    server.script(shell("echo 'X = 2' > a.py; touch junk"), *[DONE] * 4, put(1), DONE)
    assert (await ask(session, "go")).outcome == "finished"
    assert [request["model"] for request in server.requests] == ["cheap"] * 5 + ["dear"] * 2
    assert "junk" not in json.dumps(server.requests[-1])
    assert not (project / "junk").exists()
    first, _ = await session.rewinder.branches()
    await do(session, SwitchBranch(first.entry))
    assert (project / "a.py").read_text() == "X = 2\n"


async def test_a_ladder_keeps_to_local_only_and_all_failing_puts_the_files_back(start_app, server, project):
    session = start_app(local_only=True).create(project)
    remote = ModelChoice("openai-compatible", "dear", "https://models.example/v1")
    session.checks.standing = Goal(CHECK, 5, (session.choice, remote))
    server.script(put(2), *[DONE] * 4)
    await ask(session, "go")
    assert "local-only" in bodies(session, TurnEnd)[-1].text.lower()
    assert (project / "a.py").read_text() == "X = 0\n"
    assert len(await session.rewinder.branches()) == 2


async def test_stop_ends_the_attempts_and_keeps_the_files(session, server, project):
    server.script(put(2), DONE)
    events = record_events(session)
    session.tell(Send("/until --attempts 3 sleep 60"))
    await until(lambda: Activity("Running sleep 60") in events)
    await do(session, Stop())
    assert [end.outcome for end in bodies(session, TurnEnd)] == ["stopped"]
    assert (project / "a.py").read_text() == "X = 2\n"


def test_run_exits_well_only_when_the_command_passes(rolltop, server, project):
    server.script(say("First."), put(1), say("Second."), put(2), *[DONE] * 4)
    done = rolltop.run("--mode", "full", "--until", CHECK, "go")
    assert (done.returncode, done.stdout) == (0, "Second.\n")
    assert f"Verdict: Passed: {CHECK}" in done.stderr
    found = rolltop("bisect", rolltop.latest(), "grep -q 0 a.py", "--mode", "full")
    assert (found.returncode, "+X = 1" in found.stdout) == (0, True)
    done = rolltop.run("--mode", "full", "--until", CHECK, "--attempts", "1", "--json", "go")
    verdicts = [event for event in map(json.loads, done.stdout.splitlines()) if event["type"] == "verdict"]
    assert (done.returncode, [verdict["state"] for verdict in verdicts]) == (1, ["failed"])
    assert (project / "a.py").read_text() == "X = 1\n"
    assert rolltop.run("--attempts", "2", "go").returncode == 2


@pytest.mark.parametrize("sandbox", [True, False])
async def test_bisecting_finds_the_step_and_leaves_the_folder_alone(start_app, home, server, project, sandbox):
    (home.data / "config.toml").write_text(f"[safety]\nsandbox = {str(sandbox).lower()}\n")
    session = start_app().create(project)
    server.script(put(1), shell("mkdir d; echo 1 > d/b"), put(2), shell("rm -r d"), shell("echo 1 > c"), DONE)
    await ask(session, "go")
    before = {path: path.stat().st_ctime_ns for path in (project, *project.rglob("*"))}
    await do(session, FindBreak(f"touch made && grep -q 'X = 1' {project}/a.py"))
    found = bodies(session, Notice)[-1]
    assert found.title.startswith("Step 3 of 5 broke")
    assert [(diff.path, "+X = 2" in diff.patch) for diff in found.diffs] == [("a.py", True)]
    assert {path: path.stat().st_ctime_ns for path in (project, *project.rglob("*"))} == before


async def test_bisecting_blames_no_step_for_what_the_user_did_or_what_never_passed(session, server, project):
    server.script(put(1), DONE, shell("echo 'Y = 1' >> a.py"), DONE)
    await ask(session, "go")
    (project / "a.py").write_text("X = 5\n")
    await ask(session, "more")
    for command, words in {
        CHECK: "from outside the session",
        "false": "without the session's changes",
        "true": "no step",
    }.items():
        await do(session, FindBreak(command))
        assert words in bodies(session, Notice)[-1].title


async def test_bisecting_takes_few_runs_and_finds_every_place():
    for broken in range(1, 201):
        tried = []

        async def passes(count, broken=broken, tried=tried):
            tried.append(count)
            return count < broken

        assert await first_failing(200, passes) == broken
        assert len(tried) <= 16


async def test_a_review_has_a_fresh_context_the_diff_and_no_right_to_write(session, server, project):
    server.script(put(2), say("My own praise."), call("write", path="b", content="x"), say("1. a.py:1 is wrong."))
    await ask(session, "set X to 1")
    assert (await ask(session, "/review")).outcome == "finished"
    sent = json.dumps(server.requests[2])
    assert "1 +X = 2" in sent and "set X to 1" in sent and "praise" not in sent
    assert not (project / "b").exists()
    assert bodies(session, Notice)[-1].text.endswith("a.py:1 is wrong.")


async def test_a_review_of_the_branch_has_its_commits_and_new_files(session, server):
    git = "git -c user.name=a -c user.email=a@example.com"
    start = f"git init -qb main; git add .; {git} commit -qm a; git switch -qc work"
    server.script(shell(f"{start}; echo 'X = 7' > a.py; {git} commit -qam b; touch new.py"), DONE, say("Fine."))
    await ask(session, "go")
    await ask(session, "/review branch")
    assert "1 +X = 7" in last_sent(server) and "new.py" in last_sent(server)


async def test_there_is_nothing_to_review_or_bisect_without_a_change(session):
    assert "nothing to review" in (await ask(session, "/review session")).text
    events = record_events(session)
    await do(session, FindBreak("false"))
    assert ["changed no file" in event.text for event in events if isinstance(event, Trouble)] == [True]


async def test_only_new_findings_in_changed_files_follow_and_no_step_waits(start_app, home, server, project):
    checker = "until [ -e go ]; do sleep 0.05; done; grep -Hn BAD *.py"
    (home.data / "config.toml").write_text(f"[check]\ncommand = '{checker}'\n")
    (project / "a.py").write_text("X = 0\nBAD = 'old'\n")
    (project / "other.py").write_text("BAD = 'elsewhere'\n")
    session = start_app(mode="auto").create(project)
    if obstacle := await session.workspace.sandbox.unavailable_reason():
        pytest.skip(obstacle)
    server.script(calls(call("edit", path="a.py", old="X = 0", new="\n\nBAD = 'new'")), held := hold(DONE), DONE)
    session.tell(Send("go"))
    await until(held.reached.is_set)
    (project / "go").touch()
    await until(lambda: session.checks._watch.findings)
    held.release()
    await session.settled()
    assert last_sent(server).splitlines()[1:] == ["a.py:3: BAD = 'new'"]
    assert bodies(session, TurnEnd)[-1].verdict.line == "Not checked · 1 new finding"


async def test_a_job_number_is_not_given_again_after_a_restart(start_app, server, project):
    id = None
    for number in (1, 2, 3):
        app = start_app()
        session = app.open(id) if id else app.create(project)
        server.script(shell("sleep 60", background=True), DONE)
        await ask(session, "go")
        assert f"This is job {number}." in last_sent(server)
        id = session.id
        await app.aclose()
