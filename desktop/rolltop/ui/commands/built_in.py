"""Every module of commands, in the palette's order."""

from rolltop.ui.commands import accounts, context, extensions, files, past, reading, runs, sessions, transfers, view

BUILT_IN = (
    *files.COMMANDS,
    *sessions.COMMANDS,
    *runs.COMMANDS,
    *accounts.COMMANDS,
    *past.COMMANDS,
    *extensions.COMMANDS,
    *transfers.COMMANDS,
    *context.COMMANDS,
    *reading.COMMANDS,
    *view.COMMANDS,
)
