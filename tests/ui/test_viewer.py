"""The file viewer, the ways into it, and the terminal."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from rolltop.core.errors import RolltopError
from rolltop.ui.desktop.terminal import terminal_command
from rolltop.ui.panels.catalog import PANELS
from rolltop.ui.transcript.images import ImagesWidget
from rolltop.ui.viewer import loading
from rolltop.ui.viewer.document import CHUNK_CHARACTERS, TextDocument
from rolltop.ui.viewer.loading import load_file
from rolltop.ui.viewer.quick_open import ranked
from rolltop.ui.widgets.thumbnails import Thumbnail
from tests.support.agent import until
from tests.support.hands import open_panel, row_with
from tests.support.scripted import call, say
from tests.support.trees import plant

NUMBERED = "".join(f"value_{number} = {number}\n" for number in range(1, 1001))


def picture(width, height):
    image = QImage(width, height, QImage.Format.Format_RGB32)
    image.fill(Qt.GlobalColor.darkCyan)
    return image


async def viewer_of(window, words):
    def showing():
        viewer = window.dock.current == "file" and window.dock.panel.viewer
        return viewer and any(words in one.row.text for one in viewer.code.placed.values()) and viewer

    return await until(showing)


async def test_a_path_in_a_reply_opens_at_its_lines_once_the_file_exists(open_window, server, project):
    window = await open_window()
    window.open_paths([project])
    server.script(say("See `deep.py:700-702`, not gone.py:3."), call("write", path="src/deep.py", content=NUMBERED))
    server.script(say("Written."))
    await window.ask("Where?")
    reply = await row_with(window.conversation.transcript, "See")
    assert not reply.first_link()
    await window.ask("Write it")
    rows = window.conversation.transcript.row_view
    (reply,) = await until(lambda: [one for one in rows.placed.values() if "See" in one.row.text and one.first_link()])
    assert reply.document.toHtml().count("href") == 1
    point = next(QPoint(x, 10) for x in range(300) if reply.link_at(QPoint(x, 10)))
    QTest.mouseClick(rows, Qt.MouseButton.LeftButton, pos=rows.box(reply).topLeft() + point)
    viewer = await viewer_of(window, "value_700 ")
    assert (viewer.code.marked, viewer.code.line_in_sight()) == (range(700, 703), 700)


async def test_by_keys_alone_a_file_is_picked_searched_and_followed(window, project):
    plant(project, {"src/values.py": NUMBERED, "src/other.py": ""})
    window.press("Ctrl+E")
    await until(lambda: QApplication.focusWidget() is window.viewer_commands.quick_open.field)
    window.send("vlpy:500")
    viewer = await viewer_of(window, "value_500 ")
    window.press("Ctrl+F")
    window.type("VALUE_99")
    await until(lambda: viewer.search.count.text() == "2 of 11")
    await viewer_of(window, "value_990 ")
    window.press("Shift+F3")
    await viewer_of(window, "value_99 ")
    window.press("Alt+G")
    window.send("300")
    (project / "new").write_text(NUMBERED.replace("value_300 ", "changed "))
    (project / "new").replace(project / "src/values.py")
    await viewer_of(window, "changed = 300")
    assert viewer.code.line_in_sight() == 300
    (project / "src/values.py").unlink()
    await until(lambda: "deleted" in viewer.remark.text())
    window.press("Ctrl+A")
    window.press("Ctrl+C")
    assert QApplication.clipboard().text() == NUMBERED.replace("value_300 ", "changed ")
    window.press("Esc")
    assert window.dock.panel is None and window.composer.editor.hasFocus()


async def test_an_ignored_folder_is_browsed_and_a_name_that_is_no_text_opens(window, project):
    name = "caf\udce9.txt" if sys.platform == "linux" else "cafe.txt"
    plant(project, {".gitignore": "dist", f"dist/in/{name}": "inside"})
    picker = window.viewer_commands.quick_open
    window.conversation.transcript.open_path.emit("dist/", 0)
    for choice in ("dist/in/", f"dist/in/{name}"):
        await until(lambda choice=choice: [one.value for one in picker.list.choices] == [choice])
        window.press("Return")
    await viewer_of(window, "inside")


async def test_an_image_has_a_preview_in_the_composer_and_opens_from_there_and_from_the_transcript(window, server):
    window.composer.editor.image_given.emit(picture(300, 200))
    preview = await until(lambda: (one := window.composer.findChild(Thumbnail)) and not one.image.isNull() and one)
    QTest.mouseClick(preview, Qt.MouseButton.LeftButton)
    viewer = window.dock.panel.viewer
    await until(lambda: viewer.image.image.width() == 300)
    window.press("Esc")
    window.composer.editor.image_given.emit(picture(40, 30))
    await until(lambda: len(window.composer.draft.images) == 2)
    server.script(say("Two."))
    await window.ask("Look")
    images = await until(lambda: window.conversation.transcript.findChild(ImagesWidget))
    QTest.mouseClick(images, Qt.MouseButton.LeftButton, pos=QPoint(250, 50))
    await until(lambda: viewer.facts.text().startswith("2 of 2 · 40 × 30"))
    window.press("Left")
    await until(lambda: viewer.facts.text().startswith("1 of 2 · 300 × 200"))


@pytest.mark.parametrize(
    ("data", "text", "words"),
    [
        ("é\r\nb".encode("utf-16"), "é\nb", "2 lines · UTF-16"),
        ("café crème\n".encode("cp1252"), "café crème\n", "1 line · cp1252 (guessed)"),
        ("é".encode() * 600, "é" * 500, "These are the first"),
        (b"\0\1\2\3" * 9, None, "neither text nor an image"),
        (b"\x89PNG\r\n\x1a\n\0\0", None, "damaged"),
        (b"GIF89a is a format", "GIF89a is a format", "1 line"),
        (b"", None, "is empty"),
    ],
    ids=range(7),
)
def test_any_bytes_are_shown_or_explained(tmp_path, monkeypatch, data, text, words):
    monkeypatch.setattr(loading, "LARGEST_TEXT", 1001)
    (tmp_path / "file").write_bytes(data)
    content = load_file(tmp_path / "file", "")
    assert (content.shown and content.shown.text) == text and words in content.facts + content.remark


@pytest.mark.skipif(sys.platform == "win32", reason="needs a FIFO")
def test_what_is_no_file_is_explained(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    for name, words in {"pipe": "is a pipe", "loop": "cannot be read", "gone": "does not exist"}.items():
        assert words in load_file(tmp_path / name, "").remark


@given(st.lists(st.sampled_from(["a", "\n", "\n" * 15, "x" * (CHUNK_CHARACTERS - 1)]), min_size=1).map("".join))
def test_chunks_hold_every_line_at_its_number(text):
    document, lines = TextDocument(text), {}
    for number in range(len(document)):
        assert len(document.chunk(number)) <= CHUNK_CHARACTERS
        for line, piece in enumerate(document.chunk(number).split("\n"), document.lines[number]):
            continued = document.continues(number) and line == document.lines[number]
            assert (line in lines) == continued == (document.chunk_of(line) != number)
            lines[line] = lines.get(line, "") + piece
    assert lines == dict(enumerate(text.splitlines(), 1)) and document.line_count == len(lines)


def test_a_files_own_name_counts_before_its_folders():
    paths = ["set/ups/n.py", "session/x.py", "a/session.py", "a/long/way/sessions_panel.py"]
    assert ranked("session", paths) == ["a/session.py", "a/long/way/sessions_panel.py", "session/x.py"]
    assert ranked("ss pnl", paths) == ["a/long/way/sessions_panel.py"]
    assert ranked("ssn", paths)[:2] == ["a/session.py", "a/long/way/sessions_panel.py"]


async def test_the_terminal_starts_in_the_sessions_folder(window, project, tmp_path):
    record, script = tmp_path / "opened", tmp_path / "terminal.py"
    script.write_text(f"import os, pathlib, sys\npathlib.Path({str(record)!r}).write_text(os.getcwd() + sys.argv[1])")
    await window.preferences.save({"window.terminal": f'"{sys.executable}" "{script}" {{folder}}'})
    window.press("Ctrl+`")
    await until(lambda: record.exists() and record.read_text() == f"{project}{project}")


@pytest.mark.skipif(sys.platform == "win32", reason="needs programs with no suffix")
def test_the_systems_terminal_is_found_and_the_folder_stays_one_word(tmp_path):
    folder, env = Path("/a b/$(c);'"), {"PATH": str(tmp_path)}
    with pytest.raises(RolltopError, match="No terminal"):
        terminal_command("", folder, env, "linux")
    for name in ("xterm", "konsole", "mine"):
        (tmp_path / name).touch(0o755)
    assert terminal_command("", folder, env, "linux") == ["konsole", "--workdir", str(folder)]
    assert terminal_command("", folder, env | {"TERMINAL": "mine"}, "linux") == ["mine"]
    assert terminal_command("", folder, env, "darwin") == ["open", "-a", "Terminal", str(folder)]


async def test_an_image_that_a_sub_agent_read_opens_from_its_panel(window, server, project):
    picture(300, 200).save(str(project / "plot.png"))
    server.script(call("task", prompt="Look"), call("read", paths=["plot.png"]), say("A plot"), say("Seen"))
    await window.ask("delegate")
    panel = await open_panel(window, PANELS["subagents"].keys)
    await row_with(panel.transcript, "A plot")
    panel.transcript.expand_all()
    images = await until(lambda: panel.transcript.findChild(ImagesWidget))
    QTest.mouseClick(images, Qt.MouseButton.LeftButton, pos=QPoint(50, 50))
    await until(lambda: window.dock.current == "file" and window.dock.panel.viewer.image.image.width() == 300)
