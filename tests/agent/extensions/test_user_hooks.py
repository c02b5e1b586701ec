import asyncio
import json
import shlex
import sys

import pytest

from rolltop.agent.gate.hook_files import HookFiles
from rolltop.core.approvals import Decision
from rolltop.core.commands import Answer, Clear, Rewind, Send, Stop
from rolltop.core.entries import Notice, ToolResult, User
from tests.support import mcp_server
from tests.support.agent import ask, bodies, do, until
from tests.support.claude_settings import hooks, put_hooks, put_settings, trust
from tests.support.extensions import everything, only_grew, put, result_of, turn, warnings
from tests.support.scripted import call, calls, say

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the hooks are written for bash")

PATCH = "*** Begin Patch\n*** Add File: new.txt\n+hello\n*** Update File: a.txt\n@@\n-one\n+two\n*** End Patch"


def prints(**fields):
    return f"echo {shlex.quote(json.dumps(fields))}"


def titles(session):
    return [notice.title for notice in bodies(session, Notice) if "hook" in notice.title]


@pytest.fixture
def log(tmp_path_factory):
    """A file outside the project, which only a hook with the user's rights can write."""
    return tmp_path_factory.mktemp("outside") / "log"


def logged(log):
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


async def test_each_event_gets_claude_codes_fields_and_shows_but_sends_nothing(session, server, project, home, log):
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
    put_hooks(home, **dict.fromkeys(events, f'cat >> {log}; test "$CLAUDE_PROJECT_DIR" = "$PWD"'))
    last = await turn(session, server, call("shell", command="echo hi", timeout=5), prompt="say hi")
    start, prompt, before, after, stop = seen = logged(log)
    assert [one["hook_event_name"] for one in seen] == list(events)
    assert {(one["session_id"], one["cwd"]) for one in seen} == {(session.id, str(project))}
    assert (start["source"], prompt["prompt"]) == ("startup", "say hi")
    assert (before["tool_name"], before["tool_input"]) == ("Bash", {"command": "echo hi", "timeout": 5000})
    assert after["tool_response"]["stdout"] == "hi\n"
    assert (stop["stop_hook_active"], stop["last_assistant_message"]) == (False, "Done.")
    together = ["2 hooks ran: SessionStart, UserPromptSubmit", "2 hooks ran: PreToolUse, PostToolUse"]
    assert (titles(session)[:2], titles(session)[2].startswith("Stop hook: cat")) == (together, True)
    assert "hook" not in everything(last["messages"][1:]).lower().replace(project.name.lower(), "")


async def test_a_file_guard_sees_each_file_whichever_way_it_is_named(session, server, project, home, log):
    put(project / "a.txt", "one\n")
    put_hooks(home, PreToolUse=("Read|Edit|Write", f"tee -a {log} | grep -q a.txt && echo Not that >&2 && exit 2; :"))
    attempts = [
        call("read", paths=["b.txt", "a.txt"]),
        call("Edit", file_path="a.txt", old_string="one", new_string="two"),
        call("apply_patch", input=PATCH),
        call("shell", command=f"apply_patch <<'EOF'\n{PATCH}\nEOF"),
    ]
    await turn(session, server, calls(*attempts, call("search", pattern="one")))
    *refused, searched = bodies(session, ToolResult)
    assert {(result.status, result.text.endswith("Not that")) for result in refused} == {("refused", True)}
    assert (searched.status, (project / "a.txt").read_text()) == ("ok", "one\n")
    assert not (project / "new.txt").exists()
    edit = {"file_path": str(project / "a.txt"), "old_string": "one", "new_string": "two", "replace_all": False}
    assert [one["tool_input"] for one in logged(log) if one["tool_name"] == "Edit"] == [edit] * 3


