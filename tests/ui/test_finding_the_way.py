"""The outline, the versions of a prompt, Copy on hover, the filters of the search, the menus and a short window."""

import time

from PySide6.QtWidgets import QApplication

from rolltop.core.commands import Resend, Send
from rolltop.core.entries import Assistant, User
from rolltop.core.launch import Launch
from rolltop.store.search import RANKED
from rolltop.store.sessions import SessionRecord
from rolltop.ui.commands.menus import MENUS
from tests.support.agent import bodies, until
from tests.support.hands import point_at, row_with, shown
from tests.support.scripted import call, calls, hold, say


def stored(window, id, entries, workspace="", days_ago=0):
    store, moment = window.open_sessions.services.store, time.time() - days_ago * 86400
    with store.database.transaction():
        store.sessions.add(SessionRecord(id, workspace, moment, moment))
        for body in entries:
            store.log(id).append(body, moment)


def prompts(window):
    return [body.text for body in bodies(window.session, User)]


async def version_row(window, name):
    placed = window.conversation.transcript.row_view.placed
    return await until(lambda: next((one for one in placed.values() if one.accessibleName() == name), None))


async def test_the_outline_and_the_keys_go_to_any_prompt(window):
    stored(window, "long", (body for n in range(150) for body in (User(text=f"Ask {n}."), Assistant(text="Said."))))
    window.navigator.open("long")
    transcript = window.conversation.transcript
    await until(transcript.rail.isVisible)
    window.click("Outline")
    await until(window.chooser.isVisible)
    assert window.chooser.list.selected.title == "150.  Ask 149."
    window.send("Ask 7.")
    await until(lambda: "Ask 7." in shown(transcript))
    for keys, text in (("Ctrl+Alt+PgDown", "Ask 8."), ("Ctrl+Alt+PgUp", "Ask 7."), ("Ctrl+Alt+PgUp", "Ask 6.")):
        window.press(keys)
        await until(lambda text=text: transcript.current_entry().body.text == text)


async def test_a_blank_session_has_no_prompt_to_go_to(window):
    for name in ("previous-prompt", "next-prompt", "outline", "earlier"):
        window.commands.run(name)
    await until(lambda: "There is no prompt yet" in window.notices and "another version" in window.notices)


async def test_the_files_follow_a_switch_to_another_version_and_back(open_window, server, project):
    window, file = await open_window(Launch(str(project)), mode="full"), project / "a.txt"
    for text in ("one", "two"):
        server.script(call("write", path="a.txt", content=text), say("Done"))
        if text == "one":
            await window.ask(text)
        else:
            window.session.tell(Resend(window.session.branch().ids_of(User)[0], text=text))
            await window.session.settled()
    server.script(say("More"))
    await window.ask("later")
    window.click("Earlier version", await version_row(window, "Version 2 of 2"))
    (await window.dialog()).accept()
    await version_row(window, "Version 1 of 2")
    await window.session.settled()
    assert (prompts(window), file.read_text()) == (["one"], "one")
    await window.come_back()
    window.press("Alt+Right")
    (await window.dialog()).accept()
    await version_row(window, "Version 2 of 2")
    await window.session.settled()
    assert (prompts(window), file.read_text()) == (["two", "later"], "two")


async def test_edits_of_edits_are_versions_of_one_prompt_and_leave_no_noise(window, server):
    server.script(*[say("Done")] * 4)
    for text in ("start", "first"):
        await window.ask(text)
    for text in ("second", "third"):
        window.session.tell(Resend(window.session.branch().ids_of(User)[-1], text=text))
        await window.session.settled()
    await version_row(window, "Version 3 of 3")
    assert "Rewound" not in shown(window.conversation.transcript)
    assert len(await window.session.prompt_versions()) == 3


async def test_a_message_and_code_whose_header_is_out_of_sight_are_copied_on_hover_during_a_run(window, server):
    code = "".join(f"line_{n} = {n}\n" for n in range(200))
    server.script(say(text := f"```\nother\n```\n\n```python\n{code}```"), hold(say("Wait"), after=0))
    await window.ask("Write it")
    window.session.tell(Send("Again"))
    await row_with(transcript := window.conversation.transcript, "Again")
    await point_at(transcript, "line_199")
    window.click("Copy the code")
    assert QApplication.clipboard().text() == code.rstrip()
    window.click("Copy the message")
    assert QApplication.clipboard().text() == text


async def test_a_search_keeps_to_a_project_and_a_date_however_many_match_elsewhere(window):
    stored(window, "old", [User(text="The old café")], "/shop", days_ago=90)
    stored(window, "new", [User(text="The new café")], "/shop")
    stored(window, "noise", [User(text="cafe")] * (RANKED + 1), "/blog")
    await window.catalog.reload()
    hits = window.sidebar.hits
    window.commands.run("search", "cafe")
    await window.choose("Ctrl+Alt+Shift+F", "shop")
    await until(lambda: [one.value[0] for one in hits.choices] == ["new", "old"])
    assert hits.highlighted.findall("Café, decafe") == ["Café"]
    await window.choose("Ctrl+Alt+Shift+T", "Past week")
    await until(lambda: [one.value for one in hits.choices] == [("new", 1)])
    window.sidebar.field.clear()
    await until(lambda: [one.value for one in hits.choices] == [("new", 0)])
    window.press("Esc")
    assert window.sidebar.sessions.isVisible() and not window.sidebar.filters.isVisible()


async def test_each_command_that_a_menu_lists_is_in_it_in_that_order(window):
    names = {action: name for name, action in window.commands.actions.items()}
    for title, groups in MENUS.items():
        found = " ".join(names.get(action, "|") for action in window.commands.menus[title].actions())
        assert found.startswith(" | ".join(groups))


async def test_an_approval_a_steer_and_a_plan_leave_room_to_read(window, server):
    window.frame.resize(900, 600)
    plan = call("plan", steps=["[>] Write", "[ ] Test"])
    server.script(calls(plan, call("write", path="a.py", content="x = 1\n" * 50)))
    window.send("Go")
    view = window.conversation
    await until(view.approval.isVisible)
    window.send("Keep the old API")
    await until(lambda: view.pending.isVisible() and window.progress.strip.isVisible())
    await until(lambda: 180 <= view.transcript.height() < 220)
    height = view.approval.diffs.height()
    window.click("Show more of it")
    await until(lambda: view.approval.diffs.height() > height * 2)
    window.press("Alt+M")
    await until(lambda: view.approval.diffs.height() == height)
