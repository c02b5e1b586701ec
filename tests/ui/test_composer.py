import asyncio
import base64
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PySide6.QtCore import QMimeData, QUrl
from PySide6.QtGui import QImage, QInputMethodEvent
from PySide6.QtWidgets import QApplication

from rolltop.core.entries import TurnEnd, User
from rolltop.core.launch import Launch
from rolltop.ui.composer.draft import Attachment, Draft
from rolltop.ui.widgets.choice_list import best_matches
from tests.support.agent import bodies, until
from tests.support.scripted import fail, hold, say


def prompts(session):
    return [(body.text, body.steering) for body in bodies(session, User)]


async def start_held_run(window, server, *after):
    held = hold(say("Working on it"), after=1)
    server.script(held, *after)
    window.send("first")
    await until(lambda: window.session.live.text)
    return held


def paste_files(window, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    window.composer.editor.insertFromMimeData(data)


async def test_enter_sends_and_shift_enter_breaks_the_line(window, server):
    server.script(say("Hello"))
    assert "Rolltop" in window.frame.windowTitle()
    window.press("Return")
    window.type("one")
    window.press("Shift+Return")
    await window.ask("two")
    assert prompts(window.session) == [("one\ntwo", False)]
    assert window.text == ""
    assert window.conversation.transcript.isVisible()


async def test_enter_that_confirms_an_input_method_does_not_send(window):
    window.type("a")
    QApplication.sendEvent(window.composer.editor, QInputMethodEvent("にほん", []))
    window.press("Return")
    commit = QInputMethodEvent()
    commit.setCommitString("日本")
    QApplication.sendEvent(window.composer.editor, commit)
    assert window.text == "a日本"
    window.press("Shift+Return")
    assert window.text == "a日本\n"


async def test_during_a_run_enter_steers_and_tab_queues(window, server):
    held = await start_held_run(window, server, say("Steered"), say("Queued"))
    window.type("later")
    window.press("Tab")
    window.send("now")
    await until(lambda: len(window.conversation.pending.messages) == 2)
    assert window.conversation.pending.isVisible()
    assert window.frame.pane.status.activity.text() == "Writing"
    held.release()
    await until(lambda: not window.session.running)
    assert prompts(window.session) == [("first", False), ("now", True), ("later", False)]
    assert not window.conversation.pending.isVisible()


async def test_a_waiting_message_is_edited_or_withdrawn(window, server):
    held = await start_held_run(window, server, say("Done"))
    window.send("never mind")
    await until(window.conversation.pending.isVisible)
    window.click("Withdraw this message")
    window.type("tpyo")
    window.press("Tab")
    (message,) = await until(lambda: window.session.pending)
    window.press("Alt+Up")
    window.conversation.pending.edit_requested.emit(message)  # a click on its row, which is still there
    assert (window.text, window.session.pending) == ("tpyo", ())
    window.type(" mended")
    window.press("Tab")
    await until(lambda: window.session.pending)
    held.release()
    await until(lambda: not window.session.running)
    assert prompts(window.session) == [("first", False), ("tpyo mended", False)]


async def test_esc_closes_completion_before_it_stops_the_run(window, server):
    await start_held_run(window, server, say("Went on"))
    window.type("/")
    window.press("Esc")
    assert not window.conversation.completion.isVisible()
    assert window.session.live.text
    window.press("Esc")
    await until(lambda: not window.session.running)
    window.press("F5")
    await until(lambda: [end.outcome for end in bodies(window.session, TurnEnd)] == ["stopped", "finished"])


async def test_a_retry_shows_in_the_status_line(window, server):
    server.script(fail(503, "Overloaded", {"Retry-After": "30"}))
    window.send("hello")
    await until(lambda: "Try 2 of" in window.frame.pane.status.activity.text())


async def test_at_completes_files_that_are_there_now(window, project):
    completion = window.conversation.completion
    (project / "src").mkdir()
    (project / "src" / "parser.py").touch()
    window.composer.editor.set_text("🙂 fix ")
    window.type("@par")
    await until(completion.isVisible)
    window.press("Return")
    (project / "my notes.md").touch()
    window.type("@notes")
    await until(lambda: completion.isVisible() and completion.list.selected.title == "my notes.md")
    window.press("Tab")
    assert window.text == '🙂 fix @src/parser.py @"my notes.md" '
    assert not window.session.running


async def test_up_recalls_prompts_but_never_replaces_typing(open_window, server):
    window = await open_window()
    server.script(say("1"), say("2"))
    await window.ask("older")
    await window.ask("newer")
    window = await open_window()
    await until(lambda: window.composer.editor.history)
    seen = []
    for key in ("Up", "Up", "Up", "Down", "Down"):
        window.press(key)
        seen.append(window.text)
    assert seen == ["newer", "older", "older", "newer", ""]
    window.type("mine")
    window.press("Up")
    assert window.text == "mine"


async def test_a_large_paste_is_a_chip_and_is_sent_whole(window, server):
    log = "".join(f"line {number}\n" for number in range(500))
    QApplication.clipboard().setText(log)
    window.press("Ctrl+V")
    assert window.text == ""
    server.script(say("Read"))
    await window.ask("why?")
    assert prompts(window.session)[0][0] == f"why?\n\nPasted text:\n```\n{log}```"
    assert not window.composer.draft
    assert window.session.record.name == "why?"


async def test_a_pasted_image_reaches_the_model_scaled_down(window, server):
    image = QImage(4000, 100, QImage.Format.Format_RGB32)
    image.fill(0)
    QApplication.clipboard().setImage(image)
    window.press("Ctrl+V")
    await until(lambda: window.composer.draft.attachments)
    server.script(say("Black"))
    await window.ask("what is this?")
    (part,) = [part for part in server.requests[0]["messages"][-1]["content"] if part["type"] == "image_url"]
    assert QImage.fromData(base64.b64decode(part["image_url"]["url"].partition(",")[2])).width() == 2000


async def test_a_file_of_the_workspace_is_mentioned_and_another_comes_along(window, project, tmp_path):
    (project / "inside.py").touch()
    (tmp_path / "outside.txt").write_bytes("café au lait\r\n".encode("utf-16"))
    paste_files(window, project / "inside.py", tmp_path / "outside.txt")
    await until(lambda: window.composer.draft.attachments)
    assert window.composer.draft == Draft("@inside.py ", (Attachment("outside.txt", "café au lait\r\n"),))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("a.bin", bytes(99), "not text"), ("a.png", b"no", "is not PNG"), ("a.log", b"x" * 2_000_001, "over 2 MB")],
    ids=["binary", "broken image", "huge"],
)
async def test_what_cannot_be_attached_says_why(window, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    paste_files(window, tmp_path / name)
    await until(lambda: message in window.notices)


async def test_each_session_keeps_its_draft_across_a_restart(open_window, project):
    window = await open_window(Launch(str(project)))
    first = window.session.id
    window.type("for the project")
    window.press("Ctrl+Shift+N")
    assert window.text == ""
    window.type("for the chat")
    window = await open_window()
    assert window.text == "for the chat"
    window.navigator.open(first)
    assert window.text == "for the project"


async def test_the_images_of_a_draft_outlast_a_restart_until_they_are_taken_out(open_window, project):
    images = (Attachment("b.png", data=b"first", mime="image/png"), Attachment("a.jpg", data=b"2", mime="image/jpeg"))
    window = await open_window(Launch(str(project)))
    window.composer.set_draft(Draft("", images))
    window = await open_window()
    assert window.composer.draft == Draft("", images)
    await asyncio.sleep(0)
    window.click("Remove b.png")
    window = await open_window()
    assert window.composer.draft == Draft("", images[1:])
    await window.delete_session(window.session)
    assert not window.open_sessions.services.store.database.rows("SELECT * FROM draft_images")


@given(st.text(alphabet="`~a \n", min_size=1))
def test_nothing_in_an_attachment_closes_its_fence(text):
    tokens = MarkdownIt().parse(Draft("", (Attachment("log", text),)).text)
    assert [token.content for token in tokens if token.type == "fence"] == [text.removesuffix("\n") + "\n"]


def test_a_match_in_the_file_name_comes_before_a_scattered_one():
    names = ["m/a/i/n.c", "main/x.py", "src/domain.py", "src/Main.py", "other"]
    assert best_matches("main", names, 10) == [3, 2, 1, 0]


async def test_typing_in_the_transcript_goes_on_in_the_composer(window, server):
    server.script(say("Hi"))
    await window.ask("hello")
    window.press("Ctrl+2")
    window.type("a")
    assert (window.text, window.composer.editor.hasFocus()) == ("a", True)


@pytest.mark.skipif(sys.platform == "darwin", reason="Option types letters there")
async def test_the_key_of_an_answer_types_nothing_once_its_card_has_gone(window):
    window.press("Alt+Y")
    window.type("no")
    assert window.text == "no"
