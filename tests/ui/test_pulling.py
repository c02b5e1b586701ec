"""Pulling in the window, and going on after a push that the remote rejects."""

import pytest
from PySide6.QtWidgets import QLabel

from rolltop.core.launch import Launch
from tests.support.agent import until
from tests.support.git import git, git_state, make_repository
from tests.support.scripted import call, say
from tests.support.trees import plant
from tests.ui.test_git import KEYS, accept

LINES = "".join(f"{number}\n" for number in range(20))


@pytest.fixture(autouse=True)
def colleague(project, tmp_path):
    """Another clone of the project's remote."""
    make_repository(project, a=LINES, b="bee\n", **{".gitignore": "*.log\n"})
    git(tmp_path, "init", "--bare", "remote.git")
    git(project, "remote", "add", "origin", tmp_path / "remote.git")
    git(project, "push", "-u", "origin", "main")
    git(tmp_path, "clone", "remote.git", "colleague")
    return tmp_path / "colleague"


def diverge(project, colleague, ours, theirs):
    for folder, files, message in ((project, ours, "Ours"), (colleague, theirs, "Theirs")):
        if files:
            plant(folder, files)
            git(folder, "add", "--force", *files)
            git(folder, "commit", "-m", message)
    git(colleague, "push")


@pytest.mark.parametrize(("rebase", "last"), [("false", "Merge origin/main into main"), ("true", "Ours")])
async def test_a_push_that_is_behind_offers_to_pull_and_then_to_push(open_window, project, colleague, rebase, last):
    git(project, "config", "pull.rebase", rebase)
    diverge(project, colleague, {"b": "ours\n"}, {"c": "theirs\n"})
    window = await open_window(Launch(str(project)))
    window.press(f"{KEYS}P")
    first = await window.dialog()
    window.press("Return")
    await until(lambda: not first.isVisible())
    assert (await window.dialog()).yes.text() == "Pull"
    window.press("Return")
    await until(lambda: "Pulled 1 commit from origin into main." in window.notices)
    await window.come_back()
    window.click("Push…")
    window.click("Push", await window.dialog())
    await until(lambda: "Pushed main" in window.notices)
    git(colleague, "pull")
    assert (git(colleague, "log", "-1", "--format=%s"), (colleague / "b").read_text()) == (last, "ours\n")


async def test_a_pull_keeps_what_is_uncommitted_in_the_same_file(open_window, project, colleague):
    diverge(project, colleague, {}, {"a": f"first\n{LINES}"})
    plant(project, {"a": f"{LINES}last\n"})
    window = await open_window(Launch(str(project)))
    await window.choose("Ctrl+K", "Pull")
    await until(lambda: "Pulled 1 commit" in window.notices)
    assert ((project / "a").read_text(), git(project, "status", "-s")) == (f"first\n{LINES}last\n", "M a")
    window.send("/pull")
    await until(lambda: window.notices == "origin has nothing new for main.")


@pytest.mark.parametrize(("rebase", "command"), [("false", "git merge"), ("true", "git rebase")])
async def test_a_conflict_changes_nothing_and_goes_to_the_model(
    open_window, server, project, colleague, rebase, command
):
    git(project, "config", "pull.rebase", rebase)
    diverge(project, colleague, {"b": "ours\n"}, {"b": "theirs\n"})
    plant(project, {"notes": "mine"})
    window, before = await open_window(Launch(str(project)), mode="full"), git_state(project)
    window.press(f"{KEYS}L")
    window.click("Hand to the model", await window.dialog())
    await until(lambda: "Merge conflict in b" in window.text and f"`{command} origin/main`" in window.text)
    assert (git_state(project), git(project, "status", "-s")) == (before, "?? notes")
    await window.come_back()
    server.script(call("shell", command=f"{command} -X ours origin/main"), say("Resolved."))
    await window.ask("")
    await accept(window, f"{KEYS}P", "Pushed main")


@pytest.mark.parametrize("rebase", ["false", "true"])
async def test_a_pull_overwrites_no_ignored_file(open_window, project, colleague, rebase):
    git(project, "config", "pull.rebase", rebase)
    diverge(project, colleague, {"b": "ours\n"}, {"run.log": "theirs"})
    plant(project, {"run.log": "mine"})
    window, before = await open_window(Launch(str(project))), git_state(project)
    window.press(f"{KEYS}L")
    assert "Nothing was changed" in (await window.dialog()).accessibleName()
    assert ((project / "run.log").read_text(), git_state(project)) == ("mine", before)


async def test_a_pull_makes_no_merge_where_git_is_set_to_fast_forward_only(open_window, project, colleague):
    git(project, "config", "pull.ff", "only")
    diverge(project, colleague, {"b": "ours\n"}, {"c": "theirs\n"})
    window = await open_window(Launch(str(project)))
    window.press(f"{KEYS}L")
    window.click("Hand to the model", await window.dialog())
    await until(lambda: "Not possible to fast-forward" in window.text)


async def test_local_only_holds_back_a_pull_from_another_machine(open_window, project, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    git(project, "remote", "set-url", "origin", "git@code.example:a/b.git")
    git(project, "remote", "set-url", "--push", "origin", tmp_path / "remote.git")
    window = await open_window(Launch(str(project)), local_only=True)
    window.press(f"{KEYS}L")
    await until(lambda: "code.example" in window.notices and "ocal-only" in window.notices)


async def test_a_push_says_how_much_it_leaves_out(open_window, project):
    plant(project, {"b": "edited", "c": "new"})
    window = await open_window(Launch(str(project)))
    window.press(f"{KEYS}P")
    labels = (await window.dialog()).findChildren(QLabel)
    assert any(one.text().endswith("That leaves out 2 uncommitted files.") for one in labels)
