"""Folds, recall, memories and the inspector in a live session."""

import json
import sys

import pytest

from rolltop.core.commands import BringBack, Clear, Compact, Drop, Send, SetMode, SetModel, SetPin, Unfold
from rolltop.core.entries import Assistant, Fold, ToolResult, User
from rolltop.core.errors import RolltopError
from rolltop.core.events import Trouble
from rolltop.core.images import store_image
from rolltop.core.line_numbers import unnumbered
from rolltop.core.models import ModelChoice
from tests.context.logs import prose
from tests.support.agent import ask, bodies, do, record_events
from tests.support.extensions import put
from tests.support.recordings import PICTURE
from tests.support.scripted import Reply, call, calls, fail, overflow, say
from tests.support.scripted_wires import ScriptedMessages, ScriptedResponses

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the commands are bash")
FILES = 30


def reads(project, count, lines=35):
    """No two calls are the same, though the files come round again."""
    for n in range(min(count, FILES)):
        (project / f"f{n}.txt").write_text(prose(n, lines))
    return [call("read", paths=[f"f{n % FILES}.txt"], limit=500 + n) for n in range(count)]


def sent(server, index=-1):
    return unnumbered("\n".join(message["content"] for message in server.requests[index]["messages"]))


def ids(session, kind):
    return session.branch().ids_of(kind)


def troubles(events):
    return [event.text for event in events if isinstance(event, Trouble)]


async def test_2000_steps_fit_8k_with_the_rules_the_pins_and_the_request_in_every_call(start_app, server, project):
    (project / "AGENTS.md").write_text("Indent with three spaces.")
    server.window = 8000
    session = start_app(context_window=8000).create(project)
    server.script(say("The code is 4417."), say("Agreed."), *reads(project, 2000), say("Done."))
    await ask(session, "What is the code?")
    await do(session, SetPin(ids(session, User)[0]))
    await ask(session, "Never touch migrations.")
    assert (await ask(session, "Read all the files.")).outcome == "finished"
    assert len(bodies(session, Fold)) > 100
    for request in server.requests[2:]:
        texts = [message["content"] for message in request["messages"]]
        assert "Indent with three spaces." in texts[0]
        assert {"What is the code?", "The code is 4417.", "Never touch migrations.", "Read all the files."} <= set(
            texts
        )
    assert all(prose(n % FILES, 35) in sent(server, n + 3) for n in range(2000)), "each result is seen whole once"


async def test_a_session_resumes_on_a_quarter_of_the_window(start_app, server, project):
    session = start_app(context_window=32_000).create(project)
    server.script(*reads(project, 8, lines=150), say("Done."), say("Still here."))
    await ask(session, "Read.")
    assert len(server.bodies[-1]) > 4 * 16_000
    server.window = 8000
    again = start_app(context_window=8000).open(session.id)
    again.tell(SetModel(ModelChoice("openai-compatible", "scripted", server.url, 8000)))
    assert (await ask(again, "And now?")).outcome == "finished"


@pytest.mark.parametrize("refusal", [overflow(8000), fail(400, "The prompt is too long.")], ids=["stated", "unstated"])
async def test_an_overflow_teaches_the_window_for_good(start_app, session, server, project, refusal):
    server.script(*reads(project, 16), refusal, say("Done."), say("Again."))
    assert (await ask(session, "Read.")).outcome == "finished"
    assert [fold.reason for fold in bodies(session, Fold)] == ["overflow"]
    assert len(server.bodies[-1]) < len(server.bodies[-2]) * 0.75
    learnt = session.model.window
    assert learnt < 12_000
    again = start_app().open(session.id)
    await ask(again, "More.")
    assert again.model.window == learnt


async def test_pins_that_outgrow_the_window_are_named_and_nothing_is_lost(start_app, server, project):
    session = start_app(context_window=8000).create(project)
    server.script(say(prose(0, 800)), say("Fine."))
    await ask(session, "Write a lot.")
    await do(session, SetPin(ids(session, User)[0]))
    assert "The pins take about" in (await ask(session, "Go on.")).text
    await do(session, SetPin(ids(session, Assistant)[0], pinned=False))
    assert (await ask(session, "Go on.")).outcome == "finished"


