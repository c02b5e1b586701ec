import asyncio
from types import SimpleNamespace

from rolltop.core.entries import Assistant, TurnEnd, User
from rolltop.core.launch import Launch
from rolltop.store.sessions import SessionRecord
from rolltop.ui.sidebar.session_list import SidebarGroups
from tests.support.agent import bodies, until
from tests.support.hands import shown
from tests.support.scripted import fail, hold, say


async def test_switching_leaves_a_run_going_and_marks_its_end(window, server):
    held = hold(say("Slow answer"), after=1)
    server.script(held, fail(401, "Wrong key"))
    slow = window.session
    window.send("slow")
    await until(held.reached.is_set)
    window.press("Ctrl+N")
    await window.ask("doomed")
    await until(lambda: window.listed == {"doomed": "failed", "slow": "running"})
    assert window.tray.state == "working"
    held.release()
    await until(lambda: window.listed["slow"] == "unread")
    assert [reply.text for reply in bodies(slow, Assistant)] == ["Slow answer"]
    assert bodies(window.session, Assistant) == []
    window.press("Ctrl+PgDown")
    assert window.session is slow
    await until(lambda: window.listed["slow"] == "")


async def test_rename_and_archive(window, server):
    server.script(say("Hi"))
    await window.ask("hello")
    window.press("F2")
    await window.dialog()
    window.send("<b>Tidy</b>")
    await until(lambda: "<b>Tidy</b>" in window.listed)
    assert window.frame.windowTitle().startswith("<b>Tidy</b>")
    assert "&lt;b&gt;" in window.frame.title.toolTip()
    await window.come_back()
    window.press("Ctrl+Shift+A")
    await until(lambda: window.sidebar.sessions.rows[0].title == "Archived")
    window.press("Ctrl+N")
    assert list(window.listed) == ["New session"]


async def test_delete_asks_and_then_erases(window, server, home):
    server.script(say("Hi"))
    await window.ask("xylophone secrets")
    id = window.session.id
    window.press("Ctrl+Shift+D")
    await window.dialog()
    window.press("Return")
    await window.come_back()
    assert window.session.id == id
    window.type("xylophone draft")
    window.press("Ctrl+Shift+D")
    window.click("Delete", await window.dialog())
    await until(lambda: window.session.id != id)
    await window.aclose()
    assert not any(b"xylophone" in file.read_bytes() for file in home.data.glob("rolltop.db*"))


async def test_search_jumps_to_the_entry_in_another_session(window, server):
    server.script(say("The answer is a quokka"), *[say("Filler\n\n" * 40)] * 2)
    for prompt in ("one", "two", "three"):
        await window.ask(prompt)
    session = window.session
    window.press("Ctrl+N")
    window.press("Ctrl+Shift+F")
    window.type("quok")
    await until(window.sidebar.hits.isVisible)
    window.press("Return")
    assert window.session is session
    transcript = window.conversation.transcript
    transcript.setFocus()
    await until(lambda: (entry := transcript.current_entry()) and "quokka" in entry.body.text)


async def test_a_match_is_shown_even_in_the_hidden_part_of_a_prompt(window, server):
    server.script(say("Noted"), say("A quokka, again"))
    window.composer.editor.set_text("line\n" * 20 + "the quokka is here")
    await window.ask("")
    await window.ask("more")
    window.press("Ctrl+Shift+F")
    window.type("here quokka")
    await until(window.sidebar.hits.isVisible)
    window.press("Return")
    transcript = window.conversation.transcript
    await until(lambda: transcript.row_view.match and "the quokka is here" in shown(transcript))
    window.press("Esc")
    assert not transcript.row_view.query


async def test_what_a_script_writes_appears(window, server, rolltop):
    server.script(say("From a script"), say("And again"))
    await asyncio.to_thread(rolltop.run, "scripted prompt")
    await until(lambda: window.listed.get("scripted prompt") == "")
    window.press("Ctrl+PgDown")
    await asyncio.to_thread(rolltop.run, "--continue", "more")
    await until(lambda: len(bodies(window.session, TurnEnd)) == 2)


