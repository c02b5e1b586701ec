from tests.support.window import open_window, window

__all__ = ["open_window", "window"]