async def test_a_request_too_large_for_the_window_does_not_spoil_the_session(start_app, server, project):
    server.window = 8000
    session = start_app(context_window=8000).create(project)
    server.script(say("Fine."))
    assert "The request takes about" in (await ask(session, prose(0, 1000))).text
    assert (await ask(session, "Something shorter.")).outcome == "finished"


@pytest.mark.parametrize(("reply", "kept"), [(say("The gist."), True), (fail(400, "No."), False)])
async def test_with_summaries_on_compact_gets_notes_or_does_without(home, start_app, server, project, reply, kept):
    home.settings.write_text('[context]\nstrategy = "summary"')
    session, server.notes = start_app().create(project), reply
    server.script(*reads(project, 6), say("Done."), say("Yes."))
    await ask(session, "Read.")
    await do(session, Compact())
    await ask(session, "Well?")
    assert ("The gist.\nWell?" in sent(server)) == kept
    assert prose(0, 35) not in sent(server)


@pytest.mark.parametrize(("settings", "asked"), [("", True), ('[context]\nstrategy = "pointer"', False)])
async def test_a_window_fold_gets_the_model_s_notes_by_default(home, start_app, server, project, settings, asked):
    home.settings.write_text(settings)
    session, server.notes = start_app(context_window=8000).create(project), say("Next step: read on.")
    server.script(*reads(project, 30), say("Done."))
    await ask(session, "Read.")
    assert len(bodies(session, Fold)) > 1
    assert len(server.notes_bodies) == len(bodies(session, Fold)) * asked
    assert sent(server).count("Next step: read on.") == asked, "new notes replace the old"
    assert abs((await session.context.meter()).saved_share) < 0.01
    for body in server.notes_bodies:
        assert any(body.startswith(earlier[:-2]) for earlier in server.bodies[1:]), "it is read from the cache"


async def test_notes_are_asked_for_before_a_changed_prompt_is_taken_up(start_app, server, project):
    (project / "AGENTS.md").write_text("Use tabs.")
    session = start_app(context_window=8000).create(project)
    server.script(say("Hello."), *reads(project, 14), say("Done."))
    await ask(session, "Hello.")
    (project / "AGENTS.md").write_text("Use spaces.")
    await ask(session, "Read.")
    assert json.loads(server.notes_bodies[0])["messages"][0] == server.requests[0]["messages"][0]
    assert "Use spaces." in server.requests[-1]["messages"][0]["content"]


async def test_a_model_that_writes_no_notes_is_soon_left_alone(start_app, server, project):
    session, server.notes = start_app(context_window=8000).create(project), call("shell", command="touch x")
    server.script(*reads(project, 40), say("Done."))
    assert (await ask(session, "Read.")).outcome == "finished"
    assert len(bodies(session, Fold)) > len(server.notes_bodies) == 2
    assert not (project / "x").exists()


async def test_a_fold_brings_the_prompt_up_to_date_and_recalls_running_jobs(start_app, server, project):
    session = start_app(context_window=8000).create(project)
    server.script(call("shell", command="sleep 600", background=True), say("Started."))
    await ask(session, "Start it.")
    await do(session, SetMode("read-only"))
    server.script(*reads(project, 30), say("Done."))
    await ask(session, "Read.")
    assert "nothing can be changed" in server.requests[-1]["messages"][0]["content"]
    assert sent(server).count("nothing can be changed") == 1
    assert sent(server).count("job 1: sleep 600") == 1


async def test_recall_opens_and_finds_what_was_folded_in_this_session_alone(
    open_sessions, session, server, project, tmp_path
):
    (tmp_path / "other").mkdir()
    server.script(say("The lighthouse keeper is Ingrid."))
    await ask(open_sessions.create(tmp_path / "other"), "Who keeps it?")
    (project / "notes.txt").write_text(f"{prose(90, 30)}\nThe lighthouse keeper is Maren.\n{prose(91, 30)}")
    server.script(call("read", paths=["notes.txt"]), *reads(project, 6), say("Done."))
    await ask(session, "Read.")
    await do(session, Compact())
    id = ids(session, ToolResult)[0]
    server.script(
        call("recall", id=ids(session, User)[0], query='who "keeps the lighthouse? OR'),
        call("recall", id=id),
        say("Maren."),
    )
    await ask(session, "Who?")
    assert "Maren" not in sent(server, -3)
    _, found, opened = [bodies(session, ToolResult)[n].text for n in (0, -2, -1)]
    assert found.startswith(f"[id={id}, tool]")
    assert "keeper is Maren" in found
    assert "Ingrid" not in found
    assert opened == session.entry(id).body.text


