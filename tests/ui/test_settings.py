import asyncio
import re
import tomllib
from contextlib import nullcontext
from itertools import pairwise

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QLineEdit

from rolltop.core.errors import RolltopError
from rolltop.core.launch import Launch
from rolltop.core.models import ModelChoice
from rolltop.core.settings import Settings
from rolltop.ui.settings.dialog import PAGES
from rolltop.ui.settings.page import Row
from rolltop.ui.settings.validators import Number
from tests.support.agent import until
from tests.support.scripted import say
from tests.support.settings import click, control, fill, open_page, pick, says, words


def keys_of(table, prefix=""):
    for name, value in msgspec.structs.asdict(table).items():
        yield from keys_of(value, f"{prefix}{name}.") if isinstance(value, msgspec.Struct) else [prefix + name]


async def test_every_setting_is_on_a_page_in_plain_words_and_tab_reaches_all_in_order(window):
    window.frame.resize(900, 600)
    keys = {"base_url", "fallback.base_url", "extensions.mcp_off"}  # set with an account, and by a server's switch
    for name in PAGES:
        page = await open_page(window, name)
        await until(lambda page=page: "Looking…" not in words(page))
        keys |= {one.key for one in page.findChildren(Row) if one.key}
        content = page.area.widget()
        await until(lambda content=content: content.height() >= content.heightForWidth(content.width()))  # laid out
        assert not re.search(r"unset|\b[a-z]+_[a-z]+\b|when-it-pays", words(page))
        assert page.area.widget().minimumSizeHint().width() <= page.area.viewport().width()
        reached = []
        while window.press("Tab") or page.isAncestorOf(QApplication.focusWidget()):
            reached.append(QApplication.focusWidget())
        controls = [one for kind in (QAbstractButton, QComboBox, QLineEdit) for one in page.findChildren(kind)]
        assert set(reached) == {one.focusProxy() or one for one in controls if one.isVisible() and one.isEnabled()}
        heights = [one.mapTo(page, one.rect().center()).y() for one in reached]
        assert all(later > earlier - 10 for earlier, later in pairwise(heights))
    assert keys == set(keys_of(Settings()))


async def test_a_change_holds_at_once_and_keeps_comments(open_window, home):
    home.settings.write_text("# mine\nmax_steps = 5  # enough\n")
    window = await open_window()
    await pick(await open_page(window, "Appearance"), "Text size", "18 px")
    await until(lambda: window.theme.text_size == 18)
    await fill(window, await open_page(window, "Models"), "Step limit", "")
    await fill(window, await open_page(window, "Context"), "Fold limit", "65 %", then="Esc")
    await until(lambda: window.preferences.current.context.threshold == 0.65)
    assert home.settings.read_text().startswith("# mine\n# enough\n")
    assert tomllib.loads(home.settings.read_text()) == {"window": {"text_size": 18}, "context": {"threshold": 0.65}}


async def test_a_wrong_value_is_explained_as_it_is_typed_and_not_saved(window, home):
    page = await open_page(window, "Tools")
    await fill(window, page, "Encoding", "cp125l", then="")
    await says(page, "There is no encoding called “cp125l”. Did you mean cp125")
    await fill(window, page, "Most processes", "3")
    await says(page, "Most processes was not saved. Give a whole number from 16.")
    window.press("Ctrl+A")
    window.type("many")
    window.press("Esc")
    await until(lambda: "Most processes was not saved" in window.notices)
    assert not home.settings.exists()


async def test_an_override_is_named_and_a_change_beats_it_for_this_launch(open_window, home, monkeypatch, server):
    monkeypatch.setenv("ROLLTOP_SPENDING_LIMIT", "2")
    home.settings.write_text('provider = "ollama"\nmodel = "other"\n')
    window = await open_window(mode="ask")
    await says(await open_page(window, "Permissions"), "Set by --mode for this launch.")
    page = await open_page(window, "Models")
    await says(page, "Set by ROLLTOP_SPENDING_LIMIT for this launch.")
    await fill(window, page, "Spending limit", "$3,50")
    await says(page, "ROLLTOP_SPENDING_LIMIT is set, and will override this at the next launch.")
    assert window.preferences.current.spending_limit == 3.5
    await fill(window, page, "Context window", "64k")
    await until(lambda: window.session.choice.window == 64_000)
    assert window.preferences.file.stored.choice == ModelChoice("openai-compatible", "scripted", server.url, 64_000)


async def test_the_hotkey_is_recorded_refused_and_cleared(window):
    page = await open_page(window, "Appearance")
    recorder = await control(page, "Quick prompt")
    recorder.setFocus()
    for keys in ("Space", "K"):
        window.press(keys)
    await says(page, "K does not work: it needs Ctrl, Alt or Meta.")
    for keys in ("Space", "Esc", "Space", "Ctrl+3"):
        window.press(keys)
    await until(lambda: window.preferences.current.window.hotkey == "Ctrl+3")
    await click(window, page, "Use no hotkey")
    await until(lambda: recorder.text() == "None")


