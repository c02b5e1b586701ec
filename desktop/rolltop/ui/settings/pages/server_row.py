"""One MCP server in the settings: its state and switch, and when it is opened its actions, tools and log."""

import asyncio
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QDesktopServices, QMouseEvent
from PySide6.QtWidgets import QPushButton, QWidget

from rolltop.core.errors import RolltopError
from rolltop.core.text import counted, one_line
from rolltop.tools.mcp.server import McpServer
from rolltop.ui.settings.controls import Switch
from rolltop.ui.settings.lists import ItemList
from rolltop.ui.settings.page import Row
from rolltop.ui.settings.parts import PageParts
from rolltop.ui.setup.trust_dialog import ask_server_trust
from rolltop.ui.widgets.controls import ElidedLabel, IconButton, button, label, set_caption, show_if_text
from rolltop.ui.widgets.dialogs import confirm
from rolltop.ui.widgets.formatting import join_facts
from rolltop.ui.widgets.layouts import column, framed, row
from rolltop.ui.widgets.log_view import LogView

STATES = {
    "untrusted": "Not trusted",
    "off": "Off",
    "idle": "Starts when needed",
    "starting": "Starting…",
    "ready": "Running",
    "failed": "Failed",
    "signed-out": "Sign-in needed",
}
LOSS = "Its entry is taken out of mcp.json, with any token in it, and you are signed out of it."
INDENT = 30


class ServerToolRow(Row):
    def __init__(self, parts: PageParts, server: McpServer, name: str, description: str) -> None:
        super().__init__()
        self._registry, self._server, self._name = parts.services.servers, server, name
        self.switch = Switch(parts.theme, f"{server.name}/{name}")
        self.switch.clicked.connect(lambda: self.attempt(self._turn(self.switch.isChecked()), saves=True))
        title, about = ElidedLabel(name), ElidedLabel(look="small")
        title.setFont(parts.theme.mono)
        about.show_text(one_line(description, 200), description)
        words = column(title, *([about] if description.strip() else []), gap=1)
        self.setLayout(column(row(words, 10, self.switch, grow=words), self.remark, margins=(0, 5, 0, 5)))
        self.refresh()

    def refresh(self) -> None:
        self.switch.setChecked(self._name not in self._server.tools_off)

    async def _turn(self, on: bool) -> None:
        await self._registry.set_enabled(self._server, on, self._name)


