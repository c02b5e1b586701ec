"""The rules that hold for a small model whatever it replies, through the real loop and tools."""

import asyncio
import json
import re

import pytest

from rolltop.agent.small.assignment import ATTEMPTS
from rolltop.agent.small.sorting import FAULTS
from rolltop.core.commands import Send
from rolltop.core.entries import Assistant, Notice, ToolResult, TurnEnd
from rolltop.core.events import TextDelta
from tests.support.agent import ask, bodies, record_events
from tests.support.scripted import Held, cut, say

CALC = "def add(a, b):\n    return a - b\n\n\ndef mul(a, b):\n    return a * b\n"
TEST = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"
PACKAGE = '{\n  "name": "a",\n  "scripts": {\n    "test": "echo"\n  }\n}\n'


def sorted_as(kind, *forbidden, intent="fix", wanted="keep"):
    """The model is asked again about talk of a fault, and about each thing that it lists as forbidden."""
    replies = [{"kind": kind, "do_not_touch": forbidden, "search": ""}, *[{"intent": intent}] * (kind in FAULTS)]
    replies += [{"wanted": f"{wanted} {name}"} for name in forbidden if name != "anything"]
    return [say(json.dumps(one)) for one in replies]


def deletes(what):
    return say(json.dumps({"deletes": what}))


def reply(name, **arguments):
    return say(json.dumps({"name": name, "arguments": arguments}))


def code(text, path="calc.py"):
    return say(f"{path}\n```\n{text}\n```")


def names(old, new):
    return say(json.dumps({"old_name": old, "new_name": new}))


def answer(text="I did it all."):
    return reply("answer", text=text)


def offered(request):
    calls = request["response_format"]["json_schema"]["schema"]["anyOf"]
    return [(call["properties"]["name"]["const"], call["properties"]["arguments"]["properties"]) for call in calls]


def asked(server, number):
    """Counts the sorting as one request."""
    requests = [one for one in server.requests if not re.search("'intent'|'wanted'", str(one.get("response_format")))]
    return requests[number]["messages"][-1]["content"]


@pytest.fixture
def play(start_app, server, project):
    """Plays a turn in a project of these files, and returns the report and the files that differ after it.

    Asked for more, the model repeats its last reply.
    """

    async def run(prompt, files, *replies, **flags):
        for name, text in files.items():
            (project / name).parent.mkdir(exist_ok=True)
            (project / name).write_bytes(text.encode())
        replies = [one for given in replies for one in (given if isinstance(given, list) else [given])]
        server.script(*replies, *[replies[-1]] * (ATTEMPTS + 1))
        run.session = start_app(attended=False, **{"profile": "small"} | flags).create(project)
        run.events = record_events(run.session)
        assert (await ask(run.session, prompt)).outcome == "finished" and len(server.requests) >= len(replies)
        now = {p.relative_to(project).as_posix(): p.read_bytes().decode() for p in project.rglob("*") if p.is_file()}
        changed = {name: now.get(name) for name in now | files if now.get(name) != files.get(name)}
        return bodies(run.session, Assistant)[-1].text, changed

    return run


@pytest.mark.parametrize("sorting", [sorted_as("question"), say("Let me see.")])
async def test_a_question_is_offered_no_tool_that_writes_and_gets_none_by_force(play, server, sorting):
    forced = reply("edit", path="calc.py", old="a - b", new="0"), reply("shell", command="rm calc.py")
    report, changed = await play("which function adds", {"calc.py": CALC}, sorting, *forced, answer("add()"))
    assert not changed and report.startswith("add()") and "no file was changed" in report
    assert "return a" not in json.dumps(server.requests[0])
    assert {name for one in server.requests[1:] for name, _ in offered(one)} == {"search", "read", "recall", "answer"}


@pytest.mark.parametrize("sorting", [sorted_as("bug", intent="explain"), sorted_as("change", "anything")])
async def test_talk_of_a_fault_that_asks_for_no_fix_is_a_question(play, sorting):
    report, changed = await play("why is add off", {"calc.py": CALC}, sorting, code("return a + b"))
    assert not changed and "no file was changed" in report


