"""A merge that is finished in the window, drafted commit messages, and the way from the review to the model."""

import subprocess
from pathlib import Path

import pytest

from rolltop.agent.commit_message import commit_subject, draft_message
from rolltop.agent.review.notes import HEADING
from rolltop.core.launch import Launch
from tests.support.agent import until
from tests.support.git import git, make_repository, write_script
from tests.support.scripted import call, say
from tests.support.trees import plant
from tests.ui.test_git import KEYS, accept, hand_over
from tests.ui.test_review import in_repository


def conflict(project, worktree, theirs, ours):
    for folder, text in ((project, theirs), (worktree, ours)):
        plant(folder, {"a": text})
        git(folder, "commit", "-am", "Change a")
    assert subprocess.run(["git", "merge", "main"], cwd=worktree, capture_output=True, check=False).returncode == 1


async def in_worktree(open_window, project):
    make_repository(project)
    window = await open_window(Launch(str(project)), mode="full")
    window.press("Ctrl+Shift+O")
    await until(lambda: window.git_status.value == "rolltop/task-1")
    return window, Path(window.session.record.workspace)


async def test_a_conflict_that_was_edited_away_is_committed_and_merged(open_window, project):
    window, worktree = await in_worktree(open_window, project)
    conflict(project, worktree, "theirs\n", "ours\n")
    await hand_over(window, f"{KEYS}C", "UU a")
    plant(worktree, {"a": "both\n"})
    window.press(f"{KEYS}M")
    await until(lambda: "is not finished" in window.notices)
    await accept(window, f"{KEYS}C", "Committed")
    assert git(worktree, "log", "-1", "--format=%B") == "Merge branch 'main' into rolltop/task-1"
    await accept(window, f"{KEYS}M", "Merged")
    assert (project / "a").read_text() == "both\n"


async def test_a_conflict_that_git_could_not_mark_is_not_taken_for_resolved(open_window, project):
    window, worktree = await in_worktree(open_window, project)
    conflict(project, worktree, "\0theirs", "\0ours")
    await hand_over(window, f"{KEYS}C", "a has a conflict")
    assert git(worktree, "status", "-s") == "UU a"


async def test_handing_a_hook_to_the_model_brings_the_composer_from_behind_the_review(open_window, project):
    window, _ = await in_repository(open_window, project)
    write_script(project / ".git/hooks/pre-commit", "echo 'too long'; exit 1")
    await hand_over(window, f"{KEYS}C", "too long")
    assert window.composer.isVisible()


async def test_a_comment_on_a_hunks_bar_is_on_its_changed_lines(open_window, server, project):
    window, review = await in_repository(open_window, project)
    server.script(say("Done"))
    await review.press("N", "C")
    window.send("why?")
    window.press("Ctrl+Return")
    await until(lambda: server.requests)
    assert "-line 5\n+five\n" in "".join(str(one["content"]) for one in server.requests[0]["messages"])


async def test_a_message_is_drafted_from_the_turn_that_made_the_change(open_window, server, project):
    window = await open_window(Launch(str(project)), mode="full")
    first, second = (call("write", path=name, content="sea") for name in "cd")
    server.script(say("Files."), say("Shall I?"), first, say("Added **the sea** to [c](c)."), second, say("Sure."))
    for prompt in ("what is here?", "add the sea", "Yes, go ahead."):
        await window.ask(prompt)
    between = next(window.session.branch().prompts()).ts
    await window.ask(f"{HEADING} shorter")
    assert draft_message(window.session.branch(), 0, ["?? c"]) == "Add the sea\n\nAdded the sea to c."
    assert draft_message(window.session.branch(), between, ["?? d"]) == "Update d"


@pytest.mark.parametrize("subject", ['camelize("") crashes', "app.py is slow", "iOS build fails", "max_size is 0"])
def test_a_subject_keeps_the_case_of_a_name(subject):
    assert commit_subject(f"{subject}\n```\noutput\n```") == subject


async def test_a_worktree_does_not_take_the_name_of_a_branch_that_was_pushed(open_window, project):
    make_repository(project)
    git(project, "update-ref", "refs/remotes/origin/rolltop/task-1", "HEAD")
    window = await open_window(Launch(str(project)))
    window.send("/worktree main")
    await until(lambda: "own worktree" in window.notices)
    assert "rolltop/task-2" in window.notices


async def test_a_merge_that_keeps_only_our_side_can_be_committed(open_window, project):
    window, worktree = await in_worktree(open_window, project)
    conflict(project, worktree, "theirs\n", "ours\n")
    git(worktree, "checkout", "HEAD", "a")
    await accept(window, f"{KEYS}C", "Committed")
    assert git(worktree, "rev-parse", "HEAD^2") == git(project, "rev-parse", "HEAD")


async def test_enter_presses_the_button_that_has_the_focus(open_window, project):
    window, worktree = await in_worktree(open_window, project)
    plant(worktree, {"c": "sea"})
    git(worktree, "add", "c")
    git(worktree, "commit", "-m", "Add c")
    for key, button in (("M", "no"), ("D", "yes")):
        window.press(KEYS + key)
        dialog = await window.dialog()
        getattr(dialog, button).setFocus()
        window.press("Return")
        assert dialog.result() == (button == "yes")
        await window.come_back()
    await until(lambda: "Discarded" in window.notices)
    assert not (project / "c").exists()
