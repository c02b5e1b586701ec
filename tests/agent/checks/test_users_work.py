"""What the user changes beside a turn is not the model's to mend."""

from rolltop.core.commands import RunShell, Send
from tests.support.agent import until
from tests.support.scripted import call, say


async def test_the_model_is_not_sent_to_mend_what_a_users_command_wrote(session, server, project):
    server.script(call("shell", command="touch begun; until [ -s mine.py ]; do sleep 0.02; done"), say("Done."))
    session.tell(Send("wait"))
    await until((project / "begun").exists)
    session.tell(RunShell("echo 'def (' > mine.py"))
    await session.settled()
    assert len(server.requests) == 2 and session.record.outcome == "finished"