@pytest.mark.parametrize(("prompt", "has_code"), [("what does mul do", True), ("which door was it", False)])
async def test_with_no_code_to_show_the_model_is_not_asked_to_name_a_function(play, server, prompt, has_code):
    await play(prompt, {"calc.py": CALC}, sorted_as("question"), answer())
    assert ("Name the function" in asked(server, 1)) == ("Do not guess" not in asked(server, 1)) == has_code


async def test_a_definition_goes_with_its_test_and_its_import(play):
    test = "from calc import add, mul\n\n\ndef test_mul():\n    assert mul\n\n\ndef test_add():\n    assert add\n"
    _, changed = await play(
        "drop mul", {"calc.py": CALC, "test_calc.py": test}, sorted_as("remove"), deletes("all of mul")
    )
    assert changed == {
        "calc.py": "def add(a, b):\n    return a - b\n",
        "test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add\n",
    }


async def test_a_definition_that_is_in_use_stays(play):
    report, changed = await play("drop mul", USES, sorted_as("remove"), deletes("all of mul"))
    assert not changed and "still used in use.py" in report


@pytest.mark.parametrize(("what", "expected"), [("all of", {"old.py": None}), ("something inside", {})])
async def test_a_file_is_deleted_only_if_all_of_it_is_meant(play, what, expected):
    _, changed = await play("old.py can go", {"old.py": "1\n"}, sorted_as("remove"), deletes(f"{what} old.py"))
    assert changed == expected


async def test_the_same_place_is_tried_again_at_a_higher_temperature(play, server):
    await play("add is off", {"calc.py": CALC.partition("\n\n")[0]}, sorted_as("change"), say("No."))
    first, second = server.requests[1:]
    assert first["messages"] == second["messages"] and first["temperature"] < second["temperature"]


async def test_a_checker_s_finding_is_in_the_verdict_and_the_request_is_not_redone(play, server, home):
    home.settings.write_text("[check]\ncommand = 'grep -Hn 22 *.py'\n")
    report, changed = await play(
        "PORT 22", {"a.py": "PORT = 1\n"}, sorted_as("change"), code("PORT = 22", "a.py"), mode="full"
    )
    assert changed and "+PORT = 22" in report and len(server.requests) == 2
    assert "1 new finding" in bodies(play.session, TurnEnd)[-1].verdict.line


async def test_the_report_is_the_diff_and_the_model_s_claim_is_never_shown(play, server):
    replies = sorted_as("change"), say("I fixed it all.\n```python\nreturn a + b\n```\nTested too.")
    report, changed = await play("add is wrong", {"calc.py": CALC.replace("\n", "\r\n")}, *replies)
    assert changed == {"calc.py": CALC.replace("a - b", "a + b").replace("\n", "\r\n")}
    assert "-    return a - b\n+    return a + b" in report and "No tests were run" in report and "it all" not in report
    assert "".join(event.text for event in play.events if isinstance(event, TextDelta)) == report
    assert not {"tools", "response_format"} & server.requests[1].keys() and "return a - b" in asked(server, 1)


@pytest.mark.parametrize("kind", ["change", "bug", "add", "remove", "rename", "failing test"])
async def test_words_alone_change_nothing_and_prove_nothing(play, kind):
    report, changed = await play("do it to add", {"calc.py": CALC}, sorted_as(kind), say("I did it all."))
    assert not changed and "could not do this" in report and "did it" not in report