class ServerRow(Row):
    edit_requested = Signal()

    def __init__(self, parts: PageParts, server: McpServer) -> None:
        super().__init__()
        self._parts, self._registry, self.server = parts, parts.services.servers, server
        self._signing_in: asyncio.Task[object] | None = None
        self.opener = IconButton(parts.theme, "chevron-right", f"Show {server.name}", 24, self.toggle)
        self.switch, self.status = Switch(parts.theme, server.name), ElidedLabel(look="small")
        self.switch.clicked.connect(lambda: self.attempt(self._turn(self.switch.isChecked()), saves=True))
        self._needed, self._fault = self._button("Sign in", self._do_needed), label(look="error", wrap=True)
        self._fault.setIndent(INDENT)
        self.remark.setIndent(INDENT)
        self._place = column(margins=(INDENT, 0, 0, 0))
        self._details: QWidget | None = None
        words = column(ElidedLabel(server.name, "strong"), self.status, gap=2)
        lines = column(row(self.opener, words, self._needed, self.switch, grow=words), self._fault, self.remark)
        self.setLayout(column(lines, self._place, gap=0, margins=(8, 10, 12, 10)))
        self.setFocusProxy(self.opener)
        self.refresh()

    @property
    def is_open(self) -> bool:
        return self._details is not None and not self._details.isHidden()

    def toggle(self) -> None:
        was_open = self.is_open
        self._details = self._details or self._make_details()
        self._details.setVisible(not was_open)
        icon, verb = ("chevron-right", "Show") if was_open else ("chevron-down", "Hide")
        self.opener.show_icon(icon, f"{verb} {self.server.name}")
        self.refresh()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.position().y() < self.status.geometry().bottom() + 8:
            self.toggle()

    def refresh(self) -> None:
        server, waits = self.server, self._signing_in is not None
        every, on = len(server.catalog.tools) if server.catalog else 0, len(server.tools)
        tools = f"{f'{on} of ' * (on < every)}{counted(every, 'tool')}" if server.catalog else ""
        state = "Finish signing in, in your browser" if waits else STATES[server.state]
        self.status.show_text(join_facts(state, tools, "From this folder" * (server.origin == "project")))
        self.switch.setChecked(server.usable)
        self.switch.setVisible(server.state != "untrusted")
        show_if_text(self._fault, one_line(server.fault, 400) if server.state == "failed" else "")
        needed = "Cancel" if waits else {"untrusted": "Trust…", "signed-out": "Sign in"}.get(server.state, "")
        set_caption(self._needed, needed)
        self._needed.setVisible(bool(needed))
        if self.is_open:
            self._refresh_details()

    def _make_details(self) -> QWidget:
        theme, server = self._parts.theme, self.server
        target = ElidedLabel(server.config.target, "dim")
        target.setFont(theme.mono)
        self._start, self._account = (
            self._button("Start", server.restart),
            self._button("Sign in", self._sign_in_or_out),
        )
        self._edit, self._remove = button("Edit", self.edit_requested.emit), self._button("Remove…", self._forget)
        self._revoke = self._button("Stop trusting this folder", self._end_trust)
        self.tools: ItemList[tuple[str, str]] = ItemList(lambda tool: ServerToolRow(self._parts, server, *tool))
        self._no_tools, self.log = label(look="small", wrap=True), LogView(theme, f"Log of {server.name}")
        self.log.setFixedHeight(100)
        actions = row(self._start, self._account, self._edit, self._remove, self._revoke, None)
        details = framed(column(target, actions, self._no_tools, self.tools, self.log, gap=10, margins=(0, 10, 0, 2)))
        self._place.addWidget(details)
        self._account.hide()
        return details

    def _refresh_details(self) -> None:
        server, own = self.server, self.server.origin == "personal"
        set_caption(self._start, "Start" if server.state == "idle" else "Restart")
        self._start.setVisible(server.usable)
        self._edit.setVisible(own)
        self._remove.setVisible(own)
        self._revoke.setVisible(server.usable and not own)
        tools = server.catalog.tools if server.catalog else ()
        self.tools.show_items([(tool.name, tool.description) for tool in tools])
        self.tools.setVisible(bool(tools))
        for shown in self.tools.findChildren(ServerToolRow):
            shown.refresh()
        unknown = "Its tools are listed here once it has run."
        show_if_text(self._no_tools, "" if tools else "It has no tools." if server.catalog else unknown)
        self.log.show_output("\n".join(server.log))
        self.log.setVisible(bool(server.log))
        self._account.setVisible(self._needed.isHidden() and not self._account.isHidden())
        self.restart(self._show_account())

    async def _is_signed_in(self) -> bool:
        try:
            return await self.server.signed_in()
        except RolltopError:  # starting it says why
            return False

    async def _show_account(self) -> None:
        signed_in = await self._is_signed_in()
        set_caption(self._account, "Sign out" if signed_in else "Sign in")
        self._account.setVisible(self._needed.isHidden() and (signed_in or self.server.can_sign_in))

    def _button(self, text: str, work: Callable[[], Coroutine[Any, Any, object]]) -> QPushButton:
        return button(text, lambda: self._act(work()))

    def _act(self, work: Coroutine[Any, Any, object]) -> None:
        self.say("")
        self.attempt(work)

    async def _turn(self, on: bool) -> None:
        self.say("")
        await self._registry.set_enabled(self.server, on)

    async def _do_needed(self) -> None:
        if self._signing_in:
            self._signing_in.cancel()
        elif self.server.state == "untrusted":
            await ask_server_trust(self._parts.theme, self.window(), self._registry, Path(self._parts.workspace()))
        else:
            await self._sign_in()

    async def _sign_in_or_out(self) -> None:
        await (self.server.sign_out() if await self.server.signed_in() else self._sign_in())

    async def _sign_in(self) -> None:
        def open_browser(url: str) -> None:
            if not QDesktopServices.openUrl(url):
                self.say(f"No browser could be opened. Go to {url}")

        self._signing_in = asyncio.current_task()
        self.refresh()
        try:
            await self.server.sign_in(open_browser)
        finally:
            self._signing_in = None
            self.say("")
            self.refresh()

    async def _forget(self) -> None:
        if await confirm(self.window(), f"Remove {self.server.name}?", LOSS, "Remove"):
            await self._registry.remove(self.server.name)
            if await self._is_signed_in():
                await self.server.sign_out()

    async def _end_trust(self) -> None:
        await self._registry.trust(Path(self._parts.workspace()), "")
