"""A fork outlives the session that it was made from."""

from rolltop.agent.transfer.exports.jsonl import export
from rolltop.core.entries import ToolResult
from tests.support.agent import ask, bodies
from tests.support.scripted import call, say


async def test_a_fork_keeps_its_sub_agents_logs(session, open_sessions, server):
    server.script(call("task", prompt="look"), call("search", pattern="zebra"), say("None."), say("Done."))
    await ask(session, "go")
    fork, store = await open_sessions.fork(session.record, session.record.head, False), open_sessions.services.store
    await open_sessions.delete(session.id)
    assert [one.id for one in store.sessions.owned_by(fork.id)] == [bodies(fork, ToolResult)[0].session]
    assert "zebra" in "".join(export(store, fork.record))
    await open_sessions.delete(fork.id)
    assert store.database.rows("SELECT count(*) FROM entries") == [(0,)]
