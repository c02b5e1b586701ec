"""A real session that changes its wire, against servers that refuse each other's reasoning."""

from itertools import permutations

import pytest

from rolltop.core.commands import SetModel
from rolltop.core.models import ModelChoice
from tests.support.desk import ask, do
from tests.support.scripted import call, calls, say
from tests.support.scripted_wires import SERVERS


def turn(name):
    return calls(say("Looking", f"{name} ponders"), call("read", paths=["a.txt"])), say(f"{name} answers", "Done")


@pytest.mark.parametrize(("first", "second"), list(permutations(SERVERS, 2)))
async def test_the_model_changes_between_any_two_wires(first, second, open_desk, project):
    (project / "a.txt").write_text("pelican")
    session = open_desk().create(project)
    with SERVERS[first](*turn("one"), say("Back")) as one, SERVERS[second](*turn("two")) as two:
        for provider, server in ((first, one), (second, two), (first, one)):
            await do(session, SetModel(ModelChoice(provider, base_url=server.url)))
            assert (await ask(session, "What is in a.txt?")).outcome == "finished"
    assert b"one answers" in two.bodies[0] and b"pelican" in two.bodies[0] and b"one ponders" not in two.bodies[0]
    assert b"two answers" in one.bodies[-1] and b"two ponders" not in one.bodies[-1]