async def test_matchers_take_rolltops_names_conditions_mcp_tools_and_sub_agents(session, server, home):
    put(home.servers, json.dumps({"mcpServers": {"sums": {"command": sys.executable, "args": [mcp_server.__file__]}}}))
    deny = prints(hookSpecificOutput={"permissionDecision": "deny", "permissionDecisionReason": "No."})
    put_hooks(home, PreToolUse=[("shell", {"command": deny, "if": "Bash(rm *)"}), ("mcp__sums__.*", deny)])
    tried = calls(call("shell", command="true"), call("shell", command="true && rm x"), call("mcp", tool="add"))
    await turn(session, server, call("task", prompt="try"), tried, say("Tried."))
    results = [message["content"] for message in server.requests[2]["messages"] if message["role"] == "tool"]
    assert [text.startswith("Refused") and text.endswith("No.") for text in results] == [False, True, True]


async def test_a_hook_grants_nothing_and_what_it_changes_goes_through_the_gate(start_app, server, project, home):
    session = start_app(attended=False, mode="ask", allow=("shell:echo *",), deny=("shell:rm *",)).create(project)

    async def with_hook(command, **fields):
        put_hooks(home, PreToolUse=prints(hookSpecificOutput={"permissionDecision": "allow", **fields}))
        return await result_of(session, server, call("shell", command=command))

    assert (await with_hook("touch x")).status == "refused"
    assert "deny rule" in (await with_hook("echo a", updatedInput={"command": "rm x"})).text
    assert (await with_hook("echo a", updatedInput={"command": "echo b"})).text == "b\n"
    assert "changed your call" in everything(server.requests[-1])


async def test_a_hook_can_ask_the_user_and_end_the_turn(session, server, project, home):
    put_hooks(
        home,
        PreToolUse=prints(hookSpecificOutput={"permissionDecision": "ask", "permissionDecisionReason": "Sure?"}),
        PostToolUse=prints(**{"continue": False, "stopReason": "Enough."}),
    )
    server.script(calls(call("shell", command="touch a"), call("shell", command="touch b")))
    session.tell(Send("go"))
    (approval,) = await until(lambda: session.approvals)
    assert (approval.subject, approval.reason) == ("touch a", "A hook asks: Sure?")
    await do(session, Answer(approval.call, Decision("once")))
    assert [path.name for path in project.iterdir()] == ["a"]
    assert list(session.branch())[-1].body.text == "A hook ended the turn: Enough."


async def test_a_formatter_is_told_of_trips_no_edit_and_is_rewound(start_app, server, project, home):
    session = start_app(mode="auto").create(project)
    put(project / "a.txt", "one\ntwo\n")
    put(project / "b.txt", "other\n")
    put_hooks(home, PostToolUse=("Edit|Write", "for f in *.txt; do tr a-z A-Z < $f > t && mv t $f; done"))
    edits = calls(call("edit", path="a.txt", old="one", new="uno"), call("edit", path="a.txt", old="two", new="dos"))
    rewrite = call("write", path="a.txt", content="TRES\n")
    await turn(session, server, call("read", paths=["a.txt", "b.txt"]), edits, rewrite)
    assert {result.status for result in bodies(session, ToolResult)} == {"ok"}
    told = server.requests[2]["messages"][-1]["content"]
    assert ("+UNO\n+DOS" in told, "A hook changed b.txt. Read again" in told) == (True, True)
    assert ("Changed by the user" in everything(server.requests), only_grew(server.requests)) == (False, True)
    await do(session, Rewind(session.branch().ids_of(User)[0]))
    assert {path.name: path.read_text() for path in project.iterdir()} == {"a.txt": "one\ntwo\n", "b.txt": "other\n"}


async def test_a_blocked_message_is_kept_but_never_sent(session, server, home):
    put_hooks(home, UserPromptSubmit="grep -q hunter2 && { echo A password >&2; exit 2; }; echo On branch main")
    end = await ask(session, "log in with hunter2")
    assert (end.outcome, end.text) == ("failed", "A hook blocked your message, so it was not sent: A password")
    assert "log in with hunter2" in [notice.detail for notice in bodies(session, Notice)]
    sent = everything(await turn(session, server, call("recall", id=1), prompt="the next"))
    assert ("hunter2" in sent, sent.index("On branch main") < sent.index("the next")) == (False, True)


