import asyncio

from rolltop.core.entries import ToolResult
from rolltop.ui.conversation.answer_card import escape_invisible
from rolltop.ui.conversation.approval_card import ROOM_FOR_KEYS_EMS, ROOM_FOR_NOTE_EMS
from rolltop.ui.conversation.pane import MARGIN, MIN_PAGE_HEIGHT
from tests.support.agent import bodies, until
from tests.support.scripted import call, say
from tests.support.settings import click, fill, open_page


async def asked(window, server, *replies):
    server.script(*replies)
    window.send("go")
    await until(lambda: window.conversation.approval.accepts_input)
    return window.conversation.approval


async def test_an_edit_shows_its_diff_and_lands_only_once_allowed(window, server, project):
    card = await asked(window, server, call("write", path="new.txt", content="hello\n"), say("Done"))
    assert card.diffs.isVisible()
    await until(lambda: window.listed == {"go": "needs approval"})
    assert window.tray.state == "attention"
    assert not (project / "new.txt").exists()
    window.press("Alt+Y")
    await until(lambda: not window.session.running)
    assert (project / "new.txt").read_text() == "hello\n"
    assert not card.isVisible()
    assert window.tray.state == "idle"


async def test_no_key_meant_for_the_composer_answers(window, server):
    card = await asked(window, server, call("shell", command="touch made"))
    answers = []
    card.answered.connect(lambda *answer: answers.append(answer))
    window.send("yes 1 y a ")
    for _ in range(25):
        window.press("Tab")
        assert window.frame.focusWidget() not in (card.once, card.always, card.refuse, card.note)
    await asyncio.sleep(0)
    assert answers == []
    assert card.subject.toPlainText() == "touch made"


async def test_a_new_card_ignores_the_click_meant_for_the_last(window, server, monkeypatch):
    card = await asked(window, server, call("shell", command="touch one"), call("shell", command="touch two"))
    answers = []
    window.session.subscribe(lambda _: card.subject.toPlainText() == "touch two" and card.once.click())
    card.answered.connect(lambda *answer: answers.append(answer))
    window.click("Allow once")
    monkeypatch.setattr("rolltop.ui.conversation.answer_card.CLICK_GUARD_SECONDS", 600)  # however slow the machine
    await until(lambda: card.subject.toPlainText() == "touch two")
    assert len(answers) == 1


async def test_a_refusal_takes_a_note_to_the_model(window, server, project):
    await asked(window, server, call("shell", command="touch made"), say("Understood"))
    window.type("half a thought")
    window.press("Alt+N")
    window.send("use the Makefile")
    await until(lambda: not window.session.running)
    assert "use the Makefile" in server.requests[1]["messages"][-1]["content"]
    assert not (project / "made").exists()
    assert window.composer.editor.hasFocus()
    assert window.text == "half a thought"


async def test_always_is_remembered_and_can_be_changed_in_settings(window, server, project):
    rules = window.open_sessions.services.store.rules
    await asked(window, server, call("shell", command="touch a"), call("shell", command="touch a"), say("Done"))
    window.press("Alt+A")
    await until(lambda: not window.session.running)
    assert [result.status for result in bodies(window.session, ToolResult)] == ["ok", "ok"]
    (rule,) = rules.rules(str(project))
    page = await open_page(window, "Permissions")
    await click(window, page, f"Remove {rule}")
    await until(lambda: not rules.all())
    await fill(window, page, "allowed action", "shell:make *")
    await until(lambda: rules.all() == [(str(project), "shell:make *")])


def test_characters_that_hide_part_of_a_command_are_spelled_out():
    assert escape_invisible("ls\u202e é\r\x1b[2K\n\tx") == "ls\\u202e é\\r\\x1b[2K\n\tx"


async def test_a_crowd_of_cards_leaves_the_transcript_and_the_whole_approval_in_sight(window, server):
    window.frame.resize(800, 600)
    card = await asked(window, server, call("write", path="long.txt", content="line\n" * 80))
    for number in range(3):
        window.frame.pane.notices.inform(f"Notice {number}. " * 20)
        window.type(f"later {number}")
        window.press("Tab")
    await until(lambda: len(window.conversation.pending.messages) == 3)
    await until(lambda: window.conversation.transcript.height() == MIN_PAGE_HEIGHT)
    await until(lambda: card.visibleRegion().boundingRect() == card.rect())
    assert window.frame.height() == 600


async def test_the_cards_settle_at_every_size_near_where_they_change_shape(window, server):
    card = await asked(window, server, call("shell", command="touch " + "long-name " * 30))
    window.frame.pane.notices.inform("A notice. " * 40)
    window.frame.show_sidebar(False)
    for width in (900, 400, 900):
        window.frame.resize(width, 600)
        await until(lambda: card.width() == window.composer.width())
    for ems in (ROOM_FOR_KEYS_EMS, ROOM_FOR_NOTE_EMS):
        for height in range(500, 620, 20):
            for width in range(14 * ems + 2 * MARGIN - 4, 14 * ems + 2 * MARGIN + 16, 4):
                window.frame.resize(width, height)
                await until(lambda: card.width() == window.composer.width())