async def test_a_program_s_command_is_checked(window):
    page = await open_page(window, "Appearance")
    await fill(window, page, "Editor", "vi {file}")
    await says(page, "{file} stands for nothing. Use {path} and {line}.")
    await fill(window, page, "Terminal", "no-such-terminal {folder}")
    await says(page, "No program called “no-such-terminal” was found.")
    assert window.preferences.current.window.editor == ""


async def test_a_setting_is_found_by_its_words_or_its_key(window):
    dialog = (await open_page(window, "Accounts")).window()
    for typed, name in (("safety.legacy_encoding", "Encoding"), ("login", "Start at login")):
        window.press("Ctrl+F")
        window.type(typed)
        await until(lambda: dialog.search.hits.choices)
        window.press("Return")
        found = await control(dialog, name)
        await until(lambda found=found: found.hasFocus() and not found.visibleRegion().isEmpty())
    window.press("Ctrl+F")
    window.type("zebra")
    await says(dialog, "Nothing found")
    window.press("Esc")
    assert dialog.contents.isVisible()


async def test_the_local_models_open_from_their_page_and_lead_back(window):
    page = await open_page(window, "Models")
    await click(window, page, "Manage…")
    assert await window.dialog() is window.model_commands.dialog
    window.press("Esc")
    await until(page.isVisible)


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("context_window", "128,000", 128_000),
        ("context_window", "32 768", 32_768),
        ("context_window", "1.5K", 1500),
        ("spending_limit", "0,125", 0.125),
        ("spending_limit", "1,000.50", 1000.5),
        *(("spending_limit", typed, None) for typed in ("0", "-1", "nan", "inf", "1e99", "k", "two")),
        ("max_steps", "2.5", None),
    ],
)
def test_a_number_is_read_as_people_type_it(key, typed, value):
    with pytest.raises(RolltopError) if value is None else nullcontext():
        assert Number(key)(typed) == value


@given(st.integers(10, 95))
def test_a_share_is_shown_as_it_was_typed(percent):
    number = Number("context.threshold", 100)
    assert number.text(number(str(percent))) == str(percent)


async def test_a_broken_file_gives_its_line_and_nothing_runs_until_it_is_mended(open_window, home, server, project):
    broken = 'mode = "read-only"\nmodel = \n'
    home.settings.write_text(broken)
    window = await open_window(Launch(str(project)))
    assert "line 2" in window.notices
    window.send("hello")
    earlier = asyncio.all_tasks()
    window.press("Ctrl+=")
    await until(lambda: asyncio.all_tasks() <= earlier)  # the attempt to save is over
    assert (window.text, window.session.running) == ("hello", False)
    window.press("Ctrl+,")
    dialog = await window.dialog()
    assert "line 2" in "".join(dialog.faults.shown)
    assert not (await control(await open_page(window, "Context"), "Shorten tool output")).isEnabled()
    dialog.reject()
    await window.come_back()
    assert home.settings.read_text() == broken
    home.settings.write_text('mode = "read-only"\ncolour = 1\n')
    server.script(say("Hi"))
    await window.ask("")
    assert window.session.mode == "read-only"
    assert "line 2" not in window.notices
    assert "unknown setting 'colour'" in window.notices


async def test_theme_text_size_and_geometry_persist(open_window):
    window = await open_window()
    window.frame.resize(700, 500)
    window.press("Ctrl+B")
    window.send("/theme dark")
    window.press("Ctrl+=")
    await until(lambda: (window.theme.palette.name, window.theme.text_size) == ("dark", 15))
    window = await open_window()
    assert (window.theme.palette.name, window.theme.text_size) == ("dark", 15)
    assert window.frame.size().toTuple() == (700, 500)
    assert window.frame.left.isHidden()


async def test_a_hotkey_that_is_no_key_says_so(window):
    await window.preferences.save({"window.hotkey": "Ctrl+Banana"})
    assert "Ctrl+Banana does not work" in window.notices


async def test_neither_scrolling_nor_an_arrow_key_changes_a_setting(window):
    mode = await control(await open_page(window, "Permissions"), "New sessions start in")
    turn = QWheelEvent(
        QPointF(), QPointF(), QPoint(), QPoint(0, -120), Qt.NoButton, Qt.NoModifier, Qt.NoScrollPhase, False
    )
    QApplication.sendEvent(mode, turn)
    QTest.keyClick(mode, Qt.Key_Down)
    mode.hidePopup()
    assert mode.currentText() == "Ask"
