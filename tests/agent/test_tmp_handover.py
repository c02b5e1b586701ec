"""What the model leaves for the user in the session's /tmp reaches them, and they are told where it is."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from rolltop.core.entries import Notice
from tests.support.agent import ask, bodies
from tests.support.scripted import call, say
from tests.support.toolbox import sandboxed

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Commands see the scratch folder as /tmp on Linux")


@pytest.fixture
def path():
    path = Path("/tmp", f"rolltop-test-{os.urandom(6).hex()}.md")
    yield path
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


@pytest.fixture
async def session(start_app, project):
    session = start_app(mode="auto").create(project)
    if obstacle := await session.workspace.sandbox.unavailable_reason():
        pytest.skip(obstacle)
    return session


def told(session):
    return [notice.title for notice in bodies(session, Notice) if notice.topic == "tmp"]


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [("Write it to {0}.", "Done."), ("Put a report in /tmp.", "See **{0}**."), ("Save in /tmp/", "It is `{0.name}`.")],
)
async def test_a_file_that_was_asked_for_reaches_the_machines_tmp(session, server, path, prompt, answer):
    server.script(call("shell", command=f"echo one > {path}; echo x > {path}.draft"), say(answer.format(path)))
    await ask(session, prompt.format(path))
    assert path.read_text() == "one\n" and not Path(f"{path}.draft").exists()
    server.script(call("edit", path=str(path), old="one", new="two"), say("Done."))
    await ask(session, "Change it")
    assert path.read_text() == "two\n" and told(session) == [f"{path} is now in the machine's own /tmp."]


async def test_a_file_that_only_the_answer_names_is_kept_once_and_elsewhere(session, server, path):
    server.script(call("write", path=str(path), content="one"), say(f"See {path}."), say(f"As I said, {path}"))
    await ask(session, "Audit this")
    await ask(session, "Where?")
    (sentence,) = told(session)
    assert Path(sentence.partition("kept at ")[2]).read_text() == "one" and not path.exists()


async def test_the_users_own_file_of_that_name_stays(session, server, path):
    path.write_text("theirs")
    server.script(call("shell", command=f"echo ours > {path}"), say("Done."))
    await ask(session, f"Write {path}")
    assert path.read_text() == "theirs" and Path(told(session)[0].partition("kept at ")[2]).read_text() == "ours\n"


@pytest.mark.parametrize(
    ("command", "rule", "arrives"),
    [
        ("mkdir {0}; echo a > {0}/a", "", True),
        ("echo a > {0}", "write:/tmp/*", False),
        ("mkdir -p {0}/.git; echo a > {0}/.git/config", "", False),
        ("ln -s /etc/hostname {0}", "", False),
    ],
)
async def test_after_a_stopped_turn_it_is_handed_over_on_closing(project, home, path, command, rule, arrives):
    async with sandboxed(project, home) as bench:
        bench.workspace.sandbox.handover.note_request(f"Make {path}", lambda _: rule)
        assert (await bench.shell(command.format(path))).status == "ok"
    assert os.path.lexists(path) == arrives


async def test_a_reopened_session_has_its_small_files_and_is_told_once_of_the_rest(
    start_app, server, project, path, home, session
):
    made = f"echo one > {path}; truncate -s 11M /tmp/large.bin; mkdir /tmp/linked; ln -s /etc/hostname /tmp/linked/a"
    made += "; mkdir /tmp/checkout; seq 400 | split -l 1 - /tmp/checkout/"
    made += "; ls /tmp/nonesuch /tmp/copy-$HOME; touch /tmp/brief; rm /tmp/brief"
    reading = call("shell", command=f"cat {path}")
    server.script(call("shell", command=made), say("One."), reading, say("Two."), reading, say("Three."))
    id = None
    for expected in (0, 1, 1):
        app = start_app(mode="auto")
        session = app.open(id) if id else app.create(project)
        await ask(session, "Go")
        id = session.id
        assert str(server.requests[-1]["messages"]).count("Not there now: large.bin, linked]") == expected
        assert not expected or server.requests[-1]["messages"][-1]["content"] == "one\n"
        assert "Changed by the user" not in str(server.requests[-1]["messages"])
        await app.aclose()
    assert not path.exists() and (home.kept_tmp(id) / "files" / path.name).exists()
    await start_app().delete(id)
    assert not home.kept_tmp(id).exists()


@pytest.mark.parametrize("replaced", [False, True])
async def test_a_reopened_session_sees_what_it_handed_over_but_no_other_file_of_that_name(
    start_app, server, session, path, replaced
):
    server.script(call("shell", command=f"echo ours > {path}"), say("Done."))
    await ask(session, f"Write {path}")
    await session.aclose()
    if replaced:
        path.with_suffix(".new").write_text("theirs")
        path.with_suffix(".new").replace(path)
    server.script(call("shell", command=f"cat {path}"), say("Done."))
    await ask(start_app(mode="auto").open(session.id), "Show it")
    shown = server.requests[-1]["messages"][-1]["content"]
    assert "No such file" in shown if replaced else shown == "ours\n"


async def test_a_folder_that_only_the_answer_names_outlives_the_session_unless_it_is_large(session, server, path):
    server.script(call("shell", command=f"mkdir {path}; echo one > {path}/a"), say(f"See {path}."))
    await ask(session, "Audit this")
    server.script(call("shell", command=f"truncate -s 11M {path}/b"), say(f"See {path}."))
    await ask(session, "Go on")
    small, large = told(session)
    assert Path(small.partition("kept at ")[2], "a").read_text() == "one\n" and not path.exists()
    assert "too large to keep" in large
