"""Without the write log, scans find a command's changes, and what may be the user's goes back only if chosen."""

import os
import sys

import pytest

from rolltop.agent.rewind.agent_changes import UNATTRIBUTED
from rolltop.core.commands import Revert
from rolltop.core.entries import ToolResult
from rolltop.workspace.checkpoints import leases
from tests.agent.test_write_log import WAIT, contents, rewind, run
from tests.support.agent import ask, bodies, do, until
from tests.support.scripted import call, calls, say
from tests.support.trees import plant


@pytest.fixture(autouse=True)
def no_filter(monkeypatch):
    """As under WSL2 with mirrored networking, where the process tree has a listener already."""

    def busy():
        raise OSError(16, "Device or resource busy")

    if sys.platform == "linux":
        monkeypatch.setattr("rolltop.workspace.write_log.client.install_filter", busy)
    monkeypatch.setattr(leases, "BRIEF_NS", 10**15)


async def test_a_brief_commands_changes_go_back_even_in_an_ignored_build_folder(session, server, project):
    plant(project, {".gitignore": "dist", "dist/v1.zip": "1", "big": os.urandom(5 << 20)})
    before = contents(project)
    entry = await rewind(session, await run(session, server, "rm -r dist; echo x > big"))
    assert contents(project) == before and not entry.body.unattributed


async def test_a_long_commands_changes_stay_until_they_are_chosen(session, server, project, monkeypatch):
    monkeypatch.setattr(leases, "BRIEF_NS", 0)
    plant(project, {"edited": "0", "both": "0", "a": "0"})
    edits = [call("edit", path=name, old="0", new="1") for name in ("edited", "both")]
    server.script(calls(*edits, call("shell", command="echo 2 | tee both a; mkdir new; touch new/b")), say("Done."))
    await ask(session, "Go")
    assert all(diff.note.startswith(UNATTRIBUTED) for diff in bodies(session, ToolResult)[-1].diffs)
    entry = (await rewind(session, 1)).body
    assert (entry.restored, entry.unattributed, entry.left_alone) == (("edited",), ("a", "both", "new/b"), ())
    assert "may be your work: a, both, new/b." in entry.text
    entry = (await rewind(session, 1, also=("both", "new/b"))).body
    assert contents(project) == {"edited": b"0", "both": b"0", "a": b"2\n"} and not (project / "new").exists()
    await do(session, Revert("a"))
    assert contents(project)["a"] == b"0"


async def test_beside_a_job_only_the_agents_edits_go_back_unasked(session, open_sessions, server, project):
    plant(project, {"edited": "0", "jobs": "0", "mine": "0", "others": "0"})
    job = call("shell", command=f"{WAIT}; rm jobs; sleep 300", background=True)
    server.script(job, call("edit", path="edited", old="0", new="1"), say("Serving."))
    await ask(session, "Go")
    server.script(call("edit", path="others", old="0", new="other"), say("Edited."))
    await ask(open_sessions.create(project), "Edit")
    plant(project, {"mine": "user", "go": ""})
    await until(lambda: not (project / "jobs").exists())
    assert (await rewind(session, 1)).body.unattributed == ("go", "jobs", "mine")
    await rewind(session, 1, also=("jobs",))
    assert contents(project) == {"edited": b"0", "jobs": b"0", "mine": b"user", "others": b"other", "go": b""}


async def test_in_a_sandbox_what_is_not_saved_is_read_only_and_sources_come_first(
    sandboxed, start_app, server, project, home
):
    home.settings.write_text("[checkpoints]\nstorage_mb = 2")
    plant(project, {f"data/{n}.csv": f"{n:04},1\n" * 1000 for n in range(300)})
    plant(project, {f"src/deep/er/{n}.py": f"old = {n}\n" * 1000 for n in range(20)})
    before, session = contents(project), start_app(attended=False, mode="auto").create(project)
    prompt = await run(session, server, "sed -i s/old/new/ src/deep/er/*; rm data/*")
    assert "checkpoints have no room for them: data." in bodies(session, ToolResult)[-1].text
    assert len((await rewind(session, prompt)).body.restored) == 20 and contents(project) == before


def test_the_command_line_names_them_and_takes_them_back_when_told(rolltop, server, project):
    plant(project, {"a": "a"})
    mine = lambda _: plant(project, {"mine": "user", "also mine": "user"}) or say("Done.")  # noqa: E731
    server.script(call("shell", command="sleep 300", background=True), mine)
    rolltop.run("--mode", "full", "Go")
    id, prompt = rolltop.latest(), next(entry["id"] for entry in rolltop.history() if entry["role"] == "user")
    assert "unattributed\tmine" in rolltop("rewind", id, prompt, "--preview").stdout
    said = rolltop("rewind", id, prompt, "--also", "./mine").stdout
    assert set(contents(project)) == {"a", "also mine"} and "your work: also mine." in said
    assert rolltop(*said.split("rolltop ")[1].partition(" (")[0].split()).returncode == 0
    assert set(contents(project)) == {"a"}
