"""Commands that the user types with `!`."""

import asyncio
import json
import sys
from base64 import b64encode

import psutil
import pytest

from rolltop.agent.transfer.exports import html, jsonl, markdown
from rolltop.core.commands import Rewind, RunShell, Send, Stop, StopShell
from rolltop.core.entries import Notice, ToolResult, TurnEnd
from rolltop.core.events import Trouble
from rolltop.workspace.checkpoints import leases
from tests.support.agent import ask, bodies, do, record_events, roles, until
from tests.support.scripted import call, hold, say

WAIT = "until [ -e {} ]; do sleep 0.02; done"
SECRET = "q7Zx2Lk9Vb4Nw8Rt5Hj3Pw"


def ran(session):
    return [notice for notice in bodies(session, Notice) if notice.ran]


def sent(server):
    return json.dumps(server.requests[-1]["messages"])


async def printed(session, words):
    return await until(lambda: next((one for one in session.user_commands if words in one.output), None))


@pytest.mark.parametrize("mode", ["read-only", "ask", "full"])
async def test_it_runs_unasked_starts_no_turn_and_is_seen_with_the_next_prompt(start_app, server, project, mode):
    session = start_app(mode=mode).create(project)
    await do(session, RunShell("touch ../beside; echo $((6 * 7)); exit 3"))
    (notice,) = ran(session)
    assert (notice.ran.status, notice.ran.summary) == ("error", "exit 3")
    assert (project.parent / "beside").exists() and roles(session) == ["notice"] and not server.requests
    assert session.record.name.startswith("!touch")
    server.script(say("Seen."))
    await ask(session, "Why?")
    assert session.record.name == "Why?"
    assert sent(server).index("exit 3\\n42\\n[Exit code 3]") < sent(server).index("Why?")


async def test_secrets_are_masked_live_in_the_log_and_in_the_command(start_app, project):
    (project / ".env").write_text(f"API_TOKEN={SECRET}\n")
    session = start_app(mode="ask").create(project)
    session.tell(RunShell(f"cat .env; echo shown {SECRET}; {WAIT.format('go')}"))
    live = await printed(session, "shown")
    assert SECRET not in live.output + live.command
    (project / "go").touch()
    await session.settled()
    assert "API_TOKEN" in ran(session)[0].shown and SECRET not in repr(ran(session))


async def test_a_flood_is_bounded_and_shaped_and_recall_opens_the_rest(start_app, server, project):
    session = start_app(context_window=8000).create(project)
    await do(session, RunShell("seq 3000000"))
    (notice,) = ran(session)
    assert "were not kept" in notice.text and len(notice.text) < 4 << 20 and len(notice.shown) < 6000
    server.script(call("recall", id=1, query="\n77777\n"), say("Found."))
    await ask(session, "Look")
    assert "\n77778\n" in bodies(session, ToolResult)[0].text


async def test_during_a_turn_it_runs_at_once_and_enters_after_the_open_call(session, server, project):
    server.script(call("shell", command=f"touch began; {WAIT.format('go')}"), say("Done."))
    session.tell(Send("Work"))
    await until((project / "began").exists)
    session.tell(RunShell("echo mine"))
    await until(lambda: session.user_commands[0].result)
    assert not ran(session)
    (project / "go").touch()
    await session.settled()
    assert roles(session)[-4:] == ["tool", "notice", "assistant", "turn_end"]
    assert "$ echo mine" in sent(server)


async def test_one_that_outlasts_the_turn_is_logged_after_it_and_a_prompt_waits_for_it(session, server, project):
    server.script(held := hold(say("First.")), say("Second."))
    session.tell(Send("One"))
    await until(held.reached.is_set)
    session.tell(RunShell(f"{WAIT.format('go')}; echo late"))
    held.release()
    await until(lambda: bodies(session, TurnEnd))
    session.tell(Send("Two"))
    session.tell(RunShell("echo quick"))
    await until(lambda: ran(session))
    assert len(server.requests) == 1
    (project / "go").touch()
    await session.settled()
    assert sent(server).index("quick") < sent(server).index("late") < sent(server).index('"Two"')


async def test_stop_ends_it_and_its_children_and_keeps_what_it_printed(session):
    session.tell(RunShell("sleep 300 & echo $!; wait"))
    child = psutil.Process(int((await printed(session, "\n")).output))
    await do(session, Stop())
    assert ran(session)[0].ran.status == "stopped" and f"{child.pid}\n" in ran(session)[0].shown
    await until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


async def test_stopping_one_command_leaves_the_turn_running(session, server):
    server.script(held := hold(say("Done.")))
    session.tell(Send("Go"))
    session.tell(RunShell("echo up; sleep 300"))
    session.tell(StopShell((await printed(session, "up")).id))
    await until(lambda: session.user_commands[0].result)
    held.release()
    await session.settled()
    assert bodies(session, TurnEnd)[0].outcome == "finished" and ran(session)[0].ran.status == "stopped"


