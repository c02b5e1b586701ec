"""The page for the model's tools, the commands that it runs, and the files that it changes."""

from collections.abc import Iterator
from typing import Any

from PySide6.QtWidgets import QWidget

from rolltop.ui.settings import validators
from rolltop.ui.settings.lists import TextList
from rolltop.ui.settings.page import Page, section
from rolltop.ui.settings.parts import PageParts
from rolltop.ui.settings.rows import SwitchRow, TextRow, number_row

TOOLS = {
    "fetch": ("Fetch web pages", "Reads a page or a PDF by its address."),
    "lookup": ("Look up documentation", "Reads signatures and docs from the project's installed packages."),
    "plan": ("Keep a plan", "Lists its steps and ticks them off."),
    "task": ("Start sub-agents", "Hands a search or a side task to a fresh context."),
    "mcp": ("Use MCP servers", "Calls the tools of the servers that you have added."),
}
SMALL = ("Offer these to small models too", "Small models usually do better with only the basic tools.")
OTHER_AGENTS = ("Use other agents' skills", "Your skills and instructions in ~/.agents and ~/.claude.")
DOCS = ("Documentation for other languages", "The command that looks a name up; {} stands for it.", "go: go doc {}")
WARM = ("Check as files change", "Runs the check in the background, so that its answer comes sooner.")


def create_page(parts: PageParts) -> Page:
    return Page("Tools", "Every model can read, write, edit, search, run commands and recall.", _sections(parts))


def _sections(parts: PageParts) -> Iterator[QWidget]:
    theme, editor = parts.theme, parts.editor
    tools = (ToolRow(parts, name) for name in TOOLS)
    yield section("More tools", *tools, SwitchRow(theme, editor, "extensions.small_models", *SMALL))
    yield section(
        "Skills and documentation",
        SwitchRow(theme, editor, "extensions.other_agents", *OTHER_AGENTS),
        TextList(theme, editor, parts.notices, "extensions.doc_commands", DOCS, validators.doc_command),
    )
    wait, together = "A command that takes longer goes on as a job.", "For a session's sandboxed commands together."
    yield section(
        "Commands",
        number_row(editor, "safety.command_seconds", "Wait for a command", wait, "seconds"),
        number_row(editor, "safety.max_processes", "Most processes", together, ""),
        number_row(editor, "safety.max_memory_mb", "Most memory", together, "MB", "Half of this machine's"),
    )
    check, storage = "Finds errors in a project, such as npm run lint.", "Checkpoints past this go, oldest first."
    legacy = "For files that are not Unicode, such as cp1252."
    yield section(
        "Files",
        TextRow(editor, "check.command", "Check command", check, "Each project's own"),
        SwitchRow(theme, editor, "check.warm", *WARM),
        number_row(editor, "checkpoints.storage_mb", "Disk space for undo", storage, "MB"),
        TextRow(editor, "safety.legacy_encoding", "Encoding", legacy, "Detected", validators.encoding),
    )


class ToolRow(SwitchRow):
    def __init__(self, parts: PageParts, name: str) -> None:
        super().__init__(parts.theme, parts.editor, "extensions.tools_off", *TOOLS[name])
        self._name = name

    def show_value(self, value: Any) -> None:
        self.switch.setChecked(self._name not in value)

    def save(self, value: object) -> None:
        old, new = (self._name, "") if value else ("", self._name)
        self.attempt(self.editor.swap(self.key, old, new), saves=True)
