import sys
from collections import Counter
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QScrollBar, QWidget

from rolltop.core.entries import User
from rolltop.ui.commands.registry import UiCommand
from rolltop.ui.desktop.external_editor import editor_command
from tests.support.agent import bodies, until
from tests.support.scripted import say


async def test_every_command_has_a_name_and_a_key_of_its_own(window):
    commands = window.commands.commands.values()
    keys = Counter(QKeySequence(command.keys).toString() for command in commands)
    assert "" not in keys
    assert [key for key, count in keys.items() if count > 1] == []
    actions = [one for one in window.frame.children() if isinstance(one, QAction)]
    assert len(actions) == len(commands)  # a name used twice would leave an action over
    on_macos = {f"Ctrl+{command.keys}" for command in commands if command.name in ("allow", "always", "refuse")}
    assert not on_macos & keys.keys()


async def test_a_command_added_later_is_in_every_place(window):
    calls = []
    window.commands.add(UiCommand("zebra", "Paint stripes", lambda typed: calls.append(typed), "View", "F9", "how"))
    window.press("F9")
    window.send("/zeb")
    window.type("/zeb")
    window.press("Tab")
    window.send("black and white")
    window.commands.menus["View"].actions()[-1].trigger()
    await window.choose("Ctrl+K", "stripes")
    await until(lambda: calls == ["", "", "black and white", "", ""])
    assert window.composer.editor.hasFocus()


async def test_a_path_is_a_message_and_a_misused_command_is_kept(window, server):
    server.script(say("Yes"))
    await window.ask("/etc/hosts is broken")
    window.send("/new feature please")
    assert window.text == "/new feature please"
    assert "takes nothing" in window.notices
    assert [body.text for body in bodies(window.session, User)] == ["/etc/hosts is broken"]


async def test_the_pickers_change_the_next_request(window, server):
    name = "a-model-with-a-very-long-name-" * 5
    server.pages |= server.listing(["scripted", name])
    window.press("Ctrl+Shift+M")
    await until(lambda: len(window.chooser.list.choices) == 3)
    window.send("very-long")
    await until(lambda: window.preferences.current.model == name)
    await window.choose("Ctrl+Shift+T", "high")
    await window.choose("Ctrl+.", "read-only")
    await until(lambda: window.session.mode == "read-only")
    server.script(say("Hi"))
    await window.ask("hello")
    assert (server.requests[0]["model"], server.requests[0]["reasoning_effort"]) == (name, "high")
    picker = window.frame.pane.status.model_picker
    assert picker.width() <= picker.WIDEST
    assert name in picker.toolTip()
    window.send("/mode fast")
    await until(lambda: "Use one of: read-only, ask, auto, full" in window.notices)


async def test_an_unexpected_error_is_shown_and_logged(window, home):
    window.commands.add(UiCommand("broken", "Broken", lambda: 1 / 0, keys="F9"))
    window.press("F9")
    assert "ZeroDivisionError" in window.notices
    assert window.frame.isVisible()
    log = home.data / "rolltop.log"
    assert "Traceback" in log.read_text()
    await window.aclose()
    log.unlink()


async def test_an_error_in_an_event_handler_does_not_end_the_process(window, home):
    class Broken(QWidget):
        def showEvent(self, event):
            return [].pop()

    window.commands.add(UiCommand("broken", "Broken", lambda: Broken().show(), keys="F9"))
    window.press("F9")
    assert "IndexError" in window.notices
    await window.aclose()
    (home.data / "rolltop.log").unlink()


async def test_all_that_takes_the_focus_has_an_accessible_name(window):
    for name in ("setup", "drawer", "find", "settings", "quick"):
        window.commands.run(name)
    widgets = [*window.frame.findChildren(QWidget), *window.quick.findChildren(QWidget)]
    reachable = [one for one in widgets if one.focusPolicy() & Qt.FocusPolicy.TabFocus and not one.focusProxy()]
    ours = [one for one in reachable if not isinstance(one, QScrollBar) and not one.inherits("QComboBoxListView")]
    assert len(ours) > 40
    assert [one for one in ours if not one.accessibleName()] == []


async def test_a_path_opens_at_its_line_in_the_users_editor(window, project, tmp_path):
    (project / "a b.py").write_text("pass\n" * 20)
    record, script = tmp_path / "opened", tmp_path / "editor.py"
    script.write_text(f"import pathlib, sys\npathlib.Path({str(record)!r}).write_text(sys.argv[1])")
    await window.preferences.save({"window.editor": f'"{sys.executable}" "{script}" {{path}}:{{line}}'})
    window.conversation.transcript.open_path.emit("a b.py", 12)
    await until(lambda: window.dock.panel and window.dock.panel.viewer.code.marked)
    window.click("Open in your editor (Alt+O)")
    await until(lambda: record.exists() and record.read_text() == f"{project / 'a b.py'}:12")
    (project / "a b.py").unlink()
    window.press("Alt+O")
    await until(lambda: "does not exist" in window.notices)


@given(st.lists(st.sampled_from(["{line}", "{path}", " ", "'", '"', "$(x)", ";", "-", "a"]), min_size=1).map("".join))
def test_a_path_stays_one_word_of_the_editors_command(name):
    path = Path("/work") / name
    assert editor_command("edit +{line}", path, 3) == ["edit", "+3", str(path)]


async def test_no_commands_key_is_swallowed_by_the_composer(window):
    ran, bound = [], [command for command in window.commands.commands.values() if not command.only_shown]
    window.commands.commands |= {
        one.name: UiCommand(one.name, "", lambda *_, one=one: ran.append(one)) for one in bound
    }
    window.type("text")
    for command in bound:
        window.press(command.keys)
    assert [command.name for command in bound if command not in ran] == []
