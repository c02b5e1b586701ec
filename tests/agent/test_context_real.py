"""Real models on earlier and folded context. ROLLTOP_TEST_MODELS names a models folder to use and to download into."""

import os
from pathlib import Path

import pytest

from rolltop.core.commands import Compact, Send, SetModel, SetPin
from rolltop.core.entries import Assistant, User
from rolltop.core.models import ModelChoice
from rolltop.providers.local import download_process
from rolltop.providers.local.embedder import Embedder
from rolltop.providers.local.model_store import ModelStore
from rolltop.providers.local.starter import STARTER
from tests.support.agent import ask, do
from tests.support.scripted import call, say

pytestmark = pytest.mark.real_model
CHORES = ["Sort the imports.", "Rename the helper.", "Update the licence year.", "Bump the version."]
THINGS = [
    "users",
    "files",
    "jobs",
    "pages",
    "rows",
    "tabs",
    "sockets",
    "locks",
    "tasks",
    "mails",
    "keys",
    "logs",
    "maps",
    "pins",
    "tags",
    "notes",
]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return Path(os.environ.get("ROLLTOP_TEST_MODELS") or tmp_path_factory.mktemp("models"))


@pytest.fixture
def ask_starter(models, home, session):
    """The history so far is scripted; this hands the session to the real model, and returns what was sent first."""
    if STARTER.name not in ModelStore(models).sizes():
        assert download_process.main(str(models)) == 0
    home.models.symlink_to(models)

    async def ask_it(prompt):
        start = session.branch().ids[-1]
        session.tell(SetModel(ModelChoice("local")))
        session.tell(Send(prompt))
        await session.settled()
        replies = [entry for entry in session.branch() if entry.id > start and isinstance(entry.body, Assistant)]
        print(*(f"{entry.body.text} {entry.body.calls}" for entry in replies), sep="\n")
        return (await session.context.trace(replies[0].id)).body.decode(), replies[-1].body.text

    return ask_it


async def chores(session, server):
    for chore in CHORES:
        server.script(say("Done."))
        await ask(session, chore)


async def test_it_edits_the_file_that_the_last_turn_showed(session, server, project, ask_starter):
    lines = [f"LIMIT_{name.upper()} = {n * 11}  # most {name} at once" for n, name in enumerate(THINGS, 1)]
    (project / "limits.py").write_text("\n".join(lines) + "\n")
    server.script(call("shell", command="cat -n limits.py"), say("I have read it."))
    await ask(session, "Show the limits.")
    await ask_starter("Edit that file: set the limit of sockets to 5.")
    assert (project / "limits.py").read_text() == "\n".join(lines).replace("SOCKETS = 77", "SOCKETS = 5") + "\n"


async def test_it_answers_from_a_pin_after_a_fold(session, server, project, ask_starter):
    server.script(say("I will call the release Blue Heron."))
    await ask(session, "Pick a name for the release.")
    await do(session, SetPin(session.branch().ids_of(User)[0]))
    (project / "limits.txt").write_text("".join(f"At most {n} {name} at once\n" for n in range(5) for name in THINGS))
    server.script(call("read", path="limits.txt"), say("Most things."))
    await ask(session, "What has limits?")
    await chores(session, server)
    await do(session, Compact())
    request, answer = await ask_starter("What name did you pick for the release?")
    assert "At most 3 jobs" not in request
    assert "Blue Heron" in answer


async def test_it_answers_through_recall_after_a_fold(session, server, project, ask_starter):
    (project / "once").write_text("all checks passed\n" * 20 + "the door code is 7391\n" + "cleaning up\n" * 10)
    server.script(call("shell", command="cat once && rm once"), say("It ran."))
    await ask(session, "Run the report.")
    await chores(session, server)
    await do(session, Compact())
    request, answer = await ask_starter("The report was folded. Use recall to find the door code in it.")
    assert "7391" not in request
    assert "7391" in answer


async def test_a_paraphrase_that_shares_no_word_finds_its_text(models, home, open_sessions, session, server):
    home.models.symlink_to(models)
    server.script(say("Payments were declined because our TLS certificate expired overnight."))
    await ask(session, "Any news?")
    await chores(session, server)
    query = "customers unable purchase, SSL outdated"
    embedder = Embedder(home, open_sessions.services.supervisor)
    if not embedder.ready:
        assert await session.history_search.search(query) == []
        await embedder.get(open_sessions.services.web)
    assert "certificate expired" in (await session.history_search.search(query))[0].excerpt
