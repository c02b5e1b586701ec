"""Every module of commands, in the palette's order."""

from rolltop.ui.commands import files, reading, runs, sessions, view

BUILT_IN = (
    *files.COMMANDS,
    *sessions.COMMANDS,
    *runs.COMMANDS,
    *reading.COMMANDS,
    *view.COMMANDS,
)