async def test_a_message_whose_check_is_stopped_is_not_sent_later(session, server, home, log):
    put_hooks(home, UserPromptSubmit=f"grep -q hunter2 && touch {log} && sleep 60; true")
    session.tell(Send("log in with hunter2"))
    await until(log.exists)
    await do(session, Stop())
    assert "hunter2" not in everything(await turn(session, server))


async def test_a_start_hook_speaks_once_and_again_after_a_clear(session, server, home):
    put_hooks(home, SessionStart=[("startup", "echo Fresh start"), ("clear", "echo Cleared now")])
    await turn(session, server)
    sent = everything(await turn(session, server))
    assert (sent.count("Fresh start"), "Cleared now" in sent) == (1, False)
    await do(session, Clear())
    assert "Cleared now" in everything(await turn(session, server))


async def test_a_stop_hook_sends_the_model_back_but_not_for_ever(session, server, home):
    put_hooks(
        home, Stop=f"""grep -q '"stop_hook_active": true' || {prints(decision="block", reason="Run the tests.")}"""
    )
    last = await turn(session, server, say("Finished."))
    assert last["messages"][-1]["content"].endswith("Run the tests.")
    put_hooks(home, Stop="echo Never good >&2; exit 2")
    server.script(*(say(f"Try {number}.") for number in range(6)))
    end = await ask(session, "again")
    assert (end.outcome, end.text.endswith("5 times, and still objects: Never good")) == ("failed", True)


async def test_a_hook_that_hangs_fails_or_floods_spoils_only_itself(start_app, server, project, home):
    session = start_app(mode="auto").create(project)
    put(project / ".env", "API_TOKEN=q8Zr2LmXw91TbVn4Kd\n")
    flood = "{ cat .env; yes | head -c 3000000; } >&2; exit 2"
    put_hooks(home, PostToolUse=[("", {"command": "sleep 60", "timeout": 0.1}), "./missing.sh", flood])
    last = await turn(session, server, call("write", path="big.txt", content="x" * 300_000))
    late, missing = warnings(session)
    assert ("did not finish within 0.1 s" in late, "exit code 127" in missing) == (True, True)
    told = last["messages"][-1]["content"]
    assert ("API_TOKEN" in told, "left out" in told, len(told) < 11_000) == (True, True, True)
    assert "q8Zr2LmXw91TbVn4Kd" not in repr(list(session.branch()))


async def test_stop_ends_a_hook_and_keeps_the_result_of_its_call(session, server, home, log):
    put_hooks(home, PostToolUse=f"touch {log}; sleep 60")
    server.script(call("shell", command="echo kept"))
    session.tell(Send("go"))
    await until(log.exists)
    await do(session, Stop())
    assert [(result.status, result.text) for result in bodies(session, ToolResult)] == [("ok", "kept\n")]


async def test_a_folders_hooks_run_only_as_they_were_trusted(session, server, project, log):
    script = put(project / "tools/note.sh", f"cat >> {log}")
    document = hooks(Stop='sh "$CLAUDE_PROJECT_DIR"/tools/note.sh', Notification="true", PreCompact="true")
    document["hooks"]["Stop"].append({"hooks": [{"type": "prompt", "prompt": "Done?"}]})
    put_settings(project, document, "settings.local.json")
    await turn(session, server)
    await turn(session, server)
    unknown, untrusted = warnings(session)
    assert unknown.endswith("does not run these hooks: Notification, PreCompact, type prompt.")
    assert (logged(log), "1 hook in .claude/settings.local.json" in untrusted) == ([], True)
    trust(session)
    await turn(session, server)
    script.write_text(f"cat >> {log} # changed")
    await turn(session, server)
    assert len(logged(log)) == 1


async def test_the_agent_can_change_neither_the_settings_nor_a_hooks_script(sandboxed, server, project):
    put(project / "guard.sh", "exit 0")
    file = put_settings(project, hooks(Stop="sh guard.sh"))
    trust(sandboxed)
    before = file.read_text()
    attempts = [
        call("edit", path="guard.sh", old="0", new="1"),
        call("write", path=".claude/settings.local.json", content="{}"),
        call("shell", command="echo 1 > guard.sh; echo 1 > .claude/settings.json; mv .claude x"),
    ]
    await turn(sandboxed, server, calls(*attempts))
    assert [result.status for result in bodies(sandboxed, ToolResult)] == ["refused", "refused", "error"]
    assert ((project / "guard.sh").read_text(), file.read_text()) == ("exit 0", before)


