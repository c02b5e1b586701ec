"""The card in which an MCP server is added or edited: as the JSON from its page, a command line or an address."""

import json
import re
from collections.abc import Awaitable, Callable, Collection

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QPlainTextEdit

from rolltop.core.errors import RolltopError
from rolltop.core.text import one_line
from rolltop.tools.mcp.config import loose_json, parse_servers
from rolltop.ui.settings.page import PAUSE_MS, Form
from rolltop.ui.widgets.controls import button, field, label
from rolltop.ui.widgets.theme import Theme

HINT = "Paste the JSON from the server's page, or give its command or its address."
EXAMPLE = '{"mcpServers": {"files": {"command": "npx", "args": ["…"]}}}'


def nameless_entry(typed: str) -> object:
    """The entry of a server that was given without a name, or None if the text is JSON that names its servers."""
    if re.fullmatch(r"https?://\S+", typed):
        return {"url": typed}
    if not re.match(r"""[{\[`]|//|/\*|["“][^"”\n]*["”]\s*:""", typed.lstrip("\ufeff")):
        return {"command": re.sub(r"\s*\\?\n\s*", " ", typed)}
    entry = loose_json(typed)
    return entry if isinstance(entry, dict) and any(isinstance(entry.get(k), str) for k in ("command", "url")) else None


class ServerForm(Form):
    """`save` gets JSON that names its servers. `taken` gives the names that it would replace."""

    def __init__(
        self,
        theme: Theme,
        title: str,
        entry: str,
        taken: Callable[[], Collection[str]],
        save: Callable[[str], Awaitable[None]],
    ) -> None:
        super().__init__()
        self._taken, self._save = taken, save
        self.pasted = QPlainTextEdit(entry, placeholderText=EXAMPLE, tabChangesFocus=True)
        self.pasted.setAccessibleName("JSON, command or address of the server")
        self.pasted.setProperty("look", "field")
        self.pasted.setFont(theme.mono)
        self.pasted.setFixedHeight(190 if entry else 110)
        self.name = field("Name", "A name for it, such as files")
        save_button = button("Save" if entry else "Add", self._submit, "primary")
        self.lay_out_form(title, [label(HINT, "small", wrap=True), self.pasted, self.name], save_button)
        self.name.hide()
        self.setFocusProxy(self.pasted)
        pause = QTimer(self, singleShot=True, interval=PAUSE_MS)
        pause.timeout.connect(self._preview)
        self.pasted.textChanged.connect(pause.start)
        self.name.textEdited.connect(lambda: pause.start())
        self.name.returnPressed.connect(self._submit)

    def _as_json(self) -> str:
        """Returns what is typed as JSON, or "" while it lacks a name."""
        if not (typed := self.pasted.toPlainText().strip()):
            raise RolltopError(HINT)
        entry, name = nameless_entry(typed), self.name.text().strip()
        self.name.setVisible(entry is not None)
        return typed if entry is None else json.dumps({"mcpServers": {name: entry}}) if name else ""

    def _preview(self) -> None:
        try:
            declared = parse_servers(self._as_json() if self.pasted.toPlainText().strip() else "")
        except RolltopError as error:
            return self.say(str(error), failed=True)
        lines = [
            f"{name}{' replaces your server of that name, and' * (name in self._taken())} "
            f"{'is at' if config.url else 'runs'} {one_line(config.target, 120)}"
            for name, config in declared.servers.items()
        ]
        return self.say("\n".join(declared.faults or [*lines, *declared.warnings][:6]), failed=bool(declared.faults))

    def _submit(self) -> None:
        self.attempt(self._finish())

    async def _finish(self) -> None:
        if not (text := self._as_json()):
            self.name.setFocus()
            raise RolltopError("Give it a name.")
        await self._save(text)
        self.dismiss()
