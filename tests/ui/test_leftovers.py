"""What is about one session or one moment does not stay in view after it, and what is in view can be read."""

import pytest
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QLabel

from rolltop.core.launch import Launch
from rolltop.render.text import typed_html
from rolltop.ui.transcript.rows.row import DiffRow
from rolltop.ui.transcript.virtual_list.text_widget import blocks_of
from tests.support.agent import until
from tests.support.git import git, make_repository
from tests.support.hands import shown
from tests.support.scripted import call, say
from tests.ui.test_conflicts_and_drafts import in_worktree


async def test_a_sessions_error_and_its_plan_do_not_follow_to_the_next(window, server):
    window.frame.resize(1200, 700)
    server.script(call("plan", steps=["[>] Look", "[ ] Write it"]), say("So far"))
    await window.ask("plan it")
    window.send("/merge")
    await until(lambda: "not in a worktree" in window.notices)
    assert window.dock.current == "plan"
    window.press("Ctrl+N")
    assert (window.notices, window.dock.current) == ("", None)
    window.commands.run("plan")
    window.press("Ctrl+N")
    assert (window.dock.current, window.composer.hasFocus()) == ("plan", True)


async def test_a_new_worktree_is_named_by_its_project_and_its_banner_goes_with_the_prompt(open_window, server, project):
    window, worktree = await in_worktree(open_window, project)
    words = " ".join(label.text() for label in window.welcome.findChildren(QLabel))
    assert "a worktree of" in words and worktree.parent.name not in words and "own worktree" in window.notices
    server.script(say("Done"))
    await window.ask("greet")
    assert window.notices == ""


async def test_a_long_title_leaves_room_for_the_branch(open_window, project):
    make_repository(project)
    git(project, "switch", "-c", "topic")
    (project / "a").write_text("changed")
    window = await open_window(Launch(str(project)))
    window.frame.resize(900, 600)
    window.send("/rename " + "a long title " * 6)
    pill = window.git_status
    await until(lambda: "uncommitted" in pill.value and "long" in window.frame.title.text())
    await until(lambda: 48 <= pill.width() - pill.fontMetrics().horizontalAdvance("topic · 1") <= 52)
    assert window.frame.workspace_picker.isVisible()
    window.commands.run("file")
    await until(lambda: not window.frame.workspace_picker.isVisible() and window.frame.title.width() > 40)


@pytest.mark.parametrize("code", ["+  <b>a</b>", "```\ninner\n```", "see a.py:3"])
def test_a_prompts_fenced_lines_are_code_and_keep_every_character(code):
    text = f"before\n````diff\n{code}\n````\nafter\n```\nunclosed"
    markup, document = typed_html(text, "#888"), QTextDocument()
    document.setHtml(f"<pre>{markup}</pre>")
    assert (document.toPlainText(), markup.count("<code>")) == (text, 1)
    assert markup.endswith("</code>\nafter\n```\nunclosed")


async def test_a_diff_wraps_at_its_indent_and_an_exit_code_is_said_once(open_window, server, project):
    window = await open_window(Launch(str(project)), mode="full")
    server.script(call("write", path="c", content="        " + "word " * 40), say("Done"))
    await window.ask("write")
    window.send("!echo oops; exit 3")
    transcript = window.conversation.transcript
    await until(lambda: "exit 3" in shown(transcript).rpartition("; exit 3")[2] and not window.session.running)
    await until(lambda: "sees it next" not in shown(transcript))
    assert shown(transcript).endswith("oops")
    diff = next(one for one in transcript.row_view.placed.values() if isinstance(one.row, DiffRow))
    lines = next(block for block in blocks_of(diff.document) if "word" in block.text()).layout()
    assert lines.lineAt(0).x() == 0 and lines.lineAt(1).x() > lines.lineAt(0).cursorToX(8)[0]
