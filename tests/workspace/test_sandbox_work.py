"""Ordinary work succeeds in the sandbox, and what needs more takes one approval."""

import shutil
import subprocess
import sys

import pytest

from tests.support.toolbox import sandboxed


def run(folder, command):
    return subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture(autouse=True)
def terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")


@pytest.fixture
def repository(project, tmp_path, monkeypatch):
    user = tmp_path.resolve() / "user"
    user.mkdir()
    (user / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n")
    monkeypatch.setenv("HOME", str(user))
    run(project, "git init && mkdir sub && echo a > top && echo a > sub/f && git add . && git commit -m first")
    return project


@pytest.mark.parametrize("place", ["project", "project/sub", "tree", "tree/sub"])
async def test_git_reads_from_a_subfolder_and_a_worktree(repository, home, place):
    run(repository, "git worktree add ../tree")
    root = repository.parent / place
    async with sandboxed(root, home) as bench:
        result = await bench.shell(
            "echo b >> $(git ls-files '*f'); git status -s; git diff --shortstat; git log --format=%s"
        )
        status, diff, log = result.text.splitlines()
        assert status.endswith("f") and "1 insertion" in diff and log == "first" and not bench.asked
        assert "Run git directly" in (await bench.shell("sh -c 'git commit -am second'")).text


async def test_a_commit_and_a_push_take_one_approval_that_can_be_remembered(repository, home):
    run(repository, "git init --bare ../remote && git remote add origin ../remote && echo b >> top")
    hook = repository / ".git/hooks/commit-msg"
    hook.write_text('#!/bin/sh\necho hooked >> "$1"\n')
    hook.chmod(0o755)
    async with sandboxed(repository, home) as bench:
        bench.answers = ["always"]
        await bench.shell("git commit -am second && git push origin main", outside="You asked me to publish it.")
        await bench.shell("echo c >> top")
        await bench.shell("git commit -am third && git push origin main")
        assert (await bench.shell("git push origin main; touch ../x", outside="More.")).status == "refused"
    assert "You asked me to publish it." in bench.asked[0].reason and len(bench.asked) == 2
    assert run(repository.parent / "remote", "git log -2 --format='%an %s'") == "Ada third hooked\nAda second hooked\n"


async def test_a_rule_for_asking_does_not_lift_the_sandbox(project, home):
    async with sandboxed(project, home) as bench:
        bench.allowed = ["shell:*"]
        await bench.shell("touch ../beside")
    assert not (project.parent / "beside").exists()


async def test_pytest_runs_from_the_projects_own_environment(project, home):
    run(project, f"{sys.executable} -m venv --without-pip .venv")
    (site,) = project.glob(".venv/lib/*/site-packages")
    (site / "outer.pth").write_text(pytest.__path__[0].rpartition("/")[0])
    (project / "test_it.py").write_text("def test_it(tmp_path):\n    (tmp_path / 'f').touch()\n")
    async with sandboxed(project, home) as bench:
        assert "1 passed" in (await bench.shell(".venv/bin/python -m pytest -q --disable-plugin-autoload")).text


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
async def test_npm_test(project, home):
    (project / "package.json").write_text('{"scripts": {"test": "node -p 6*7"}}')
    async with sandboxed(project, home) as bench:
        assert (await bench.shell("npm test")).text.endswith("42\n")
