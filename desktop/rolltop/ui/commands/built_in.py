"""Every module of commands, in the palette's order."""

from rolltop.ui.commands import accounts, context, extensions, files, past, reading, runs, sessions, view

BUILT_IN = (
    *files.COMMANDS,
    *sessions.COMMANDS,
    *runs.COMMANDS,
    *accounts.COMMANDS,
    *past.COMMANDS,
    *extensions.COMMANDS,
    *context.COMMANDS,
    *reading.COMMANDS,
    *view.COMMANDS,
)
