import asyncio
import json
import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from rolltop.agent.rewind import changed_files
from rolltop.agent.rewind.concurrent_sessions import concurrent_sessions
from rolltop.core.commands import Send
from rolltop.core.entries import Notice, ToolResult
from rolltop.core.errors import RolltopError
from rolltop.tools.check import SPEC
from rolltop.workspace.checker import detect_check_command
from tests.support.agent import ask, bodies, until
from tests.support.scripted import call, hold, say
from tests.support.trees import commit_all, git, plant


def notices(session):
    return [notice.text for notice in bodies(session, Notice) if notice.topic == "changed_files"]


async def play(session, server, *replies):
    server.script(*replies, say("Done."))
    assert (await ask(session, "go")).outcome == "finished"
    return bodies(session, ToolResult)[-1:]


async def test_a_changed_file_is_told_once_even_across_a_restart(start_app, session, server, project):
    plant(project, {"a": "0", "b": "0", "same": "0", "unread": "0"})
    await play(session, server, call("read", paths=["a", "b", "same"]))
    for n in range(20):
        plant(project, {"a": f"{n}", "unread": f"{n}", "same": "0"})
    (project / "b").unlink()
    await play(session, server, call("shell", command="true"))
    assert len(notices(session)) == 1 and ": a, b (deleted)." in notices(session)[0]
    assert server.requests[-2]["messages"][-1]["content"].endswith("go")
    again = start_app().open(session.id)
    [refused] = await play(again, server, call("write", path="a", content="blind"))
    assert len(notices(again)) == 1 and refused.status == "error"
    plant(project, {"a": "once more"})
    await play(again, server)
    assert len(notices(again)) == 2


async def test_a_change_during_a_turn_is_told_at_the_next_step(session, server, project):
    plant(project, {"a": "0"})
    await play(session, server, call("read", paths=["a"]), lambda _: plant(project, {"a": "1"}) or call("recall", id=1))
    assert server.requests[-1]["messages"][-1]["content"] == notices(session)[0]


async def test_a_step_looks_at_few_of_many_files_and_still_finds_each_change(session, server, project, monkeypatch):
    names = [f"f{n}" for n in range(300)]
    plant(project, dict.fromkeys(names, "0"))
    await play(session, server, *(call("read", paths=names[n : n + 100]) for n in (0, 100, 200)))
    looks, counts, stamp = [], [], changed_files._stamp
    monkeypatch.setattr(changed_files, "_stamp", lambda path: looks.append(path) or stamp(path))

    def step(_):
        counts.append(len(looks))
        plant(project, {"f0": "1", "f299": "1"} if len(counts) == 1 else {})
        return call("recall", query=f"word{len(counts)}")

    await play(session, server, *[step] * 8)
    assert counts[0] >= 300 and max(b - a for a, b in pairwise(counts)) <= 100
    assert "f299" in server.requests[-8]["messages"][-1]["content"]
    assert " f0" in "".join(notices(session))


async def test_the_agents_own_changes_are_not_news(session, server, project):
    plant(project, {"a": "0", "b": "0", "c": "0"})
    own = call("edit", path="a", old="0", new="1"), call("shell", command="echo 1 > b; rm c")
    await play(session, server, call("read", paths=["a", "b", "c"]), *own)
    assert notices(session) == []


@pytest.mark.parametrize(
    ("files", "start"),
    [
        ({"Cargo.toml": ""}, "cargo check"),
        ({"go.mod": ""}, "go vet"),
        ({"tsconfig.json": "{}", "node_modules/.bin/tsc": ""}, "node_modules/.bin/tsc --noEmit"),
        ({"pyproject.toml": "[tool.mypy]", ".venv/bin/mypy": ""}, ".venv/bin/mypy ."),
        ({"pyrightconfig.json": "{}"}, "pyright"),
        ({"ruff.toml": ""}, "ruff check --no-fix"),
    ],
)
def test_checkers_are_detected(project, files, start):
    assert detect_check_command(project) == ""
    plant(project, files)
    assert detect_check_command(project).startswith(start)


def test_mypy_is_not_asked_for_a_folder_that_the_checkout_lacks(project):
    plant(project, {"pyproject.toml": '[tool.mypy]\nfiles = ["src", "examples"]', ".venv/bin/mypy": "", "src/a.py": ""})
    assert detect_check_command(project) == ".venv/bin/mypy src"
    plant(project, {"examples/b.py": ""})
    assert detect_check_command(project) == ".venv/bin/mypy"


