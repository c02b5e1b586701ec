"""The spending limit. A server on loopback may be a gateway, unless it shows that it runs the model itself."""

import pytest

from rolltop.core.commands import Compact, Continue, Rewind, Send, Stop
from rolltop.core.entries import User
from tests.support.agent import ask, do, until
from tests.support.extensions import turn, warnings
from tests.support.remote_servers import afar
from tests.support.scripted import Scripted, call, delta, hold, raw, say

PRICED = "gpt-4o"  # $2.50 for a million tokens of input


def costing(dollars, reply=None, text="Fine."):
    calls = [
        {"index": 0, "id": "c1", "function": {"name": n, "arguments": a}} for n, a in (reply.calls if reply else ())
    ]
    return raw(delta("stop", content=text, tool_calls=calls), {"usage": {"prompt_tokens": round(dollars * 400_000)}})


async def test_a_turn_stops_at_the_limit_and_goes_on_when_it_is_raised(start_app, project, server):
    session = start_app(model=PRICED, spending_limit=0.1, context_window=10**6).create(project)
    server.script(*(costing(0.06, call("search", pattern=word)) for word in "ab"), say("Done"))
    assert "has spent $0.12, and its limit is $0.10" in (await ask(session, "Go")).text
    assert server.unplayed == 1
    session.update(spending_limit=0.5)
    await session.settled()
    await do(session, Continue())
    assert session.record.outcome == "finished"


async def test_a_sub_agent_is_stopped_too(start_app, project, server):
    session = start_app(model=PRICED, spending_limit=0.1, context_window=10**6).create(project)
    server.script(costing(0.06, call("task", prompt="Look")), costing(0.06, call("search", pattern="a")))
    assert "has spent $0.12" in (await ask(session, "Go")).text


async def test_summaries_and_abandoned_branches_count_after_a_restart(start_app, project, server, home):
    home.settings.write_text('[context]\nstrategy = "summary"\nkeep_steps = 1\n')
    session = start_app(model=PRICED).create(project)
    for number in range(4):
        server.script(costing(0.01, text=f"Fact {number}. " + "word " * 3000))
        await ask(session, "Tell me more")
    server.notes = costing(0.02)
    assert (await session.context.execute(Compact())).body.summary
    await do(session, Rewind(next(entry.id for entry in session.branch() if isinstance(entry.body, User))))
    again = start_app(model=PRICED, spending_limit=0.05).open(session.id)
    assert await again.spending.spent() == pytest.approx(0.06)
    assert "limit" in (await ask(again, "More")).text


async def test_a_limit_that_cannot_hold_says_so_once(start_app, project, server):
    with afar(Scripted()) as far:
        session = start_app(base_url=far.url, spending_limit=1).create(project)
        await turn(session, far, call("search", pattern="a"))
    assert ["the price of scripted is unknown" in warning for warning in warnings(session)] == [True]
    silent = start_app(model=PRICED, spending_limit=1).create(project)
    server.script(raw(delta("stop", content="Fine.")))
    await ask(silent, "Go")
    await turn(silent, server)
    assert ["reports no usage" in warning for warning in warnings(silent)] == [True]


@pytest.mark.parametrize(
    ("name", "usage"), [("mistral-large-latest", {"prompt_tokens": 900_000}), ("team-default", {"cost": 0.25})]
)
async def test_the_limit_holds_behind_a_gateway_on_loopback(start_app, project, server, name, usage):
    session = start_app(model=name, spending_limit=0.2, context_window=10**7).create(project)
    server.script(raw(costing(0, call("search", pattern="a")).chunks[0], {"usage": usage}))
    assert "and its limit is $0.20" in (await ask(session, "Go")).text


async def test_a_gateway_s_model_of_unknown_price_is_warned_of(start_app, project, server):
    session = start_app(model="team-default", spending_limit=1).create(project)
    await turn(session, server)
    assert ["the price of team-default is unknown" in warning for warning in warnings(session)] == [True]


def test_the_flag_fails_the_run_and_a_free_model_is_never_stopped(rolltop, server):
    server.script(costing(0.02, call("search", pattern="a")), say("Free"))
    server.pages["/props"] = {"default_generation_settings": {"n_ctx": 200_000}}  # llama.cpp, which runs it itself
    done = rolltop.run("--model", PRICED, "--spending-limit", "0.01", "Go")
    assert (done.returncode, "--spending-limit" in done.stderr) == (1, True)
    free = rolltop("run", "--base-url", server.url, "--continue", "--spending-limit", "0.01", "Go on")
    assert (free.stdout.strip(), "limit" in free.stderr) == ("Free", False)
    assert [rolltop.run("--spending-limit", bad, "Go").returncode for bad in ("0", "nan")] == [2, 2]


async def test_a_stopped_reply_counts(start_app, project, server):
    session = start_app(model=PRICED, spending_limit=0.1, context_window=10**6).create(project)
    server.script(costing(0.06), held := hold(say("Half of a reply")))
    await ask(session, "Go")
    session.tell(Send("More"))
    await until(lambda: session.live.text)
    await do(session, Stop())
    held.release()
    assert "has spent $0.12" in (await ask(session, "Again")).text


async def test_a_gateway_that_was_taken_for_llama_cpp_is_held_to_the_limit(start_app, project, server):
    flags = {"provider": "llama.cpp", "model": "mistral-large-latest", "context_window": 10**7}
    session = start_app(spending_limit=0.2, **flags).create(project)
    server.script(raw(costing(0, call("search", pattern="a")).chunks[0], {"usage": {"cost": 0.25}}))
    assert "and its limit is $0.20" in (await ask(session, "Go")).text
