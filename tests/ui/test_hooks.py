from PySide6.QtWidgets import QPlainTextEdit

from rolltop.core.launch import Launch
from tests.support.agent import until
from tests.support.claude_settings import hooks, put_settings
from tests.support.hands import shown
from tests.support.scripted import say


async def test_a_folders_hooks_are_pointed_out_shown_trusted_and_turned_off_again(open_window, project):
    put_settings(project, hooks(Stop="echo <b>done</b>"))
    window = await open_window(Launch(str(project)))
    rules = window.open_sessions.services.store.rules
    await until(lambda: "This folder has hooks" in window.notices)
    window.click("Review…")
    dialog = await window.dialog()
    assert "Stop: echo <b>done</b>" in dialog.findChild(QPlainTextEdit).toPlainText()
    assert dialog.findChild(QPlainTextEdit).width() < dialog.width()
    window.click("Trust", dialog)
    await until(rules.all)
    await window.come_back()
    window.press("Shift+F7")
    window.click("Stop trusting", await window.dialog())
    await until(lambda: not rules.all())


async def test_hooks_and_servers_share_a_banner_and_their_notices_open_to_their_words(open_window, server, project):
    put_settings(project, hooks(Stop="true"))
    (project / ".mcp.json").write_text('{"mcpServers": {"db": {"command": "true"}}}')
    window = await open_window(Launch(str(project)))
    await until(lambda: window.notices)
    assert window.notices == (
        "This folder has hooks or allow rules, and MCP servers (db). They stay off until you trust them."
    )
    server.script(say("Hi"))
    await window.ask("hello")
    window.conversation.transcript.expand_all()
    await until(lambda: shown(window.conversation.transcript).count("These are off until you trust") == 2)