async def test_recall_says_when_a_file_has_changed_since_it_was_read(session, server, project):
    (project / "notes.txt").write_text("one\ntwo\n")
    server.script(call("read", paths=["notes.txt"], limit=1), say("Done."))
    await ask(session, "Read.")
    again = call("recall", id=ids(session, ToolResult)[0])
    server.script(again, call("edit", path="notes.txt", old="one", new="three"), again, say("Done."))
    await ask(session, "Change it.")
    _, before, _, after = (body.text for body in bodies(session, ToolResult))
    assert after == f"{before}\n[A file here has changed since it was read.]"


async def test_a_table_with_rising_ids_is_shown_as_it_is(session, server, project):
    (project / "ids.tsv").write_text(table := "".join(f"{n}\tcustomer number {n}\n" for n in range(1, 60)))
    server.script(call("read", paths=["ids.tsv"]), say("Done."))
    await ask(session, "Read.")
    assert table in sent(server)


async def test_recall_gives_back_a_command_s_text_and_an_image(session, server, project):
    put(project / ".claude/commands/tidy.md", "Sort the imports of $1.")
    server.script(say("Tidied."))
    await do(session, Send("/tidy a.py", (store_image(session.blobs, PICTURE),)))
    await do(session, Clear())
    server.script(call("recall", id=ids(session, User)[0]), say("Done."))
    await ask(session, "What did I ask?")
    for part in (b"Sort the imports of a.py.", PICTURE.encode()):
        assert [part in body for body in server.bodies] == [True, False, True]


async def test_recall_never_gives_what_was_kept_from_the_model(open_sessions, session, server):
    server.script(say("Hello."))
    await ask(session, "Hi.")
    stopped = ToolResult(text="token swordfish", sent="Stopped.", call="c", name="shell", status="stopped")
    id = open_sessions.services.store.log(session.id).append(stopped).id
    server.script(call("recall", id=id), call("recall", query="token"), say("Done."))
    await ask(session, "Look.")
    assert b"swordfish" not in b"".join(server.bodies)
    assert "Nothing matches" in sent(server)


async def test_clear_keeps_only_the_pins_and_can_be_undone(session, server):
    server.script(say("Kept answer."), say("Lost answer."), say("Fresh."), say("Back."))
    await ask(session, "Kept question.")
    await do(session, SetPin(ids(session, User)[0]))
    await ask(session, "Lost question.")
    await do(session, Clear())
    await ask(session, "New question.")
    assert "Kept question.\nKept answer." in sent(server)
    assert "Lost" not in sent(server)
    await do(session, Unfold(ids(session, Fold)[0]))
    await ask(session, "Again.")
    assert "Kept answer.\nLost question.\nLost answer.\nNew question." in sent(server)


async def test_memories_enter_new_sessions_of_their_own_workspace(open_sessions, server, project, tmp_path):
    memories = open_sessions.services.store.memories
    memories.add(str(project), "Deploy on Fridays.")
    memories.add(str(tmp_path), "Another project's secret.")
    id = memories.add("", "Answer in Welsh.")
    session = open_sessions.create(project)
    server.script(say("One."), say("Two."))
    await ask(session, "Hi.")
    assert "- Deploy on Fridays.\n- Answer in Welsh." in server.requests[0]["messages"][0]["content"]
    assert "secret" not in sent(server)
    memories.forget(id)
    await ask(session, "Hi again.")
    assert server.bodies[1].startswith(server.bodies[0][:-2])
    assert server.requests[1]["messages"][-2]["content"].endswith("It is now:]\n- Deploy on Fridays.")


async def test_the_inspector_gives_every_request_exactly_as_it_was_sent(start_app, server, project):
    session = start_app(context_window=8000).create(project)
    server.script(*reads(project, 20), say("Done."))
    await ask(session, "Read.")
    context = start_app().open(session.id).context
    steps = await context.steps()
    assert [(await context.trace(step.entry)).body for step in steps] == server.bodies
    assert "of a fold" in " ".join(step.miss for step in steps)
    trace = await context.trace()
    assert json.loads(trace.body)["messages"][-1]["content"] == "Done."
    assert sum(part.tokens for part in trace.parts) == pytest.approx((await context.meter()).used, rel=0.01)
    with pytest.raises(RolltopError, match="not a reply"):
        await context.trace(1)


