"""Hands for the settings dialog."""

from PySide6.QtWidgets import QApplication, QDialog, QLabel, QWidget

from tests.support.agent import until


def words(widget):
    return "\n".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


async def open_page(window, name):
    window.settings_commands.dialog.enter(name)
    page = (await window.dialog()).page
    await until(lambda: page.complete)
    return page


async def control(page, name):
    """The one control in view with this accessible name."""

    def found():
        named = (one for one in page.findChildren(QWidget) if one.accessibleName() == name and one.isVisible())
        return next(named, None)

    return await until(found)


async def click(window, page, name):
    await control(page, name)
    window.click(name, page)


async def fill(window, page, name, text, then="Return"):
    (await control(page, name)).setFocus()
    window.press("Ctrl+A")
    window.press("Backspace")
    window.type(text)
    if then:
        window.press(then)


async def pick(page, name, text):
    menu = await control(page, name)
    await until(lambda: menu.findText(text) >= 0)
    menu.setCurrentIndex(menu.findText(text))
    menu.activated.emit(menu.currentIndex())


async def says(page, text):
    await until(lambda: text in words(page))


async def agree(page):
    """Confirms the question that a page has asked, and returns its words."""
    asking = await until(lambda: next((one for one in page.window().findChildren(QDialog) if one.isVisible()), None))
    asked = words(asking)
    asking.yes.click()
    await until(lambda: QApplication.activeWindow() is page.window())
    return asked
