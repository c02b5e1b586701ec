import asyncio

import pytest

from rolltop.agent.transfer.exports.jsonl import export
from rolltop.agent.transfer.imports.importer import Importer
from rolltop.core.home import Home
from rolltop.core.launch import Launch
from rolltop.store.store import Store
from tests.support.agent import until
from tests.support.remote_servers import afar
from tests.support.scripted import Scripted, delta, fail, hold, raw, say
from tests.support.scripted_wires import ScriptedMessages, ScriptedResponses

PROMPT = "Could you look into the flaky login test, since it fails one time in ten?"
CUT = "Look into the flaky login test"


def costing(text, dollars):
    usage = {"prompt_tokens": 10, "completion_tokens": 1, "cost": dollars}
    return raw(delta("stop", content=text), {"choices": [], "usage": usage})


async def ask_and_rest(window, prompt):
    await window.ask(prompt)
    await until(lambda: not any("title_when_idle" in repr(task) for task in asyncio.all_tasks()))


async def test_a_hosted_model_titles_once_and_that_is_in_the_ledger_and_the_spending(open_window, project):
    with afar(Scripted(costing("Done", 0.5), costing("Flaky login test", 0.25), say("More"))) as far:
        window = await open_window(Launch(str(project)), base_url=far.url)
        await ask_and_rest(window, PROMPT)
        assert list(window.listed) == ["Flaky login test"] and "Flaky login test" in window.frame.windowTitle()
        assert "tools" not in far.requests[1] and PROMPT in far.requests[1]["messages"][1]["content"]
        assert await window.session.spending.spent() == 0.75
        store, id = window.open_sessions.services.store, window.session.id
        assert store.database.rows("SELECT session FROM departures WHERE purpose = 'model'") == [(id,)] * 2
        await window.catalog.change(window.session, title="")
        await ask_and_rest(window, "Go on")
        assert list(window.listed) == [CUT]
        await window.delete_session(window.session)
        assert not store.database.rows("SELECT 1 FROM entries") and not store.sessions.owned_by(id)


async def test_a_title_that_the_user_gives_meanwhile_stays_and_no_turn_waits(open_window, project):
    with afar(Scripted(say("Done"), slow := hold(say("Theirs")), say("More"))) as far:
        window = await open_window(Launch(str(project)), base_url=far.url)
        await window.ask(PROMPT)
        await until(slow.reached.is_set)
        window.send("/rename Mine")
        await window.ask("Go on")
        slow.release()
        await until(lambda: window.open_sessions.services.store.log(f"title-{window.session.id}").head())
        assert window.session.record.title == "Mine"


async def test_nothing_is_asked_at_the_limit_and_a_failure_is_quiet(open_window, project):
    with afar(Scripted(costing("Done", 0.99), say("More"), fail(500, "Down"), say("Again"))) as far:
        window = await open_window(Launch(str(project)), base_url=far.url, spending_limit=1.0)
        await ask_and_rest(window, PROMPT)
        assert len(far.requests) == 1
        await window.catalog.change(window.session, spending_limit=0)
        for prompt in ("Go on", "And on"):
            await ask_and_rest(window, prompt)
        assert (len(far.requests), list(window.listed), window.notices) == (4, [CUT], "")


async def test_a_model_on_this_machine_keeps_its_cache(window, server):
    server.script(say("Done"))
    await ask_and_rest(window, PROMPT)
    assert (len(server.requests), list(window.listed)) == (1, [CUT])


@pytest.mark.parametrize(("provider", "kind"), [("anthropic", ScriptedMessages), ("openai", ScriptedResponses)])
async def test_other_formats_give_a_title_too_and_the_export_comes_back_as_one_session(
    open_window, project, tmp_path, provider, kind
):
    with afar(kind(say("Done"), say("Flaky login test"))) as far:
        window = await open_window(Launch(str(project)), provider=provider, base_url=far.url)
        await ask_and_rest(window, PROMPT)
    assert list(window.listed) == ["Flaky login test"]
    (file := tmp_path / "a.jsonl").write_text(
        "".join(export(window.open_sessions.services.store, window.session.record))
    )
    other = Store(Home(tmp_path, tmp_path))
    await asyncio.to_thread(Importer(other, [file], lambda share: None).run)
    assert [record.title for record in other.sessions.all()] == ["Flaky login test"]


async def test_nothing_leaves_once_the_folder_is_local_only(open_window, project):
    with afar(Scripted(reply := hold(say("Done")))) as far:
        window = await open_window(Launch(str(project)), base_url=far.url)
        window.send(PROMPT)
        await until(reply.reached.is_set)
        await window.preferences.save({"privacy.local_only_folders": [str(project)]})
        reply.release()
        await window.session.settled()
        await until(lambda: not any("title_when_idle" in repr(task) for task in asyncio.all_tasks()))
        assert (window.session.record.outcome, len(far.asked), list(window.listed)) == ("finished", 1, [CUT])