async def test_what_it_leaves_running_becomes_a_job(session):
    await do(session, RunShell("sleep 300 &"))
    assert [job.running for job in session.workspace.jobs] == [True] and "job 1" in ran(session)[0].shown


async def test_a_plain_chat_runs_it_in_the_home_folder(open_sessions, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    await do(open_sessions.create(None), RunShell("touch here"))
    assert (tmp_path / "here").exists()


@pytest.mark.parametrize("mode", ["auto", "full"])
async def test_its_changes_are_the_users_own_to_a_rewind_and_to_the_verdict(start_app, server, project, mode):
    session = start_app(mode=mode).create(project)
    if mode == "auto" and (obstacle := await session.workspace.sandbox.unavailable_reason()):
        pytest.skip(obstacle)
    server.script(call("shell", command="echo 1 > agents"), held := hold(say("Done.")))
    session.tell(Send("Go"))
    await until(held.reached.is_set)
    session.tell(RunShell("echo 1 > during"))
    await until(lambda: session.user_commands[0].result)
    held.release()
    await session.settled()
    await do(session, RunShell("echo 1 > after"))
    assert bodies(session, TurnEnd)[0].verdict.files == 1
    await do(session, Rewind(1))
    assert sorted(path.name for path in project.iterdir()) == ["after", "during"]


async def test_where_scans_find_changes_a_brief_call_is_not_credited_with_the_users(
    session, server, project, monkeypatch
):
    def busy():
        raise OSError(16, "Device or resource busy")

    if sys.platform == "linux":
        monkeypatch.setattr("rolltop.workspace.write_log.client.install_filter", busy)
    monkeypatch.setattr(leases, "BRIEF_NS", 10**15)
    server.script(call("shell", command=f"touch began; {WAIT.format('mine')}"), say("Done."))
    session.tell(Send("Go"))
    await until((project / "began").exists)
    await do(session, RunShell("touch mine"))
    await do(session, Rewind(1))
    assert (project / "mine").exists()


async def test_a_crash_keeps_what_it_had_printed(start_app, server, project):
    program = (
        "import asyncio, pathlib\nfrom rolltop.app import App\nfrom rolltop.core.commands import RunShell\n"
        "async def main():\n"
        f"    session = App({{}}).open_sessions(True).create(pathlib.Path({str(project)!r}))\n"
        "    print(session.id, flush=True)\n"
        "    session.tell(RunShell('echo $((6 * 7)); sleep 300'))\n"
        "    await session.settled()\n"
        "asyncio.run(main())"
    )
    open_sessions = start_app()
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", program, stdout=asyncio.subprocess.PIPE)
    try:
        id = (await process.stdout.readline()).decode().strip()
        await until(lambda: "42\n" in open_sessions.services.store.log(id).in_flight().values())
        session = open_sessions.open(id)
        events = record_events(session)
        await do(session, RunShell("touch never"))
        assert [type(event) for event in events].count(Trouble) == 1 and not (project / "never").exists()
    finally:
        process.kill()
        await process.wait()
    await session.refresh()
    await session.refresh()
    assert [(one.ran.summary, one.text[-3:]) for one in ran(session)] == [("interrupted", "42\n")]
    server.script(say("Seen."))
    await ask(session, "Go on")
    assert "closed before this finished" in sent(server)


async def test_every_export_has_the_command_and_its_output(session, open_sessions):
    await do(session, RunShell("printf '\\033[31m%s\\n' $((6 * 7))'<b>'"))
    for format in (markdown, html, jsonl):
        page = "".join(format.export(open_sessions.services.store, session.record))
        assert "You ran printf" in page and ("42&lt;b&gt;" if format is html else "42<b>") in page


@pytest.mark.parametrize("command", ["  ", "echo \0", "x" * 200_000], ids=["blank", "nul", "long"])
async def test_what_cannot_be_run_is_refused(session, command):
    events = record_events(session)
    await do(session, RunShell(command))
    assert [type(event) for event in events] == [Trouble]


async def test_a_secret_that_the_user_re_encodes_is_theirs_alone(start_app, server, project):
    (project / ".env").write_text(f"API_TOKEN={SECRET}\n")
    session = start_app(mode="ask").create(project)
    await do(session, RunShell("base64 .env"))
    server.script(call("recall", id=1), call("recall", query="base64"), say("Seen."))
    await ask(session, "Go on")
    encoded = b64encode((project / ".env").read_bytes()).decode()
    assert encoded in ran(session)[0].text
    assert "base64 .env" in sent(server) and encoded not in sent(server)