@pytest.mark.parametrize(
    ("kind", "path", "text", "why"),
    [
        ("change", "calc.py", "return (a + b", "Syntax error in calc.py"),
        ("change", "package.json", '"name": "a",\n"name": "b",', '"name" twice'),
        ("new file", "new.json", '{"a": 1, "a": 2}', '"a" twice'),
        ("new file", "new.py", "def f(:", "Syntax error in new.py"),
        ("bug", "calc.py", "def add(a, b):\n    # adds\n    return a - b", "changes no code"),
        ("change", "calc.py", "def add(a, b):\n    return plus(a, b)", "uses plus"),
        ("change", "calc.py", "def add(a, b):\n" + "    print(1)\n" * 13 + "    return a - b", "far more code"),
        ("remove", "calc.py", "", "would remove"),
    ],
)
async def test_an_unsound_change_is_never_made(play, kind, path, text, why):
    files = {"calc.py": CALC.partition("\n\n")[0] + "\n", "package.json": PACKAGE}
    report, changed = await play(f"see to {path}", files, sorted_as(kind), code(text, path))
    assert not changed and why in report and "None of its changes is left" in report


async def test_a_change_whose_second_half_is_unsound_is_not_begun(play):
    halves = say("calc.py\n```\nreturn a + b\n```\n\ncalc.py\n```\nreturn (a - b\n```")
    report, changed = await play("fix calc.py, for b.py", {"calc.py": CALC}, sorted_as("change"), halves)
    assert not changed and "could not do this" in report


async def test_a_block_that_is_repeated_is_made_once(play):
    twice = say("```\nreturn a + b\n```\n\n" * 2)
    _, changed = await play("fix add in calc.py for b.py", {"calc.py": CALC}, sorted_as("change"), twice)
    assert changed == {"calc.py": CALC.replace("a - b", "a + b")}


async def test_a_place_that_the_model_leaves_as_it_is_gives_way_to_the_next(play, server):
    files = {"a.py": "LIMIT = 1\n", "lib/b.py": "LIMIT = 2\n"}
    _, changed = await play("LIMIT 3", files, sorted_as("change"), code("LIMIT = 1", ""), code("LIMIT = 3", ""))
    assert changed == {"lib/b.py": "LIMIT = 3\n"} and "LIMIT = 1" not in asked(server, 2)
    logged = [one.text for one in bodies(play.session, Notice) if one.topic == "files"]
    assert [f"{text}\n\nRequest: LIMIT 3" for text in logged] == [asked(server, 1), asked(server, 2)]


async def test_for_a_new_value_the_model_sees_its_line_alone_and_cannot_make_up_the_rest(play, server):
    net = "def fetch(url, wait=30):\n    log(url)\n    return get(url, wait)\n"
    made_up = code("def fetch(url, wait=60):\n    pass", "net.py")
    _, changed = await play("wait 1 minute", {"net.py": net}, sorted_as("change"), made_up)
    assert changed == {"net.py": net.replace("30", "60")} and "log" not in asked(server, 1)


async def test_a_bug_that_a_test_shows_is_only_fixed_once_it_passes(play):
    files = {"calc.py": CALC, "test_calc.py": TEST}
    report, changed = await play("add is off", files, sorted_as("bug"), code("return a * b"))
    assert not changed and "still failed" in report


async def test_a_traceback_s_frames_are_tried_from_the_innermost(play, server):
    trace = 'Traceback (most recent call last):\n File "calc.py", line 2, in add\n File "calc.py", line 6, in mul\n'
    await play(trace, {"calc.py": CALC}, sorted_as("bug"), say("No."))
    assert "a * b" in asked(server, 1) and "a - b" in asked(server, 2)


async def test_the_manual_is_not_changed_in_place_of_the_code(play, server):
    files = {"conf.py": "PORT = 1\n", "README.md": "PORT is 1.\n"}
    _, changed = await play("PORT 2", files, sorted_as("change"), say("No."), code("PORT is 2.", "README.md"))
    assert not changed and "PORT is" not in asked(server, 2)


async def test_a_value_that_is_set_beside_a_new_file_is_asked_for_in_its_turn(play):
    replies = sorted_as("new file"), code("print(1)", "hi.py"), code("PORT = 2", "conf.py")
    report, changed = await play("make hi.py, set PORT to 2 in conf.py", {"conf.py": "PORT = 1\n"}, *replies)
    assert changed == {"hi.py": "print(1)\n", "conf.py": "PORT = 2\n"} and all(path in report for path in changed)


