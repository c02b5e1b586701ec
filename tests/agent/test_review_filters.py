"""The review of files that git stores through a filter."""

import os
import shutil

import pytest

from rolltop.agent.review.files import Scope
from tests.agent.test_review_actions import look
from tests.support.agent import ask
from tests.support.git import git, make_repository
from tests.support.scripted import call, say


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs Git LFS")
async def test_a_file_in_lfs_is_listed_only_if_it_has_changed(session, project):
    make_repository(project)
    git(project, "lfs", "install", "--local")
    git(project, "lfs", "track", "a", "b")
    git(project, "add", "--renormalize", ".")
    git(project, "commit", "-qm", "LFS")
    shutil.rmtree(project / ".git/hooks")
    os.utime(project / "a", (1, 1))
    (project / "b").write_text("sea\n")
    assert list((await look(session))[1]) == [".gitattributes", "b"]
    assert not (project / ".git/hooks").exists()


async def test_a_reverted_change_leaves_the_index_too(session, server, project):
    make_repository(project, **{".gitattributes": "a filter=turn\n"})
    for way in ("clean", "smudge"):
        git(project, "config", f"filter.turn.{way}", "tr a-z n-za-m")
    (project / "a").write_text("one\n")
    git(project, "add", "a")
    git(project, "commit", "-qm", "Filtered")
    server.script(call("shell", command="echo two > a; git add a; touch -t 200001010000 a"), say("Done."))
    await ask(session, "go")
    actions, files = await look(session, Scope())
    await actions.revert(Scope(), files["a"][0], None)
    assert not git(project, "status", "-s")
