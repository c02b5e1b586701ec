"""A model that nobody watches is told so, and spends no step on an install that cannot be approved."""

import pytest

from tests.support.agent import ask
from tests.support.scripted import say


@pytest.mark.parametrize(
    ("attended", "allow", "told"),
    [
        (True, (), "the user is asked about each new host"),
        (False, (), "installs reach no host."),
        (False, ("host:mirror.example",), "only these hosts: mirror.example."),
    ],
)
async def test_the_prompt_says_which_hosts_can_be_reached(start_app, server, project, attended, allow, told):
    server.script(say("Done."))
    await ask(start_app(attended, mode="auto", allow=allow).create(project), "Go")
    assert told in server.requests[0]["messages"][0]["content"]
