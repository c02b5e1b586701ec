"""The transcript of a stored session: moving about, selecting, finding."""

import random
from itertools import pairwise

import pytest
from PySide6.QtCore import QBuffer, QPoint, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QDesktopServices, QGuiApplication, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit

from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Assistant, Image, Notice, ToolCall, ToolResult, TurnEnd, User
from rolltop.core.nudges import nudge_text
from rolltop.store.branch import Branch
from rolltop.ui.transcript.embedded_views import DiffView
from rolltop.ui.transcript.find_bar import FindBar
from rolltop.ui.transcript.virtual_list.layout import STEPS
from tests.support.agent import until

LEFT, Key = Qt.MouseButton.LeftButton, Qt.Key
DIFF = FileDiff("a.py", "modified", 2, 1, "@@ -7,2 +7,3 @@\n keep\n-old\n+\n+new\n")


def step(command, output, **result):
    call = ToolCall("c", "shell", f'{{"command": "{command}"}}')
    return Assistant(calls=(call,)), ToolResult(text=output, call="c", name="shell", **result)


def turn(number, **result):
    steps = step(f"make {number}", f"Output {number}.", **result)
    return User(text=f"Prompt {number}."), *steps, Assistant(text=f"Answer {number}."), TurnEnd(outcome="finished")


def turns(count, failing=()):
    return [body for n in range(count) for body in turn(n, status="error" if n in failing else "ok")]


def clipboard():
    return QGuiApplication.clipboard().text()


async def test_a_session_with_no_rows_says_so(screen, session):
    screen.view.show_session(session)
    labels = screen.view.findChildren(QLabel)
    await until(lambda: any(label.isVisible() and label.text() == "Nothing here yet" for label in labels))


async def test_a_long_session_is_not_read_whole(screen, stored, monkeypatch):
    session, read, real = stored(*turns(1000)), [], Branch.read
    monkeypatch.setattr(Branch, "read", lambda *arguments: read.extend(found := real(*arguments)) or found)
    screen.view.show_session(session)
    await screen.shows("Answer 999.")
    assert min(entry.id for entry in read) > 4000


async def test_a_turn_too_long_for_a_frame_collapses_once_it_is_read(screen, stored):
    steps = [body for number in range(1500) for body in step("ls", "")]
    screen.view.show_session(stored(User(text="Imported"), *steps, Assistant(text="No end was recorded.")))
    await screen.shows("1,500 tool calls")
    assert screen.row("Imported")


async def test_each_session_keeps_its_place_and_what_was_opened(screen, stored):
    first, second = stored(*turns(40)), stored(User(text="Second"))
    screen.view.show_session(first)
    screen.view.jump_to(53)
    await screen.click("make 10")
    top = (await screen.shows("Output 10.")).y()
    screen.view.show_session(second)
    await screen.shows("Second")
    screen.view.show_session(first)
    await until(lambda: (row := screen.row("Output 10.")) and row.y() == top)


async def test_huge_output_opens_to_its_last_line(screen, stored):
    screen.view.show_session(stored(*step("seq", "".join(f"line {number}\n" for number in range(300_000)))))
    await screen.click("seq")
    await screen.shows("line 0\nline 1\n")
    screen.button("Copy").click()
    assert clipboard().count("\n") == 300_000
    screen.view.scroll_to_end()
    await screen.shows("line 299999")
    assert len(screen.rows()) < 10


async def test_the_scroll_bar_reaches_both_ends(screen, stored):
    screen.view.show_session(stored(*turns(200)))
    await screen.shows("Answer 199.")
    gauge = screen.row_view.position_bar
    assert gauge.value() > 0.99 * STEPS
    gauge.setSliderDown(True)
    for position, words in ((0, "Prompt 0."), (STEPS, "Answer 199.")):
        gauge.setSliderPosition(position)
        await screen.shows(words)


