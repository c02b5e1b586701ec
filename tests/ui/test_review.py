"""The review, by mouse and by keys, and the way to it from a turn."""

from PySide6.QtGui import QGuiApplication

from rolltop.core.entries import Rewound, User
from rolltop.core.launch import Launch
from tests.support.agent import bodies, until
from tests.support.git import git, make_repository
from tests.support.hands import shown
from tests.support.review import Reviewing
from tests.support.scripted import call, hold, say
from tests.ui.test_rewind import work

__all__ = ["work"]
LINES = "".join(f"line {number}\n" for number in range(1, 201))
EDITED = LINES.replace("line 5\n", "five\n").replace("line 150\n", "many\n")


async def in_repository(open_window, project):
    make_repository(project, a=LINES)
    (project / "a").write_text(EDITED)
    window = await open_window(Launch(str(project)), mode="full")
    window.frame.resize(1100, 700)
    return window, await Reviewing.open(window)


async def test_a_second_click_on_revert_takes_no_other_file_and_undo_stands_beside_it(work, project):
    worked = await work()
    review = await Reviewing.open(worked)
    assert review.shown == ["a.txt", "@ 0", "-zero", "+two", "b.txt", "+new"]
    point = await review.click(review.row("a.txt"), "Revert", times=2)
    assert review.buttons(review.row("a.txt"))["Reverted"].contains(point)
    assert (len(bodies(worked.session, Rewound)), worked.notices) == (1, "")
    assert ((project / "a.txt").read_text(), (project / "b.txt").exists()) == ("zero\n", True)
    assert review.total == "1 file · +1 −0 · 1 reverted"
    await review.click(review.row("a.txt"), "Undo")
    assert ((project / "a.txt").read_text(), "Undo" in review.buttons(review.row("a.txt"))) == ("two\n", False)
    await worked.choose("W", "second")
    await until(lambda: "-one" in review.shown)
    await review.press("Shift+N", "Shift+Del")
    assert ((project / "a.txt").read_text(), (project / "b.txt").exists()) == ("two\n", False)


async def test_a_turn_ends_with_a_button_to_its_review_and_the_counts_agree(work, server):
    worked = await work()
    edits = [call("write", path="c.txt", content="a\nb\n"), call("edit", path="c.txt", old="b", new="c")]
    server.script(*edits, say("Did three"))
    await worked.ask("third")
    transcript = worked.conversation.transcript
    await until(lambda: shown(transcript).partition("Did three")[2].endswith("Review the changes"))
    assert "2 tool calls · 1 file changed +2 −0" in shown(transcript)
    worked.click("Review the changes", max(transcript.row_view.placed.items())[1])
    await until(lambda: worked.dock.panel)
    review = await Reviewing(worked).settled()
    assert (review.counts, review.total) == ({"c.txt": (2, 0)}, "1 file · +2 −0")
    assert (worked.composer.isVisible(), review.view.hasFocus()) == (False, True)
    await review.press("O")
    await until(lambda: worked.dock.current == "file")
    worked.dock.show_panel(None)
    await until(lambda: worked.dock.current == "changes")
    await review.press("Ctrl+L")
    assert (worked.composer.isVisible(), review.view.isVisible()) == (True, True)


async def test_a_commit_from_the_review_takes_only_the_hunk_that_was_staged(open_window, project):
    window, review = await in_repository(open_window, project)
    await review.press("N", "N", "S")
    assert "Unstage" in review.buttons(review.bar(1))
    window.click("Commit…")
    await window.dialog()
    window.press("Return")
    await until(lambda: review.counts == {"a": (1, 1)})
    assert git(project, "show", "HEAD:a") == LINES.replace("line 150\n", "many\n").strip()
    assert (project / "a").read_text() == EDITED


