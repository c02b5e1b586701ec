"""Worktrees, commits and pushes in the window."""

import asyncio
import os
from pathlib import Path

import pytest
from PySide6.QtWidgets import QDialog, QPlainTextEdit

from rolltop.agent.worktrees.set_up import SCRIPT, SetUpScript
from rolltop.core.launch import Launch
from tests.support.agent import until
from tests.support.git import git, make_repository, use_husky, write_script
from tests.support.scripted import call, say
from tests.support.trees import plant

KEYS = "Ctrl+Alt+Shift+"


@pytest.fixture(autouse=True)
def repository(project):
    make_repository(project)


async def accept(window, keys, then):
    window.press(keys)
    await window.dialog()
    window.press("Return")
    await until(lambda: then in window.notices)
    await window.come_back()


async def hand_over(window, keys, words):
    window.press(keys)
    first = await window.dialog()
    window.press("Return")
    await until(lambda: not first.isVisible())
    window.click("Hand to the model", await window.dialog())
    await until(lambda: words in window.text)
    await window.come_back()
    window.composer.take()


async def test_a_task_goes_from_a_worktree_to_a_pushed_commit(open_window, server, project, tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    git(project, "remote", "add", "origin", tmp_path / "remote.git")
    git(project, "branch", "release")
    window = await open_window(Launch(str(project)), mode="full")
    await until(window.welcome.worktree_offer.isVisible)
    window.type("add the sea")
    window.click("Work in a worktree")
    await until(window.chooser.isVisible)
    window.send("main")
    await until(lambda: window.git_status.value == "rolltop/add-sea")
    server.script(call("write", path="c", content="sea"), say("Done"))
    await window.ask("")
    await until(lambda: window.git_status.value == "rolltop/add-sea · 1 uncommitted")
    rows = [(row.title, row.branch) for row in window.sidebar.sessions.rows]
    assert rows == [(project.name, ""), ("add the sea", "rolltop/add-sea")]
    assert window.navigator.recent_workspaces() == [str(project)]

    window.press(f"{KEYS}D")
    window.click("Discard", await window.dialog())
    await until(lambda: "Discarded" in window.notices)
    await window.come_back()
    assert window.session.workspace.root == project
    window.click("Undo")
    await until(lambda: "Brought back" in window.notices)
    assert window.notices == "Brought back rolltop/add-sea with its changes. The session goes on in its worktree."

    plant(project, {"c": "mine"})
    await hand_over(window, f"{KEYS}M", "would be overwritten")
    (project / "c").unlink()
    await accept(window, f"{KEYS}M", "Merged rolltop/add-sea into main")
    await accept(window, f"{KEYS}P", "Pushed main to origin")
    assert git(tmp_path / "remote.git", "log", "-1", "--format=%an %s", "main") == "Ada Add the sea"
    git(project, "commit", "--amend", "-m", "Rewritten")
    await hand_over(window, f"{KEYS}P", "[rejected]")


async def test_a_commit_runs_the_users_hooks_and_a_failure_loses_nothing(open_window, server, project, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2090-01-01T00:00:00")  # git counts whole seconds
    write_script(hook := project / ".git/hooks/pre-commit", "echo 'c: line too long'; exit 1")
    window = await open_window(Launch(str(project)), mode="full")
    server.script(call("write", path="c", content="sea"), say("Added c.\n\nAnything else?"))
    await window.ask("add the sea")
    window.send("/git-branch topic")
    await until(lambda: window.git_status.value == "topic · 1 uncommitted")
    await hand_over(window, f"{KEYS}C", "c: line too long")
    assert git(project, "status", "-s") == "?? c"
    hook.unlink()
    await accept(window, f"{KEYS}C", "Committed")
    assert git(project, "log", "-1", "--format=%an %B") == "Ada Add the sea\n\nAdded c."
    plant(project, {"a": "staged", "b": "not staged"})
    git(project, "add", "a")
    window.banners.clear()
    await accept(window, f"{KEYS}C", "Committed")
    assert git(project, "status", "-s") == "M b" and git(project, "log", "-1", "--format=%s") == "Update a"


async def test_gh_opens_a_pull_request_and_local_only_holds_back_a_push(open_window, project, tmp_path, monkeypatch):
    write_script(tmp_path / "bin/gh", 'test "$*" = "pr create --fill" && echo https://code.example/pull/1')
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    git(tmp_path, "init", "--bare", "remote.git")
    git(project, "remote", "add", "origin", tmp_path / "remote.git")
    window = await open_window(Launch(str(project)), local_only=True)
    await accept(window, f"{KEYS}R", "Opened https://code.example/pull/1")
    git(project, "remote", "set-url", "origin", "git@code.example:a/b.git")
    window.press(f"{KEYS}P")
    await until(lambda: "code.example" in window.notices.splitlines()[-1] and "ocal-only" in window.notices)


async def test_the_header_runs_no_program_that_the_repository_names(open_window, project, tmp_path):
    for key in ("filter.x.clean", "core.fsmonitor"):
        git(project, "config", key, f"touch {tmp_path}/ran")
    plant(project, {".gitattributes": "* filter=x", "a": "two\n"})
    window = await open_window(Launch(str(project)))
    await until(lambda: window.git_status.value == "main · 2 uncommitted")
    assert not (tmp_path / "ran").exists()


async def test_a_worktree_is_set_up_once_trusted_and_goes_if_left_unused(open_window, project, home):
    home.settings.write_text("[safety]\nsandbox = false\n")
    plant(project, {SCRIPT: "touch made.log", ".git/info/exclude": "*.log"})
    window = await open_window(Launch(str(project)))
    window.press("Ctrl+Shift+O")
    await until(lambda: trust_dialog(window))
    folder = Path(window.session.record.workspace)
    assert not (folder / "made.log").exists()
    window.click("Trust and run", trust_dialog(window))
    await until(lambda: list(home.data.glob("worktrees/*/*/made.log")) and not open_dialogs(window))
    await window.come_back()
    window.press("Ctrl+N")
    assert window.session.workspace.root == project
    await until(lambda: not any((home.data / "worktrees").iterdir()))
    assert git(project, "branch") == "* main"


def open_dialogs(window):
    return [dialog for dialog in window.frame.findChildren(QDialog) if dialog.isVisible()]


def trust_dialog(window):
    return next((dialog for dialog in open_dialogs(window) if "outside" in dialog.accessibleName()), None)


async def test_a_fork_opens_as_a_parallel_session(open_window, server, project):
    window = await open_window(Launch(str(project)))
    server.script(say("Hello"))
    await window.ask("greet")
    window.send("/parallel")
    await until(lambda: "This fork has its own worktree" in window.notices)
    assert list(window.listed) == ["Fork of greet", "greet"]


async def test_the_window_follows_a_merge_from_the_command_line(open_window, rolltop, server, project):
    window = await open_window(Launch(str(project)))
    window.press("Ctrl+Shift+O")
    await until(lambda: "its own worktree" in window.notices)
    server.script(call("write", path="c", content="sea"), say("Done"))
    await window.ask("add the sea")
    git(project, "worktree", "remove", "--force", window.session.record.workspace)
    await window.ask("more")
    await until(lambda: "worktree was removed" in window.notices)
    assert "deleted" not in [file.diff.change for file in await window.session.rewinder.changes()]
    done = await asyncio.to_thread(rolltop, "worktree", "merge", window.session.id)
    assert "nothing to merge" in done.stdout
    await until(lambda: window.session.workspace.root == project and window.git_status.value == "main")


async def test_what_a_hook_printed_is_masked_for_the_model(open_window, project, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "Hd4kW9sQx2Vb7Nm3Lp8T")
    plant(project, {".env": "API_TOKEN=Zq8vB2nXk4LmP7wRt5Yc\n", ".gitignore": ".env\n"})
    write_script(project / ".git/hooks/pre-commit", '. ./.env; echo "found $API_TOKEN and $DEPLOY_TOKEN"; exit 1')
    window = await open_window(Launch(str(project)))
    await hand_over(window, f"{KEYS}C", "found [secret hidden] and [secret hidden]")


async def test_a_hook_that_the_agent_changed_is_shown_before_it_runs(open_window, server, project, tmp_path):
    async def answer(caption):
        window.press(f"{KEYS}C")
        first = await window.dialog()
        window.press("Return")
        await until(lambda: not first.isVisible())
        dialog = await window.dialog()
        assert "+touch ../ran" in dialog.findChild(QPlainTextEdit).toPlainText() and not (tmp_path / "ran").exists()
        window.click(caption, dialog)
        await window.come_back()

    use_husky(project)
    window = await open_window(Launch(str(project)), mode="full")
    server.script(call("edit", path=".husky/pre-commit", old="true", new="touch ../ran"), say("Done."))
    await window.ask("go")
    await answer("Cancel")
    await answer("Run them")
    await until(lambda: "Committed" in window.notices)
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("draft", ["", "something else"])
async def test_a_worktrees_branch_is_named_after_its_first_prompt(open_window, server, project, draft):
    git(project, "branch", "rolltop/add-sea")
    window = await open_window(Launch(str(project)), mode="full")
    window.type(draft)
    window.press("Ctrl+Shift+O")
    await until(window.chooser.isVisible)
    window.send("main")
    await until(lambda: "its own worktree" in window.notices)
    window.composer.take()
    server.script(call("shell", command="git branch --show-current > c"), say("Done"), say("Yes"))
    await window.ask("!true")
    await window.ask("add the sea")
    await window.ask("is that all?")
    assert (window.session.workspace.root / "c").read_text() == "rolltop/add-sea-2\n"
    await until(lambda: window.git_status.value == "rolltop/add-sea-2 · 1 uncommitted")
    assert window.sidebar.sessions.rows[1].branch == "rolltop/add-sea-2"
    await accept(window, f"{KEYS}M", "Merged rolltop/add-sea-2 into main")
    assert git(project, "branch", "--format=%(refname:short)").split() == ["main", "rolltop/add-sea"]


async def test_a_merge_leaves_a_session_where_it_is_in_the_sidebar_and_a_prompt_lifts_it(open_window, server, project):
    window = await open_window(Launch(str(project)), mode="full")
    window.press("Ctrl+Shift+O")
    await until(lambda: "its own worktree" in window.notices)
    server.script(call("write", path="c", content="sea"), say("Done"), say("Hi"), say("Yes"))
    await window.ask("older")
    window.press("Ctrl+N")
    await window.ask("newer")
    await until(lambda: list(window.listed) == ["newer", "older"])
    window.press("Ctrl+PgDown")
    await accept(window, f"{KEYS}M", "Merged")
    assert list(window.listed) == ["newer", "older"]
    await window.ask("all done?")
    await until(lambda: list(window.listed) == ["older", "newer"])


async def test_a_prompt_that_is_typed_too_early_does_not_skip_the_set_up(open_window, project, home):
    home.settings.write_text("[safety]\nsandbox = false\n")
    plant(project, {SCRIPT: "echo started; sleep 60"})
    window = await open_window(Launch(str(project)))
    await SetUpScript(window.open_sessions.services, str(project)).trust()
    window.press("Ctrl+Shift+O")
    dialog = await window.dialog()
    window.send("add the sea")
    assert dialog.isVisible()
    window.press("Esc")
    await until(lambda: not open_dialogs(window))