async def test_a_turn_that_a_crash_left_open_shows_as_failed(open_window, open_sessions):
    store = open_sessions.services.store
    store.sessions.add(SessionRecord("abcdef", "", 1, 1, outcome="running"))
    store.log("abcdef").append(User(text="cut short"))
    window = await open_window()
    await until(lambda: window.listed.get("cut short") == "failed")


async def test_trouble_is_shown_and_the_message_is_kept(open_window, open_sessions):
    store = open_sessions.services.store
    store.sessions.add(SessionRecord("abcdef", "", 1, 1))
    lock = store.lock("abcdef")
    lock.acquire()
    window = await open_window(Launch(session="abcdef"))
    window.send("hello")
    await until(lambda: "in use by another Rolltop" in window.notices)
    assert [message.text for message in window.conversation.pending.messages] == ["hello"]
    lock.release()


async def test_the_drawer_lists_pins_and_removes_one(window, server):
    server.script(say("Use **tabs**"))
    await window.ask("style?")
    window.press("Ctrl+D")
    drawer = window.dock.panel
    await until(lambda: window.conversation.transcript.current_entry())
    window.press("Ctrl+Shift+I")
    await until(lambda: len(drawer.cards) == 2)
    assert [card.accessibleName() for card in drawer.cards] == ["Pin of You: style?", "Pin of Model: Use tabs"]
    await until(drawer.cards[0].hasFocus)
    window.press("Del")
    await until(lambda: len(drawer.cards) == 1)
    assert window.session.entry(*window.session.pins()).body.text == "Use **tabs**"
    window.press("Esc")
    assert window.composer.editor.hasFocus()
    assert window.frame.left.isVisible()
    assert not drawer.isVisible()


def test_a_long_group_shows_its_newest_and_any_that_want_attention():
    catalog = SimpleNamespace(state=lambda _: "", project=lambda folder: folder, worktree=lambda _: None, prompted={})
    records = [SessionRecord(str(n), "/a", 0, 0, prompt=f"p{n}", unread=n == 4000) for n in range(5000)]
    catalog.records, outline = {record.id: record for record in records}, SidebarGroups()
    rows = outline.rows(records[3000], catalog)
    assert [row.title for row in rows[-4:]] == ["p23", "p3000", "p4000", "4,974 more"]
    outline.fold("/a")
    assert [row.title for row in outline.rows(records[3000], catalog)] == ["a", "p3000", "p4000"]


async def test_sessions_long_out_of_view_are_closed_unless_they_are_working(window, server):
    server.script(say("Hi"), hold(say("Slow answer"), after=1))
    await window.ask("done")
    done = window.session.id
    window.press("Ctrl+N")
    window.send("slow")
    await until(lambda: window.session.live.text)
    slow = window.session
    for _ in range(10):
        window.file_commands.open_folder(None)
    await until(lambda: done not in window.open_sessions.by_id)
    assert window.open_sessions.by_id[slow.id].running
    window.navigator.open(done)
    assert [reply.text for reply in bodies(window.session, Assistant)] == ["Hi"]


async def test_the_list_stays_where_it_was_scrolled_when_a_session_changes(window):
    sessions, bar = window.open_sessions.services.store.sessions, window.sidebar.sessions.verticalScrollBar()
    for number in range(200):
        sessions.add(SessionRecord(f"s{number}", f"/w{number}", 1, 1, prompt=f"Task {number}"))
    await window.catalog.reload()
    await until(lambda: bar.maximum() > 3000)
    bar.setValue(3000)
    await window.catalog.change(window.open_sessions.open("s7"), title="Renamed")
    window.sidebar.sessions.doItemsLayout()
    assert "Renamed" in window.listed
    assert bar.value() == 3000
