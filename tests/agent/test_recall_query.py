"""A query into a long entry costs the lines around its matches, wherever they are."""

from rolltop.core.entries import ToolResult
from tests.support.agent import ask
from tests.support.scripted import call, say


async def test_matches_on_several_pages_come_together(start_app, server, project):
    session = start_app(context_window=48_000).create(project)
    server.script(call("shell", command="seq 20000 | sed 's/^[19]500$/not ok &/'"), say("Two fail."))
    await ask(session, "Run it")
    id = next(entry.id for entry in session.branch() if isinstance(entry.body, ToolResult))
    server.script(call("recall", id=id, query="not ok"), say("Done."))
    await ask(session, "Which?")
    shown = server.requests[-1]["messages"][-1]["content"]
    assert "1499\nnot ok 1500\n1501" in shown and "not ok 9500" in shown and len(shown) < 1000


async def test_a_piece_of_code_is_found_as_it_stands_or_else_by_its_words(session, server):
    server.script(say("Plan c has x in it."), say("Try `with c(x) as (select 1)`."), say("And x, or c."))
    for _ in range(3):
        await ask(session, "Go on")
    for query, count in {"with c(x) as": 1, "c[x]": 3}.items():
        server.script(call("recall", query=query), say("Done."))
        await ask(session, "Find it")
        shown = server.requests[-1]["messages"][-1]["content"]
        assert shown.count("[id=") == count and "select 1" in shown
