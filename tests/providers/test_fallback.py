"""The model that finishes a turn when the usual one is out."""

import pytest

from rolltop.providers.keys import Keys
from tests.support.agent import ask
from tests.support.extensions import put, warnings
from tests.support.remote_servers import afar
from tests.support.scripted import Scripted, call, fail, say

BUSY = [fail(503, "Overloaded", {"retry-after": "0"})] * 6


@pytest.mark.parametrize("outage", [BUSY, [fail(402, "No credit")]])
async def test_it_finishes_the_turn_and_the_next_turn_goes_back(start_app, project, server, home, outage):
    home.settings.write_text('[fallback]\nmodel = "spare"\n')
    session = start_app().create(project)
    server.script(*outage, call("search", pattern="a"), say("Done"), say("Back"))
    assert (await ask(session, "Go")).outcome == "finished"
    assert ["goes on with spare" in warning for warning in warnings(session)] == [True]
    await ask(start_app().open(session.id), "More")
    assert [request["model"] for request in server.requests[-4:]] == ["scripted", "spare", "spare", "scripted"]


async def test_it_stands_in_for_a_server_that_cannot_even_be_asked_for_its_model(start_app, project, server, home):
    home.settings.write_text(f'[fallback]\nbase_url = "{server.url}"\n')
    with Scripted(pages={"/v1/models": fail(503, "Loading")}) as down:
        session = start_app(base_url=down.url, model="").create(project)
        server.script(say("Here"))
        assert (await ask(session, "Go")).outcome == "finished"
        down.pages |= down.listing(["usual"])
        down.script(say("Back"))
        await ask(session, "More")
    assert down.unplayed == 0


async def test_it_is_not_used_for_a_wrong_request_nor_twice_nor_against_local_only(start_app, project, server, home):
    home.settings.write_text('[fallback]\nmodel = "spare"\n')
    server.script(fail(401, "Wrong key"), *BUSY, *BUSY, *BUSY)
    assert "Wrong key" in (await ask(start_app().create(project), "Go")).text
    assert "Overloaded" in (await ask(start_app().create(project), "Go")).text
    with afar(Scripted()) as far:
        home.settings.write_text(f'local_only = true\n[fallback]\nbase_url = "{far.url}"\n')
        assert "Local-only is on" in (await ask(start_app().create(project), "Go")).text
    assert (far.asked, server.unplayed) == ([], 0)


async def test_a_second_server_gets_its_own_key_or_none(start_app, project, server, home, monkeypatch):
    monkeypatch.setenv("ROLLTOP_API_KEY", "of-the-first")
    with Scripted(say("Found."), say("One."), say("Two."), say("Three.")) as other:
        agents = f'[extensions]\nagent_models = ["finder: {other.url} scripted"]'
        home.settings.write_text(f'[fallback]\nbase_url = "{other.url}"\n{agents}')
        put(project / ".claude/agents/finder.md", "---\ndescription: Finds\n---\nFind.")
        session = start_app().create(project)
        server.script(call("task", prompt="find", agent="finder"), *[fail(402, "No credit")] * 3)
        await ask(session, "Go")
        await Keys(home).save(other.url, "saved")
        await ask(session, "Go")
        monkeypatch.setenv("ROLLTOP_FALLBACK_API_KEY", "named")
        await ask(session, "Go")
    assert [one.get("authorization") for one in other.headers] == [None, None, "Bearer saved", "Bearer named"]
    assert {one["authorization"] for one in server.headers} == {"Bearer of-the-first"}
