"""`!command` in the composer, and the chips of its attachments."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QMimeData
from PySide6.QtWidgets import QApplication, QPlainTextEdit

from rolltop.core.entries import Notice, User
from rolltop.core.launch import Launch
from rolltop.ui.composer.draft import Attachment, Draft
from tests.support.agent import bodies, until
from tests.support.hands import row_with, shown
from tests.support.scripted import say
from tests.support.window import NO_MODEL


def paste(window, text):
    data = QMimeData()
    data.setText(text)
    window.composer.editor.insertFromMimeData(data)


async def test_a_command_needs_no_model_shows_live_and_has_its_own_stop(open_window, project):
    window = await open_window(Launch(str(project)), **NO_MODEL)
    window.press("Esc")
    window.type("!")
    assert window.composer.property("command") and not window.composer.send_button.isEnabled()
    window.send("seq 100 140; sleep 300")
    transcript = window.conversation.transcript
    await row_with(transcript, "139\n140")
    assert not window.composer.property("command") and "Working" not in shown(transcript)
    window.click("Stop", transcript)
    await until(lambda: not window.session.running)
    await row_with(transcript, "Show all 42 lines")
    assert "101" not in shown(transcript) and bodies(window.session, Notice)[0].ran.status == "stopped"


@pytest.mark.parametrize("text", ["![a](b.png) is it", "!!! help", "!= is wrong", " !important"])
async def test_a_message_may_begin_with_a_mark(window, server, text):
    server.script(say("Yes."))
    await window.ask(text)
    assert [body.text for body in bodies(window.session, User)] == [text]


async def test_a_chip_is_no_part_of_a_command_also_after_a_restart(window, open_window):
    paste(window, "touch pasted\n" * 30)
    window.type("!echo hi")
    window.conversation.autosave.save()
    window = await open_window(Launch(session=window.session.id))
    window.press("Return")
    (notice,) = await until(lambda: bodies(window.session, Notice))
    assert notice.ran.command == "echo hi"
    assert window.composer.draft == Draft(attachments=(Attachment("Pasted text", "touch pasted\n" * 30),))


async def test_a_pasted_chip_is_edited_by_keys(window):
    paste(window, "a\xa0line\r\n" * 30)
    window.press("Shift+Tab")
    window.press("Return")
    assert (await window.dialog()).findChild(QPlainTextEdit) is QApplication.focusWidget()
    window.type("new ")
    window.press("Ctrl+Return")
    await until(lambda: window.composer.draft.attachments[0].text == "new " + "a\xa0line\r\n" * 30)


PIECES = st.lists(st.sampled_from(["a", "!", "\n", "\n\n", "x:\n", "```", "```\n", "\n```"]), max_size=8).map("".join)


@given(PIECES | PIECES.map("!a{}".format), st.lists(PIECES, max_size=3))
def test_a_stored_draft_comes_back_as_the_same_message(typed, texts):
    draft = Draft(typed, tuple(Attachment("Pasted text", text) for text in texts))
    back = Draft.parse(draft.text)
    assert back.text == draft.text
    assert draft.command is None or (len(back.typed) <= len(typed) and len(back.attachments) >= len(texts))
    assert Draft.of_message(draft.text).command is None
