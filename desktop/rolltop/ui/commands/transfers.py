"""Sessions on their way in or out. The work is imported on first use, as it loads every format."""

from types import ModuleType

from rolltop.ui.commands.registry import Command


def _transfers() -> ModuleType:
    from rolltop.ui import transfers

    return transfers


COMMANDS = (
    Command("import", "Import from other agents…", lambda b: _transfers().import_found(b), "File", "Ctrl+Alt+I"),
    Command("import-file", "Import from files…", lambda b: _transfers().import_files(b), "File", "Ctrl+Alt+O"),
    Command("settle", "Move an imported session…", lambda b: _transfers().settle(b), "Session", "Ctrl+Alt+M"),
    Command(
        "export", "Export the session…", lambda b, typed: _transfers().export(b, typed), "File", "Ctrl+S", "format"
    ),
    Command("backup", "Back up all sessions…", lambda bench: _transfers().backup(bench), "File", "Ctrl+Alt+B"),
)
