"""A rewind takes back what the agent did to branches, HEAD, the index and the stash, and nothing of the user's."""

import random
import shutil
import subprocess

import pytest

from rolltop.core.commands import Rewind, UndoRewind
from rolltop.core.entries import Rewound, User
from tests.support.agent import ask, do
from tests.support.git import git, git_state, make_repository
from tests.support.scripted import call, say


@pytest.fixture
def repository(project):
    """The user has a stash, a staged file and an unstaged one, and a branch that conflicts with main."""
    make_repository(project)
    git(project, "branch", "side")
    for branch in ("side", "main"):
        git(project, "switch", branch)
        (project / "c").write_text(f"{branch}\n")
        git(project, "add", "c")
        git(project, "commit", "-m", branch)
    (project / "a").write_text("stashed\n")
    git(project, "stash")
    (project / "é x").write_text("staged\n")
    git(project, "add", ".")
    (project / "b").write_text("unstaged\n")
    return project


async def work(session, server, *commands):
    server.script(*(call("shell", command=command) for command in commands), say("Done."))
    await ask(session, "Go")


async def rewind(session):
    await do(session, Rewind(session.branch().ids_of(User)[-1]))
    return next(session.branch().entries_of(Rewound))


def everything(folder):
    return git_state(folder), git(folder, "status", "--short"), git(folder, "diff")


@pytest.mark.parametrize(
    ("mode", "commands", "said"),
    [
        (
            "auto",
            ["git switch -c topic", "echo x >n", "git add -A && git commit -m x"],
            "the branch topic, HEAD, the index",
        ),
        ("auto", ["git stash pop", "git stash", "git tag v1"], "the stash"),
        ("auto", ["git switch -c t && echo x >n && git add n && touch m; git commit -m x"], "the branch t, HEAD"),
        ("full", ["git commit -am x", "git merge side"], "the branch main"),
        ("auto", ["git commit -am x", "git rebase side"], "HEAD"),
        (
            "auto",
            ["git reset --hard HEAD~", "git branch -m main main/old", "git switch --detach side"],
            "the branch main",
        ),
    ],
)
async def test_git_goes_back_and_forth_with_the_files(repository, sandboxed, start_app, server, mode, commands, said):
    session = sandboxed if mode == "auto" else start_app().create(repository)
    before = everything(repository)
    await work(session, server, *commands)
    after = everything(repository)
    entry = await rewind(session)
    assert everything(repository) == before != after and said in entry.body.text
    await do(session, UndoRewind(entry.id))
    assert everything(repository) == after


async def test_a_branch_that_the_user_has_moved_stays(repository, sandboxed, server):
    await work(sandboxed, server, "git commit -am x")
    git(repository, "commit", "--allow-empty", "-m", "Mine")
    state = git_state(repository)
    assert "the branch main stays, because it has been moved since" in (await rewind(sandboxed)).body.text
    assert git_state(repository) == state


async def test_only_what_was_not_pushed_goes_back(repository, sandboxed, server, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    git(repository, "remote", "add", "origin", tmp_path / "remote.git")
    await work(sandboxed, server, "git commit -am Pushed", "git commit --allow-empty -m Local")
    git(repository, "push", "origin", "main~:refs/heads/main")
    assert "its commit was pushed" in (await rewind(sandboxed)).body.text
    assert git(repository, "log", "-1", "--format=%s") == "Pushed"


async def test_commits_that_came_from_a_remote_do_not_count_as_pushed(repository, sandboxed, server):
    git(repository, "update-ref", "refs/remotes/origin/side", "side")
    git(repository, "remote", "add", "origin", "./remote.git")
    before, config = git_state(repository), (repository / ".git/config").read_text()
    await work(sandboxed, server, "git branch copy origin/side")
    assert (repository / ".git/config").read_text() != config
    assert git_state(repository) != before and "pushed" not in (await rewind(sandboxed)).body.text
    assert git_state(repository) == before and (repository / ".git/config").read_text() == config


async def test_what_the_user_stages_and_stashes_later_stays(repository, sandboxed, server):
    await work(sandboxed, server, "echo x >n", "git stash", "git add n")
    (repository / "c").write_text("mine\n")
    git(repository, "stash", "push", "-m", "Mine", "c")
    (repository / "m").write_text("mine\n")
    git(repository, "add", "m")
    await rewind(sandboxed)
    assert git(repository, "diff", "--cached", "--name-only", "-z").split("\0") == ["m", "é x", ""]
    stashes = git(repository, "stash", "list").splitlines()
    assert len(stashes) == 2 and stashes[0].endswith("Mine")


async def test_a_rewind_runs_none_of_the_projects_programs(repository, sandboxed, server, tmp_path):
    await work(sandboxed, server, "git stash", "git switch -c topic")
    run = f"#!/bin/sh\ntouch {tmp_path}/ran\n"
    for hook in ("reference-transaction", "post-index-change"):
        (repository / ".git/hooks" / hook).write_text(run)
        (repository / ".git/hooks" / hook).chmod(0o755)
    (repository / ".git/info/attributes").write_text("* filter=x\n")
    for key in ("core.fsmonitor", "filter.x.clean"):
        git(repository, "config", key, ".git/hooks/post-index-change")
    assert "the stash" in (await rewind(sandboxed)).body.text and not (tmp_path / "ran").exists()


@pytest.fixture
def identity(tmp_path):
    make_repository(tmp_path / "other")


async def test_a_repository_that_the_agent_made_stays_without_its_commits(identity, sandboxed, server, project):
    await work(sandboxed, server, "echo x >a; git init", "git add . && git commit -m x")
    after = everything(project)
    entry = await rewind(sandboxed)
    assert git(project, "status", "-sb") == "## No commits yet on main"
    await do(sandboxed, UndoRewind(entry.id))
    assert everything(project) == after and not git(project, "fsck", "--no-dangling")


STEPS = """
    echo {n} >>a; echo {n} >>c; echo {n} >f{n}; git add -A; git add a; git commit -am {n}; git commit --amend -m {n}
    git switch -c b{n}; git switch side; git switch main; git switch --detach; git merge side; git merge --abort
    git rebase side; git rebase --abort; git rebase --continue; git cherry-pick side; git revert HEAD; git stash
    git stash -u; git stash pop; git reset --hard; git reset HEAD~; git rm -f b; git mv a z; git checkout -- .
    git tag t{n}; git branch -m r{n}; git branch -d side; git clean -fd
"""


@pytest.fixture
def fixed_clock(monkeypatch):
    """The same commands then give the same commits."""
    for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        monkeypatch.setenv(name, "2020-01-01T00:00:00Z")
    monkeypatch.setenv("GIT_EDITOR", "true")


@pytest.mark.parametrize("seed", range(2))
async def test_random_git_does_what_it_does_in_a_terminal_and_rewinds(
    fixed_clock, repository, sandboxed, server, tmp_path, seed
):
    steps = STEPS.strip().replace("\n", ";").split(";")
    commands = [step.strip().format(n=n) for n, step in enumerate(random.Random(seed).choices(steps, k=14))]
    twin = shutil.copytree(repository, tmp_path / "twin")
    before = everything(repository)
    everything(twin)
    for command in commands:
        subprocess.run(command, shell=True, cwd=twin, capture_output=True)
    await work(sandboxed, server, *commands)
    assert everything(repository) == everything(twin), commands
    entry = await rewind(sandboxed)
    assert everything(repository) == before, commands
    await do(sandboxed, UndoRewind(entry.id))
    assert everything(repository) == everything(twin), commands
