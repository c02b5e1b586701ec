"""A file that the model asks for arrives whole while the window has space for it."""

import pytest

from tests.support.agent import ask
from tests.support.scripted import call, calls, say

TEXT = "".join(f"value_{number} = compute({number}, 'and some more')\n" for number in range(700))  # 28 KB


@pytest.mark.parametrize("view", [call("read", paths=["long.py"]), call("shell", command="cat long.py")])
async def test_a_long_file_is_cut_only_when_room_is_short(start_app, server, project, view):
    (project / "long.py").write_text(TEXT)
    server.script(view, say("One."), calls(*[view] * 4), say("Four."))
    await ask(start_app(context_window=32_000).create(project), "Read it")
    assert "value_699" in server.requests[1]["messages"][-1]["content"]
    await ask(start_app(context_window=32_000).create(project), "Read it four times")
    assert all(len(message["content"] or "") < 20_000 for message in server.requests[3]["messages"])
