import asyncio
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolltop.agent.mcp.references import mentions, prompt_arguments, resource_address
from rolltop.core.commands import Continue, Send, Stop
from rolltop.core.entries import Fold, Notice, TurnEnd
from rolltop.core.errors import RolltopError
from rolltop.tools.mcp.catalog import PromptArgument, PromptSpec, ResourceSpec
from tests.agent.extensions.test_mcp import listed
from tests.support.agent import ask, bodies, do, until
from tests.support.extensions import everything, only_grew, put, result_of, turn
from tests.support.offering_server import ENTRY
from tests.support.scripted import call, hold, say

TOKEN = "Zq8fK2mVx7Lp4RtY9wNc3HdB"
REVIEW = PromptSpec("review", arguments=(PromptArgument("file", True), PromptArgument("tone")))


@pytest.fixture(autouse=True)
def notes(home):
    put(home.servers, listed(notes=ENTRY | {"env": {"NOTES_TOKEN": TOKEN}}))


def titles(session, topic):
    return [notice.title for notice in bodies(session, Notice) if notice.topic == topic]


async def test_mentions_are_attached_bounded_and_masked(session, server):
    prompt = 'See @notes:note://plan, @"notes:note://my list" (@notes:logo) @notes:env @notes:long @notes:no://such.'
    sent = everything(await turn(session, server, prompt=f"{prompt} Not `@notes:note://x`, me@notes:x or @other:x"))
    assert [text in sent for text in ("Ship on Friday.", "Eggs and tea", "data:image/png", TOKEN)] == [1, 1, 1, 0]
    assert titles(session, "resource")[2::2] == [
        "@notes:logo: 1 image",
        "@notes:long: 30,000 lines, shortened for the model",
    ]
    assert titles(session, "resource")[5:] == ["@notes:no://such could not be fetched. The server says: Not found"]
    id = next(entry.id for entry in session.branch().entries_of(Notice) if entry.body.shaped)
    assert (f"recall id={id}" in sent, "line 15000" in sent) == (True, False)
    assert "line 15000" in (await result_of(session, server, call("recall", id=id, query="line 15000"))).text
    assert len(titles(session, "resource")) == 6 and only_grew(server.requests)


async def test_a_steering_message_attaches_and_a_subagents_prompt_does_not(session, server):
    server.script(held := hold(call("task", prompt="Read @notes:note://plan")), say("No."), say("Done."))
    session.tell(Send("go"))
    await until(held.reached.is_set)
    session.tell(Send('and @"notes:my list"'))
    held.release()
    await session.settled()
    assert ("Eggs and tea" in everything(server.requests[-1]), "Friday" in everything(server.requests)) == (True, False)


async def test_a_prompt_is_a_command(session, server):
    assert await session.extensions.servers.list_offers()
    (skill,) = await session.extensions.skills()
    assert (skill.name, skill.hint, skill.description) == ("notes:review-code", "<file> [tone]", "Reviews")
    for typed, cause in (("/notes:review-code", "It needs file"), ("/notes:revue a", "It has: notes:review-code")):
        end = await ask(session, typed)
        assert (end.outcome, cause in end.text, server.requests) == ("failed", True, [])
    sent = await turn(session, server, prompt="/mcp__notes__review-code 'a b.py' a kind way")
    assert "Review a b.py in a kind way" in everything(sent["messages"][-1])


async def test_stop_ends_the_wait_for_a_server_and_continue_fetches(session, server, home, tmp_path):
    script = f'until test -e "$0"; do sleep 0.05; done; exec {ENTRY["command"]} {ENTRY["args"][0]}'
    put(home.servers, listed(notes={"command": "sh", "args": ["-c", script, str(tmp_path / "go")]}))
    session.tell(Send("@notes:note://plan"))
    await until(lambda: session.live.activity)
    await do(session, Stop())
    assert bodies(session, TurnEnd)[-1].outcome == "stopped"
    put(tmp_path / "go", "")
    server.script(say("Done."))
    await do(session, Continue())
    assert "Ship on Friday." in everything(server.requests)


async def test_run_takes_both_and_no_mention_from_a_pipe(rolltop, server):
    server.script(say("Done."))
    words = "/notes:review-code a.py @notes:note://plan"
    done = await asyncio.to_thread(rolltop.run, words, input="@notes:note://env")
    assert ("@notes:note://plan: 1 line" in done.stderr, "env" in done.stderr) == (True, False), done.stderr
    assert "Review a.py in @notes:note://env" in everything(server.requests)


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("a.py", {"file": "a.py"}),
        ('tone="very dry" C:\\new\\a.py', {"file": "C:\\new\\a.py", "tone": "very dry"}),
        ("x=1 it's  dry", {"file": "x=1", "tone": "it's  dry"}),
        ("one two tone=dry three", {"file": "one two  three", "tone": "dry"}),
        ("tone=dry\n\ndef f():\n  tone=1", {"file": "def f():\n  tone=1", "tone": "dry"}),
    ],
)
def test_arguments_by_place_or_by_name(typed, values):
    assert prompt_arguments(REVIEW, typed) == values


@given(st.text("@s:/ \n`\"'(){}.=ab"))
def test_any_text_gives_what_it_holds_or_a_clear_error(text):
    with suppress(RolltopError):
        assert all(value in text for value in prompt_arguments(REVIEW, text).values())
    for _, address in mentions(text, ["s"]):
        with suppress(RolltopError):
            assert address.startswith(resource_address(address, [ResourceSpec("x://y")]))
    assert mentions(f"Read this\n\nlog:\n````\n{text} @s:a\n````", ["s"]) == []


async def test_a_prompts_text_outlives_folds(start_app, project, server):
    session = start_app(context_window=8000).create(project)
    reads = [call("read", paths=[put(project / f"{n}.txt", f"text of file {n}\n" * 300).name]) for n in range(8)]
    last = await turn(session, server, *reads, prompt="/notes:review-code a.py")
    assert bodies(session, Fold) and "user's:]\\nReview a.py" in everything(last)
