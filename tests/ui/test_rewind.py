import subprocess

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QMenu

from rolltop.core.entries import Assistant, User
from rolltop.core.launch import Launch
from tests.support.agent import bodies, until
from tests.support.hands import point_at, row_with, shown
from tests.support.scripted import call, hold, say


@pytest.fixture
def work(open_window, server, project):
    """Called in the test: between a fixture and its test the loop rests, while the window's timers do not."""
    return lambda: two_turns(open_window, server, project)


async def two_turns(open_window, server, project):
    """The first edits a file, and the second runs a command that changes it and makes another."""
    (project / "a.txt").write_text("zero\n")
    window = await open_window(Launch(str(project)), mode="full")
    server.script(call("edit", path="a.txt", old="zero", new="one"), say("Did one"))
    await window.ask("first")
    server.script(call("shell", command="echo two > a.txt; echo new > b.txt"), say("Did two"))
    await window.ask("second")
    return window


def prompts(window):
    return [body.text for body in bodies(window.session, User)]


def words(widget):
    return " ".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


async def test_a_rewind_is_previewed_hands_back_the_prompt_and_can_be_undone(work, project):
    worked = await work()
    (project / "b.txt").write_text("mine\n")
    await worked.choose("Ctrl+Shift+R", "second")
    dialog = await worked.dialog()
    await until(lambda: "a.txt" in shown(dialog.diffs))
    assert "1 prompt leaves the conversation" in words(dialog)
    assert "they have changed since: b.txt" in words(dialog)
    assert (project / "a.txt").read_text() == "two\n"
    worked.press("Return")
    await until(lambda: worked.text == "second")
    assert [(project / name).read_text() for name in ("a.txt", "b.txt")] == ["one\n", "mine\n"]
    assert prompts(worked) == ["first"]
    worked.click("Undo", await row_with(worked.conversation.transcript, "Rewound: 1 file put back"))
    await until(lambda: prompts(worked) == ["first", "second"])
    await worked.session.settled()
    assert (project / "a.txt").read_text() == "two\n"


async def test_enter_on_cancel_rewinds_nothing(work):
    worked = await work()
    await worked.choose("Ctrl+Shift+R", "second")
    dialog = await worked.dialog()
    dialog.no.setFocus()
    worked.press("Return")
    assert (dialog.isVisible(), dialog.result()) == (False, 0)


@pytest.mark.parametrize(
    ("keys", "content", "left"),
    [(["Right", "Return"], "two\n", ["first"]), (["Right", "Right", "Return"], "one\n", ["first", "second"])],
)
async def test_a_rewind_can_take_only_one_side(work, project, keys, content, left):
    worked = await work()
    await point_at(worked.conversation.transcript, "second")
    worked.click("Rewind to before this prompt")
    await worked.dialog()
    for key in keys:
        worked.press(key)
    await row_with(worked.conversation.transcript, "Rewound the")
    await worked.session.settled()
    assert ((project / "a.txt").read_text(), prompts(worked)) == (content, left)
    await until(lambda: worked.text == "second" * (left == ["first"]))


async def test_an_edit_leaves_a_branch_that_comes_back_with_its_files(work, server, project):
    worked = await work()
    server.script(say("Did three"))
    await worked.choose("Ctrl+Shift+E", "second")
    await worked.dialog()
    worked.send(" thoughts")
    await until(lambda: prompts(worked) == ["first", "second thoughts"] and not worked.session.running)
    assert not (project / "b.txt").exists()
    await worked.come_back()
    worked.press("Ctrl+Alt+H")
    await until(worked.chooser.isVisible)
    assert [(one.title, one.current) for one in worked.chooser.list.choices] == [
        ("second thoughts", True),
        ("second", False),
    ]
    worked.press("Down")
    worked.press("Return")
    worked.click("Switch", await worked.dialog())
    await until(lambda: prompts(worked) == ["first", "second"] and (project / "b.txt").exists())


async def test_an_edit_that_cannot_be_sent_is_not_lost(work):
    worked = await work()
    await worked.choose("Ctrl+Shift+E", "second")
    await worked.dialog()
    other_process = worked.open_sessions.services.store.lock(worked.session.id)
    other_process.acquire()
    try:
        worked.send(" thoughts")
        await until(lambda: worked.text == "second thoughts")
    finally:
        other_process.release()
    assert prompts(worked) == ["first", "second"]


async def test_a_retry_with_no_file_at_stake_does_not_ask(window, server):
    server.script(say("Poor"), say("Better"))
    await window.ask("try")
    window.press("Ctrl+F5")
    await until(lambda: [body.text for body in bodies(window.session, Assistant)] == ["Better"])
    assert server.requests[0]["messages"] == server.requests[1]["messages"]


async def test_the_menu_forks_from_a_reply(work, project):
    worked = await work()
    transcript = worked.conversation.transcript
    await point_at(transcript, "Did one")
    worked.click("More")
    menu = next(menu for menu in worked.frame.findChildren(QMenu) if menu.isVisible())
    next(action for action in menu.actions() if action.text() == "Fork from here").trigger()
    menu.close()
    worked.click("Fork", await worked.dialog())
    await row_with(transcript, "Forked")
    await worked.session.settled()
    assert (prompts(worked), (project / "a.txt").read_text()) == (["first"], "one\n")


async def test_going_back_says_why_it_cannot(window, server):
    window.press("Ctrl+Shift+R")
    await until(lambda: "no prompt" in window.notices)
    server.script(hold(say("Slow")))
    window.send("go")
    await until(lambda: window.session.running)
    window.press("Ctrl+F5")
    assert "Stop it first" in window.notices


async def test_a_second_session_at_work_is_warned_and_offered_a_worktree(window, server, project):
    for words in (["init", "-q"], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm.", "--allow-empty"]):
        subprocess.run(["git", *words], cwd=project, check=True)
    server.script(held := hold(say("Slow")))
    window.send("the long job")
    await until(held.reached.is_set)
    assert window.notices == ""
    window.press("Ctrl+N")
    await until(lambda: "“the long job” is also at work" in window.notices)
    window.type("my own job")
    window.click("Start in a worktree")
    await until(lambda: "on rolltop/" in window.notices)
    assert "also at work" not in window.notices
    assert "worktrees" in window.session.record.workspace
    assert window.text == "my own job"


async def test_changes_that_may_be_the_users_go_back_only_if_ticked(open_window, server, project):
    window = await open_window(Launch(str(project)), mode="full")
    server.script(call("shell", command="sleep 300", background=True), say("Serving"))
    await window.ask("serve")
    for name in ("mine.txt", "other.txt"):
        (project / name).write_text("saved beside the job\n")
    await window.choose("Ctrl+Shift+R", "serve")
    dialog = await window.dialog()
    assert "No file changes." in words(dialog) and "may be your work" in words(dialog)
    dialog.unattributed.files.setCurrentRow(1)
    QTest.keyClick(dialog.unattributed.files, Qt.Key.Key_Space)
    await until(lambda: "other.txt" in shown(dialog.diffs))
    window.press("Return")
    await row_with(window.conversation.transcript, "may be your work: mine.txt")
    assert [path.name for path in project.iterdir()] == ["mine.txt"]