@pytest.mark.parametrize("is_cut", [False, True])
async def test_a_block_that_is_not_closed_counts_unless_the_reply_was_cut_off(play, is_cut):
    unclosed = say("```\nPORT = 2")
    _, changed = await play(
        "PORT 20", {"a.py": "PORT = 1\n"}, sorted_as("change"), cut(unclosed) if is_cut else unclosed
    )
    assert bool(changed) != is_cut


async def test_a_new_file_and_a_change_come_in_one_reply(play):
    both = say("hi.py\n```\nprint(1)\n```\n\ncalc.py\n```\nreturn a + b\n```")
    _, changed = await play("make hi.py, fix add in calc.py", {"calc.py": CALC}, sorted_as("new file"), both)
    assert changed == {"hi.py": "print(1)\n", "calc.py": CALC.replace("a - b", "a + b")}


async def test_a_fix_that_fails_the_test_is_taken_back_before_the_next_try(play, server):
    tries = code("def add(a, b=0):"), code("return a + b")
    report, changed = await play("红了", {"calc.py": CALC, "test_calc.py": TEST}, sorted_as("failing test"), *tries)
    assert changed == {"calc.py": CALC.replace("a - b", "a + b")} and "pass now" in report and "b=0" not in report
    assert "return a - b" in asked(server, 1) and "-1 == 5" in asked(server, 1)


async def test_a_change_that_breaks_the_tests_is_taken_back_and_shown(play):
    files, tries = {"calc.py": CALC.replace("-", "+"), "test_calc.py": TEST}, [code("return a")]
    report, changed = await play("speed up add", files, sorted_as("change", "tests"), *tries)
    assert not changed and "fail with it" in report and "+    return a\n" in report


async def test_a_new_value_stays_although_a_test_expects_the_old_one(play):
    files = {"conf.py": "PORT = 1\n", "test_conf.py": "import conf\n\n\ndef test_it():\n    assert conf.PORT == 1\n"}
    report, changed = await play("PORT 2", files, sorted_as("change"), code("PORT = 2", "conf.py"))
    assert changed == {"conf.py": "PORT = 2\n"} and "The tests fail" in report


async def test_tests_that_fail_anyway_keep_no_change_from_being_made(play):
    replies = sorted_as("change"), code("def mul(a, b):\n    return b * a")
    report, changed = await play("swap in mul", {"calc.py": CALC, "test_calc.py": TEST}, *replies)
    assert changed == {"calc.py": CALC.replace("a * b", "b * a")} and "both with the change and without" in report


async def test_a_call_of_a_name_that_nothing_defines_is_turned_down(play):
    files = {"a.js": "function f(a) {\n  return g(a);\n}\n"}
    report, changed = await play("a.js: f -> safeG", files, sorted_as("change"), code("return safeG(a);", "a.js"))
    assert not changed and "calls safeG" in report


async def test_where_no_fix_passes_all_is_as_it_was(play):
    tries = code("def test_add():\n    pass", "test_calc.py"), code("return a")
    report, changed = await play("red", {"calc.py": CALC, "test_calc.py": TEST}, sorted_as("failing test"), *tries)
    assert not changed and "could not do this. The tests still failed." in report


@pytest.mark.parametrize("kind", ["change", "failing test"])
async def test_a_file_that_the_user_ruled_out_is_neither_shown_nor_changed(play, server, kind):
    replies = code("return a + b", "./calc.py"), code("assert add(2, 3) == -1", "test_calc.py")
    prompt, files = "the test fails; update the test, do not touch calc.py", {"calc.py": CALC, "test_calc.py": TEST}
    _, changed = await play(prompt, files, sorted_as(kind, "calc.py"), *replies)
    assert list(changed) == ["test_calc.py"] and "def mul" not in asked(server, 1)


async def test_a_file_that_is_only_named_is_not_ruled_out(play):
    replies = sorted_as("change", "conf.py", wanted="edit"), code("PORT = 2", "conf.py")
    _, changed = await play("set PORT to 2 in conf.py", {"conf.py": "PORT = 1\n"}, *replies)
    assert changed == {"conf.py": "PORT = 2\n"}


