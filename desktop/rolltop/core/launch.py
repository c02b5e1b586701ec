"""What the window is asked to show when Rolltop is started, or started again."""

from rolltop.core.record import Record


class Launch(Record, frozen=True):
    """`folder` is a real path. `latest` takes its latest session. With nothing asked for, the last one is restored."""

    folder: str = ""
    session: str = ""
    latest: bool = False
    quick: bool = False
    tray: bool = False
