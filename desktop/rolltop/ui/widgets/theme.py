"""Applies the light or dark theme to the application: its colours, fonts and style sheet."""

from string import Template
from typing import Literal

from msgspec.structs import asdict
from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication, QWidget
from shiboken6 import isValid

from rolltop.core.resources import RESOURCES
from rolltop.render.palette import Palette, Shade, load_palette
from rolltop.ui.widgets.slices import SlicedWork, Steps

ThemeName = Literal["system", "light", "dark"]
DEFAULT_TEXT_SIZE = 14
COLUMN_EMS, MARGIN = 55.7, 32  # of the reading column, which the transcript and the composer share
ROOMY_EMS = 52
POLISHED, OWN_STYLE = Qt.WidgetAttribute.WA_WState_Polished, Qt.WidgetAttribute.WA_SetStyle

Role = QPalette.ColorRole
ROLES = {
    "background": (Role.Window, Role.Base),
    "surface": (Role.AlternateBase,),
    "raised": (Role.Button, Role.ToolTipBase, Role.Light),
    "border": (Role.Midlight, Role.Mid),
    "outline": (Role.Dark, Role.Shadow),
    "text": (Role.WindowText, Role.Text, Role.ButtonText, Role.ToolTipText, Role.HighlightedText),
    "dim": (Role.PlaceholderText,),
    "accent": (Role.Accent, Role.Link, Role.LinkVisited),
    "selection": (Role.Highlight,),
}


class Theme(QObject):
    """The theme in force. `font` is for reading and `mono` for code; controls get a font one pixel smaller."""

    changed = Signal()

    def __init__(self, name: ThemeName = "system", text_size: int = DEFAULT_TEXT_SIZE) -> None:
        super().__init__()
        self.name, self.text_size = name, text_size
        self._asked = name, text_size
        self._work = SlicedWork(self)
        self._take_asked()
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system)

    def apply(self, name: ThemeName, text_size: int) -> None:
        """Switches to a theme and a text size, which is in pixels before the screen's scale. It takes a few frames."""
        self._asked = name, text_size
        if not self._work.running:
            self._work.start(self._restyle())

    def is_cramped(self, widget: QWidget) -> bool:
        """Returns whether a widget's window is so short that the cards above the composer must save room."""
        return widget.window().height() < ROOMY_EMS * self.text_size

    def _restyle(self) -> Steps:
        """Qt restyles every widget in one go, and most are out of sight. Those are done a few at a time instead."""
        while (_shade_of(self._asked[0]), self._asked[1]) != (self.palette.name, self.text_size):
            put_off = []
            for widget in filter(isValid, QApplication.allWidgets()):
                if not widget.testAttribute(OWN_STYLE) and widget.visibleRegion().isEmpty():
                    put_off.append((widget, _exempt(widget)))
                yield False
            yield True
            self._take_asked()
            self.changed.emit()
            yield True
            for widget, was_polished in put_off:
                if isValid(widget):
                    _catch_up(widget, was_polished)
                yield False
        self.name = self._asked[0]

    def _take_asked(self) -> None:
        self.name, self.text_size = self._asked
        self.palette = load_palette(_shade_of(self.name))
        self.font = _font(QFontDatabase.SystemFont.GeneralFont, self.text_size)
        self.mono = _font(QFontDatabase.SystemFont.FixedFont, round(self.text_size * 0.88))
        self._style_application()

    def _follow_system(self) -> None:
        self.apply(*self._asked)

    def _style_application(self) -> None:
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.setStyleSheet("")  # replacing a sheet restyles each widget once for each of its ancestors
        application.setFont(_font(QFontDatabase.SystemFont.GeneralFont, self.text_size - 1))
        application.setPalette(_qt_palette(self.palette))
        application.setStyleSheet(_style_sheet(self.palette, self.text_size))


def _exempt(widget: QWidget) -> bool:
    """Has Qt pass over a widget, as one with a style of its own. Returns whether it had been styled."""
    if was_polished := widget.testAttribute(POLISHED):
        widget.style().unpolish(widget)
    widget.setAttribute(POLISHED, False)
    widget.setAttribute(OWN_STYLE, True)
    return was_polished


def _catch_up(widget: QWidget, was_polished: bool) -> None:
    widget.setAttribute(OWN_STYLE, False)
    if was_polished:
        widget.setAttribute(POLISHED, True)
        widget.style().polish(widget)
    QApplication.sendEvent(widget, QEvent(QEvent.Type.StyleChange))
    widget.update()


def _shade_of(name: ThemeName) -> Shade:
    if name != "system":
        return name
    return "dark" if QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark else "light"


def _font(kind: QFontDatabase.SystemFont, pixels: int) -> QFont:
    font = QFontDatabase.systemFont(kind)
    font.setPixelSize(pixels)
    return font


def _qt_palette(palette: Palette) -> QPalette:
    result = QPalette()
    for name, roles in ROLES.items():
        for role in roles:
            result.setColor(role, QColor(getattr(palette, name)))
    for role in (Role.WindowText, Role.Text, Role.ButtonText):
        result.setColor(QPalette.ColorGroup.Disabled, role, QColor(palette.dim))
    return result


def _style_sheet(palette: Palette, text_size: int) -> str:
    """Joins the theme's `.qss` files in order of name, and fills in `$colour`, `$folder` and the sizes."""
    folder = RESOURCES / "themes"
    source = "\n".join(sheet.read_text("utf-8") for sheet in sorted(folder.glob("*.qss")))
    sizes = {"small": f"{text_size - 2}px", "normal": f"{text_size}px", "large": f"{round(text_size * 1.45)}px"}
    return Template(source).substitute(asdict(palette), folder=folder.as_posix(), **sizes)