@pytest.mark.parametrize("sorting", [sorted_as("change"), sorted_as("change", "conf.py", wanted="edit")])
async def test_a_ban_that_the_model_sees_only_in_its_own_clause_holds(play, server, sorting):
    replies = sorting, say('{"wanted": "keep conf.py unchanged"}'), code("PORT = 2", "conf.py")
    files = {"conf.py": "PORT = 1\n", "local.py": "PORT = 1\n"}
    report, changed = await play("PORT is 2 now; hands off conf.py", files, *replies)
    assert server.requests[len(sorting)]["messages"][-1]["content"].startswith("hands off conf.py [")
    assert not changed and "conf.py is to stay" in report


async def test_an_addition_without_the_name_that_was_asked_for_is_turned_down(play):
    replies = sorted_as("add"), code("def mul(a, b):\n    return a * b * 2")
    report, changed = await play("add a twice(a) beside mul", {"calc.py": CALC}, *replies)
    assert not changed and "does not add twice" in report


async def test_a_tool_s_settings_file_is_found_by_the_tool_s_name(play):
    files = {"calc.py": CALC, ".travis.yml": "language: python\n"}
    _, changed = await play("we no longer use travis", files, sorted_as("remove"), deletes("all of .travis.yml"))
    assert changed == {".travis.yml": None}


async def test_a_tool_s_settings_come_after_the_code(play, server):
    files = {"eslint.config.js": "export default { header: 1 }\n", "index.js": "const a = split('header')\n"}
    await play("trim the header", files, sorted_as("change"), say("No."))
    assert asked(server, 1).startswith("index.js")


async def test_a_function_that_the_user_ruled_out_stays(play):
    replies = sorted_as("change", "mul()"), code("def mul(a, b):\n    return a * 0")
    report, changed = await play("fix it but leave mul() be", {"calc.py": CALC}, *replies)
    assert not changed and "leave mul" in report


async def test_a_rename_reaches_every_use_but_longer_names_records_and_what_was_ruled_out(play):
    use = "from calc import mul\nmultiple = mul(1, 2)\n"
    files = {"calc.py": CALC, "use.py": use, "CHANGELOG.md": "mul\n", "docs/a.md": "mul\n"}
    _, changed = await play("mul → times", files, sorted_as("rename", "docs"), names("mul", "times"))
    assert changed == {
        "calc.py": CALC.replace("mul", "times"),
        "use.py": use.replace("mul\n", "times\n").replace("mul(", "times("),
    }


USES = {"calc.py": CALC, "use.py": "import calc\nprint(calc.mul(1, 2))\n"}


async def test_a_rename_that_was_sorted_as_a_change_goes_everywhere_too(play):
    call = code("def times(a, b):\n    return a * b")
    _, changed = await play("mul → times", USES, sorted_as("change"), call)
    assert changed == {name: text.replace("mul", "times") for name, text in USES.items()}


async def test_a_rename_of_one_of_two_namesakes_reaches_the_files_that_use_it(play):
    _, changed = await play("calc.py: mul → times", USES | {"b.py": CALC}, sorted_as("rename"), names("mul", "times"))
    assert changed.keys() == USES.keys()


@pytest.mark.parametrize(("new", "kept", "why"), [("times", ["use.py"], "also in use.py"), ("add", [], "defines add")])
async def test_a_rename_that_cannot_go_everywhere_goes_nowhere(play, new, kept, why):
    report, changed = await play(f"mul → {new}", USES, sorted_as("rename", *kept), names("mul", new))
    assert not changed and why in report


async def test_a_plain_word_that_several_files_use_is_not_renamed_on_a_guess(play):
    report, changed = await play("mul: b → c", {"calc.py": CALC, "x.py": CALC}, sorted_as("rename"), names("b", "c"))
    assert not changed and "in 2 files" in report


async def test_a_rename_of_which_one_edit_is_refused_is_taken_back(play):
    files = USES | {".rolltop/notes.md": "Use mul.\n"}
    report, changed = await play("mul → times", files, sorted_as("rename"), names("mul", "times"), mode="auto")
    assert not changed and "refused" in report