async def test_the_place_and_comments_follow_a_change_and_the_comments_go_together(open_window, project, server):
    window, review = await in_repository(open_window, project)
    review.drag(review.point("-line 5"), review.point(" line 6"))
    window.send("<b>why</b>")
    await review.press("Shift+E", "/")
    window.type("line 100")
    await until(lambda: " line 100" in review.shown)
    await review.press("Esc", "C")
    window.type("unfinished")
    before = review.shown
    (project / "a").write_text("top\n" * 3 + EDITED)
    await until(lambda: review.counts == {"a": (5, 2)})
    assert review.shown == before
    id = window.session.id
    window.session.update(title="Kept")
    await review.settled()
    window = await open_window(Launch(session=id), mode="full")
    review = await Reviewing.open(window)
    assert review.shown[review.shown.index(" line 6") + 1] == "<b>why</b>"
    server.script(say("Right"))
    window.click("Send 2 comments")
    (prompt,) = await until(lambda: bodies(window.session, User))
    assert "a, lines 8-9:\n```diff\n-line 5\n+five\n line 6\n```\n\n<b>why</b>\n\na, line 103:" in prompt.text
    assert (prompt.text.endswith("unfinished"), window.composer.isVisible()) == (True, True)


async def test_text_is_copied_context_expands_and_seen_lapses(open_window, project):
    _, review = await in_repository(open_window, project)
    review.drag(review.point(" line 4", 2), review.point("+five", 3))
    await review.press("Ctrl+C", "T")
    assert QGuiApplication.clipboard().text() == "ne 4\nline 5\nfiv"
    assert {"-line 5|+five", "@ 138"} <= set(review.shown)
    await review.press("N", "E")
    assert len(review.sheet[review.view.selection.cursor].hidden) == 98
    await review.press("V")
    assert (review.shown, review.total) == (["a"], "1 file · +2 −2 · 1 seen")
    (project / "a").write_text("    " + "word " * 60 + "\n" + LINES)
    await until(lambda: review.total == "1 file · +1 −0")
    row, file = next(one.row for one in review.view.placed if one.row.change), review.sheet.files[0]
    first, *wrapped = review.sheet.line(file, row, review.sheet.panes(file, row)[1]).boxes(4, 300)
    assert wrapped
    assert all(box.x() > first.x() for box in wrapped)


async def test_a_comment_waits_for_its_session_and_an_approval_shows_through(window, server, project):
    make_repository(project)
    (project / "a").write_text("two\n")
    server.script(held := hold(call("write", path="c", content="c")), say("Done"))
    window.send("write")
    first = window.session
    await until(lambda: first.running)
    window.press("Ctrl+G")
    review = Reviewing(window)
    await until(lambda: "+two" in review.shown)
    window.press("Shift+Del")
    await until(lambda: "A turn is running" in window.notices)
    held.release()
    await until(lambda: "waiting for your answer" in window.notices)
    assert window.frame.pane.notices.isVisible()
    review.drag(review.point("+two"), review.point("+two"))
    window.type("half a thought")
    window.navigator.start(project)
    await until(lambda: review.shown == ["a", "@ 0", "-one", "+two"])
    window.navigator.show(first)
    await until(lambda: "half a thought" in review.shown)


async def test_the_strip_leaves_the_plan_to_its_panel(window, server):
    window.frame.resize(1200, 700)
    server.script(call("plan", steps=["[>] Look", "[ ] Write it"]), say("So far"))
    await window.ask("plan it")
    assert (window.dock.current, window.progress.strip.isVisible()) == ("plan", False)
    window.dock.show_panel(None)
    assert window.progress.strip.plan.isVisible()


async def test_beside_the_conversation_the_bar_shows_all_its_counts_and_a_comment_moves_no_row(open_window, project):
    window, review = await in_repository(open_window, project)
    await review.press("F")
    await until(lambda: review.panel.width() <= 520)
    bar, top = review.panel.bar, review.view.mapTo(window.frame, review.view.pos())
    await review.press("N", "S", "C")
    window.send("why?")
    await until(lambda: bar.send.isVisible() and bar.send.width() >= bar.send.sizeHint().width())
    assert review.total == "1 file · +2 −2 · 1 staged" and bar.total.width() >= bar.total.sizeHint().width()
    assert review.view.mapTo(window.frame, review.view.pos()) == top


async def test_the_scroll_bar_has_a_handle_only_while_there_is_more_to_see(open_window, project):
    _, review = await in_repository(open_window, project)
    assert not review.view.verticalScrollBar().isEnabled()
    await review.press("Shift+E")
    await until(review.view.verticalScrollBar().isEnabled)
