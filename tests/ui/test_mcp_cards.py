import json

import pytest
from PySide6.QtGui import QDesktopServices

from rolltop.core.commands import SetMode
from rolltop.core.entries import ToolResult
from tests.agent.extensions.test_mcp import listed, use
from tests.agent.extensions.test_mcp_elicitation import ORDER, PAGE
from tests.support.agent import bodies, until
from tests.support.extensions import everything, put
from tests.support.offering_server import ENTRY
from tests.support.scripted import say


@pytest.fixture(autouse=True)
def notes(home):
    put(home.servers, listed(notes=ENTRY))


async def shown(window, server, request):
    server.script(use("notes/ask", **request), say("Done"))
    window.session.tell(SetMode("full"))
    window.send("go")
    await until(lambda: window.conversation.form.accepts_input)
    return window.conversation.form


async def sent(window):
    await until(lambda: not window.session.running)
    return json.loads(bodies(window.session, ToolResult)[-1].text.split("\n")[0])


async def test_a_form_is_checked_kept_and_sent(window, server):
    card, session = await shown(window, server, ORDER), window.session
    assert not card.has_focus and not window.conversation.approval.isVisible()
    window.press("Alt+Y")
    assert (card.fault.text(), card.has_focus) == ("Name is needed.", True)
    card.controls[0].inputs[0].setText("Al")
    card.controls[3].inputs[0].setCurrentText("Large")
    card.controls[4].inputs[1].click()
    window.press("Ctrl+N")
    await until(lambda: not card.isVisible())
    window.navigator.show(session)
    await until(lambda: card.accepts_input)
    window.press("Alt+1")
    window.press("Return")
    assert (await sent(window))["content"] == {"name": "Al", "agree": True, "size": "l", "sides": ["peas"]}


async def test_a_page_opens_only_on_a_click(window, server, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: not opened.append(url.toString()))
    await shown(window, server, PAGE)
    window.press("Alt+N")
    assert (await sent(window), opened) == ({"action": "decline"}, [])
    window.click("Open", await shown(window, server, PAGE))
    assert (await sent(window), opened) == ({"action": "accept"}, [PAGE["url"]])


async def test_prompts_and_resources_are_completed(window, server):
    offered = window.conversation.completion.list
    for typed, title in (("/notes:r", "/notes:review-code <file> [tone]"), ("@notes:my", "my list")):
        window.type(typed)
        await until(lambda title=title: offered.isVisible() and offered.choices[0].title == title)
        window.press("Tab")
    assert window.composer.editor.text() == '/notes:review-code @"notes:note://my list" '
    server.script(say("Done"))
    window.press("Return")
    await until(lambda: server.requests)
    assert "Eggs and tea" in everything(server.requests)
