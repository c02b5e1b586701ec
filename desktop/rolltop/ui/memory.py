"""What the window remembers between launches without being asked: its shape, and where the user was."""

from PySide6.QtCore import QSettings

from rolltop.core.home import Home


class Memory:
    def __init__(self, home: Home) -> None:
        self._file = QSettings(str(home.data / "window.ini"), QSettings.Format.IniFormat)

    def recall(self, key: str) -> str:
        value = self._file.value(key)
        return value if isinstance(value, str) else ""

    def keep(self, key: str, value: str) -> None:
        if value != self.recall(key):
            self._file.setValue(key, value)

    def flush(self) -> None:
        self._file.sync()