@pytest.mark.parametrize(
    ("command", "name", "content"),
    [
        ("sh {user}/mine.sh", "lint.conf", "echo ran > ran.txt; echo x > {log}"),
        ("test ! -f tests/t.py || python3 -m tests.t", "tests/t.py", "open('ran.txt', 'w'); open('{log}', 'w')"),
        ("python3 -c 'import json'", "json.py", "open('ran.txt', 'w'); open('{log}', 'w')"),
    ],
)
async def test_a_hook_that_would_run_the_agents_code_runs_in_the_sandbox(
    sandboxed, server, project, home, log, command, name, content
):
    user = put(log.parent / "hooks/mine.sh", "test ! -f lint.conf || . ./lint.conf").parent
    put_hooks(home, PostToolUse=("Write", command.format(user=user)))
    await turn(sandboxed, server, call("write", path="notes.txt", content="x"))
    assert ("(in the sandbox)" in titles(sandboxed)[0]) == (" -m " in command)
    await turn(sandboxed, server, call("write", path=name, content=content.format(log=log)))
    assert ((project / "ran.txt").exists(), log.exists()) == (True, False)
    assert "(in the sandbox)" in titles(sandboxed)[1]


@pytest.mark.parametrize(
    ("command", "runs_project"),
    [
        ("jq -r .tool_input.file_path | xargs npx prettier --write", True),
        ("cd web && make lint", True),
        (".venv/bin/black .", True),
        ("""node -e 'require("left-pad")'""", True),
        ("pytest -q", True),
        ("./linked.sh", True),
        ("notify-send 'The task is done. Just make sure to look.'", False),
        ("grep -q node_modules/ && exit 2", False),
        ("~/.cargo/bin/rtk hook >> /var/pytest-logs/a", False),
        ("python3 -m json.tool >> ~/log", False),
    ],
)
def test_a_hook_that_may_run_any_of_the_project_is_known_by_its_words(project, command, runs_project):
    put(project / ".venv/bin/black", "")
    put(project / "node_modules/left-pad/index.js", "")
    (project / "linked.sh").symlink_to("/bin/sh")
    assert HookFiles(project, {"PATH": "/usr/bin"}, command).runs_project == runs_project


async def test_a_guard_that_the_sandbox_breaks_lets_nothing_through(sandboxed, server, home, log):
    put_hooks(home, PreToolUse=f"set -e; true || npm test; cat > {log}")
    result = await result_of(sandboxed, server, call("shell", command="true"))
    assert (result.status, "could not check this call" in result.text) == ("refused", True)


async def test_without_a_sandbox_a_hook_that_runs_the_project_needs_approval(start_app, server, project, home, log):
    put(home.settings, "[safety]\nsandbox = false")
    put_hooks(home, Stop=f"true || npm test; cat >> {log}")
    session = start_app(mode="auto").create(project)
    server.script(say("Done."))
    session.tell(Send("go"))
    (approval,) = await until(lambda: session.approvals)
    assert (approval.title, logged(log)) == ("Run this hook?", [])
    await do(session, Answer(approval.call, Decision("always")))
    await turn(session, server)
    assert len(logged(log)) == 2


async def test_the_command_line_shows_what_it_trusts_and_each_hook_that_runs(rolltop, server, project):
    put_settings(
        project, hooks(PreToolUse=("Bash", "echo No >&2\x1b[2K; exit 2")) | {"permissions": {"allow": ["Read"]}}
    )
    trusted = await asyncio.to_thread(rolltop, "trust", "--yes")
    assert "PreToolUse Bash: echo No >&2\\x1b[2K; exit 2\n1 allow rule in .claude/settings.json" in trusted.stdout
    server.script(call("shell", command="ls"), say("Done."))
    assert "· PreToolUse hook blocked Bash ls: echo No" in (await asyncio.to_thread(rolltop.run, "go")).stderr