async def test_a_drag_selects_across_messages(screen, stored):
    screen.view.show_session(stored(User(text="One two"), Assistant(text="**Three**\n\n```\nfour\n```\n\nFive six")))
    start, stop = await screen.point_before("two"), await screen.point_before("six")
    QTest.mousePress(screen.row_view, LEFT, pos=start)
    screen.move_mouse(stop, LEFT)
    QTest.mouseRelease(screen.row_view, LEFT, pos=stop)
    screen.press(Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    await until(lambda: clipboard() == "two\n\nThree\nfour\n\nFive ")


async def test_select_all_takes_a_message_and_then_a_bounded_number_around_it(screen, stored):
    screen.view.show_session(stored(*(Assistant(text=f"Reply {number}.") for number in range(600))))
    await until(screen.rows)
    for expected in ([599], range(99, 600), range(99, 600)):
        QGuiApplication.clipboard().clear()
        for key in (Key.Key_A, Key.Key_C):
            screen.press(key, Qt.KeyboardModifier.ControlModifier)
        assert await until(clipboard) == "\n\n".join(f"Reply {number}." for number in expected)


async def test_the_copy_button_takes_all_of_a_long_fence(screen, stored):
    code = "\n".join(f"x{number} = '<{number}>'" for number in range(20))
    screen.view.show_session(stored(Assistant(text=f"```python\n{code}\n```")))
    (await until(lambda: screen.button("Copy"))).click()
    assert clipboard() == code


@pytest.mark.parametrize("text", ["\n\na\n\n", "  two\tgaps  ", "<b>&amp;</b>", ""])
async def test_code_is_shown_as_it_is(screen, stored, text):
    screen.view.show_session(stored(Assistant(text=f"```\n{text}\n```")))
    await until(screen.rows)
    assert screen.rows()[1].accessibleName() == (text or " ")


async def test_a_click_opens_a_place_or_a_web_link(screen, stored, monkeypatch, tmp_path):
    opened = []
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (tmp_path / "a.py").touch()
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.toString()))
    screen.view.open_path.connect(lambda *place: opened.append(place))
    text = "See ~/a.py:12, [docs](https://a.test/), [run](file:///no/sh), [cited][1]\n\n[1]: https://b.test/"
    screen.view.show_session(stored(Assistant(text=text)))
    await until(lambda: (row := screen.row("a.py")) and row.first_link().startswith("path:"))
    for words in ("a.py", "docs", "run", "cited"):
        QTest.mouseClick(screen.row_view, LEFT, pos=await screen.point_before(words) + QPoint(8, 0))
    assert opened == [("~/a.py", 12), "https://a.test/", "https://b.test/"]


async def test_find_opens_what_hides_a_match_and_closes_it_again(screen, stored):
    screen.view.show_session(stored(*turns(60)))
    await screen.shows("Answer 59.")
    screen.view.search.open()
    screen.view.findChild(QLineEdit).setText("OUTPUT 3")
    await until(lambda: (row := screen.row("Output 39.")) and row.marks.current == 0)
    assert screen.view.findChild(FindBar).count.text() == "11 of 11"
    screen.press(Key.Key_Return)
    await screen.shows("Output 38.")
    assert not screen.row("Output 39.")
    screen.view.search.next_match()
    screen.view.search.next_match()
    await screen.shows("Output 3.")
    screen.press(Key.Key_Escape)
    await until(lambda: screen.row("Output 3.").marks.query == "")


async def test_a_filter_shows_one_kind_until_the_bar_closes(screen, stored):
    screen.view.show_session(stored(*turns(50, failing=(3, 30))))
    screen.view.search.set_filter("errors")
    await until(lambda: screen.text() == "Run make 3 error\nOutput 3.\nRun make 30 error\nOutput 30.")
    screen.view.search.close()
    await screen.shows("Answer 49.")


async def test_next_error_goes_round(screen, stored):
    screen.view.show_session(stored(*turns(50, failing=(3, 30))))
    await screen.shows("Answer 49.")
    for number in (3, 30, 3):
        screen.view.search.next_error()
        await screen.shows(f"Output {number}.")


async def test_all_expands_and_collapses(screen, stored):
    screen.view.show_session(stored(*turns(2)))
    screen.view.expand_all()
    await screen.shows("Output 0.")
    screen.view.collapse_all()
    await screen.hides("make 1")


async def test_keys_reach_cards_pins_and_the_menu(screen, stored):
    session, menus = stored(*turn(0)), []
    screen.view.show_session(session)
    screen.view.menu_requested.connect(lambda entry, _: menus.append(entry))
    await screen.shows("1 tool call")
    screen.view.setFocus()
    for key in (Key.Key_Up, Key.Key_Up, Key.Key_Return):
        screen.press(key)
    await screen.shows("make 0")
    screen.press(Key.Key_Up)
    assert screen.view.focusWidget().accessibleName() == "Prompt 0."
    await until(lambda: screen.button("Pin this exchange"))
    screen.view.toggle_pin()
    await until(lambda: session.pins() == [1, 4])
    QApplication.sendEvent(screen.view, QContextMenuEvent(QContextMenuEvent.Reason.Keyboard, QPoint(), QPoint()))
    assert menus == [1]


async def test_an_attached_picture_is_drawn(screen, stored, open_sessions):
    picture, file = QImage(300, 200, QImage.Format.Format_RGB32), QBuffer()
    picture.fill(QColor("#123456"))
    picture.save(file, "PNG")
    blob = open_sessions.services.store.blobs().put(bytes(file.data()))
    screen.view.show_session(stored(User(images=(Image(blob, "image/png", "a.png"), Image("lost", "image/png")))))
    row = await screen.shows("Image a.png")
    await until(lambda: row.grab().toImage().pixelColor(90, 60).name() == "#123456")