@pytest.mark.parametrize(
    ("files", "profile", "offered"),
    [({}, "standard", 0), ({"go.mod": ""}, "standard", 1), ({"go.mod": ""}, "small", 0)],
)
async def test_check_is_offered_only_where_it_helps(start_app, server, project, files, profile, offered):
    plant(project, files)
    session = start_app(profile=profile).create(project)
    server.script(*[say('{"answer": "Done."}')] * (1 + (profile == "small")))
    await ask(session, "go")
    assert session._journal.projection.setup.tools.count(SPEC) == offered
    assert len(json.dumps([SPEC.name, SPEC.description, SPEC.parameters])) < 120


@pytest.mark.skipif(not shutil.which("ruff"), reason="needs ruff")
@pytest.mark.parametrize("mode", ["full", "auto", "read-only"])
async def test_check_is_never_stale(start_app, server, project, mode):
    plant(project, {"ruff.toml": "", "a.py": "x = y\n"})
    session = start_app(attended=False, mode=mode).create(project)
    [wrong] = await play(session, server, call("check"))
    plant(project, {"a.py": "x = 1\n"})
    [right] = await play(session, server, call("check"))
    assert "a.py:1:5: F821" in wrong.text and (wrong.status, right.status) == ("error", "ok")
    assert not (project / ".ruff_cache").exists()


async def test_check_goes_through_the_gate(start_app, server, project, home):
    home.settings.write_text('[check]\ncommand = "touch ran"')
    [result] = await play(start_app(attended=False, mode="ask").create(project), server, call("check"))
    assert result.status == "refused" and not (project / "ran").exists()


async def test_one_watcher_a_folder_keeps_check_warm_and_pushes_nothing(start_app, server, project, home, monkeypatch):
    monkeypatch.setattr("rolltop.workspace.checker._PAUSE", 0.02)
    runs = project.parent / "runs"
    home.settings.write_text(f'[check]\ncommand = "echo $CARGO_TARGET_DIR >> {runs}"')
    open_sessions = start_app()
    first, second = open_sessions.create(project), open_sessions.create(project)
    for session in (first, second, second):
        await play(session, server, call("check"))
    entries = len(second.branch())
    plant(project, {"a.py": "", "b.py": ""})
    await until(lambda: len(runs.read_text().split()) > 3)
    await asyncio.sleep(0.2)
    one, *rest = runs.read_text().split()
    assert one not in rest and len(set(rest)) == 1 and not Path(one).is_relative_to(project)
    assert len(second.branch()) == entries


async def test_a_worktree_keeps_a_session_off_the_users_checkout(start_app, server, project):
    plant(project, {"sub/a": "0"})
    commit_all(project)
    session, branch = await start_app(attended=False, mode="auto").create_in_worktree(project / "sub")
    steps = call("edit", path="a", old="0", new="1"), call("shell", command="git branch --show-current; git status -s")
    [status] = await play(session, server, *steps)
    assert status.text.split() == [branch, "M", "a"]
    assert git(project, "status", "-s") == "" and branch in git(project, "branch")


async def test_a_worktree_needs_a_repository_with_a_commit(open_sessions, project):
    with pytest.raises(RolltopError, match="not in a git repository"):
        await open_sessions.create_in_worktree(project)
    git(project, "init")
    with pytest.raises(RolltopError, match="no commit"):
        await open_sessions.create_in_worktree(project)


def test_run_takes_a_worktree(rolltop, server, project):
    plant(project, {"a": "0"})
    commit_all(project)
    server.script(call("write", path="b", content="1"), say("Done."))
    done = rolltop.run("--worktree", "go")
    checkout = Path(git(project, "worktree", "list").splitlines()[1].split()[0])
    assert str(checkout) in done.stderr and (checkout / "b").exists() and not (project / "b").exists()
    assert rolltop.run("--worktree", "--continue", "go").returncode == 2


async def test_sessions_in_one_folder_are_warned_across_processes(
    rolltop, open_sessions, session, server, project, tmp_path
):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    server.script(held := hold(say("Slow.")), say("Quick."))
    session.tell(Send("slow"))
    await until(held.reached.is_set)
    assert await session.neighbours() == [] == await open_sessions.create(elsewhere).neighbours()
    assert session.id in (await asyncio.to_thread(rolltop.run, "quick")).stderr
    held.release()
    await session.settled()
    open_sessions.services.store.sessions.update(session.id, outcome="running")  # as a crash leaves it
    assert concurrent_sessions(open_sessions.services.store, open_sessions.create(project).record) == []
