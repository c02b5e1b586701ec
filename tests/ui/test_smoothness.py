"""What is done early, late or in slices to keep the window quick must end as if it had been done at once."""

import asyncio
import threading

import psutil
import pytest
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QApplication

from rolltop.core.entries import Assistant, ToolCall, ToolResult, TurnEnd, User
from rolltop.core.launch import Launch
from rolltop.store.sessions import SessionRecord
from rolltop.ui.transcript.virtual_list.selection import END, TextPosition, TextSelection
from rolltop.ui.transcript.virtual_list.source import RowIndex
from rolltop.ui.widgets.controls import label
from tests.support.agent import until
from tests.support.scripted import call, hold, say


async def test_typing_gets_ready_without_sending_or_logging_anything(window, server, project):
    earlier = asyncio.all_tasks()
    window.type("An unsent secret")
    assert asyncio.all_tasks() > earlier
    await until(lambda: asyncio.all_tasks() <= earlier)
    assert not server.connections and not window.session.record.head
    (project / "AGENTS.md").write_text("Written after the typing began.")
    server.script(say("Hi"))
    await window.ask("")
    assert b"Written after the typing began." in server.bodies[0]


async def test_the_window_is_painted_after_a_send(window, server):
    class Paints(QObject):
        seen = False

        def eventFilter(self, _, event):
            self.seen |= event.type() == QEvent.Type.Paint
            return False

    server.script(hold(say("Hi"), after=0))
    window.conversation.transcript.row_view.canvas.installEventFilter(paints := Paints())
    window.send("Hello")
    await until(lambda: paints.seen)


async def test_a_hidden_widget_follows_a_run_of_theme_changes(window):
    def colours():
        return [one.palette().color(one.foregroundRole()).name() for one in (activity, hint)]

    activity, hint = window.frame.pane.status.activity, label("Hidden", "dim")
    hint.setParent(window.frame)
    hint.ensurePolished()
    for look in (("light", 20), ("light", 12), ("dark", 16)):
        window.theme.apply(*look)
    await until(lambda: window.theme.palette.name == "dark" and colours() == [window.theme.palette.dim] * 2)
    await until(lambda: (hint.font().pixelSize(), activity.font().pixelSize()) == (15, 14))


async def test_a_long_copy_is_whole_and_leaves_out_collapsed_steps_though_the_user_moves_on(window):
    store, turns = window.open_sessions.services.store, 300
    with store.database.transaction():
        store.sessions.add(SessionRecord("long", "", 0, 0))
        for n in range(turns):
            asks = Assistant(calls=(ToolCall(f"c{n}", "shell", '{"command": "hidden"}'),))
            result = ToolResult(text="ok", call=f"c{n}", name="shell")
            for body in (User(text=f"Ask {n}."), asks, result, Assistant(text="Said."), TurnEnd(outcome="finished")):
                store.log("long").append(body)
    window.navigator.open("long")
    rows, clipboard = window.conversation.transcript.row_view, QApplication.clipboard()
    await until(lambda: rows.placed)
    clipboard.clear()
    rows.selection = TextSelection(TextPosition(RowIndex(0, 0), 0), TextPosition(max(rows.placed), END))
    rows.copy()
    window.press("Ctrl+N")
    text = await until(clipboard.text)
    assert (text.count("Ask "), text.count("Said."), text.count("hidden")) == (turns, turns, 0)


async def test_starting_a_command_does_not_wait_for_the_write_log(open_window, server, project):
    window = await open_window(Launch(str(project)), mode="full")
    server.script(call("shell", command="touch a"), say("Done"))
    await window.ask("Go")
    if not (log := window.session.workspace.write_log):
        pytest.skip("There is no write log here.")
    process = psutil.Process(log.pid)
    process.suspend()
    (rescue := threading.Timer(20, process.resume)).start()
    try:
        window.session.supervisor.start(["/bin/true"], None, {}, spawn=log.spawn)
        assert rescue.is_alive()
    finally:
        rescue.cancel()
        process.resume()
