"""Quitting with work under way."""

import threading

from rolltop.core.entries import User
from rolltop.ui.composer.draft import Attachment, Draft
from rolltop.ui.transcript.find_bar import FindBar
from tests.support.agent import bodies, until


async def test_a_prompt_sent_just_before_quitting_is_kept(window, open_window):
    window.composer.set_draft(Draft("", (Attachment("a.png", data=b"picture", mime="image/png"),)))
    window.send("last words")
    window = await open_window()
    assert [(body.text, len(body.images)) for body in bodies(window.session, User)] == [("last words", 1)]


async def test_a_search_of_the_transcript_has_ended_once_the_window_has(window, monkeypatch):
    began, ended = threading.Event(), []

    def endless(branch, query, kind, cancelled):
        began.set()
        ended.append(cancelled.wait(10))
        return []

    monkeypatch.setattr("rolltop.ui.transcript.finder.matches_of", endless)
    window.conversation.transcript.search.open()
    window.conversation.transcript.findChild(FindBar).field.setText("x")
    await until(began.is_set)
    await window.aclose()
    assert ended == [True]