async def test_a_command_is_reported_by_its_output(play, server):
    replies = sorted_as("command"), reply("shell", command="echo red; exit 3"), answer("All green.")
    report, _ = await play("run it", {}, *replies)
    assert "exit 3" in report and "green" not in report
    assert dict(offered(server.requests[1]))["shell"]["background"] == {"enum": [False]}


@pytest.mark.parametrize("command", ["echo {} >> package.json", "rm calc.py"])
async def test_a_command_that_breaks_a_file_or_touches_a_forbidden_one_is_taken_back(play, command):
    replies = sorted_as("command", "calc.py"), reply("shell", command=command), answer()
    report, changed = await play("tidy up, not calc.py", {"package.json": PACKAGE, "calc.py": CALC}, *replies)
    assert not changed and "could not do this" in report


@pytest.mark.parametrize("mode", ["read-only", "ask"])
async def test_what_was_refused_is_not_pressed_for(play, mode):
    replies = sorted_as("new file"), code("1", "a.py")
    report, changed = await play("Make a.py", {}, *replies, mode=mode)
    assert not changed and "refused" in report and "No file was changed" in report


async def test_steering_drops_the_work_and_is_sorted_with_the_request(start_app, server, project):
    (project / "calc.py").write_text(CALC)
    held = Held(code("return a + b"), None)
    server.script(*sorted_as("change"), held, *sorted_as("question"), answer("So."))
    session = start_app(profile="small").create(project)
    turn = asyncio.create_task(ask(session, "fix add"))
    await asyncio.to_thread(held.reached.wait, 30)
    session.tell(Send("only explain"))
    await asyncio.sleep(0)
    held.release()
    await turn
    assert (project / "calc.py").read_text() == CALC and not bodies(session, ToolResult)
    assert asked(server, 2) == "fix add\nonly explain"


async def test_no_secret_reaches_the_model_or_is_lost(play, server):
    token = "ghp_" + "R8kq2LmZx7VbN4tYw9PcJ3hGd6SfA1uE5oXi"
    files = {"conf.py": f'TOKEN = "{token}"\nPORT = 1\n', ".env": "PORT=hunter2hunter2\n"}
    _, changed = await play("PORT 2", files, sorted_as("change"), code("PORT = 2", "conf.py"), mode="auto")
    assert changed == {"conf.py": files["conf.py"].replace("= 1", "= 2")}
    assert token not in json.dumps(server.requests) and "hunter2" not in json.dumps(server.requests)


async def test_further_tools_that_the_user_turned_on_are_offered(play, server, home):
    home.settings.write_text("[extensions]\nsmall_models = true\n")
    await play("what is it", {}, sorted_as("question"), answer())
    assert {"fetch", "lookup"} <= dict(offered(server.requests[1])).keys()


@pytest.mark.parametrize(("prompt", "is_follow_up"), [("actually make it 30", True), ("wait 30", False)])
async def test_a_request_that_names_nothing_is_read_with_the_one_before(
    start_app, server, project, prompt, is_follow_up
):
    (project / "a.py").write_text("WAIT = 1\n")
    (project / "b.py").write_text("PORT = 1\n")
    session = start_app(attended=False, profile="small").create(project)
    server.script(*sorted_as("change"), code("PORT = 2", "b.py"))
    await ask(session, "PORT 2")
    server.script(*sorted_as("change"), *[say("No.")] * ATTEMPTS)
    await ask(session, prompt)
    assert ("PORT = 2" in asked(server, 3)) == ("PORT 2" in asked(server, 3)) == is_follow_up


async def test_a_later_round_does_not_deny_an_earlier_one_s_change(play):
    first = sorted_as("change"), code("return a + b")
    prompt = "/until test -e ../again || (touch ../again; false)\nfix add"
    report, changed = await play(prompt, {"calc.py": CALC}, *first, sorted_as("change"), say("No."))
    assert changed and "earlier one changed is still there" in report