async def test_a_new_theme_redraws_the_rows(screen, stored, theme):
    screen.view.show_session(stored(User(text="Hello")))
    row = await screen.shows("Hello")
    height = row.height()
    theme.apply("dark", 20)
    await until(lambda: row.height() > height)
    assert row.grab().toImage().pixelColor(400, 10).name() == theme.palette.hover


async def test_a_long_diff_shows_its_start_until_asked(screen, stored):
    patch = "@@ -0,0 +1,40 @@\n" + "".join(f"+line {number}\n" for number in range(40))
    screen.view.show_session(stored(*step("gen", "", diffs=(FileDiff("a.txt", "created", 40, 0, patch),))))
    await screen.click("Show 28 more lines")
    await screen.shows("line 12")


async def test_a_diff_view_fits_its_diffs_and_opens_the_line_whose_number_is_clicked(theme):
    view, clicked = DiffView(theme, [DIFF, DIFF]), []
    view.open_path.connect(lambda *place: clicked.append(place))
    view.show()
    await until(lambda: len(view.row_view.placed) == 4)
    assert not view.row_view.position_bar.isVisible()
    rows = view.row_view.placed[0, 1]
    for line in (2, 3):
        QTest.mouseClick(view.row_view, LEFT, pos=rows.pos() + QPoint(10, line * rows.row_style.mono_leading + 8))
    assert clicked == [("a.py", 8), ("a.py", 9)]
    view.hide()
    view.deleteLater()


async def test_rows_never_overlap_or_leave_the_view_blank_under_random_use(screen, stored):
    dice, view = random.Random(7), screen.view
    extra = [
        User(text="long\n" * 40),
        *step("x", "y\n" * 900, diffs=(DIFF,)),
        Assistant(text="a\n\n" * 90, reasoning="r"),
    ]
    view.show_session(stored(*turns(10, failing=(4,)), *extra, *turns(10)))
    moves = [view.expand_all, view.collapse_all, view.page_up, view.page_down, view.scroll_to_start, view.scroll_to_end]
    moves += [lambda: view.jump_to(dice.randrange(110)), lambda: screen.row_view.scroll_by(dice.randrange(-900, 900))]
    moves += [lambda: view.resize(dice.randrange(200, 900), dice.randrange(100, 700)), view.copy]
    moves += [lambda: screen.press(dice.choice([Key.Key_Up, Key.Key_Down, Key.Key_Return]))] * 5
    for _ in range(400):
        dice.choice(moves)()
        screen.row_view.arrange()
        boxes = [widget.geometry() for widget in screen.rows()]
        assert all(above.bottom() < below.top() for above, below in pairwise(boxes))
        assert boxes[0].top() <= 40
        assert boxes[-1].bottom() >= view.height() - 40


async def test_a_task_list_tells_done_from_to_do(screen, stored):
    screen.view.show_session(stored(Assistant(text="- [x] built\n- [ ] shipped")))
    assert (await screen.shows("built")).accessibleName() == "☑\ufe0e built\n☐ shipped"


async def test_an_answer_that_was_sent_back_is_one_of_the_steps(screen, stored):
    nudge = Notice(text=nudge_text("No file has changed."), topic="nudge", title="Nothing has changed")
    work = Assistant(calls=(ToolCall("a", "write", "{}"),)), ToolResult(call="a", name="write")
    turn = (
        User(text="Go"),
        Assistant(text="Too soon."),
        nudge,
        *work,
        Assistant(text="Done now."),
        TurnEnd(outcome="finished"),
    )
    screen.view.show_session(stored(*turn))
    await screen.shows("Done now.")
    await until(lambda: "Too soon." not in screen.text())


async def test_a_failure_that_the_turn_got_over_is_one_of_the_steps(screen, stored):
    failure, end = TurnEnd(text="Overloaded", outcome="failed"), TurnEnd(outcome="finished", seconds=2)
    screen.view.show_session(stored(User(text="Hi"), failure, failure, Assistant(text="Hello"), end))
    await until(lambda: [row.row.plain() for row in screen.rows()] == ["Hi", "Worked for 2.0s", "Hello"])


@pytest.mark.parametrize("key", [Key.Key_Return, Key.Key_Down])
async def test_a_key_may_come_before_the_frame_that_drops_its_row(screen, stored, key):
    screen.view.show_session(stored(User(text="line\n" * 2000)))
    await screen.click("Show all")
    await screen.hides("Show all")
    screen.view.scroll_to_end()
    await screen.shows("Show less")
    for one in (Key.Key_Up, Key.Key_Return, key):
        screen.press(one)
    await screen.shows("Show all")


async def test_a_drag_of_the_scroll_bar_may_outlast_its_session(screen, stored):
    screen.view.show_session(stored(*turns(200)))
    await screen.shows("Answer 199.")
    screen.row_view.position_bar.setSliderDown(True)
    screen.view.show_session(stored(*turns(1)))
    screen.row_view.position_bar.setSliderPosition(STEPS // 2)
    await screen.shows("Answer 0.")