async def test_a_part_is_priced_dropped_marked_and_restored(session, server, project):
    server.script(*reads(project, 3), say("Done."), say("One."), say("Two."))
    await ask(session, "Read.")
    id, events = ids(session, ToolResult)[0], record_events(session)
    quote = await session.context.quote(Drop((id,)))
    await do(session, Drop((id,)))
    assert quote.tokens < -400
    assert (await session.context.meter()).used == quote.used
    assert (await session.context.marks()).hidden == {id: "shortened"}
    await ask(session, "And?")
    assert prose(0, 35) not in sent(server)
    await do(session, BringBack((id,)))
    await ask(session, "And now?")
    assert prose(0, 35) in sent(server)
    await do(session, Drop((999,)))
    assert troubles(events) == ["Entry 999 is not in the context, so it cannot be dropped."]


async def test_the_meter_prices_a_known_model_and_remembers_its_rates(home, start_app, server, project):
    from genai_prices import Usage, calc_price

    session = start_app(model="claude-sonnet-4-5").create(project)
    server.script(say("One two three."), Reply("Four.", cached=300))
    await ask(session, "Hi.")
    await ask(session, "Again.")
    meter, usages = await session.context.meter(), [reply.usage for reply in bodies(session, Assistant)]
    listed = [Usage(input_tokens=u.input, cache_read_tokens=u.cached, output_tokens=u.output) for u in usages]
    assert meter.cost == pytest.approx(float(sum(calc_price(u, "claude-sonnet-4-5").total_price for u in listed)))
    assert meter.hit_rate == 300 / sum(usage.input for usage in usages)
    assert "claude-sonnet-4-5" in (home.data / "prices.json").read_text()


async def test_deleting_a_session_deletes_its_vectors(open_sessions, session, server):
    server.script(say("Hello."))
    await ask(session, "Hi.")
    vectors = open_sessions.services.store.vectors(session.id)
    vectors.add([(1, 0, b"v")])
    assert vectors.entries() == {1}
    await open_sessions.delete(session.id)
    vectors.add([(2, 0, b"late")])
    assert vectors.all() == []


@pytest.mark.parametrize(("provider", "kind"), [("anthropic", ScriptedMessages), ("openai", ScriptedResponses)])
async def test_folded_requests_are_valid_with_signed_reasoning(start_app, project, provider, kind):
    thoughtful = [calls(say("", reasoning="Let me look."), read) for read in reads(project, 25)]
    with kind(*thoughtful, say("Done.")) as server:
        session = start_app(provider=provider, base_url=server.url, context_window=8000).create(project)
        assert (await ask(session, "Read.")).outcome == "finished"
    assert len(bodies(session, Fold)) > 1


@pytest.mark.parametrize(
    ("view", "named"),
    [
        (call("read", paths=["src/cart.py"], offset=10, limit=50), True),
        (call("shell", command="sed -n 10,59p cart.py", cwd="src"), True),
        (call("shell", command="cd src && sed -n 10,59p cart.py"), True),
        (call("shell", command="cd s?c && sed -n 10,59p cart.py"), False),
        (call("shell", command="cd src; cat -n cart.py | sed -n 10,59p"), False),
    ],
)
async def test_the_outline_of_a_range_names_the_definition_around_it(start_app, server, project, view, named):
    body = "".join(f"        local_{n} = weigh(items, {n})\n" for n in range(50))
    (project / "src").mkdir()
    (project / "src/cart.py").write_text(
        f"class Cart:\n    def total(self):\n{body}\n    def clear(self):\n        ...\n"
    )
    (project / "cart.py").write_text("def another():\n" + "    pass\n" * 70)
    session = start_app().create(project)
    server.script(view, say("Read."), say("Yes."), say("Done."))
    await ask(session, "Read it.")
    await ask(session, "Sure?")
    await do(session, Compact())
    await ask(session, "Go on.")
    assert ("lines 10-55, which start inside Cart > total (line 2);" in sent(server)) == named
    assert "54: def clear(self):" in sent(server)
    assert "local_" not in sent(server) and "another" not in sent(server)
